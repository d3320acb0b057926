// Copies segments between their own places and one packed column.
//
// Needs:    `ends` ascending: where each segment ends in the packed column. `shifts`: what turns a
//           packed row into the segment's own, wrapping.
{% set WORDS = option("WORDS", [1, 2]) %}
{{ rows("packed", WORDS) }}
{{ table("placed", WORDS) }}
{{ table("ends", "u32") }}
{{ table("shifts", "u32") }}

fn each_row(row: u32) {
    var segment = 0u;
    for (var step = 1u << firstLeadingBit(len_ends()); step > 0u; step >>= 1u) {
        if load_ends(segment + step - 1u) <= row { segment += step; }
    }
    {% if option("UNPACKS", [false, true]) %}
    store_placed(row + load_shifts(segment), load_packed(row));
    {% else %}
    store_packed(row, load_placed(row + load_shifts(segment)));
    {% endif %}
}

{% include "lib/each_row.wgsl" %}
