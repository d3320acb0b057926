//! Byte ranges.

use anyhow::Result;
use gpu_primitives_table::{ByteRangeGather, Bytes, Scan};
use gpu_testkit::{
    bench::{Bench, Case, Outcome},
    random_u32,
};

use super::reference;

pub(in super::super) const CASES: &[Case] =
    &[Case { op: "byte_range_gather", log2_sizes: &[22], run: byte_ranges }];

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
