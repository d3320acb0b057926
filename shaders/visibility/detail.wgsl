// Decides one level of a level-of-detail hierarchy, and marks the nodes of the next.
//
// Needs:    `marks` and `next_marks` zeroed before the first level.
// Method:   the marks are tiers of bit sets, in each of which a bit stands for a word of the one below.
//           A range of any length then takes two words in each. Words come in pairs: activated, blocked.
// CPU twin: reference::select_detail
{% include "lib/frustum.wgsl" %}
{{ rows("nodes", "Node") }}
{{ rows("selected", "u32") }}
{{ table("marks", "u32") }}
{{ atomics("next_marks") }}
{{ param("view", "View") }}
// This level's first node, the next level's first and end, and the number of all nodes.
{{ param("levels", "vec4u") }}

struct Node { sphere: vec4f, error: f32, first_child: u32, children: u32, cluster: u32 }
struct View { frustum: Frustum, camera: vec3f, scale: f32, threshold: f32 }

fn is_active(node: u32) -> bool {
    var found = vec2u();
    var bit = node;
    var base = 0u;
    for (var bits = levels().w; bits > 0u; bits /= 32u) {
        let pair = 2u * (base + bit / 32u);
        found |= vec2u(load_marks(pair), load_marks(pair + 1u)) >> vec2u(bit % 32u);
        bit /= 32u;
        base += bits / 32u + 1u;
    }
    return (found.x & ~found.y & 1u) != 0u;
}

fn mark(first: u32, end: u32, kind: u32) {
    var range = vec2u(first, end);
    var base = 0u;
    for (var bits = levels().w; range.x < range.y; bits /= 32u) {
        let ends = vec2u(range.x, range.y - 1u) / 32u;
        let head = 0xFFFFFFFFu << (range.x % 32u);
        let tail = 0xFFFFFFFFu >> (31u - (range.y - 1u) % 32u);
        atomic_or_next_marks(2u * (base + ends.x) + kind, select(head, head & tail, ends.x == ends.y));
        if ends.x != ends.y { atomic_or_next_marks(2u * (base + ends.y) + kind, tail); }
        range = vec2u(ends.x + 1u, ends.y);
        base += bits / 32u + 1u;
    }
}

fn wants_refining(node: Node) -> bool {
    let given = view();
    let is_valid = is_sphere(node.sphere) & are_finite(vec4f(given.camera, 0.0))
        & is_size(node.error) & is_size(given.scale) & is_size(given.threshold);
    let gap = distance(given.camera, node.sphere.xyz) - node.sphere.w;
    if !is_valid || gap <= 1e-6 { return true; }
    let pixels = node.error * given.scale / gap;
    return !is_finite_float(pixels) || pixels > given.threshold;
}

fn is_selected(row: u32) -> bool {
    if levels().x > 0u && !is_active(levels().x + row) { return false; }
    let node = load_nodes(row);
    if !sphere_in_frustum(node.sphere, view().frustum) { return false; }
    let first = node.first_child;
    if node.children == 0u || first < levels().y || first > levels().z || node.children > levels().z - first { return true; }
    let is_final = !wants_refining(node);
    mark(first, first + node.children, u32(is_final));
    return is_final;
}

fn each_row(row: u32) {
    store_selected(row, u32(is_selected(row)));
}

{% include "lib/each_row.wgsl" %}
