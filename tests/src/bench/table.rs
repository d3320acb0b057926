//! Hash indexes and joins, group aggregation, byte ranges and LZ decoding.

use std::{rc::Rc, time::Instant};

use anyhow::Result;
use gpu_primitives_table::{
    ByteRangeGather, Bytes, Graph, GroupAggregation, HashIndex, HashIndexQuery, HashJoin, LzBatch, LzBlocks,
    LzPlan, Scan, Statistic, wgpu,
};
use gpu_testkit::{
    bench::{Bench, Case, Outcome, Timing, median},
    random_u32, random_word,
};

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../../crates/primitives-table/tests/table/reference.rs"]
mod reference;

const BOTH: &[u32] = &[20, 24];
const LARGE: &[u32] = &[24];

/// The `lz4` cases count decoded bytes. Those that end in `_wall` give wall-clock time in place of GPU time.
pub(super) const CASES: &[Case] = &[
    Case { op: "hash_build", log2_sizes: BOTH, run: |bench, n| build(bench, n, RANDOM) },
    Case { op: "hash_build_sequential", log2_sizes: LARGE, run: |bench, n| build(bench, n, SEQUENTIAL) },
    Case { op: "hash_build_strided", log2_sizes: LARGE, run: |bench, n| build(bench, n, STRIDED) },
    Case { op: "hash_build_repeated", log2_sizes: LARGE, run: |bench, n| build(bench, n, REPEATED) },
    Case { op: "hash_build_one_key", log2_sizes: LARGE, run: |bench, n| build(bench, n, ONE_KEY) },
    Case { op: "hash_join", log2_sizes: BOTH, run: |bench, n| join(bench, n, RANDOM, false) },
    Case { op: "hash_join_sequential", log2_sizes: LARGE, run: |bench, n| join(bench, n, SEQUENTIAL, false) },
    Case { op: "hash_join_strided", log2_sizes: LARGE, run: |bench, n| join(bench, n, STRIDED, false) },
    Case { op: "hash_join_repeated", log2_sizes: LARGE, run: |bench, n| join(bench, n, REPEATED, false) },
    Case { op: "hash_join_all_matches", log2_sizes: LARGE, run: |bench, n| join(bench, n, RANDOM, true) },
    Case {
        op: "hash_join_all_matches_of_4",
        log2_sizes: LARGE,
        run: |bench, n| join(bench, n, Keys { distinct: n.div_ceil(4), ..RANDOM }, true),
    },
    Case { op: "group_sum_4", log2_sizes: LARGE, run: |bench, n| group_sum(bench, n, 4, false) },
    Case { op: "group_sum_1500", log2_sizes: LARGE, run: |bench, n| group_sum(bench, n, 1500, false) },
    Case { op: "group_sum_4m", log2_sizes: LARGE, run: |bench, n| group_sum(bench, n, n.div_ceil(4), false) },
    Case {
        op: "group_sum_4m_hot",
        log2_sizes: LARGE,
        run: |bench, n| group_sum(bench, n, n.div_ceil(4), true),
    },
    Case { op: "group_count_4", log2_sizes: LARGE, run: |bench, n| group_count(bench, n, 4) },
    Case { op: "group_count_4m", log2_sizes: LARGE, run: |bench, n| group_count(bench, n, n.div_ceil(4)) },
    Case { op: "byte_range_gather", log2_sizes: &[22], run: byte_ranges },
    Case { op: "lz4_blocks", log2_sizes: &[26], run: |bench, n| lz4(bench, n, PAGE_BYTES, false) },
    Case { op: "lz4_blocks_1m", log2_sizes: &[26], run: |bench, n| lz4(bench, n, 1 << 20, false) },
    Case { op: "lz4_batch", log2_sizes: &[26], run: |bench, n| lz4(bench, n, PAGE_BYTES, true) },
    Case { op: "lz4_blocks_wall", log2_sizes: &[26], run: |bench, n| lz4_wall(bench, n, false) },
    Case { op: "lz4_batch_wall", log2_sizes: &[26], run: |bench, n| lz4_wall(bench, n, true) },
    Case { op: "lz4_planning_wall", log2_sizes: &[26], run: lz4_planning_wall },
    Case { op: "lz4_flex_wall", log2_sizes: &[26], run: lz4_flex_wall },
];

