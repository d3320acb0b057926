//! The work before drawing a scene.

use std::rc::Rc;

use anyhow::{Result, ensure};
use gpu_primitives_scene::*;
use gpu_testkit::bench::{Bench, Outcome, Timing};

use super::{bare, bytes, coins, measure_stream, points, reference, slab};

/// Reads each command, and the group and geometry of the record that it draws.
const BARE_GROUPS: &str = r#"
    {{ rows("commands", "vec4u") }} {{ table("records", "vec2u") }} {{ table("output", "u32") }}
    fn fetch(row: u32) -> vec2u { return load_records(load_commands(row).w); }
    fn put(row: u32, record: vec2u) { if record.x == record.y { store_output(0u, row); } }"#;

/// Unit boxes in a cube of side 64. Each asks for the command of its own number, in one of eight groups.
pub fn records(n: u32) -> Vec<SceneRecord> {
    let record = |(id, [x, y, z]): (u32, [f32; 3])| {
        let group = id / n.div_ceil(8);
        let mut record = SceneRecord { command_slot: id, group, ..SceneRecord::new(id, [-0.5; 3], [0.5; 3]) };
        record.transform[3] = [x, y, z, 1.0];
        record
    };
    (0..).zip(points(1, n, 64)).map(record).collect()
}

fn scene(bench: &Bench, graph: &mut Builder, n: u32) -> Result<(SceneRows, Rc<Vec<SceneRecord>>)> {
    ensure!(n <= 1 << 24, "this case takes at most 2^24 records, which are 2 GiB");
    let (records, host) = bench.input(graph, "records", || records(n))?;
    let state = graph.literal(SceneState::default());
    Ok((SceneRows::new(graph, records, state)?, host))
}

fn eight_groups(n: u32) -> [ResourceGroup; 8] {
    let window = n.div_ceil(8);
    let group = |id| ResourceGroup { id, first_command: id * window, command_count: window, geometry: None };
    [0, 1, 2, 3, 4, 5, 6, 7].map(group)
}

fn command(winner: Option<u32>) -> Draw {
    Draw { instance_count: winner.is_some().into(), first_instance: winner.unwrap_or(0), ..Draw::new(0) }
}

/// Culls placed boxes, half of them in view, and writes a command for each.
pub fn frame(bench: &Bench, n: u32, checks_groups: bool) -> Result<Outcome> {
    if bench.is_dry_run()
        && !bench.gpu.capabilities().features.contains(wgpu::Features::INDIRECT_FIRST_INSTANCE)
    {
        return Ok(Outcome { timing: Timing::default(), is_right: true });
    }
    let (mut graph, slots) = (bench.graph(), n.next_multiple_of(8));
    let ((scene, host), frustum) = (scene(bench, &mut graph, n)?, graph.literal(slab(32.0)));
    let commands =
        DrawCommandBuffer::<Draw>::new(&bench.gpu, "draws", slots, &[])?.import(&mut graph, "draws")?;
    let in_view =
        graph.add(FrustumTest::placed_boxes(scene.box_min, scene.box_max, scene.transforms, frustum))?;
    graph.add(SceneDrawGeneration::new(scene, commands).visibility(in_view))?;

    let winners =
        || reference::draws(&host, |row| reference::box_in_frustum(&host[row], &slab(32.0)), slots).0;
    if checks_groups {
        let groups = eight_groups(n);
        let counts = graph.add(SceneResourceGroups::new(scene, commands, &groups))?.counts;
        bench.floor(bytes(&host) + u64::from(slots) * size_of::<Draw>() as u64);
        return bench.measure_rows(graph, counts, || reference::check_groups(&host, &winners(), &groups).0);
    }
    measure_stream(bench, graph, bytes(&host), commands.records, || {
        winners().into_iter().map(command).collect()
    })
}

/// Checks commands of which half draw a record.
pub fn groups(bench: &Bench, n: u32) -> Result<Outcome> {
    let (mut graph, groups) = (bench.graph(), eight_groups(n));
    let (rows, host) = scene(bench, &mut graph, n)?;
    let slots = (0..).zip(coins(2, n.next_multiple_of(8)));
    let winners: Vec<_> = slots.map(|(slot, coin)| (coin != 0 && slot < n).then_some(slot)).collect();
    let records = bench.input(&mut graph, "commands", || winners.iter().copied().map(command).collect())?.0;
    let commands = Commands { words: graph.field(records, 0)?, records };
    let counts = graph.add(SceneResourceGroups::new(rows, commands, &groups))?.counts;

    let mut other = bench.graph();
    let records = scene(bench, &mut other, n)?.0.records;
    let records = other.field::<[u32; 2], _>(records, std::mem::offset_of!(SceneRecord, group))?;
    let (commands, output) =
        (bench.input(&mut other, "commands", Vec::<Draw>::new)?.0, other.transient::<u32>("output", 1)?);
    let kernel = bare::kernel(&mut other, BARE_GROUPS).bind("commands", commands);
    kernel.bind("records", records).bind("output", output).dispatch()?;
    other.export(output)?;
    bench.bare(other)?;
    bench.measure_rows(graph, counts, || reference::check_groups(&host, &winners, &groups).0)
}
