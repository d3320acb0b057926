//! Repeatable random data. Small values would hide lost high bits.

/// Word `index` of the sequence that `seed` names, by the SplitMix64 finalizer.
pub fn random_word(seed: u64, index: u32) -> u32 {
    let x = (u64::from(index) + 1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .wrapping_add(seed.wrapping_mul(0xd134_2543_de82_ef95));
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (x ^ (x >> 31)) as u32
}

/// `len` words over the whole range.
pub fn random_u32(seed: u64, len: u32) -> Vec<u32> {
    (0..len).map(|index| random_word(seed, index)).collect()
}

/// `len` floats, evenly spread from −1 up to 1.
pub fn random_f32(seed: u64, len: u32) -> Vec<f32> {
    (0..len).map(|index| (random_word(seed, index) >> 8) as f32 / (1 << 23) as f32 - 1.0).collect()
}
