// The ends of `field/cyclic.wgsl` for the convolution of a field. It is cut into blocks that overlap by the
// kernel's size less one, and the part of each block's cyclic convolution that did not wrap is kept.
//
// Method:   a block is one signal, line after line, and so is the kernel. The kernel is real, so two
//           blocks, one below the other, travel as one complex signal.
// CPU twin: reference::convolve_at
{% set IS_PADDED = false %}
{% set BOUNDARY = option("BOUNDARY", ["zero", "wrap"]) %}
{% set IS_NEAR = option("IS_NEAR", [true]) %}
{{ table("input", "f32") }}
{{ table("output", "f32") }}
{{ param("size", "vec2u") }}
{{ param("kernel_size", "vec2u") }}
// The part of a block that is kept, and the blocks in a row of them.
{{ param("kept", "vec2u") }}
{{ param("across", "u32") }}
{% include "field/boundary.wgsl" %}

const WIDE = {{ option("WIDE", [16]) }}u;

// Where the results of the upper block go in the field, and a place in the block.
struct Signal { corner: vec2u, first: vec2u }

fn open_signal(pair: u32, within: u32, first: u32) -> Signal {
    return Signal(vec2u(pair % across(), pair / across() * 2u) * kept(), vec2u(first % WIDE, first / WIDE));
}

// Offsets of whole lines leave x as it is, so what follows from it is computed once.
fn place_of(signal: Signal, offset: u32) -> vec2u {
    let at = signal.first + vec2u(offset % WIDE, offset / WIDE);
    return select(at, vec2u(at.x - WIDE, at.y + 1u), (offset % WIDE != 0u) & (at.x >= WIDE));
}

fn sample(at: vec2i) -> f32 {
    let place = fold(at);
    return inside_or_zero(place, load_input(place.y * size().x + place.x));
}

fn take(signal: Signal, offset: u32) -> vec2f {
    let at = vec2i(signal.corner - (kernel_size() - 1u) / 2u + place_of(signal, offset));
    return vec2f(sample(at), sample(at + vec2i(0, i32(kept().y))));
}

fn give(signal: Signal, offset: u32, value: vec2f) {
    let within = place_of(signal, offset) - (kernel_size() - 1u);
    let at = signal.corner + within;
    if all(within < kept()) & all(at < size()) {
        let row = at.y * size().x + at.x;
        store_output(row, value.x);
        // A line below the field is past the output.
        store_output(row + min(kept().y, size().y) * size().x, value.y);
    }
}
