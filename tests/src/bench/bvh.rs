//! Building, refitting and querying trees.

use std::rc::Rc;

use anyhow::Result;
use glam::{DMat3, Quat, Vec3};
use gpu_primitives::{
    Builder, Bvh, BvhBuffers, BvhNearest, BvhQuery, BvhRaycast, BvhRefit, BvhSegment, BvhTopology, BvhTree,
    Graph, INVALID, Rows, SegmentedBvh,
};
use gpu_testkit::{
    bench::{Bench, Case, Outcome},
    random_word,
};
use reference::{Bounds, Shape};

use crate::mesh::Mesh;

#[path = "../../../crates/primitives/tests/primitives/bvh/reference.rs"]
mod reference;

const BOTH: &[u32] = &[20, 24];

/// How many queries are checked by brute force.
const CHECKED: usize = 32;

pub(super) const CASES: &[Case] = &[
    Case { op: "bvh_build", log2_sizes: BOTH, run: |bench, n| build(bench, || Ok(uniform(1, n))) },
    Case { op: "bvh_build_clustered", log2_sizes: &[20], run: |bench, n| build(bench, || Ok(clustered(n))) },
    Case { op: "bvh_build_mesh", log2_sizes: BOTH, run: |bench, n| build(bench, || instanced(n)) },
    Case { op: "bvh_build_segmented", log2_sizes: &[20], run: build_segmented },
    Case { op: "bvh_refit", log2_sizes: BOTH, run: |bench, n| refit(bench, uniform(1, n)) },
    Case { op: "bvh_refit_mesh", log2_sizes: BOTH, run: |bench, n| refit(bench, instanced(n)?) },
    Case { op: "bvh_query_count", log2_sizes: &[20], run: |bench, n| query(bench, n, false, false) },
    Case { op: "bvh_query_count_outlier", log2_sizes: &[20], run: |bench, n| query(bench, n, true, false) },
    Case { op: "bvh_query_list", log2_sizes: &[20], run: |bench, n| query(bench, n, false, true) },
    Case { op: "bvh_raycast", log2_sizes: &[20], run: |bench, n| nearest(bench, n, true) },
    Case { op: "bvh_raycast_triangles", log2_sizes: &[20], run: triangles },
    Case { op: "bvh_nearest_8", log2_sizes: &[20], run: |bench, n| nearest(bench, n, false) },
];

/// A point of the unit cube.
fn point(seed: u64, row: u32) -> Vec3 {
    Vec3::from([0, 1, 2].map(|axis| (random_word(3 * seed + axis, row) >> 8) as f32 / (1 << 24) as f32))
}

fn cube(min: Vec3, side: f32) -> Bounds {
    [min.into(), (min + side).into()]
}

/// Cubes of side n^(-1/3) in the unit cube.
fn uniform(seed: u64, n: u32) -> Vec<Bounds> {
    let side = (n as f32).cbrt().recip();
    (0..n).map(|row| cube(point(seed, row), side)).collect()
}

/// 64 bell-shaped clusters, from a tenth to a thousandth of the scene wide, in random order.
fn clustered(n: u32) -> Vec<Bounds> {
    let place = |row| {
        let cluster = random_word(0, row) % 64;
        let width = 0.1 * 0.01f32.powf(cluster as f32 / 63.0);
        let offset = (point(2, row) + point(3, row) + point(4, row)) / 3.0;
        cube(point(1, cluster) + width * offset, width * (64.0 / n as f32).cbrt() / 2.0)
    };
    (0..n).map(place).collect()
}

/// The triangles of scattered and turned copies of the OBJ file in `BENCH_MESH`, or else of a knot.
fn instanced(n: u32) -> Result<Vec<Bounds>> {
    let mesh =
        std::env::var_os("BENCH_MESH").map_or_else(|| Ok(Mesh::knot()), |path| Mesh::load(path.as_ref()))?;
    let room = 3.0 * (n as f32 / mesh.triangles.len() as f32).cbrt();
    let boxes = (0..).flat_map(|copy| {
        let (place, turn) = (room * point(1, copy), Quat::from_scaled_axis(6.0 * point(2, copy)));
        mesh.triangles.iter().map(move |corners| {
            let [a, b, c] = corners.map(|corner| place + turn * corner);
            [a.min(b).min(c).into(), a.max(b).max(c).into()]
        })
    });
    Ok(boxes.take(n as usize).collect())
}

