//! Trees against their invariants, and queries against brute force.

mod building;
mod queries;
mod reference;

use gpu_primitives::{Builder, Rows};
use gpu_testkit::random_word;
use reference::Bounds;

/// Corners on a grid of quarters, so that shapes often touch and float arithmetic is exact.
fn grid_point(word: u32) -> [f32; 3] {
    [0, 6, 12].map(|shift| ((word >> shift) % 64) as f32 / 4.0 - 8.0)
}

/// A box on that grid; now and then a reversed one, or one that is not finite.
fn grid_box(word: u32) -> Bounds {
    let min = grid_point(word);
    let mut max = [0, 1, 2].map(|k| min[k] + ((word >> (18 + 3 * k)) % 8) as f32 / 4.0);
    if word >> 27 == 0 {
        max[word as usize % 2] = [f32::NAN, f32::INFINITY, -9.0][word as usize % 3];
    }
    [min, max]
}

fn grid_boxes(seed: u64, len: u32) -> Vec<Bounds> {
    (0..len).map(|row| grid_box(random_word(seed, row))).collect()
}

fn flattened(bounds: Bounds) -> Bounds {
    bounds.map(|[x, y, _]| [x, y, 0.0])
}

/// The first `D` components of each corner.
fn corners<const D: usize>(graph: &mut Builder, boxes: Rows<Bounds>) -> [Rows<[f32; D]>; 2] {
    [0, 12].map(|offset| graph.field(boxes, offset).unwrap())
}

fn uploaded<const D: usize>(graph: &mut Builder, boxes: &[Bounds]) -> [Rows<[f32; D]>; 2] {
    let boxes = graph.upload("boxes", boxes).unwrap();
    corners(graph, boxes)
}
