//! Sorts.

use anyhow::Result;
use gpu_primitives::{BatchSort, Graph, SegmentedSort, Segments, Sort, SortKey};
use gpu_testkit::{
    bench::{Bench, Case, Outcome},
    random_word,
};

use crate::demo::{self, Camera};

pub(super) const CASES: &[Case] = &[
    Case { op: "frame", log2_sizes: &[20, 24], run: |bench, n| frame(bench, n, true) },
    Case { op: "frame_without_draw", log2_sizes: &[20, 24], run: |bench, n| frame(bench, n, false) },
    Case { op: "sort_keys", log2_sizes: &[27], run: |bench, n| keys(bench, n, uniform) },
    Case { op: "sort_keys_u64", log2_sizes: &[27], run: |bench, n| keys(bench, n, uniform_u64) },
    Case {
        op: "sort_pairs",
        log2_sizes: &[12, 16, 20, 24, 27],
        run: |bench, n| pairs(bench, n, None, uniform),
    },
    Case { op: "batch_sort_keys", log2_sizes: &[24], run: batches },
    Case { op: "sort_pairs_worst", log2_sizes: &[24], run: worst },
    // Depths and small signed numbers lie on both sides of a power of two, so their top bits all differ.
    Case {
        op: "sort_pairs_depths",
        log2_sizes: &[24],
        run: |bench, n| pairs(bench, n, None, |row| (1.3 + 3.4 * fraction(1, row)) as f32),
    },
    Case {
        op: "sort_pairs_around_zero",
        log2_sizes: &[24],
        run: |bench, n| pairs(bench, n, None, |row| uniform(row) as i32 >> 8),
    },
    Case { op: "sort_pairs_u64", log2_sizes: &[24], run: |bench, n| pairs(bench, n, None, uniform_u64) },
    Case {
        op: "segmented_sort_pairs_256",
        log2_sizes: &[27],
        run: |bench, n| pairs(bench, n, Some(256), uniform),
    },
    Case {
        op: "segmented_sort_pairs_8",
        log2_sizes: &[24],
        run: |bench, n| pairs(bench, n, Some(8), uniform),
    },
    Case {
        op: "segmented_sort_pairs_20000",
        log2_sizes: &[24],
        run: |bench, n| pairs(bench, n, Some(20_000), uniform),
    },
];

/// The cases that `sort_pairs_worst` is the slowest of.
pub(super) const SKEWED: &[Case] = &[
    Case { op: "sort_pairs_normal_f32", log2_sizes: &[24], run: |bench, n| pairs(bench, n, None, normal) },
    Case {
        op: "sort_pairs_zipf",
        log2_sizes: &[24],
        run: |bench, n| pairs(bench, n, None, |row| zipf(row, n)),
    },
    Case {
        op: "sort_pairs_16_distinct",
        log2_sizes: &[24],
        run: |bench, n| pairs(bench, n, None, |row| random_word(2, uniform(row) % 16)),
    },
    Case { op: "sort_pairs_equal", log2_sizes: &[24], run: |bench, n| pairs(bench, n, None, |_| uniform(0)) },
    Case { op: "sort_pairs_sorted", log2_sizes: &[24], run: |bench, n| pairs(bench, n, None, |row| row) },
    Case {
        op: "sort_pairs_reversed",
        log2_sizes: &[24],
        run: |bench, n| pairs(bench, n, None, |row| n - row),
    },
];

fn uniform(row: u32) -> u32 {
    random_word(1, row)
}

fn uniform_u64(row: u32) -> u64 {
    u64::from(random_word(2, row)) << 32 | u64::from(uniform(row))
}

fn fraction(seed: u64, row: u32) -> f64 {
    (f64::from(random_word(seed, row)) + 0.5) / 4_294_967_296.0
}

/// By the Box–Muller transform.
fn normal(row: u32) -> f32 {
    ((-2.0 * fraction(1, row).ln()).sqrt() * (std::f64::consts::TAU * fraction(2, row)).cos()) as f32
}

/// Rank `k` of `n` comes with a probability of about `1 / k`.
fn zipf(row: u32, n: u32) -> u32 {
    f64::from(n).powf(fraction(1, row)) as u32
}

fn worst(bench: &Bench, n: u32) -> Result<Outcome> {
    let mut slowest = Outcome { timing: Default::default(), is_right: true };
    for case in SKEWED {
        let Outcome { timing, is_right } = (case.run)(bench, n)?;
        bench.forget();
        slowest.is_right &= is_right;
        if timing.gpu_ms > slowest.timing.gpu_ms {
            slowest.timing = timing;
        }
    }
    Ok(slowest)
}

/// Whether `is_right` holds for every row, on all cores.
fn all_rows(n: u32, is_right: impl Fn(usize) -> bool + Sync) -> bool {
    let (n, parts) = (n as usize, std::thread::available_parallelism().map_or(1, usize::from));
    std::thread::scope(|scope| {
        let is_right = &is_right;
        let threads: Vec<_> = (0..parts)
            .map(|part| scope.spawn(move || (part * n / parts..(part + 1) * n / parts).all(is_right)))
            .collect();
        threads.into_iter().all(|thread| thread.join().unwrap_or(false))
    })
}

