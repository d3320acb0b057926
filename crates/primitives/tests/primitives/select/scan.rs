//! Scan, ScanU64 and FlagOffsets.

use std::fmt::Debug;

use gpu_primitives::{Context, Error, FlagOffsets, Operator, Row, Rows, Scan, ScanU64};
use gpu_testkit::{
    Harness, Shape, assert_close, assert_same, devices, fastest, random_f32, random_u32, rules,
};

use super::{
    NO_CHANGE, affine, awkward_float, compose, composition, dry_test, flag, greatest, least, plainest,
    reference, stalling, tile_edges,
};

/// The prefixes and the total of the scan that `make` gives.
#[track_caller]
fn run<T: Row>(
    gpu: &Context,
    values: &[T],
    make: impl FnOnce(&mut Harness, Rows<T>) -> Scan<T>,
) -> (Vec<T>, T) {
    let mut test = Harness::new(gpu);
    let input = test.input(values, &Shape::offset());
    let output = test.output(input.capacity(), &Shape::offset());
    let scan = make(&mut test, input).output(output);
    let total = test.add(scan).unwrap().total;
    let total = test.export_value(total);
    let run = test.run();
    (run.read(output), run.value(total))
}

#[track_caller]
fn assert_scan<T: Row + Debug>(got: (Vec<T>, T), want: (Vec<T>, T), case: impl Debug) {
    assert_same(&got.0, &want.0, &case);
    assert_same(&[got.1], &[want.1], ("the total", case));
}

#[test]
fn a_sum_follows_the_rules() {
    rules::check(|trial| {
        let ((values, host), output) = (trial.column(|random| random), trial.output(trial.capacity()));
        let scanned = trial.add(Scan::sum(values).output(output))?;
        let (prefixes, total) = reference::scan(&host, &[], false, 0, u32::wrapping_add);
        trial.expect_in(output, prefixes);
        trial.expect_value(scanned.total, total);
        Ok(())
    });
}

#[test]
fn segments_with_an_operator_that_does_not_commute_follow_the_rules() {
    rules::check(|trial| {
        let (values, host) = trial.column(affine);
        // Short segments, and then one that runs through several tiles and chunks.
        let (capacity, random) = (trial.capacity(), trial.random(trial.capacity()));
        let starts =
            (0..).zip(random).map(|(row, x)| flag(x, if row < capacity / 4 { 9 } else { 0 })).collect();
        let (starts, host_starts) = trial.column_of(starts);
        let scanned = trial.add(Scan::new(values, composition()).segments(starts))?;
        let (prefixes, total) = reference::scan(&host, &host_starts, false, NO_CHANGE, compose);
        trial.expect(scanned.rows, prefixes);
        trial.expect_value(scanned.total, total);
        Ok(())
    });
}

#[test]
fn sums_are_right_around_tile_edges_at_any_subgroup_width() {
    for (device, values) in tile_edges() {
        let want = reference::scan(&values, &[], false, 0, u32::wrapping_add);
        assert_scan(run(device, &values, |_, rows| Scan::sum(rows)), want, (device, values.len()));
    }
}

#[test]
fn order_is_kept_around_tile_edges_at_any_subgroup_width() {
    for (device, random) in tile_edges().filter(|(_, random)| random.len() % 256 == 1) {
        let values: Vec<_> = random.into_iter().map(affine).collect();
        let got = run(device, &values, |_, rows| Scan::new(rows, composition()).inclusive());
        assert_scan(got, reference::scan(&values, &[], true, NO_CHANGE, compose), (device, values.len()));
    }
}

/// On a GPU, large inputs take this path by themselves.
#[test]
fn order_is_kept_while_the_next_tile_loads() {
    let values: Vec<_> = random_u32(10, 100_003).into_iter().map(affine).collect();
    let want = reference::scan(&values, &[], false, NO_CHANGE, compose);
    for (at, gpu) in [&stalling(), plainest()].into_iter().enumerate() {
        let gpu = gpu.with_tuning("look_back.few_rows", 0);
        assert_scan(run(&gpu, &values, |_, rows| Scan::new(rows, composition())), want.clone(), at);
    }
}

