use std::time::Duration;

use gpu_core_exec::{Autotuner, ChoiceReason::*, Graph};

use super::{dry, message};

const BOTH: [(&str, bool); 3] = [("unsupported", false), ("first", true), ("second", true)];

fn tuner(samples: &[(&str, u64, u64)]) -> Autotuner {
    let tuner = Autotuner::new(&dry());
    samples.iter().for_each(|&(variant, size, ns)| {
        tuner.record("scan", variant, size, Duration::from_nanos(ns)).unwrap()
    });
    tuner
}

#[test]
fn selection_explores_and_then_takes_the_best_rate_of_the_nearest_bucket() {
    let select = |tuner: &Autotuner, size| {
        tuner.select("scan", size, &BOTH).map(|choice| (choice.variant, choice.reason)).unwrap()
    };
    let measured = tuner(&[
        ("first", 1000, 100),
        ("second", 600, 90),
        ("first", 1 << 20, 9000),
        ("second", 1 << 19, 2000),
        ("unsupported", 1000, 1),
    ]);
    assert_eq!(select(&measured, 512), ("first", Calibrated));
    assert_eq!(select(&measured, 1 << 20), ("second", Exploration));
    assert_eq!(select(&measured.clone().min_samples(2), 512), ("first", Exploration));
    assert_eq!(select(&measured.clone().min_samples(0), 1 << 30), ("second", Calibrated));
    assert_eq!(select(&tuner(&[("second", 8, 80), ("first", 8, 80)]), 8), ("first", Calibrated));
    assert_eq!(select(&tuner(&[]).min_samples(0), 8), ("first", Fallback));
    assert!(message(measured.select("scan", 8, &BOTH[..1])).contains("no supported variant"));
    assert!(
        measured.select("scan", 0, &BOTH).is_err()
            && measured.record("scan", "first", 0, Duration::ZERO).is_err()
    );
}

#[test]
fn a_bucket_keeps_means_and_the_sample_deviation() {
    let own = tuner(&[("first", 8, 100), ("first", 9, 200), ("first", 13, 300)]).measurements().remove(0);
    assert_eq!(
        (own.bucket, own.samples, own.mean_size, own.mean.as_nanos(), own.deviation.as_nanos()),
        (3, 3, 10.0, 200, 100)
    );
}

#[test]
fn a_builder_chooses_by_order_by_its_autotuner_or_as_a_test_forces() {
    let choose = |gpu| Graph::<()>::new(&gpu, "test").choose("scan", 8u32, &BOTH).unwrap();
    let tuned = dry().with_autotuner(&tuner(&[("first", 8, 2), ("second", 8, 1)]));
    assert_eq!(
        [dry(), tuned.clone(), tuned.with_tuning("scan.variant", 2)].map(choose),
        ["first", "second", "first"]
    );
}

#[cfg(feature = "serde")]
mod profiles {
    use gpu_core_exec::{Error, ProfileError};

    use super::*;

    /// As the first release wrote it. Never change it: users hold files like it.
    const VERSION_1: &str = include_str!("profile-v1.json");

    fn sample() -> Autotuner {
        tuner(&[("second \"é\"", 1 << 20, 2000), ("first", 8, 100), ("first", 9, 200), ("first", 13, 300)])
    }

    #[test]
    fn a_version_1_profile_and_a_fresh_one_load_the_same_samples() {
        for json in [VERSION_1, &sample().save(), &format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"))] {
            let loaded = tuner(&[("replaced", 1, 1)]);
            loaded.load(json).unwrap_or_else(|error| panic!("{error}\n{}", sample().save()));
            assert_eq!(loaded.measurements(), sample().measurements());
        }
    }

    #[test]
    fn a_damaged_newer_or_foreign_profile_is_reported_and_not_used() {
        let own = tuner(&[("own", 1, 1)]);
        let refusal = |tuner: &Autotuner, json: &str| match tuner.load(json) {
            Err(Error::Profile(error)) => error,
            other => panic!("{other:?} for {json:.200}"),
        };
        let truncated = (0..VERSION_1.trim_end().len())
            .step_by(7)
            .map(|len| VERSION_1.chars().take(len.saturating_sub(1)).collect());
        let others = [
            VERSION_1.replace("2000", "2001"),
            "[".repeat(100_000),
            " ".repeat(17 << 20),
            r#"{"version":0}"#.into(),
        ];
        for json in truncated.chain(others) {
            assert!(matches!(refusal(&own, &json), ProfileError::Damaged { .. }));
        }
        assert_eq!(
            refusal(&own, r#"{"version":99,"anything":[]}"#),
            ProfileError::Newer { found: 99, supported: 1 }
        );
        assert!(matches!(
            refusal(&Autotuner::new(gpu_testkit::fastest()), VERSION_1),
            ProfileError::Foreign { .. }
        ));
        assert_eq!(own.measurements().len(), 1);
    }
}

#[test]
fn a_tuning_constant_is_unread_until_a_clone_of_its_context_asks_for_it() {
    let context = gpu_testkit::noop(&gpu_core_exec::Capabilities::baseline());
    let tuned = context.with_tuning("tile", 7).with_tuning("tlie", 9);
    assert_eq!(tuned.unread_tuning(), ["tile", "tlie"]);
    assert_eq!(tuned.clone().tuning("tile", 1), 7);
    assert_eq!((tuned.unread_tuning(), context.tuning("tile", 1)), (vec!["tlie"], 1));
}