/// Row `i` has key `key(i % distinct)`, where `key` is one to one. So every answer is known without a table.
#[derive(Clone, Copy)]
struct Keys {
    key: fn(u32) -> u32,
    distinct: u32,
}

const RANDOM: Keys = Keys { key: scramble, distinct: u32::MAX };
const SEQUENTIAL: Keys = Keys { key: |i| i, ..RANDOM };
const STRIDED: Keys = Keys { key: |i| i.rotate_left(8), ..RANDOM };
const REPEATED: Keys = Keys { distinct: 16, ..RANDOM };
const ONE_KEY: Keys = Keys { distinct: 1, ..RANDOM };

fn scramble(i: u32) -> u32 {
    [0x7FEB_352D, 0x846C_A68B, 1].into_iter().fold(i, |x, odd| (x ^ (x >> 15)).wrapping_mul(odd))
}

impl Keys {
    fn column(self, n: u32) -> Vec<u32> {
        (0..n).map(|row| (self.key)(row % self.distinct)).collect()
    }
}

/// Bare kernels, which make an operation's scattered accesses. `key` decides where they go.
const BARE: &str = r#"
    {{ rows("keys", "u32") }}
    {{ rows("output", "u32") }}
    {{ atomics("slots") }}
    {{ table("buckets", "vec4u") }}
    {{ table("column", "u32") }}
    fn mixed(key: u32) -> u32 {
        let half = (key ^ (key >> 16u)) * 0x7FEB352Du;
        let whole = (half ^ (half >> 15u)) * 0x846CA68Bu;
        return whole ^ (whole >> 16u);
    }
    fn each_row(row: u32) {
        let key = load_keys(row);
        let hash = mixed(key);
        {% if JOB == "insert" %}
        if load_slots(hash % len_slots()) == 0u { atomic_compare_exchange_slots(hash % len_slots(), 0u, 1u); }
        {% elif JOB == "add" %}
        atomic_add_slots(key, 1u);
        {% else %}
        let bucket = load_buckets(hash % len_buckets());
        var found = bucket.x + bucket.y + bucket.z + bucket.w;
        if hash >> 31u == 0u {
            {% for k in range(LOADS) %}
            found += load_column(mixed(hash + found + {{ k }}u) % len_column());
            {% endfor %}
        }
        store_output(row, found);
        {% endif %}
    }
    {% include "lib/each_row.wgsl" %}
"#;

/// Clears `slots` words, and then each of the kept keys does `job` to one of them.
fn bare_atomics(bench: &Bench, job: &str, slots: u32, keys: &[u32]) -> Result<()> {
    let mut graph = bench.graph();
    let ((keys, _), slots) =
        (bench.input(&mut graph, "keys", || keys.to_vec())?, graph.transient("slots", slots)?);
    graph.fill(slots, 0u32)?;
    graph.kernel("bare", BARE).define("JOB", job).bind("keys", keys).bind("slots", slots).dispatch()?;
    graph.export(slots)?;
    bench.bare(graph)
}

/// Each probe reads a bucket, and half of them then compare a key. For all matches, each right key
/// does the same, and a hit also fetches its run and its first value.
fn bare_join(bench: &Bench, keys: &[u32], probes: &[u32], pairs_all: bool) -> Result<()> {
    let (mut graph, n) = (bench.graph(), keys.len() as u32);
    let buckets = bench.gpu.zeroed::<[u32; 4]>("buckets", n.div_ceil(2).next_power_of_two())?;
    let buckets = graph.import::<[u32; 4]>("buckets", &buckets)?;
    let (keys, _) = bench.input(&mut graph, "keys", || keys.to_vec())?;
    let (probes, _) = bench.input(&mut graph, "probes", || probes.to_vec())?;
    let passes: &[_] = if pairs_all { &[(probes, 3), (keys, 0)] } else { &[(probes, 1)] };
    for &(sought, loads) in passes {
        let output = graph.transient::<u32>("output", n)?;
        let kernel = graph.kernel("bare", BARE).define("JOB", "find").define("LOADS", loads);
        kernel
            .bind("keys", sought)
            .bind("buckets", buckets)
            .bind("column", keys)
            .bind("output", output)
            .dispatch()?;
        graph.export(output)?;
    }
    bench.bare(graph)
}

