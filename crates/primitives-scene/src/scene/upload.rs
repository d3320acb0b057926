//! Sending a scene's changed slots to the device.

use bytemuck::{Zeroable, cast_slice};
use gpu_primitives::{Context, Graph, Layout, Result, Shader, wgpu::Buffer};

use super::{SceneMutationReport, SceneRecord, table::RECORD_BYTES};

/// Past this many runs of slots, a graph that scatters them is quicker: it took as long as 32 writes on an H100.
const MOST_RUNS: usize = 32;

impl SceneMutationReport {
    pub(super) fn write(&mut self, context: &Context, buffer: &Buffer, offset_bytes: u64, bytes: &[u8]) {
        context.queue().write_buffer(buffer, offset_bytes, bytes);
        self.writes += 1;
        self.uploaded_bytes += bytes.len() as u64;
    }

    /// Brings the `changed` slots of `buffer`, which ascend, up to date. Those past the `records` are free.
    pub(super) fn upload(
        &mut self,
        context: &Context,
        buffer: &Buffer,
        records: &[SceneRecord],
        changed: &[u32],
    ) -> Result<()> {
        let record = |&slot: &u32| records.get(slot as usize).copied().unwrap_or(SceneRecord::zeroed());
        let gathered = |slots: &[u32]| slots.iter().map(record).collect::<Vec<_>>();
        let runs = changed.chunk_by(|a, b| a + 1 == *b);
        if runs.clone().nth(MOST_RUNS).is_some() {
            self.writes += 2;
            self.uploaded_bytes += changed.len() as u64 * (RECORD_BYTES + 4);
            return scatter(context, buffer, changed, &gathered(changed));
        }
        for run in runs {
            let (first, offset_bytes) = (run[0] as usize, u64::from(run[0]) * RECORD_BYTES);
            match records.get(first..first + run.len()) {
                Some(own) => self.write(context, buffer, offset_bytes, cast_slice(own)),
                None => self.write(context, buffer, offset_bytes, cast_slice(&gathered(run))),
            }
        }
        Ok(())
    }
}

fn scatter(context: &Context, buffer: &Buffer, slots: &[u32], records: &[SceneRecord]) -> Result<()> {
    let mut graph = Graph::<()>::new(context, "scene mutation");
    let (slots, records) = (graph.upload("slots", slots)?, graph.upload("records", records)?);
    let scene = graph.import::<u32>("scene", buffer)?;
    let scene = graph.view::<SceneRecord, _>(scene, Layout::new((buffer.size() / RECORD_BYTES) as u32))?;
    let kernel = graph.kernel("place", Shader::bundled("scene/place.wgsl"));
    kernel.bind("slots", slots).bind("records", records).bind("scene", scene).dispatch()?;
    graph.compile()?.submit(&())
}
