//! The runtime under real primitives: slices, conditions, scratch reuse and autotuning.

use gpu_primitives::{
    Autotuner, Budget, Builder, Compaction, Context, GpuTimes, Graph, Histogram, Result, Rows, Scan, Sort,
};
use gpu_testkit::{assert_same, fastest, random_u32};

/// Small enough for both variants of the sort.
const LEN: u32 = 60_000;
const SLICE: u32 = 20_000;

/// An operation, and the same on the CPU.
type Operation = (&'static str, fn(&mut Builder, Rows<u32>) -> Result<Rows<u32>>, fn(&[u32]) -> Vec<u32>);

fn low_byte(graph: &mut Builder, rows: Rows<u32>) -> Result<Rows<u32>> {
    graph.map("fn map(x: u32) -> u32 { return x % 256; }").bind("x", rows).lazy()
}

const MAP: Operation = (
    "map",
    |graph, rows| low_byte(graph, rows).and_then(|lazy| graph.store(lazy)),
    |rows| rows.iter().map(|x| x % 256).collect(),
);
const SCAN: Operation = (
    "scan",
    |graph, rows| Ok(graph.add(Scan::sum(rows))?.rows),
    |rows| rows.iter().scan(0u32, |sum, &x| Some(std::mem::replace(sum, sum.wrapping_add(x)))).collect(),
);
const COMPACTION: Operation = (
    "compaction",
    |graph, rows| low_byte(graph, rows).and_then(|flags| Ok(graph.add(Compaction::new(rows, flags))?.rows)),
    |rows| rows.iter().copied().filter(|x| x % 256 != 0).collect(),
);
const HISTOGRAM: Operation = (
    "histogram",
    |graph, rows| low_byte(graph, rows).and_then(|bins| graph.add(Histogram::indices(bins, 256))),
    |rows| {
        let mut counts = vec![0; 256];
        rows.iter().for_each(|&x| counts[x as usize % 256] += 1);
        counts
    },
);
const SORT: Operation = (
    "sort",
    |graph, rows| Ok(graph.add(Sort::indices(rows))?.values),
    |rows| {
        let mut order: Vec<_> = (0..rows.len() as u32).collect();
        order.sort_by_key(|&row| rows[row as usize]);
        order
    },
);

#[test]
fn sliced_primitives_keep_to_a_budget_and_survive_a_cancelled_run() {
    let (input, budget) = (random_u32(1, LEN), Budget::invocations(SLICE.into()));
    let device = fastest();
    for (name, add, reference) in [MAP, SCAN, COMPACTION, HISTOGRAM, SORT] {
        let mut graph = Graph::<()>::new(device, name);
        let rows = graph.upload("input", &input).unwrap();
        let output =
            graph.sliced(SLICE, |graph| add(graph, rows)).and_then(|rows| graph.export(rows)).unwrap();
        let mut plan = graph.compile().unwrap();
        plan.preflight().strict().unwrap();
        let mut cancelled = plan.start(&(), budget).unwrap();
        plan.submit_next(&mut cancelled).unwrap();
        drop(cancelled);

        let mut execution = plan.start(&(), budget).unwrap();
        assert!(
            execution.plan().steps.len() >= 3 && execution.plan().over_budget() == 0,
            "{name}: {execution:?}"
        );
        while !execution.is_finished() {
            plan.submit_next(&mut execution).unwrap();
        }
        assert_same(&plan.read(output).unwrap(), &reference(&input), name);
    }
}

#[test]
fn a_gpu_condition_skips_a_whole_primitive_and_its_clearing() {
    let (input, (_, histogram, reference)) = (random_u32(2, LEN), HISTOGRAM);
    let mut graph = Graph::<(u32, u32)>::new(fastest(), "test");
    let (flag, count) = (graph.uniform("flag", |given| given.0), graph.uniform("count", |given| given.1));
    let (rows, flag) =
        (graph.upload("input", &input).unwrap().with_count(count), graph.store(flag.row()).unwrap());
    let (counts, sums) = (graph.persistent("counts", 256).unwrap(), graph.persistent("sums", LEN).unwrap());
    let declare = |graph: &mut Builder| {
        graph.add(Scan::sum(rows).output(sums))?;
        histogram(graph, rows).and_then(|own| graph.copy(own, counts))
    };
    graph.when(flag.first(), declare).unwrap();
    let mut plan = graph.compile().unwrap();
    for (flag, count, counted) in [(1, 50_000, 50_000), (0, LEN, 50_000), (1, LEN, LEN as usize)] {
        plan.submit(&(flag, count)).unwrap();
        assert_same(&plan.read(counts).unwrap(), &reference(&input[..counted]), (flag, count));
        assert_same(&plan.read(sums).unwrap()[..counted], &SCAN.2(&input[..counted]), (flag, count));
    }
}

#[test]
fn eight_sorts_need_about_the_scratch_of_one() {
    let gpu = gpu_testkit::noop(&gpu_primitives::Capabilities::baseline());
    let scratch_bytes = |sorts: u64, len: u32, is_chained: bool| {
        let mut graph = Graph::<()>::new(&gpu, "sorts");
        let mut input = ["keys", "values"].map(|label| graph.input::<u32>(label, len).unwrap());
        for _ in 0..sorts {
            let [keys, values] = ["keys", "values"].map(|label| graph.input::<u32>(label, len).unwrap());
            graph.add(Sort::pairs(input[0], input[1]).output_keys(keys).output_values(values)).unwrap();
            input = if is_chained { [keys, values] } else { input };
        }
        let buffers = graph.compile().unwrap().schedule().buffer_statistics();
        (buffers.physical_bytes + buffers.retained_bytes) as f64
    };
    for (len, is_chained) in [(LEN, true), (1 << 20, true), (1 << 20, false)] {
        let (eight, one) = (scratch_bytes(8, len, is_chained), scratch_bytes(1, len, is_chained));
        assert!(one > 0.0 && eight <= 1.2 * one, "{eight} bytes against {one}, for {len} rows");
    }
}

#[test]
fn the_autotuner_tries_the_real_variants_and_its_profile_repeats_its_choice() {
    // Few enough rows for the sort to have a choice on any device.
    let input = random_u32(3, 30_000);
    for (name, add, reference) in [SCAN, SORT] {
        let (tuner, expected) = (Autotuner::new(fastest()), reference(&input));
        let compile = |gpu: Context| {
            let mut graph = Graph::<()>::new(&gpu, name);
            let rows = graph.upload("input", &input).unwrap();
            let output = graph.sliced(SLICE, |graph| add(graph, rows)).unwrap();
            let output = graph.export(output).unwrap();
            (graph.compile().unwrap(), output)
        };
        while tuner.measurements().iter().all(|measured| measured.samples == 1) {
            let (mut plan, output) = compile(fastest().with_autotuner(&tuner));
            plan.instrument(GpuTimes::Nodes).and_then(|()| plan.submit(&())).unwrap();
            assert!(tuner.observe(&plan.take_timings().unwrap().read().unwrap()) > 0, "{name} chose nothing");
            assert_same(&plan.read(output).unwrap(), &expected, tuner.measurements());
        }
        assert!(tuner.measurements().len() >= 2, "{name} has one variant");

        let loaded = Autotuner::new(fastest());
        loaded.load(&tuner.save()).unwrap();
        let [own, repeated] =
            [tuner, loaded].map(|tuner| compile(fastest().with_autotuner(&tuner)).0.preflight());
        assert_eq!(own, repeated);
    }
}