#[test]
fn integer_minima_and_maxima_compare_by_their_own_type() {
    // Values that drift, so that the running extreme keeps changing.
    let signed: Vec<_> = (0..).zip(random_u32(1, 20_000)).map(|(row, x)| (x as i32 >> 16) * row).collect();
    let unsigned: Vec<_> = signed.iter().map(|&x| x as u32 ^ 1 << 31).collect();
    let gpu = fastest();
    let want = reference::scan(&signed, &[], false, i32::MAX, i32::min);
    assert_scan(run(gpu, &signed, |_, rows| Scan::min(rows)), want, "i32 minima");
    let want = reference::scan(&unsigned, &[], true, 0, u32::max);
    assert_scan(run(gpu, &unsigned, |_, rows| Scan::max(rows).inclusive()), want, "u32 maxima");
    let want = reference::scan(&signed, &[], true, 0, i32::wrapping_add);
    assert_scan(run(gpu, &signed, |_, rows| Scan::sum(rows).inclusive()), want, "i32 sums");
}

#[test]
fn float_minima_and_maxima_skip_nan_and_order_the_zeros() {
    let start = [f32::NAN, 0.0, -0.0, 0.0, -f32::NAN];
    let values: Vec<_> =
        start.into_iter().chain(random_u32(2, 9000).into_iter().map(awkward_float)).collect();
    let want = reference::scan(&values, &[], true, f32::INFINITY, least);
    assert_scan(run(fastest(), &values, |_, rows| Scan::min(rows).inclusive()), want, "minima");

    let starts: Vec<_> = random_u32(3, 9005).into_iter().map(|random| flag(random, 30)).collect();
    let segmented = |test: &mut Harness, rows| {
        Scan::max(rows).inclusive().segments(test.input(&starts, &Shape::packed()))
    };
    let want = reference::scan(&values, &starts, true, f32::NEG_INFINITY, greatest);
    assert_scan(run(fastest(), &values, segmented), want, "maxima");
}

#[test]
fn float_sums_are_close_and_pass_on_infinity_and_nan() {
    let mut values = random_f32(4, 50_000);
    (values[40_000], values[45_000]) = (f32::INFINITY, f32::NEG_INFINITY);
    let wide: Vec<_> = values.iter().copied().map(f64::from).collect();
    let (want, _) = reference::scan(&wide, &[], false, 0.0, |a, b| a + b);
    let (got, total) = run(fastest(), &values, |_, rows| Scan::sum(rows));
    assert_close(&got, &want, |row| 1e-6 * row as f64, "sums");
    assert!(total.is_nan());
}

#[test]
fn the_widest_rows_are_scanned_in_order() {
    type Matrix = [[u32; 4]; 4];
    const PRODUCT: &str = "alias Matrix = array<vec4u, 4>;
        fn times(r: vec4u, b: Matrix) -> vec4u { return r.x * b[0] + r.y * b[1] + r.z * b[2] + r.w * b[3]; }
        fn combine(a: Matrix, b: Matrix) -> Matrix {
            return Matrix(times(a[0], b), times(a[1], b), times(a[2], b), times(a[3], b));
        }";
    fn matrix(entry: impl Fn(usize, usize) -> u32) -> Matrix {
        std::array::from_fn(|row| std::array::from_fn(|column| entry(row, column)))
    }
    let product = |a: Matrix, b: Matrix| {
        matrix(|row, column| (0..4).fold(0, |sum, k| a[row][k].wrapping_mul(b[k][column]).wrapping_add(sum)))
    };
    let unit = matrix(|row, column| u32::from(row == column));
    // An odd diagonal among even entries keeps every product invertible, so that none decays to zero.
    let invertible = |x: &[u32]| matrix(|row, column| x[4 * row + column] << 1 | unit[row][column]);
    let values: Vec<_> = random_u32(5, 16 * 200).chunks(16).map(invertible).collect();
    let got = run(fastest(), &values, |_, rows| Scan::new(rows, Operator::wgsl(PRODUCT, unit)));
    assert_scan(got, reference::scan(&values, &[], false, unit, product), "matrices");
}

#[test]
fn an_operator_can_have_parameters() {
    const CAPPED: &str = "fn map(a: u32, b: u32, most: u32) -> u32 { return min(a + b, most); }";
    let capped = |test: &mut Harness, rows| {
        let most = test.resident(7u32);
        Scan::new(rows, Operator::function(test.map(CAPPED).bind("most", most).function().unwrap(), 0))
    };
    assert_eq!(run(fastest(), &[3u32, 2, 4, 1], capped), (vec![0, 3, 5, 7], 7));
}

