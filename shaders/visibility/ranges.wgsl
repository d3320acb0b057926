// Cuts the active ranges into units of at most 32 × WORDS rows. The flags are those of the rows from `base` on.
//
// CPU twin: reference::compact_ranges
{% from "lib/bisect.wgsl" import bisect %}
{% set WORDS = option("WORDS", [1, 4]) %}
{{ table("is_active", "u32") }}
{{ table("firsts", "u32") }}
{{ table("lengths", "u32") }}
{{ table("first_units", "u32") }}
{{ param("base", "u32") }}
{{ bisect("ranges_begun", "load_first_units(at) <= key") }}

const UNIT_ROWS = {{ 32 * WORDS }}u;

// It is 0 for the one row past the table, and for a range that leaves the `rows` flags.
fn unit_count(row: u32, rows: u32) -> u32 {
    let first = load_firsts(row) - base();
    let fits = (load_firsts(row) >= base()) & (first <= rows) & (load_lengths(row) <= rows - first);
    let is_active = (row < len_firsts()) & (load_is_active(row) != 0u);
    return select(0u, (load_lengths(row) + UNIT_ROWS - 1u) / UNIT_ROWS, is_active & fits);
}

// A unit's first flag, and its number of flags.
fn unit(row: u32) -> vec2u {
    let range = ranges_begun(0u, len_firsts(), row) - 1u;
    let skipped = (row - load_first_units(range)) * UNIT_ROWS;
    return vec2u(load_firsts(range) - base() + skipped, min(load_lengths(range) - skipped, UNIT_ROWS));
}

fn flagged_count(bits: {{ words(WORDS) }}) -> u32 {
    return 0u{% for k in range(WORDS) %} + countOneBits({{ word("bits", k, WORDS) }}){% endfor %};
}
