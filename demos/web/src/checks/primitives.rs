//! The main operations of `gpu-primitives`.

use anyhow::{Error, Result};
use gpu_primitives::{Bvh, BvhHit, BvhNearest, Compaction, Context, Graph, Histogram, Reduction, Scan, Sort};

use super::{result, run, same};
use crate::{
    random_u32,
    reference::{aggregate, bvh, select, sort},
};

/// Many tiles, the last of them partial.
const ROWS: u32 = 100_003;

pub async fn scan(gpu: &Context) -> Result<()> {
    let (mut graph, values) = (Graph::new(gpu, "scan"), random_u32(1, ROWS));
    let rows = graph.upload("values", &values)?;
    let sums = graph.add(Scan::sum(rows))?.rows;
    same(&result(graph, sums).await?, &select::scan(&values, &[], false, 0, u32::wrapping_add).0)
}

pub async fn reduction(gpu: &Context) -> Result<()> {
    let (mut graph, values) = (Graph::new(gpu, "reduction"), random_u32(2, ROWS));
    let rows = graph.upload("values", &values)?;
    let sum = graph.add(Reduction::sum(rows))?.value;
    same(&result(graph, sum.row()).await?, &[select::scan(&values, &[], false, 0, u32::wrapping_add).1])
}

pub async fn compaction(gpu: &Context) -> Result<()> {
    let (mut graph, values) = (Graph::new(gpu, "compaction"), random_u32(3, ROWS));
    let flags: Vec<_> = random_u32(4, ROWS).iter().map(|word| word % 3).collect();
    let compaction = Compaction::new(graph.upload("values", &values)?, graph.upload("flags", &flags)?);
    let kept = graph.add(compaction)?.rows;
    same(&result(graph, kept).await?, &select::compact(&values, &flags))
}

pub async fn sort(gpu: &Context, len: u32) -> Result<()> {
    // Shifted, many keys are equal, which shows whether the sort is stable.
    let keys: Vec<_> = random_u32(5, len).iter().map(|word| word >> (word % 32)).collect();
    let mut graph = Graph::new(gpu, "sort");
    let rows = graph.upload("keys", &keys)?;
    let sorted = graph.add(Sort::indices(rows))?;
    let (got_keys, got_order) = (graph.export(sorted.keys)?, graph.export(sorted.values)?);
    let (plan, order) = (run(graph)?, sort::order_of(&keys, false, i128::from));
    same(&plan.read_async(got_keys).await?, &sort::picked(&keys, &order))?;
    same(&plan.read_async(got_order).await?, &order)
}

pub async fn histogram(gpu: &Context) -> Result<()> {
    let (mut graph, values) = (Graph::new(gpu, "histogram"), random_u32(6, ROWS));
    let (bins, domain) = (300, [1 << 28, 3 << 30]);
    let rows = graph.upload("values", &values)?;
    let counts = graph.add(Histogram::new(rows, bins, domain))?;
    let want =
        aggregate::count(values.iter().map(|&value| aggregate::integer_bin(value, domain, bins)), bins);
    same(&result(graph, counts).await?, &want)
}

pub async fn bvh(gpu: &Context) -> Result<()> {
    const NEIGHBOURS: u32 = 4;
    // On a grid of quarters, float arithmetic is exact.
    let place = |word: u32| [0, 6, 12].map(|shift| ((word >> shift) % 64) as f32 / 4.0);
    let to_box = |word| [place(word), place(word).map(|low| low + (word >> 30) as f32 / 4.0)];
    let boxes: Vec<bvh::Bounds> = random_u32(7, 3000).into_iter().map(to_box).collect();
    let points: Vec<_> = random_u32(8, 50).into_iter().map(place).collect();

    let mut graph = Graph::new(gpu, "bvh");
    let (rows, queries) = (graph.upload("boxes", &boxes)?, graph.upload("points", &points)?);
    let build = Bvh::<3>::new(graph.field(rows, 0)?, graph.field(rows, 12)?);
    let tree = graph.add(build)?;
    let hits = graph.add(BvhNearest::new(tree, queries, NEIGHBOURS))?;
    let (nodes, ids, hits) = (graph.export(tree.nodes)?, graph.export(tree.ids)?, graph.export(hits)?);
    let plan = run(graph)?;

    let (nodes, ids) = (plan.read_async(nodes).await?, plan.read_async(ids).await?);
    bvh::check_tree(&nodes, &ids, &boxes, tree.topology).map_err(Error::msg)?;
    let nearest = |point| bvh::nearest(&boxes, bvh::Shape::Ball(point, f32::INFINITY), NEIGHBOURS as usize);
    // Squared distances are whole sixteenths, whatever the device's square root does.
    let exact = |hit: BvhHit| (hit.id, (16.0 * hit.distance * hit.distance).round());
    let got: Vec<_> = plan.read_async(hits).await?.into_iter().map(exact).collect();
    same(&got, &points.into_iter().flat_map(nearest).map(exact).collect::<Vec<_>>())
}
