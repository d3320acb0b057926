//! The offsets of list columns.

use anyhow::Result;
use gpu_primitives_table::{Graph, Rows, SegmentOffsets, SegmentedLayout};
use gpu_testkit::{
    bench::{Bench, Case, Outcome},
    random_word,
};

use super::LARGE;

pub(in super::super) const CASES: &[Case] = &[
    Case { op: "segment_offsets", log2_sizes: LARGE, run: offsets },
    Case { op: "segmented_layout", log2_sizes: LARGE, run: layout },
];

/// Seven slots in eight are elements, and one in eight starts a list.
const IS_ELEMENT: fn(u32) -> bool = |slot| !random_word(1, slot).is_multiple_of(8);
const IS_START: fn(u32) -> bool = |slot| slot == 0 || random_word(2, slot) < u32::MAX / 8;

fn flags(bench: &Bench, graph: &mut Graph, label: &str, n: u32, flag: fn(u32) -> bool) -> Result<Rows<u32>> {
    Ok(bench.input(graph, label, || (0..n).map(|slot| flag(slot).into()).collect())?.0)
}

/// The elements before each slot, and then all.
fn elements_before(n: u32) -> impl Iterator<Item = u32> {
    (0..=n).scan(0, |sum, slot| Some(std::mem::replace(sum, *sum + u32::from(IS_ELEMENT(slot)))))
}

fn list_offsets(n: u32) -> Vec<u32> {
    elements_before(n)
        .zip(0..)
        .filter(|&(_, slot)| slot == n || IS_START(slot))
        .map(|(before, _)| before)
        .collect()
}

fn offsets(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (elements, starts) = (
        flags(bench, &mut graph, "elements", n, IS_ELEMENT)?,
        flags(bench, &mut graph, "starts", n, IS_START)?,
    );
    let (before, _) = bench.input(&mut graph, "before", || elements_before(n - 1).collect())?;
    let segments = graph.add(SegmentOffsets::new(elements, before, starts))?;
    graph.export(segments.indices)?;
    // The starts and the indices; for each list, an offset in and out.
    bench.floor(9 * u64::from(n));
    bench.measure_rows(graph, segments.offsets, || list_offsets(n))
}

fn layout(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let values = flags(bench, &mut graph, "values", n, |slot| {
        IS_ELEMENT(slot) && !random_word(3, slot).is_multiple_of(8)
    })?;
    let (elements, starts) = (
        flags(bench, &mut graph, "elements", n, IS_ELEMENT)?,
        flags(bench, &mut graph, "starts", n, IS_START)?,
    );
    let layout = graph.add(SegmentedLayout::new(values, elements, starts))?;
    for column in [layout.values.offsets, layout.elements.offsets, layout.segments.indices] {
        graph.export(column)?;
    }
    bench.floor(49 * u64::from(n) / 2);
    bench.measure_rows(graph, layout.segments.offsets, || list_offsets(n))
}
