//! Histograms, searches, runs and segments.

use std::ops::RangeInclusive;

/// How often each of `bins` bins occurs.
pub fn count(indices: impl IntoIterator<Item = Option<u32>>, bins: u32) -> Vec<u32> {
    let mut counts = vec![0; bins as usize];
    indices.into_iter().flatten().for_each(|bin| counts[bin as usize] += 1);
    counts
}

/// The equal-width bin of an integer.
pub fn integer_bin<T: Into<i64>>(value: T, domain: [T; 2], bins: u32) -> Option<u32> {
    let (value, [lo, hi]) = (value.into(), domain.map(Into::into));
    let bin = || (value - lo) as u64 * u64::from(bins) / (hi - lo).max(1) as u64;
    (lo..=hi).contains(&value).then(|| bin().min(u64::from(bins) - 1) as u32)
}

/// The equal-width bins that a float may get: two if it is nearly on an edge.
pub fn axis_bins(value: f32, domain: [f32; 2], bins: u32) -> Option<RangeInclusive<u32>> {
    let (value, [lo, hi]) = (f64::from(value), domain.map(f64::from));
    let t = if lo == hi { 0.0 } else { (value - lo) / (hi - lo) * f64::from(bins) };
    let bin = |slack: f64| ((t + t * slack / f64::from(1 << 20)) as u32).min(bins - 1);
    (lo.is_finite() && hi.is_finite() && (lo..=hi).contains(&value)).then(|| bin(-1.0)..=bin(1.0))
}

/// Whether `counts` can be the histogram of floats that may get the bins `allowed`.
pub fn is_histogram_of(
    counts: &[u32],
    allowed: impl IntoIterator<Item = Option<RangeInclusive<u32>>>,
) -> bool {
    let (mut lowest, mut highest) = (vec![0; counts.len()], vec![0; counts.len()]);
    for bins in allowed.into_iter().flatten() {
        lowest[*bins.start() as usize] += 1;
        highest[*bins.end() as usize] += 1;
    }
    let mut sums = [0u64; 3];
    let is_between = (0..counts.len()).all(|bin| {
        sums = [sums[0] + highest[bin], sums[1] + u64::from(counts[bin]), sums[2] + lowest[bin]];
        sums.is_sorted()
    });
    is_between && sums[0] == sums[2]
}

/// The bin between explicit edges.
pub fn edge_bin<T: PartialOrd>(value: T, edges: &[T]) -> Option<u32> {
    let (last, inner) = edges.split_last()?;
    inner
        .partition_point(|edge| *edge <= value)
        .checked_sub(1)
        .filter(|_| value <= *last)
        .map(|bin| bin as u32)
}

/// `[row, rank]` for each entry.
pub fn expand(counts: &[u32]) -> impl Iterator<Item = [u32; 2]> {
    (0..).zip(counts).flat_map(|(row, &count)| (0..count).map(move |rank| [row, rank]))
}

/// Each run's key, start and length.
pub fn runs<T: Copy + PartialEq>(keys: &[T]) -> (Vec<T>, Vec<u32>, Vec<u32>) {
    let mut end = 0;
    let describe = |run: &[T]| {
        end += run.len() as u32;
        (run[0], end - run.len() as u32, run.len() as u32)
    };
    keys.chunk_by(T::eq).map(describe).collect()
}

/// The lower or upper bound of `query`.
pub fn search<T: PartialOrd>(values: &[T], query: T, is_upper: bool) -> u32 {
    values.partition_point(|value| *value < query || (is_upper && *value == query)) as u32
}

/// Each segment's rows, combined.
pub fn segment_totals<T: Copy>(
    values: &[T],
    offsets: &[u32],
    identity: T,
    combine: impl Fn(T, T) -> T,
) -> Vec<T> {
    let rows =
        |ends: &[u32]| values.get(ends[0] as usize..values.len().min(ends[1] as usize)).unwrap_or_default();
    offsets.windows(2).map(|ends| rows(ends).iter().copied().fold(identity, &combine)).collect()
}
