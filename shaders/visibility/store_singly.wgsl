// Stores one row for each thread. A map takes several, whose searches would wait for each other.
{% set WORDS = option("WORDS", [1, 2]) %}
{{ rows("source", WORDS) }}
{{ rows("output", WORDS) }}

fn each_row(row: u32) {
    store_output(row, load_source(row));
}

{% include "lib/each_row.wgsl" %}
