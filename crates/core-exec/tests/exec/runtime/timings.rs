use std::time::Duration;

use gpu_core_exec::{
    Autotuner, Capabilities, Context, Error, GpuTimes, Graph, Inspector, Instruments, Plan, Summary, Timings,
    wgpu::Features,
};
use gpu_testkit::{fastest, noop};

use super::{bump, dry_graph, message};

/// Two nodes of one variant, a conditional one of another, and a buffer copy.
fn plan(gpu: &Context) -> Plan<bool> {
    let mut graph = Graph::new(gpu, "test");
    let [rows, copy] = ["rows", "copy"].map(|label| graph.persistent::<u32>(label, 5000).unwrap());
    let flag = graph.condition("flag", |flag| *flag);
    let add = |graph: &mut gpu_core_exec::Builder, name: &str, nodes| {
        graph.scope(name, |graph| {
            graph
                .choose("add", 5000u32, &[(name, true)])
                .and((0..nodes).try_for_each(|_| bump(graph, rows, 1u32)))
        })
    };
    add(&mut graph, "twice", 2).unwrap();
    graph.when(flag, |graph| add(graph, "once", 1)).unwrap();
    graph.transfer(rows, copy).unwrap();
    graph.compile().unwrap()
}

fn timed(plan: &mut Plan<bool>, flag: bool) -> Timings {
    plan.submit(&flag).unwrap();
    plan.take_timings().unwrap().read().unwrap()
}

#[test]
fn each_recorded_node_is_timed_whether_or_not_a_pass_can_hold_timestamps() {
    let mut portable = fastest().capabilities().clone();
    portable
        .features
        .remove(Features::TIMESTAMP_QUERY_INSIDE_PASSES | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
    for gpu in [
        Context::clone(fastest()),
        Context::with_capabilities(fastest().device(), fastest().queue(), portable),
    ] {
        let mut plan = plan(&gpu);
        plan.instrument(GpuTimes::Nodes).unwrap();
        let timings = timed(&mut plan, false);
        assert!(plan.take_timings().is_none());
        assert!(timings.nodes().map(|node| node.label.to_string()).eq([
            "twice/bump",
            "twice/bump#2",
            "transfer"
        ]));
        assert_eq!(timings.total(), timings.nodes().map(|node| node.duration).sum());
        assert!(timings.total() > Some(Duration::ZERO));
        let is_shared = gpu.capabilities().features.contains(Features::TIMESTAMP_QUERY_INSIDE_PASSES);
        assert_eq!(plan.encoding().compute_passes, if is_shared { 1 } else { 2 });

        let tuner = Autotuner::new(&gpu);
        assert_eq!(tuner.observe(&timings), 1, "a skipped variant gives no sample");
        let both = timings.nodes().take(2).map(|node| node.duration.unwrap()).sum();
        assert!(
            tuner
                .measurements()
                .iter()
                .map(|own| (&*own.variant, own.bucket, own.mean))
                .eq([("twice", 12, both)])
        );

        plan.instrument(GpuTimes::Total).unwrap();
        let timings = timed(&mut plan, true);
        assert!(timings.total() > Some(Duration::ZERO) && timings.nodes().len() == 0);
        assert!(plan.profile(&true, 3).unwrap().gpu_time().is_some() && plan.profile(&true, 0).is_err());
        assert_eq!(timed(&mut plan, true).nodes().len(), 0, "profiling leaves the instruments as they were");
    }
}

#[test]
fn timing_needs_its_feature_spans_query_sets_and_leaves_missing_stamps_absent() {
    let mut plan = dry_graph::<()>().compile().unwrap();
    assert!(matches!(plan.instrument(GpuTimes::Total), Err(Error::MissingFeature { .. })));

    let features = Features::TIMESTAMP_QUERY
        | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
        | Features::TIMESTAMP_QUERY_INSIDE_PASSES;
    let mut graph = Graph::<()>::new(&noop(&Capabilities { features, ..Capabilities::baseline() }), "test");
    let rows = graph.persistent::<u32>("rows", 1).unwrap();
    graph.repeat("many", 4200, |graph, value| graph.fill(rows, value).map(drop)).unwrap();
    let mut plan = graph.compile().unwrap();
    plan.instrument(GpuTimes::Nodes).unwrap();
    plan.submit(&()).unwrap();
    let timings = plan.take_timings().unwrap().read().unwrap();
    assert_eq!(
        (timings.nodes().filter(|node| node.duration.is_none()).count(), timings.total()),
        (4200, None)
    );
}

#[test]
fn the_inspector_keeps_the_latest_samples_of_graphs_nodes_and_groups() {
    let (mut plan, mut inspector) = (plan(fastest()), Inspector::with_history(3).unwrap());
    plan.instrument(Instruments { node_cpu_times: true, ..GpuTimes::Nodes.into() }).unwrap();
    let graph = inspector.register_grouped("graph", &plan, |label| Some(label.split_once('/')?.0));
    for frame in 0..4 {
        let timings = timed(&mut plan, frame == 0);
        inspector.record(&graph, plan.encoding()).and(inspector.record_timings(&graph, Ok(timings))).unwrap();
    }
    inspector.record_timings(&graph, Err(Error::Busy { graph: "any".into() })).unwrap();
    let snapshot = inspector.snapshot().remove(0);
    assert_eq!((snapshot.encodings, snapshot.failed_timing_reads, snapshot.buffers.retained), (4, 1, 2));
    let counts = |times: gpu_core_exec::Times| [times.cpu, times.gpu].map(|summary| summary.unwrap().count);
    assert_eq!(counts(snapshot.times), [3, 3]);
    assert!(snapshot.nodes.iter().map(|node| counts(node.times)).eq([[3, 3], [3, 3], [1, 1], [3, 3]]));
    assert!(snapshot.groups.iter().map(|(name, _)| &**name).eq(["twice", "once"]));
    let latest = |times: gpu_core_exec::Times| times.gpu.unwrap().latest;
    assert_eq!(
        latest(snapshot.groups[0].1),
        latest(snapshot.nodes[0].times) + latest(snapshot.nodes[1].times)
    );
}

#[test]
fn counters_are_checked_and_a_replaced_registration_is_powerless() {
    let [mut plan, other] = [(); 2].map(|()| dry_graph::<()>().compile().unwrap());
    let mut inspector = Inspector::new();
    let (old, foreign) = (inspector.register("graph", &plan), inspector.register("other", &other));
    let new = inspector.register("graph", &plan);
    assert!(
        message(inspector.count(&old, "rows", 1.0)).contains("registered again") && !inspector.remove(&old)
    );
    plan.submit(&()).unwrap();
    assert!(inspector.record(&foreign, plan.encoding()).is_err() && inspector.remove(&foreign));
    for (name, value) in [("rows", -1.0), ("rows", f64::NAN), ("rows", f64::INFINITY), ("", 1.0)] {
        assert!(inspector.count(&new, name, value).is_err());
    }
    (1..=200).rev().for_each(|value| inspector.count(&new, "rows", value.into()).unwrap());
    inspector.count(&new, "late", 0.0).unwrap();
    let graphs = inspector.snapshot();
    assert_eq!((graphs.len(), &*graphs[0].counters[1].0, graphs[0].times.cpu), (1, "late", None));
    assert_eq!(graphs[0].counters[0].1, Summary { count: 120, latest: 1.0, p50: 60.0, p95: 114.0 });
    assert!(Inspector::with_history(0).is_err());
}
