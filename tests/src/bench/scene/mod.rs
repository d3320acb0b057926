//! Grids, selection, hierarchies and scenes.
//!
//! `--tune case.percent=1` and `--tune case.size=5` change the data of many cases. Give one value
//! a run, since inputs are kept.

mod bare;
mod draws;
mod grid;
mod hierarchy;
mod host;
mod picking;
#[path = "../../../../crates/primitives-scene/tests/scenes/reference.rs"]
mod reference;
mod selection;

use anyhow::Result;
use gpu_primitives_scene::Rows;
use gpu_testkit::{
    bench::{Bench, Case, Outcome},
    random_word,
};

/// Those that end in `_wall` give wall-clock time in place of GPU time.
pub(super) const CASES: &[Case] = &[
    Case { op: "grid_binning", log2_sizes: &[26], run: grid::binning },
    Case { op: "grid_aggregation", log2_sizes: &[26], run: grid::aggregation },
    Case { op: "grid_index", log2_sizes: &[20, 24], run: grid::index },
    Case { op: "grid_query_one", log2_sizes: &[20, 24], run: |bench, n| grid::query(bench, n, 1) },
    Case { op: "grid_query_many", log2_sizes: &[23], run: |bench, n| grid::query(bench, n, n.div_ceil(16)) },
    Case { op: "point_filter", log2_sizes: &[26], run: grid::filter },
    Case { op: "visibility", log2_sizes: &[20, 26], run: selection::visibility },
    Case { op: "range_compaction_1%", log2_sizes: &[26], run: |bench, n| selection::ranges(bench, n, 100) },
    Case { op: "range_compaction_all", log2_sizes: &[27], run: |bench, n| selection::ranges(bench, n, 1) },
    Case { op: "range_compaction_partitioned", log2_sizes: &[27], run: selection::partitioned },
    Case { op: "chunked_scatter", log2_sizes: &[24], run: selection::scatter },
    Case { op: "text_selection", log2_sizes: &[26], run: selection::text },
    Case { op: "virtual_geometry", log2_sizes: &[20, 25, 26], run: selection::detail },
    Case { op: "hierarchy_layout", log2_sizes: &[26], run: |bench, n| hierarchy::layout(bench, n, false) },
    Case {
        op: "hierarchy_layout_ragged",
        log2_sizes: &[26],
        run: |bench, n| hierarchy::layout(bench, n, true),
    },
    Case {
        op: "traversal_random",
        log2_sizes: &[20, 22],
        run: |bench, n| hierarchy::traversal(bench, n, false),
    },
    Case { op: "traversal_hub", log2_sizes: &[20, 24], run: |bench, n| hierarchy::traversal(bench, n, true) },
    Case { op: "ancestors", log2_sizes: &[26], run: |bench, n| hierarchy::ancestors(bench, n, false) },
    Case { op: "ancestors_chain", log2_sizes: &[24], run: |bench, n| hierarchy::ancestors(bench, n, true) },
    Case { op: "scene_draws", log2_sizes: &[20, 23], run: |bench, n| draws::frame(bench, n, false) },
    Case { op: "scene_draws_and_groups", log2_sizes: &[20], run: |bench, n| draws::frame(bench, n, true) },
    Case { op: "scene_groups", log2_sizes: &[23], run: draws::groups },
    Case { op: "picking_target", log2_sizes: &[24], run: picking::target },
    Case { op: "region_pick", log2_sizes: &[21, 26], run: picking::region },
    Case { op: "scene_upload_wall", log2_sizes: &[20], run: host::upload },
    Case { op: "scene_from_hierarchy_wall", log2_sizes: &[20], run: host::from_hierarchy },
    Case { op: "scene_from_batches_wall", log2_sizes: &[20], run: host::from_batches },
    Case { op: "scene_patch_1%_wall", log2_sizes: &[20], run: host::patch },
];

/// Times a case that must read `input_bytes`, and write the rows that `expected` gives.
fn measure_stream<T: gpu_primitives_scene::Row + PartialEq>(
    bench: &Bench,
    graph: gpu_primitives_scene::Graph,
    input_bytes: u64,
    output: Rows<T>,
    expected: impl FnOnce() -> Vec<T>,
) -> Result<Outcome> {
    let expected = bench.keep("expected", expected);
    bench.floor(input_bytes + bytes(&expected));
    bench.measure_rows(graph, output, || expected.to_vec())
}

fn bytes<T>(rows: &[T]) -> u64 {
    size_of_val(rows) as u64
}

fn coins(seed: u64, n: u32) -> Vec<u32> {
    (0..n).map(|row| random_word(seed, row) & 1).collect()
}

/// Flags of which `percent` in a hundred are set.
fn chances(seed: u64, n: u32, percent: u32) -> Vec<u32> {
    (0..n).map(|row| u32::from(random_word(seed, row) % 100 < percent)).collect()
}

/// The percentage of rows that a case keeps: `usual`, or the tuning constant `case.percent`.
fn percent(bench: &Bench, usual: u32) -> u32 {
    bench.gpu.tuning("case.percent", usual).min(100)
}

/// The size of a case's ranges, families or the like: `usual`, or the tuning constant `case.size`.
fn part_size(bench: &Bench, usual: u32) -> u32 {
    bench.gpu.tuning("case.size", usual).max(1)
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
