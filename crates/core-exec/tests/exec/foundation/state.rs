//! Results, scratch, and what lasts between encodings.

use gpu_core_exec::{Error, Graph, Options, PingPong, Plan, Rows};
use gpu_testkit::{Harness, Shape, fastest};

use super::{dry_graph, nodes, plus};

#[test]
fn only_an_export_keeps_its_producers_and_can_be_reached() {
    let mut test = Harness::new(fastest());
    let [kept, dropped] = ["kept", "dropped"].map(|label| {
        let rows = test.transient::<u32>(label, 2).unwrap();
        test.fill(rows, 7).unwrap()
    });
    test.export(kept).unwrap();
    let run = test.run();
    assert_eq!(nodes(&run.plan), 1);
    assert_eq!(fastest().read::<u32>(&run.plan.buffer(kept).unwrap().buffer).unwrap(), [7, 7]);
    assert!(matches!(run.plan.read(dropped), Err(Error::Readback { .. })));
}

#[test]
fn transients_that_are_alive_together_keep_their_own_values() {
    for reuse_transients in [false, true] {
        let mut graph = Graph::<()>::new(fastest(), "lifetimes");
        let [a, b, c] = ["a", "b", "c"].map(|label| graph.transient::<u32>(label, 4).unwrap());
        let [x, y, z] = ["x", "y", "z"].map(|label| graph.upload(label, &[0u32; 4]).unwrap());
        let view = graph.slice(a, ..).unwrap();
        let steps = [(Err(1), view), (Err(2), b), (Ok(b), y), (Ok(a), x), (Err(3), c), (Ok(c), z)];
        let steps = steps.map(|(from, to)| {
            let step = graph.track(|graph| match from {
                Ok(rows) => graph.copy(rows, to),
                Err(value) => graph.fill(to, value),
            });
            step.unwrap().1
        });
        steps.windows(2).for_each(|pair| graph.order(&pair[0], &pair[1]).unwrap());
        let mut plan = graph.compile_with(Options { reuse_transients }).unwrap();
        plan.submit(&()).unwrap();
        assert_eq!([x, y, z].map(|rows| plan.read(rows).unwrap()), [[1; 4], [2; 4], [3; 4]]);
        assert_eq!(plan.schedule().buffer_statistics().saved_bytes() > 0, reuse_transients);
    }
}

/// Each encoding adds 1 to `ticks`, and gives each cell 10 more than it had.
fn simulation(len: u32) -> (Plan, Rows<u32>, PingPong<u32>) {
    let mut graph = Graph::new(fastest(), "simulation");
    let (ticks, cells) = (graph.persistent("ticks", 1).unwrap(), graph.ping_pong("cells", len).unwrap());
    for (from, step, to) in [(ticks, 1u32, ticks), (cells.previous, 10, cells.next)] {
        let sum = plus(&mut graph, from, step);
        graph.copy(sum, to).unwrap();
    }
    (graph.compile().unwrap(), ticks, cells)
}

#[test]
fn persistent_and_ping_pong_rows_last_between_encodings() {
    let (mut plan, ticks, cells) = simulation(2);
    for tick in 1..=3 {
        plan.submit(&()).unwrap();
        let got = [ticks, cells.previous, cells.next].map(|rows| plan.read(rows).unwrap());
        assert_eq!(got, [vec![tick], vec![10 * tick - 10; 2], vec![10 * tick; 2]]);
    }
}

#[test]
fn a_recompiled_plan_adopts_the_state_at_any_parity_and_size() {
    for (ticks_before, len) in [(0, 3), (1, 3), (2, 3), (3, 1)] {
        let (mut earlier, ..) = simulation(2);
        (0..ticks_before).for_each(|_| earlier.submit(&()).unwrap());
        let (mut plan, ticks, cells) = simulation(len);
        let mut encoder = fastest().device().create_command_encoder(&Default::default());
        plan.adopt_state(&mut encoder, &earlier).unwrap();
        plan.encode(&mut encoder, &()).unwrap();
        assert!(plan.adopt_state(&mut encoder, &earlier).is_err(), "it has been encoded");
        drop(earlier);
        fastest().queue().submit([encoder.finish()]);
        let old = 10 * ticks_before + 10;
        assert_eq!(plan.read(ticks).unwrap(), [ticks_before + 1]);
        assert_eq!(plan.read(cells.next).unwrap(), [old, old, 10][..len as usize]);
    }
}

