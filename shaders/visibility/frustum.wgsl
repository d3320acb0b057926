// Whether a shape may be in view.
//
// CPU twin: reference::sphere_in_frustum, reference::box_in_frustum
{% include "lib/frustum.wgsl" %}
{% set N = option("N", [3, 4]) %}

fn placed_box(low: vec{{ N }}f, high: vec{{ N }}f, transform: mat4x4f, frustum: Frustum) -> bool {
    return box_in_frustum(low.xyz, high.xyz, transform, frustum);
}

fn aligned_box(low: vec{{ N }}f, high: vec{{ N }}f, frustum: Frustum) -> bool {
    return placed_box(low, high, mat4x4f({% for k in range(16) %}{{ "1.0" if k % 5 == 0 else "0.0" }}, {% endfor %}), frustum);
}
