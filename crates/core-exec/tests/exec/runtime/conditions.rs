use gpu_core_exec::{ConditionOutcome::*, Dispatch, Error, Graph, Len, Usage, Values, core_graph, wgpu};
use gpu_testkit::{Harness, Shape, devices, fastest};

use super::{bump, dry_graph, encoder, message, plus};

#[test]
fn each_encoding_of_a_submission_decides_its_own_cpu_conditions() {
    let mut graph = Graph::<[bool; 2]>::new(fastest(), "test");
    let rows = graph.upload("rows", &[0u32]).unwrap();
    let [outer, inner] = [0, 1].map(|k| graph.condition("flag", move |flags| flags[k]));
    graph
        .when(outer, |graph| bump(graph, rows, 1u32).and(graph.when(inner, |graph| bump(graph, rows, 10u32))))
        .unwrap();
    let (mut plan, mut encoder) = (graph.compile().unwrap(), encoder(fastest()));
    for (flags, outcomes, passes) in [
        ([true, true], [Executed, Executed], (1, 1)),
        ([false, true], [Skipped, Skipped], (0, 0)),
        ([true, false], [Executed, Skipped], (1, 0)),
    ] {
        plan.encode(&mut encoder, &flags).unwrap();
        let encoding = plan.encoding();
        assert!(encoding.conditions.iter().map(|(_, outcome)| *outcome).eq(outcomes));
        assert_eq!(encoding.skipped_nodes, outcomes.iter().filter(|&&outcome| outcome == Skipped).count());
        assert_eq!((encoding.compute_passes, encoding.shared_passes), passes);
    }
    fastest().queue().submit([encoder.finish()]);
    assert_eq!(plan.read(rows).unwrap(), [12]);
}

#[test]
fn a_gpu_condition_covers_every_piece_and_means_its_flag_as_it_was() {
    for device in devices().into_iter().filter(|device| device.name != "unknown width") {
        let mut test = Harness::<[u32; 2]>::with_parameters(device);
        let rows = test.in_out(&[0u32; 3000], &Shape::chunks(&[5, 2500]));
        let given = test.uniform("flags", |flags| *flags);
        let flags = test.store(given.row()).unwrap();
        let [outer, inner] = [0, 4].map(|offset| test.field::<u32, _>(flags, offset).unwrap());
        let declare = |graph: &mut gpu_core_exec::Builder| {
            graph.fill(outer, 0)?;
            bump(graph, rows, 1u32)?;
            graph.when(inner.first(), |graph| bump(graph, rows, 10u32))
        };
        test.when(outer.first(), declare).unwrap();
        bump(&mut test, rows, 100u32).unwrap();
        let mut run = test.compile();
        for (flags, expected) in [([7, 1], 111), ([0, 1], 211), ([1, 0], 312)] {
            assert_eq!(run.again(&flags).read(rows), [expected; 3000], "{flags:?} on {device:?}");
            assert!(run.plan.encoding().conditions.iter().any(|(_, outcome)| *outcome == LeftToGpu));
        }
    }
}

#[test]
fn a_gpu_condition_also_stops_an_indirect_dispatch() {
    const COUNT: &str =
        r#"{{ atomics("count") }} @compute @workgroup_size(1) fn main() { atomic_add_count(0u, 1u); }"#;
    for (flag, expected) in [(0u32, 0), (1, 3)] {
        let mut test = Harness::new(fastest());
        let (count, flag, command) =
            (test.in_out(&[0u32], &Shape::offset()), test.resident(flag), test.resident(Dispatch::new(3)));
        test.when(flag, |graph| {
            graph.kernel("count", COUNT).bind("count", count).indirect(command).dispatch()
        })
        .unwrap();
        assert_eq!(test.run().read(count), [expected]);
    }
}

#[test]
fn a_transient_written_under_a_condition_is_read_only_under_it() {
    let compile = |is_filled: bool, reader: Option<usize>| {
        let mut graph = dry_graph::<bool>();
        let flags = ["first", "second"].map(|label| graph.condition(label, |flag| *flag));
        let (scratch, result) =
            (graph.transient::<u32>("scratch", 4)?, graph.persistent::<u32>("result", 4)?);
        if is_filled {
            graph.fill(scratch, 0)?;
        }
        graph.when(flags[0], |graph| graph.fill(scratch, 1))?;
        match reader {
            Some(k) => graph.when(flags[k], |graph| graph.copy(scratch, result))?,
            None => graph.copy(scratch, result)?,
        };
        graph.compile().map(drop)
    };
    assert_eq!((compile(true, None), compile(false, Some(0))), (Ok(()), Ok(())));
    assert!(matches!(compile(false, Some(1)), Err(Error::Graph(core_graph::Error::ConditionalRead { .. }))));
    insta::assert_snapshot!(message(compile(false, None)), @"node `copy` reads bytes 0..16 of transient `scratch`, which is written only under condition `first`; read it under that condition, or fill it first");
}