#[test]
fn a_workspace_lasts_but_is_no_result() {
    for is_read in [false, true] {
        let mut test = Harness::new(fastest());
        let (runs, out) = (test.workspace::<u32>("runs", 1).unwrap(), test.output(1, &Shape::packed()));
        test.map("fn map(x: u32) -> u32 { return x + 1u; }").bind("x", runs).store_in(runs).unwrap();
        assert!(matches!(test.export(runs), Err(Error::Invalid { .. })));
        if is_read {
            test.copy(runs, out).unwrap();
            assert_eq!(test.run().again(&()).read(out), [2]);
        } else {
            assert_eq!(nodes(&test.run().plan), 0);
        }
    }
}

#[test]
fn a_failed_call_leaves_no_trace() {
    let declare = |fails_midway: bool| {
        let mut graph = dry_graph::<u32>();
        let (x, count) = (graph.upload("x", &[1u32, 2]).unwrap(), graph.uniform("count", |count| *count));
        let lazy = plus(&mut graph, x, 1u32);
        let unread = graph.transient("unread", 1).and_then(|rows| graph.fill(rows, 0u32)).unwrap();
        if fails_midway {
            let failed = graph.scope("step", |graph| {
                graph.fill(x.with_count(count), 0)?;
                graph.export(unread)?;
                graph.transient_texture("canvas", gpu_core_exec::TextureInfo::new_2d(1, 1, FORMAT))?;
                graph.slice(x, ..3)
            });
            assert!(failed.is_err());
        }
        graph.scope("step", |graph| graph.fill(x, 0)).unwrap();
        graph.export(lazy).unwrap();
        let mut plan = graph.compile().unwrap();
        assert_eq!(plan.submit(&99), Ok(()), "nothing uses the count");
        plan.schedule().to_string()
    };
    const FORMAT: gpu_core_exec::wgpu::TextureFormat = gpu_core_exec::wgpu::TextureFormat::R8Unorm;
    assert_eq!(declare(true), declare(false));
}

#[test]
fn an_export_that_nothing_has_written_is_not_read_as_zeros() {
    let mut graph = dry_graph::<()>();
    let [filled, unwritten] = ["filled", "unwritten"]
        .map(|label| graph.transient::<u32>(label, 2).and_then(|rows| graph.export(rows)).unwrap());
    graph.fill(filled, 1).unwrap();
    let mut plan = graph.compile().unwrap();
    assert!(plan.read(filled).unwrap_err().to_string().contains("the plan has not run"));
    plan.submit(&()).unwrap();
    assert!(plan.read(unwritten).unwrap_err().to_string().contains("no node writes it"));
}

#[test]
fn state_of_another_row_type_is_not_adopted() {
    let [mut earlier, mut later] = [(); 2].map(|()| Graph::<()>::new(fastest(), "test"));
    earlier.persistent::<[f32; 2]>("points", 3).unwrap();
    later.persistent::<[f32; 3]>("points", 3).unwrap();
    let mut encoder = fastest().device().create_command_encoder(&Default::default());
    let refused = later.compile().unwrap().adopt_state(&mut encoder, &earlier.compile().unwrap());
    assert!(refused.unwrap_err().to_string().contains("`points` had rows of"));
}

#[test]
fn a_lost_device_fails_the_read_and_not_the_encoding() {
    let gpu = gpu_testkit::noop(&gpu_core_exec::Capabilities::baseline());
    let mut graph = Graph::<u32>::new(&gpu, "test");
    let value = graph.uniform("value", |value| *value);
    let value = graph.export(value.row()).unwrap();
    let mut plan = graph.compile().unwrap();
    gpu.device().destroy();
    assert!(plan.submit(&1).and_then(|()| plan.read(value)).is_err());
}
