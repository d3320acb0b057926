//! Points in three dimensions.

use std::ops::AddAssign;

use anyhow::{Result, ensure};
use gpu_primitives_scene::*;
use gpu_testkit::bench::{Bench, Outcome};

use super::{bare, bytes, coins, measure_stream, part_size, points, reference};

/// Counts each point in its cell, and writes its id among the cell's eight slots.
const BARE_INDEX: &str = r#"
    {{ rows("points", "vec3f") }} {{ param("side", "u32") }} {{ atomics("counts") }} {{ table("ids", "u32") }}
    fn fetch(row: u32) -> u32 {
        let cell = dot(vec3u(load_points(row)), vec3u(1u, side(), side() * side()));
        return 8u * cell + atomic_add_counts(cell, 1u) % 8u;
    }
    fn put(row: u32, slot: u32) { store_ids(slot, row); }"#;

/// Eight threads copy each strip, which is given as its first cell, its end and its place in the output.
const BARE_QUERY: &str = r#"
    {{ table("strips", "vec3u") }} {{ table("offsets", "u32") }} {{ table("ids", "u32") }} {{ table("found", "u32") }}
    fn fetch(row: u32) -> vec3u {
        let strip = load_strips(row / 8u);
        return vec3u(load_offsets(strip.x), load_offsets(strip.y), strip.z);
    }
    fn put(row: u32, strip: vec3u) {
        for (var first = strip.x + row % 8u; first < strip.y; first += 32u) {
            let slots = min(first + vec4u(0u, 8u, 16u, 24u), vec4u(strip.y - 1u));
            {% for k in range(4) %}let id{{ k }} = load_ids(slots[{{ k }}]); {% endfor %}
            {% for k in range(4) %}store_found(strip.z + slots[{{ k }}] - strip.x, id{{ k }}); {% endfor %}
        }
    }"#;

fn grid(side: u32) -> SpatialGrid<3> {
    SpatialGrid::new([side; 3], [0.0; 3], [side as f32; 3])
}

fn cells(points: &[[f32; 3]], side: u32) -> Vec<Vec<u32>> {
    reference::buckets(side.pow(3), points.iter().map(|&point| reference::cell_of(point, [side; 3])).zip(0..))
}

/// The sum of the weights of each cell's points.
fn sums<T: Copy + Default + AddAssign>(
    points: &[[f32; 3]],
    side: u32,
    weight: impl Fn(usize) -> T,
) -> Vec<T> {
    let mut sums = vec![T::default(); side.pow(3) as usize];
    for (row, &point) in points.iter().enumerate() {
        reference::cell_of(point, [side; 3]).into_iter().for_each(|cell| sums[cell as usize] += weight(row));
    }
    sums
}

/// About eight points to a cell.
fn side_for(n: u32) -> Result<u32> {
    ensure!(n <= 1 << 24, "this case takes at most 2^24 points, since the CPU must index them too");
    Ok((f64::from(n).cbrt() / 2.0).ceil() as u32)
}

pub fn binning(bench: &Bench, n: u32) -> Result<Outcome> {
    let (mut graph, side) = (bench.graph(), part_size(bench, 16));
    let (rows, host) = bench.input(&mut graph, "points", || points(1, n, side))?;
    let counts = graph.add(GridBinning::new(rows, grid(side)))?;
    measure_stream(bench, graph, bytes(&host), counts, || sums(&host, side, |_| 1))
}

pub fn aggregation(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, host) = bench.input(&mut graph, "points", || points(1, n, 8))?;
    let (weights, host_weights) =
        bench.input(&mut graph, "weights", || coins(4, n).iter().map(|&coin| coin as f32).collect())?;
    let totals = graph.add(GridAggregation::new(rows, grid(8), Statistic::sum(weights)))?;
    let read = bytes(&host) + bytes(&host_weights);
    measure_stream(bench, graph, read, totals, || sums(&host, 8, |row| host_weights[row]))
}

