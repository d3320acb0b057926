//! Points in three dimensions.

use anyhow::Result;
use gpu_primitives_scene::*;
use gpu_testkit::bench::{Bench, Outcome};

use super::{coins, points, reference};

fn grid(side: u32) -> SpatialGrid<3> {
    SpatialGrid::new([side; 3], [0.0; 3], [side as f32; 3])
}

fn cells(points: &[[f32; 3]], side: u32) -> Vec<Vec<u32>> {
    reference::buckets(side.pow(3), points.iter().map(|&point| reference::cell_of(point, [side; 3])).zip(0..))
}

/// About eight points to a cell.
fn side_for(n: u32) -> u32 {
    (f64::from(n).cbrt() / 2.0).ceil() as u32
}

pub fn binning(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, host) = bench.input(&mut graph, "points", || points(1, n, 16))?;
    let counts = graph.add(GridBinning::new(rows, grid(16)))?;
    bench.measure_rows(graph, counts, || cells(&host, 16).iter().map(|ids| ids.len() as u32).collect())
}

pub fn aggregation(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, host) = bench.input(&mut graph, "points", || points(1, n, 8))?;
    let (weights, host_weights) =
        bench.input(&mut graph, "weights", || coins(4, n).iter().map(|&coin| coin as f32).collect())?;
    let sums = graph.add(GridAggregation::new(rows, grid(8), Statistic::sum(weights)))?;
    let sum = |ids: &Vec<u32>| ids.iter().map(|&id| host_weights[id as usize]).sum();
    bench.measure_rows(graph, sums, || cells(&host, 8).iter().map(sum).collect())
}

pub fn index(bench: &Bench, n: u32) -> Result<Outcome> {
    let (mut graph, side) = (bench.graph(), side_for(n));
    let (rows, host) = bench.input(&mut graph, "points", || points(1, n, side))?;
    let index = graph.add(GridIndex::new(rows, grid(side)))?;
    bench.measure_rows(graph, index.ids.rows, || cells(&host, side).concat())
}

/// Balls of one cell's radius, against an index that is built already.
pub fn query(bench: &Bench, n: u32, queries: u32) -> Result<Outcome> {
    let (mut graph, side) = (bench.graph(), side_for(n));
    let cells = bench.keep("cells", || cells(&points(1, n, side), side));
    let offsets = bench
        .input(&mut graph, "offsets", || reference::offsets(cells.iter().map(|ids| ids.len() as u32)))?
        .0;
    let ids = bench.input(&mut graph, "ids", || cells.concat())?.0;
    let index = GridCells::new(&mut graph, grid(side), offsets, ids)?;
    let (centres, host) = bench.input(&mut graph, "centres", || points(5, queries, side))?;
    let radii = graph.upload("radii", &vec![1.0; queries as usize])?;
    let found = graph.add(GridIndexQuery::balls(index, centres, radii).capacity(n.max(256 * queries)))?;
    let near = |&centre: &[f32; 3]| {
        let around = (0..27).map(move |k| [k % 3, k / 3 % 3, k / 9]);
        let around = around.filter_map(move |step| {
            reference::cell_of([0, 1, 2].map(|k| centre[k] + step[k] as f32 - 1.0), [side; 3])
        });
        around.filter(move |&cell| reference::touches(cell, [side; 3], [centre; 2], 1.0))
    };
    bench.measure_rows(graph, found.ids.rows, || {
        host.iter().flat_map(near).flat_map(|cell| &cells[cell as usize]).copied().collect()
    })
}

pub fn filter(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, host) = bench.input(&mut graph, "points", || points(1, n, 16))?;
    let filter = PointSpatialFilter::in_ball(rows, graph.literal([8.0; 3]), graph.literal(7.0));
    let mask = graph.add(filter)?.mask;
    bench.measure_rows(graph, mask, || {
        host.iter().map(|&point| reference::in_ball(point, [8.0; 3], 7.0).into()).collect()
    })
}
