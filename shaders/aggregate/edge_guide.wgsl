// Finds bins between a few explicit edges, in workgroup memory.
//
// Use:      set THREADS, SLOTS (at least the bins) and ITEMS, and declare `lib/thread.wgsl`, `edges`,
//           `has_bad_edge` and `add(bin)`. Call `start_guide` before a barrier.
// Method:   the range of the edges is cut into cells, and a guide gives each cell's lowest bin and its
//           number of edges. A binary search of as many steps as a thread's fullest cell needs follows.
//           Any cells will do that keep the values' order. They are equal in keys, or for floats
//           equal in value if that parts more of the edges.
{% from "lib/bisect.wgsl" import bisect %}
{% include "aggregate/key.wgsl" %}
{% set IS_FLOAT = option("TYPE", ["u32", "i32", "f32"]) == "f32" %}
{% set CELL_BITS = option("CELL_BITS", [11]) %}
{% set OWN_CELLS = 2 ** CELL_BITS // THREADS %}

const CELL_BITS = {{ CELL_BITS }}u;
const CELLS = 1u << CELL_BITS;

// The keys of the inner edges, less the lowest, and then the highest key.
var<workgroup> wg_edges: array<u32, {{ SLOTS }}>;
var<workgroup> wg_guide: array<u32, CELLS>;
var<private> lowest: u32;
var<private> width: u32;
var<private> cell_shift: u32;

{% if IS_FLOAT %}
var<workgroup> wg_votes: atomic<i32>;
var<private> is_by_value: bool;
var<private> scale: f32;
var<private> first_step: u32;

// `scale` is a power of two, so the sum alone rounds, fused or not. Near 1.5 × 2^23, floats are 1 apart.
fn steps_of(bits: u32) -> u32 {
    return bitcast<u32>(bitcast<f32>(bits) * scale + 12582912.0);
}

fn choose_cells(inner: u32) {
    let ends = vec2u(load_edges(0u), load_edges(inner + 1u));
    let exponent = (bitcast<u32>(0.5 * bitcast<f32>(ends.y) - 0.5 * bitcast<f32>(ends.x)) + 0x10000u) >> 23u;
    // Up to 2^100, which leaves a subnormal number no steps, whether or not it is flushed.
    scale = bitcast<f32>(min(252u + CELL_BITS - min(exponent, 255u), 227u) << 23u);
    first_step = steps_of(ends.x);
    var votes = 0;
    for (var at = thread + 1u; at < inner; at += {{ THREADS }}u) {
        let keys = vec2u(wg_edges[at - 1u], wg_edges[at]);
        votes += i32(keys.x >> cell_shift == keys.y >> cell_shift);
        votes -= i32(steps_of(from_ordered(keys.x + lowest)) == steps_of(from_ordered(keys.y + lowest)));
    }
    if votes != 0 { atomicAdd(&wg_votes, votes); }
    workgroupBarrier(); // the votes are in
    let is_in_order = (first_step < 0x7F000000u) & (steps_of(ends.y) - first_step < CELLS);
    is_by_value = is_in_order & (atomicLoad(&wg_votes) > 0);
}
{% endif %}

// Outside the edges it is any cell.
fn cell_of(bits: u32, key: u32) -> u32 {
    return {{ "select(key >> cell_shift, steps_of(bits) - first_step, is_by_value)" if IS_FLOAT else "(key >> cell_shift)" }} % CELLS;
}

fn is_edge_before(at: u32, cell: u32) -> bool {
    let key = wg_edges[at % {{ SLOTS }}u];
    return cell_of(from_ordered(key + lowest), key) < cell;
}

{{ bisect("edges_before", "is_edge_before(at, key)") }}

fn start_guide() {
    let inner = len_edges() - 2u;
    lowest = key_of(load_edges(0u));
    width = key_of(load_edges(inner + 1u)) - lowest;
    cell_shift = 32u - CELL_BITS - min(countLeadingZeros(width), 32u - CELL_BITS);
    for (var slot = thread; slot < {{ SLOTS }}u; slot += {{ THREADS }}u) {
        wg_edges[slot] = select(0xFFFFFFFFu, key_of(load_edges(slot + 1u)) - lowest, slot < inner);
    }
    {% if IS_FLOAT %}if thread == 0u { atomicStore(&wg_votes, 0); }{% endif %}
    workgroupBarrier(); // the edges are stored
    {% if IS_FLOAT %}choose_cells(inner);{% endif %}
    var first = edges_before(0u, inner, thread * {{ OWN_CELLS }}u);
    for (var cell = thread * {{ OWN_CELLS }}u; cell < (thread + 1u) * {{ OWN_CELLS }}u; cell++) {
        // Most cells have one edge or none.
        var end = min(first + u32(is_edge_before(first, cell + 1u)), inner);
        if is_edge_before(end, cell + 1u) { end = edges_before(end, inner, cell + 1u); }
        wg_guide[cell] = first | ((end - first) << 16u);
        first = end;
    }
}

{% macro search_step(step) %}
    {% for k in range(ITEMS) %}
    if wg_edges[min(bin{{ k }} + {{ step }} - 1u, {{ SLOTS - 1 }}u)] <= key{{ k }} { bin{{ k }} += {{ step }}; }
    {% endfor %}
{% endmacro %}

// Each item is a value, and whether it is counted. The edges are finite, so NaNs and infinities fall outside them.
fn add_items({% for k in range(ITEMS) %}item{{ k }}: vec2u, {% endfor %}) {
    if has_bad_edge() != 0u { return; }
    {% for k in range(ITEMS) %}
    let key{{ k }} = key_of(item{{ k }}.x) - lowest;
    let guide{{ k }} = wg_guide[cell_of(item{{ k }}.x, key{{ k }})];
    var bin{{ k }} = guide{{ k }} & 0xFFFFu;
    {% endfor %}
    let crowd = (0x10000u{% for k in range(ITEMS) %} | guide{{ k }}{% endfor %}) >> 16u;
    for (var step = 1u << firstLeadingBit(crowd); step > 1u; step >>= 1u) {
        {{ search_step("step") }}
    }
    {{ search_step("1u") }}
    {% for k in range(ITEMS) %}
    if (item{{ k }}.y != 0u) & (key{{ k }} <= width) { add(min(bin{{ k }}, len_counts() - 1u)); }
    {% endfor %}
}
