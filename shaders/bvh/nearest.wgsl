// The K nearest leaves to each point, or along each ray. The lower id wins a tie.
//
// CPU twin: reference::nearest
{% import "lib/bvh.wgsl" as bvh %}
{% set IS_RAY = option("IS_RAY", [false, true]) %}
{% set K = option("K", [1] if IS_RAY else [1, 5]) %}
{% set HAS_TEST = option("HAS_TEST", [false, true]) %}
{% set DIMENSIONS = option("DIMENSIONS", [3, 2] if HAS_TEST else [3]) %}
{% set VECTOR = "vec" ~ DIMENSIONS ~ "f" %}
{% set AXES = "xyz" if DIMENSIONS == 3 else "xy" %}
{% include "bvh/query.wgsl" %}
{{ function("leaf_test", ["u32", "u32", VECTOR, VECTOR] if IS_RAY else ["u32", "u32", VECTOR], "f32") }}
{{ param("stops_at_first", "u32") }}
{{ list("hits", 2) }}

// An id, and the bits of a distance, which order as the distance does. This comes after any hit.
const NO_HIT = vec2u(BVH_INVALID, 0x7F800000u);

var<private> item: u32;
var<private> ray: BvhRay;
// Nearest first. Constant indices keep it in registers.
var<private> best: array<vec2u, {{ K }}>;

fn distance_to(node: BvhNode) -> f32 {
    return {{ "bvh_ray_distance(node, ray)" if IS_RAY else "bvh_point_distance(node, query.a)" }};
}

fn precedes(a: vec2u, b: vec2u) -> bool {
    return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

fn visit(slot: u32, to_box: f32) -> f32 {
    let id = load_ids(slot);
    {% if HAS_TEST %}
    let bits = bitcast<u32>(leaf_test(id, item, query.a.{{ AXES }}{{ ", query.b." ~ AXES if IS_RAY else "" }}));
    {% else %}
    let bits = bitcast<u32>(to_box);
    {% endif %}
    // As bits, NaN and negative distances are past any limit.
    var hit = vec2u(id, select(bits, 0u, bits == 0x80000000u));
    let reach = bitcast<u32>(query.size) & 0x7FFFFFFFu;
    if hit.y <= reach && precedes(hit, best[{{ K - 1 }}]) {
        {% for k in range(K) %}
        if precedes(hit, best[{{ k }}]) {
            let later = best[{{ k }}];
            best[{{ k }}] = hit;
            hit = later;
        }
        {% endfor %}
        if stops_at_first() != 0u { return BVH_MISS; }
    }
    return bitcast<f32>(min(best[{{ K - 1 }}].y, reach));
}

{{ bvh.nearest("search", "nodes", "distance_to", "visit") }}

fn each_row(row: u32) {
    item = load_items(row);
    if !reaches_hits(item * {{ K }}u, {{ K }}u) { return; }
    {% for k in range(K) %}
    best[{{ k }}] = NO_HIT;
    {% endfor %}
    if start_query(row, false) {
        {% if IS_RAY %}ray = bvh_ray(query.a, query.b);{% endif %}
        search(query.size);
    }
    {% for k in range(K) %}
    store_hits(item * {{ K }}u + {{ k }}u, best[{{ k }}]);
    {% endfor %}
}
