// The twins of `Point` and `Camera` in the demo's Rust. The graph checks their sizes.
struct Point {
    position: vec3f,
    color: u32,
}

struct Camera {
    view_projection: mat4x4f,
    point_radius: vec2f,
}

fn to_clip(point: Point, camera: Camera) -> vec4f {
    return camera.view_projection * vec4f(point.position, 1.0);
}

// A strip of four vertices, from -1 to 1.
fn square_corner(vertex: u32) -> vec2f {
    return vec2f(vec2u(vertex & 1u, vertex >> 1u)) * 2.0 - 1.0;
}
