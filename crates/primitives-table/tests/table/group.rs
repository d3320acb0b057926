use gpu_primitives_table::{GroupAggregation, INVALID, Statistic};
use gpu_testkit::{Harness, Shape, assert_close, assert_same, check, fastest, proptest::prelude::*, rules};

use crate::{dry_graph, reference::group, refusal};

/// Multiples of 2^-20 below 2^23, whose sums `f64` holds exactly; and some NaN.
fn price(random: u32) -> f32 {
    if random.is_multiple_of(11) {
        f32::NAN
    } else {
        (random as i32 >> 8) as f32 / (1 << (random % 21)) as f32
    }
}

fn sums(keys: &[u32], values: &[f32], groups: u32) -> Vec<f32> {
    let add = |sum, value: f32| if value.is_nan() { sum } else { sum + f64::from(value) };
    group(keys, values, groups, 0.0, add).into_iter().map(|sum| sum as f32).collect()
}

#[test]
fn few_groups_follow_the_rules() {
    rules::check(|trial| {
        let (keys, host_keys) = trial.column(|random| random % 6);
        let (values, host_values) = trial.column(price);
        let (mask, host_mask) = trial.column(|random| random & 0x8100_0000);
        let output = trial.output(7);
        trial.add(GroupAggregation::new(keys, 5, Statistic::sum(values).output(output)).mask(mask))?;
        let kept: Vec<_> = host_keys
            .iter()
            .zip(host_mask)
            .map(|(&key, mask)| if mask != 0 { key } else { INVALID })
            .collect();
        trial.expect_in(output, sums(&kept, &host_values, 5));
        Ok(())
    });
}

/// On the `cramped` device these groups take several passes.
#[test]
fn many_groups_with_a_hot_one_follow_the_rules() {
    const GROUPS: u32 = 13_001;
    rules::check(|trial| {
        let (keys, host_keys) =
            trial.column(|random| if random < 1 << 31 { 77 } else { random % (GROUPS + 9) });
        let (values, host_values) = trial.column(|random| random as i32);
        let sums = trial.add(GroupAggregation::new(keys, GROUPS, Statistic::wide_sum(values)))?;
        trial.expect(sums, group(&host_keys, &host_values, GROUPS, 0, |sum, value| sum + i64::from(value)));
        Ok(())
    });
}

#[test]
fn integer_statistics_match_at_any_number_of_groups() {
    let groups = prop_oneof![1..40u32, 40..4000u32, 4000..20_000u32];
    check(6, (groups, 1..30_000u32, any::<u64>()), |(groups, len, seed)| {
        let keys: Vec<_> = gpu_testkit::random_u32(seed, len).iter().map(|key| key % groups).collect();
        let unsigned = gpu_testkit::random_u32(!seed, len);
        let signed: Vec<_> = unsigned.iter().map(|&value| value as i32).collect();
        // Half the cases split a middling number of groups over several passes, as many rows do.
        let mut test = Harness::new(&fastest().with_tuning("group.many_rows", seed as u32 % 2 * 30_000));
        let shape = Shape::offset();
        let (k, u, i) =
            (test.input(&keys, &shape), test.input(&unsigned, &shape), test.input(&signed, &shape));
        let wanted = (
            Statistic::count(),
            Statistic::sum(u),
            Statistic::min(i),
            Statistic::max(u),
            Statistic::mean(i),
            Statistic::mean(u),
        );
        let (count, sum, min, max, signed_mean, mean) =
            test.add(GroupAggregation::new(k, groups, wanted)).unwrap();
        let [count, sum, max] = [count, sum, max].map(|rows| test.export(rows).unwrap());
        let [signed_mean, mean] = [signed_mean, mean].map(|rows| test.export(rows).unwrap());
        let min = test.export(min).unwrap();
        let run = test.run();

        let counts = group(&keys, &keys, groups, 0u32, |count, _| count + 1);
        assert_same(&run.read(count), &counts, "count");
        assert_same(&run.read(sum), &group(&keys, &unsigned, groups, 0, u32::wrapping_add), "sum");
        assert_same(&run.read(min), &group(&keys, &signed, groups, i32::MAX, i32::min), "min");
        assert_same(&run.read(max), &group(&keys, &unsigned, groups, 0, u32::max), "max");
        for (rows, sums) in [
            (mean, group(&keys, &unsigned, groups, 0.0, |sum, value| sum + f64::from(value))),
            (signed_mean, group(&keys, &signed, groups, 0.0, |sum, value| sum + f64::from(value))),
        ] {
            let means: Vec<_> =
                sums.iter().zip(&counts).map(|(sum, &count)| sum / f64::from(count)).collect();
            assert_close(&run.read(rows), &means, |row| 1e-6 * means[row].abs(), "mean");
        }
    });
}

