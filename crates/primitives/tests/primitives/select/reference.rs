//! Scans, compaction and gathering.

/// The prefixes, and the last segment's total. `starts` may be empty.
pub fn scan<T: Copy>(
    values: &[T],
    starts: &[u32],
    is_inclusive: bool,
    identity: T,
    combine: impl Fn(T, T) -> T,
) -> (Vec<T>, T) {
    let mut total = identity;
    let prefixes = values.iter().enumerate().map(|(row, &value)| {
        let before = if starts.get(row).is_some_and(|&flag| flag != 0) { identity } else { total };
        total = combine(before, value);
        if is_inclusive { total } else { before }
    });
    (prefixes.collect(), total)
}

/// The flagged values.
pub fn compact<T: Copy>(values: &[T], flags: &[u32]) -> Vec<T> {
    values.iter().zip(flags).filter(|(_, flag)| **flag != 0).map(|(value, _)| *value).collect()
}

/// The values that `indices` name.
pub fn gather<T: Copy>(source: &[T], indices: &[u32], fill: T) -> Vec<T> {
    indices.iter().map(|&index| source.get(index as usize).copied().unwrap_or(fill)).collect()
}
