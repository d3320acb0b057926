// Notes where each key's run starts and ends among the right rows, under the key's first row.
//
// Needs:    `firsts` sorted. Rows that are in no run are INVALID, and a store there does nothing.
{{ table("firsts", "u32") }}
{{ table("starts", "u32") }}
{{ table("ends", "u32") }}

fn each_row(place: u32) {
    let first = load_firsts(place);
    if place == 0u || load_firsts(place - 1u) != first { store_starts(first, place); }
    if place + 1u == total_rows() || load_firsts(place + 1u) != first { store_ends(first, place + 1u); }
}

{% include "lib/each_row.wgsl" %}
