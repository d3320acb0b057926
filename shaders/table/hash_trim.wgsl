// Removes the keys that a table holds beyond its capacity. Their slots stay taken, so lookups pass them.
{{ rows("slots", "u32") }}
{{ atomics("state") }}
{{ param("capacity", "u32") }}

const KEYS_KEPT = 2u;
const EMPTY = 0xFFFFFFFFu;
const REMOVED = 0xFFFFFFFEu;

fn each_row(slot: u32) {
    if load_slots(slot) != EMPTY && atomic_add_state(KEYS_KEPT, 1u) >= capacity() { store_slots(slot, REMOVED); }
}

{% include "lib/each_row.wgsl" %}
