// Folds each row into the accumulators of its group.
//
// Needs:    `totals` zeroed. Copy c of group g is at `c * groups() + g` in each plane.
// Method:   rows meet in workgroup memory first. Few groups (`direct`) each have 2^copy_bits slots there,
//           so that neighbouring threads do not collide. More (`windowed`) each have a window. Beyond
//           that (`cached`), the windows go to keys that come twice in quick succession, as a hot one does.
//           Rows that do not fit a window share some slots in the same way. All other rows go to the
//           workgroup's copy of `totals`, and `fold` adds those copies to the first.
// CPU twin: reference::group
{% set MODE = option("MODE", ["direct", "windowed", "cached", "fold"]) %}
{% set COLUMNS = option("COLUMNS", [2]) %}
{% set THREADS = option("THREADS", [256]) %}
{% set QUADS = 4 %}{# For each thread in a tile. On an H100, 1 is 4% slower. #}
{% set CACHES = [] if MODE == "direct" else ["near"] if MODE == "windowed" else ["near", "window"] %}
{% include "table/group_add.wgsl" %}
{{ param("groups", "u32") }}

{% if MODE == "fold" %}
fn each_row(row: u32) {
    start_adding();
    move_far_far(groups() + row, row % groups());
    finish_adding();
}
{% include "lib/each_row.wgsl" %}

{% else %}
{{ rows("keys", "u32") }}
{{ rows("mask", "u32") }}
{{ rows("values", COLUMNS) }}
{{ param("first_key", "u32") }}
{{ param("copy_bits", "u32") }}
{{ uninitialized_workgroup_memory() }}
{{ tile(THREADS * 4 * QUADS) }}

const THREADS = {{ THREADS }}u;
const STEP = 4u * THREADS;
const TILE = {{ QUADS }}u * STEP;
const SPREAD = 4u;

var<private> thread: u32;
// Where this workgroup's copy of the totals starts.
var<private> copy: u32;

struct Quad { keys: array<u32, 4>, mask: array<u32, 4>, values: array<{{ words(COLUMNS) }}, 4> }

// The four rows from `at`, which counts from the piece's first. Those past its end are masked out.
fn load_quad(at: u32) -> Quad {
    let rows = end_row() - first_row();
    let row = first_row() + at;
    if at < rows - rows % 4u { return Quad(load4_keys(row), load4_mask(row), load4_values(row)); }
    var quad = Quad();
    {% for k in range(3) %}
    if at + {{ k }}u < rows {
        quad.keys[{{ k }}] = load_keys(row + {{ k }}u);
        quad.mask[{{ k }}] = load_mask(row + {{ k }}u);
        quad.values[{{ k }}] = load_values(row + {{ k }}u);
    }
    {% endfor %}
    return quad;
}

{% for cache in CACHES %}
{% set slots = "SLOTS" if cache == "near" else "WINDOWS" %}
// Each slot's group, and the last that asked for it in vain, plus one.
var<workgroup> wg_{{ cache }}_owners: array<atomic<u32>, {{ slots }}>;
var<workgroup> wg_{{ cache }}_askers: array<atomic<u32>, {{ slots }}>;
// Since the slots were freed: 4 for each that was claimed, and 1 whenever a group found one taken twice running.
var<workgroup> wg_{{ cache }}_demand: atomic<u32>;

// A group that comes in runs takes SPREAD slots, in as many banks.
fn {{ cache }}_slot(group: u32, is_in_run: bool) -> u32 {
    return ((((group * 0x9E3779B9u) >> 16u) * ({{ slots }} - SPREAD)) >> 16u) + select(0u, thread % SPREAD, is_in_run);
}

fn {{ cache }}_holds(slot: u32, group: u32) -> bool {
    if atomicLoad(&wg_{{ cache }}_owners[slot]) == group + 1u { return true; }
    if atomicExchange(&wg_{{ cache }}_askers[slot], group + 1u) != group + 1u { return false; }
    let claim = atomicCompareExchangeWeak(&wg_{{ cache }}_owners[slot], 0u, group + 1u);
    if claim.old_value != group + 1u { atomicAdd(&wg_{{ cache }}_demand, select(1u, 4u, claim.exchanged)); }
    return claim.exchanged | (claim.old_value == group + 1u);
}

fn free_{{ cache }}() {
    for (var slot = thread; slot < {{ slots }}; slot += THREADS) {
        let owner = atomicExchange(&wg_{{ cache }}_owners[slot], 0u);
        if owner != 0u { move_{{ cache }}_far(slot, copy + owner - 1u); }
    }
}
{% endfor %}

{# Most rows of a cached pass go one way or the other, so there it pays to branch. #}
{% macro start_rows(to, goes, at, branches) %}
    {% for k in range(4) %}
    var {{ to }}{{ k }} = Olds();
    if {{ goes ~ k if branches else "true" }} { {{ to }}{{ k }} = {{ to }}_start_row({{ at }}{{ k }}, quad.values[{{ k }}], {{ "true" if branches else goes ~ k }}); }
    {% endfor %}
{% endmacro %}

{% macro finish_rows(to, goes, at, branches) %}
    {% for k in range(4) %}
    if {{ goes ~ k if branches else "true" }} { {{ to }}_finish_row({{ at }}{{ k }}, quad.values[{{ k }}], {{ "true" if branches else goes ~ k }}, {{ to }}{{ k }}); }
    {% endfor %}
{% endmacro %}

fn add_quad(quad: Quad) {
    {% for k in range(4) %}
    let group{{ k }} = quad.keys[{{ k }}] - first_key();
    let is_kept{{ k }} = (quad.mask[{{ k }}] != 0u) & (group{{ k }} < groups());
    {% if MODE == "direct" %}
    let slot{{ k }} = select(thread % 32u, (group{{ k }} << copy_bits()) | (thread & ((1u << copy_bits()) - 1u)), is_kept{{ k }});
    {% else %}
    let fits{{ k }} = is_kept{{ k }} & fits_windows(quad.values[{{ k }}]);
    {% endif %}
    {% if MODE == "windowed" %}
    let slot{{ k }} = select(thread % 32u, group{{ k }}, is_kept{{ k }});
    {% elif MODE == "cached" %}
    let slot{{ k }} = window_slot(group{{ k }}, quad.keys[{{ k }}] == quad.keys[{{ (k + 1) if k % 2 == 0 else (k - 1) }}]);
    var is_held{{ k }} = false;
    if fits{{ k }} { is_held{{ k }} = window_holds(slot{{ k }}, group{{ k }}); }
    let is_far{{ k }} = fits{{ k }} & !is_held{{ k }};
    {% endif %}
    {% endfor %}
    {% if MODE == "cached" %}{{ start_rows("far", "is_far", "copy + group", true) }}{% endif %}
    {% set to, goes = {"direct": ["near", "is_kept"], "windowed": ["window", "fits"], "cached": ["window", "is_held"]}[MODE] %}
    {{ start_rows(to, goes, "slot", MODE == "cached") }}
    {{ finish_rows(to, goes, "slot", MODE == "cached") }}
    {% if MODE == "cached" %}{{ finish_rows("far", "is_far", "copy + group", true) }}{% endif %}

    {% if MODE != "direct" %}
    for (var strays = 0u{% for k in range(4) %} | (u32(is_kept{{ k }} != fits{{ k }}) << {{ k }}u){% endfor %}; strays != 0u; strays &= strays - 1u) {
        var group = group3;
        var values = quad.values[3];
        {% for k in [2, 1, 0] %}
        if (strays & {{ 2 ** k }}u) != 0u { group = group{{ k }}; values = quad.values[{{ k }}]; }
        {% endfor %}
        let slot = near_slot(group, true);
        if near_holds(slot, group) {
            near_finish_row(slot, values, true, near_start_row(slot, values, true));
        } else {
            far_finish_row(copy + group, values, true, far_start_row(copy + group, values, true));
        }
    }
    {% endif %}
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) own_thread: u32) {
    if workgroup.x >= tile_count() { return; }
    thread = own_thread;
    var next = load_quad(workgroup.x * TILE + 4u * thread);
    start_adding();
    copy = workgroup.x % (plane_words() / groups()) * groups();
    for (var word = thread; word < WORDS * SLOTS; word += THREADS) { atomicStore(&wg_near[word], 0u); }
    {% if MODE != "direct" %}
    for (var word = thread; word < WINDOW_WORDS * WINDOWS; word += THREADS) { atomicStore(&wg_window[word], 0u); }
    {% endif %}
    {% for cache in CACHES %}
    for (var slot = thread; slot < {{ "SLOTS" if cache == "near" else "WINDOWS" }}; slot += THREADS) {
        atomicStore(&wg_{{ cache }}_owners[slot], 0u);
        atomicStore(&wg_{{ cache }}_askers[slot], 0u);
    }
    if thread == 0u { atomicStore(&wg_{{ cache }}_demand, 0u); }
    {% endfor %}
    workgroupBarrier(); // the slots are zeroed

    for (var tile = workgroup.x; tile < tile_count(); tile += group_count()) {
        for (var ahead = STEP; ahead <= TILE; ahead += STEP) {
            let quad = next;
            next = load_quad(tile * TILE + select(group_count() * TILE, ahead, ahead < TILE) + 4u * thread);
            add_quad(quad);
        }
        {% if MODE != "direct" %}
        workgroupBarrier(); // the tile is in the slots
        let is_last = tile + group_count() >= tile_count();
        {% for cache in CACHES %}
        let frees_{{ cache }} = is_last | (atomicLoad(&wg_{{ cache }}_demand) > {{ "SLOTS" if cache == "near" else "WINDOWS" }} * 2u);
        if frees_{{ cache }} { free_{{ cache }}(); }
        {% endfor %}
        workgroupBarrier(); // the slots are free again
        {% for cache in CACHES %}
        if frees_{{ cache }} & (thread == 0u) { atomicStore(&wg_{{ cache }}_demand, 0u); }
        {% endfor %}
        {% endif %}
    }

    {% if MODE == "direct" %}
    workgroupBarrier(); // every row is in the slots
    for (var slot = thread; slot < groups() << copy_bits(); slot += THREADS) {
        let first_copy = (slot >> copy_bits()) << copy_bits();
        if slot != first_copy { move_near_near(slot, first_copy); }
    }
    workgroupBarrier(); // each group is in its first slot
    for (var group = thread; group < groups(); group += THREADS) { move_near_far(group << copy_bits(), group); }
    {% elif MODE == "windowed" %}
    for (var group = thread; group < groups(); group += THREADS) { move_window_far(group, group); }
    {% endif %}
    finish_adding();
}
{% endif %}
