// Tests against six planes whose unit normals point inward.
//
// Use:      include this file, which includes `lib/axis_bin.wgsl`.
// Promise:  a test is false only for a shape wholly behind one finite plane. A shape that is not
//           finite, or has a negative radius, passes.
{% include "lib/axis_bin.wgsl" %}

struct Frustum { planes: array<vec4f, 6> }

fn are_finite(values: vec4f) -> bool {
    return all((bitcast<vec4u>(values) & vec4u(0x7FFFFFFFu)) < vec4u(0x7F800000u));
}

// Whether a value is finite and not below zero.
fn is_size(value: f32) -> bool {
    return u32(float_rank(value)) < u32(INFINITE_RANK);
}

fn is_sphere(sphere: vec4f) -> bool {
    return are_finite(sphere) & is_size(sphere.w);
}

fn is_behind(plane: vec4f, centre: vec3f, reach: f32) -> bool {
    return are_finite(plane) & (dot(plane.xyz, centre) + plane.w < -reach);
}

// A sphere is its centre and then its radius.
fn sphere_in_frustum(sphere: vec4f, frustum: Frustum) -> bool {
    return !(is_sphere(sphere) & (false{% for k in range(6) %} | is_behind(frustum.planes[{{ k }}], sphere.xyz, sphere.w){% endfor %}));
}

// A box from `low` to `high`, placed by an affine `transform`.
fn box_in_frustum(low: vec3f, high: vec3f, transform: mat4x4f, frustum: Frustum) -> bool {
    let centre = (transform * vec4f(0.5 * low + 0.5 * high, 1.0)).xyz;
    let half_size = abs(0.5 * high - 0.5 * low);
    let axes = mat3x3f(transform[0].xyz, transform[1].xyz, transform[2].xyz);
    var is_out = false;
    {% for k in range(6) %}
    is_out = is_out | is_behind(frustum.planes[{{ k }}], centre, dot(abs(frustum.planes[{{ k }}].xyz * axes), half_size));
    {% endfor %}
    return !(is_out & are_finite(vec4f(centre, half_size.x + half_size.y + half_size.z)));
}