fn build(bench: &Bench, n: u32, keys: Keys) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, host_keys) = bench.input(&mut graph, "keys", || keys.column(n))?;
    let table = graph.add(HashIndex::new(rows))?.export(&mut graph)?;
    bare_atomics(bench, "insert", (2 * n).next_power_of_two(), &host_keys)?;
    bench.measure(graph, |built| {
        let mut graph = bench.graph();
        let (table, (rows, _)) =
            (table.import(built, &mut graph)?, bench.input(&mut graph, "keys", || keys.column(n))?);
        let values = graph.add(HashIndexQuery::new(table, rows))?.values;
        let values = graph.export(values)?;
        let mut plan = graph.compile()?;
        plan.submit(&())?;
        Ok(plan.read(values)?.into_iter().eq((0..n).map(|row| row % keys.distinct)))
    })
}

/// `n` probes in random order, of which half hit, against a table that is built beforehand.
fn join(bench: &Bench, n: u32, keys: Keys, pairs_all: bool) -> Result<Outcome> {
    let mut builder = bench.graph();
    let (rows, host_keys) = bench.input(&mut builder, "keys", || keys.column(n))?;
    let table = builder.add(HashIndex::new(rows))?.export(&mut builder)?;
    let mut built = builder.compile()?;
    built.submit(&())?;

    let distinct = keys.distinct.min(n);
    let sought = |row| random_word(2, row) % (2 * distinct);
    let mut graph = bench.graph();
    let (probes, host_probes) =
        bench.input(&mut graph, "probes", || (0..n).map(sought).map(keys.key).collect())?;
    let join = HashJoin::inner(table.import(&built, &mut graph)?, probes);
    let most = if pairs_all { n.div_ceil(distinct) } else { 1 };
    let joined =
        graph.add(if pairs_all { join.all_matches().capacity(n.max(n / 8 * 5 * most)) } else { join })?;
    bare_join(bench, &host_keys, &host_probes, pairs_all)?;
    let (left, right) = (graph.export(joined.left)?, graph.export(joined.right)?);
    bench.measure(graph, |plan| {
        let hits = (0..n).map(|row| (row, sought(row))).filter(|&(_, first)| first < distinct);
        let due = hits.flat_map(|(row, first)| {
            (first..n).step_by(distinct as usize).take(most as usize).map(move |right| (row, right))
        });
        let (left, right) = (plan.read(left)?, plan.read(right)?);
        Ok(left.len() == right.len() && left.into_iter().zip(right).eq(due))
    })
}

/// With `has_hot_group`, nine rows in ten have one key.
fn group_keys(n: u32, groups: u32, has_hot_group: bool) -> Vec<u32> {
    let key =
        |random: u32| if has_hot_group && random > u32::MAX / 10 { groups / 2 } else { random % groups };
    random_u32(1, n).into_iter().map(key).collect()
}

/// Few groups fit in workgroup memory, and one atomic a row would be slow on a hot one. So those stream.
fn group_bound(bench: &Bench, keys: &[u32], groups: u32, row_bytes: u64, has_hot_group: bool) -> Result<()> {
    if groups > 4096 && !has_hot_group {
        return bare_atomics(bench, "add", groups, keys);
    }
    bench.floor(row_bytes * keys.len() as u64 + 4 * u64::from(groups));
    Ok(())
}

