//! Group aggregation.

use anyhow::Result;
use gpu_primitives_table::{GroupAggregation, Statistic};
use gpu_testkit::{
    bench::{Bench, Case, Outcome},
    random_f32, random_u32,
};

use super::{LARGE, hash::bare_atomics, reference};

pub(in super::super) const CASES: &[Case] = &[
    Case { op: "group_sum_4", log2_sizes: LARGE, run: |bench, n| sum(bench, n, 4, Keys::Random) },
    Case { op: "group_sum_1500", log2_sizes: LARGE, run: |bench, n| sum(bench, n, 1500, Keys::Random) },
    Case {
        op: "group_sum_4m",
        log2_sizes: LARGE,
        run: |bench, n| sum(bench, n, n.div_ceil(4), Keys::Random),
    },
    Case {
        op: "group_sum_4m_hot",
        log2_sizes: LARGE,
        run: |bench, n| sum(bench, n, n.div_ceil(4), Keys::Hot),
    },
    Case {
        op: "group_sum_4m_zipf",
        log2_sizes: LARGE,
        run: |bench, n| sum(bench, n, n.div_ceil(4), Keys::Zipf),
    },
    Case {
        op: "group_sum_sorted",
        log2_sizes: LARGE,
        run: |bench, n| sum(bench, n, n.div_ceil(256), Keys::Sorted),
    },
    Case { op: "group_count_4", log2_sizes: LARGE, run: |bench, n| count(bench, n, 4) },
    Case { op: "group_count_4m", log2_sizes: LARGE, run: |bench, n| count(bench, n, n.div_ceil(4)) },
];

#[derive(Clone, Copy, PartialEq)]
enum Keys {
    Random,
    /// Nine rows in ten have one key.
    Hot,
    /// Key `k` has a share of about 1 / `k`.
    Zipf,
    Sorted,
}

impl Keys {
    fn column(self, n: u32, groups: u32) -> Vec<u32> {
        let key = |(row, random): (u64, u32)| match self {
            Self::Hot if random > u32::MAX / 10 => groups / 2,
            Self::Random | Self::Hot => random % groups,
            Self::Zipf => (f64::from(groups).powf(f64::from(random) / 2f64.powi(32)) - 1.0) as u32,
            Self::Sorted => (row * u64::from(groups) / u64::from(n)) as u32,
        };
        (0..).zip(random_u32(1, n)).map(key).collect()
    }

    /// Few groups fit in workgroup memory, and one atomic a row would be slow on skewed ones. So those stream.
    fn bound(self, bench: &Bench, keys: &[u32], groups: u32, row_bytes: u64) -> Result<()> {
        if groups > 4096 && self == Self::Random {
            return bare_atomics(bench, "add", groups, keys);
        }
        bench.floor(row_bytes * keys.len() as u64 + 4 * u64::from(groups));
        Ok(())
    }
}

/// Products of two uniform numbers, so that small ones use all their bits too.
fn products(n: u32) -> Vec<f32> {
    random_f32(2, n).into_iter().zip(random_f32(3, n)).map(|(a, b)| a * b).collect()
}

/// Each is a whole number of these.
const UNIT: f64 = 1.0 / (1u128 << 80) as f64;

fn sum(bench: &Bench, n: u32, groups: u32, kind: Keys) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (keys, host_keys) = bench.input(&mut graph, "keys", || kind.column(n, groups))?;
    let (values, host_values) = bench.input(&mut graph, "values", || products(n))?;
    let sums = graph.add(GroupAggregation::new(keys, groups, Statistic::sum(values)))?;
    kind.bound(bench, &host_keys, groups, 8)?;
    bench.measure_rows(graph, sums, || {
        let add = |sum, value| sum + (f64::from(value) / UNIT) as i128;
        let sums = reference::group(&host_keys, &host_values, groups, 0, add);
        sums.into_iter().map(|sum| sum as f32 * UNIT as f32).collect()
    })
}

fn count(bench: &Bench, n: u32, groups: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (keys, host_keys) = bench.input(&mut graph, "keys", || Keys::Random.column(n, groups))?;
    let counts = graph.add(GroupAggregation::new(keys, groups, Statistic::count()))?;
    Keys::Random.bound(bench, &host_keys, groups, 4)?;
    bench.measure_rows(graph, counts, || {
        reference::group(&host_keys, &host_keys, groups, 0, |count, _| count + 1)
    })
}
