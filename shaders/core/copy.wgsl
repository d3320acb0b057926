// Stores each row of `source` in `output`. With a lazy source, this is Map.
//
// Needs:    `output` is disjoint from `source`, or the same rows.
// Method:   a thread loads all its rows before it stores any, which keeps enough loads in flight.
{% set WORDS = option("WORDS", [1, 3, 8]) %}
{% set ITEMS = 4 if WORDS <= 2 else 2 if WORDS <= 4 else 1 %}
{{ rows("source", WORDS) }}
{{ rows("output", WORDS) }}
{{ tile(256 * ITEMS) }}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let end = end_row();
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let row = first_row() + tile * {{ 256 * ITEMS }}u + thread;
        if row < end {
            // Past the end, a thread loads its own first row again: no other thread stores there.
            {% for k in range(ITEMS) %}
            let value{{ k }} = load_source(select(row, row + {{ 256 * k }}u, row + {{ 256 * k }}u < end));
            {% endfor %}
            {% for k in range(ITEMS) %}
            if row + {{ 256 * k }}u < end { store_output(row + {{ 256 * k }}u, value{{ k }}); }
            {% endfor %}
        }
    }
}
