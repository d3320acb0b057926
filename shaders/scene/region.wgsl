// The steps of a region pick around reading the pixels.
//
// CPU twin: reference::pick_region
{{ table("picks", "vec2u") }}

fn clipped(rectangle: vec4u, size: vec2u) -> vec4u {
    let corner = min(rectangle.xy, size);
    return vec4u(corner, min(rectangle.zw, size - corner));
}

fn area(rectangle: vec4u) -> u32 {
    return rectangle.z * rectangle.w;
}

fn word_count(count: u32) -> u32 {
    return 2u + 2u * count;
}

fn result_word(row: u32, required: u32, overflow: u32) -> u32 {
    let pair = select(load_picks(row / 2u - 1u), vec2u(required, overflow), row < 2u);
    return select(pair.x, pair.y, row % 2u == 1u);
}
