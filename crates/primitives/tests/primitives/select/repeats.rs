//! Faults that show only now and then, or only at size. `GPU_TEST_REPEATS=2000` suits a real GPU.

use gpu_primitives::{Builder, Compaction, Graph, Plan, Reduction, Rows, Scan};
use gpu_testkit::{Device, devices, fastest};

fn repeats() -> u32 {
    std::env::var("GPU_TEST_REPEATS")
        .map_or(2, |count| count.parse().expect("GPU_TEST_REPEATS must be a number"))
}

/// The cramped device would cut a million rows into so many pieces that no workgroups overlap.
fn roomy_devices() -> impl Iterator<Item = &'static Device> {
    devices().into_iter().filter(|device| device.name != "cramped")
}

/// Counts, over all encodings, the rows of `got` that are not `want`. The GPU does it, so that runs follow each other closely.
fn count_mismatches(graph: &mut Builder, got: Rows<u32>, want: Rows<u32>, mismatches: Rows<u32>) {
    const COMPARE: &str = r#"{{ rows("got", "u32") }} {{ rows("want", "u32") }} {{ atomics("mismatches") }}
        fn each_row(row: u32) { if load_got(row) != load_want(row) { atomic_add_mismatches(0u, 1u); } }
        {% include "lib/each_row.wgsl" %}"#;
    let kernel = graph.kernel("compare", COMPARE).bind("got", got.without_count()).bind("want", want);
    kernel.bind("mismatches", mismatches).over(want).dispatch().unwrap();
}

fn run_often<P>(plan: &mut Plan<P>, runs: u32, parameters: impl Fn(u32) -> P) {
    (0..runs).for_each(|run| plan.submit(&parameters(run)).unwrap());
}

/// The input changes with each run, so that a value left by the run before is wrong too.
#[test]
fn every_workgroup_sees_the_totals_before_it_in_every_run() {
    const SEQUENCES: &str = "
        fn value(row: u32, run: u32) -> u32 { return row % 7u * run; }
        fn prefix(row: u32, run: u32) -> u32 { return (row / 7u * 21u + (row % 7u) * (row % 7u - 1u) / 2u) * run; }
        fn is_kept(row: u32, run: u32) -> bool { return (row + run) % 3u == 0u; }
        fn kept(row: u32, run: u32) -> u32 { return 3u * row + (3u - run % 3u) % 3u; }";
    // Past two million rows, tiles grow and compaction takes two passes.
    for (device, len) in roomy_devices().map(|device| (device, 1_000_003)).chain([(fastest(), 2_100_003)]) {
        let mut graph = Graph::<u32>::new(device, "repeats");
        let (run, mismatches) =
            (graph.uniform("run", |run| *run), graph.persistent("mismatches", 1).unwrap());
        let [values, prefixes, flags, kept] =
            [("value", len), ("prefix", len), ("is_kept", len), ("kept", len / 3)].map(|(entry, len)| {
                graph.map::<u32>(SEQUENCES).entry(entry).bind("run", run).over(len).lazy().unwrap()
            });
        let values = graph.store(values).unwrap();
        let scanned = graph.add(Scan::sum(values)).unwrap();
        let list = graph.add(Compaction::indices(flags)).unwrap();
        count_mismatches(&mut graph, scanned.rows, prefixes, mismatches);
        count_mismatches(&mut graph, list.rows, kept, mismatches);
        let total = graph.export(scanned.total.row()).unwrap();
        let mut plan = graph.compile().unwrap();
        run_often(&mut plan, repeats(), |run| run + 1);
        assert_eq!(plan.read(mismatches).unwrap(), [0], "{device:?}");
        assert_eq!(
            plan.read(total).unwrap(),
            [(0..len).map(|row| row % 7).sum::<u32>().wrapping_mul(repeats())],
            "{device:?}"
        );
    }
}

#[test]
fn float_sums_repeat_bit_for_bit() {
    let values: Vec<_> = [1e8f32, 1.0, -1e8, 0.3].into_iter().cycle().take(300_007).collect();
    let mut graph = Graph::<()>::new(fastest(), "floats");
    let values = graph.upload("values", &values).unwrap();
    let (prefixes, sum) = (graph.add(Scan::sum(values)).unwrap(), graph.add(Reduction::sum(values)).unwrap());
    let all = graph.concat(&[prefixes.rows, sum.value.row()]).and_then(|all| graph.cast(all)).unwrap();
    let (last, mismatches) =
        (graph.upload("last", &vec![0u32; 300_008]).unwrap(), graph.persistent("mismatches", 1));
    let mismatches = mismatches.unwrap();
    count_mismatches(&mut graph, all, last, mismatches);
    graph.copy(all, last).unwrap();
    let mut plan = graph.compile().unwrap();
    plan.submit(&()).unwrap();
    let against_zeros = plan.read(mismatches).unwrap();
    run_often(&mut plan, repeats().min(100), drop);
    assert!(against_zeros[0] > 0);
    assert_eq!(plan.read(mismatches).unwrap(), against_zeros, "each run is compared with the one before");
}

#[test]
fn a_sum_past_the_default_binding_size_goes_by_pieces() {
    const LEN: u32 = (128 << 20) / 4 + 1;
    let device = super::plainest();
    let mut graph = Graph::<()>::new(device, "large");
    let ones = graph.upload("ones", &vec![1u32; LEN as usize]).unwrap();
    let sum = graph.add(Reduction::sum(ones)).and_then(|sum| graph.export(sum.value.row())).unwrap();
    let mut plan = graph.compile().unwrap();
    plan.submit(&()).unwrap();
    assert_eq!(plan.read(sum).unwrap(), [LEN]);
}
