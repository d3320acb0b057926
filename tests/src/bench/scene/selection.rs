//! Lists of chosen rows.

use anyhow::Result;
use gpu_primitives_scene::*;
use gpu_testkit::{
    bench::{Bench, Outcome},
    random_word,
};

use super::{bare, bytes, chances, measure_stream, part_size, percent, points, reference, slab};

const RANGE_ROWS: u32 = 256;

/// Reads the flags of each active range, and writes half as many rows.
const BARE_RANGES: &str = r#"
    {{ table("ids", "u32") }} {{ table("firsts", "u32") }} {{ table("flags", "u32") }} {{ table("kept", "u32") }}
    fn fetch(row: u32) -> u32 { return load_flags(load_firsts(load_ids(row / 256u)) + row % 256u); }
    fn put(row: u32, flag: u32) { if flag != 0u { store_kept(row / 2u, row); } }"#;

/// Reads each source's two routes, and writes each job about where it would go among equal chunks.
const BARE_SCATTER: &str = r#"
    {{ table("sources", "u32") }} {{ table("routes", "u32") }} {{ table("jobs", "u32") }}
    fn fetch(row: u32) -> u32 { return load_routes(2u * load_sources(row / 2u) + row % 2u); }
    fn put(row: u32, route: u32) { store_jobs(route / {{ 0xFFFFFFFF // CHUNKS }}u * (len_jobs() / {{ CHUNKS }}u) + row / {{ CHUNKS }}u, row); }"#;

fn spheres(n: u32) -> Vec<[f32; 4]> {
    points(1, n, 64).into_iter().map(|[x, y, z]| [x, y, z, 0.5]).collect()
}

/// Half the spheres are in view.
pub fn visibility(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, host) = bench.input(&mut graph, "spheres", || spheres(n))?;
    let frustum = slab((64 * percent(bench, 50) / 100) as f32);
    let test = FrustumTest::spheres(rows, graph.literal(frustum));
    let in_view = graph.add(test)?;
    let ids = graph.add(VisibilityWorkflow::new(in_view, &[MaskRole::Bounds]))?.ids;
    measure_stream(bench, graph, bytes(&host), ids.rows, || {
        reference::rows_where(host.len(), |row| reference::sphere_in_frustum(host[row], &frustum))
    })
}

/// Ranges that tile `n` rows, of which every `one_in`-th is active.
fn tiling(graph: &mut Builder, n: u32, size: u32, one_in: u32) -> Result<(Ranges, Vec<[u32; 2]>)> {
    let host: Vec<_> = (0..n / size).map(|id| [id * size, size]).collect();
    let active: Vec<_> = (0..n / size).step_by(one_in as usize).rev().collect();
    let (table, active) = (graph.upload("ranges", &host)?, graph.upload("active", &active)?);
    Ok((Ranges { firsts: graph.field(table, 0)?, lengths: graph.field(table, 4)?, active }, host))
}

pub fn ranges(bench: &Bench, n: u32, one_in: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (flags, host) = bench.input(&mut graph, "flags", || chances(1, n, percent(bench, 50)))?;
    let size = if one_in == 1 { part_size(bench, RANGE_ROWS) } else { RANGE_ROWS };
    let (ranges, table) = tiling(&mut graph, n, size, one_in)?;
    let kept = graph.add(IndexedRangeCompaction::new(flags, ranges))?;
    let expected = || reference::compact_ranges(&host, 0, &table, |id| id % one_in == 0).concat();
    if one_in == 1 {
        return measure_stream(
            bench,
            graph,
            bytes(&host) + 12 * table.len() as u64,
            kept.rows.rows,
            expected,
        );
    }
    let mut other = bench.graph();
    let (flags, ranges) =
        (bench.input(&mut other, "flags", Vec::<u32>::new)?.0, tiling(&mut other, n, size, one_in)?.0);
    let rows = ranges.active.capacity() * RANGE_ROWS;
    let output = other.transient::<u32>("kept", rows / 2)?;
    let kernel = bare::kernel(&mut other, BARE_RANGES).over(rows).bind("ids", ranges.active);
    kernel.bind("firsts", ranges.firsts).bind("flags", flags).bind("kept", output).dispatch()?;
    other.export(output)?;
    bench.bare(other)?;
    bench.measure_rows(graph, kept.rows.rows, expected)
}

/// Two partitions, with all ranges active.
pub fn partitioned(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (flags, host) = bench.input(&mut graph, "flags", || chances(1, n, percent(bench, 50)))?;
    let ((ranges, table), split) = (tiling(&mut graph, n, RANGE_ROWS, 1)?, n / 2 / RANGE_ROWS * RANGE_ROWS);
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
    let expected = bench.keep("expected", || reference::compact_ranges(&host, 0, &table, |_| true).concat());
    bench.floor(bytes(&host) + 12 * table.len() as u64 + bytes(&expected));
    bench.measure(graph, |plan| Ok([plan.read(lists[0])?, plan.read(lists[1])?].concat() == *expected))
}

/// Two routes a source, into 16 chunks.
pub fn scatter(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (sources, host) = bench.input(&mut graph, "sources", || (0..n).collect())?;
    let (words, host_words) = bench.input(&mut graph, "routes", || gpu_testkit::random_u32(1, 2 * n))?;
    let chunks = part_size(bench, 16);
    let ends: Vec<_> = (1..=chunks).map(|chunk| chunk * (u32::MAX / chunks)).collect();
    let routes = Routes { words, stride_words: 2, first_word: 0, count: 2 };
    let grouped = graph.add(ChunkedIndexedScatter::new(sources, routes, &ends))?;
    graph.export(grouped.dispatches)?;

    let mut other = bench.graph();
    let sources = bench.input(&mut other, "sources", Vec::<u32>::new)?.0;
    let (words, jobs) =
        (bench.input(&mut other, "routes", Vec::<u32>::new)?.0, other.transient::<u32>("jobs", 2 * n)?);
    let kernel =
        bare::kernel(&mut other, BARE_SCATTER).define("CHUNKS", chunks).over(2 * n).bind("sources", sources);
    kernel.bind("routes", words).bind("jobs", jobs).dispatch()?;
    other.export(jobs)?;
    bench.bare(other)?;
    bench.measure_rows(graph, grouped.jobs, || {
        reference::route::<2>(&host, host_words.as_chunks().0, &ends).concat()
    })
}

/// Sixteen glyphs a row.
pub fn text(bench: &Bench, n: u32) -> Result<Outcome> {
    let (mut graph, size) = (bench.graph(), part_size(bench, 16));
    let rows = bench.input(&mut graph, "rows", || (0..n).map(|glyph| glyph / size).collect())?.0;
    let (flags, host) =
        bench.input(&mut graph, "flags", || chances(1, n.div_ceil(size), percent(bench, 50)))?;
    let selected = graph.add(TextSelection::new(rows, flags))?;
    measure_stream(bench, graph, 4 * u64::from(n) + bytes(&host), selected.glyphs.rows, || {
        reference::rows_where(n as usize, |glyph| host[glyph / size as usize] != 0)
    })
}

/// A tree of eight children a node, in which a node in sixteen is fine enough.
pub fn detail(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let one_in = part_size(bench, 16);
    let node = |(row, sphere): (u32, [f32; 4])| {
        let error = if row > 8 && random_word(9, row).is_multiple_of(one_in) { 0.0 } else { 1e6 };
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
    let expected = bench.keep("expected", || reference::select_detail(&host, &levels, &view));
    // Nothing is culled, so the active nodes are the cut and those above it, which have eight children each.
    let active = expected.len() * 8 / 7;
    measure_stream(bench, graph, (active * size_of::<DetailNode>()) as u64, cut.rows, || expected.to_vec())
}
