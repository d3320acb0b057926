use gpu_primitives::*;
use gpu_testkit::{Harness, assert_same, fastest, random_u32, random_word, rules::Rules};

use super::{
    corners, flattened, grid_box, grid_boxes, grid_point,
    reference::{Bounds, Shape, nearest},
    uploaded,
};

/// A tree that was built earlier, with its leaves in slot order.
struct Scene<const D: usize> {
    kept: BvhBuffers<D>,
    boxes: Vec<Bounds>,
    ids: Vec<u32>,
}

impl<const D: usize> Scene<D> {
    fn new(boxes: Vec<Bounds>, leaves: u32, topology: BvhTopology) -> Self {
        let (kept, mut test) =
            (BvhBuffers::new(fastest(), "tree", leaves, topology).unwrap(), Harness::new(fastest()));
        let (tree, [minima, maxima]) = (kept.import(&mut test, "tree").unwrap(), uploaded(&mut test, &boxes));
        test.add(Bvh::new(minima, maxima).output(tree)).unwrap();
        Self { kept, boxes, ids: test.run().read(tree.ids) }
    }

    /// A graph with the tree in it. Batches of `busy` queries are sorted, and smaller ones are cut up.
    fn graph(&self, busy: u32) -> (Harness, BvhTree<D>) {
        let mut test = Harness::new(&fastest().with_tuning("bvh.busy_threads", busy));
        let tree = self.kept.import(&mut test, "tree").unwrap();
        (test, tree)
    }

    /// The tree as inputs of a trial, which may be on another device.
    fn copied(&self, graph: &mut Builder) -> Result<BvhTree<D>> {
        Ok(BvhTree {
            nodes: graph.upload("nodes", &fastest().read(&self.kept.nodes)?)?,
            ids: graph.upload("ids", &self.ids)?,
            shape: graph.transient("shape", self.ids.len() as u32)?,
            required: graph.literal(self.boxes.len() as u32),
            topology: BvhTopology::Spatial,
        })
    }

    /// The counts, the offsets and the ids.
    fn matches(&self, shapes: impl IntoIterator<Item = Shape>) -> [Vec<u32>; 3] {
        let (mut counts, mut offsets, mut ids) = (Vec::new(), vec![0], Vec::new());
        for shape in shapes {
            let meets =
                |&&id: &&u32| self.boxes.get(id as usize).and_then(|leaf| shape.meets(leaf)).is_some();
            ids.extend(self.ids.iter().filter(meets));
            counts.push(ids.len() as u32 - offsets[counts.len()]);
            offsets.push(ids.len() as u32);
        }
        [counts, offsets, ids]
    }
}

/// A direction whose inverse is exact, and that often runs along a face.
fn direction(word: u32) -> [f32; 3] {
    [18, 21, 24].map(|shift| [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0][(word >> shift) as usize % 8])
}

fn length(word: u32) -> f32 {
    [0.0, -0.0, -1.0, f32::NAN, f32::INFINITY]
        .get(word as usize >> 27)
        .copied()
        .unwrap_or((word % 13) as f32 / 4.0)
}

/// Columns of every kind of query, some of them malformed.
struct Columns<const D: usize> {
    corners: [Rows<[f32; D]>; 2],
    directions: Rows<[f32; D]>,
    lengths: Rows<f32>,
    host: Vec<(Bounds, [f32; 3], f32)>,
}

impl<const D: usize> Columns<D> {
    fn new(graph: &mut Builder, len: u32) -> Self {
        let query = |word| {
            let flat = |bounds| if D == 2 { flattened(bounds) } else { bounds };
            (flat(grid_box(word)), flat([direction(word); 2])[0], length(random_word(1, word)))
        };
        let host: Vec<_> = random_u32(7, len).into_iter().map(query).collect();
        Self {
            corners: uploaded(graph, &host.iter().map(|query| query.0).collect::<Vec<_>>()),
            directions: uploaded(graph, &host.iter().map(|query| [query.1; 2]).collect::<Vec<_>>())[0],
            lengths: graph.upload("lengths", &host.iter().map(|query| query.2).collect::<Vec<_>>()).unwrap(),
            host,
        }
    }

    fn shapes(&self, kind: &str) -> Vec<Shape> {
        let shape = |&(bounds, direction, length): &(Bounds, _, _)| match kind {
            "points" => Shape::Ball(bounds[1], 0.0),
            "boxes" => Shape::Box(bounds),
            "balls" => Shape::Ball(bounds[1], length),
            "rays" => Shape::Ray(bounds[1], direction, f32::INFINITY),
            _ => Shape::Ray(bounds[1], direction, length),
        };
        self.host.iter().map(shape).collect()
    }
}

