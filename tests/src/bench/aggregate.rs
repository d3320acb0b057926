//! Histograms, searches, runs and segments.

use anyhow::Result;
use gpu_primitives::{
    Expand, GallopingSearch, Graph, Histogram, INVALID, Number, RunLengthEncode, SegmentedReduction,
};
use gpu_testkit::{
    bench::{Bench, Case, Outcome},
    random_f32, random_u32, random_word,
};

#[path = "../../../crates/primitives/tests/primitives/aggregate/reference.rs"]
mod reference;

const BOTH: &[u32] = &[20, 27];
const ALL_WORDS: [u32; 2] = [0, u32::MAX];

pub(super) const CASES: &[Case] = &[
    Case {
        op: "histogram_uniform",
        log2_sizes: BOTH,
        run: |bench, n| histogram(bench, n, 256, ALL_WORDS, !0),
    },
    Case { op: "histogram_equal", log2_sizes: BOTH, run: |bench, n| histogram(bench, n, 256, ALL_WORDS, 0) },
    Case { op: "histogram_4096", log2_sizes: BOTH, run: |bench, n| histogram(bench, n, 4096, ALL_WORDS, !0) },
    Case {
        op: "histogram_two_values",
        log2_sizes: &[27],
        run: |bench, n| histogram(bench, n, 256, ALL_WORDS, 1 << 31),
    },
    Case {
        op: "histogram_odd_domain",
        log2_sizes: &[27],
        run: |bench, n| histogram(bench, n, 250, [7, 4_000_000_000], !0),
    },
    Case {
        op: "histogram_2^20_bins",
        log2_sizes: &[24],
        run: |bench, n| histogram(bench, n, 1 << 20, ALL_WORDS, !0),
    },
    Case { op: "histogram_f32", log2_sizes: &[27], run: histogram_f32 },
    Case {
        op: "histogram_edges",
        log2_sizes: &[26],
        run: |bench, n| histogram_edges(bench, ascending(2, 257), || random_u32(1, n)),
    },
    Case {
        op: "histogram_edges_f32",
        log2_sizes: &[26],
        run: |bench, n| histogram_edges(bench, floats(ascending(2, 257)), || floats(random_u32(1, n))),
    },
    Case {
        op: "search_ascending",
        log2_sizes: &[24],
        run: |bench, n| search(bench, n, |words| words, |_| None),
    },
    Case { op: "search_f32", log2_sizes: &[24], run: |bench, n| search(bench, n, floats, |_| None) },
    Case {
        op: "search_nan_run",
        log2_sizes: &[24],
        run: |bench, n| search(bench, n, floats, |row| (n / 4..n / 4 * 3).contains(&row).then_some(f32::NAN)),
    },
    Case {
        op: "run_length_encode",
        log2_sizes: &[26],
        run: |bench, n| run_length_encode(bench, n, |row| (row + random_word(2, row / 16) % 8) / 16),
    },
    Case {
        op: "run_length_encode_distinct",
        log2_sizes: &[26],
        run: |bench, n| run_length_encode(bench, n, |row| row),
    },
    Case {
        op: "run_length_encode_equal",
        log2_sizes: &[26],
        run: |bench, n| run_length_encode(bench, n, |_| 0),
    },
    Case {
        op: "expand",
        log2_sizes: &[26],
        run: |bench, n| expand(bench, n, 4, |row| random_word(1, row) % 8),
    },
    Case {
        op: "expand_one_row",
        log2_sizes: &[26],
        run: |bench, n| expand(bench, n, 4, |row| u32::from(row == 5) << 30),
    },
    Case { op: "expand_ones", log2_sizes: &[25], run: |bench, n| expand(bench, n, 1, |_| 1) },
    // Half the rows are empty, and each doubling of a count halves its odds.
    Case {
        op: "expand_skewed",
        log2_sizes: &[26],
        run: |bench, n| {
            expand(bench, n, 8, |row| (1 << (random_word(1, row) | 1 << 14).trailing_zeros()) - 1)
        },
    },
    Case { op: "segmented_reduce_4", log2_sizes: &[24], run: |bench, n| segmented_reduce(bench, n, 4) },
    Case { op: "segmented_reduce_256", log2_sizes: &[24], run: |bench, n| segmented_reduce(bench, n, 256) },
    Case {
        op: "segmented_reduce_halves",
        log2_sizes: &[24],
        run: |bench, n| segmented_reduce(bench, n, n / 2 + 1),
    },
];

/// Only the `varying` bits of the values differ.
fn histogram(bench: &Bench, n: u32, bins: u32, domain: [u32; 2], varying: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let word = |row| random_word(1, row) & varying | 0x5A5A_5A5A & !varying;
    let (rows, words) = bench.input(&mut graph, "words", || (0..n).map(word).collect())?;
    let counts = graph.add(Histogram::new(rows, bins, domain))?;
    if bins <= 4096 {
        bench.floor(4 * u64::from(n + bins));
    } else {
        bench.bare(bare_count(bench, &words, bins)?)?;
    }
    bench.measure_rows(graph, counts, || {
        reference::count(words.iter().map(|&word| reference::integer_bin(word, domain, bins)), bins)
    })
}

