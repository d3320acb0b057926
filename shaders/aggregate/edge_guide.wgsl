// Finds bins between a few explicit edges, in workgroup memory.
//
// Use:      set THREADS, SLOTS (at least the bins) and ITEMS, and declare `lib/thread.wgsl`, `edges` and `add(bin)`.
//           Call `start_guide` before a barrier.
// Method:   the keys from the first edge to the last are cut into equal cells, and a guide gives the
//           lowest bin of each. The most crowded cell says how many steps of a binary search follow.
{% from "lib/bisect.wgsl" import bisect %}
{% include "aggregate/key.wgsl" %}

const CELL_BITS = 10u;
const CELLS = 1u << CELL_BITS;

// The inner edges, and then the highest key.
var<workgroup> wg_edges: array<u32, {{ SLOTS }}>;
var<workgroup> wg_guide: array<u32, CELLS>;
var<workgroup> wg_crowd: atomic<u32>;
var<private> lowest: u32;
var<private> width: u32;
var<private> cell_shift: u32;

{{ bisect("edges_up_to", "wg_edges[at] <= key") }}

fn start_guide() {
    let inner = len_edges() - 2u;
    lowest = key_of(load_edges(0u));
    width = key_of(load_edges(inner + 1u)) - lowest;
    cell_shift = 32u - CELL_BITS - min(countLeadingZeros(width), 32u - CELL_BITS);
    for (var slot = thread; slot < {{ SLOTS }}u; slot += {{ THREADS }}u) {
        wg_edges[slot] = select(0xFFFFFFFFu, key_of(load_edges(slot + 1u)) - lowest, slot < inner);
    }
    if thread == 0u { atomicStore(&wg_crowd, 0u); }
    workgroupBarrier(); // the edges are stored
    for (var cell = thread; cell < CELLS; cell += {{ THREADS }}u) {
        let first = edges_up_to(0u, inner, cell << cell_shift);
        wg_guide[cell] = first;
        atomicMax(&wg_crowd, edges_up_to(first, inner, ((cell + 1u) << cell_shift) - 1u) - first);
    }
}

// Each item is a key, and whether it is counted. The edges are finite, so NaNs and infinities fall outside them.
fn add_items({% for k in range(ITEMS) %}item{{ k }}: vec2u, {% endfor %}) {
    {% for k in range(ITEMS) %}
    let key{{ k }} = item{{ k }}.x - lowest;
    var bin{{ k }} = wg_guide[(key{{ k }} >> cell_shift) % CELLS];
    {% endfor %}
    for (var step = 1u << firstLeadingBit(atomicLoad(&wg_crowd) | 1u); step > 0u; step >>= 1u) {
        {% for k in range(ITEMS) %}
        if wg_edges[min(bin{{ k }} + step - 1u, {{ SLOTS - 1 }}u)] <= key{{ k }} { bin{{ k }} += step; }
        {% endfor %}
    }
    {% for k in range(ITEMS) %}
    if (item{{ k }}.y != 0u) & (key{{ k }} <= width) { add(min(bin{{ k }}, len_counts() - 1u)); }
    {% endfor %}
}
