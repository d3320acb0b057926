// Gives each distinct key a slot that names its lowest row.
//
// Needs:    `slots` EMPTY and `state` (0, 0, 0, 1); at least twice `capacity` slots, or twice the rows.
// Progress: no thread waits. While the keys fit, the table is at most half full. Once they do not,
//           a row gives up after `crowded_probes` buckets, and lookups go no further either.
// Sharing:  a claimed slot keeps its key, so all rows of a key pass the same slots and meet in one.
// CPU twin: reference::first_rows
{% include "table/hash.wgsl" %}
{{ rows("validity", "u32") }}
{{ atomics("slots") }}
{{ atomics("state") }}
{{ param("capacity", "u32") }}
{{ param("crowded_probes", "u32") }}

const KEYS_SEEN = 0u;
const HAS_DROPPED = 1u;

fn each_row(row: u32) {
    if load_validity(row) == 0u { return; }
    let key = load_stored_keys(row);
    let hash = hash_of(key);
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
            return;
        }
    }
    store_state(HAS_DROPPED, 1u);
}

{% include "lib/each_row.wgsl" %}
