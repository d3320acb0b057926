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
        if row + {{ 256 * (ITEMS - 1) }}u < end {
            {% for k in range(ITEMS) %}let value{{ k }} = load_source(row + {{ 256 * k }}u); {% endfor %}
            {% for k in range(ITEMS) %}store_output(row + {{ 256 * k }}u, value{{ k }}); {% endfor %}
        }{% if ITEMS > 1 %} else {
            for (var own = row; own < end; own += 256u) { store_output(own, load_source(own)); }
        }{% endif %}
    }
}
