//! Comparing with a CPU reference.

use std::fmt::Debug;

use bytemuck::{Pod, bytes_of};
use proptest::{
    strategy::Strategy,
    test_runner::{Config, RngSeed, TestRunner},
};

/// Panics at the first row whose bits differ. `case` should say how to rerun it.
#[track_caller]
pub fn assert_same<T: Pod + Debug>(got: &[T], want: &[T], case: impl Debug) {
    if let Some(row) = got.iter().zip(want).position(|(got, want)| bytes_of(got) != bytes_of(want)) {
        panic!("row {row} of {} is {:?}, not {:?}, in {case:?}", want.len(), got[row], want[row]);
    }
    assert_eq!(got.len(), want.len(), "the numbers of rows differ in {case:?}");
}

/// Panics at the first row that is further than `tolerance(row)` from `want`. NaN matches only NaN.
#[track_caller]
pub fn assert_close(got: &[f32], want: &[f64], tolerance: impl Fn(usize) -> f64, case: impl Debug) {
    assert_eq!(got.len(), want.len(), "the numbers of rows differ in {case:?}");
    for (row, (&got, &want)) in got.iter().zip(want).enumerate() {
        let (got, tolerance) = (f64::from(got), tolerance(row));
        let is_close = got == want || (got - want).abs() <= tolerance || (got.is_nan() && want.is_nan());
        assert!(is_close, "row {row} is {got}, not within {tolerance} of {want}, in {case:?}");
    }
}

/// Runs `test` on `cases` values of `strategy`, and panics with a shrunk failing one.
///
/// The seed is fixed. `GPU_TEST_SEED` sets another.
#[track_caller]
pub fn check<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let seed = seed();
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 24,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        test(value);
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("with GPU_TEST_SEED={seed}: {failure}");
    }
}

pub(crate) fn seed() -> u64 {
    std::env::var("GPU_TEST_SEED").map_or(1, |seed| seed.parse().expect("GPU_TEST_SEED must be a number"))
}

/// Prints what it makes if any assertion fails while it lives.
pub(crate) struct FailureNote<F: Fn() -> String>(pub F);

impl<F: Fn() -> String> Drop for FailureNote<F> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0());
        }
    }
}
