// Draws the ball inside each record's box. A vertex's number is its level of detail, and then its corner.
//
// Plain wgpu takes this and the included file end to end, so the include hides in a comment.
// {% include "showcase/picked.wgsl" %}
struct Record {
    id: u32,
    flags: u32,
    group: u32,
    geometry: u32,
    command_slot: u32,
    box_min: vec4f,
    box_max: vec4f,
    transform: mat4x4f,
}

@group(0) @binding(0) var<storage> records: array<Record>;
@group(0) @binding(1) var<storage> view_projection: mat4x4f;

@vertex
fn place(@builtin(vertex_index) vertex: u32, @builtin(instance_index) slot: u32) -> Corner {
    let level = vertex >> 16u;
    let rings = 3u << level;
    let quad = (vertex & 0xFFFFu) / 6u;
    let corner = (vec2u(0x32u, 0x2Cu) >> vec2u((vertex & 0xFFFFu) % 6u)) & vec2u(1u);
    let angles = vec2f(vec2u(quad / rings, quad % rings) + corner) * 3.14159265 / f32(rings);
    let normal = vec3f(cos(angles.x) * sin(angles.y), cos(angles.y), sin(angles.x) * sin(angles.y));
    let record = records[slot];
    let position = mix(record.box_min.xyz, record.box_max.xyz, 0.5 + 0.5 * normal);
    let tint = array(vec3f(0.35, 0.5, 0.85), vec3f(0.4, 0.8, 0.55), vec3f(0.95, 0.65, 0.3))[level];
    let light = 0.6 + 0.4 * dot(normal, vec3f(0.5, 0.8, 0.33));
    return Corner(view_projection * vec4f(position, 1.0), tint * light, vec2i(i32(record.id), -1));
}
