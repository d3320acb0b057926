// Gives each tree its shape, and each leaf its id.
//
// A slot's shape is its leaf's source row, then the range of its inner node: one end is the slot
// itself, and the shape holds the other and the last slot of the left child. A tree's last slot has no
// inner node, and reaches back to the first.
//
// Needs:    with SPATIAL, `keys` sorted, and `order` the slots that they were made for.
// Method:   the radix tree of Karras (2012), with equal keys told apart by slot. A node runs from its
//           slot, away from the wider of the gaps beside it, up to the next gap as wide; and it splits at
//           the widest gap within. A tile finds both in a table of running maxima, and the few nodes
//           that leave their tile search the keys.
// Sharing:  none within a dispatch.
{% include "bvh/segments.wgsl" %}
{% include "bvh/crossing.wgsl" %}
{% set ACROSS = option("ACROSS", [false, true]) %}
{% set SPATIAL = option("SPATIAL", [true] if ACROSS else [true, false]) %}
{% set HAS_IDS = option("HAS_IDS", [false] if ACROSS else [false, true]) %}
{{ table("keys", 2) }}
{{ table("order", "u32") }}
{{ param("segment_bits", "u32") }}
{{ table("source_ids", "u32") }}
{{ table("ids", "u32") }}
{{ table("shape", "vec3u") }}

fn is_outside(key: vec2u) -> bool {
    return (key.y << segment_bits()) >= 0xFFF00000u;
}

// The highest bit in which two slots of a segment differ. Boxes outside the frame part at the root.
fn gap(segment: Segment, own: u32, own_key: vec2u, slot: u32) -> u32 {
    let key = load_keys(segment.first_slot + slot);
    let bits = key ^ own_key;
    let word = select(select(vec2u(slot ^ own, 0u), vec2u(bits.x, 32u), bits.x != 0u), vec2u(bits.y, 64u), bits.y != 0u);
    let highest = select(word.y + firstLeadingBit(word.x), 96u, is_outside(key) != is_outside(own_key));
    return select(97u, highest, slot < segment.slots);
}

{% if ACROSS %}
// The most steps, short of 4 × `stride`, that keep the gap below `limit`.
// Three keys are tried at once, since the time goes in waiting for them.
fn farthest(segment: Segment, own: u32, key: vec2u, step: u32, limit: u32, stride: u32) -> u32 {
    var steps = 0u;
    for (var more = stride; more > 0u; more >>= 2u) {
        steps += more * ({% for k in [1, 2, 3] %}
            u32(gap(segment, own, key, own + (steps + {{ k }}u * more) * step) < limit){{ " +" if k < 3 else "" }}{% endfor %});
    }
    return steps;
}

fn finish_across(slot: u32) {
    let segment = load_segments(owner_of(slot));
    let own = slot - segment.first_slot;
    let key = load_keys(slot);
    let row = load_shape(slot).x;
    let before = gap(segment, own, key, own - 1u);
    let after = gap(segment, own, key, own + 1u);
    let step = select(0xFFFFFFFFu, 1u, after < before);
    let limit = max(before, after);
    var stride = 64u;
    while gap(segment, own, key, own + 4u * stride * step) < limit { stride *= 4u; }
    let end = own + farthest(segment, own, key, step, limit, stride) * step;
    let split = own + farthest(segment, own, key, step, gap(segment, own, key, end), stride) * step;
    store_shape(slot, vec3u(row, end, split - u32(step != 1u)));
}
{% else %}
{% if SPATIAL %}
// Level k holds the widest of the 2^k gaps from each slot's right on, above its place in the tile.
var<workgroup> wg_widest: array<array<u32, TILE>, 8>;

fn range_of(segment: Segment, slot: u32, thread: u32) -> vec2u {
    let own = slot - segment.first_slot;
    let key = load_keys(slot);
    let before = gap(segment, own, key, own - 1u);
    let after = gap(segment, own, key, own + 1u);
    // Entries that would pass the tile's end wrap around, and are not used.
    var widest = after * TILE + thread;
    wg_widest[0][thread] = widest;
    {% for level in [0, 2, 4, 6] %}
    workgroupBarrier(); // this level is stored
    widest = max(widest, wg_widest[{{ level }}][(thread + {{ 2 ** level }}u) % TILE]);
    wg_widest[{{ level + 1 }}][thread] = widest;
    {% if level < 6 %}
    {% for k in [2, 3] %}
    widest = max(widest, wg_widest[{{ level }}][(thread + {{ k * 2 ** level }}u) % TILE]);
    {% endfor %}
    wg_widest[{{ level + 2 }}][thread] = widest;
    {% endif %}
    {% endfor %}
    workgroupBarrier(); // the table is complete

    let goes_right = after < before;
    let limit = max(before, after) * TILE;
    var end = thread;
    var split = 0u;
    {% for level in range(8) | reverse %}
    {
        let next = end + select({{ 2 ** 32 - 2 ** level }}u, {{ 2 ** level }}u, goes_right);
        let found = wg_widest[{{ level }}][select(next, end, goes_right) % TILE];
        let fits = (next < TILE) & (found < limit);
        end = select(end, next, fits);
        split = select(split, max(split, found), fits);
    }
    {% endfor %}
    if own + 1u >= segment.slots { return vec2u(); }
    if end == 0u || end == TILE - 1u { leave_for_later(slot); }
    return vec2u(end, split % TILE) + (own - thread);
}
{% else %}
// The same ranges for keys that are the slots themselves. Each splits in the middle.
fn range_of(segment: Segment, slot: u32, thread: u32) -> vec2u {
    let own = slot - segment.first_slot;
    let end = select((own | (own - 1u)) & (segment.slots - 1u), own & (own + 1u), (own & 1u) == 1u);
    return vec2u(end, (own + end) / 2u);
}
{% endif %}

fn each_slot(first: u32, thread: u32) {
    let slot = first + thread;
    let segment = load_segments(owner_of(slot));
    let row = load_order(slot) - segment.first_slot;
    let range = range_of(segment, slot, thread);
    if slot < end_row() {
        let is_stored = row < stored_rows(segment);
        let id = {{ "load_source_ids(segment.first_row + row)" if HAS_IDS else "row" }};
        store_ids(segment.first_leaf + slot - segment.first_slot, select(INVALID, id, is_stored));
        store_shape(slot, vec3u(select(INVALID, row, is_stored), range));
    }
}
{% endif %}