fn check_shapes<const D: usize>(scene: &Scene<D>, busy: u32, is_listed: bool, kinds: &[&str]) {
    for &kind in kinds {
        let (mut test, tree) = scene.graph(busy);
        let columns = Columns::<D>::new(&mut test, 200);
        let (Columns { corners: [minima, points], directions, lengths, .. }, want) =
            (&columns, scene.matches(columns.shapes(kind)));
        let query = match kind {
            "points" => BvhQuery::points(tree, *points),
            "boxes" => BvhQuery::boxes(tree, *minima, *points),
            "balls" => BvhQuery::balls(tree, *points, *lengths),
            "rays" => BvhQuery::rays(tree, *points, *directions),
            _ => BvhQuery::segments(tree, *points, *directions, *lengths),
        };
        let found = test.add(query.capacity(want[2].len() as u32 + 1)).unwrap();
        let outputs = [found.counts, found.offsets, found.ids.rows];
        let outputs = outputs[..if is_listed { 3 } else { 1 }].iter().map(|&rows| test.export(rows).unwrap());
        let outputs: Vec<_> = outputs.collect();
        let run = test.run();
        assert!(want[2].len() > 20, "too few {kind} match");
        for (got, want) in outputs.into_iter().zip(&want) {
            assert_same(&run.read(got), want, (kind, D, busy));
        }
    }
}

#[test]
fn every_shape_matches_brute_force_in_slot_order() {
    let scene = Scene::<3>::new(grid_boxes(1, 1100), 1200, BvhTopology::Spatial);
    check_shapes(&scene, 300, false, &["points", "balls", "rays"]);
    let flat = grid_boxes(2, 500).into_iter().map(flattened).collect();
    check_shapes(&Scene::<2>::new(flat, 512, BvhTopology::SourceOrder), 1 << 12, true, &["segments"]);
}

#[test]
fn counted_queries_are_answered_in_order_when_sorted() {
    let scene = Scene::<3>::new(grid_boxes(1, 1100), 1100, BvhTopology::Spatial);
    let queries = grid_boxes(2, 200);
    for count in [150, 0] {
        let (mut test, tree) = scene.graph(100);
        let resident = test.resident(count);
        let [minima, maxima] = uploaded(&mut test, &queries).map(|rows| rows.with_count(resident));
        let found = test.add(BvhQuery::boxes(tree, minima, maxima).capacity(9999)).unwrap();
        let outputs = [found.counts, found.offsets, found.ids.rows].map(|rows| test.export(rows).unwrap());
        let run = test.run();
        let want = scene.matches(queries[..count as usize].iter().copied().map(Shape::Box));
        assert_eq!(outputs.map(|rows| run.read(rows)), want, "{count} queries");
    }
}

#[test]
fn queries_follow_the_rules() {
    let scene = Scene::<3>::new(grid_boxes(3, 40), 40, BvhTopology::Spatial);
    Rules::new().most_rows(3001).check(|trial| {
        let (boxes, host) = trial.column(grid_box);
        let [minima, maxima] = [0, 12].map(|offset| trial.field(boxes, offset));
        let (tree, capacity) = (scene.copied(trial)?, trial.list_capacity(trial.capacity() / 2));
        let output = trial.output(capacity);
        let found = trial.add(BvhQuery::boxes(tree, minima?, maxima?).output(output))?;
        let [counts, offsets, ids] = scene.matches(host.into_iter().map(Shape::Box));
        trial.expect(found.counts, counts);
        trial.expect(found.offsets, offsets);
        trial.expect_list(found.ids.rows, [found.ids.count, found.ids.required, found.ids.overflow], ids);
        Ok(())
    });
}

#[test]
fn a_mask_is_cleared_and_complete_when_the_list_overflows() {
    let scene = Scene::<3>::new(grid_boxes(3, 400), 400, BvhTopology::Spatial);
    let ((mut test, tree), queries) = (scene.graph(1 << 16), grid_boxes(4, 200));
    let ([minima, maxima], mask) =
        (uploaded(&mut test, &queries), test.output(300, &gpu_testkit::Shape::strided()));
    let overflow =
        test.add(BvhQuery::boxes(tree, minima, maxima).capacity(3).mask(mask)).unwrap().ids.overflow;
    let (overflow, [.., ids]) =
        (test.export_value(overflow), scene.matches(queries.into_iter().map(Shape::Box)));
    let run = test.run();
    assert_eq!(run.value(overflow), 1);
    assert_eq!(run.read(mask), (0..300).map(|id| u32::from(ids.contains(&id))).collect::<Vec<_>>());
}

