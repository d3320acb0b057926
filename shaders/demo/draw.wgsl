// Draws the points that `order` names, as soft discs. Each instance is a strip of four vertices.
{% include "demo/types.wgsl" %}
{{ table("order", "u32") }}
{{ table("points", "Point") }}
{{ param("camera", "Camera") }}

struct Corner {
    @builtin(position) clip: vec4f,
    @location(0) offset: vec2f,
    @location(1) color: vec3f,
}

@vertex
fn place(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> Corner {
    let point = load_points(load_order(instance));
    let offset = square_corner(vertex);
    let clip = to_clip(point, camera()) + vec4f(offset * camera().point_radius, 0.0, 0.0);
    return Corner(clip, offset, unpack4x8unorm(point.color).rgb);
}

@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    return vec4f(corner.color, max(1.0 - dot(corner.offset, corner.offset), 0.0));
}
