//! Reaching a plan's results and state.

use gpu_core_graph::{Chunks, ResourceId, Storage, View};
use rustc_hash::FxHashMap;

use super::{BufferRange, Frozen, Plan, Progress, Values};
use crate::{Error, Result, Row, Rows, Texture, declare::Physical, operand::Source};

impl Frozen {
    fn chunks<T>(&self, rows: Rows<T>) -> Result<&Chunks> {
        let operand = self.operand(rows.id)?;
        match &operand.source {
            Source::Stored(chunks) => Ok(chunks),
            _ => Err(unreachable(&operand.label)),
        }
    }

    pub(super) fn single_view<T>(&self, rows: Rows<T>) -> Result<View> {
        let chunks = self.chunks(rows)?;
        let first =
            chunks.slice(0..rows.capacity()).next().or(chunks.views().next().map(|view| view.slice(0..0)));
        let label = &self.operand(rows.id)?.label;
        first.filter(|view| view.len == rows.capacity()).ok_or_else(|| {
            Error::invalid(&self.label, label, "is not in one buffer; `slice` it at its chunks")
        })
    }
}

fn unreachable(label: &str) -> Error {
    Error::Readback {
        resource: label.into(),
        reason: "it is lazy or transient; use the handle that `export` returns".into(),
    }
}

impl<P> Plan<P> {
    /// Where imported, exported or persistent `rows` lay in the latest encoding, for your own passes.
    pub fn buffer<T>(&self, rows: Rows<T>) -> Result<BufferRange> {
        let view = self.frozen.single_view(rows)?;
        Ok(BufferRange::new(self.reach(view.buffer, Physical::buffer)?, view))
    }

    /// The imported or exported texture behind `texture`, as of the latest encoding.
    pub fn texture(&self, texture: Texture) -> Result<wgpu::Texture> {
        self.reach(self.frozen.texture(texture)?.texture, Physical::texture).cloned()
    }

    /// The values of imported, exported or persistent `rows` once all work submitted so far is done.
    ///
    /// It gives as many rows as their count says. Each call submits a copy and waits for it.
    pub async fn read_async<T: Row>(&self, rows: Rows<T>) -> Result<Vec<T>> {
        let values = Values { frozen: &self.frozen, uniforms: self.latest.as_deref().unwrap_or_default() };
        let count = match rows.len.count().map(|count| (count, values.get(count))) {
            None => u32::MAX,
            Some((_, Some(known))) => known,
            Some((count, None)) => self.read_rows(count.row(), 1).await?.first().copied().unwrap_or(0),
        };
        self.read_rows(rows, count.min(rows.capacity())).await
    }

    /// [`Self::read_async`], blocking.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn read<T: Row>(&self, rows: Rows<T>) -> Result<Vec<T>> {
        pollster::block_on(self.read_async(rows))
    }

    async fn read_rows<T: Row>(&self, rows: Rows<T>, len: u32) -> Result<Vec<T>> {
        let chunks = self.frozen.chunks(rows)?;
        chunks
            .slice(0..rows.capacity())
            .try_for_each(|view| self.reach(view.buffer, Physical::buffer).map(drop))?;
        let mut values = Vec::with_capacity(len as usize);
        for view in chunks.slice(0..len) {
            let (label, buffer) =
                (&self.frozen.resource(view.buffer).label, self.reach(view.buffer, Physical::buffer)?);
            self.check_written(view.buffer)?;
            let take = |bytes: &[u8]| match bytemuck::try_cast_slice(bytes) {
                Ok(rows) if view.is_packed() => values.extend_from_slice(rows),
                _ => {
                    let rows = bytes.chunks(view.stride_bytes as usize);
                    values.extend(rows.map(|row| bytemuck::pod_read_unaligned::<T>(&row[..size_of::<T>()])));
                }
            };
            self.context().read_bytes(label, buffer, view.extent(), take).await?;
        }
        Ok(values)
    }

    /// Refuses an export that can hold nothing but the zeros that it was created with.
    fn check_written(&self, id: ResourceId) -> Result<()> {
        let resource = self.frozen.resource(id);
        let reason = match self.latest {
            _ if resource.storage.is_initialized() => return Ok(()),
            None => "the plan has not run; `submit` it, or `encode` it and submit the encoder",
            Some(_) if !self.schedule().usages(id).writes() => "no node writes it",
            Some(_) => return Ok(()),
        };
        Err(Error::Readback { resource: resource.label.clone(), reason: reason.into() })
    }

    /// Records copies of the persistent buffers of `earlier` into this plan's with the same labels.
    ///
    /// Call it before this plan's first encoding, after compiling the same graph for a new size.
    /// Rows that are new start as zeros, and those past a smaller capacity are left behind.
    /// It fails, and records nothing, if a buffer's row type has changed.
    pub fn adopt_state<Q>(&mut self, encoder: &mut wgpu::CommandEncoder, earlier: &Plan<Q>) -> Result<()> {
        if self.latest.is_some() || self.context().device() != earlier.context().device() {
            return Err(Error::invalid(
                &self.frozen.label,
                "state",
                "can be adopted only before the first encoding, and on the same device",
            ));
        }
        let persistent = |frozen: &Frozen| {
            let all = frozen.schedule.graph().resource_ids();
            all.filter(|&id| frozen.resource(id).storage == Storage::Persistent).collect::<Vec<_>>()
        };
        let sources: FxHashMap<_, _> = persistent(&earlier.frozen)
            .into_iter()
            .map(|id| (&earlier.frozen.resource(id).label, id))
            .collect();
        let mut copies = Vec::new();
        for id in persistent(&self.frozen) {
            let label = &self.frozen.resource(id).label;
            let Some(&source) = sources.get(label) else { continue };
            let formats =
                earlier.frozen.backings[source.index()].format.zip(self.frozen.backings[id.index()].format);
            if let Some((was, is)) = formats.filter(|(was, is)| was != is) {
                let reason = format!(
                    "had rows of {was} and now has rows of {is}; give it another label to start afresh"
                );
                return Err(Error::invalid(&self.frozen.label, label, reason));
            }
            // The earlier plan's next encoding would have begun with a swap, and this one's first does not.
            let twin = earlier.frozen.backings[source.index()]
                .twin
                .filter(|_| earlier.progress == Progress::Finished);
            copies.push((
                earlier.reach(twin.unwrap_or(source), Physical::buffer)?,
                self.reach(id, Physical::buffer)?,
            ));
        }
        for (from, to) in copies {
            encoder.copy_buffer_to_buffer(from, 0, to, 0, from.size().min(to.size()));
        }
        Ok(())
    }

    fn reach<R>(&self, id: ResourceId, kind: fn(&Physical) -> Option<&R>) -> Result<&R> {
        let resource = self.frozen.resource(id);
        if !resource.storage.is_result() {
            return Err(unreachable(&resource.label));
        }
        let imports = self.bound.first().map_or(&[][..], |bound| &bound.selection.imports);
        let physical = self.memory.place(id).and_then(|place| self.memory.at(place, imports, self.is_odd));
        let physical = physical.or(self.frozen.backings[id.index()].default.as_ref());
        physical.and_then(kind).ok_or_else(|| Error::UnboundImport { resource: resource.label.clone() })
    }
}