/// Boxes on the device and on the host.
struct Boxes {
    minima: Rows<[f32; 3]>,
    maxima: Rows<[f32; 3]>,
    host: Rc<Vec<Bounds>>,
}

impl Boxes {
    fn new(
        bench: &Bench,
        graph: &mut Builder,
        label: &str,
        make: impl FnOnce() -> Vec<Bounds>,
    ) -> Result<Self> {
        let (rows, host) = bench.input(graph, label, make)?;
        Ok(Self { minima: graph.field(rows, 0)?, maxima: graph.field(rows, 12)?, host })
    }
}

/// The bytes of a tree's nodes and ids, for each leaf.
const TREE_BYTES: u64 = 2 * 32 + 4;

fn measure_tree(bench: &Bench, mut graph: Graph, tree: BvhTree<3>, boxes: &[Bounds]) -> Result<Outcome> {
    let (nodes, ids) = (graph.export(tree.nodes)?, graph.export(tree.ids)?);
    bench.measure(graph, |plan| {
        Ok(reference::check_tree(&plan.read(nodes)?, &plan.read(ids)?, boxes, tree.topology).is_ok())
    })
}

/// A tree that another graph has built, and its boxes.
fn prebuilt(
    bench: &Bench,
    n: u32,
    make: impl FnOnce() -> Vec<Bounds>,
) -> Result<(BvhBuffers<3>, Rc<Vec<Bounds>>)> {
    let (kept, mut setup) = (BvhBuffers::new(&bench.gpu, "tree", n, BvhTopology::Spatial)?, bench.graph());
    let (tree, boxes) = (kept.import(&mut setup, "tree")?, Boxes::new(bench, &mut setup, "boxes", make)?);
    setup.add(Bvh::new(boxes.minima, boxes.maxima).output(tree))?;
    setup.compile()?.submit(&())?;
    Ok((kept, boxes.host))
}

fn build(bench: &Bench, make: impl FnOnce() -> Result<Vec<Bounds>>) -> Result<Outcome> {
    let (mut graph, made) = (bench.graph(), bench.keep("made", make));
    let boxes = made.as_ref().as_ref().map_err(|error| anyhow::anyhow!("{error:#}"))?;
    let boxes = Boxes::new(bench, &mut graph, "boxes", || boxes.clone())?;
    let tree = graph.add(Bvh::new(boxes.minima, boxes.maxima))?;
    bench.floor((24 + TREE_BYTES) * boxes.host.len() as u64);
    measure_tree(bench, graph, tree, &boxes.host)
}

/// Trees of 100 boxes.
fn build_segmented(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let boxes = Boxes::new(bench, &mut graph, "boxes", || uniform(1, n))?;
    let segments =
        BvhSegment::packed(boxes.host.chunks(100).map(|own| own.len() as u32), BvhTopology::Spatial);
    let forest = graph.add(SegmentedBvh::new(boxes.minima, boxes.maxima, segments))?;
    bench.floor((24 + TREE_BYTES) * u64::from(n));
    let (nodes, ids) = (graph.export(forest.nodes)?, graph.export(forest.ids)?);
    bench.measure(graph, |plan| {
        let (nodes, ids) = (plan.read(nodes)?, plan.read(ids)?);
        let mut trees = nodes.chunks(199).zip(ids.chunks(100)).zip(boxes.host.chunks(100));
        Ok(trees.all(|((nodes, ids), boxes)| {
            reference::check_tree(nodes, ids, boxes, BvhTopology::Spatial).is_ok()
        }))
    })
}

/// Fetches each leaf's box, and writes two nodes for it. Two threads share a box, so every store is whole sectors.
const BARE_REFIT: &str = r#"
    {{ table("ids", "u32") }}
    {{ table("corners", "vec3u") }}
    {{ rows("leaves", "vec4u") }}
    {{ rows("parents", "vec4u") }}
    fn each_row(row: u32) {
        let corner = vec4u(load_corners(2u * load_ids(row / 2u) + row % 2u), row);
        store_leaves(row, corner);
        store_parents(row, corner);
    }
    {% include "lib/each_row.wgsl" %}