fn group_sum(bench: &Bench, n: u32, groups: u32, has_hot_group: bool) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (keys, host_keys) = bench.input(&mut graph, "keys", || group_keys(n, groups, has_hot_group))?;
    // Multiples of 2^-23, so that their `f64` sums are exact too.
    let (values, host_values) = bench.input(&mut graph, "values", || gpu_testkit::random_f32(2, n))?;
    let sums = graph.add(GroupAggregation::new(keys, groups, Statistic::sum(values)))?;
    group_bound(bench, &host_keys, groups, 8, has_hot_group)?;
    bench.measure_rows(graph, sums, || {
        let sums =
            reference::group(&host_keys, &host_values, groups, 0.0, |sum, value| sum + f64::from(value));
        sums.into_iter().map(|sum| sum as f32).collect()
    })
}

fn group_count(bench: &Bench, n: u32, groups: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (keys, host_keys) = bench.input(&mut graph, "keys", || group_keys(n, groups, false))?;
    let counts = graph.add(GroupAggregation::new(keys, groups, Statistic::count()))?;
    group_bound(bench, &host_keys, groups, 4, false)?;
    bench.measure_rows(graph, counts, || {
        reference::group(&host_keys, &host_keys, groups, 0, |count, _| count + 1)
    })
}

/// Each range reads its start and length and both its ends, and writes the 16 bytes that it has on average.
fn bare_byte_ranges(bench: &Bench, words: &[u32], starts: &[u32], lengths: &[u32]) -> Result<()> {
    const ENDS: &str = r#"
        {{ table("source", "u32") }}
        fn map(start: u32, length: u32) -> vec4u {
            return vec4u(load_source(start / 4u), load_source((start + length) / 4u), start, length);
        }
    "#;
    let mut graph = bench.graph();
    let mut kept = |label, rows: &[u32]| anyhow::Ok(bench.input(&mut graph, label, || rows.to_vec())?.0);
    let (source, starts, lengths) =
        (kept("source", words)?, kept("starts", starts)?, kept("lengths", lengths)?);
    let ends = graph
        .map::<[u32; 4]>(ENDS)
        .bind("source", source)
        .bind("start", starts)
        .bind("length", lengths)
        .store()?;
    graph.export(ends)?;
    bench.bare(graph)
}

/// `n` ranges of up to 31 bytes from random places, packed by a scan of their lengths.
fn byte_ranges(bench: &Bench, n: u32) -> Result<Outcome> {
    let (mut graph, bytes) = (bench.graph(), n.saturating_mul(16));
    let below = |seed, end| random_u32(seed, n).into_iter().map(|word| word % end).collect();
    let (source, words) = bench.input(&mut graph, "source", || random_u32(1, bytes / 4))?;
    let (starts, host_starts) = bench.input(&mut graph, "starts", || below(2, bytes))?;
    let (lengths, host_lengths) = bench.input(&mut graph, "lengths", || below(3, 32))?;
    let offsets = graph.add(Scan::sum(lengths))?.rows;
    bare_byte_ranges(bench, &words, &host_starts, &host_lengths)?;
    let gathered =
        graph.add(ByteRangeGather::new(Bytes::new(source, bytes), starts, lengths, offsets, bytes))?;
    bench.measure_rows(graph, gathered.bytes.words, || {
        let ranges = host_starts.iter().zip(host_lengths.iter()).scan(0, |end, (&start, &length)| {
            *end += length;
            Some([start, length, *end - length])
        });
        let gathered =
            reference::gather_bytes(bytemuck::cast_slice(&words), &ranges.collect::<Vec<_>>(), bytes);
        bytemuck::pod_collect_to_vec(&gathered)
    })
}

const PAGE_BYTES: usize = 64 << 10;

/// Text, compressed in blocks.
struct Pages {
    text: Vec<u8>,
    blocks: Vec<(Vec<u8>, usize)>,
}

impl Pages {
    fn of(bench: &Bench, n: u32, page_bytes: usize) -> Rc<Self> {
        bench.keep("pages", || {
            let text = reference::text(1, n);
            let blocks =
                text.chunks(page_bytes).map(|page| (lz4_flex::block::compress(page), page.len())).collect();
            Self { text, blocks }
        })
    }

