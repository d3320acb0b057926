//! Sort, SegmentedSort and BatchSort against the standard library's stable sort.

mod faults;
mod segmented;
mod whole;

use gpu_primitives::Context;
use gpu_testkit::random_word;

/// `gpu`, partitioning even where a merge would do.
fn partitioning(gpu: &Context) -> Context {
    gpu.with_tuning("sort pairs of 32 bits.variant", 1).with_tuning("sort pairs of 64 bits.variant", 1)
}

/// The row numbers in the stable order of `rank`.
fn order_of<K: Copy>(keys: &[K], is_descending: bool, rank: impl Fn(K) -> i128) -> Vec<u32> {
    let mut rows: Vec<u32> = (0..keys.len() as u32).collect();
    rows.sort_by_key(|&row| if is_descending { -rank(keys[row as usize]) } else { rank(keys[row as usize]) });
    rows
}

fn picked<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}

/// How many kinds `skewed` knows.
const KINDS: u32 = 8;

/// Keys that lead through every level, and through both ways of finishing a bucket.
fn skewed(kind: u32, seed: u64, len: u32) -> Vec<u32> {
    let key = |row| {
        let word = random_word(seed, row);
        match kind {
            0 => word,
            1 => random_word(seed, word % 16),
            2 => u32::MAX,
            3 => row,
            4 => len - row,
            5 => word >> (random_word(!seed, row) % 32),
            6 => word % (len / 3 + 1) * 1001,
            _ => word & 0x0101_0101 | u32::from(row % 1000 == 0) << 31,
        }
    };
    (0..len).map(key).collect()
}
