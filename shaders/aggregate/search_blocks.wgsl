// For each block of queries, the position after its last finite one, or 0. Their running maxima are `finite_ends`.
{% include "aggregate/search_bound.wgsl" %}
{{ rows("ends", "u32") }}

// A ragged block may get any value, since nothing comes after it.
fn each_row(row: u32) {
    store_ends(row, finite_end(row * BLOCK_QUERIES, (row + 1u) * BLOCK_QUERIES));
}

{% include "lib/each_row.wgsl" %}
