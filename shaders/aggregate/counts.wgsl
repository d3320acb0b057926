// Arithmetic on counts and row numbers.

// The saturating sum, as an operator.
fn combine(a: u32, b: u32) -> u32 {
    return a + min(b, ~a);
}

// `count / divisor + added`, and no less than 0.
fn derived(count: u32, divisor: u32, added: i32) -> u32 {
    let quotient = count / divisor;
    return select(quotient + bitcast<u32>(added), 0u, added < 0 && quotient < u32(-added));
}

fn masked_bin(bin: u32, mask: bool) -> u32 {
    return select(0xFFFFFFFFu, bin, mask);
}
