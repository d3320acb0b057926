// The entry point of a convolution whose workgroups take blocks of WIDE x TALL outputs.
//
// Needs:    WIDE, TALL, THREADS, ITEMS, and `each_block(corner: vec2u, thread: u32)`, which may have barriers.
//           `field` is a window of all rows that the kernel reaches without wrapping.
{% set BOUNDARY = option("BOUNDARY", ["zero", "wrap", "clamp"]) %}
{% set IS_NEAR = false %}
{{ window("field", "f32") }}
// With a wrapping boundary, the first and the last rows of the field, as many as the kernel reaches.
{{ table("top", "f32") }}
{{ table("bottom", "f32") }}
{{ rows("output", "f32") }}
{{ param("size", "vec2u") }}
{{ tile(WIDE * TALL) }}
{{ uninitialized_workgroup_memory() }}
{% include "field/boundary.wgsl" %}

fn sample(at: vec2i) -> f32 {
    let place = fold(at);
    let row = place.y * size().x + place.x;
    {% if BOUNDARY == "wrap" %}
    if at.y < 0 { return load_bottom(row + len_bottom() - size().x * size().y); }
    if at.y >= i32(size().y) { return load_top(row); }
    {% endif %}
    return inside_or_zero(place, load_field(row));
}

// Stores those of `sums`, from `at` down, that are in the field and in this piece.
fn store_column(at: vec2u, sums: array<f32, {{ ITEMS }}>) {
    let first = at.y * size().x + at.x;
    if (at.x < size().x) & (at.y + {{ ITEMS }}u <= size().y) & (first >= first_row()) & (first + {{ ITEMS - 1 }}u * size().x < end_row()) {
        {% for k in range(ITEMS) %}
        store_output(first + {{ k }}u * size().x, sums[{{ k }}]);
        {% endfor %}
    } else {
        {% for k in range(ITEMS) %}
        let row{{ k }} = first + {{ k }}u * size().x;
        if all(at + vec2u(0, {{ k }}) < size()) & (row{{ k }} - first_row() < end_row() - first_row()) { store_output(row{{ k }}, sums[{{ k }}]); }
        {% endfor %}
    }
}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32) {
    var corner = vec2u();
    var extent = size();
    // Integer division is slow, and a field in one piece needs none here.
    if !(is_first_piece() & is_last_piece()) {
        corner.y = first_row() / size().x;
        extent.y = (end_row() - 1u) / size().x - corner.y + 1u;
        // A piece within one row of the field visits only its own columns.
        if extent.y == 1u {
            corner.x = first_row() % size().x;
            extent.x = end_row() - first_row();
        }
    }
    let blocks = (extent - 1u) / vec2u({{ WIDE }}, {{ TALL }}) + 1u;
    for (var block = group.x; block < blocks.x * blocks.y; block += group_count()) {
        let down = block / blocks.x;
        // The remainder lets the compiler drop some clamps of workgroup indices.
        each_block(corner + vec2u(block - down * blocks.x, down) * vec2u({{ WIDE }}, {{ TALL }}), index % {{ THREADS }}u);
    }
}