/// The result must ascend, and have the input's sum of hashes.
fn keys<K: SortKey + Ord + Into<u64> + Sync>(
    bench: &Bench,
    n: u32,
    key: impl Fn(u32) -> K,
) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, keys) = bench.input(&mut graph, "keys", || (0..n).map(key).collect())?;
    let sorted = graph.add(Sort::keys(rows))?.keys;
    let sorted = graph.export(sorted)?;
    bench.floor(2 * size_of_val(&keys[..]) as u64);
    let hash =
        |keys: &[K]| keys.iter().fold(0u64, |sum, &key| sum.wrapping_add(random_word(key.into(), 0).into()));
    bench.measure(graph, |plan| {
        let sorted = plan.read(sorted)?;
        Ok(sorted.is_sorted() && hash(&sorted) == *bench.keep("hash", || hash(&keys)))
    })
}

/// Four batches.
fn batches(bench: &Bench, n: u32) -> Result<Outcome> {
    let (mut graph, part) = (bench.graph(), n.div_ceil(4) as usize);
    let (rows, keys) = bench.input(&mut graph, "keys", || (0..n).map(uniform).collect())?;
    let output = graph.transient("sorted", n)?;
    graph.add(BatchSort::new(
        Sort::keys(rows).output_keys(output),
        keys.chunks(part).map(|batch| batch.len() as u32),
    ))?;
    bench.floor(8 * u64::from(n));
    bench.measure_rows(graph, output, || {
        let mut sorted = keys.to_vec();
        sorted.chunks_mut(part).for_each(<[u32]>::sort_unstable);
        sorted
    })
}

/// The values are the row numbers, so pairs of the input that strictly ascend are its stable sort.
fn pairs<K: SortKey + PartialOrd + Sync>(
    bench: &Bench,
    n: u32,
    segment_rows: Option<u32>,
    key: impl Fn(u32) -> K,
) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, keys) = bench.input(&mut graph, "keys", || (0..n).map(key).collect())?;
    let sort = Sort::pairs(rows, bench.input(&mut graph, "values", || (0..n).collect())?.0);
    let sorted = match segment_rows {
        None => graph.add(sort)?,
        Some(rows) => {
            let (offsets, _) = bench.input(&mut graph, "offsets", || {
                (0..=n.div_ceil(rows)).map(|segment| n.min(segment * rows)).collect()
            })?;
            graph.add(SegmentedSort::new(sort, Segments::Offsets(offsets)))?
        }
    };
    bench.floor(2 * u64::from(n) * (size_of::<K>() as u64 + 4));
    let (sorted_keys, sorted_values) = (graph.export(sorted.keys)?, graph.export(sorted.values)?);
    bench.measure(graph, |plan| {
        let (sorted, from, keys) = (plan.read(sorted_keys)?, plan.read(sorted_values)?, &keys[..]);
        let segment = |row: usize| row / segment_rows.unwrap_or(n) as usize;
        Ok(all_rows(n, |row| {
            let is_input = keys.get(from[row] as usize) == Some(&sorted[row])
                && segment(from[row] as usize) == segment(row);
            is_input
                && (row == 0
                    || (segment(row - 1), sorted[row - 1], from[row - 1])
                        < (segment(row), sorted[row], from[row]))
        }))
    })
}

/// The demo's frame on `n` points in a cube: cull, compact, sort back to front, and blend.
fn frame(bench: &Bench, n: u32, draws: bool) -> Result<Outcome> {
    let point = |row| demo::Point {
        position: [1, 2, 3].map(|seed| 2.0 * fraction(seed, row) as f32 - 1.0),
        color: 0,
    };
    let (mut graph, camera) = (Graph::new(&bench.gpu, "frame"), Camera::orbiting(0.0, n));
    let (rows, points) = bench.input(&mut graph, "points", || (0..n).map(point).collect())?;
    let order = if draws {
        demo::declare(&mut graph, rows)?.order
    } else {
        let uniform = graph.uniform("camera", |camera| *camera);
        let [_, order] = demo::cull_and_sort(&mut graph, rows, uniform)?;
        graph.export(order)?
    };
    bench.floor(u64::from(n) * size_of::<demo::Point>() as u64);
    bench.measure_with(graph, &camera, |plan| {
        let clip =
            |point: &demo::Point| camera.view_projection * glam::Vec3::from(point.position).extend(1.0);
        let is_inside = |clip: glam::Vec4| {
            let [x, y] = camera.point_radius;
            clip.x.abs() <= clip.w + x && clip.y.abs() <= clip.w + y && (0.0..=clip.w).contains(&clip.z)
        };
        // The two sides may round a point on the frustum's edge, or a depth, differently.
        let (order, inside) =
            (plan.read(order)?, points.iter().filter(|point| is_inside(clip(point))).count());
        let depths = order.iter().map(|&id| points.get(id as usize).map_or(f32::NAN, |point| clip(point).w));
        Ok(order.len().abs_diff(inside) <= 16 && depths.is_sorted_by(|far, near| *far >= near - 1e-5))
    })
}
