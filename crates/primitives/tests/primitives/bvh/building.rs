use gpu_primitives::{
    BvhTopology::{SourceOrder, Spatial},
    *,
};
use gpu_testkit::{
    Harness, POISON, Shape, assert_same, check, devices, fastest, noop, proptest::prelude::*, random_f32,
    rules::Rules,
};

use super::{
    corners, flattened, grid_box, grid_boxes,
    reference::{Bounds, check_tree},
    uploaded,
};

fn build<const D: usize>(boxes: &[Bounds], leaves: u32, topology: BvhTopology) -> (Vec<BvhNode>, Vec<u32>) {
    build_on::<D>(fastest(), boxes, leaves, topology)
}

/// Builds and checks a tree, and returns its nodes and ids.
fn build_on<const D: usize>(
    device: &Context,
    boxes: &[Bounds],
    leaves: u32,
    topology: BvhTopology,
) -> (Vec<BvhNode>, Vec<u32>) {
    let mut test = Harness::new(device);
    let [minima, maxima] = uploaded::<D>(&mut test, boxes);
    let tree = test.add(Bvh::new(minima, maxima).leaf_capacity(leaves).topology(topology)).unwrap();
    let (nodes, ids) = (test.export(tree.nodes).unwrap(), test.export(tree.ids).unwrap());
    let run = test.run();
    let (nodes, ids) = (run.read(nodes), run.read(ids));
    check_tree(&nodes, &ids, boxes, topology).unwrap();
    (nodes, ids)
}

/// Cubes of side `size` within `spread` of `centre`.
fn cloud(len: u32, centre: f32, spread: [f32; 3], size: f32) -> Vec<Bounds> {
    let cube =
        |random: &[f32]| [0.0, size].map(|end| [0, 1, 2].map(|k| centre + random[k] * spread[k] + end));
    random_f32(len.into(), 3 * len).chunks(3).map(cube).collect()
}

#[test]
fn builds_follow_the_rules() {
    Rules::new().most_rows(600).random_access().check(|trial| {
        let (boxes, host) = trial.column(grid_box);
        // Row 0 gets the id INVALID.
        let (source_ids, _) = trial.column_of((0..trial.capacity()).map(|row| !row).collect());
        let leaves = trial.list_capacity(trial.capacity()).next_power_of_two();
        let tree = BvhTree {
            nodes: trial.output(2 * leaves - 1),
            ids: trial.output(leaves),
            shape: trial.output(leaves),
            required: trial.output(1).first(),
            topology: SourceOrder,
        };
        let [minima, maxima] = [0, 12].map(|offset| trial.field::<[f32; 3], _>(boxes, offset));
        let list = trial.add(Bvh::new(minima?, maxima?).ids(source_ids).output(tree))?.leaves(trial)?;
        let (required, stored) = (trial.count(), trial.count().min(leaves));
        trial.expect_value(list.count, stored);
        trial.expect_value(list.overflow, u32::from(required > leaves));
        trial.expect_value(tree.required, required);
        let (nodes, ids) = (trial.watch(tree.nodes), trial.watch(tree.ids));
        trial.verify(move |seen| {
            let rows: Vec<_> =
                (0..).zip(seen.rows(ids)).map(|(slot, &id)| if slot < stored { !id } else { id }).collect();
            check_tree(seen.rows(nodes), &rows, &host, SourceOrder).unwrap();
        });
        Ok(())
    });
}

#[test]
fn trees_are_valid_around_tile_edges() {
    for len in [0, 1, 2, 3, 255, 256, 257, 513, 769, 1025] {
        let boxes = grid_boxes(1, len);
        build::<3>(&boxes, len.max(1), Spatial);
        build::<3>(&boxes, len.next_power_of_two(), SourceOrder);
    }
    check(12, (any::<u64>(), 1..1500u32, 1..1500u32), |(seed, len, leaves)| {
        let boxes: Vec<_> = grid_boxes(seed, len).into_iter().map(flattened).collect();
        build::<2>(&boxes, leaves, Spatial);
        build::<2>(&boxes, leaves.next_power_of_two(), SourceOrder);
    });
}

#[test]
fn a_tree_with_two_pyramid_passes_is_valid() {
    build::<3>(&cloud(200_003, 5.0, [1.0; 3], 0.02), 1 << 18, SourceOrder);
}