#[test]
fn a_scan_works_in_place_at_any_size() {
    for device in devices().into_iter().filter(|device| device.name != "unknown width") {
        for (len, cuts) in [(700, &[][..]), (40_000, &[3, 3, 25_000])] {
            let (mut test, values) = (Harness::new(device), random_u32(6, len));
            let rows = test.in_out(&values, &Shape::chunks(cuts));
            test.add(Scan::sum(rows).output(rows)).unwrap();
            let (want, _) = reference::scan(&values, &[], false, 0, u32::wrapping_add);
            assert_same(&test.run().read(rows), &want, (device, len));
        }
    }
}

#[test]
fn carries_cross_words_and_chunks_in_every_form_of_64_bit_sum() {
    let halves = [7, 8].map(|seed| random_u32(seed, 20_000));
    let values: Vec<_> = halves[0]
        .iter()
        .zip(&halves[1])
        .map(|(&low, &high)| u64::from(high) << 32 | u64::from(low))
        .collect();
    for is_inclusive in [true, false] {
        let mut test = Harness::new(fastest());
        let low = test.in_out(&halves[0], &Shape::chunks(&[5]));
        let high = test.in_out(&halves[1], &Shape::chunks(&[9000]));
        let scan = ScanU64::new(low, high);
        let words = test.add(if is_inclusive { scan } else { scan.exclusive().output(low, high) }).unwrap();
        let words = words.map(|rows| test.export(rows).unwrap());
        let (run, (want, _)) =
            (test.run(), reference::scan(&values, &[], is_inclusive, 0, u64::wrapping_add));
        for (rows, shift) in words.into_iter().zip([0, 32]) {
            let want: Vec<_> = want.iter().map(|sum| (sum >> shift) as u32).collect();
            assert_same(&run.read(rows), &want, (is_inclusive, shift));
        }
    }
    let signed = run(fastest(), &[-1i64, 1 << 40, -5], |_, rows| Scan::sum(rows));
    assert_eq!(signed, (vec![0, -1, (1 << 40) - 1], (1 << 40) - 6));
}

#[test]
fn flag_offsets_count_any_nonzero_word_once() {
    for (len, is_in_place) in [(0, false), (20_000, false), (20_000, true)] {
        let flags: Vec<_> = random_u32(9, len).into_iter().map(|random| flag(random, 40)).collect();
        let mut test = Harness::new(fastest());
        let input = test.in_out(&flags, &Shape::chunks(&[77]));
        let offsets = FlagOffsets::new(input);
        let offsets = test.add(if is_in_place { offsets.output(input) } else { offsets }).unwrap();
        let (rows, count) = (test.export(offsets.offsets).unwrap(), test.export_value(offsets.count));
        let ones: Vec<_> = flags.iter().map(|&flag| u32::from(flag != 0)).collect();
        let (run, want) = (test.run(), reference::scan(&ones, &[], false, 0, u32::wrapping_add));
        assert_scan((run.read(rows), run.value(count)), want, (len, is_in_place));
    }
}

#[test]
fn mistakes_are_refused() {
    let mut test = dry_test();
    let all = test.in_out(&[0u32; 50_000], &Shape::packed());
    let [front, back] = [0, 1].map(|start| test.slice(all, start..start + 49_999).unwrap());
    let too_wide = test.input(&[[0u32; 17]], &Shape::packed());
    assert!(matches!(test.add(Scan::sum(front).output(back)), Err(Error::Graph(_))));
    assert!(matches!(test.add(Scan::sum(all).output(back)), Err(Error::LengthMismatch { .. })));
    assert!(matches!(test.add(Scan::sum(all).segments(back)), Err(Error::LengthMismatch { .. })));
    assert!(matches!(test.add(ScanU64::new(all, back)), Err(Error::LengthMismatch { .. })));
    assert!(matches!(test.add(Scan::new(all, Operator::wgsl("fn combine(", 0))), Err(Error::Shader { .. })));
    assert!(matches!(test.add(Scan::new(too_wide, Operator::wgsl("", [0; 17]))), Err(Error::Limit { .. })));
}