/// One atomic for each word, in one of a power of two of bins.
fn bare_count(bench: &Bench, words: &[u32], bins: u32) -> Result<Graph> {
    const COUNT: &str = r#"{{ rows("words", "u32") }} {{ atomics("counts") }}
        fn each_row(row: u32) { atomic_add_counts(load_words(row) & (len_counts() - 1u), 1u); }
        {% include "lib/each_row.wgsl" %}"#;
    let mut graph = bench.graph();
    let (rows, _) = bench.input(&mut graph, "words", || words.to_vec())?;
    let counts = graph.persistent::<u32>("counts", bins)?;
    graph.kernel("count", COUNT).bind("words", rows).bind("counts", counts).dispatch()?;
    Ok(graph)
}

fn histogram_f32(bench: &Bench, n: u32) -> Result<Outcome> {
    let (mut graph, domain) = (bench.graph(), [-0.9, 1.0]);
    let (rows, values) = bench.input(&mut graph, "values", || random_f32(1, n))?;
    let counts = graph.add(Histogram::new(rows, 256, domain))?;
    bench.floor(4 * u64::from(n));
    let counts = graph.export(counts)?;
    bench.measure(graph, |plan| {
        let allowed = values.iter().map(|&value| reference::axis_bins(value, domain, 256));
        Ok(reference::is_histogram_of(&plan.read(counts)?, allowed))
    })
}

fn ascending(seed: u64, n: u32) -> Vec<u32> {
    let step = u32::MAX / n;
    (0..n).map(|row| row * step + random_word(seed, row) % step).collect()
}

/// The same order, evenly from −1 to 1.
fn floats(words: Vec<u32>) -> Vec<f32> {
    words.into_iter().map(|word| (f64::from(word) / f64::from(1u32 << 31) - 1.0) as f32).collect()
}

fn histogram_edges<T: Number>(
    bench: &Bench,
    edges: Vec<T>,
    make: impl FnOnce() -> Vec<T>,
) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, values) = bench.input(&mut graph, "values", make)?;
    let counts = graph.add(Histogram::with_edges(rows, &edges))?;
    bench.floor(4 * values.len() as u64);
    bench.measure_rows(graph, counts, || {
        reference::count(values.iter().map(|&value| reference::edge_bin(value, &edges)), 256)
    })
}

/// `missing` gives what stands in the rows that have no finite query.
fn search<T: Number>(
    bench: &Bench,
    n: u32,
    numbers: fn(Vec<u32>) -> Vec<T>,
    missing: impl Fn(u32) -> Option<T>,
) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (values, host_values) = bench.input(&mut graph, "values", || numbers(ascending(1, n)))?;
    let make =
        || (0..).zip(numbers(ascending(2, n))).map(|(row, query)| missing(row).unwrap_or(query)).collect();
    let (queries, host_queries) = bench.input(&mut graph, "queries", make)?;
    let found = graph.add(GallopingSearch::new(values, queries))?;
    // Each query and its answer, and a value for each finite one.
    bench.floor(8 * u64::from(n) + 4 * (0..n).filter(|&row| missing(row).is_none()).count() as u64);
    let answer = |(row, &query)| {
        missing(row).map_or_else(|| reference::search(&host_values, query, false), |_| INVALID)
    };
    bench.measure_rows(graph, found.positions, || (0..).zip(host_queries.iter()).map(answer).collect())
}

/// `run` numbers each row's run.
fn run_length_encode(bench: &Bench, n: u32, run: fn(u32) -> u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, keys) =
        bench.input(&mut graph, "keys", || (0..n).map(|row| random_word(1, run(row))).collect())?;
    let runs = graph.add(RunLengthEncode::new(rows))?;
    let columns = [graph.export(runs.keys.rows)?, graph.export(runs.starts)?, graph.export(runs.lengths)?];
    let expected = bench.keep("runs", || reference::runs(&keys));
    bench.floor(4 * u64::from(n) + 12 * expected.0.len() as u64);
    bench.measure(graph, |plan| {
        let got = (plan.read(columns[0])?, plan.read(columns[1])?, plan.read(columns[2])?);
        Ok(got == *expected)
    })
}

/// Room for `n` entries, and a row for every `room` of them.
fn expand(bench: &Bench, n: u32, room: u32, count: fn(u32) -> u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, counts) = bench.input(&mut graph, "counts", || (0..n.div_ceil(room)).map(count).collect())?;
    let entries = graph.add(Expand::new(rows, n))?.entries;
    let due: u64 = counts.iter().copied().map(u64::from).sum();
    bench.floor(4 * counts.len() as u64 + 8 * due.min(n.into()));
    bench.measure_rows(graph, entries.rows, || reference::expand(&counts).take(n as usize).collect())
}

fn segmented_reduce(bench: &Bench, n: u32, mean_rows: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, words) = bench.input(&mut graph, "words", || random_u32(1, n))?;
    let cut = |k| k * mean_rows + random_word(2, k) % mean_rows;
    let make = || [0].into_iter().chain((0..n / mean_rows).map(cut)).chain([n]).collect();
    let (offsets, host_offsets) = bench.input(&mut graph, "offsets", make)?;
    let totals = graph.add(SegmentedReduction::sum(rows, offsets))?;
    bench.floor(4 * u64::from(n) + 8 * host_offsets.len() as u64);
    bench.measure_rows(graph, totals, || {
        reference::segment_totals(&words, &host_offsets, 0, u32::wrapping_add)
    })
}
