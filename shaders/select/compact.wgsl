// Packs the flagged rows to the front, in order, in one pass over memory.
//
// Needs:    see `lib/look_back.wgsl`.
// Method:   a block of 32 threads takes 32 × ITEMS rows, 32 neighbours at a time. The threads' flags
//           are transposed into a word for each 32 rows, whose bit counts are scanned. Each flag is
//           evaluated once.
// CPU twin: reference::compact
{% import "lib/thread.wgsl" as threads %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set THREADS = option("THREADS", [256]) %}
{% set ITEMS = option("ITEMS", [16]) %}
{% set WORDS = option("WORDS", [1, 5]) %}
{% set PRELOAD = option("PRELOAD", [false, true]) %}
{% set BATCH = [option("BATCH", [8]) // WORDS, 1] | max %}
{% set STAGED = option("STAGED", [false]) %}
{{ rows("flags", "u32") }}
{{ rows("values", WORDS) }}
{{ list("output", WORDS) }}
{{ param("start", "u32") }}
{{ table("required", "u32") }}
{{ tile(THREADS * ITEMS) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{{ workgroup_scan("scan_threads", THREADS) }}

// Bit k: this thread's k-th row is kept.
var<private> kept: u32;
var<private> tile_kept: u32;
var<workgroup> wg_kept: array<u32, {{ THREADS }}>;
// For each 32 rows: their flags, and how many rows of the tile are kept before them.
var<workgroup> wg_runs: array<vec2u, {{ THREADS }}>;
{% if PRELOAD %}
{% for k in range(ITEMS) %}var<private> value{{ k }}: {{ words(WORDS) }};{% endfor %}
{% endif %}
{% if STAGED %}
var<workgroup> wg_values: array<{{ words(WORDS) }}, {{ THREADS * ITEMS }}>;
{% endif %}

fn no_value() -> u32 { return 0u; }
fn start_value() -> u32 { return start(); }
fn join(a: u32, b: u32) -> u32 { return a + b; }

fn store_grand_total(total: u32) {
    store_required(0u, select(total, 0xFFFFFFFFu, total < start()));
}

fn own_first_row(tile: u32) -> u32 {
    return first_row() + tile * {{ THREADS * ITEMS }}u + (thread / 32u) * {{ 32 * ITEMS }}u + thread % 32u;
}

fn load_tile(tile: u32) -> u32 {
    kept = 0u;
    let end = end_row();
    if first_row() < end {
        let row = own_first_row(tile);
        {% for k in range(ITEMS) %}
        let flag{{ k }} = load_flags(min(row + {{ 32 * k }}u, end - 1u));
        {% if PRELOAD %}value{{ k }} = load_values(min(row + {{ 32 * k }}u, end - 1u));{% endif %}
        {% endfor %}
        {% for k in range(ITEMS) %}
        kept |= select(0u, {{ 2 ** k }}u, (flag{{ k }} != 0u) & (row + {{ 32 * k }}u < end));
        {% endfor %}
    }
    wg_kept[thread] = kept;
    workgroupBarrier(); // every thread's flags are stored

    let block = thread & {{ THREADS - 32 }}u;
    var flags = 0u;
    {% for k in range(32) %}
    flags |= ((wg_kept[block + {{ k }}u] >> (thread % 32u)) & 1u) << {{ k }}u;
    {% endfor %}
    let scanned = scan_threads(countOneBits(flags));
    // The look-back's barriers come between this and `store_tile`.
    wg_runs[thread] = vec2u(flags, scanned.before);
    tile_kept = scanned.total;
    return scanned.total;
}

fn store_tile(tile: u32, before: u32) {
    // Positions that wrapped past 2^32 are beyond any list.
    if before < start() || first_row() == end_row() { return; }
    {% if not STAGED %}if !reaches_output(before, tile_kept) { return; }{% endif %}
    let row = own_first_row(tile);
    let block = thread & {{ THREADS - 32 }}u;
    let lower_lanes = (1u << (thread % 32u)) - 1u;
    {% for batch in range(ITEMS) | batch(BATCH) %}
    {% for k in batch if not PRELOAD %}
    let value{{ k }} = load_values(select(first_row(), row + {{ 32 * k }}u, (kept & {{ 2 ** k }}u) != 0u));
    {% endfor %}
    {% for k in batch %}
    let run{{ k }} = wg_runs[block + {{ k }}u];
    if (kept & {{ 2 ** k }}u) != 0u {
        {% if STAGED %}
        wg_values[run{{ k }}.y + countOneBits(run{{ k }}.x & lower_lanes)] = value{{ k }};
        {% else %}
        store_output(before + run{{ k }}.y + countOneBits(run{{ k }}.x & lower_lanes), value{{ k }});
        {% endif %}
    }
    {% endfor %}
    {% endfor %}
    {% if STAGED %}
    workgroupBarrier();
    for (var place = thread - before % 32u + {{ THREADS }}u; place < tile_kept + {{ THREADS }}u; place += {{ 4 * THREADS }}u) {
        {% for k in range(4) %}
        { let at = place + {{ k * THREADS }}u - {{ THREADS }}u; if at < tile_kept { store_output(before + at, wg_values[at]); } }
        {% endfor %}
    }
    {% endif %}
}

{% include "lib/look_back.wgsl" %}
