// The boxes that trees are built over, as bits.
{% from "lib/order.wgsl" import order %}
{{ order("f32") }}
{{ table("boxes", 6) }}

struct Source { low: vec3u, high: vec3u, is_valid: bool }

fn is_interval(low: u32, high: u32) -> bool {
    let are_zeros = ((low | high) << 1u) == 0u;
    return is_finite(low) & is_finite(high) & ((to_ordered(low) <= to_ordered(high)) | are_zeros);
}

fn source_box(segment: Segment, row: u32) -> Source {
    let w = load_boxes(segment.first_row + row);
    let is_box = is_interval(w[0], w[3]) & is_interval(w[1], w[4]) & is_interval(w[2], w[5]);
    return Source(vec3u(w[0], w[1], w[2]), vec3u(w[3], w[4], w[5]), is_box & (row < stored_rows(segment)));
}

// The part of space that the curve of `keys.wgsl` is spent on, in the units of `centre_of`.
struct Frame { low: vec3f, high: vec3f, scale: vec3f, axes: vec3u, singles: u32, pairs: u32 }

// A quarter of the centre, so that no difference of two overflows.
fn centre_of(box: Source) -> vec3f {
    let low = bitcast<vec3f>(select(vec3u(), box.low, box.is_valid));
    let high = bitcast<vec3f>(select(vec3u(), box.high, box.is_valid));
    return 0.125 * low + 0.125 * high;
}

// The binary exponent of the largest component.
fn magnitude(offset: vec3f) -> u32 {
    let bits = bitcast<vec3u>(offset) & vec3u(0x7FFFFFFFu);
    return max(bits.x, max(bits.y, bits.z)) >> 23u;
}
