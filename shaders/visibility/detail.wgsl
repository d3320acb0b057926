// Lists the selected clusters of one level of a level-of-detail hierarchy, and marks the nodes of the next.
//
// Needs:    `marks` and `next_marks` zeroed before the first level.
// Method:   the marks are tiers of bit sets, in each of which a bit stands for a word of the one below.
//           A range of any length then takes two words in each. Words come in pairs: activated, blocked.
// CPU twin: reference::select_detail
{% set VALUE_WORDS = 1 %}
{% include "visibility/append.wgsl" %}
{% include "lib/frustum.wgsl" %}
{{ rows("nodes", "Node") }}
{{ table("marks", "u32") }}
{{ atomics("next_marks") }}
{{ param("view", "View") }}
// This level's first node, the next level's first and end, and the number of all nodes.
{{ param("levels", "vec4u") }}

struct Node { sphere: vec4f, error: f32, first_child: u32, children: u32, cluster: u32 }
struct View { frustum: Frustum, camera: vec3f, scale: f32, threshold: f32 }

// The words of active nodes that the tile touches, from `lowest_word` on.
var<workgroup> wg_active: array<u32, TILE_ROWS / 32u + 1u>;
var<private> lowest_word: u32;

fn marks_at(pair: u32) -> vec2u {
    return vec2u(load_marks(2u * pair), load_marks(2u * pair + 1u));
}

fn active_word(word: u32) -> u32 {
    if levels().x == 0u { return 0xFFFFFFFFu; }
    var found = marks_at(word);
    var base = 0u;
    {% for tier in range(1, 7) %}
    {
        let bits = levels().w >> {{ 5 * tier }}u;
        let bit = word >> {{ 5 * (tier - 1) }}u;
        base += bits + 1u;
        found |= ((marks_at(base + bit / 32u) >> vec2u(bit % 32u)) & vec2u(1u)) * select(0u, 0xFFFFFFFFu, bits > 0u);
    }
    {% endfor %}
    return found.x & ~found.y;
}

fn begin_tile(first: u32) {
    lowest_word = (levels().x + first) / 32u;
    if thread <= TILE_ROWS / 32u { wg_active[thread] = active_word(lowest_word + thread); }
    workgroupBarrier(); // the tile's active nodes are known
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

fn may_keep(row: u32) -> bool {
    let bit = levels().x + row;
    return ((wg_active[bit / 32u - lowest_word] >> (bit % 32u)) & 1u) != 0u;
}

// All inactive nodes load the same one.
fn fetch(row: u32) -> Node {
    return load_nodes(select(first_row(), row, may_keep(row)));
}

fn choose(row: u32, node: Node) -> Choice {
    var is_selected = may_keep(row) & sphere_in_frustum(node.sphere, view().frustum);
    {% if not option("IS_LAST_LEVEL", [false, true]) %}
    let first = node.first_child;
    if is_selected & (node.children > 0u) & (first >= levels().y) & (first <= levels().z) & (node.children <= levels().z - first) {
        is_selected = !wants_refining(node);
        mark(first, first + node.children, u32(is_selected));
    }
    {% endif %}
    return Choice(is_selected, node.cluster);
}
