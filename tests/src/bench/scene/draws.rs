//! The work before and after drawing a scene.

use anyhow::Result;
use gpu_primitives_scene::*;
use gpu_testkit::bench::{Bench, Outcome, Timing};

use super::{points, reference, slab};

/// Culls placed boxes, half of them in view, and writes a command for each.
pub fn frame(bench: &Bench, n: u32, checks_groups: bool) -> Result<Outcome> {
    if bench.is_dry_run()
        && !bench.gpu.capabilities().features.contains(wgpu::Features::INDIRECT_FIRST_INSTANCE)
    {
        return Ok(Outcome { timing: Timing::default(), is_right: true });
    }
    let (mut graph, window) = (bench.graph(), n.div_ceil(8));
    let record = |(id, [x, y, z]): (u32, [f32; 3])| {
        let mut record =
            SceneRecord { command_slot: id, group: id / window, ..SceneRecord::new(id, [-0.5; 3], [0.5; 3]) };
        record.transform[3] = [x, y, z, 1.0];
        record
    };
    let (records, host) =
        bench.input(&mut graph, "records", || (0..).zip(points(1, n, 64)).map(record).collect())?;
    let (state, frustum) = (graph.literal(SceneState::default()), graph.literal(slab(32.0)));
    let scene = SceneRows::new(&mut graph, records, state)?;
    let commands =
        DrawCommandBuffer::<Draw>::new(&bench.gpu, "draws", 8 * window, &[])?.import(&mut graph, "draws")?;
    let in_view =
        graph.add(FrustumTest::placed_boxes(scene.box_min, scene.box_max, scene.transforms, frustum))?;
    graph.add(SceneDrawGeneration::new(scene, commands).visibility(in_view))?;

    let winners =
        || reference::draws(&host, |row| reference::box_in_frustum(&host[row], &slab(32.0)), 8 * window).0;
    if checks_groups {
        let groups = [0, 1, 2, 3, 4, 5, 6, 7].map(|id| ResourceGroup {
            id,
            first_command: id * window,
            command_count: window,
            geometry: None,
        });
        let counts = graph.add(SceneResourceGroups::new(scene, commands, &groups))?.counts;
        return bench.measure_rows(graph, counts, || reference::check_groups(&host, &winners(), &groups).0);
    }
    let command = |won: Option<u32>| Draw {
        instance_count: won.is_some().into(),
        first_instance: won.unwrap_or(0),
        ..Draw::new(0)
    };
    bench.measure_rows(graph, commands.records, || winners().into_iter().map(command).collect())
}

/// All of a square of about `n` pixels, three quarters of them covered. The picture is drawn beforehand.
pub fn region_pick(bench: &Bench, n: u32) -> Result<Outcome> {
    let (mut graph, side) = (bench.graph(), n.isqrt());
    let pixel = |at: u32| {
        if (at / 8).is_multiple_of(4) { Pick::BACKGROUND } else { Pick { object: (at / 8) as i32, batch: 0 } }
    };
    let pixels: Vec<_> = (0..side * side).map(pixel).collect();
    let mut target = graph.add(IndexPickingTarget::new(side, side))?;
    let descriptor =
        graph.texture_info(target.indices)?.descriptor("picks", wgpu::TextureUsages::TEXTURE_BINDING);
    let texture = wgpu::util::DeviceExt::create_texture_with_data(
        bench.gpu.device(),
        bench.gpu.queue(),
        &descriptor,
        Default::default(),
        bytemuck::cast_slice(&pixels),
    );
    target.indices = graph.import_texture("picks", &texture)?;
    let pick = RegionPick::new(target, graph.literal([0, 0, side, side]), n);
    let picks = graph.add(pick)?;
    bench.measure_rows(graph, picks.rows, || reference::pick_region(&pixels, side, [0, 0, side, side]))
}
