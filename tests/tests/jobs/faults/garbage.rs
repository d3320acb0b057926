//! Garbage in the operands that no trial of `gpu_testkit::rules` holds: structures that an earlier
//! operation usually makes, and the rarer forms of operations.

use gpu_primitives::{
    Bvh, BvhNearest, BvhNode, BvhQuery, BvhRaycast, BvhRefit, BvhSegment, BvhTopology, BvhTree, Compaction,
    FlagOffsets, Histogram, Len, List, Result, Row, Rows, ScanU64, SegmentedBvh, SegmentedSort, Segments,
    Sort,
};
use gpu_primitives_scene::{
    Adjacency, AncestorProjection, GraphTraversal, GridCells, GridIndex, GridIndexQuery, IndexPickingTarget,
    PixelPick, PointSpatialFilter, SpatialGrid,
};
use gpu_primitives_table::{BatchHashIndex, BatchHashJoin, HashJoin};
use gpu_testkit::{Harness, Shape, assert_same, fastest, random_f32, random_u32};

use super::formula;

/// A graph of valid operands, and the results that must come back after garbage.
struct Case {
    test: Harness,
    results: Vec<Rows<u32>>,
}

impl Case {
    fn input<T: Row>(&mut self, rows: &[T]) -> Rows<T> {
        self.test.input(rows, &Shape::offset())
    }

    /// `rows`, with a GPU-resident count.
    fn counted<T: Row>(&mut self, rows: &[T]) -> Rows<T> {
        self.input(rows).with_count(self.test.resident(rows.len() as u32))
    }

    fn in_out<T: Row>(&mut self, rows: &[T]) -> Rows<T> {
        self.test.in_out(rows, &Shape::offset())
    }

    fn output<T: Row>(&mut self, len: u32) -> Rows<T> {
        self.test.output(len, &Shape::offset())
    }

    /// The first word of each row stands for it.
    fn watch<T>(&mut self, rows: Rows<T>) -> Result<()> {
        let rows = self.test.export(rows)?;
        self.results.push(self.test.field(rows, 0)?);
        Ok(())
    }

    fn points(&mut self, seed: u64, len: u32, offset: f32) -> Rows<[f32; 3]> {
        let numbers: Vec<_> = random_f32(seed, 3 * len).into_iter().map(|x| x + offset).collect();
        self.input(bytemuck::cast_slice(&numbers))
    }
}

#[track_caller]
fn survives(declare: impl FnOnce(&mut Case) -> Result<()>) {
    let mut case = Case { test: Harness::new(fastest()), results: Vec::new() };
    declare(&mut case).unwrap_or_else(|error| panic!("{error}"));
    let mut run = case.test.run();
    let before: Vec<_> = case.results.iter().map(|&rows| run.read(rows)).collect();
    assert!(!before.is_empty() && before.iter().all(|rows| !rows.is_empty()), "valid operands give results");
    run.feed_garbage(&()).again(&());
    for (result, (rows, before)) in case.results.into_iter().zip(before).enumerate() {
        assert_same(&run.read(rows), &before, format_args!("result {result}, after the garbage"));
    }
}

const LEAVES: u32 = 600;

/// Nodes, ids and shape.
type TreeRows = (Vec<BvhNode>, Vec<u32>, Vec<[u32; 3]>);

/// A valid tree of several tiles.
fn built_tree(topology: BvhTopology) -> Result<TreeRows> {
    let mut case = Case { test: Harness::new(fastest()), results: Vec::new() };
    let bvh = Bvh::new(case.points(1, LEAVES, 0.0), case.points(1, LEAVES, 0.3)).topology(topology);
    let tree = case.test.add(bvh)?;
    let test = &mut case.test;
    let (nodes, ids, shape) = (test.export(tree.nodes)?, test.export(tree.ids)?, test.export(tree.shape)?);
    let run = case.test.run();
    Ok((run.read(nodes), run.read(ids), run.read(shape)))
}

#[test]
fn a_bvh_query_survives_a_garbage_tree() {
    survives(|case| {
        let (topology, (nodes, ids, shape)) = (BvhTopology::Spatial, built_tree(BvhTopology::Spatial)?);
        let (nodes, ids, shape) = (case.input(&nodes), case.input(&ids), case.input(&shape));
        let tree = BvhTree::<3> { nodes, ids, shape, required: case.test.resident(LEAVES), topology };
        let (origins, directions) = (case.points(2, 40, 0.0), case.points(3, 40, 0.0));
        let (radii, list, mask) = (case.input(&[0.2; 40]), case.output(500), case.output(LEAVES / 2));
        let found = case.test.add(BvhQuery::balls(tree, origins, radii).output(list).mask(mask))?;
        let (hits, nearest) = (case.output(40), case.output(3 * 40));
        case.test.add(BvhRaycast::new(tree, origins, directions).output(hits))?;
        case.test.add(BvhNearest::new(tree, origins, 3).output(nearest))?;
        let leaves = tree.leaves(&mut case.test)?;
        [found.ids.rows, mask, leaves.rows].into_iter().try_for_each(|rows| case.watch(rows))?;
        case.watch(hits).and(case.watch(nearest))
    });
}