    fn plan(&self) -> Result<LzBatch> {
        let mut batch = LzBatch::new();
        for (block, size) in &self.blocks {
            batch.push(block, &LzPlan::lz4(block, *size)?)?;
        }
        Ok(batch)
    }

    /// The blocks are parsed on one thread of the CPU if `is_planned`, and otherwise on the GPU.
    fn graph(&self, bench: &Bench, is_planned: bool) -> Result<(Graph, Bytes)> {
        let mut graph = bench.graph();
        let decoded = if is_planned {
            let decompress = self.plan()?.upload(&mut graph, "pages")?;
            graph.add(decompress)?
        } else {
            let mut blocks = LzBlocks::new();
            self.blocks.iter().try_for_each(|(block, size)| blocks.push_lz4(block, *size).map(drop))?;
            graph.add(blocks)?
        };
        let words = graph.export(decoded.bytes.words)?;
        Ok((graph, Bytes { words, ..decoded.bytes }))
    }
}

/// The GPU's share alone.
fn lz4(bench: &Bench, n: u32, page_bytes: usize, is_planned: bool) -> Result<Outcome> {
    let pages = Pages::of(bench, n, page_bytes);
    let (graph, bytes) = pages.graph(bench, is_planned)?;
    bench.floor(pages.blocks.iter().map(|(block, size)| (block.len() + size) as u64).sum());
    bench.measure(graph, |plan| Ok(bytes.trim(&plan.read(bytes.words)?) == pages.text))
}

/// From compressed blocks on the host to decoded bytes on the device.
fn lz4_wall(bench: &Bench, n: u32, is_planned: bool) -> Result<Outcome> {
    let pages = Pages::of(bench, n, PAGE_BYTES);
    let run = || {
        let (graph, bytes) = pages.graph(bench, is_planned)?;
        let mut plan = graph.compile()?;
        plan.submit(&())?;
        Ok((plan, bytes))
    };
    wall_time(bench, run, |(plan, bytes)| Ok(bytes.trim(&plan.read(bytes.words)?) == pages.text))
}

fn lz4_planning_wall(bench: &Bench, n: u32) -> Result<Outcome> {
    let pages = Pages::of(bench, n, PAGE_BYTES);
    wall_time(bench, || pages.plan(), |batch| Ok(batch.output_bytes() == n))
}

/// The same job by decoding on one thread and uploading the result.
fn lz4_flex_wall(bench: &Bench, n: u32) -> Result<Outcome> {
    let pages = Pages::of(bench, n, PAGE_BYTES);
    let run = || {
        let mut words = vec![0u32; n.div_ceil(4) as usize];
        for ((block, size), page) in
            pages.blocks.iter().zip(bytemuck::cast_slice_mut(&mut words).chunks_mut(PAGE_BYTES))
        {
            lz4_flex::block::decompress_into(block, &mut page[..*size])?;
        }
        let buffer = bench.gpu.upload("text", &words)?;
        bench.gpu.queue().submit([]);
        Ok(buffer)
    };
    wall_time(bench, run, |buffer| Ok(bench.gpu.read::<u8>(&buffer)?.starts_with(&pages.text)))
}

/// The median of three runs, each until the device is idle.
fn wall_time<T>(
    bench: &Bench,
    run: impl Fn() -> Result<T>,
    is_right: impl Fn(T) -> Result<bool>,
) -> Result<Outcome> {
    let (mut times, mut last) = (Vec::new(), run()?);
    if bench.is_dry_run() {
        return Ok(Outcome { timing: Timing::default(), is_right: true });
    }
    for _ in 0..3 {
        drop(last);
        let start = Instant::now();
        last = run()?;
        bench.gpu.device().poll(wgpu::PollType::wait_indefinitely())?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(Outcome { timing: Timing { gpu_ms: median(times), cpu_encode_us: 0.0 }, is_right: is_right(last)? })
}
