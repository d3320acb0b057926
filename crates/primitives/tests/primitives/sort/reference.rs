//! Sorting, by the standard library's stable sort.

/// The row numbers in the stable order of `rank`.
pub fn order_of<K: Copy>(keys: &[K], is_descending: bool, rank: impl Fn(K) -> i128) -> Vec<u32> {
    let mut rows: Vec<u32> = (0..keys.len() as u32).collect();
    rows.sort_by_key(|&row| if is_descending { -rank(keys[row as usize]) } else { rank(keys[row as usize]) });
    rows
}

pub fn picked<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}
