// A workgroup takes a tile of slots, and lists those whose nodes leave it. With ACROSS, a later
// dispatch gives each tile LANES threads to finish them.
//
// Use:      define `fn finish_across(slot: u32)` with ACROSS, or else `fn each_slot(first: u32, thread: u32)`,
//           which has a barrier before its first call to `leave_for_later`.
// Needs:    `bvh/segments.wgsl`.
{% set ACROSS = option("ACROSS", [false, true]) %}
// For each tile, those slots, and then INVALID for each of the LANES.
{{ table("crossing", "u32") }}

const LANES = 16u;

{% if ACROSS %}
fn each_row(row: u32) {
    for (var place = row % LANES; place < TILE; place += LANES) {
        let slot = load_crossing(row / LANES * TILE + place);
        if slot == INVALID { break; }
        finish_across(slot);
    }
}

{% include "lib/each_row.wgsl" %}
{% else %}
{{ tile(256) }}
{{ uninitialized_workgroup_memory() }}

var<workgroup> wg_crossing: atomic<u32>;

fn leave_for_later(slot: u32) {
    store_crossing(slot / TILE * TILE + atomicAdd(&wg_crossing, 1u), slot);
}

@compute @workgroup_size(TILE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        if thread == 0u { atomicStore(&wg_crossing, 0u); }
        each_slot(tile * TILE, thread % TILE);
        workgroupBarrier(); // the crossing nodes are counted
        if thread - atomicLoad(&wg_crossing) < LANES { store_crossing(tile * TILE + thread, INVALID); }
        workgroupBarrier(); // workgroup memory has been read
    }
}
{% endif %}
