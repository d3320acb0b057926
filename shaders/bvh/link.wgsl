// Gives each tree its shape, and each leaf its id.
//
// A slot's shape is its leaf's source row, then the range of its inner node: one end is the slot
// itself, and the shape holds the other and the last slot of the left child. A tree's last slot has no
// inner node, and reaches back to the first.
//
// Needs:    with SPATIAL, `keys` sorted, and `order` the slots that they were made for.
// Method:   Karras, "Maximizing Parallelism in the Construction of BVHs, Octrees, and k-d Trees"
//           (2012). Equal keys are told apart by slot.
{% include "bvh/segments.wgsl" %}
{% set SPATIAL = option("SPATIAL", [true, false]) %}
{% set HAS_IDS = option("HAS_IDS", [false, true]) %}
{{ table("keys", 2) }}
{{ rows("order", "u32") }}
{{ param("segment_bits", "u32") }}
{{ table("source_ids", "u32") }}
{{ table("ids", "u32") }}
{{ rows("shape", "vec3u") }}

{% if SPATIAL %}
var<private> tree: Segment;
var<private> own_slot: u32;
var<private> own_key: vec2u;

fn is_outside(key: vec2u) -> bool {
    return (key.y << segment_bits()) >= 0xFFF00000u;
}

// The highest bit in which `slot` differs from this thread's. Boxes outside the frame part at the root.
fn difference(slot: u32) -> u32 {
    let key = load_keys(tree.first_slot + slot);
    let bits = key ^ own_key;
    let word = select(select(vec2u(slot ^ own_slot, 0u), vec2u(bits.x, 32u), bits.x != 0u), vec2u(bits.y, 64u), bits.y != 0u);
    let highest = select(word.y + firstLeadingBit(word.x), 96u, is_outside(key) != is_outside(own_key));
    return select(97u, highest, slot < tree.slots);
}

// The most steps that keep the difference below `limit`, given that `known` do and `known + 2 × first` do not.
fn farthest(step: u32, limit: u32, known: u32, first: u32) -> u32 {
    var steps = known;
    for (var more = first; more > 0u; more >>= 1u) {
        if difference(own_slot + (steps + more) * step) < limit { steps += more; }
    }
    return steps;
}

fn range_of(segment: Segment, slot: u32) -> vec2u {
    if slot + 1u == segment.slots { return vec2u(); }
    tree = segment;
    own_slot = slot;
    own_key = load_keys(segment.first_slot + slot);
    let before = difference(slot - 1u);
    let after = difference(slot + 1u);
    let step = select(0xFFFFFFFFu, 1u, after < before);
    let limit = max(before, after);
    var known = 1u;
    while difference(slot + 2u * known * step) < limit { known *= 2u; }
    let end = slot + farthest(step, limit, known, known / 2u) * step;
    let split = slot + farthest(step, difference(end), 0u, known) * step;
    return vec2u(end, split - u32(step != 1u));
}
{% else %}
// The same ranges for keys that are the slots themselves. Each splits in the middle.
fn range_of(segment: Segment, slot: u32) -> vec2u {
    let end = select((slot | (slot - 1u)) & (segment.slots - 1u), slot & (slot + 1u), (slot & 1u) == 1u);
    return vec2u(end, (slot + end) / 2u);
}
{% endif %}

fn each_row(slot: u32) {
    let segment = load_segments(owner_of(slot));
    let row = load_order(slot) - segment.first_slot;
    let is_stored = row < stored_rows(segment);
    let id = {{ "load_source_ids(segment.first_row + row)" if HAS_IDS else "row" }};
    store_ids(segment.first_leaf + slot - segment.first_slot, select(INVALID, id, is_stored));
    store_shape(slot, vec3u(select(INVALID, row, is_stored), range_of(segment, slot - segment.first_slot)));
}

{% include "lib/each_row.wgsl" %}