"#;

fn bare_refit(bench: &Bench, kept: &BvhBuffers<3>, n: u32) -> Result<()> {
    let mut graph = bench.graph();
    let (ids, corners) =
        (kept.import(&mut graph, "tree")?.ids, bench.gpu.zeroed::<[u32; 3]>("corners", 2 * n)?);
    let corners = graph.import::<[u32; 3]>("corners", &corners)?;
    let (leaves, parents) =
        (graph.transient::<[u32; 4]>("leaves", 2 * n)?, graph.transient::<[u32; 4]>("parents", 2 * n)?);
    let kernel = graph.kernel("bare", BARE_REFIT).bind("ids", ids).bind("corners", corners);
    kernel.bind("leaves", leaves).bind("parents", parents).dispatch()?;
    graph.export(leaves)?;
    graph.export(parents)?;
    bench.bare(graph)
}

/// Every box has moved a little.
fn refit(bench: &Bench, boxes: Vec<Bounds>) -> Result<Outcome> {
    let (mut graph, n) = (bench.graph(), boxes.len() as u32);
    let (kept, before) = prebuilt(bench, n, || boxes)?;
    let tree = kept.import(&mut graph, "tree")?;
    let nudged =
        |(row, bounds): (u32, &Bounds)| bounds.map(|corner| corner.map(|x| x + (row % 7) as f32 * 1e-3));
    let moved = Boxes::new(bench, &mut graph, "moved", || (0..).zip(before.iter()).map(nudged).collect())?;
    graph.add(BvhRefit::new(tree, moved.minima, moved.maxima))?;
    bare_refit(bench, &kept, n)?;
    measure_tree(bench, graph, tree, &moved.host)
}

/// Evenly spaced queries, and what `answer` says of each.
fn checked<T: 'static>(
    bench: &Bench,
    queries: &[Bounds],
    answer: impl Fn(Bounds) -> T,
) -> Rc<Vec<(usize, T)>> {
    let rows = (0..queries.len()).step_by(queries.len().div_ceil(CHECKED));
    bench.keep("expected", || rows.map(|row| (row, answer(queries[row]))).collect())
}

/// `n` boxes in random order against a tree of `n`, one of which may be a billion scenes away.
fn query(bench: &Bench, n: u32, has_outlier: bool, is_list: bool) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (kept, leaves) = prebuilt(bench, n, || {
        let mut boxes = uniform(1, n);
        if has_outlier {
            boxes[0] = cube(Vec3::splat(1e9), 1e3);
        }
        boxes
    })?;
    let tree = kept.import(&mut graph, "tree")?;
    let queries = Boxes::new(bench, &mut graph, "queries", || uniform(2, n))?;
    let found =
        graph.add(BvhQuery::boxes(tree, queries.minima, queries.maxima).capacity(n.saturating_mul(10)))?;
    let list = is_list
        .then(|| anyhow::Ok([graph.export(found.offsets)?, graph.export(found.ids.rows)?]))
        .transpose()?;
    let counts = graph.export(found.counts)?;
    // The queries reach nearly every node, and meet about 8 leaves each.
    bench.floor((24 + 2 * 32 + 4 + if is_list { 4 + 4 + 8 * 4 } else { 0 }) * u64::from(n));
    bench.measure(graph, |plan| {
        let expected = checked(bench, &queries.host, |query| {
            (0..n).filter(|&id| Shape::Box(query).meets(&leaves[id as usize]).is_some()).collect::<Vec<_>>()
        });
        let counts = plan.read(counts)?;
        let list =
            list.map(|[offsets, ids]| anyhow::Ok((plan.read(offsets)?, plan.read(ids)?))).transpose()?;
        Ok(expected.iter().all(|(row, want)| {
            let is_listed = list.as_ref().is_none_or(|(offsets, ids)| {
                let own = &ids[offsets[*row] as usize..offsets[row + 1] as usize];
                own.len() == want.len() && want.iter().all(|id| own.contains(id))
            });
            counts[*row] as usize == want.len() && is_listed
        }))
    })
}

