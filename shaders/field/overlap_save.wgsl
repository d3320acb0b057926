// The maps around convolution by FFT. The field is cut into blocks that overlap by the kernel's size less
// one, and the part of each block's cyclic convolution that did not wrap is kept.
//
// Method:   the kernel is real, so two blocks, one below the other, travel as one complex block.
// CPU twin: reference::convolve_at
{% set BOUNDARY = option("BOUNDARY", ["zero", "wrap", "clamp"]) %}
{{ table("values", "f32") }}
{{ table("blocks", "vec2f") }}
{{ param("size", "vec2u") }}
{{ param("kernel_size", "vec2u") }}
// The blocks in a row of them.
{{ param("across", "u32") }}
{% include "field/boundary.wgsl" %}

const BLOCK = vec2u({{ option("BLOCK_X", [64]) }}, {{ option("BLOCK_Y", [32]) }});

fn kept() -> vec2u {
    return BLOCK + 1u - kernel_size();
}

fn sample(at: vec2i) -> f32 {
    var place = vec2u(at);
    if any(place >= size()) { place = fold(at); }
    return select(0.0, load_values(place.y * size().x + place.x), all(place < size()));
}

fn pad_kernel(row: u32) -> vec2f {
    let at = vec2u(row % BLOCK.x, row / BLOCK.x);
    return vec2f(select(0.0, load_values(at.y * kernel_size().x + at.x), all(at < kernel_size())), 0.0);
}

fn cut(row: u32) -> vec2f {
    let pair = row / (BLOCK.x * BLOCK.y);
    let corner = vec2u(pair % across(), pair / across() * 2u) * kept();
    let at = vec2i(corner + vec2u(row % BLOCK.x, row / BLOCK.x % BLOCK.y)) - vec2i((kernel_size() - 1u) / 2u);
    return vec2f(sample(at), sample(at + vec2i(0, i32(kept().y))));
}

fn join(row: u32) -> f32 {
    let at = vec2u(row % size().x, row / size().x);
    let block = at / kept();
    let within = at - block * kept() + kernel_size() - 1u;
    let both = load_blocks(((block.y / 2u * across() + block.x) * BLOCK.y + within.y) * BLOCK.x + within.x);
    return select(both.x, both.y, block.y % 2u == 1u);
}
