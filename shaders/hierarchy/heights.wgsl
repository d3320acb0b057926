// The height of each child in a collapsible two-level list.
//
// CPU twin: reference::heights
{{ table("parents", "u32") }}
// See `hierarchy/families.wgsl`.
{{ window("families", "vec2u") }}
// Of an expanded child, a collapsed child and a collapsed parent.
{{ param("heights", "vec3u") }}

// A constant, since dividing by a variable would take longer than the scan.
const CHILDREN_EACH = {{ option("CHILDREN_EACH", [3]) }}u;

fn height(is_open: bool, is_first: bool, is_expanded: bool) -> u32 {
    return select(select(0u, heights().z, is_first), select(heights().y, heights().x, is_expanded), is_open);
}

fn uniform_height(row: u32, is_expanded: bool) -> u32 {
    let parent = row / CHILDREN_EACH;
    return height(load_parents(parent) != 0u, row == parent * CHILDREN_EACH, is_expanded);
}

fn ragged_height(row: u32, is_expanded: bool) -> u32 {
    let own = (load_families(row / 32u) & vec2u(1u << (row % 32u))) != vec2u();
    return height(own.x, own.y, is_expanded);
}