#[test]
fn float_statistics_are_exact_at_the_edges() {
    let (inf, nan, max, tiny) = (f32::INFINITY, f32::NAN, f32::MAX, f32::from_bits(1));
    let cycle: Vec<_> = [1e8, 1.0, -1e8, 0.3].into_iter().cycle().take(300_008).collect();
    let cycle_sum = 75_002.0 * (1.0 + f64::from(0.3f32));
    let half_step = f32::EPSILON / 2.0;
    // The values; their sum, minimum and maximum; their mean.
    let cases: &[(&[f32], [f32; 3], f64)] = &[
        (&[], [0.0, nan, nan], f64::NAN),
        (&[nan, -nan], [0.0, nan, nan], f64::NAN),
        (&[0.0, -0.0], [0.0, -0.0, 0.0], 0.0),
        (&[1.0, inf, nan], [inf, 1.0, inf], f64::INFINITY),
        (&[-inf, 1.0], [-inf, -inf, 1.0], f64::NEG_INFINITY),
        (&[-inf, inf], [nan, -inf, inf], f64::NAN),
        (&[max, max], [inf, max, max], max.into()),
        (&[max, max, -max, -max, -4.0 * tiny], [-4.0 * tiny, -max, max], (-tiny).into()),
        (&[1.0, half_step], [1.0, half_step, 1.0], 0.5),
        (&[1.0, half_step, tiny], [1.0 + f32::EPSILON, tiny, 1.0], 1.0 / 3.0),
        (&cycle, [cycle_sum as f32, -1e8, 1e8], cycle_sum / 300_008.0),
    ];
    let keys: Vec<_> = (0..).zip(cases).flat_map(|(key, case)| vec![key; case.0.len()]).collect();
    let values: Vec<_> = cases.iter().flat_map(|case| case.0).copied().collect();
    // The second takes windows, and the third the cache, copies of the totals and no sample.
    for (groups, many_rows) in [(cases.len() as u32, 0), (700, 0), (1100, u32::MAX)] {
        let mut test = Harness::new(&fastest().with_tuning("group.many_rows", many_rows));
        let (k, v) = (test.input(&keys, &Shape::offset()), test.input(&values, &Shape::offset()));
        let wanted = (
            Statistic::sum(v),
            Statistic::min(v),
            Statistic::max(v),
            Statistic::mean(v),
            Statistic::count_of(v),
        );
        let (sum, min, max, mean, count) = test.add(GroupAggregation::new(k, groups, wanted)).unwrap();
        let (columns, count) =
            ([sum, min, max, mean].map(|rows| test.export(rows).unwrap()), test.export(count).unwrap());
        let run = test.run();
        let ([sum, min, max, mean], count) = (columns.map(|rows| run.read(rows)), run.read(count));
        for (key, (values, want, want_mean)) in cases.iter().enumerate() {
            let one_nan = |value: f32| if value.is_nan() { nan } else { value };
            assert_same(&[sum[key], min[key], max[key]].map(one_nan), want, (groups, key));
            assert_close(&[mean[key]], &[*want_mean], |_| 1e-6 * want_mean.abs().min(1e39), (groups, key));
            assert_eq!(count[key] as usize, values.iter().filter(|value| !value.is_nan()).count());
        }
    }
}

/// Group `k` has values below 2^k. So some stay within the window, some overflow it, and some lie outside.
#[test]
fn float_sums_are_exact_however_far_apart_the_groups_are() {
    for (groups, spread) in [(2000, 20), (2000, 100), (30_000, 100)] {
        let random = gpu_testkit::random_u32(spread.into(), 100_003);
        let keys: Vec<_> = (0..100_003).map(|row| row % spread).collect();
        let whole =
            |(&key, &random): (&u32, &u32)| (i128::from(random as i32 >> 8) + (1 << 22)) << key >> 24 << 1;
        let values: Vec<_> = keys.iter().zip(&random).map(|row| whole(row) as f32).collect();
        let mut test = Harness::new(&fastest().with_tuning("group.many_rows", 0));
        let (k, v) = (test.input(&keys, &Shape::offset()), test.input(&values, &Shape::offset()));
        let sums = test.add(GroupAggregation::new(k, groups, Statistic::sum(v))).unwrap();
        let sums = test.export(sums).unwrap();
        let due = group(&keys, &values, groups, 0, |sum, value| sum + value as i128);
        assert_same(
            &test.run().read(sums),
            &due.iter().map(|&sum| sum as f32).collect::<Vec<_>>(),
            (groups, spread),
        );
    }
}

#[test]
fn mistakes_are_named() {
    let mut graph = dry_graph();
    let (keys, short) =
        (graph.upload("keys", &[0u32; 4]).unwrap(), graph.upload("short", &[0u32; 3]).unwrap());
    let count = Statistic::count;
    assert!(refusal(&mut graph, GroupAggregation::new(keys, 0, count())).contains("`groups` is 0"));
    assert!(refusal(&mut graph, GroupAggregation::new(keys, u32::MAX, count())).contains("limit"));
    assert!(
        refusal(&mut graph, GroupAggregation::new(keys, 2, Statistic::sum(short))).contains("`values` has 3")
    );
    assert!(
        refusal(&mut graph, GroupAggregation::new(keys, 4, count().output(short))).contains("`short` has 3")
    );
    assert!(refusal(&mut graph, GroupAggregation::new(keys, 4, count().output(keys))).contains("overlaps"));
}
