// Gives each distinct key a slot that names its lowest row.
//
// Needs:    `slots` EMPTY and `state` (0, 0, 0, 1); at least twice `capacity` slots, or twice the rows.
// Progress: no thread waits. While the keys fit, the table is at most half full. Once they do not,
//           a row gives up after `crowded_probes` buckets, and lookups go no further either.
// Method:   a row whose key a lower row of its tile has is left out, so a hot key's atomics do not queue up.
// Sharing:  a claimed slot keeps its key, so all rows of a key pass the same slots and meet in one.
// CPU twin: reference::first_rows
{% include "table/hash.wgsl" %}
{{ rows("validity", "u32") }}
{{ atomics("slots") }}
{{ atomics("state") }}
{{ param("capacity", "u32") }}
{{ param("crowded_probes", "u32") }}
{{ tile(256) }}
{{ uninitialized_workgroup_memory() }}

const KEYS_SEEN = 0u;
const HAS_DROPPED = 1u;
// It becomes 2 once two rows have had one key.
const MOST_ROWS = 3u;

// The lowest row of the tile for some bits of the hash.
var<workgroup> wg_lowest: array<atomic<u32>, 256>;
var<workgroup> wg_has_repeat: atomic<u32>;

fn note_repeat() {
    if atomicLoad(&wg_has_repeat) != 0u { return; }
    if atomicExchange(&wg_has_repeat, 1u) == 0u { store_state(MOST_ROWS, 2u); }
}

fn insert(row: u32, key: Key, hash: u32) {
    let own = tag_of(hash) | row;
    // Starting anywhere in the bucket halves the slots tried.
    let turn = (hash * 0x9E3779B9u) >> 30u;
    for (var step = 0u; step / 4u < max_probes(); step++) {
        if step / 4u >= crowded_probes() && load_state(KEYS_SEEN) > capacity() { return; }
        let slot = ((hash + step / 4u) & bucket_mask()) * 4u + (turn + step) % 4u;
        // Loading first costs 2% on distinct keys (H200, 2^24), and spares repeated ones the atomic.
        var seen = load_slots(slot);
        if seen == EMPTY { seen = atomic_compare_exchange_slots(slot, EMPTY, own); }
        if seen == EMPTY {
            if capacity() < total_rows() { atomic_add_state(KEYS_SEEN, 1u); }
            return;
        }
        let other = seen ^ tag_of(hash);
        if is_row(other) && row_has(other, key) {
            if row < other { atomic_min_slots(slot, own); }
            note_repeat();
            return;
        }
    }
    store_state(HAS_DROPPED, 1u);
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if thread == 0u { atomicStore(&wg_has_repeat, 0u); }
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let row = first_row() + tile * 256u + thread;
        let is_valid = (row < end_row()) & (load_validity(min(row, end_row() - 1u)) != 0u);
        let key = load_stored_keys(row);
        let hash = hash_of(key);
        atomicStore(&wg_lowest[thread], EMPTY);
        workgroupBarrier(); // the last tile's rows are gone
        if is_valid { atomicMin(&wg_lowest[hash >> 24u], row); }
        workgroupBarrier(); // this tile's rows are in
        let lowest = atomicLoad(&wg_lowest[hash >> 24u]);
        workgroupBarrier(); // they have been read
        if is_valid {
            if (lowest != row) & row_has(lowest, key) { note_repeat(); } else { insert(row, key, hash); }
        }
    }
}