#[test]
fn the_least_device_builds_the_same_tree() {
    let boxes = grid_boxes(3, 500);
    let least = devices().into_iter().rfind(|device| device.name != "unknown width").unwrap_or(fastest());
    let [first, second] = [fastest(), least].map(|device| build_on::<3>(device, &boxes, 500, Spatial));
    assert_same(&first.0, &second.0, least);
    assert_same(&first.1, &second.1, least);
}

#[test]
fn bounds_keep_signed_zeros_subnormals_and_extremes() {
    let values = [0.0, -0.0, 1e-42, -1e-42, f32::MAX, -f32::MAX, 1.0];
    let boxes: Vec<_> = values.iter().flat_map(|&a| values.map(|b| [[a; 3], [b; 3]])).collect();
    build::<3>(&boxes, 49, Spatial);
    build::<3>(&[[[f32::NAN; 3]; 2]; 700], 700, Spatial);
}

#[test]
fn identical_boxes_make_a_balanced_tree() {
    let mut boxes = vec![[[0.0; 3], [1.0; 3]]; 1000];
    for depth in [10, 11] {
        let (nodes, ids) = build::<3>(&boxes, boxes.len() as u32, Spatial);
        assert_eq!(check_tree(&nodes, &ids, &boxes, Spatial), Ok(depth));
        boxes.push([[9.0; 3], [10.0; 3]]);
    }
}

/// How many nodes the first 500 boxes of a scene test, on average, as queries against all of it.
fn query_cost(boxes: &[Bounds]) -> u32 {
    let mut test = Harness::new(fastest());
    let [minima, maxima] = uploaded::<3>(&mut test, boxes);
    let tree = test.add(Bvh::new(minima, maxima)).unwrap();
    let [minima, maxima] = uploaded(&mut test, &boxes[..500]);
    let visited = test.add(BvhQuery::boxes(tree, minima, maxima)).unwrap().visited;
    let visited = test.export(visited).unwrap();
    test.run().read(visited).iter().sum::<u32>() / 500
}

#[test]
fn awkward_scenes_give_usable_trees() {
    let cluster = cloud(1500, 0.0, [1.0; 3], 0.01);
    let beside = |others: Vec<Bounds>| [cluster.clone(), others].concat();
    let alone = query_cost(&cluster);
    assert!(alone < 40, "a balanced tree would cost 23, but this one costs {alone}");
    for (name, scene) in [
        ("an outlier", beside(cloud(1, 1e9, [0.0; 3], 1.0))),
        ("outliers at both ends of the floats", beside([3e38, -3e38].map(|x| [[x; 3]; 2]).to_vec())),
        (
            "queries outside the frame",
            [cloud(500, -900.0, [90.0; 3], 1.0), cloud(1500, 0.0, [1e-3; 3], 1e-5)].concat(),
        ),
        ("a second cluster", beside(cloud(400, 1e7, [100.0; 3], 1.0))),
        ("NaN boxes", beside(vec![[[f32::NAN; 3]; 2]; 500])),
        ("a plane", cloud(1500, 3.0, [1.0, 0.0, 1.0], 0.001)),
        ("a slab", cloud(1500, 3.0, [0.01, 100.0, 9.0], 0.02)),
        ("a line", cloud(1500, 3.0, [0.0, 0.0, 1.0], 0.0)),
        ("a scene far from the origin", cloud(1500, 1e5, [10.0; 3], 0.1)),
        ("a tiny scene", cloud(1500, 0.0, [1e-30; 3], 1e-32)),
    ] {
        let cost = query_cost(&scene);
        assert!(2 * cost <= 3 * alone, "with {name} a query tests {cost} nodes, against {alone}");
    }
}

