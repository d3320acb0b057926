//! Group aggregation.

use anyhow::Result;
use gpu_primitives_table::{GroupAggregation, Statistic};
use gpu_testkit::{
    bench::{Bench, Case, Outcome},
    random_u32,
};

use super::{LARGE, hash::bare_atomics, reference};

pub(in super::super) const CASES: &[Case] = &[
    Case { op: "group_sum_4", log2_sizes: LARGE, run: |bench, n| group_sum(bench, n, 4, false) },
    Case { op: "group_sum_1500", log2_sizes: LARGE, run: |bench, n| group_sum(bench, n, 1500, false) },
    Case { op: "group_sum_4m", log2_sizes: LARGE, run: |bench, n| group_sum(bench, n, n.div_ceil(4), false) },
    Case {
        op: "group_sum_4m_hot",
        log2_sizes: LARGE,
        run: |bench, n| group_sum(bench, n, n.div_ceil(4), true),
    },
    Case { op: "group_count_4", log2_sizes: LARGE, run: |bench, n| group_count(bench, n, 4) },
    Case { op: "group_count_4m", log2_sizes: LARGE, run: |bench, n| group_count(bench, n, n.div_ceil(4)) },
];

/// With `has_hot_group`, nine rows in ten have one key.
fn group_keys(n: u32, groups: u32, has_hot_group: bool) -> Vec<u32> {
    let key =
        |random: u32| if has_hot_group && random > u32::MAX / 10 { groups / 2 } else { random % groups };
    random_u32(1, n).into_iter().map(key).collect()
}

/// Few groups fit in workgroup memory, and one atomic a row would be slow on a hot one. So those stream.
fn group_bound(bench: &Bench, keys: &[u32], groups: u32, row_bytes: u64, has_hot_group: bool) -> Result<()> {
    if groups > 4096 && !has_hot_group {
        return bare_atomics(bench, "add", groups, keys);
    }
    bench.floor(row_bytes * keys.len() as u64 + 4 * u64::from(groups));
    Ok(())
}

fn group_sum(bench: &Bench, n: u32, groups: u32, has_hot_group: bool) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (keys, host_keys) = bench.input(&mut graph, "keys", || group_keys(n, groups, has_hot_group))?;
    // Multiples of 2^-23, so that their `f64` sums are exact too.
    let (values, host_values) = bench.input(&mut graph, "values", || gpu_testkit::random_f32(2, n))?;
    let sums = graph.add(GroupAggregation::new(keys, groups, Statistic::sum(values)))?;
    group_bound(bench, &host_keys, groups, 8, has_hot_group)?;
    bench.measure_rows(graph, sums, || {
        let sums =
            reference::group(&host_keys, &host_values, groups, 0.0, |sum, value| sum + f64::from(value));
        sums.into_iter().map(|sum| sum as f32).collect()
    })
}

fn group_count(bench: &Bench, n: u32, groups: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (keys, host_keys) = bench.input(&mut graph, "keys", || group_keys(n, groups, false))?;
    let counts = graph.add(GroupAggregation::new(keys, groups, Statistic::count()))?;
    group_bound(bench, &host_keys, groups, 4, false)?;
    bench.measure_rows(graph, counts, || {
        reference::group(&host_keys, &host_keys, groups, 0, |count, _| count + 1)
    })
}
