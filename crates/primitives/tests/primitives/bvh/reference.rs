//! What a tree must satisfy, and queries by brute force.

use gpu_primitives::{BvhHit, BvhNode, BvhTopology, INVALID};

/// A minimum and a maximum.
pub type Bounds = [[f32; 3]; 2];

const EMPTY: Bounds = [[f32::MAX; 3], [-f32::MAX; 3]];

pub fn is_box([min, max]: &Bounds) -> bool {
    (0..3).all(|k| min[k].is_finite() && max[k].is_finite() && min[k] <= max[k])
}

fn union(a: &BvhNode, b: &BvhNode) -> Bounds {
    [
        [0, 1, 2].map(|k| std::cmp::min_by(a.min[k], b.min[k], f32::total_cmp)),
        [0, 1, 2].map(|k| std::cmp::max_by(a.max[k], b.max[k], f32::total_cmp)),
    ]
}

/// Checks a tree whose leaves hold these `rows` of `boxes`, and returns its depth.
pub fn check_tree(
    nodes: &[BvhNode],
    rows: &[u32],
    boxes: &[Bounds],
    topology: BvhTopology,
) -> Result<u32, String> {
    let (leaves, stored) = (rows.len(), boxes.len().min(rows.len()));
    if nodes.len() != 2 * leaves - 1 {
        return Err(format!("{} nodes over {leaves} leaves", nodes.len()));
    }
    let (mut is_seen, mut slot, mut deepest) = (vec![false; stored], 0, 0);
    let mut pending = vec![(0, 0)];
    while let Some((index, depth)) = pending.pop() {
        let (node, at) = (nodes.get(index as usize).ok_or("a child is missing")?, index as usize);
        let (bounds, is_right) = if at + 1 < leaves {
            pending.extend([(node.right, depth + 1), (node.left, depth + 1)]);
            let children = nodes.get(node.left as usize).zip(nodes.get(node.right as usize));
            let is_heap = [node.left, node.right] == [2 * index + 1, 2 * index + 2];
            (children.map(|(a, b)| union(a, b)), depth < 90 && (is_heap || topology == BvhTopology::Spatial))
        } else {
            let row = rows[at + 1 - leaves];
            let is_due = match is_seen.get_mut(row as usize) {
                Some(is_seen) => slot < stored && !std::mem::replace(is_seen, true),
                None => slot >= stored && row == INVALID,
            };
            let is_placed = topology == BvhTopology::Spatial || slot >= stored || row as usize == slot;
            slot += 1;
            let bounds = boxes.get(row as usize).copied().filter(is_box).unwrap_or(EMPTY);
            (
                Some(bounds),
                is_due && is_placed && at + 2 == leaves + slot && node.left & node.right == INVALID,
            )
        };
        let bits = |bounds: Bounds| bounds.map(|corner| corner.map(f32::to_bits));
        if !is_right || bounds.map(bits) != Some(bits([node.min, node.max])) {
            return Err(format!(
                "node {at} of {leaves} leaves, at depth {depth}, is {node:?}; its bounds should be {bounds:?}"
            ));
        }
        deepest = deepest.max(depth);
    }
    if slot == leaves { Ok(deepest) } else { Err(format!("{slot} of {leaves} leaves are reached")) }
}

/// A query.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Box(Bounds),
    /// A centre and a radius.
    Ball([f32; 3], f32),
    /// An origin, a direction and a reach.
    Ray([f32; 3], [f32; 3], f32),
}

impl Shape {
    /// How far along the ray, or from the ball's centre, the shape meets `leaf`; 0 for a box.
    pub fn meets(&self, leaf: &Bounds) -> Option<f64> {
        let [min, max] = leaf.map(|corner| corner.map(f64::from));
        let is_finite = |vector: [f32; 3]| vector.iter().all(|x| x.is_finite());
        let found = match *self {
            Self::Box([low, high]) => (0..3)
                .all(|k| low[k] <= high[k] && low[k] <= leaf[1][k] && leaf[0][k] <= high[k])
                .then_some(0.0),
            Self::Ball(centre, radius) => {
                let gap =
                    |k: usize| (min[k] - f64::from(centre[k])).max(f64::from(centre[k]) - max[k]).max(0.0);
                let distance = (0..3).map(|k| gap(k).powi(2)).sum::<f64>().sqrt();
                (is_finite(centre) && distance <= radius.into()).then_some(distance)
            }
            Self::Ray(origin, direction, reach) => {
                let (mut entry, mut exit) = (0.0f64, f64::from(reach));
                for k in 0..3 {
                    let [a, b] = [min[k], max[k]].map(|side| side - f64::from(origin[k]));
                    if direction[k] != 0.0 {
                        let [a, b] = [a, b].map(|side| side / f64::from(direction[k]));
                        (entry, exit) = (entry.max(a.min(b)).abs(), exit.min(a.max(b)));
                    } else if a > 0.0 || b < 0.0 {
                        return None;
                    }
                }
                (is_finite(origin) && is_finite(direction) && reach >= 0.0 && entry <= exit).then_some(entry)
            }
        };
        found.filter(|_| is_box(leaf))
    }
}

/// The `k` nearest rows that `shape` meets.
pub fn nearest(boxes: &[Bounds], shape: Shape, k: usize) -> Vec<BvhHit> {
    let hit = |(id, leaf)| Some(BvhHit { id, distance: shape.meets(leaf)? as f32 });
    let mut hits: Vec<_> = (0..).zip(boxes).filter_map(hit).collect();
    if hits.len() > k {
        hits.select_nth_unstable_by_key(k, |hit| (hit.distance.to_bits(), hit.id));
    }
    hits.resize(k, BvhHit::NONE);
    hits.sort_by_key(|hit| (hit.distance.to_bits(), hit.id));
    hits
}
