// Arithmetic on counts and row numbers.

// `count / divisor + added`, and no less than 0.
fn derived(count: u32, divisor: u32, added: i32) -> u32 {
    let quotient = count / divisor;
    return select(quotient + bitcast<u32>(added), 0u, added < 0 && quotient < u32(-added));
}

fn gated(count: u32, gate: u32) -> u32 {
    return count & gate;
}

fn masked_bin(bin: u32, mask: bool) -> u32 {
    return select(0xFFFFFFFFu, bin, mask);
}
