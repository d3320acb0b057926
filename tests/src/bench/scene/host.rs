//! Making and changing a scene, which is the CPU's work.

use std::time::Instant;

use anyhow::{Result, ensure};
use gpu_primitives_scene::*;
use gpu_testkit::bench::{Bench, Outcome, Timing};

use super::draws::records;

/// The best of three runs, each until the uploads that it queued are on the device, and the last result.
fn uploading<T>(bench: &Bench, mut run: impl FnMut() -> Result<T>) -> Result<(Timing, T)> {
    let mut timed = || {
        let (start, result) = (Instant::now(), run()?);
        bench.gpu.queue().submit([]);
        bench.gpu.device().poll(wgpu::PollType::wait_indefinitely())?;
        anyhow::Ok((start.elapsed().as_secs_f64() * 1e3, result))
    };
    let (earlier, (last, result)) = (timed()?.0.min(timed()?.0), timed()?);
    Ok((Timing { gpu_ms: earlier.min(last), cpu_encode_us: 0.0 }, result))
}

/// A scene is one buffer, and the CPU holds several copies of it here.
fn few_records(bench: &Bench, n: u32) -> Result<Vec<SceneRecord>> {
    let most =
        (bench.gpu.capabilities().limits.max_buffer_size / size_of::<SceneRecord>() as u64).min(1 << 22);
    ensure!(u64::from(n) <= most, "this case takes at most {most} records");
    Ok(records(n))
}

fn holds(bench: &Bench, scene: &Scene, records: &[SceneRecord]) -> Result<bool> {
    Ok(bench.gpu.read::<SceneRecord>(scene.record_buffer().0)? == records)
}

/// What the others are judged against: the records go to the device, with no checks and no copy kept.
pub fn upload(bench: &Bench, n: u32) -> Result<Outcome> {
    let host = few_records(bench, n)?;
    let (timing, buffer) = uploading(bench, || Ok(bench.gpu.upload("records", &host)?))?;
    Ok(Outcome { timing, is_right: bench.gpu.read::<SceneRecord>(&buffer)? == host })
}

/// One root, with a family of 64 under every 64th node.
pub fn from_hierarchy(bench: &Bench, n: u32) -> Result<Outcome> {
    let host = few_records(bench, n)?;
    let children = |&node: &u32| match node {
        0 => (1..n).step_by(64),
        _ if node % 64 == 1 => (node + 1..n.min(node + 64)).step_by(1),
        _ => (0..0).step_by(1),
    };
    let record = |&node: &u32, _: Visit<u32>| Some(host[node as usize]);
    let hierarchy = SceneHierarchy { roots: vec![0], children, record };
    let (timing, scene) = uploading(bench, || Ok(Scene::from_hierarchy(&bench.gpu, hierarchy.clone(), 0)?))?;
    Ok(Outcome { timing, is_right: holds(bench, &scene, &host)? })
}

/// Sixteen batches in one buffer.
pub fn from_batches(bench: &Bench, n: u32) -> Result<Outcome> {
    let (buffer, count) = (bench.gpu.upload("records", &few_records(bench, n)?)?, n / 16);
    let batch = |number: u64| SceneBatch {
        buffer: &buffer,
        offset_bytes: number * u64::from(count) * size_of::<SceneRecord>() as u64,
        layout: RecordLayout::SCENE,
        count,
        active_count: count,
    };
    let batches: Vec<_> = (0..16).map(batch).collect();
    let (timing, parts) = uploading(bench, || Ok(Scene::from_batches(&bench.gpu, &batches)?))?;
    Ok(Outcome { timing, is_right: parts[15].first_record == 15 * u64::from(count) })
}

/// Changes every hundredth record.
pub fn patch(bench: &Bench, n: u32) -> Result<Outcome> {
    let (mut host, mut scene) = (few_records(bench, n)?, Scene::new(&bench.gpu, n)?);
    scene.mutate(&SceneMutation { insert: host.clone(), ..Default::default() })?;
    let patch = (0..n).step_by(100).map(|id| ScenePatch { id, geometry: Some(7), ..Default::default() });
    let mutation = SceneMutation { patch: patch.collect(), ..Default::default() };
    host.iter_mut().step_by(100).for_each(|record| record.geometry = 7);
    let (timing, _) = uploading(bench, || Ok(scene.mutate(&mutation)?))?;
    Ok(Outcome { timing, is_right: holds(bench, &scene, &host)? })
}
