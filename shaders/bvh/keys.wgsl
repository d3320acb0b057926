// A key for each slot that brings nearby boxes together: its segment, then a place along a curve.
//
// Method:   inside the frame, a Morton code that always halves the longest side, so flat scenes waste
//           no bits. Outside it, twelve ones, the number of a shell around the frame, and a Morton
//           code within that shell. Each shell is 16 times as wide as the last, so an outlier takes no
//           resolution from the rest. Empty boxes get all ones.
{% include "bvh/segments.wgsl" %}
{% include "bvh/source.wgsl" %}
{% set WORDS = option("WORDS", [2, 1]) %}
{{ table("frames", "Frame") }}
{{ param("segment_bits", "u32") }}
{{ rows("keys", WORDS) }}

// Codes are (high word, low word), filled from the top.
fn shifted_down(code: vec2u, bits: u32) -> vec2u {
    let near = vec2u(code.x >> bits, (code.y >> bits) | ((code.x << 1u) << (31u - bits)));
    return select(select(vec2u(), vec2u(0u, near.x), bits < 64u), near, bits < 32u);
}

fn top_bits(value: u32, bits: u32) -> u32 {
    return value & ~(0xFFFFFFFFu >> bits);
}

fn spread_by_two(value: u32) -> vec2u {
    var v = vec2u(value >> 16u, value & 0xFFFFu);
    {% for shift, mask in [[8, "00FF00FF"], [4, "0F0F0F0F"], [2, "33333333"], [1, "55555555"]] %}
    v = (v | (v << vec2u({{ shift }}u))) & vec2u(0x{{ mask }}u);
    {% endfor %}
    return v;
}

fn spread_by_three(value: u32) -> vec2u {
    var v = vec2u(value >> 22u, (value >> 12u) & 0x3FFu);
    {% for shift, mask in [[16, "030000FF"], [8, "0300F00F"], [4, "030C30C3"], [2, "09249249"]] %}
    v = (v | (v << vec2u({{ shift }}u))) & vec2u(0x{{ mask }}u);
    {% endfor %}
    return v;
}

fn morton(cell: vec3u) -> vec2u {
    let v = 4u * spread_by_three(cell.x) + 2u * spread_by_three(cell.y) + spread_by_three(cell.z);
    return vec2u((v.x << 2u) | (v.y >> 28u), v.y << 4u);
}

fn cell_of(fraction: vec3f) -> vec3u {
    return vec3u(clamp(fraction * 0x1p32f, vec3f(), vec3f(0x1.fffffep31f)));
}

fn along(v: vec3u, axis: u32) -> u32 {
    return select(select(v.z, v.y, axis == 1u), v.x, axis == 0u);
}

fn inner_code(frame: Frame, centre: vec3f) -> vec2u {
    let cell = cell_of((centre - frame.low) * frame.scale);
    // The last sixteenth of the longest side stays free, so no code starts with twelve ones.
    let x = (along(cell, frame.axes.x) >> 4u) * 15u;
    let y = along(cell, frame.axes.y);
    var code = vec2u(top_bits(x, frame.singles), 0u);
    let rest = x << frame.singles;
    if frame.pairs > 0u {
        let pairs = 2u * spread_by_two(top_bits(rest, frame.pairs)) + spread_by_two(top_bits(y, frame.pairs));
        code |= shifted_down(pairs, frame.singles);
    }
    let triples = morton(vec3u(rest << frame.pairs, y << frame.pairs, along(cell, frame.axes.z)));
    return code | shifted_down(triples, frame.singles + 2u * frame.pairs);
}

fn outer_code(frame: Frame, centre: vec3f) -> vec2u {
    let offset = centre - 0.5 * (frame.low + frame.high);
    let shell = magnitude(offset) / 4u;
    // Brings the shell within ±1/2, in two steps since the whole factor may not be a normal float.
    let factor = bitcast<f32>((188u - 2u * shell) << 23u);
    let code = morton(cell_of(fma(offset * factor, vec3f(factor), vec3f(0.5))));
    return vec2u(0xFFF00000u | (shell << 13u), 0u) | shifted_down(code, 19u);
}

fn each_row(slot: u32) {
    let owner = owner_of(slot);
    let segment = load_segments(owner);
    let frame = load_frames(owner);
    let box = source_box(segment, slot - segment.first_slot);
    let centre = centre_of(box);
    var code = vec2u(INVALID);
    if box.is_valid {
        if all(centre >= frame.low) & all(centre <= frame.high) {
            code = inner_code(frame, centre);
        } else {
            code = outer_code(frame, centre);
        }
    }
    code = shifted_down(code, segment_bits());
    code.x |= (owner << 1u) << (31u - segment_bits());
    store_keys(slot, {{ "code.yx" if WORDS == 2 else "code.x" }});
}

{% include "lib/each_row.wgsl" %}