#[test]
fn refit_in_another_graph_keeps_the_shape() {
    for topology in [Spatial, SourceOrder] {
        let kept = BvhBuffers::<3>::new(fastest(), "tree", 2048, topology).unwrap();
        let step = |boxes: &[Bounds], is_refit: bool| {
            let mut test = Harness::new(fastest());
            let (tree, [minima, maxima]) =
                (kept.import(&mut test, "tree").unwrap(), uploaded(&mut test, boxes));
            match is_refit {
                true => test.add(BvhRefit::new(tree, minima, maxima)).unwrap(),
                false => test.add(Bvh::new(minima, maxima).output(tree)).unwrap(),
            };
            let run = test.run();
            (run.read(tree.nodes), run.read(tree.ids))
        };
        let children =
            |nodes: &[BvhNode]| nodes.iter().map(|node| [node.left, node.right]).collect::<Vec<_>>();
        let (built, ids) = step(&grid_boxes(1, 1900), false);
        // New rows have no leaf, and a leaf whose row is gone is empty.
        for len in [1900, 2000, 700] {
            let mut moved = grid_boxes(len.into(), len);
            let (nodes, same_ids) = step(&moved, true);
            moved.resize(1900, [[f32::NAN; 3]; 2]);
            check_tree(&nodes, &ids, &moved, topology).unwrap();
            assert_eq!((children(&nodes), &same_ids), (children(&built), &ids));
        }
    }
}

#[test]
fn segments_are_independent_trees_with_untouched_gaps() {
    let parts = prop::collection::vec((0..600u32, 0..400u32, prop_oneof![1..5u32, 1..500u32], 0..3u32), 1..9);
    check(
        12,
        (parts, prop_oneof![Just(Spatial), Just(SourceOrder)], 0..1200u32),
        |(parts, topology, count)| {
            let (mut segments, mut ends) = (Vec::new(), [0; 3]);
            for (source_offset, source_count, leaves, gap) in parts {
                let leaf_capacity = if topology == Spatial { leaves } else { leaves.next_power_of_two() };
                let [node_offset, leaf_offset, status_row] = ends.map(|end| end + gap);
                ends = [node_offset + 2 * leaf_capacity - 1, leaf_offset + leaf_capacity, status_row + 1];
                segments.insert(
                    0,
                    BvhSegment {
                        source_offset,
                        source_count,
                        leaf_capacity,
                        node_offset,
                        leaf_offset,
                        status_row,
                    },
                );
            }
            let (mut test, boxes) = (Harness::new(fastest()), grid_boxes(2, 1000));
            let input = test.input(&boxes, &Shape::offset()).with_count(test.resident(count));
            let [minima, maxima] = corners::<3>(&mut test, input);
            let shape = Shape::offset();
            let (nodes, ids, status) =
                (test.output(ends[0], &shape), test.output(ends[1], &shape), test.output(ends[2], &shape));
            test.add(
                SegmentedBvh::new(minima, maxima, &*segments).topology(topology).output(nodes, ids, status),
            )
            .unwrap();

            let run = test.run();
            let (mut nodes, mut ids, mut status) = (run.read(nodes), run.read(ids), run.read(status));
            for own in &segments {
                let source: Vec<_> = boxes
                    .iter()
                    .take(count as usize)
                    .skip(own.source_offset as usize)
                    .take(own.source_count as usize)
                    .copied()
                    .collect();
                let (leaves, required) = (own.leaf_capacity, source.len() as u32);
                let nodes: Vec<_> = nodes.drain(own.node_offset as usize..).collect();
                let ids: Vec<_> = ids.drain(own.leaf_offset as usize..).collect();
                let status: Vec<_> = status.drain(own.status_row as usize..).collect();
                let ((nodes, node_gap), (ids, id_gap)) =
                    (nodes.split_at(2 * leaves as usize - 1), ids.split_at(leaves as usize));
                check_tree(nodes, ids, &source, topology).unwrap();
                assert_eq!(status[0], [required.min(leaves), u32::from(required > leaves)]);
                let gaps = [bytemuck::cast_slice(node_gap), id_gap, status[1..].as_flattened()].concat();
                assert!(gaps.iter().all(|&word| word == POISON), "the gap after {own:?} was written");
            }
        },
    );
}

