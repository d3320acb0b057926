//! Lists of chosen rows.

use anyhow::Result;
use gpu_primitives_scene::*;
use gpu_testkit::{
    bench::{Bench, Outcome},
    random_word,
};

use super::{coins, points, reference, slab};

const RANGE_ROWS: u32 = 256;

fn spheres(n: u32) -> Vec<[f32; 4]> {
    points(1, n, 64).into_iter().map(|[x, y, z]| [x, y, z, 0.5]).collect()
}

/// Half the spheres are in view.
pub fn visibility(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, host) = bench.input(&mut graph, "spheres", || spheres(n))?;
    let test = FrustumTest::spheres(rows, graph.literal(slab(32.0)));
    let in_view = graph.add(test)?;
    let ids = graph.add(VisibilityWorkflow::new(in_view, &[MaskRole::Bounds]))?.ids;
    bench.measure_rows(graph, ids.rows, || {
        reference::rows_where(host.len(), |row| reference::sphere_in_frustum(host[row], &slab(32.0)))
    })
}

/// Ranges that tile `n` rows, of which every `one_in`-th is active.
fn tiling(graph: &mut Builder, n: u32, one_in: u32) -> Result<(Ranges, Vec<[u32; 2]>)> {
    let host: Vec<_> = (0..n / RANGE_ROWS).map(|id| [id * RANGE_ROWS, RANGE_ROWS]).collect();
    let active: Vec<_> = (0..n / RANGE_ROWS).step_by(one_in as usize).rev().collect();
    let (table, active) = (graph.upload("ranges", &host)?, graph.upload("active", &active)?);
    Ok((Ranges { firsts: graph.field(table, 0)?, lengths: graph.field(table, 4)?, active }, host))
}

pub fn ranges(bench: &Bench, n: u32, one_in: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (flags, host) = bench.input(&mut graph, "flags", || coins(1, n))?;
    let (ranges, table) = tiling(&mut graph, n, one_in)?;
    let kept = graph.add(IndexedRangeCompaction::new(flags, ranges))?;
    bench.measure_rows(graph, kept.rows.rows, || {
        reference::compact_ranges(&host, 0, &table, |id| id % one_in == 0).concat()
    })
}

/// Two partitions, with a hundredth of the ranges active.
pub fn partitioned(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (flags, host) = bench.input(&mut graph, "flags", || coins(1, n))?;
    let ((ranges, table), split) = (tiling(&mut graph, n, 100)?, n / 2 / RANGE_ROWS * RANGE_ROWS);
    let mut partition = |first: u32, end: u32| {
        anyhow::Ok(Partition::new(
            graph.slice(flags, first..end)?,
            graph.transient("list", end - first)?,
            end / RANGE_ROWS,
        ))
    };
    let partitions = [partition(0, split)?, partition(split, n)?];
    let kept = graph.add(PartitionedIndexedRangeCompaction::new(partitions, ranges))?;
    let lists = [graph.export(kept.lists[0].rows)?, graph.export(kept.lists[1].rows)?];
    bench.measure(graph, |plan| {
        let got = [plan.read(lists[0])?, plan.read(lists[1])?].concat();
        Ok(got == reference::compact_ranges(&host, 0, &table, |id| id % 100 == 0).concat())
    })
}

/// Two routes a source, into 16 chunks.
pub fn scatter(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (sources, host) = bench.input(&mut graph, "sources", || (0..n).collect())?;
    let (words, host_words) = bench.input(&mut graph, "routes", || gpu_testkit::random_u32(1, 2 * n))?;
    let ends: Vec<_> = (1..=16).map(|chunk| chunk * (u32::MAX / 16)).collect();
    let routes = Routes { words, stride_words: 2, first_word: 0, count: 2 };
    let grouped = graph.add(ChunkedIndexedScatter::new(sources, routes, &ends))?;
    graph.export(grouped.dispatches)?;
    bench.measure_rows(graph, grouped.jobs, || {
        reference::route::<2>(&host, host_words.as_chunks().0, &ends).concat()
    })
}

/// Sixteen glyphs a row.
pub fn text(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let rows = bench.input(&mut graph, "rows", || (0..n).map(|glyph| glyph / 16).collect())?.0;
    let (flags, host) = bench.input(&mut graph, "flags", || coins(1, n.div_ceil(16)))?;
    let selected = graph.add(TextSelection::new(rows, flags))?;
    bench.measure_rows(graph, selected.glyphs.rows, || {
        reference::rows_where(n as usize, |glyph| host[glyph / 16] != 0)
    })
}

/// A tree of eight children a node, in which a node in sixteen is fine enough.
pub fn detail(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let node = |(row, sphere): (u32, [f32; 4])| {
        let error = if row > 8 && random_word(9, row).is_multiple_of(16) { 0.0 } else { 1e6 };
        DetailNode {
            sphere,
            error,
            first_child: row.saturating_mul(8).saturating_add(1),
            child_count: 8,
            cluster: row,
        }
    };
    let (nodes, host) = bench.input(&mut graph, "nodes", || (0..).zip(spheres(n)).map(node).collect())?;
    let levels: Vec<_> = std::iter::successors(Some(0), |&first: &u32| {
        (first < n).then(|| n.min(first.saturating_mul(8).saturating_add(1)))
    })
    .collect();
    let view = DetailView { frustum: slab(64.0), camera: [-9.0; 3], pixel_scale: 1.0, pixel_threshold: 1.0 };
    let selection = VirtualGeometrySelection::new(nodes, &levels, graph.literal(view));
    let cut = graph.add(selection)?;
    bench.measure_rows(graph, cut.rows, || reference::select_detail(&host, &levels, &view))
}
