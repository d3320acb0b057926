// Writes 1 at each flagged id that fits the mask. Ids may repeat, since all writers agree.
{{ rows("ids", "u32") }}
{{ rows("flags", "u32") }}
{{ list("mask", "u32") }}

fn each_row(row: u32) {
    if load_flags(row) != 0u { store_mask(load_ids(row), 1u); }
}

{% include "lib/each_row.wgsl" %}
