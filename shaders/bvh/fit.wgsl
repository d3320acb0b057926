// Writes every node, given the trees' shapes and their leaves' boxes.
//
// Method:   a node covers a range of slots, so its bounds need no child's. A workgroup takes a tile of
//           leaves, and finishes the nodes that stay inside it. Each of the others leaves the bounds
//           of its part of the tile. The slot at its far end has done the same, since that slot's node
//           is the largest to end there. With ACROSS, a later dispatch joins those two parts and the
//           whole tiles between them.
// Sharing:  none within a dispatch.
{% set ACROSS = option("ACROSS", [false, true]) %}
{% include "bvh/segments.wgsl" %}
{% include "bvh/source.wgsl" %}
{% include "bvh/bounds.wgsl" %}
{% include "bvh/crossing.wgsl" %}
{{ table("shape", "vec3u") }}
{{ param("is_source_order", "u32") }}
{{ table("nodes", 8) }}

fn store_node(index: u32, bounds: Bounds, children: vec2u) {
    let a = bounds.first;
    store_nodes(index, array(
        from_ordered(a.x), from_ordered(a.y), from_ordered(a.z), children.x,
        from_ordered(~a.w), from_ordered(~bounds.second.x), from_ordered(~bounds.second.y), children.y,
    ));
}

fn far_end(segment: Segment, shape: vec3u) -> u32 {
    return segment.first_slot + min(shape.y, segment.slots - 1u);
}

fn store_inner_node(segment: Segment, slot: u32, shape: vec3u, bounds: Bounds) {
    var index = slot - segment.first_slot;
    let ends = vec2u(min(index, shape.y), max(index, shape.y));
    let halves = shape.z + vec2u(0u, 1u);
    var children = halves + select(vec2u(), vec2u(segment.slots - 1u), halves == ends);
    if index + 1u == segment.slots { return; }
    if is_source_order() != 0u {
        index = ((segment.slots + ends.x) >> firstTrailingBit(ends.y - ends.x + 1u)) - 1u;
        children = 2u * index + vec2u(1u, 2u);
    }
    store_node(segment.first_node + index, bounds, children);
}

{% if ACROSS %}
fn finish_across(slot: u32) {
    let segment = load_segments(owner_of(slot));
    let shape = load_shape(slot);
    let end = far_end(segment, shape);
    let width = pyramid_width();
    let parts = unite(load_unions(2u * width + slot), load_unions(2u * width + end));
    let between = unite_unions(width + min(slot, end) / TILE + 1u, width + max(slot, end) / TILE);
    store_inner_node(segment, slot, shape, unite(parts, between));
}
{% else %}
fn leaf_bounds(box: Source) -> Bounds {
    let first = vec4u(to_ordered(box.low.x), to_ordered(box.low.y), to_ordered(box.low.z), ~to_ordered(box.high.x));
    let second = ~vec2u(to_ordered(box.high.y), to_ordered(box.high.z));
    return Bounds(select(EMPTY.first, first, box.is_valid), select(EMPTY.second, second, box.is_valid));
}

fn each_slot(first: u32, thread: u32) {
    let slot = first + thread;
    let segment = load_segments(owner_of(slot));
    let shape = load_shape(slot);
    let own = leaf_bounds(source_box(segment, shape.x));
    if slot < end_row() {
        store_node(segment.first_node + segment.slots - 1u + slot - segment.first_slot, own, vec2u(INVALID));
    }
    build_heap(thread, own);
    if thread == 0u { store_unions(pyramid_width() + first / TILE, load_heap(1u)); }
    if slot < end_row() {
        let end = far_end(segment, shape);
        let inside = clamp(end, first, first + TILE - 1u) - first;
        let bounds = unite_threads(min(thread, inside), max(thread, inside));
        if first + inside == end {
            store_inner_node(segment, slot, shape, bounds);
        } else {
            store_unions(2u * pyramid_width() + slot, bounds);
            leave_for_later(slot);
        }
    }
}
{% endif %}
