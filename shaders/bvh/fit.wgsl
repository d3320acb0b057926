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
{{ table("shape", "vec3u") }}
{{ param("is_source_order", "u32") }}
{{ table("nodes", 8) }}
// For each tile, the slots whose nodes leave it, and then INVALID for each of the LANES that read them.
{{ table("crossing", "u32") }}

const LANES = 16u;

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
fn each_row(row: u32) {
    for (var place = row % LANES; place < TILE; place += LANES) {
        let slot = load_crossing(row / LANES * TILE + place);
        if slot == INVALID { break; }
        let segment = load_segments(owner_of(slot));
        let shape = load_shape(slot);
        let end = far_end(segment, shape);
        let width = pyramid_width();
        let parts = unite(load_unions(2u * width + slot), load_unions(2u * width + end));
        let between = unite_unions(width + min(slot, end) / TILE + 1u, width + max(slot, end) / TILE);
        store_inner_node(segment, slot, shape, unite(parts, between));
    }
}

{% include "lib/each_row.wgsl" %}
{% else %}
{{ tile(256) }}
{{ uninitialized_workgroup_memory() }}

var<workgroup> wg_crossing: atomic<u32>;

fn leaf_bounds(box: Source) -> Bounds {
    if !box.is_valid { return EMPTY; }
    return Bounds(
        vec4u(to_ordered(box.low.x), to_ordered(box.low.y), to_ordered(box.low.z), ~to_ordered(box.high.x)),
        ~vec2u(to_ordered(box.high.y), to_ordered(box.high.z)),
    );
}

@compute @workgroup_size(TILE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let first = tile * TILE;
        let slot = first + thread;
        let segment = load_segments(owner_of(slot));
        let shape = load_shape(slot);
        let own = leaf_bounds(source_box(segment, shape.x));
        if slot < end_row() {
            store_node(segment.first_node + segment.slots - 1u + slot - segment.first_slot, own, vec2u(INVALID));
        }
        if thread == 0u { atomicStore(&wg_crossing, 0u); }
        build_heap(thread, own);

        if slot < end_row() {
            let end = far_end(segment, shape);
            let inside = clamp(end, first, first + TILE - 1u) - first;
            let bounds = unite_heap(TILE + min(thread, inside), TILE + max(thread, inside) + 1u);
            if first + inside == end {
                store_inner_node(segment, slot, shape, bounds);
            } else {
                store_unions(2u * pyramid_width() + slot, bounds);
                store_crossing(first + atomicAdd(&wg_crossing, 1u), slot);
            }
        }
        if thread == 0u { store_unions(pyramid_width() + tile, load_heap(1u)); }
        workgroupBarrier(); // the crossing nodes are counted
        if thread - atomicLoad(&wg_crossing) < LANES { store_crossing(slot, INVALID); }
        workgroupBarrier(); // the count and the heap have been read
    }
}
{% endif %}
