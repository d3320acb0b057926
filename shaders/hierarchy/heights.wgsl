// The height of each child in a collapsible two-level list.
//
// CPU twin: reference::heights
{% from "lib/bisect.wgsl" import bisect %}
{{ table("parents", "u32") }}
{{ table("offsets", "u32") }}
// Of an expanded child, a collapsed child and a collapsed parent.
{{ param("heights", "vec3u") }}
{{ bisect("parents_begun", "load_offsets(at) <= key") }}

fn height(parent: u32, is_first: bool, is_expanded: bool) -> u32 {
    let own = select(heights().y, heights().x, is_expanded);
    return select(select(0u, heights().z, is_first), own, load_parents(parent) != 0u);
}

fn uniform_height(row: u32, is_expanded: bool, each: u32) -> u32 {
    return select(0u, height(row / each, row % each == 0u, is_expanded), row / each < len_parents());
}

fn ragged_height(row: u32, is_expanded: bool) -> u32 {
    let parent = parents_begun(0u, len_parents() + 1u, row) - 1u;
    return select(0u, height(parent, row == load_offsets(parent), is_expanded), parent < len_parents());
}