#[test]
fn a_refit_survives_a_garbage_shape() {
    for topology in [BvhTopology::Spatial, BvhTopology::SourceOrder] {
        survives(|case| {
            let (nodes, ids, shape) = built_tree(topology)?;
            let (nodes, ids, shape) = (case.in_out(&nodes), case.input(&ids), case.input(&shape));
            let tree = BvhTree::<3> { nodes, ids, shape, required: case.test.resident(LEAVES), topology };
            let refit = BvhRefit::new(tree, case.points(4, LEAVES, 0.0), case.points(4, LEAVES, 0.1));
            case.test.add(refit)?;
            case.watch(nodes)
        });
    }
}

#[test]
fn a_forest_survives_garbage_boxes_and_counts() {
    survives(|case| {
        let count = case.test.resident(LEAVES);
        let [minima, maxima] = [0.0, 0.3].map(|offset| case.points(1, LEAVES, offset).with_count(count));
        let segments = BvhSegment::packed([299, 1, 300], BvhTopology::Spatial);
        let (nodes, ids, status) = (case.output(2 * LEAVES - 3), case.output(LEAVES), case.output(3));
        case.test.add(SegmentedBvh::new(minima, maxima, segments).output(nodes, ids, status))?;
        case.watch(nodes).and(case.watch(ids)).and(case.watch(status))
    });
}

/// The keys are floats, as in the test of their order, which shares the pipelines.
#[test]
fn a_segmented_sort_survives_offsets_that_overfill_its_lists() {
    const LEN: u32 = 31_266;
    survives(|case| {
        let offsets: Vec<_> = (0..200).map(|k| k * k / 4).chain([LEN]).collect();
        let (keys, offsets) = (case.input(&random_f32(1, LEN)), case.input(&offsets));
        let (sorted, rows) = (case.output(LEN), case.output(LEN));
        let sort = Sort::indices(keys).output_keys(sorted).output_values(rows);
        case.test.add(SegmentedSort::new(sort, Segments::Offsets(offsets)))?;
        case.watch(sorted).and(case.watch(rows))
    });
}

#[test]
fn appending_survives_a_garbage_count() {
    survives(|case| {
        let (start, count) = (case.input(&[7u32]), case.output::<u32>(1));
        case.test.copy(start, count)?;
        let (values, list) = (case.input(&random_u32(1, 5000)), case.output(3000));
        let flags = case.input(&random_u32(2, 5000).into_iter().map(|word| word % 2).collect::<Vec<_>>());
        case.test.add(Compaction::new(values, flags).append_to(list.with_count(count.first())))?;
        let added = case.test.slice(list, 7..2000)?;
        case.watch(added).and(case.watch(count))
    });
}

#[test]
fn scans_and_histograms_survive_garbage_counts_edges_and_domains() {
    survives(|case| {
        let (words, floats) = (case.counted(&random_u32(1, 5000)), case.counted(&random_f32(2, 5000)));
        let [offsets, low, high] = [(); 3].map(|()| case.output(5000));
        case.test.add(FlagOffsets::new(words).output(offsets))?;
        case.test.add(ScanU64::new(words, words).output(low, high))?;
        let (edges, domain) = (case.input(&[-1.0, -0.5, 0.25, 1.0]), case.test.resident([-1.0, 1.0]));
        let (whole_domain, bins) =
            (case.test.resident([9u32, 1 << 31]), [3, 70, 70, 70].map(|len| case.output(len)));
        case.test.add(Histogram::with_resident_edges(floats, edges).output(bins[0]))?;
        case.test.add(Histogram::new(floats, 70, domain).output(bins[1]))?;
        case.test.add(Histogram::new(words, 70, whole_domain).output(bins[2]))?;
        case.test.add(Histogram::indices(words, 70).output(bins[3]))?;
        [offsets, low, high].into_iter().chain(bins).try_for_each(|rows| case.watch(rows))
    });
}

#[test]
fn conditions_and_repetitions_survive_garbage_flags_and_counts() {
    survives(|case| {
        let (flag, times, x) = (case.test.resident(1u32), case.test.resident(3u32), case.output::<u32>(100));
        case.test.fill(x, 0)?;
        let step = |graph: &mut gpu_primitives::Builder, by: u32| {
            formula(graph, "x + y").bind("x", x).bind("y", by).store_in(x).map(drop)
        };
        case.test.when(flag, |graph| step(graph, 100))?;
        case.test.repeat("steps", Len::counted(times, 5), |graph, _| step(graph, 1))?;
        case.watch(x)
    });
}

