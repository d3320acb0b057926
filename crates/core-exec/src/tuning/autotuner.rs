//! Measurements of variants, and the choice that they suggest.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use crate::{Context, Error, Result, Timings, context::lock};

/// Learns which variant of an operation is fastest on one adapter. Clones share their samples.
///
/// Give it to [`Context::with_autotuner`], build and time a graph, and [`observe`](Self::observe) the
/// timings. Each graph built afterwards tries a variant that is still unmeasured, or else takes the
/// fastest. A compiled plan never changes. With the `serde` feature, the samples can be saved and loaded.
///
/// ```
/// # use {gpu_core_exec::{Autotuner, ChoiceReason, Context}, std::time::Duration};
/// # let gpu = Context::request_blocking()?;
/// let tuner = Autotuner::new(&gpu);
/// tuner.record("blur", "direct", 1000, Duration::from_micros(90))?;
/// tuner.record("blur", "tiled", 1000, Duration::from_micros(40))?;
/// let choice = tuner.select("blur", 600, &[("direct", true), ("tiled", true)])?;
/// assert_eq!((choice.variant, choice.reason), ("tiled", ChoiceReason::Calibrated));
/// # Ok::<(), gpu_core_exec::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Autotuner {
    pub(super) adapter: Arc<str>,
    pub(super) samples: Arc<Mutex<Samples>>,
    min_samples: u64,
}

/// By operation, variant and bucket.
pub(super) type Samples = BTreeMap<(String, String, u32), Moments>;

/// Running statistics, by Welford's method.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moments {
    pub count: u64,
    pub mean_size: f64,
    pub mean_ns: f64,
    /// The sum of squared distances from `mean_ns`.
    pub squares: f64,
}

impl Moments {
    pub fn deviation_ns(&self) -> f64 {
        (self.squares / (self.count.max(2) - 1) as f64).sqrt()
    }
}

/// The samples of one variant, for sizes from `2^bucket` up to twice that.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    /// The operation.
    pub operation: String,
    /// Its variant.
    pub variant: String,
    /// `floor(log2(size))`.
    pub bucket: u32,
    /// How many samples there are.
    pub samples: u64,
    /// Their mean size.
    pub mean_size: f64,
    /// Their mean duration.
    pub mean: Duration,
    /// The sample standard deviation of the durations; 0 for one sample.
    pub deviation: Duration,
}

/// A variant, and why it was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice<'a> {
    /// Its name.
    pub variant: &'a str,
    /// Why.
    pub reason: ChoiceReason,
}

/// Why a variant was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChoiceReason {
    /// It has too few samples of this size.
    Exploration,
    /// It is expected to be fastest.
    Calibrated,
    /// It comes first, and nothing has been measured.
    Fallback,
}

impl Autotuner {
    /// An autotuner for the adapter of `context`, which explores until each variant has one sample.
    pub fn new(context: &Context) -> Self {
        let info = context.device().adapter_info();
        let adapter =
            format!("{} ({:04x}:{:04x}, {})", info.name, info.vendor, info.device, info.backend.to_str());
        Self { adapter: adapter.into(), samples: Arc::default(), min_samples: 1 }
    }

    /// Explores until each variant has this many samples in a bucket. 0 turns exploring off.
    pub fn min_samples(self, min_samples: u64) -> Self {
        Self { min_samples, ..self }
    }

    /// The adapter's name, ids and backend. A profile is used only where these match.
    pub fn adapter(&self) -> &str {
        &self.adapter
    }

    /// Adds a sample. `size` must be at least 1.
    pub fn record(&self, operation: &str, variant: &str, size: u64, duration: Duration) -> Result<()> {
        let key = (operation.to_owned(), variant.to_owned(), bucket(operation, size)?);
        let mut samples = lock(&self.samples);
        let moments = samples.entry(key).or_default();
        let ns = duration.as_nanos() as f64;
        let distance = ns - moments.mean_ns;
        moments.count = moments.count.saturating_add(1);
        moments.mean_size += (size as f64 - moments.mean_size) / moments.count as f64;
        moments.mean_ns += distance / moments.count as f64;
        moments.squares += distance * (ns - moments.mean_ns);
        Ok(())
    }

    /// Adds a sample for each use of a variant that `timings` covers, and returns how many that was.
    ///
    /// A use's nodes are summed. One that has a skipped, untimed or GPU-conditional node gives no sample.
    pub fn observe(&self, timings: &Timings) -> usize {
        let recorded = timings.operations().into_iter().filter(|(operation, invocations, duration)| {
            let size = operation.size.unwrap_or(*invocations);
            operation
                .variant
                .as_ref()
                .is_some_and(|variant| self.record(&operation.name, variant, size, *duration).is_ok())
        });
        recorded.count()
    }

    /// Chooses among `candidates`, each a name and whether it is supported. `size` must be at least 1.
    ///
    /// It is the first with too few samples in this size's bucket. Failing that, it is the one with the
    /// least time for each row in its nearest measured bucket, and with no samples at all the first.
    pub fn select<'a>(
        &self,
        operation: &str,
        size: u64,
        candidates: &[(&'a str, bool)],
    ) -> Result<Choice<'a>> {
        let (names, bucket) = (super::supported(operation, candidates)?, bucket(operation, size)?);
        let samples = lock(&self.samples);
        let key = |variant: &str, bucket| (operation.to_owned(), variant.to_owned(), bucket);
        let count = |variant| samples.get(&key(variant, bucket)).map_or(0, |moments| moments.count);
        if let Some(variant) = names.iter().find(|variant| count(variant) < self.min_samples) {
            return Ok(Choice { variant, reason: ChoiceReason::Exploration });
        }
        let rates = names.iter().filter_map(|&variant| {
            let measured = samples.range(key(variant, 0)..=key(variant, u32::MAX));
            let (_, nearest) = measured.min_by_key(|((.., own), _)| own.abs_diff(bucket))?;
            Some((variant, nearest.mean_ns / nearest.mean_size))
        });
        Ok(match rates.min_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((variant, _)) => Choice { variant, reason: ChoiceReason::Calibrated },
            None => Choice { variant: names[0], reason: ChoiceReason::Fallback },
        })
    }

    /// All samples, sorted by operation, variant and bucket.
    pub fn measurements(&self) -> Vec<Measurement> {
        let duration = |ns: f64| Duration::from_nanos(ns.round() as u64);
        let measurement =
            |((operation, variant, bucket), moments): (&(String, String, u32), &Moments)| Measurement {
                operation: operation.clone(),
                variant: variant.clone(),
                bucket: *bucket,
                samples: moments.count,
                mean_size: moments.mean_size,
                mean: duration(moments.mean_ns),
                deviation: duration(moments.deviation_ns()),
            };
        lock(&self.samples).iter().map(measurement).collect()
    }
}

fn bucket(operation: &str, size: u64) -> Result<u32> {
    size.checked_ilog2().ok_or_else(|| Error::invalid(operation, "size", "is 0, but must be at least 1"))
}