/// The ids that one box meets, how many nodes it tests, and the overflow flag.
fn one_box(scene: &Scene<3>, busy: u32, bounds: Bounds) -> (Vec<u32>, u32, u32) {
    let (mut test, tree) = scene.graph(busy);
    let [minima, maxima] = uploaded(&mut test, &[bounds]);
    let found = test.add(BvhQuery::boxes(tree, minima, maxima)).unwrap();
    let outputs =
        [found.ids.rows, found.visited, found.ids.overflow.row()].map(|rows| test.export(rows).unwrap());
    let run = test.run();
    let [ids, visited, overflow] = outputs.map(|rows| run.read(rows));
    (ids, visited[0], overflow[0])
}

#[test]
fn identical_boxes_are_each_hit_once() {
    for (copies, others) in [(1000, 1), (1000, 0), (0, 0), (1, 0), (2, 0)] {
        let boxes = [vec![[[0.0; 3], [1.0; 3]]; copies], vec![[[9.0; 3], [10.0; 3]]; others]].concat();
        let scene = Scene::new(boxes, (copies + others).max(1) as u32, BvhTopology::Spatial);
        assert_eq!(one_box(&scene, 1 << 16, [[0.5; 3]; 2]).0, (0..copies as u32).collect::<Vec<_>>());
    }
}

#[test]
fn a_query_cut_into_parts_visits_the_same_nodes() {
    let scene = Scene::new(grid_boxes(4, 1100), 1000, BvhTopology::Spatial);
    let everything = [[f32::NEG_INFINITY; 3], [f32::INFINITY; 3]];
    for (bounds, visits) in
        [(everything, 1900..2000), ([[0.0; 3], [1.0; 3]], 20..200), ([[99.0; 3]; 2], 1..2)]
    {
        let (whole, [.., ids]) = (one_box(&scene, 1, bounds), scene.matches([Shape::Box(bounds)]));
        assert_eq!(whole, one_box(&scene, 1 << 16, bounds));
        assert_eq!((&whole.0, whole.2), (&ids, 1), "the tree overflowed, so every list does");
        assert!(visits.contains(&whole.1), "{} visits for {} hits", whole.1, ids.len());
    }
}

#[test]
fn a_deep_tree_loses_no_hit() {
    // Each box is half as far from the origin as the last, so each takes a level of its own.
    let spike =
        |row: i32| [[0.0; 3], [0, 1, 2].map(|k| if k == row % 3 { 0.5f32.powi(row / 3) } else { 0.0 })];
    let mut boxes: Vec<_> = (0..60).flat_map(|row| vec![spike(row); if row < 3 { 200 } else { 2 }]).collect();
    boxes.extend([[[0.0; 3]; 2]; 300]);
    let scene = Scene::<3>::new(boxes, 1014, BvhTopology::Spatial);
    let nodes = fastest().read(&scene.kept.nodes).unwrap();
    let depth = super::reference::check_tree(&nodes, &scene.ids, &scene.boxes, BvhTopology::Spatial).unwrap();
    assert!(depth > 20, "the tree is only {depth} deep");
    assert_eq!(one_box(&scene, 1, [[0.0; 3]; 2]).0, scene.ids);
}

#[test]
fn garbage_nodes_do_not_hang_a_query() {
    let (mut test, words) = (Harness::new(fastest()), random_u32(1, 2 * 127));
    let node =
        |pair: &[u32]| BvhNode { min: [0.0; 3], left: pair[0] % 64, max: [1.0; 3], right: pair[1] % 140 };
    let nodes = test.upload("nodes", &words.chunks(2).map(node).collect::<Vec<_>>()).unwrap();
    let tree =
        BvhTree { nodes, ..BvhTree::<3>::persistent(&mut test, "tree", 64, BvhTopology::Spatial).unwrap() };
    let [minima, maxima] = uploaded(&mut test, &[[[0.5; 3]; 2]; 3]);
    let counts = test.add(BvhQuery::boxes(tree, minima, maxima)).unwrap().counts;
    let hits = test.add(BvhNearest::new(tree, minima, 1)).unwrap();
    let (counts, hits) = (test.export(counts).unwrap(), test.export(hits).unwrap());
    let run = test.run();
    assert_eq!((run.read(counts).len(), run.read(hits).len()), (3, 3));
}

