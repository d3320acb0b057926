//! Faults that show only now and then. `GPU_TEST_REPEATS=2000` suits a real GPU, best a busy one.
//!
//! The input changes with each run, so that a value left by the run before is wrong too.

use gpu_primitives::{
    Builder, Compaction, Context, Expand, Graph, Param, Reduction, Result, Rows, Scan, SegmentedReduction,
    SegmentedSort, Segments, Sort, wgpu,
};
use gpu_primitives_scene::{Adjacency, GraphTraversal};
use gpu_primitives_table::{GroupAggregation, HashIndex, HashIndexQuery, Statistic};
use gpu_testkit::{Device, devices, fastest};

use super::{Comparisons, formula, setting};

/// A graph that is run often, and checked on the GPU.
struct Race {
    graph: Graph<u32>,
    /// The number of the run, from 1.
    run: Param<u32>,
    rows: Comparisons,
}

impl Race {
    fn new(gpu: &Context) -> Self {
        let mut graph = Graph::<u32>::new(gpu, "race");
        Self { run: graph.uniform("run", |run| *run), graph, rows: Comparisons::default() }
    }

    /// A lazy WGSL `expression` of `row`, the run `x` and the length `y`.
    fn lazy(&mut self, len: u32, expression: &str) -> Result<Rows<u32>> {
        formula(&mut self.graph, expression).bind("x", self.run).bind("y", len).over(len).lazy()
    }

    fn stored(&mut self, len: u32, expression: &str) -> Result<Rows<u32>> {
        self.lazy(len, expression).and_then(|rows| self.graph.store(rows))
    }

    fn expect(&mut self, name: &'static str, got: Rows<u32>, len: u32, expression: &str) -> Result<()> {
        let want = self.lazy(len, expression)?;
        self.rows.expect(&mut self.graph, name, got, want)
    }

    #[track_caller]
    fn repeat(self, case: impl std::fmt::Debug) -> Result<()> {
        let (runs, mut plan) = (setting("GPU_TEST_REPEATS").unwrap_or(2), self.graph.compile()?);
        let gpu = plan.context().clone();
        // A busy card takes turns between processes, and a submission for each run would wait for one.
        for batch in (1..=runs).collect::<Vec<_>>().chunks(100) {
            let mut encoder = gpu.device().create_command_encoder(&Default::default());
            batch.iter().try_for_each(|run| plan.encode(&mut encoder, run))?;
            gpu.queue().submit([encoder.finish()]);
            gpu.poll(wgpu::PollType::Poll)?;
        }
        self.rows.assert(&plan, runs, case);
        Ok(())
    }
}

/// Each of these lengths on each device that lets workgroups overlap. lavapipe hides races, so
/// unless repeats are asked for, the first length on the first device shows that the test is right.
fn cases(lens: &[u32]) -> Vec<(&'static Device, u32)> {
    let roomy = devices().into_iter().filter(|device| device.name != "cramped");
    let all = roomy.flat_map(|device| lens.iter().map(move |&len| (device, len)));
    // The forced fallback redoes most tiles, which is too slow for the longest.
    let all = all.filter(|(device, len)| device.name != "unknown width" || *len < 1 << 23);
    all.take(setting("GPU_TEST_REPEATS").map_or(1, |_| usize::MAX)).collect()
}

/// Runs the cases side by side, so that they compile together and crowd each other.
fn each_case(lens: &[u32], declare: impl Fn(&mut Race, u32) -> Result<()> + Sync) {
    std::thread::scope(|scope| {
        for case @ (device, len) in cases(lens) {
            let declare = &declare;
            scope.spawn(move || {
                let mut race = Race::new(device);
                declare(&mut race, len).and_then(|()| race.repeat(case)).unwrap();
            });
        }
    });
}

/// In run 1 of 1,000,003 rows, prefix 256 is 762, the last is 3,000,000, and the total is 3,000,003.
#[test]
fn the_look_back_sees_every_earlier_total() {
    let prefix = |row: &str| format!("({row} / 7u * 21u + ({row} % 7u) * ({row} % 7u - 1u) / 2u) * x");
    each_case(&[1_000_003, 4_200_003, 20_000_003], |race, len| {
        let values = race.stored(len, "row % 7u * x")?;
        let scanned = race.graph.add(Scan::sum(values))?;
        race.expect("the prefixes", scanned.rows, len, &prefix("row"))?;
        race.expect("the total", scanned.total.row(), 1, &prefix(&format!("{len}u")))?;

        let flags = race.lazy(len, "(row + x) % 3u == 0u")?;
        let kept = race.graph.add(Compaction::indices(flags))?;
        race.expect("the kept rows", kept.rows, len / 3, "3u * row + (3u - x % 3u) % 3u")?;

        // Flags that come from the values take another way.
        let numbers = race.stored(len, "row + x")?;
        let flags = formula(&mut race.graph, "x % 4u == y").bind("x", numbers).bind("y", 0u32).lazy()?;
        let kept = race.graph.add(Compaction::new(numbers, flags))?;
        race.expect("the kept values", kept.rows, len / 4, "(x + 3u) / 4u * 4u + 4u * row")
    });
}

#[test]
fn an_expansion_sees_every_earlier_count() {
    each_case(&[300_000], |race, len| {
        let counts = race.stored(len, "select(0u, 3u, row % 2u == x % 2u)")?;
        let expanded = race.graph.add(Expand::new(counts, len / 2 * 3))?;
        race.expect("the rows", expanded.rows, len / 2 * 3, "row / 3u * 2u + x % 2u")?;
        race.expect("the ranks", expanded.ranks, len / 2 * 3, "row % 3u")
    });
}

