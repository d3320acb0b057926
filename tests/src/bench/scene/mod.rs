//! Grids, selection, hierarchies and scenes.

mod draws;
mod grid;
mod hierarchy;
#[path = "../../../../crates/primitives-scene/tests/scenes/reference.rs"]
mod reference;
mod selection;

use gpu_testkit::{bench::Case, random_word};

pub(super) const CASES: &[Case] = &[
    Case { op: "grid_binning", log2_sizes: &[24], run: grid::binning },
    Case { op: "grid_aggregation", log2_sizes: &[24], run: grid::aggregation },
    Case { op: "grid_index", log2_sizes: &[20, 24], run: grid::index },
    Case { op: "grid_query_one", log2_sizes: &[20, 24], run: |bench, n| grid::query(bench, n, 1) },
    Case { op: "grid_query_many", log2_sizes: &[20], run: |bench, n| grid::query(bench, n, n.div_ceil(16)) },
    Case { op: "point_filter", log2_sizes: &[24], run: grid::filter },
    Case { op: "visibility", log2_sizes: &[20, 24], run: selection::visibility },
    Case { op: "range_compaction_1%", log2_sizes: &[24], run: |bench, n| selection::ranges(bench, n, 100) },
    Case { op: "range_compaction_all", log2_sizes: &[24], run: |bench, n| selection::ranges(bench, n, 1) },
    Case { op: "range_compaction_partitioned", log2_sizes: &[24], run: selection::partitioned },
    Case { op: "chunked_scatter", log2_sizes: &[22], run: selection::scatter },
    Case { op: "text_selection", log2_sizes: &[24], run: selection::text },
    Case { op: "virtual_geometry", log2_sizes: &[20], run: selection::detail },
    Case { op: "hierarchy_layout", log2_sizes: &[24], run: hierarchy::layout },
    Case { op: "traversal_random", log2_sizes: &[20], run: |bench, n| hierarchy::traversal(bench, n, false) },
    Case { op: "traversal_hub", log2_sizes: &[20], run: |bench, n| hierarchy::traversal(bench, n, true) },
    Case { op: "ancestors", log2_sizes: &[24], run: |bench, n| hierarchy::ancestors(bench, n, false) },
    Case { op: "ancestors_chain", log2_sizes: &[20], run: |bench, n| hierarchy::ancestors(bench, n, true) },
    Case { op: "scene_draws", log2_sizes: &[20], run: |bench, n| draws::frame(bench, n, false) },
    Case { op: "scene_draws_and_groups", log2_sizes: &[20], run: |bench, n| draws::frame(bench, n, true) },
    Case { op: "region_pick", log2_sizes: &[20], run: draws::region_pick },
];

fn coins(seed: u64, n: u32) -> Vec<u32> {
    (0..n).map(|row| random_word(seed, row) & 1).collect()
}

/// Odd sixteenths within `side`: never on the edge of a unit cell, and exact in a distance.
fn points(seed: u64, n: u32, side: u32) -> Vec<[f32; 3]> {
    (0..n)
        .map(|row| [0, 1, 2].map(|k| (random_word(seed + k, row) % (8 * side)) as f32 / 8.0 + 0.0625))
        .collect()
}

/// The slab between x = 0 and x = `width`.
fn slab(width: f32) -> gpu_primitives_scene::Frustum {
    let planes = [0, 1].map(|far| if far == 0 { [1.0, 0.0, 0.0, 0.0] } else { [-1.0, 0.0, 0.0, width] });
    gpu_primitives_scene::Frustum { planes: std::array::from_fn(|k| planes[k % 2]) }
}