#[track_caller]
fn assert_hits(got: &[BvhHit], want: &[BvhHit]) {
    let is_close = |(got, want): (&BvhHit, &BvhHit)| {
        got == want || got.id == want.id && (got.distance - want.distance).abs() <= 1e-6 * want.distance
    };
    assert_eq!(got.len(), want.len());
    assert_eq!(got.iter().zip(want).enumerate().find(|(_, pair)| !is_close(*pair)), None);
}

#[test]
fn rays_and_neighbours_match_brute_force() {
    let scene = Scene::<3>::new(grid_boxes(5, 1100), 1100, BvhTopology::Spatial);
    let (mut test, tree) = scene.graph(100);
    let mut columns = Columns::<3>::new(&mut test, 200);
    let Columns { corners: [_, points], directions, lengths, .. } = columns;
    let rays = BvhRaycast::new(tree, points, directions).within(lengths);
    let outputs =
        [test.add(rays.clone()), test.add(rays.any_hit()), test.add(BvhNearest::new(tree, points, 5))];
    let outputs = outputs.map(|hits| test.export(hits.unwrap()).unwrap());
    let run = test.run();
    let [first, any, neighbours] = outputs.map(|hits| run.read(hits));

    let rays = columns.shapes("segments");
    assert_hits(&first, &rays.iter().flat_map(|&ray| nearest(&scene.boxes, ray, 1)).collect::<Vec<_>>());
    for ((ray, first), any) in rays.iter().zip(first).zip(any) {
        let distance = scene.boxes.get(any.id as usize).and_then(|leaf| ray.meets(leaf));
        assert_eq!(distance, (first != BvhHit::NONE).then_some(any.distance.into()), "{ray:?}");
    }
    columns.host.iter_mut().for_each(|query| query.2 = f32::INFINITY);
    assert_hits(
        &neighbours,
        &columns
            .shapes("balls")
            .into_iter()
            .flat_map(|ball| nearest(&scene.boxes, ball, 5))
            .collect::<Vec<_>>(),
    );
}

#[test]
fn neighbours_follow_the_rules() {
    let scene = Scene::<3>::new(grid_boxes(6, 40), 50, BvhTopology::Spatial);
    Rules::new().most_rows(3001).check(|trial| {
        let ((points, host), (radii, host_radii)) =
            (trial.column(grid_point), trial.column(|word| (word % 8) as f32 + 0.1));
        let (tree, output) = (scene.copied(trial)?, trial.output(3 * trial.capacity()));
        let hits = trial.add(BvhNearest::new(tree, points, 3).within(radii).output(output))?;
        let balls = host.into_iter().zip(host_radii).map(|(point, radius)| Shape::Ball(point, radius));
        let (hits, want) =
            (trial.watch(hits), balls.flat_map(|ball| nearest(&scene.boxes, ball, 3)).collect::<Vec<_>>());
        trial.verify(move |seen| assert_hits(seen.rows(hits), &want));
        Ok(())
    });
}

#[test]
fn a_leaf_test_can_skip_leaves_at_any_scale() {
    const OTHERS: &str = r#"
        {{ table("points", "vec2f") }}
        fn map(id: u32, query: u32, point: vec2f) -> f32 {
            return select(abs(load_points(id).x - point.x), -1.0, id == query);
        }
    "#;
    let mut test = Harness::new(fastest());
    let boxes = test.upload("boxes", &[0.0f32, 1e-30, 3.0, 3e30].map(|x| [[x, 0.0, 0.0]; 2])).unwrap();
    let [points, _] = corners::<2>(&mut test, boxes);
    let tree = test.add(Bvh::new(points, points).topology(BvhTopology::SourceOrder)).unwrap();
    let others = test.map::<f32>(OTHERS).bind("points", points).function().unwrap();
    let hits = test.add(BvhNearest::new(tree, points, 1).leaf_test(others)).unwrap();
    let hits = test.export(hits).unwrap();
    let want = [(1, 1e-30), (0, 1e-30), (0, 3.0), (0, 3e30)].map(|(id, distance)| BvhHit { id, distance });
    assert_hits(&test.run().read(hits), &want);
}
