//! Maps, scans, reductions, compaction and gathering.

use anyhow::Result;
use gpu_primitives::{Builder, Compaction, FlagOffsets, Gather, Mask, Reduction, Rows, Scan};
use gpu_testkit::{
    bench::{Bench, Case, Outcome},
    random_f32, random_u32,
};

#[path = "../../../crates/primitives/tests/primitives/select/reference.rs"]
mod reference;

const BOTH: &[u32] = &[20, 27];

pub(super) const CASES: &[Case] = &[
    Case { op: "map", log2_sizes: BOTH, run: |bench, n| map(bench, Size::Fixed(n)) },
    Case { op: "reduce", log2_sizes: BOTH, run: |bench, n| reduce(bench, Size::Fixed(n)) },
    Case { op: "scan", log2_sizes: BOTH, run: |bench, n| scan(bench, Size::Fixed(n)) },
    Case { op: "compact_flags", log2_sizes: BOTH, run: |bench, n| compact(bench, Size::Fixed(n), false) },
    Case { op: "compact_predicate", log2_sizes: BOTH, run: |bench, n| compact(bench, Size::Fixed(n), true) },
    Case { op: "map_1%_fixed", log2_sizes: &[24], run: |bench, n| map(bench, Size::Fixed(n / 100)) },
    Case { op: "map_1%_counted", log2_sizes: &[24], run: |bench, n| map(bench, Size::OnePercentOf(n)) },
    Case { op: "reduce_1%_fixed", log2_sizes: &[24], run: |bench, n| reduce(bench, Size::Fixed(n / 100)) },
    Case { op: "reduce_1%_counted", log2_sizes: &[24], run: |bench, n| reduce(bench, Size::OnePercentOf(n)) },
    Case { op: "scan_1%_fixed", log2_sizes: &[24], run: |bench, n| scan(bench, Size::Fixed(n / 100)) },
    Case { op: "scan_1%_counted", log2_sizes: &[24], run: |bench, n| scan(bench, Size::OnePercentOf(n)) },
    Case {
        op: "compact_1%_fixed",
        log2_sizes: &[24],
        run: |bench, n| compact(bench, Size::Fixed(n / 100), false),
    },
    Case {
        op: "compact_1%_counted",
        log2_sizes: &[24],
        run: |bench, n| compact(bench, Size::OnePercentOf(n), false),
    },
    Case { op: "scan_f32", log2_sizes: BOTH, run: scan_f32 },
    Case { op: "scan_segmented", log2_sizes: BOTH, run: scan_segmented },
    Case { op: "scan_u64", log2_sizes: BOTH, run: scan_u64 },
    Case { op: "argmin", log2_sizes: BOTH, run: argmin },
    Case { op: "mask", log2_sizes: BOTH, run: mask },
    Case { op: "flag_offsets", log2_sizes: BOTH, run: flag_offsets },
    Case { op: "gather", log2_sizes: BOTH, run: gather },
];

#[derive(Clone, Copy)]
enum Size {
    Fixed(u32),
    /// A GPU-resident count, within this capacity.
    OnePercentOf(u32),
}

impl Size {
    fn capacity(self) -> u32 {
        let (Self::Fixed(n) | Self::OnePercentOf(n)) = self;
        n
    }

    /// Full-range random words, and those of them that count.
    fn words(self, bench: &Bench, graph: &mut Builder) -> Result<(Rows<u32>, std::rc::Rc<Vec<u32>>)> {
        let (rows, words) = bench.input(graph, "words", || random_u32(1, self.capacity()))?;
        let Self::OnePercentOf(n) = self else { return Ok((rows, words)) };
        Ok((
            rows.with_count(graph.upload("count", &[n / 100])?.first()),
            words[..n as usize / 100].to_vec().into(),
        ))
    }
}

fn coins(seed: u64, n: u32, one_in: u32) -> Vec<u32> {
    random_u32(seed, n).into_iter().map(|word| u32::from(word % one_in == 0)).collect()
}

fn map(bench: &Bench, size: Size) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, words) = size.words(bench, &mut graph)?;
    let output = graph.map::<u32>("fn map(x: u32) -> u32 { return ~x; }").bind("x", rows).store()?;
    bench.floor(8 * words.len() as u64);
    bench.measure_rows(graph, output, || words.iter().map(|word| !word).collect())
}

fn reduce(bench: &Bench, size: Size) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, words) = size.words(bench, &mut graph)?;
    let sum = graph.add(Reduction::sum(rows))?.value;
    bench.floor(4 * words.len() as u64);
    bench.measure_rows(graph, sum.row(), || vec![words.iter().copied().fold(0, u32::wrapping_add)])
}

