// Counts the rows in each bin. A row whose bin is past the last is not counted.
//
// Needs:    `counts` zeroed, unless IS_ALONE says that one workgroup sees every row.
// Method:   a workgroup counts in its own memory, and adds that to `counts` once. With IS_CACHED the
//           bins outnumber the slots. The first bin to ask for a slot then keeps it, and the others
//           go straight to `counts`, so a crowded bin is most likely to be counted locally.
//           An item is a bin, or with IS_GUIDED what `aggregate/edge_guide.wgsl` takes.
// Sharing:  atomic sums in `counts`, which nothing here reads.
// CPU twin: reference::count
{% import "lib/thread.wgsl" as threads %}
{% from "lib/runs.wgsl" import runs %}
{% set THREADS = option("THREADS", [256]) %}
{% set ITEMS = option("ITEMS", [8]) %}
{% set SLOTS = option("SLOTS", [256]) %}
{% set IS_CACHED = option("IS_CACHED", [false, true]) %}
{% set IS_ALONE = option("IS_ALONE", [false] if IS_CACHED else [false, true]) %}
{% set IS_GUIDED = option("IS_GUIDED", [false] if IS_CACHED or IS_ALONE else [false, true]) %}
{{ rows("items", 2 if IS_GUIDED else 1) }}
{{ table("counts", "u32") if IS_ALONE else atomics("counts") }}
{{ table("edges", 1) }}
{{ param("has_bad_edge", "u32") }}
{{ tile(THREADS * ITEMS) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{% include "lib/forget.wgsl" %}
{{ runs("items", 2 if IS_GUIDED else 1, THREADS, ITEMS // 4, 4, "vec2u()" if IS_GUIDED else "NO_BIN") }}

const NO_BIN = 0xFFFFFFFFu;
var<workgroup> wg_counts: array<atomic<u32>, {{ SLOTS }}>;
{% if IS_CACHED %}
var<workgroup> wg_owners: array<atomic<u32>, {{ SLOTS }}>;
{% endif %}

fn add(bin: u32) {
    if bin >= len_counts() { return; }
    {% if IS_CACHED %}
    let slot = ((bin * 0x9E3779B1u) >> 16u) % {{ SLOTS }}u;
    if atomicLoad(&wg_owners[slot]) == NO_BIN { atomicCompareExchangeWeak(&wg_owners[slot], NO_BIN, bin); }
    if atomicLoad(&wg_owners[slot]) == bin {
        atomicAdd(&wg_counts[slot], 1u);
    } else {
        atomic_add_counts(bin, 1u);
    }
    {% else %}
    atomicAdd(&wg_counts[bin], 1u);
    {% endif %}
}

{% if IS_GUIDED %}
{% include "aggregate/edge_guide.wgsl" %}
{% else %}
fn add_items({% for k in range(ITEMS) %}bin{{ k }}: u32, {% endfor %}) {
    {% for k in range(ITEMS) %}add(bin{{ k }}); {% endfor %}
}
{% endif %}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    start_forgetting(group);
    let slots = min(len_counts(), {{ SLOTS }}u);
    for (var slot = thread; slot < slots; slot += {{ THREADS }}u) {
        atomicStore(&wg_counts[slot], 0u);
        {% if IS_CACHED %}atomicStore(&wg_owners[slot], NO_BIN);{% endif %}
    }
    {% if IS_GUIDED %}start_guide();{% endif %}
    workgroupBarrier(); // the slots are empty

    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        load_runs(tile);
        add_items({% for k in range(ITEMS) %}run{{ k // 4 }}[{{ k % 4 }}], {% endfor %});
    }
    workgroupBarrier(); // every row is counted

    for (var slot = thread; slot < slots; slot += {{ THREADS }}u) {
        let count = atomicLoad(&wg_counts[slot]);
        {% if IS_ALONE %}
        store_counts(slot, count);
        {% else %}
        if count > 0u { atomic_add_counts({{ "atomicLoad(&wg_owners[slot])" if IS_CACHED else "slot" }}, count); }
        {% endif %}
    }
}
