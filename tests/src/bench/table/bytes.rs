//! Byte ranges and LZ decoding.

use std::{rc::Rc, time::Instant};

use anyhow::Result;
use gpu_primitives_table::{ByteRangeGather, Bytes, Graph, LzBatch, LzBlocks, LzPlan, Scan, wgpu};
use gpu_testkit::{
    bench::{Bench, Case, Outcome, Timing, median},
    random_u32,
};

use super::reference;

/// The `lz4` cases count decoded bytes. Those that end in `_wall` give wall-clock time in place of GPU time.
pub(in super::super) const CASES: &[Case] = &[
    Case { op: "byte_range_gather", log2_sizes: &[22], run: byte_ranges },
    Case { op: "lz4_blocks", log2_sizes: &[26], run: |bench, n| lz4(bench, n, PAGE_BYTES, false) },
    Case { op: "lz4_blocks_1m", log2_sizes: &[26], run: |bench, n| lz4(bench, n, 1 << 20, false) },
    Case { op: "lz4_batch", log2_sizes: &[26], run: |bench, n| lz4(bench, n, PAGE_BYTES, true) },
    Case { op: "lz4_blocks_wall", log2_sizes: &[26], run: |bench, n| lz4_wall(bench, n, false) },
    Case { op: "lz4_batch_wall", log2_sizes: &[26], run: |bench, n| lz4_wall(bench, n, true) },
    Case { op: "lz4_planning_wall", log2_sizes: &[26], run: lz4_planning_wall },
    Case { op: "lz4_flex_wall", log2_sizes: &[26], run: lz4_flex_wall },
];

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
