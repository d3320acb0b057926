// Finds the segments that each part of the values must look at. If the offsets ascend, few are left to two.
//
// Needs:    `near` zeroed. It gets two words for each part: the complement of its first segment, and the end of them.
{% import "lib/thread.wgsl" as threads %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set ITEMS = 8 %}
{{ rows("starts", "u32") }}
{{ rows("ends", "u32") }}
{{ atomics("near") }}
{{ param("part_rows", "u32") }}
{{ tile(256 * ITEMS) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{% include "lib/span.wgsl" %}

// Of the complement of the least offset, and of the greatest.
fn widen(a: vec2u, b: vec2u) -> vec2u { return max(a, b); }
{{ workgroup_scan("extent", 256, 2, "widen", "vec2u()") }}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(256) }}
    let rows = min(first_row() + span_of(group.x) * {{ 256 * ITEMS }}u, vec2u(end_row()));
    if rows.x == rows.y { return; }
    var found = vec2u(0u, load_ends(rows.y - 1u));
    for (var row = rows.x + thread; row < rows.y; row += {{ 256 * ITEMS }}u) {
        {% for k in range(ITEMS) %}let start{{ k }} = load_starts(min(row + {{ 256 * k }}u, rows.y - 1u)); {% endfor %}
        {% for k in range(ITEMS) %}found = widen(found, vec2u(~start{{ k }}, start{{ k }})); {% endfor %}
    }
    found = extent_total(found);
    let parts = min(vec2u(~found.x, found.y) / part_rows(), vec2u(len_near() / 2u - 1u));
    for (var part = parts.x + thread; part <= parts.y; part += 256u) {
        atomic_max_near(2u * part, ~rows.x);
        atomic_max_near(2u * part + 1u, rows.y);
    }
}
