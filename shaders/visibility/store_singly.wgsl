// Stores one row for each thread. A map takes several, whose searches would wait for each other.
{{ rows("source", "u32") }}
{{ rows("output", "u32") }}

fn each_row(row: u32) {
    store_output(row, load_source(row));
}

{% include "lib/each_row.wgsl" %}