pub fn index(bench: &Bench, n: u32) -> Result<Outcome> {
    let (mut graph, side) = (bench.graph(), side_for(n)?);
    let (rows, host) = bench.input(&mut graph, "points", || points(1, n, side))?;
    let index = graph.add(GridIndex::new(rows, grid(side)))?;
    graph.export(index.offsets)?;

    let mut other = bench.graph();
    let rows = bench.input(&mut other, "points", Vec::<[f32; 3]>::new)?.0;
    let (counts, ids) = (other.transient("counts", side.pow(3))?, other.transient::<u32>("ids", n)?);
    other.fill(counts, 0u32)?;
    let kernel = bare::kernel(&mut other, BARE_INDEX).bind("points", rows).bind("side", side);
    kernel.bind("counts", counts).bind("ids", ids).dispatch()?;
    other.export(ids)?;
    bench.bare(other)?;
    bench.measure_rows(graph, index.ids.rows, || cells(&host, side).concat())
}

/// Balls of one cell's radius, against an index that is built already.
pub fn query(bench: &Bench, n: u32, queries: u32) -> Result<Outcome> {
    let (mut graph, side) = (bench.graph(), side_for(n)?);
    let cells = bench.keep("cells", || cells(&points(1, n, side), side));
    let (offsets, host_offsets) = bench
        .input(&mut graph, "offsets", || reference::offsets(cells.iter().map(|ids| ids.len() as u32)))?;
    let ids = bench.input(&mut graph, "ids", || cells.concat())?.0;
    let index = GridCells::new(&mut graph, grid(side), offsets, ids)?;
    let (centres, host) = bench.input(&mut graph, "centres", || points(5, queries, side))?;
    let radius = part_size(bench, 1);
    let (radii, width) = (graph.upload("radii", &vec![radius as f32; queries as usize])?, 2 * radius + 1);
    let found = graph.add(GridIndexQuery::balls(index, centres, radii).capacity(n.max(256 * queries)))?;
    let near = |&centre: &[f32; 3]| {
        let around = (0..width.pow(3)).map(move |k| [k % width, k / width % width, k / width / width]);
        let around = around.filter_map(move |step| {
            reference::cell_of([0, 1, 2].map(|k| centre[k] + step[k] as f32 - radius as f32), [side; 3])
        });
        around.filter(move |&cell| reference::touches(cell, [side; 3], [centre; 2], radius as f32))
    };
    let touched = bench.keep("touched", || host.iter().flat_map(near).collect::<Vec<_>>());

    let (mut other, mut total) = (bench.graph(), 0);
    let strip = |run: &[u32]| {
        let (place, end) = (total, run[run.len() - 1] + 1);
        total += host_offsets[end as usize] - host_offsets[run[0] as usize];
        [run[0], end, place]
    };
    let strips: Vec<_> = touched.chunk_by(|a, b| a + 1 == *b).map(strip).collect();
    let strips = other.upload("strips", &strips)?;
    let offsets = bench.input(&mut other, "offsets", Vec::<u32>::new)?.0;
    let (ids, copies) =
        (bench.input(&mut other, "ids", Vec::<u32>::new)?.0, other.transient::<u32>("found", total)?);
    let kernel = bare::kernel(&mut other, BARE_QUERY).over(8 * strips.capacity()).bind("strips", strips);
    kernel.bind("offsets", offsets).bind("ids", ids).bind("found", copies).dispatch()?;
    other.export(copies)?;
    bench.bare(other)?;
    bench.measure_rows(graph, found.ids.rows, || {
        touched.iter().flat_map(|&cell| &cells[cell as usize]).copied().collect()
    })
}

pub fn filter(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, host) = bench.input(&mut graph, "points", || points(1, n, 16))?;
    let filter = PointSpatialFilter::in_ball(rows, graph.literal([8.0; 3]), graph.literal(7.0));
    let mask = graph.add(filter)?.mask;
    measure_stream(bench, graph, bytes(&host), mask, || {
        host.iter().map(|&point| reference::in_ball(point, [8.0; 3], 7.0).into()).collect()
    })
}
