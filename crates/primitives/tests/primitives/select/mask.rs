//! Mask and BitMask.

use gpu_primitives::{BitMask, Error, Mask};
use gpu_testkit::{Harness, Shape, assert_same, fastest, random_u32, rules};

use super::{dry_test, flag, plainest};

#[test]
fn a_difference_follows_the_rules() {
    rules::check(|trial| {
        let [(a, in_a), (b, in_b)] = [70, 30].map(|percent| trial.column(|random| flag(random, percent)));
        let output = trial.output(trial.capacity());
        trial.add(Mask::difference([a, b]).output(output))?;
        trial.expect_in(output, in_a.iter().zip(in_b).map(|(&a, b)| u32::from(a != 0 && b == 0)).collect());
        Ok(())
    });
}

#[test]
fn each_combination_has_its_truth_table() {
    let mut test = Harness::new(fastest());
    let inputs =
        [1, 2, 4].map(|bit| test.input(&[0, 1, 2, 3, 4, 5, 6, 7].map(|row| row & bit), &Shape::packed()));
    let cases = [
        (Mask::and(inputs), [0, 0, 0, 0, 0, 0, 0, 1]),
        (Mask::or(inputs), [0, 1, 1, 1, 1, 1, 1, 1]),
        (Mask::xor(inputs), [0, 1, 1, 0, 1, 0, 0, 1]),
        (Mask::difference(inputs), [0, 1, 0, 0, 0, 0, 0, 0]),
        (Mask::not(inputs[1]), [1, 1, 0, 0, 1, 1, 0, 0]),
        (Mask::difference([inputs[2]]), [0, 0, 0, 0, 1, 1, 1, 1]),
    ];
    let masks = cases.clone().map(|(mask, _)| test.add(mask).and_then(|rows| test.export(rows)).unwrap());
    let run = test.run();
    assert_eq!(masks.map(|mask| run.read(mask)), cases.map(|(_, want)| want.to_vec()));
}

#[test]
fn there_may_be_more_inputs_than_bindings_and_one_may_be_the_output() {
    let columns: Vec<Vec<_>> =
        (0..41).map(|seed| random_u32(seed, 50).iter().map(|&x| flag(x, 50)).collect()).collect();
    let want: Vec<_> =
        (0..50).map(|row| columns.iter().filter(|own| own[row] != 0).count() as u32 % 2).collect();
    let mut test = Harness::new(plainest());
    let inputs: Vec<_> = columns.iter().map(|column| test.in_out(column, &Shape::packed())).collect();
    let output = test.add(Mask::xor(inputs.clone()).output(inputs[38])).unwrap();
    assert_same(&test.run().read(output), &want, "41 inputs");
}

#[test]
fn bits_follow_the_rules_from_any_first_bit() {
    rules::check(|trial| {
        let skipped = 32 + trial.capacity() % 32;
        let words = trial.random((skipped + trial.capacity()).div_ceil(32));
        let (packed, len) = (trial.table(&words), trial.length());
        let mask = trial.add(BitMask::new(packed, len).skip(skipped))?;
        let bits = skipped..skipped + trial.count();
        trial.expect(mask, bits.map(|bit| words[bit as usize / 32] >> (bit % 32) & 1).collect());
        Ok(())
    });
}

#[test]
fn mistakes_are_refused() {
    let mut test = dry_test();
    let [two, three] = [2, 3].map(|len| test.input(&vec![0u32; len], &Shape::packed()));
    assert!(matches!(test.add(Mask::and([])), Err(Error::Invalid { .. })));
    assert!(matches!(test.add(Mask::or([two, three])), Err(Error::LengthMismatch { .. })));
    assert!(matches!(test.add(Mask::not(three).output(two)), Err(Error::LengthMismatch { .. })));
    assert!(matches!(
        test.add(BitMask::new(two, 64).skip(1)),
        Err(Error::Limit { needed: 65, limit: 64, .. })
    ));
}
