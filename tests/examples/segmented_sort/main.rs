//! Sorts rows within their segments in two ways, and prints the path and the throughput of each.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use gpu_primitives::{Builder, Context, Graph, Rows, SegmentedSort, Segments, Sort, Sorted};
use gpu_testkit::{bench::Bench, random_u32};

/// Compares a segmented sort with one sort of (segment, key), and with sorting the keys alone.
#[derive(Parser)]
struct Arguments {
    /// How many rows to sort
    #[arg(long, default_value_t = 1 << 20, value_parser = clap::value_parser!(u32).range(1..=1 << 28))]
    rows: u32,
    /// How many rows a segment has
    #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..))]
    segment: u32,
}

/// Times the sort that `declare` adds, and returns its row numbers.
fn report<K>(
    gpu: &Context,
    name: &str,
    keys: &[u32],
    declare: impl FnOnce(&mut Builder, Rows<u32>) -> gpu_primitives::Result<Sorted<K>>,
) -> Result<Vec<u32>> {
    let mut graph = Graph::<()>::new(gpu, name);
    let rows = graph.upload("keys", keys)?;
    let sorted = declare(&mut graph, rows)?;
    let order = graph.export(sorted.values)?;
    let mut plan = graph.compile()?;
    let ms = Bench::new(gpu.clone()).time(|encoder| Ok(plan.encode(encoder, &())?))?.gpu_ms;
    println!(
        "{name:<16} {ms:>9.3} ms {:>9.1} million rows/s   {:?}",
        keys.len() as f64 / ms / 1e3,
        sorted.path
    );
    Ok(plan.read(order)?)
}

fn run(Arguments { rows, segment }: Arguments) -> Result<()> {
    let (gpu, keys) = (Context::request_blocking()?, random_u32(1, rows));
    println!("adapter: {}", gpu.device().adapter_info().name);
    let segmented = report(&gpu, "segmented", &keys, |graph, keys| {
        let offsets: Vec<_> = (0..rows).step_by(segment as usize).chain([rows]).collect();
        let offsets = graph.upload("offsets", &offsets)?;
        graph.add(SegmentedSort::new(Sort::indices(keys), Segments::Offsets(offsets)))
    })?;
    let by_wide_key = report(&gpu, "(segment, key)", &keys, |graph, keys| {
        let wide = graph.map::<u64>(
            "fn map(key: u32, segment: u32, row: u32) -> vec2u { return vec2u(key, row / segment); }",
        );
        let wide = wide.bind("key", keys).bind("segment", segment).lazy()?;
        graph.add(Sort::indices(wide).key_bits(64 - ((rows - 1) / segment).leading_zeros()))
    })?;
    report(&gpu, "unsegmented", &keys, |graph, keys| graph.add(Sort::indices(keys)))?;
    ensure!(segmented == by_wide_key, "the first two orders differ");
    Ok(())
}

fn main() -> ExitCode {
    gpu_tests::exit_code(run(Arguments::parse()))
}
