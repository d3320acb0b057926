// A draw's vertex count and first vertex, for the level of detail that its object's size on screen calls for.
{{ table("box_min", "vec4f") }}
{{ table("box_max", "vec4f") }}

fn map(record: u32, eye: vec3f) -> vec2u {
    let low = load_box_min(record).xyz;
    let high = load_box_max(record).xyz;
    let sizes_away = distance(eye, 0.5 * (low + high)) / (high.x - low.x);
    let level = u32(sizes_away < 100.0) + u32(sizes_away < 30.0);
    let rings = 3u << level;
    return vec2u(12u * rings * rings, level << 16u);
}