#[test]
fn batches_of_joins_survive_garbage_counts_and_keys() {
    survives(|case| {
        let keys = |seed| random_u32(seed, 400).into_iter().map(|word| word % 300).collect::<Vec<_>>();
        let batches = [1, 2].map(|seed| case.input(&keys(seed)));
        let table = case.test.add(BatchHashIndex::new(batches))?;
        let joins = [3, 4].map(|seed| {
            HashJoin::inner(table, case.counted(&keys(seed))).output(case.output(100), case.output(100))
        });
        let joined = case.test.add(BatchHashJoin::new(joins))?;
        joined.into_iter().try_for_each(|joined| case.watch(joined.right))
    });
}

#[test]
fn deep_walks_survive_cycles_and_overlapping_ranges() {
    const NODES: u32 = 2000;
    survives(|case| {
        let next = case.input(&(1..=NODES).collect::<Vec<_>>());
        let visibility = case.input(&(0..NODES).map(|node| u32::from(node % 700 == 699)).collect::<Vec<_>>());
        let (ancestors, hops) = (case.output(NODES), case.output(NODES));
        case.test.add(AncestorProjection::new(next, visibility).max_depth(u32::MAX).output(ancestors))?;
        let edges = Adjacency::new(case.input(&(0..=NODES).collect::<Vec<_>>()), next);
        let traversal = GraphTraversal::new(edges, case.counted(&[NODES - 100, NODES - 50]));
        let depth = case.test.resident(70);
        case.test.add(traversal.max_depth(u32::MAX).depth(depth).output_hops(hops))?;
        case.watch(ancestors).and(case.watch(hops))
    });
}

#[test]
fn grids_survive_garbage_bounds_cells_and_candidates() {
    const NEIGHBOURS: &str = r#"
        {% from "lib/grid.wgsl" import spatial_grid, each_neighbour %}
        {{ spatial_grid(3) }} {{ param("grid", "SpatialGrid") }} {{ table("offsets", "u32") }} {{ table("ids", "u32") }}
        fn map(centre: vec3f, radius: f32) -> u32 {
            var sum = 0u;
            {% call(other) each_neighbour("grid()", "offsets", "ids", "centre", "radius") %}sum += {{ other }};{% endcall %}
            return sum;
        }"#;
    survives(|case| {
        let grid = SpatialGrid::with_bounds([4, 5, 6], case.test.resident([[-1.0; 3], [1.0; 3]]));
        let (points, offsets) = (case.points(1, 240, 0.0), case.output(121));
        case.test.add(GridIndex::new(points, grid).output_offsets(offsets))?;

        let given = case.input(&(0..=120).map(|cell| 2 * cell).collect::<Vec<_>>());
        let ids = case.input(&(0..240).collect::<Vec<_>>());
        let cells = GridCells::new(&mut case.test, grid, given, ids)?;
        let (minima, maxima, list) = (case.points(2, 30, 0.0), case.points(2, 30, 0.5), case.output(200));
        let found = case.test.add(GridIndexQuery::boxes(cells, minima, maxima).output(list))?;
        let (radii, sums) = (case.input(&[0.5f32; 30]), case.output::<u32>(30));
        let near = case.test.map(NEIGHBOURS).bind("grid", cells.grid).bind("offsets", given).bind("ids", ids);
        near.bind("centre", minima).bind("radius", radii).store_in(sums)?;

        let (required, mask) = (case.test.resident(200), case.output(240));
        let candidates = List::new(&mut case.test, ids, required, None)?;
        let filter = PointSpatialFilter::in_ball(points, minima.first(), radii.first());
        case.test.add(filter.candidates(candidates).output(mask))?;
        [offsets, found.ids.rows, sums, mask].into_iter().try_for_each(|rows| case.watch(rows))
    });
}

#[test]
fn a_pixel_pick_survives_a_garbage_position() {
    const COVER: &str = "
        struct Pixel { @location(0) color: vec4f, @location(1) pick: vec2i }
        @vertex fn vertex(@builtin(vertex_index) k: u32) -> @builtin(position) vec4f {
            return vec4f(f32(k & 1u) * 4.0 - 1.0, f32(k >> 1u) * 4.0 - 1.0, 0.5, 1.0);
        }
        @fragment fn fragment(@builtin(position) at: vec4f) -> Pixel { return Pixel(vec4f(), vec2i(at.xy)); }";
    survives(|case| {
        let target = case.test.add(IndexPickingTarget::new(9, 7))?;
        let instances = Len::counted(case.test.resident(1), 4);
        target.attach(case.test.render(COVER), Default::default()).draw(3, instances)?;
        let pick = PixelPick::new(target, case.test.resident(5), case.test.resident(3));
        let pick = case.test.add(pick)?;
        case.watch(pick.row())
    });
}
