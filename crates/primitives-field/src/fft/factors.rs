//! Cutting a length into passes and stages.

/// The most values in a butterfly.
pub(super) const MAX_RADIX: u32 = 32;

/// The most values in a butterfly of a length that needs no larger one, since they all sit in registers.
/// On an H200, 32 took 20 to 40% more time at lengths of 2048 and 4096.
pub(super) const USUAL_RADIX: u32 = 16;

/// Whether butterflies of up to `most` values can transform `len` values.
pub(super) fn is_smooth(mut len: u32, most: u32) -> bool {
    for radix in 2..=most {
        while len > 1 && len.is_multiple_of(radix) {
            len /= radix;
        }
    }
    len == 1
}

/// The lengths worth padding to, ascending, from `least` on. They are few, since each has its own pipelines.
pub(crate) fn fast_lens(least: u64) -> impl Iterator<Item = u64> {
    let octaves = (1..60).flat_map(|shift| [4u64, 5, 6, 7].map(|len| len << shift));
    [1, 2, 4].into_iter().chain(octaves).filter(move |&len| len >= least)
}

/// Of the shortest ways to write a smooth `len` as descending factors up to `most`, the one of least `cost`.
pub(super) fn factorize(len: u32, most: u32, cost: impl Fn(&[u32]) -> u32) -> Vec<u32> {
    let cheapest = |count| ways(len, most, count).into_iter().min_by_key(|way| cost(way));
    (1..u32::BITS).find_map(cheapest).unwrap_or_default()
}

fn ways(len: u32, most: u32, count: u32) -> Vec<Vec<u32>> {
    if count == 1 {
        return if len <= most { vec![vec![len]] } else { Vec::new() };
    }
    let firsts = (2..=most).filter(|&first| len.is_multiple_of(first) && first.saturating_pow(count) >= len);
    let complete =
        |first| ways(len / first, first, count - 1).into_iter().map(move |rest| [vec![first], rest].concat());
    firsts.flat_map(complete).collect()
}
