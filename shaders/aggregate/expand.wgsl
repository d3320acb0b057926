// Finds the source row of each entry in the exclusive scan of the counts.
//
// Method:   every SPACING-th entry searches all rows, and leaves a mark. The others search between
//           their two marks.
// CPU twin: reference::expand
{% from "lib/bisect.wgsl" import bisect %}
{% set SPACING = option("SPACING", [32]) %}
{{ table("offsets", "u32") }}
{{ table("marks", "u32") }}
{{ bisect("rows_begun", "load_offsets(at) <= key") }}

fn mark(row: u32) -> u32 {
    return rows_begun(0u, len_offsets(), row * {{ SPACING }}u);
}

fn entry_among(first: u32, end: u32, entry: u32) -> vec2u {
    let source = rows_begun(first, end, entry) - 1u;
    return vec2u(source, entry - load_offsets(source));
}

fn marked_entry(row: u32) -> vec2u {
    return entry_among(load_marks(row / {{ SPACING }}u), load_marks(row / {{ SPACING }}u + 1u), row);
}

fn lone_entry(row: u32) -> vec2u {
    return entry_among(0u, len_offsets(), row);
}
