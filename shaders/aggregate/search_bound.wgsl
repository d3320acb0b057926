// What the searches share: comparing queries with the values, and with each other.
{% from "lib/bisect.wgsl" import bisect %}
{% include "aggregate/key.wgsl" %}
{{ table("values", 1) }}
{{ table("queries", 1) }}
// For each block of queries, the position after the last finite one before it, or 0. Only floats need it.
{{ table("finite_ends", "u32") }}
{{ param("is_upper", "u32") }}

const DESCENDING_QUERY = 4u;
const NON_FINITE_QUERY = 8u;
const BLOCK_QUERIES = 128u;

fn is_before(at: u32, key: u32) -> bool {
    let own = key_of(load_values(at));
    return (own < key) | ((own == key) & (is_upper() != 0u));
}

{{ bisect("bound", "is_before(at, key)") }}

// The position after the last finite query from `first` up to `end`, or 0.
fn finite_end(first: u32, end: u32) -> u32 {
    var found = 0u;
    for (var at = end; (at > first) & (found == 0u); at -= min(at - first, 8u)) {
        {% for k in range(8) %}
        let end{{ k }} = at - min({{ k }}u, at - first - 1u);
        found = max(found, select(0u, end{{ k }}, is_finite(load_queries(end{{ k }} - 1u))));
        {% endfor %}
    }
    return found;
}

// A map, whose running maxima are `finite_ends`.
fn block_finite_end(row: u32) -> u32 {
    return finite_end(row * BLOCK_QUERIES, (row + 1u) * BLOCK_QUERIES);
}

// The key of the last finite query from `first` up to `end`, or the lowest key.
fn key_before(first: u32, end: u32) -> u32 {
    if end <= first { return 0u; }
    let bits = load_queries(end - 1u);
    if is_finite(bits) { return key_of(bits); }
    let block = (end - 1u) / BLOCK_QUERIES;
    let found = max(finite_end(block * BLOCK_QUERIES, end), load_finite_ends(block));
    return select(0u, key_of(load_queries(found - 1u)), found > first);
}
