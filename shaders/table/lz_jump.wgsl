// Follows each link `hops` times, which shortens every chain by a factor of `hops` + 1.
//
// Sharing:  a link is only ever replaced by a later one of its chain, so it does not matter which
//           of the two another thread sees.
// Method:   pointer jumping (Wyllie, 1979).
{{ atomics("links") }}
{{ param("hops", "u32") }}

const RESOLVED = 0x80000000u;

fn each_row(row: u32) {
    var links = vec4u({% for k in range(4) %}load_links(4u * row + {{ k }}u), {% endfor %});
    let before = links;
    for (var hop = 0u; hop < hops() && any(links < vec4u(RESOLVED)); hop++) {
        {% for k in range(4) %}
        if links[{{ k }}] < RESOLVED { links[{{ k }}] = load_links(links[{{ k }}]); }
        {% endfor %}
    }
    {% for k in range(4) %}
    if before[{{ k }}] < RESOLVED { store_links(4u * row + {{ k }}u, links[{{ k }}]); }
    {% endfor %}
}

{% include "lib/each_row.wgsl" %}
