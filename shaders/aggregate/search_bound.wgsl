// What the searches share: comparing queries with the values, and with each other.
{% from "lib/bisect.wgsl" import bisect %}
{% include "aggregate/key.wgsl" %}
{{ table("values", 1) }}
{{ table("queries", 1) }}
{{ param("is_upper", "u32") }}

const DESCENDING_QUERY = 4u;
const NON_FINITE_QUERY = 8u;

fn is_before(at: u32, key: u32) -> bool {
    let own = key_of(load_values(at));
    return (own < key) | ((own == key) & (is_upper() != 0u));
}

{{ bisect("bound", "is_before(at, key)") }}

// The key of the last finite query from `first` up to `end`, or the lowest key.
fn key_before(first: u32, end: u32) -> u32 {
    for (var at = end; at > first; at--) {
        let bits = load_queries(at - 1u);
        if is_finite(bits) { return key_of(bits); }
    }
    return 0u;
}
