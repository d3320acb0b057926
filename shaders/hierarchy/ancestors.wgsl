// Pointer jumping toward the nearest visible ancestor.
//
// A link is (node, distance to it), and no visible node lies on the way. A visible node links to
// itself at distance 0. Each round follows up to `steps` links.
//
// CPU twin: reference::project
{{ table("links", "vec2u") }}
{{ param("max_depth", "u32") }}
{{ param("steps", "u32") }}

const NOWHERE = vec2u(0xFFFFFFFFu, 1u);

fn first_link(row: u32, parent: u32, visibility: u32, tag: u32, is_tagged: bool) -> vec2u {
    return select(vec2u(parent, 1u), vec2u(row, 0u), (visibility == tag) == is_tagged);
}

// The longer link, and whether it has arrived.
fn follow(row: u32) -> vec3u {
    var link = load_links(row);
    for (var step = 1u; link.y > 0u; step++) {
        if link.x >= len_links() || link.y > max_depth() { return vec3u(NOWHERE, 0u); }
        let next = load_links(link.x);
        if next.y == 0u { break; }
        if step == steps() { return vec3u(link, 0u); }
        link = vec2u(next.x, link.y + next.y);
    }
    return vec3u(link, 1u);
}

fn jump(row: u32) -> vec2u {
    return follow(row).xy;
}

fn project(row: u32, sentinel: u32) -> u32 {
    let found = follow(row);
    return select(sentinel, found.x, found.z != 0u);
}
