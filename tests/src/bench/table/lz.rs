//! LZ decoding.

use std::{rc::Rc, time::Instant};

use anyhow::Result;
use gpu_primitives_table::{Bytes, Graph, LzBatch, LzBlocks, LzPlan, wgpu};
use gpu_testkit::{
    bench::{Bench, Case, Outcome, Timing, median},
    random_u32,
};

use super::reference;

/// These count decoded bytes. Those that end in `_wall` give wall-clock time in place of GPU time.
pub(in super::super) const CASES: &[Case] = &[
    Case { op: "lz4_blocks", log2_sizes: &[26], run: |bench, n| lz4(bench, n, text, PAGE_BYTES, false) },
    Case { op: "lz4_blocks_1k", log2_sizes: &[26], run: |bench, n| lz4(bench, n, text, 1 << 10, false) },
    Case { op: "lz4_blocks_1m", log2_sizes: &[26], run: |bench, n| lz4(bench, n, text, 1 << 20, false) },
    Case {
        op: "lz4_blocks_noise",
        log2_sizes: &[26],
        run: |bench, n| lz4(bench, n, noise, PAGE_BYTES, false),
    },
    Case { op: "lz4_blocks_runs", log2_sizes: &[26], run: |bench, n| lz4(bench, n, runs, PAGE_BYTES, false) },
    Case {
        op: "lz4_blocks_times",
        log2_sizes: &[26],
        run: |bench, n| lz4(bench, n, times, PAGE_BYTES, false),
    },
    Case { op: "lz4_batch", log2_sizes: &[26], run: |bench, n| lz4(bench, n, text, PAGE_BYTES, true) },
    Case { op: "lz4_stream", log2_sizes: &[26], run: |bench, n| lz4(bench, n, text, n as usize, true) },
    Case { op: "lz4_blocks_wall", log2_sizes: &[26], run: |bench, n| lz4_wall(bench, n, false) },
    Case { op: "lz4_batch_wall", log2_sizes: &[26], run: |bench, n| lz4_wall(bench, n, true) },
    Case { op: "lz4_planning_wall", log2_sizes: &[26], run: lz4_planning_wall },
    Case { op: "lz4_flex_wall", log2_sizes: &[26], run: lz4_flex_wall },
];

const PAGE_BYTES: usize = 64 << 10;

/// Makes this many bytes.
type Content = fn(u32) -> Vec<u8>;

fn text(n: u32) -> Vec<u8> {
    reference::text(1, n)
}

fn noise(n: u32) -> Vec<u8> {
    random_u32(1, n.div_ceil(4)).into_iter().flat_map(u32::to_le_bytes).take(n as usize).collect()
}

/// Runs of one byte, up to 16 KiB long.
fn runs(n: u32) -> Vec<u8> {
    let run = |random: u32| std::iter::repeat_n(random as u8, 1 + (random >> 18) as usize);
    (0..).flat_map(|k| run(gpu_testkit::random_word(1, k))).take(n as usize).collect()
}

/// A column of ascending 64-bit times. Each copies its high bytes from the one before, so chains are long.
fn times(n: u32) -> Vec<u8> {
    let times = random_u32(1, n.div_ceil(8)).into_iter().scan(0x0123_4567_89AB_CDEFu64, |time, random| {
        *time += u64::from(random % 1000);
        Some(*time)
    });
    times.flat_map(u64::to_le_bytes).take(n as usize).collect()
}

/// Bytes, compressed in blocks.
struct Pages {
    bytes: Vec<u8>,
    blocks: Vec<(Vec<u8>, usize)>,
}

impl Pages {
    fn of(bench: &Bench, n: u32, content: Content, page_bytes: usize) -> Rc<Self> {
        bench.keep("pages", || {
            let bytes = content(n);
            let blocks =
                bytes.chunks(page_bytes).map(|page| (lz4_flex::block::compress(page), page.len())).collect();
            Self { bytes, blocks }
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
        graph.export(decoded.error.row())?;
        let words = graph.export(decoded.bytes.words)?;
        Ok((graph, Bytes { words, ..decoded.bytes }))
    }
}

/// The GPU's share alone.
fn lz4(bench: &Bench, n: u32, content: Content, page_bytes: usize, is_planned: bool) -> Result<Outcome> {
    let pages = Pages::of(bench, n, content, page_bytes);
    let (graph, bytes) = pages.graph(bench, is_planned)?;
    bench.floor(pages.blocks.iter().map(|(block, size)| (block.len() + size) as u64).sum());
    bench.measure(graph, |plan| Ok(bytes.trim(&plan.read(bytes.words)?) == pages.bytes))
}

/// From compressed blocks on the host to decoded bytes on the device.
fn lz4_wall(bench: &Bench, n: u32, is_planned: bool) -> Result<Outcome> {
    let pages = Pages::of(bench, n, text, PAGE_BYTES);
    let run = || {
        let (graph, bytes) = pages.graph(bench, is_planned)?;
        let mut plan = graph.compile()?;
        plan.submit(&())?;
        Ok((plan, bytes))
    };
    wall_time(bench, run, |(plan, bytes)| Ok(bytes.trim(&plan.read(bytes.words)?) == pages.bytes))
}

fn lz4_planning_wall(bench: &Bench, n: u32) -> Result<Outcome> {
    let pages = Pages::of(bench, n, text, PAGE_BYTES);
    wall_time(bench, || pages.plan(), |batch| Ok(batch.output_bytes() == n))
}

/// The same job by decoding on one thread and uploading the result.
fn lz4_flex_wall(bench: &Bench, n: u32) -> Result<Outcome> {
    let pages = Pages::of(bench, n, text, PAGE_BYTES);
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
    wall_time(bench, run, |buffer| Ok(bench.gpu.read::<u8>(&buffer)?.starts_with(&pages.bytes)))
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
