//! Sort, SegmentedSort and BatchSort against the standard library's stable sort.

mod faults;
mod reference;
mod segmented;
mod whole;

use gpu_primitives::Context;
use gpu_testkit::random_word;
use reference::{order_of, picked};

/// `gpu`, partitioning even where a merge would do.
fn partitioning(gpu: &Context) -> Context {
    gpu.with_tuning("sort pairs of 32 bits.variant", 1).with_tuning("sort pairs of 64 bits.variant", 1)
}

/// How many kinds `skewed` knows.
const KINDS: u32 = 9;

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
            // The first digit's values wrap around.
            8 => 0x7FF3_4567 + word % 3_000_000,
            _ => word & 0x0101_0101 | u32::from(row % 1000 == 0) << 31,
        }
    };
    (0..len).map(key).collect()
}
