//! Plain CPU versions of the operations.

/// For each group, `step` folded over the values of its rows.
pub fn group<T: Copy, R: Clone>(
    keys: &[u32],
    values: &[T],
    groups: u32,
    empty: R,
    step: impl Fn(R, T) -> R,
) -> Vec<R> {
    let mut results = vec![empty; groups as usize];
    for (&key, &value) in keys.iter().zip(values) {
        if let Some(result) = results.get_mut(key as usize) {
            *result = step(result.clone(), value);
        }
    }
    results
}
