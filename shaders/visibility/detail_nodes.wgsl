// What becomes of an active node of a level-of-detail hierarchy, and the marks that it leaves for the next level.
//
// Needs:    `marks` zeroed before the first level.
// Sharing:  a level reads the bits of its own nodes, and sets those of the next level's.
// Method:   the marks are tiers of bit sets, in each of which a bit stands for a word of the one below.
//           A range of any length then takes two words in each. Words come in pairs: activated, blocked.
// CPU twin: reference::select_detail
{% include "lib/frustum.wgsl" %}
{{ atomics("marks") }}
{{ param("view", "View") }}
{{ param("all_nodes", "u32") }}

struct Node { sphere: vec4f, error: f32, first_child: u32, children: u32, cluster: u32 }
struct View { frustum: Frustum, camera: vec3f, scale: f32, threshold: f32 }

// Whether a node has children, and all lie from `next_level.x` up to `next_level.y`.
fn has_children(node: Node, next_level: vec2u) -> bool {
    let first = node.first_child;
    return (first - next_level.x < next_level.y - next_level.x) & (node.children - 1u < next_level.y - first);
}

// The view's threshold, or one that no node meets if the view is not valid.
fn checked_threshold() -> f32 {
    let given = view();
    return select(-1.0, given.threshold, are_finite(vec4f(given.camera, 0.0)) & is_size(given.scale) & is_size(given.threshold));
}

fn wants_refining(node: Node, threshold: f32) -> bool {
    let gap = distance(view().camera, node.sphere.xyz) - node.sphere.w;
    let pixels = node.error * view().scale / gap;
    return !(is_sphere(node.sphere) & is_size(node.error) & (gap > 1e-6) & are_finite(vec4f(pixels)) & (pixels <= threshold));
}

// The bits of a range in its first word, and those in its last.
fn end_bits(range: vec2u) -> vec2u {
    let bits = vec2u(0xFFFFFFFFu << (range.x % 32u), 0xFFFFFFFFu >> (31u - (range.y - 1u) % 32u));
    return select(bits, vec2u(bits.x & bits.y), range.x / 32u == (range.y - 1u) / 32u);
}

fn mark_children(node: Node, are_blocked: bool) {
    var range = node.first_child + vec2u(0u, node.children);
    var base = u32(are_blocked);
    var bits = all_nodes();
    loop {
        let ends = vec2u(range.x, range.y - 1u) / 32u;
        atomic_or_marks(base + 2u * ends.x, end_bits(range).x);
        if ends.x == ends.y { break; }
        atomic_or_marks(base + 2u * ends.y, end_bits(range).y);
        range = vec2u(ends.x + 1u, ends.y);
        if range.x == range.y { break; }
        bits /= 32u;
        base += 2u * (bits + 1u);
    }
}
