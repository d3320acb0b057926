// Each segment's count and overflow flag, at the row that it names.
{% include "bvh/segments.wgsl" %}
{{ rows("required", "u32") }}
{{ list("status", "vec2u") }}

fn each_row(row: u32) {
    let segment = load_segments(row);
    store_required(row, required_rows(segment));
    store_status(segment.status_row, vec2u(stored_rows(segment), u32(required_rows(segment) > segment.slots)));
}

{% include "lib/each_row.wgsl" %}
