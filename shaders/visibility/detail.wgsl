// Lists the selected clusters of one level of a level-of-detail hierarchy, and marks the nodes of the next.
//
// CPU twin: reference::select_detail
{% set VALUE_WORDS = 1 %}
{% set ITEMS = option("ITEMS", [3, 12]) %}
{# The nodes in flight for each thread. On an H100, 2, 4 and 6 were slower, and so was prefetching all. #}
{% set BATCH = 3 %}
{% include "visibility/append.wgsl" %}
{% include "visibility/detail_nodes.wgsl" %}
{{ rows("nodes", "Node") }}
// This level's first node, and the next level's first and end.
{{ param("levels", "vec3u") }}

// The words of active nodes that the tile touches.
var<workgroup> wg_active: array<u32, TILE_ROWS / 32u + 1u>;

fn marks_at(pair: u32) -> vec2u {
    return vec2u(load_marks(2u * pair), load_marks(2u * pair + 1u));
}

fn active_word(word: u32) -> u32 {
    if levels().x == 0u { return 0xFFFFFFFFu; }
    var found = marks_at(word);
    var base = 0u;
    {% for tier in range(1, 7) %}
    {
        let bits = all_nodes() >> {{ 5 * tier }}u;
        let bit = word >> {{ 5 * (tier - 1) }}u;
        base += bits + 1u;
        found |= ((marks_at(base + bit / 32u) >> vec2u(bit % 32u)) & vec2u(1u)) * select(0u, 0xFFFFFFFFu, bits > 0u);
    }
    {% endfor %}
    return found.x & ~found.y;
}

fn active_rows(first: u32) -> u32 {
    let first_node = levels().x + first;
    if thread <= TILE_ROWS / 32u { wg_active[thread] = active_word(first_node / 32u + thread); }
    workgroupBarrier(); // the tile's active nodes are known
    let own = first_node % 32u + thread % THREADS;
    return 0u{% for k in range(ITEMS) %} | (((wg_active[own / 32u + {{ k }}u * THREADS / 32u] >> (own % 32u)) & 1u) << {{ k }}u){% endfor %};
}

// All inactive nodes load the same one.
fn node_at(first: u32, k: u32, rows: u32) -> Node {
    return load_nodes(select(first_row(), first + thread + k * THREADS, ((rows >> k) & 1u) != 0u));
}

fn is_selected(node: Node, is_active: bool, threshold: f32) -> bool {
    var selects = is_active & sphere_in_frustum(node.sphere, view().frustum);
    {% if not option("IS_LAST_LEVEL", [false, true]) %}
    if selects & has_children(node, levels().yz) {
        selects = !wants_refining(node, threshold);
        mark_children(node, selects);
    }
    {% endif %}
    return selects;
}

fn choose(first: u32, all_rows: u32) -> u32 {
    let threshold = checked_threshold();
    let rows = active_rows(first) & all_rows;
    var selected = 0u;
    {% for batch in range(ITEMS) | batch(BATCH) %}
    {% for k in batch %}value{{ k }} = 0u; {% endfor %}
    if (rows & {{ (2 ** (batch | length) - 1) * 2 ** batch[0] }}u) != 0u {
        {% for k in batch %}let node{{ k }} = node_at(first, {{ k }}u, rows); {% endfor %}
        {% for k in batch %}
        value{{ k }} = node{{ k }}.cluster;
        if is_selected(node{{ k }}, (rows & {{ 2 ** k }}u) != 0u, threshold) { selected |= {{ 2 ** k }}u; }
        {% endfor %}
    }
    {% endfor %}
    return selected;
}
