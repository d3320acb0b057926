// The bin of a number between explicit edges, or INVALID.
//
// CPU twin: reference::edge_bin
{% from "lib/bisect.wgsl" import bisect %}
{% include "aggregate/key.wgsl" %}
{{ table("edges", 1) }}
{{ bisect("first_above", "key_of(load_edges(at)) <= key") }}

fn is_bad_edge(row: u32) -> bool {
    let edge = load_edges(row);
    return !is_finite(edge) || (row > 0u && key_of(load_edges(row - 1u)) >= key_of(edge));
}

// The edges are finite, so NaNs and infinities fall outside them.
fn edge_bin(bits: u32, mask: bool, has_bad_edge: bool) -> u32 {
    let last = len_edges() - 1u;
    let is_counted = mask & !has_bad_edge & (key_of(bits) <= key_of(load_edges(last)));
    return select(0u, first_above(0u, last, key_of(bits)), is_counted) - 1u;
}