fn scan(bench: &Bench, size: Size) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, words) = size.words(bench, &mut graph)?;
    let output = graph.add(Scan::sum(rows))?.rows;
    bench.floor(8 * words.len() as u64);
    bench.measure_rows(graph, output, || reference::scan(&words, &[], false, 0, u32::wrapping_add).0)
}

fn compact(bench: &Bench, size: Size, by_predicate: bool) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, words) = size.words(bench, &mut graph)?;
    let (flags, host_flags) = match by_predicate {
        true => {
            let is_odd =
                graph.map("fn map(x: u32) -> bool { return (x & 1) == 1; }").bind("x", rows).lazy()?;
            (is_odd, bench.keep("odd", || words.iter().map(|word| word & 1).collect()))
        }
        false => bench.input(&mut graph, "flags", || coins(2, size.capacity(), 2))?,
    };
    let output = graph.add(Compaction::new(rows, flags))?.rows;
    bench.floor(if by_predicate { 6 } else { 10 } * words.len() as u64);
    bench.measure_rows(graph, output, || reference::compact(&words, &host_flags))
}

fn scan_f32(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, values) = bench.input(&mut graph, "values", || random_f32(1, n))?;
    let output = graph.add(Scan::sum(rows).inclusive())?.rows;
    bench.floor(8 * u64::from(n));
    let output = graph.export(output)?;
    bench.measure(graph, |plan| {
        let (mut sum, mut magnitude) = (0.0, 0.0);
        Ok(plan.read(output)?.into_iter().zip(values.iter()).all(|(got, &value)| {
            (sum, magnitude) = (sum + f64::from(value), magnitude + f64::from(value.abs()));
            (f64::from(got) - sum).abs() <= 1e-6 * magnitude
        }))
    })
}

fn scan_segmented(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, words) = Size::Fixed(n).words(bench, &mut graph)?;
    let (starts, host_starts) = bench.input(&mut graph, "starts", || coins(2, n, 1000))?;
    let output = graph.add(Scan::sum(rows).segments(starts))?.rows;
    bench.floor(12 * u64::from(n));
    bench.measure_rows(graph, output, || reference::scan(&words, &host_starts, false, 0, u32::wrapping_add).0)
}

fn scan_u64(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, values) = bench
        .input(&mut graph, "values", || bytemuck::pod_collect_to_vec::<u32, u64>(&random_u32(1, 2 * n)))?;
    let output = graph.add(Scan::sum(rows))?.rows;
    bench.floor(16 * u64::from(n));
    bench.measure_rows(graph, output, || reference::scan(&values, &[], false, 0, u64::wrapping_add).0)
}

fn argmin(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, words) = Size::Fixed(n).words(bench, &mut graph)?;
    let row = graph.add(Reduction::argmin(rows))?.value;
    bench.floor(4 * u64::from(n));
    bench.measure_rows(graph, row.row(), || {
        (0..n).min_by_key(|&row| words[row as usize]).into_iter().collect()
    })
}

fn mask(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (a, host_a) = bench.input(&mut graph, "a", || coins(1, n, 2))?;
    let (b, host_b) = bench.input(&mut graph, "b", || coins(2, n, 2))?;
    let output = graph.add(Mask::and([a, b]))?;
    bench.floor(12 * u64::from(n));
    bench.measure_rows(graph, output, || host_a.iter().zip(host_b.iter()).map(|(a, b)| a & b).collect())
}

fn flag_offsets(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (flags, host_flags) = bench.input(&mut graph, "flags", || coins(1, n, 2))?;
    let output = graph.add(FlagOffsets::new(flags))?.offsets;
    bench.floor(8 * u64::from(n));
    bench.measure_rows(graph, output, || reference::scan(&host_flags, &[], false, 0, u32::wrapping_add).0)
}

/// Random indices into as many rows.
fn gather(bench: &Bench, n: u32) -> Result<Outcome> {
    let inputs = |graph: &mut Builder| -> Result<_> {
        let indices = || random_u32(2, n).into_iter().map(|word| word % n).collect();
        Ok((Size::Fixed(n).words(bench, graph)?, bench.input(graph, "indices", indices)?))
    };
    let mut bare = bench.graph();
    let ((rows, _), (indices, _)) = inputs(&mut bare)?;
    let fetch = bare.map::<u32>(r#"{{ table("rows", 1) }} fn map(at: u32) -> u32 { return load_rows(at); }"#);
    let fetched = fetch.bind("rows", rows).bind("at", indices).store()?;
    bare.export(fetched)?;
    bench.bare(bare)?;

    let mut graph = bench.graph();
    let ((rows, words), (indices, host_indices)) = inputs(&mut graph)?;
    let output = graph.add(Gather::new(rows, indices))?;
    bench.measure_rows(graph, output, || reference::gather(&words, &host_indices, 0))
}
