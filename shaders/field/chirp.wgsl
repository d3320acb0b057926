// The maps around Bluestein's method, which turns a transform of `len` values into a cyclic
// convolution of `padded` values. A signal's values are `stride` apart in both.
//
// CPU twin: reference::fft
{% include "field/complex.wgsl" %}
{{ table("values", "vec2f") }}
// exp(-pi i j^2 / len) for j below `len`, conjugated for an inverse transform.
{{ table("chirp", "vec2f") }}

// Place j of a signal among signals of `from_len`, and its row among signals of `to_len`.
fn relocate(row: u32, stride: u32, from_len: u32, to_len: u32) -> vec2u {
    let line = row / stride;
    let j = line % from_len;
    return vec2u(j, (line / from_len * to_len + j) * stride + row % stride);
}

// What the signals are convolved with.
fn response(row: u32, padded: u32) -> vec2f {
    let j = min(row, padded - row);
    return select(vec2f(), load_chirp(j) * vec2f(1.0, -1.0), j < len_chirp());
}

fn spread(row: u32, stride: u32, padded: u32) -> vec2f {
    let at = relocate(row, stride, padded, len_chirp());
    return select(vec2f(), times(load_values(at.y), load_chirp(at.x)), at.x < len_chirp());
}

fn collect(row: u32, stride: u32, padded: u32, scale: f32) -> vec2f {
    let at = relocate(row, stride, len_chirp(), padded);
    return times(load_values(at.y), load_chirp(at.x)) * scale;
}
