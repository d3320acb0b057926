// Lights each hit by the share of the sky that it sees.
{% import "lib/bvh.wgsl" as bvh %}
{% include "geometry.wgsl" %}

struct Hit { id: u32, distance: f32 }

{{ table("nodes", "BvhNode") }}
{{ table("ids", "u32") }}
{{ param("eye", "vec3f") }}
{{ param("samples", "u32") }}
{{ rows("directions", "vec3f") }}
{{ rows("hits", "Hit") }}
{{ rows("pixels", "u32") }}

var<private> ray: BvhRay;
var<private> heading: vec3f;
var<private> is_blocked: bool;

fn meets(node: BvhNode) -> bool {
    return bvh_ray_distance(node, ray) >= 0.0;
}

fn is_still_clear(slot: u32) -> bool {
    is_blocked = hit_triangle(load_ids(slot), 0u, ray.origin, heading) >= 0.0;
    return !is_blocked;
}

{{ bvh.overlaps("look_for_blocker", "nodes", "meets", "is_still_clear", in_order=false) }}

// Points on a spiral over the unit sphere. Added to a normal, they give cosine-weighted directions.
fn on_sphere(sample: u32, pixel: u32) -> vec3f {
    let hash = (pixel ^ (pixel >> 7u)) * 0x9E3779B9u;
    let jitter = unpack2x16unorm((hash ^ (hash >> 15u)) * 0x85EBCA6Bu);
    let z = 2.0 * (f32(sample) + jitter.x) / f32(samples()) - 1.0;
    let angle = 6.2831853 * fract(f32(sample) * 0.618034 + jitter.y);
    return vec3f(sqrt(max(1.0 - z * z, 0.0)) * vec2f(cos(angle), sin(angle)), z);
}

fn each_row(pixel: u32) {
    let hit = load_hits(pixel);
    var colour = vec3f(0.02, 0.025, 0.04);
    if hit.id != BVH_INVALID {
        let direction = load_directions(pixel);
        let corners = load_triangles(hit.id);
        let across = normalize(cross(corners.b - corners.a, corners.c - corners.a));
        let normal = faceForward(across, direction, across);
        let start = eye() + direction * hit.distance + normal * 1e-4;
        var light = 0.0;
        for (var sample = 0u; sample < samples(); sample++) {
            heading = normalize(1.001 * normal + on_sphere(sample, pixel));
            ray = bvh_ray(start, heading);
            is_blocked = false;
            _ = look_for_blocker(0u);
            // The sky is brighter overhead.
            light += select(0.55 + 0.45 * heading.y, 0.0, is_blocked);
        }
        colour = vec3f(1.0, 0.95, 0.88) * light / f32(samples());
    }
    store_pixels(pixel, pack4x8unorm(vec4f(sqrt(colour), 1.0)));
}

{% include "lib/each_row.wgsl" %}
