{#
Queries a bounding volume hierarchy from any kernel, one query to a thread.

    {% import "lib/bvh.wgsl" as bvh %}
    {{ bvh.shapes() }}                                    // once: `BvhNode` and the tests on one
    {{ table("nodes", "BvhNode") }}                       // bound to the tree's nodes
    {{ bvh.overlaps("search", "nodes", "meets", "found") }}
    {{ bvh.nearest("trace", "nodes", "distance_to", "reached") }}

The last two arguments name your functions, which keep their query in `var<private>`s. They get a
leaf's slot, which is its row in the tree's ids. A 2D tree lies in the plane z = 0.

Needs:    shapes without NaN or infinity; BVH_FAR stands for no limit.
Progress: a traversal takes a bounded number of steps for each node, whatever the nodes hold.
#}
{% macro shapes() %}
struct BvhNode { min: vec3f, left: u32, max: vec3f, right: u32 }

const BVH_INVALID = 0xFFFFFFFFu;
const BVH_FAR = 0x1.fffffep+127f;
// Any negative distance is a miss.
const BVH_MISS = -1.0f;
// Shortens a distance by more than its rounding error, so that rounding hides no hit.
const BVH_SLACK = 0x1.ffffep-1f;
// Each level of a tree tells leaves apart by another bit: one of a key's 64, or of a slot's 25.
const BVH_MAX_DEPTH = 90u;

fn bvh_largest(v: vec3f) -> f32 { return max(v.x, max(v.y, v.z)); }

// Touching counts.
fn bvh_meets_box(node: BvhNode, low: vec3f, high: vec3f) -> bool {
    return all(node.min <= high) & all(node.max >= low) & (node.min.x <= node.max.x);
}

fn bvh_gap(node: BvhNode, point: vec3f) -> vec3f {
    return max(max(node.min - point, point - node.max), vec3f());
}

// A power of two that brings `size` near 1, where squares neither overflow nor vanish.
fn bvh_unit_scale(size: f32) -> f32 {
    return bitcast<f32>(0x7F000000u - min(bitcast<u32>(size) & 0x7F800000u, 0x7E800000u));
}

fn bvh_meets_ball(node: BvhNode, centre: vec3f, radius: f32) -> bool {
    let scale = bvh_unit_scale(radius);
    let gap = min(bvh_gap(node, centre) * scale, vec3f(8.0));
    return (dot(gap, gap) <= (radius * scale) * (radius * scale)) & (node.min.x <= node.max.x);
}

// How far the node's box is from `point`: 0 inside it, and a miss if it is empty.
fn bvh_point_distance(node: BvhNode, point: vec3f) -> f32 {
    let gap = bvh_gap(node, point);
    let scale = select(select(1.0f, 0x1p80f, bvh_largest(gap) < 0x1p-40f), 0x1p-80f, bvh_largest(gap) > 0x1p40f);
    return select(BVH_MISS, length(gap * scale) / scale, node.min.x <= node.max.x);
}

// An axis that the ray does not move along is decided by `low` and `high` alone, which avoids 0 × ∞.
struct BvhRay { origin: vec3f, inverse: vec3f, padding: vec3f, low: vec3f, high: vec3f }

fn bvh_ray(origin: vec3f, direction: vec3f) -> BvhRay {
    let rises = direction > vec3f(0x1p-120f);
    let falls = direction < vec3f(-0x1p-120f);
    let moves = rises | falls;
    return BvhRay(
        origin,
        select(vec3f(), 1.0 / select(vec3f(1.0), direction, moves), moves),
        select(vec3f(BVH_FAR), vec3f(), moves),
        select(origin, vec3f(-BVH_FAR), falls),
        select(origin, vec3f(BVH_FAR), rises),
    );
}

// Where the ray enters the node's box, in lengths of its direction: 0 if it starts inside, or a miss.
fn bvh_ray_distance(node: BvhNode, ray: BvhRay) -> f32 {
    let to_min = (node.min - ray.origin) * ray.inverse;
    let to_max = (node.max - ray.origin) * ray.inverse;
    let entry = max(bvh_largest(min(to_min, to_max)), 0.0);
    let exit = -bvh_largest(-(max(to_min, to_max) + ray.padding));
    return select(BVH_MISS, entry, (entry * BVH_SLACK <= exit) & bvh_meets_box(node, ray.low, ray.high));
}

fn bvh_is_within(distance: f32, limit: f32) -> bool {
    return (distance >= 0.0) & (distance * BVH_SLACK <= limit);
}

// Where a ray meets either side of a triangle, in lengths of its direction, or a miss.
fn bvh_ray_triangle(origin: vec3f, direction: vec3f, a: vec3f, b: vec3f, c: vec3f) -> f32 {
    // Two triangles get opposite signs from the edge that they share, so no ray slips between them.
    let sides = vec3f(
        dot(direction, cross(b - a, (a - origin) + (b - origin))),
        dot(direction, cross(c - b, (b - origin) + (c - origin))),
        dot(direction, cross(a - c, (c - origin) + (a - origin))),
    );
    let margin = vec3f(0x1p-20f * abs(sides.x + sides.y + sides.z));
    let normal = cross(b - a, c - a);
    let slope = dot(direction, normal);
    if slope == 0.0 || !(all(sides >= -margin) || all(sides <= margin)) { return BVH_MISS; }
    return dot(a - origin, normal) / slope;
}
{% endmacro %}

{#
Declares `fn NAME(root: u32) -> u32`, which visits each leaf under node `root` (0 for the whole tree)
that `meets` accepts. It returns how many inner nodes it opened, each of which costs two tests.

    fn MEETS(node: BvhNode) -> bool   // true for a node if it is for either child
    fn VISIT(slot: u32) -> bool       // whether to go on

Leaves come in slot order. With `in_order=false` they come in any, which is a little faster.
#}
{% macro overlaps(name, nodes, meets, visit, in_order=true) %}
// WGSL zeroes a stack at every call. So the search has a short one, and hands a subtree to a search
// with a full one when that runs out. On an H100, 8 entries stay in registers and beat 12, 16, one
// full stack, and a stack in workgroup memory.
{% for suffix, size in [["_deep", "BVH_MAX_DEPTH"], ["_shallow", "8u"]] %}
// Returns the nodes that it opened, and whether it came to the end.
fn {{ name }}{{ suffix }}(first: vec2u) -> vec2u {
    let first_leaf = len_{{ nodes }}() / 2u;
    // Each entry is two siblings to test, or one node and INVALID.
    var stack: array<vec2u, {{ size }}>;
    var pair = first;
    var depth = 0u;
    var opened = 0u;
    var steps = 0u;
    while steps < len_{{ nodes }}() {
        let left = load_{{ nodes }}(pair.x);
        let right = load_{{ nodes }}(pair.y);
        steps++;
        opened += u32(pair.y != BVH_INVALID);
        var goes_left = {{ meets }}(left);
        var goes_right = {{ meets }}(right) & (pair.y != BVH_INVALID);
        if goes_left & (pair.x >= first_leaf) {
            if !{{ visit }}(pair.x - first_leaf) { break; }
            goes_left = false;
        }
        if goes_right & (pair.y >= first_leaf){{ " & !goes_left" if in_order else "" }} {
            if !{{ visit }}(pair.y - first_leaf) { break; }
            goes_right = false;
        }
        let later = vec2u({{ "select(right.left, pair.y, pair.y >= first_leaf)" if in_order else "right.left" }}, right.right);
        pair = select(later, vec2u(left.left, left.right), goes_left);
        if goes_left & goes_right {
            {% if not loop.first %}
            if depth == {{ size }} {
                let below = {{ name }}_deep(pair);
                opened += below.x;
                steps += below.x;
                if below.y == 0u { break; }
                pair = later;
                continue;
            }
            {% else %}
            // Only a cycle goes this deep, as in a tree that was never built.
            if depth == {{ size }} { break; }
            {% endif %}
            stack[depth] = later;
            depth++;
        } else if !(goes_left | goes_right) {
            if depth == 0u { return vec2u(opened, 1u); }
            depth--;
            pair = stack[depth];
        }
    }
    return vec2u(opened, 0u);
}
{% endfor %}

fn {{ name }}(root: u32) -> u32 {
    return {{ name }}_shallow(vec2u(root, BVH_INVALID)).x;
}
{% endmacro %}

{#
Declares `fn NAME(reach: f32)`, which visits the leaves within a limit, nearer children first. The
limit starts at `reach`, and each visit can lower it.

    fn DISTANCE(node: BvhNode) -> f32           // at most that of either child, or a miss
    fn VISIT(slot: u32, distance: f32) -> f32   // the new limit; a negative one ends the search
#}
{% macro nearest(name, nodes, distance, visit) %}
var<private> {{ name }}_stack: array<u32, BVH_MAX_DEPTH>;

// Each step tests two siblings, or one node from the stack, so the threads of a subgroup never part.
// On an H100 that beat an inner loop down to a leaf by a quarter, and distances on the stack by a sixth.
fn {{ name }}(reach: f32) {
    let first_leaf = len_{{ nodes }}() / 2u;
    var limit = reach;
    var depth = 0u;
    var pair = vec2u(0u, BVH_INVALID);
    for (var steps = len_{{ nodes }}(); (steps > 0u) & (limit >= 0.0); steps--) {
        let left = load_{{ nodes }}(pair.x);
        let right = load_{{ nodes }}(pair.y);
        let to_left = {{ distance }}(left);
        let to_right = select({{ distance }}(right), BVH_MISS, pair.y == BVH_INVALID);
        // As bits, a miss is further than any hit.
        let goes_left = bitcast<u32>(to_left) <= bitcast<u32>(to_right);
        if bvh_is_within(select(to_left, to_right, goes_left), limit) {
            // Only a cycle goes this deep, as in a tree that was never built.
            if depth == BVH_MAX_DEPTH { return; }
            {{ name }}_stack[depth] = select(pair.x, pair.y, goes_left);
            depth++;
        }
        let index = select(pair.y, pair.x, goes_left);
        let away = select(to_right, to_left, goes_left);
        let is_near = bvh_is_within(away, limit);
        pair = select(vec2u(right.left, right.right), vec2u(left.left, left.right), goes_left);
        if is_near & (index >= first_leaf) { limit = {{ visit }}(index - first_leaf, away); }
        if !is_near | (index >= first_leaf) {
            if depth == 0u { return; }
            depth--;
            pair = vec2u({{ name }}_stack[depth], BVH_INVALID);
        }
    }
}
{% endmacro %}
