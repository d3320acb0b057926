//! Reduction.

use gpu_primitives::{Context, Error, Graph, INVALID, Operator, Reduction, Row, Rows};
use gpu_testkit::{Harness, Shape, assert_close, assert_same, fastest, random_f32, random_u32, rules};

use super::{
    NO_CHANGE, affine, awkward_float, compose, composition, dry_test, flag, greatest, least, tile_edges,
};

#[track_caller]
fn value<T: Row, R: Row>(gpu: &Context, values: &[T], make: impl FnOnce(Rows<T>) -> Reduction<T, R>) -> R {
    let mut test = Harness::new(gpu);
    let (input, output) = (test.input(values, &Shape::offset()), test.output(1, &Shape::offset()));
    test.add(make(input).output(output)).unwrap();
    test.run().read(output)[0]
}

#[test]
fn a_masked_operator_that_does_not_commute_follows_the_rules() {
    rules::check(|trial| {
        let ((values, host), (mask, flags)) = (trial.column(affine), trial.column(|random| flag(random, 60)));
        let reduced = trial.add(Reduction::new(values, composition()).mask(mask))?;
        let kept = super::reference::compact(&host, &flags);
        trial.expect_value(reduced.count, kept.len() as u32);
        trial.expect_value(reduced.value, kept.into_iter().fold(NO_CHANGE, compose));
        Ok(())
    });
}

#[test]
fn sums_are_right_around_tile_edges_at_any_subgroup_width() {
    for (device, values) in tile_edges() {
        let want = values.iter().copied().fold(0, u32::wrapping_add);
        assert_eq!(value(device, &values, Reduction::sum), want, "{device:?}, {} rows", values.len());
    }
}

#[test]
fn wide_sums_do_not_wrap() {
    let unsigned = random_u32(1, 900);
    let signed: Vec<_> = unsigned.iter().map(|&x| (x | 1 << 31) as i32).chain([i32::MAX]).collect();
    let want = (unsigned.iter().copied().map(u64::from).sum(), signed.iter().copied().map(i64::from).sum());
    assert_eq!(
        (value(fastest(), &unsigned, Reduction::wide_sum), value(fastest(), &signed, Reduction::wide_sum)),
        want
    );
    assert_eq!(value(fastest(), &[u64::MAX, 1 << 32, 3], Reduction::sum), (1 << 32) + 2);
}

#[test]
fn a_float_sum_is_close_and_passes_on_infinity() {
    let mut values = random_f32(2, 100_000);
    for _ in 0..2 {
        let want = values.iter().copied().map(f64::from).sum();
        assert_close(&[value(fastest(), &values, Reduction::sum)], &[want], |_| 0.01, "the sum");
        values[77_777] = f32::NEG_INFINITY;
    }
}

#[test]
fn float_extremes_skip_nan_and_an_extent_skips_infinity_too() {
    let random: Vec<_> = random_u32(3, 900).into_iter().map(awkward_float).collect();
    for values in [&random[..], &[0.0, -0.0, f32::NAN], &[f32::NAN, f32::INFINITY], &[-f32::NAN]] {
        let ends = |values: &[f32]| {
            let all = values.iter().copied();
            [all.clone().fold(f32::INFINITY, least), all.fold(f32::NEG_INFINITY, greatest)]
        };
        let got = [Reduction::min, Reduction::max].map(|make| value(fastest(), values, make));
        assert_same(&got, &ends(values), values.len());
        let finite: Vec<_> = values.iter().copied().filter(|value| value.is_finite()).collect();
        let want = if finite.is_empty() { [0.0; 2] } else { ends(&finite) };
        assert_same(&value(fastest(), values, Reduction::extent), &want, values.len());
    }
}

#[test]
fn integer_extremes_reach_the_ends_of_their_type() {
    assert_eq!(value(fastest(), &[3, i32::MIN, i32::MAX, -4], Reduction::extent), [i32::MIN, i32::MAX]);
    assert_eq!(value(fastest(), &[i32::MAX], Reduction::extent), [i32::MAX; 2]);
    assert_eq!(value(fastest(), &[-7, -3, -9], Reduction::max), -3);
    assert_eq!(value(fastest(), &[u32::MAX; 2], Reduction::argmin), 0);
    assert_eq!(value::<i32, _>(fastest(), &[], Reduction::min), i32::MAX);
}

#[test]
fn the_lowest_row_wins_a_tie_in_any_chunk() {
    let mut values = vec![0.5f32; 30_000];
    for (row, value) in
        [(0, f32::NAN), (5, -9.0), (20_000, -2.0), (25_000, -2.0), (29_998, 4.0), (29_999, 4.0)]
    {
        values[row] = value;
    }
    let mut test = Harness::<u32>::with_parameters(fastest());
    let (input, hidden) =
        (test.input(&values, &Shape::chunks(&[9, 22_000])), test.uniform("hidden", |rows| *rows));
    let mask = test.map::<u32>("fn map(row: u32, hidden: u32) -> bool { return row >= hidden; }");
    let mask = mask.bind("hidden", hidden).over(input).lazy().unwrap();
    let winners = [Reduction::argmin, Reduction::argmax].map(|make| {
        let winner = test.add(make(input).mask(mask)).unwrap().value;
        test.export_value(winner)
    });
    let mut run = test.compile();
    for (hidden, want) in [(0, [5, 29_998]), (6, [20_000, 29_998]), (30_000, [INVALID; 2])] {
        run.again(&hidden);
        assert_eq!(winners.map(|winner| run.value(winner)), want, "with {hidden} rows hidden");
    }
}

#[test]
fn mistakes_are_refused() {
    let mut test = dry_test();
    let [values, short, none] = [50_000, 2, 0].map(|len| test.in_out(&vec![0u32; len], &Shape::packed()));
    assert!(matches!(test.add(Reduction::sum(values).mask(short)), Err(Error::LengthMismatch { .. })));
    assert!(matches!(test.add(Reduction::sum(values).output(none)), Err(Error::LengthMismatch { .. })));
    assert!(matches!(test.add(Reduction::sum(values).output(values)), Err(Error::Graph(_))));
}

#[test]
fn a_sum_past_the_default_binding_size_goes_by_pieces() {
    const LEN: u32 = (128 << 20) / 4 + 1;
    let device = super::plainest();
    let mut graph = Graph::<()>::new(device, "large");
    let ones = graph.upload("ones", &vec![1u32; LEN as usize]).unwrap();
    let sum = graph.add(Reduction::sum(ones)).and_then(|sum| graph.export(sum.value.row())).unwrap();
    let mut plan = graph.compile().unwrap();
    plan.submit(&()).unwrap();
    assert_eq!(plan.read(sum).unwrap(), [LEN]);
}

#[test]
fn each_word_has_its_own_operator() {
    let rows: Vec<_> = random_u32(8, 9001).into_iter().map(|x| [x, x >> 20, x, x | 1]).collect();
    let sum = Operator::saturating_sum;
    let operator = Operator::each_word([sum(), sum(), Operator::sum(), Operator::min()]);
    let mut test = Harness::new(fastest());
    let input = test.input(&rows, &Shape::packed());
    let total = test.add(Reduction::new(input, operator)).unwrap().value;
    let total = test.export_value(total);
    let want =
        rows.into_iter().reduce(|a, b| [u32::MAX, a[1] + b[1], a[2].wrapping_add(b[2]), a[3].min(b[3])]);
    assert_eq!(Some(test.run().value(total)), want);
}