/// Random origins as the minima, and random directions as the maxima.
fn rays(bench: &Bench, graph: &mut Builder, n: u32) -> Result<Boxes> {
    let ray = |row| [point(2, row).into(), (point(3, row) - 0.5).into()];
    Boxes::new(bench, graph, "rays", || (0..n).map(ray).collect())
}

/// Rays in all directions, or the 8 nearest neighbours, from `n` random points among `n` sparse cubes.
fn nearest(bench: &Bench, n: u32, is_ray: bool) -> Result<Outcome> {
    let (mut graph, side) = (bench.graph(), 0.25 / (n as f32).cbrt());
    let (kept, leaves) = prebuilt(bench, n, || (0..n).map(|row| cube(point(1, row), side)).collect())?;
    let tree = kept.import(&mut graph, "tree")?;
    let Boxes { minima: origins, maxima: directions, host } = rays(bench, &mut graph, n)?;
    let (hits, k) = match is_ray {
        true => (graph.add(BvhRaycast::new(tree, origins, directions))?, 1),
        false => (graph.add(BvhNearest::new(tree, origins, 8))?, 8),
    };
    let hits = graph.export(hits)?;
    bench.floor((if is_ray { 24 } else { 12 } + TREE_BYTES + 8 * k as u64) * u64::from(n));
    bench.measure(graph, |plan| {
        let expected = checked(bench, &host, |[origin, direction]| {
            let shape =
                if is_ray { Shape::Ray(origin, direction, f32::MAX) } else { Shape::Ball(origin, f32::MAX) };
            reference::nearest(&leaves, shape, k)
        });
        let hits = plan.read(hits)?;
        Ok(expected
            .iter()
            .all(|(row, want)| want.iter().zip(&hits[row * k..]).all(|(want, got)| want.id == got.id)))
    })
}

/// Each leaf's triangle has three corners of its box.
const HIT_TRIANGLE: &str = r#"
    {% import "lib/bvh.wgsl" as bvh %}
    {{ bvh.shapes() }}
    {{ table("minima", "vec3f") }}
    {{ table("maxima", "vec3f") }}
    fn map(id: u32, ray: u32, origin: vec3f, direction: vec3f) -> f32 {
        let low = load_minima(id);
        let high = load_maxima(id);
        return bvh_ray_triangle(origin, direction, low, vec3f(high.x, low.y, high.z), vec3f(low.x, high.yz));
    }
"#;

/// Where a ray meets the triangle of `HIT_TRIANGLE`.
fn hit_triangle([origin, direction]: Bounds, [low, high]: Bounds) -> Option<f64> {
    let corners = [origin, direction, low, [high[0], low[1], high[2]], [low[0], high[1], high[2]]];
    let [origin, direction, a, b, c] = corners.map(|corner| Vec3::from(corner).as_dvec3());
    let [u, v, t] = (DMat3::from_cols(b - a, c - a, -direction).inverse() * (origin - a)).to_array();
    (u >= 0.0 && v >= 0.0 && u + v <= 1.0 && t >= 0.0).then_some(t)
}

/// Rays in all directions among `n` triangles whose boxes fill the scene, so that many leaves are tested.
fn triangles(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let tree = prebuilt(bench, n, || uniform(1, n))?.0.import(&mut graph, "tree")?;
    let leaves = Boxes::new(bench, &mut graph, "boxes", || uniform(1, n))?;
    let rays = rays(bench, &mut graph, n)?;
    let test = graph.map::<f32>(HIT_TRIANGLE).bind("minima", leaves.minima).bind("maxima", leaves.maxima);
    let test = test.function()?;
    let hits = graph.add(BvhRaycast::new(tree, rays.minima, rays.maxima).leaf_test(test))?;
    let hits = graph.export(hits)?;
    bench.floor((24 + 24 + TREE_BYTES + 8) * u64::from(n));
    bench.measure(graph, |plan| {
        let expected = checked(bench, &rays.host, |ray| {
            let hits =
                (0..).zip(leaves.host.iter()).filter_map(|(id, &leaf)| Some((hit_triangle(ray, leaf)?, id)));
            hits.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(INVALID, |(_, id)| id)
        });
        let hits = plan.read(hits)?;
        Ok(expected.iter().all(|&(row, id)| hits[row].id == id))
    })
}
