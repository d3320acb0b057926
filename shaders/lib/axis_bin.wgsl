// The one way that float histograms and grids put a value in one of n equal bins over [lo, hi].
//
// Use:      include this file, and call `axis_bin`.
// Promise:  it never decreases as the value grows. A value on an interior edge goes up, and `hi` is
//           in the last bin. Within 2^-20 of an edge, relative to its distance from `lo`, a value
//           may get either neighbour.
// Method:   comparisons are made on bits, so no compiler's view of NaN or subnormals matters.
const NO_BIN = 0xFFFFFFFFu;
const INFINITE_RANK = 0x7F800000;

// An integer that compares as the float does. Both zeros are 0, and NaNs lie beyond the infinities.
fn float_rank(value: f32) -> i32 {
    let bits = bitcast<i32>(value);
    return select(bits, -(bits & 0x7FFFFFFF), bits < 0);
}

fn is_finite_float(value: f32) -> bool {
    return abs(float_rank(value)) < INFINITE_RANK;
}

// Whether both bounds are finite and in order.
fn is_interval(lo: f32, hi: f32) -> bool {
    return is_finite_float(lo) & is_finite_float(hi) & (float_rank(lo) <= float_rank(hi));
}

// Whether `value` is finite and in a closed interval.
fn is_within(value: f32, lo: f32, hi: f32) -> bool {
    return is_interval(lo, hi) & (float_rank(lo) <= float_rank(value)) & (float_rank(value) <= float_rank(hi));
}

// `value / 2^halvings`, or 0 if that is subnormal. With a multiplication, a compiler may
// move the factor out of a difference of two of these, which then overflows.
fn shrunk(value: f32, halvings: u32) -> f32 {
    let bits = bitcast<u32>(value);
    return bitcast<f32>(select(0u, bits - (halvings << 23u), (bits & 0x7FFFFFFFu) >= ((halvings + 1u) << 23u)));
}

// `value`, times 2^64 if numbers up to the rank `largest` could vanish. No arithmetic sees a subnormal.
fn enlarged(value: f32, largest: i32) -> f32 {
    let is_tiny = largest < (64 << 23u);
    let bits = bitcast<u32>(value);
    let raised = bitcast<f32>(bits + select(0u, 64u << 23u, is_tiny));
    // A subnormal has gained a leading 1, which is taken off again.
    let least = select(0u, 65u << 23u, is_tiny);
    return select(raised, 2.0 * raised - bitcast<f32>((bits & 0x80000000u) | least), abs(raised) < bitcast<f32>(least));
}

fn halvings_for(largest: i32) -> u32 {
    return select(0u, 65u, largest >= (190 << 23u));
}

// `value` times a power of two at which numbers up to the rank `largest` neither overflow nor vanish.
fn rescaled(value: f32, largest: i32) -> f32 {
    return shrunk(enlarged(value, largest), halvings_for(largest));
}

// Like `float_rank`, in one instruction fewer, but −0 comes just before +0.
fn float_key(value: f32) -> u32 {
    return bitcast<u32>(value) ^ (bitcast<u32>(bitcast<i32>(value) >> 31u) & 0x7FFFFFFFu);
}

struct AxisPlace { bin: u32, is_inside: bool }

// The parts of `axis_bin`, for joining several axes. Most of it is the same for all values, and leaves their loop.
fn axis_place(value: f32, lo: f32, hi: f32, n: u32) -> AxisPlace {
    let largest = max(abs(float_rank(lo)), abs(float_rank(hi)));
    let start = rescaled(lo, largest);
    let is_flat = float_rank(lo) == float_rank(hi);
    var scale = bitcast<u32>(f32(n) / select(rescaled(hi, largest) - start, 1.0, is_flat));
    // A rounded quotient is nudged up, so that whole numbers on edges stay on their upper side.
    scale += select(3u, 0u, (scale & 0x7FFFFFu) == 0u);
    let first = select(float_key(lo), 0xFFFFFFFFu, float_rank(lo) == 0);
    let keys = select(0u, select(float_key(hi), 0u, float_rank(hi) == 0) - first + 1u, is_interval(lo, hi));
    let top = select(keys - select(1u, 2u, float_rank(hi) == 0), keys, is_flat);

    let gap = fma(enlarged(value, largest), shrunk(1.0, halvings_for(largest)), -start);
    let along = float_key(value) - first;
    return AxisPlace(select(min(u32(gap * bitcast<f32>(scale)), n - 1u), n - 1u, along >= top), along < keys);
}

// The bin of `value`, or NO_BIN if it is not finite, is outside, or the bounds are no interval.
fn axis_bin(value: f32, lo: f32, hi: f32, n: u32) -> u32 {
    let place = axis_place(value, lo, hi, n);
    return select(NO_BIN, place.bin, place.is_inside);
}
