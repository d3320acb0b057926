// Draws a ring around the point that `picked` names, if there is such a point, as a strip of four vertices.
{% include "demo/types.wgsl" %}
{{ table("points", "Point") }}
{{ param("picked", "u32") }}
{{ param("camera", "Camera") }}

// In half heights of the picture.
const RADIUS = 0.04;

struct Corner {
    @builtin(position) clip: vec4f,
    @location(0) offset: vec2f,
}

@vertex
fn place(@builtin(vertex_index) vertex: u32) -> Corner {
    let centre = to_clip(load_points(picked()), camera());
    let offset = square_corner(vertex);
    let radius = select(0.0, RADIUS, picked() < len_points()) * camera().point_radius / camera().point_radius.y;
    return Corner(centre + vec4f(offset * radius * centre.w, 0.0, 0.0), offset);
}

@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    return vec4f(1.0, 0.85, 0.1, 1.0 - smoothstep(0.12, 0.2, abs(length(corner.offset) - 0.75)));
}
