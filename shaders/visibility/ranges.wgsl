// The rows of the active ranges. `flags` are those of the rows from `base` on.
//
// CPU twin: reference::compact_ranges
{{ table("flags", "u32") }}
{{ table("is_active", "u32") }}
{{ table("firsts", "u32") }}
{{ table("lengths", "u32") }}
{{ param("base", "u32") }}

// It is 0 for the one row past the table.
fn active_length(row: u32, rows: u32) -> u32 {
    if row >= len_firsts() || load_is_active(row) == 0u { return 0u; }
    let first = load_firsts(row) - base();
    let fits = load_firsts(row) >= base() && first <= rows && load_lengths(row) <= rows - first;
    return select(0u, load_lengths(row), fits);
}

// An entry's row if that is flagged, and INVALID otherwise.
fn flagged_row(entry: vec2u) -> u32 {
    let source = load_firsts(entry.x) + entry.y;
    return select(0xFFFFFFFFu, source, load_flags(source - base()) != 0u);
}
