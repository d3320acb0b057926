// Finds the leaves that each point, box, ball or ray meets.
//
// Method:   a thread takes one item. Few queries are each cut into 2^`levels` items, one for every
//           path of that length from the root, so that a large query is not left to one thread.
// CPU twin: reference::Shape::meets
{% import "lib/bvh.wgsl" as bvh %}
{% set SHAPE = option("SHAPE", ["box", "point", "ball", "ray"]) %}
{% set OUTPUT = option("OUTPUT", ["counts", "visited", "list", "mask"]) %}
{% include "bvh/query.wgsl" %}
{{ param("levels", "u32") }}
// With a list, the positions that each item fills.
{{ rows("ranges", "vec2u") }}
{{ atomics("output") if OUTPUT == "mask" else list("output", "u32") }}

var<private> ray: BvhRay;
var<private> range: vec2u;

fn meets(node: BvhNode) -> bool {
    {% if SHAPE == "ball" %}
    return bvh_meets_ball(node, query.a, query.size);
    {% elif SHAPE == "ray" %}
    return bvh_is_within(bvh_ray_distance(node, ray), query.size);
    {% else %}
    return bvh_meets_box(node, query.a, query.{{ "b" if SHAPE == "box" else "a" }});
    {% endif %}
}

fn visit(slot: u32) -> bool {
    {% if OUTPUT == "list" %}
    store_output(range.x, load_ids(slot));
    {% elif OUTPUT == "mask" %}
    store_output(load_ids(slot), 1u);
    {% endif %}
    range.x++;
    return {{ "range.x < range.y" if OUTPUT == "list" else "true" }};
}

{{ bvh.overlaps("search", "nodes", "meets", "visit", in_order=(OUTPUT == "list")) }}

// Returns how many inner nodes it opened. One on the path counts for the first item under it.
fn search_item(item: u32) -> u32 {
    var index = 0u;
    var opened = 0u;
    for (var level = levels(); level > 0u; level--) {
        let path = item & ((1u << level) - 1u);
        let node = load_nodes(index);
        if node.left == BVH_INVALID && path == 0u { break; }
        if node.left == BVH_INVALID || !meets(node) { return opened; }
        opened += u32(path == 0u);
        index = select(node.left, node.right, path >> (level - 1u) == 1u);
    }
    return opened + search(index);
}

fn each_row(row: u32) {
    let item = load_items(row);
    {% if OUTPUT == "list" %}
    range = load_ranges(row);
    range.y = min(range.y, len_output());
    if range.x >= range.y || !reaches_output(range.x, range.y - range.x) { return; }
    {% elif OUTPUT != "mask" %}
    range = vec2u();
    if !reaches_output(item, 1u) { return; }
    {% endif %}
    var visited = 0u;
    if start_query(row, {{ SHAPE == "box" }}) {
        {% if SHAPE == "ray" %}ray = bvh_ray(query.a, query.b);{% endif %}
        visited = 2u * search_item(item) + u32((item & ((1u << levels()) - 1u)) == 0u);
    }
    {% if OUTPUT == "list" %}
    // The kernel that counted may have rounded a grazing ball or ray the other way.
    for (; range.x < range.y; range.x++) { store_output(range.x, BVH_INVALID); }
    {% elif OUTPUT != "mask" %}
    store_output(item, {{ "range.x" if OUTPUT == "counts" else "visited" }});
    {% endif %}
}
