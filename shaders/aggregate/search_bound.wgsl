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
const BLOCK_QUERIES = 256u;

fn is_before(at: u32, key: u32) -> bool {
    let own = key_of(load_values(at));
    return (own < key) | ((own == key) & (is_upper() != 0u));
}

{{ bisect("bound", "is_before(at, key)") }}

// The position after the last finite query from `first` up to `end`, or 0. Both are multiples of 4.
fn finite_end(first: u32, end: u32) -> u32 {
    var found = 0u;
    for (var at = end; (at > first) & (found == 0u); at -= min(at - first, 16u)) {
        {% for k in range(4) %}
        let start{{ k }} = at - min({{ 4 * k + 4 }}u, at - first);
        let quad{{ k }} = load4_queries(start{{ k }});
        {% for j in range(4) %}found = max(found, select(0u, start{{ k }} + {{ j + 1 }}u, is_finite(quad{{ k }}[{{ j }}]))); {% endfor %}
        {% endfor %}
    }
    return found;
}

// The key of the last finite query from `first` up to `end`, or the lowest key.
fn key_before(first: u32, end: u32) -> u32 {
    if end <= first { return 0u; }
    var bits = load_queries(end - 1u);
    {% if option("TYPE", ["u32", "i32", "f32"]) == "f32" %}
    if !is_finite(bits) {
        let block = (end - 1u) / BLOCK_QUERIES;
        var found = max(load_finite_ends(block), finite_end(block * BLOCK_QUERIES, end & ~3u));
        for (var at = end & ~3u; at < end; at++) { found = select(found, at + 1u, is_finite(load_queries(at))); }
        if found <= first { return 0u; }
        bits = load_queries(found - 1u);
    }
    {% endif %}
    return key_of(bits);
}