#[test]
fn lazy_rows_that_a_skipped_node_would_overwrite_are_still_stored() {
    let mut test = Harness::<bool>::with_parameters(fastest());
    let (rows, flag) = (test.in_out(&[5u32], &Shape::offset()), test.condition("flag", |flag| *flag));
    let lazy = plus(&mut test, "lazy", rows, 1u32).lazy().unwrap();
    test.when(flag, |graph| bump(graph, rows, 10u32)).unwrap();
    let lazy = test.export(lazy).unwrap();
    let mut run = test.compile();
    assert_eq!([false, true, false].map(|flag| run.again(&flag).read(lazy)[0]), [6, 6, 16]);
}

#[test]
fn a_gpu_condition_refuses_what_it_cannot_skip_and_leaves_no_trace() {
    let mut graph = dry_graph::<()>();
    let (flag, rows) =
        (graph.persistent::<u32>("flag", 1).unwrap(), graph.persistent::<u32>("rows", 4).unwrap());
    let refused = graph.when(flag.first(), |graph| {
        graph.fill(rows, 1)?;
        graph
            .raw("clear")
            .uses(rows, Usage::CopyDestination)
            .copy(|_| Ok(|_: &mut wgpu::CommandEncoder, _: &Values| {}))
    });
    assert!(
        message(refused).starts_with("`clear`: `flag` is GPU-resident, so it can skip only kernels and maps")
    );
    assert!(graph.preflight().nodes.is_empty());
    graph.when(flag.first(), |graph| graph.fill(rows, 1)).unwrap();
    graph.compile().unwrap().submit(&()).unwrap();
}

#[test]
fn repetitions_follow_a_fixed_a_given_or_a_resident_count() {
    for kind in ["fixed", "given", "resident"] {
        let mut test = Harness::<u32>::with_parameters(fastest());
        let (rows, given) = (test.in_out(&[0u32], &Shape::offset()), test.uniform("times", |times| *times));
        let times = match kind {
            "fixed" => 4.into(),
            "given" => Len::counted(given, 4),
            _ => Len::counted(test.store(given.row()).unwrap().first(), 4),
        };
        // Each repetition reads a transient of the one before, whose condition its own implies.
        let mut state = rows;
        let body = |graph: &mut gpu_core_exec::Builder, index: u32| {
            state = plus(graph, "step", state, 1u32 << index).store()?;
            graph.copy(state, rows).map(drop)
        };
        test.repeat("substeps", times, body).unwrap();
        let mut run = test.compile();
        let got = [2, 0, 4].map(|times| run.again(&times).read(rows)[0]);
        assert_eq!(got, if kind == "fixed" { [15, 30, 45] } else { [3, 3, 18] }, "{kind}");
        assert_eq!(run.plan.submit(&5).is_err(), kind == "given");
    }
    let refused = dry_graph::<()>().repeat("substeps", 1 << 20, |_, _| Ok(()));
    assert!(matches!(refused, Err(Error::Limit { limit: 65_536, .. })));
}

#[test]
fn a_read_is_accepted_exactly_if_every_row_is_sure_to_be_written() {
    use core_graph::{Condition, Decider, Format, Node, NodeKind, Storage};
    // (first row, rows, a bit for each condition)
    let access = || (0u32..6, 1u32..7, 0u32..4);
    let strategy = (gpu_testkit::proptest::collection::vec(access(), 0..9), access());
    gpu_testkit::check(2000, strategy, |(writes, read)| {
        let mut graph = core_graph::Graph::new();
        let view = graph
            .add_buffer("scratch", Storage::Transient, 48)
            .and_then(|id| graph.view(id, Format::U32, 12))
            .unwrap();
        let accesses =
            writes.iter().map(|write| (write, Usage::StorageWrite)).chain([(&read, Usage::StorageRead)]);
        for (&(first, len, bits), usage) in accesses {
            let condition =
                |value| Condition { label: "flag".into(), decider: Decider::Cpu, value, above: 0 };
            let conditions = (0..2).filter(|value| bits >> value & 1 == 1).map(condition).collect();
            let node = Node { conditions, has_side_effects: true, ..Node::new("node", NodeKind::Compute) };
            graph.add_node(node.with("rows", view.slice(first..first + len), usage)).unwrap();
        }
        let is_written = |row| {
            writes
                .iter()
                .any(|&(first, len, bits)| (first..first + len).contains(&row) && bits & !read.2 == 0)
        };
        assert_eq!(graph.schedule(Default::default()).is_ok(), (read.0..read.0 + read.1).all(is_written));
    });
}
