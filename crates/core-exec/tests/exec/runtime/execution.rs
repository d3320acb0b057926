use gpu_core_exec::{Budget, Completeness, Error, Graph, Overrides, Pace, Plan, Publication};
use gpu_testkit::{devices, fastest};

use super::{bump, dry_graph, encoder, plus};

const ONE_NODE: Budget =
    Budget { invocations: u64::MAX, nodes: Some(1), commands: None, bytes_read: None, bytes_written: None };

#[test]
fn steps_give_the_one_shot_result_with_the_parameters_and_imports_of_the_start() {
    for device in devices().into_iter().take(2) {
        let mut graph = Graph::<u32>::new(device, "test");
        let (rows, added) =
            (graph.input::<u32>("rows", 4096).unwrap(), graph.uniform("added", |added| *added));
        let declare = |graph: &mut gpu_core_exec::Builder| {
            let scratch = plus(graph, "first", rows, added).store()?;
            plus(graph, "second", scratch, added).store_in(rows)
        };
        graph.sliced(1024, declare).unwrap();
        let (mut plan, buffer) = (graph.compile().unwrap(), device.zeroed::<u32>("rows", 4096).unwrap());
        let overrides = Overrides::new().buffer(rows, &buffer);
        let mut execution = plan.start_with(&3, &overrides, Budget::invocations(2048)).unwrap();
        for (progress, published) in [(0.25, 0.0), (0.5, 0.0), (0.75, 0.0), (1.0, 1.0)] {
            assert_eq!(plan.submit_with(&9, &overrides), Err(Error::Busy { graph: "test".into() }));
            assert!(plan.start_with(&9, &overrides, ONE_NODE).is_err());
            assert_eq!(plan.submit_next(&mut execution).unwrap().nodes, plan.encoding().nodes);
            assert_eq!((execution.progress(), execution.published_progress()), (progress, published));
        }
        assert_eq!(plan.submit_next(&mut execution), Err(Error::Finished { graph: "test".into() }));
        plan.submit_with(&10, &overrides).unwrap();
        assert_eq!(device.read::<u32>(&buffer).unwrap(), [26; 4096], "{device:?}");
    }
}

#[test]
fn a_published_result_is_there_when_its_step_is_done() {
    let mut graph = Graph::<bool>::new(fastest(), "test");
    let (rows, flag) = (graph.upload("rows", &[0u32; 4]).unwrap(), graph.condition("flag", |flag| *flag));
    bump(&mut graph, rows, 1u32).unwrap();
    graph.publish("coarse", rows, Completeness::Partial).unwrap();
    bump(&mut graph, rows, 1u32).unwrap();
    graph.when(flag, |graph| graph.publish("skipped", rows, Completeness::Partial)).unwrap();
    bump(&mut graph, rows, 1u32).unwrap();
    graph.publish("fine", rows, Completeness::Complete).unwrap();
    let mut plan = graph.compile().unwrap();
    let mut run = |publication| {
        let mut execution =
            plan.start(&false, Pace { publication, ..Budget::invocations(99).into() }).unwrap();
        let steps = std::iter::from_fn(|| {
            let marks = plan.submit_next(&mut execution).ok()?.marks;
            Some((
                marks.iter().map(|mark| &*mark.result).collect::<Vec<_>>().join(" "),
                plan.read(rows).unwrap()[0],
            ))
        });
        steps.collect::<Vec<_>>()
    };
    assert_eq!(run(Publication::Progressive), [("coarse".into(), 1), (String::new(), 2), ("fine".into(), 3)]);
    assert_eq!(run(Publication::Final), [("coarse fine".into(), 6)]);
}

#[test]
fn a_cancelled_run_leaves_no_dirty_workspace_and_swaps_no_state() {
    let mut graph = Graph::<()>::new(fastest(), "test");
    let (state, tally) =
        (graph.ping_pong::<u32>("state", 1).unwrap(), graph.workspace::<u32>("tally", 1).unwrap());
    bump(&mut graph, tally, 1u32).unwrap();
    plus(&mut graph, "advance", state.previous, tally).store_in(state.next).unwrap();
    graph.fill(tally, 0).unwrap();
    graph
        .raw("keep")
        .uses(tally, gpu_core_exec::Usage::StorageRead)
        .side_effects()
        .compute(|_| Ok(|_: &mut gpu_core_exec::wgpu::ComputePass, _: &gpu_core_exec::Values| {}))
        .unwrap();
    let mut plan = graph.compile().unwrap();
    for (frame, steps) in (1..).zip([1, 0, 2, 1]) {
        let mut execution = plan.start(&(), ONE_NODE).unwrap();
        (0..steps).for_each(|_| drop(plan.submit_next(&mut execution).unwrap()));
        drop(execution);
        plan.submit(&()).unwrap();
        assert_eq!(plan.read(state.next).unwrap(), [frame]);
    }
}

fn fills(count: u32) -> Plan {
    let mut graph = dry_graph();
    let rows = graph.persistent::<u32>("rows", 10).unwrap();
    graph.repeat("fills", count, |graph, value| graph.fill(rows, value).map(drop)).unwrap();
    graph.compile().unwrap()
}

#[test]
fn a_new_budget_replans_only_what_is_left_and_a_failed_call_does_not_advance() {
    let (mut plan, mut other) = (fills(6), fills(6));
    let mut execution = plan.start(&(), ONE_NODE).unwrap();
    plan.submit_next(&mut execution).unwrap();
    assert!(other.encode_next(&mut execution, &mut encoder(other.context())).is_err());
    assert!(plan.rebudget(&mut execution, Budget::invocations(0)).is_err());
    plan.rebudget(&mut execution, Budget::invocations(30)).unwrap();
    assert!(execution.plan().steps.iter().map(|step| step.nodes.clone()).eq([0..1, 1..4, 4..6]));
    assert_eq!(plan.submit_next(&mut execution).unwrap().nodes, 1..4);
}

#[test]
fn an_empty_graph_is_finished_from_the_start() {
    let mut plan = fills(0);
    let execution = plan.start(&(), ONE_NODE).unwrap();
    assert_eq!(
        (execution.is_finished(), execution.progress(), execution.published_progress()),
        (true, 1.0, 1.0)
    );
    plan.submit(&()).unwrap();
}

#[test]
fn a_plan_and_its_execution_can_move_to_another_thread() {
    let mut plan = fills(2);
    let mut execution = plan.start(&(), ONE_NODE).unwrap();
    let step = std::thread::spawn(move || plan.submit_next(&mut execution)).join().unwrap();
    assert_eq!(step.unwrap().nodes, 0..1);
}

#[test]
fn forgetting_the_bindings_keeps_the_state_and_waits_for_an_execution() {
    let mut graph = Graph::<()>::new(fastest(), "test");
    let state = graph.ping_pong::<u32>("state", 1).unwrap();
    plus(&mut graph, "advance", state.previous, 1u32).store_in(state.next).unwrap();
    let mut plan = graph.compile().unwrap();
    for frame in 1..4 {
        plan.forget_bindings().unwrap();
        let mut execution = plan.start(&(), ONE_NODE).unwrap();
        assert!(matches!(plan.forget_bindings(), Err(Error::Busy { .. })));
        plan.submit_next(&mut execution).and(plan.forget_bindings()).unwrap();
        assert!(plan.encoding().has_new_bindings);
        assert_eq!(plan.read(state.next).unwrap(), [frame]);
    }
}