/// A permutation of the rows, for a length that is prime and under 2^23. Nothing wraps, since 7919 = 31 × 256 − 17.
const SHUFFLED: &str = "(row * 31u % y * 256u + (y - row) * 17u + x) % y";

#[test]
fn a_permutation_sorts_in_every_run() {
    each_case(&[100_003, 1_000_003, 4_200_013], |race, len| {
        let keys = race.stored(len, SHUFFLED)?;
        let sorted = race.graph.add(Sort::keys(keys))?;
        race.expect("the keys", sorted.keys, len, "row")
    });
}

/// Three rows share each key, and the keys spread over all 32 bits.
#[test]
fn pairs_sort_stably_in_every_run() {
    each_case(&[10_007, 200_003, 1_500_007], |race, kinds| {
        let spread = format!("{}u", u32::MAX / kinds);
        let places = race.lazy(kinds, SHUFFLED)?;
        let key = formula(&mut race.graph, "x * y").bind("x", places).bind("y", u32::MAX / kinds).store()?;
        let keys = race.graph.concat(&[key; 3]).and_then(|keys| gathered(&mut race.graph, keys))?;
        let sorted = race.graph.add(Sort::indices(keys))?;
        race.expect("the keys", sorted.keys, 3 * kinds, &format!("row / 3u * {spread}"))?;
        let own_key = race.graph.add(gpu_primitives::Gather::new(keys, sorted.values).lazy())?;
        race.expect("the values' keys", own_key, 3 * kinds, &format!("row / 3u * {spread}"))?;
        let copy = formula(&mut race.graph, "x / y").bind("x", sorted.values).bind("y", kinds).lazy()?;
        race.expect("the order of equal keys", copy, 3 * kinds, "row % 3u")
    });
}

/// `rows`, in one buffer.
fn gathered(graph: &mut Builder, rows: Rows<u32>) -> Result<Rows<u32>> {
    graph.transient("whole", rows).and_then(|whole| graph.copy(rows, whole))
}

/// Segment k has the rows from k^5 on, so they run from one row to many partitions.
#[test]
fn segments_sort_in_every_run() {
    each_case(&[11, 17], |race, segments| {
        let len = segments.pow(5);
        let offsets = race.graph.upload("offsets", &(0..=segments).map(|k| k.pow(5)).collect::<Vec<_>>())?;
        let mirrored: Vec<_> = (0..segments).flat_map(|k| (k.pow(5)..(k + 1).pow(5)).rev()).collect();
        let mirrored = race.graph.upload("mirrored", &mirrored)?;
        let keys = race.stored(len, "(y - row) * 2999u + x")?;
        let sorted = race.graph.add(SegmentedSort::new(Sort::indices(keys), Segments::Offsets(offsets)))?;
        race.rows.expect(&mut race.graph, "the order", sorted.values, mirrored)
    });
}

#[test]
fn the_lowest_row_of_a_key_wins_its_slot_in_every_run() {
    each_case(&[200_000], |race, len| {
        let keys = race.stored(len, "row % (y / 4u) * 7919u + x")?;
        let table = race.graph.add(HashIndex::new(keys))?;
        let found = race.graph.add(HashIndexQuery::new(table, keys))?;
        race.expect("the rows found", found.values, len, "row % (y / 4u)")
    });
}

/// Node k leads to nodes 2k + 1 and 2k + 2, and to the first child of the next node, which two threads so race for.
#[test]
fn a_traversal_reaches_each_node_by_its_shortest_way_in_every_run() {
    each_case(&[100_000], |race, nodes| {
        let offsets = race.stored(nodes + 1, "3u * row")?;
        // The last node of a level has no next one.
        let neighbour =
            "row / 3u * 2u + 1u + min(row % 3u, select(2u, 1u, countOneBits(row / 3u + 2u) == 1u))";
        let edges = Adjacency::new(offsets, race.stored(3 * nodes, neighbour)?);
        let starts = race.stored(1, "0u")?;
        let reached = race.graph.add(GraphTraversal::new(edges, starts).max_depth(20))?;
        race.expect("the hops", reached.hops, nodes, "firstLeadingBit(row + 1u)")
    });
}

#[test]
fn float_sums_repeat_bit_for_bit() {
    each_case(&[300_007, 4_200_003], |race, len| {
        let graph = &mut race.graph;
        let values: Vec<_> = [1e8f32, 1.0, -1e8, 0.3].into_iter().cycle().take(len as usize).collect();
        let (values, offsets) =
            (graph.upload("values", &values)?, graph.upload("offsets", &[0, 5, 70_001, len])?);
        let mut sums = vec![
            ("the scan", graph.add(Scan::sum(values))?.rows),
            ("the reduction", graph.add(Reduction::sum(values))?.value.row()),
            ("the segments", graph.add(SegmentedReduction::sum(values, offsets))?),
        ];
        for (name, groups) in [("a few groups", 3), ("many groups", 30_011)] {
            let keys = formula(graph, "row % x + y").bind("x", groups).bind("y", 0u32).over(len).lazy()?;
            sums.push((name, graph.add(GroupAggregation::new(keys, groups, Statistic::sum(values)))?));
        }
        let is_first = graph.condition("is first", |run| *run == 1);
        for (name, sum) in sums {
            let first = graph.persistent("first", sum.capacity())?;
            graph.when(is_first, |graph| graph.copy(sum, first))?;
            race.rows.expect(graph, name, sum, first)?;
        }
        Ok(())
    });
}

#[test]
#[should_panic(expected = "the equal and unequal rows of one row")]
fn one_wrong_row_in_one_run_is_found() {
    let mut race = Race::new(fastest());
    let rows = race.stored(1000, "row == 999u && x == 1u").unwrap();
    race.expect("one row", rows, 1000, "0u").and_then(|()| race.repeat(())).unwrap();
}
