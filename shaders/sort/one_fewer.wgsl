// The segments that a count of offsets makes.
fn map(count: u32) -> u32 {
    return max(count, 1u) - 1u;
}
