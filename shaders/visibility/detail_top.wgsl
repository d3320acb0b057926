// Lists the selected clusters of the first levels of a level-of-detail hierarchy, and marks the nodes of the next.
//
// Needs:    those levels to fit one tile.
// Method:   every node is judged as if it were active, so that no level waits for a load.
// CPU twin: reference::select_detail
{% set VALUE_WORDS = 1 %}
{% set ITEMS = option("ITEMS", [3]) %}
{% include "visibility/append.wgsl" %}
{% include "visibility/detail_nodes.wgsl" %}
{{ table("nodes", "Node") }}
// For each node: its level, and the next level's first node and end.
{{ table("levels", "vec3u") }}
{{ param("level_count", "u32") }}

// Pairs of words: activated, blocked.
var<workgroup> wg_marks: array<atomic<u32>, TILE_ROWS / 16u>;

fn is_active(row: u32) -> bool {
    return (((atomicLoad(&wg_marks[row / 32u * 2u]) & ~atomicLoad(&wg_marks[row / 32u * 2u + 1u])) >> (row % 32u)) & 1u) != 0u;
}

fn pass_on(node: Node, are_blocked: bool) {
    let range = node.first_child + vec2u(0u, node.children);
    if range.x >= len_nodes() {
        mark_children(node, are_blocked);
        return;
    }
    let ends = vec2u(range.x, range.y - 1u) / 32u;
    for (var word = ends.x; word <= ends.y; word++) {
        let bits = select(vec2u(0xFFFFFFFFu), end_bits(range), vec2u(word) == ends);
        atomicOr(&wg_marks[2u * word + u32(are_blocked)], bits.x & bits.y);
    }
}

fn choose(first: u32, rows: u32) -> u32 {
    if thread < TILE_ROWS / 16u { atomicStore(&wg_marks[thread], 0u); }
    {% for k in range(ITEMS) %}
    let row{{ k }} = thread + {{ k }}u * THREADS;
    let node{{ k }} = load_nodes(row{{ k }});
    let level{{ k }} = load_levels(row{{ k }});
    {% endfor %}
    {% for k in range(ITEMS) %}
    value{{ k }} = node{{ k }}.cluster;
    let is_in_view{{ k }} = (row{{ k }} < len_nodes()) & sphere_in_frustum(node{{ k }}.sphere, view().frustum);
    let is_parent{{ k }} = is_in_view{{ k }} & has_children(node{{ k }}, level{{ k }}.yz);
    let refines{{ k }} = is_parent{{ k }} & wants_refining(node{{ k }}, checked_threshold());
    {% endfor %}
    var selected = 0u;
    for (var level = 0u; level < level_count(); level++) {
        workgroupBarrier(); // the level's marks are whole
        {% for k in range(ITEMS) %}
        if is_in_view{{ k }} & (level{{ k }}.x == level) & ((level == 0u) | is_active(row{{ k }})) {
            if is_parent{{ k }} { pass_on(node{{ k }}, !refines{{ k }}); }
            selected |= u32(!refines{{ k }}) << {{ k }}u;
        }
        {% endfor %}
    }
    return selected;
}
