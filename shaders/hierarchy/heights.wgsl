// The height of each child in a collapsible two-level list.
//
// CPU twin: reference::heights
{% from "lib/bisect.wgsl" import bisect %}
{{ table("parents", "u32") }}
{{ table("offsets", "u32") }}
{{ table("marks", "u32") }}
{{ window("families", "vec2u") }}
// Of an expanded child, a collapsed child and a collapsed parent.
{{ param("heights", "vec3u") }}
{{ bisect("parents_begun", "load_offsets(at) <= key") }}
{{ bisect("all_parents_begun", "load_offsets(at) <= key", 8) }}

// A constant, since dividing by a variable would take longer than the scan.
const CHILDREN_EACH = {{ option("CHILDREN_EACH", [3]) }}u;

fn height(is_open: bool, is_first: bool, is_expanded: bool) -> u32 {
    return select(select(0u, heights().z, is_first), select(heights().y, heights().x, is_expanded), is_open);
}

fn uniform_height(row: u32, is_expanded: bool) -> u32 {
    let parent = row / CHILDREN_EACH;
    return height(load_parents(parent) != 0u, row == parent * CHILDREN_EACH, is_expanded);
}

// The parents that have begun by every 1024th child. They narrow the search for each 32.
fn mark(row: u32) -> u32 {
    return all_parents_begun(0u, len_parents() + 1u, 1024u * row);
}

// For 32 children, as bits: which have an expanded parent, and which are their parent's first.
fn family_bits(row: u32) -> vec2u {
    let base = 32u * row;
    var bits = vec2u();
    let marked = select(vec2u(0u, len_parents() + 1u), vec2u(load_marks(row / 32u), load_marks(row / 32u + 1u)), len_marks() > 0u);
    var begun = parents_begun(marked.x, marked.y, base);
    for (var bit = 0u; begun <= len_parents(); ) {
        let end = max(load_offsets(begun), base + bit + 1u) - base;
        if begun > 0u {
            let own = (0xFFFFFFFFu << bit) & (0xFFFFFFFFu >> (32u - min(end, 32u)));
            bits |= vec2u(select(0u, own, load_parents(begun - 1u) != 0u), u32(load_offsets(begun - 1u) == base + bit) << bit);
        }
        if end >= 32u { break; }
        bit = end;
        begun++;
        // Any number of parents may be childless.
        if load_offsets(begun) <= base + bit { begun = parents_begun(begun, len_parents() + 1u, base + bit); }
    }
    return bits;
}

fn ragged_height(row: u32, is_expanded: bool) -> u32 {
    let own = (load_families(row / 32u) & vec2u(1u << (row % 32u))) != vec2u();
    return height(own.x, own.y, is_expanded);
}
