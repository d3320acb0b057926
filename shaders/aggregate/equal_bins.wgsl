// The bin of a number among equal bins over a closed domain, or NO_BIN.
//
// CPU twin: reference::integer_bin, reference::axis_bins
{% include "aggregate/key.wgsl" %}
{% include "lib/axis_bin.wgsl" %}

fn float_bin(bits: u32, mask: bool, domain: vec2u, bins: u32) -> u32 {
    return select(NO_BIN, axis_bin(bitcast<f32>(bits), bitcast<f32>(domain.x), bitcast<f32>(domain.y), bins), mask);
}

fn kept(bin: u32, bits: u32, mask: bool, domain: vec2u, bins: u32) -> u32 {
    let is_inside = (key_of(domain.x) <= key_of(domain.y)) & (bits - domain.x <= domain.y - domain.x);
    return select(NO_BIN, min(bin, bins - 1u), mask & is_inside);
}

// For a domain of `bins << shift` integers, or of one more.
fn shifted_bin(bits: u32, mask: bool, domain: vec2u, bins: u32, shift: u32) -> u32 {
    return kept((bits - domain.x) >> shift, bits, mask, domain, bins);
}

// The exact quotient and remainder of x × factor by `divisor`, for x ≤ divisor and factor ≤ 2^16.
//
// Floats place the quotient within 1/16. Near a whole number, the wrapped remainder is small
// enough for its sign to tell the side.
fn scaled(x: u32, factor: u32, divisor: u32) -> vec2u {
    let quarters = u32(f32(x) * (f32(4u * factor) / f32(divisor)) + 1.0);
    let guess = quarters >> 2u;
    let rest = x * factor - guess * divisor;
    let is_over = ((quarters & 2u) == 0u) & (bitcast<i32>(rest) < 0);
    return select(vec2u(guess, rest), vec2u(guess - 1u, rest + divisor), is_over);
}

// For up to 2^16 bins.
fn integer_bin(bits: u32, mask: bool, domain: vec2u, bins: u32) -> u32 {
    return kept(scaled(bits - domain.x, bins, max(domain.y - domain.x, 1u)).x, bits, mask, domain, bins);
}

// Long division, by the halves of `bins`.
fn fine_integer_bin(bits: u32, mask: bool, domain: vec2u, bins: u32) -> u32 {
    let width = max(domain.y - domain.x, 1u);
    let high = scaled(bits - domain.x, bins >> 16u, width);
    let carried = scaled(high.y, 0x10000u, width);
    let low = scaled(bits - domain.x, bins & 0xFFFFu, width);
    return kept((high.x << 16u) + carried.x + low.x + u32(low.y >= width - carried.y), bits, mask, domain, bins);
}
