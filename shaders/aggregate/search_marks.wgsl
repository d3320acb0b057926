// The key of every `spacing`-th query, or of the last, and its answer.
{% from "lib/bisect.wgsl" import bisect %}
{% include "aggregate/search_bound.wgsl" %}
{{ rows("marks", "vec2u") }}
{{ param("spacing", "u32") }}
{{ bisect("lone_bound", "is_before(at, key)", 8) }}

fn each_row(row: u32) {
    let key = key_of(load_queries(min(row * spacing(), len_queries() - 1u)));
    store_marks(row, vec2u(key, lone_bound(0u, len_values(), key)));
}

{% include "lib/each_row.wgsl" %}
