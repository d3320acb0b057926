// The rows that a length stands for.
fn map(count: u32, capacity: u32) -> u32 {
    return min(count, capacity);
}
