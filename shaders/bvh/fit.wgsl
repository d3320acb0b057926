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
{% set PAIRS = SUBGROUPS and option("HAS_HALVES", [false] if ACROSS else [true, false]) %}
{{ table("nodes", 8) }}
// With HAS_HALVES, the same memory.
{{ table("halves", "vec4u") }}

// A node's row, and its children.
struct Place { index: u32, children: vec2u }

// With PAIRS, whether this thread is the later of its pair.
var<private> is_second: bool;

// It stores nothing at INVALID. With PAIRS, it needs uniform control flow.
fn store_node(place: Place, bounds: Bounds) {
    let a = bounds.first;
    let low = vec4u(from_ordered(a.x), from_ordered(a.y), from_ordered(a.z), place.children.x);
    let high = vec4u(from_ordered(~a.w), from_ordered(~bounds.second.x), from_ordered(~bounds.second.y), place.children.y);
    {% if PAIRS %}
    // Two threads store each node together, so that one instruction fills its 32-byte sector. On an H200,
    // storing 2^25 nodes takes 0.31 ms that way, and 0.58 in halves.
    let given = subgroupShuffleXor(select(high, low, is_second), 1u);
    let other = subgroupShuffleXor(place.index, 1u);
    store_halves(2u * select(place.index, other, is_second) + u32(is_second), select(low, given, is_second));
    store_halves(2u * select(other, place.index, is_second) + u32(is_second), select(given, high, is_second));
    {% else %}
    store_nodes(place.index, array(low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w));
    {% endif %}
}

fn far_end(segment: Segment, shape: vec3u) -> u32 {
    return segment.first_slot + min(shape.y, segment.slots - 1u);
}

fn inner_node(segment: Segment, slot: u32, shape: vec3u) -> Place {
    var index = slot - segment.first_slot;
    let ends = vec2u(min(index, shape.y), max(index, shape.y));
    let halves = shape.z + vec2u(0u, 1u);
    var children = halves + select(vec2u(), vec2u(segment.slots - 1u), halves == ends);
    let is_last = index + 1u == segment.slots;
    if is_source_order() != 0u {
        index = ((segment.slots + ends.x) >> firstTrailingBit(ends.y - ends.x + 1u)) - 1u;
        children = 2u * index + vec2u(1u, 2u);
    }
    return Place(select(segment.first_node + index, INVALID, is_last), children);
}

{% if ACROSS %}
fn finish_across(slot: u32) {
    let segment = load_segments(owner_of(slot));
    let shape = load_shape(slot);
    let end = far_end(segment, shape);
    let width = pyramid_width();
    let parts = unite(load_unions(2u * width + slot), load_unions(2u * width + end));
    let between = unite_unions(width + min(slot, end) / TILE + 1u, width + max(slot, end) / TILE);
    store_node(inner_node(segment, slot, shape), unite(parts, between));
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
    let is_slot = slot < end_row();
    {% if PAIRS %}
    is_second = thread > subgroupShuffleXor(thread, 1u);
    {% endif %}
    let leaf = segment.first_node + segment.slots - 1u + slot - segment.first_slot;
    store_node(Place(select(INVALID, leaf, is_slot), vec2u(INVALID)), own);
    build_heap(thread, own);
    if thread == 0u { store_unions(pyramid_width() + first / TILE, load_heap(1u)); }

    let end = far_end(segment, shape);
    let inside = clamp(end, first, first + TILE - 1u) - first;
    let stays = first + inside == end;
    let bounds = unite_threads(min(thread, inside), max(thread, inside));
    let inner = inner_node(segment, slot, shape);
    store_node(Place(select(INVALID, inner.index, is_slot & stays), inner.children), bounds);
    if is_slot & !stays {
        store_unions(2u * pyramid_width() + slot, bounds);
        leave_for_later(slot);
    }
}
{% endif %}
