// Triangles, their boxes, and the camera.
{% import "lib/bvh.wgsl" as bvh %}
{{ bvh.shapes() }}

struct Triangle { a: vec3f, b: vec3f, c: vec3f }

{{ table("triangles", "Triangle") }}

fn least(corners: Triangle) -> vec3f { return min(corners.a, min(corners.b, corners.c)); }
fn greatest(corners: Triangle) -> vec3f { return max(corners.a, max(corners.b, corners.c)); }

fn hit_triangle(id: u32, ray: u32, origin: vec3f, direction: vec3f) -> f32 {
    let corners = load_triangles(id);
    return bvh_ray_triangle(origin, direction, corners.a, corners.b, corners.c);
}

// The picture just holds the ball of radius 1 around the origin.
fn camera_ray(row: u32, eye: vec3f, size: u32) -> vec3f {
    let ahead = normalize(-eye);
    let right = normalize(cross(ahead, vec3f(0.0, 1.0, 0.0)));
    let place = (vec2f(vec2u(row % size, row / size)) + 0.5) / f32(size) * 2.0 - 1.0;
    return normalize(ahead * sqrt(dot(eye, eye) - 1.0) + right * place.x + cross(ahead, right) * place.y);
}