#[test]
fn a_tree_of_a_forest_answers_queries_with_its_own_ids() {
    let mut test = Harness::new(fastest());
    let [minima, maxima] = uploaded::<3>(&mut test, &[0.0, 1.0, 5.0, 1.0, 7.0].map(|x| [[x; 3]; 2]));
    let ids = test.upload("ids", &[10, 11, 12, 13, 14]).unwrap();
    let forest =
        test.add(SegmentedBvh::new(minima, maxima, BvhSegment::packed([2, 0, 3], Spatial)).ids(ids)).unwrap();
    let point = test.literal([1.0; 3]).row();
    let found = [0, 1, 2].map(|index| {
        let tree = forest.tree(&mut test, index).unwrap();
        let found = test.add(BvhQuery::points(tree, point)).unwrap().ids.rows;
        test.export(found).unwrap()
    });
    assert!(forest.tree(&mut test, 3).is_err());
    let run = test.run();
    assert_eq!(found.map(|ids| run.read(ids)), [vec![11], vec![], vec![13]]);
}

#[test]
fn dispatches_do_not_grow_with_the_segments() {
    let dispatches = [2, 4096].map(|trees| {
        let mut graph = Graph::<()>::new(&noop(&Capabilities::baseline()), "forest");
        let points = graph.input::<[f32; 2]>("points", 8192).unwrap();
        let segments = BvhSegment::packed(vec![8192 / trees; trees as usize], Spatial);
        let forest = graph.add(SegmentedBvh::new(points, points, segments)).unwrap();
        graph.export(forest.nodes).unwrap();
        graph.compile().unwrap().schedule().order().len()
    });
    assert_eq!(dispatches[0], dispatches[1]);
}

#[test]
fn mistakes_are_named() {
    let too_many = BvhBuffers::<3>::new(fastest(), "tree", u32::MAX, BvhTopology::Spatial).unwrap_err();
    assert!(too_many.to_string().contains("use fewer leaves"), "{too_many}");
    let mut graph = Graph::<()>::new(&noop(&Capabilities::baseline()), "mistakes");
    let (points, line) =
        (graph.input::<[f32; 3]>("points", 9).unwrap(), graph.input::<[f32; 1]>("line", 9).unwrap());
    let fewer = graph.slice(points, ..8).unwrap();
    let tree = BvhTree::persistent(&mut graph, "tree", 9, Spatial).unwrap();
    let inside = graph.field(tree.nodes, 0).unwrap();
    let (bvh, segments) = (Bvh::new(points, points), BvhSegment::packed([4, 5], Spatial));
    let with = |second| SegmentedBvh::new(points, points, [segments[0], second]);
    for (error, cause) in [
        (graph.add(bvh.clone().leaf_capacity(0)).err(), "at least one leaf"),
        (graph.add(bvh.clone().leaf_capacity(9).topology(SourceOrder)).err(), "power of two"),
        (graph.add(bvh.clone().leaf_capacity(u32::MAX)).err(), "bytes in one binding"),
        (graph.add(bvh.clone().leaf_capacity(8).output(tree)).err(), "another was asked for"),
        (graph.add(Bvh::new(points, fewer)).err(), "`maxima` has 8"),
        (graph.add(Bvh::new(line, line)).err(), "2 or 3"),
        (graph.add(BvhRefit::new(tree, inside, inside)).err(), "overlap"),
        (
            graph
                .add(BvhRefit::new(
                    BvhTree { shape: tree.shape.with_count(tree.required), ..tree },
                    points,
                    points,
                ))
                .err(),
            "no count",
        ),
        (
            graph.add(with(BvhSegment { node_offset: 6, ..segments[1] })).err(),
            "row 6 written by segments 0 and 1",
        ),
        (graph.add(with(BvhSegment { status_row: 0, ..segments[1] })).err(), "`status`"),
        (graph.add(with(BvhSegment { source_offset: u32::MAX, ..segments[1] })).err(), "but there are 9"),
        (
            graph.add(with(BvhSegment { leaf_capacity: u32::MAX, ..segments[1] })).err(),
            "bytes in one binding",
        ),
        (graph.add(BvhNearest::new(tree, points, 0)).err(), "at least one neighbour"),
        (graph.add(BvhNearest::new(tree, points, 65)).err(), "65 neighbours"),
        (graph.add(BvhQuery::boxes(tree, points, fewer)).err(), "`maxima` has 8"),
        (graph.add(BvhQuery::points(tree, points).mask(tree.ids)).err(), "overlap"),
    ] {
        let error = error.map(|error| error.to_string()).unwrap_or_default();
        assert!(error.contains(cause), "{error:?} does not say {cause:?}");
    }
    assert!(graph.add(SegmentedBvh::new(points, points, [])).is_ok());
}
