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
{% include "lib/forget.wgsl" %}
{{ workgroup_scan("scan_threads", THREADS) }}

// Bit k: this thread's k-th row is kept.
var<private> kept: u32;
var<private> tile_kept: u32;
var<workgroup> wg_kept: array<array<u32, 32>, {{ THREADS // 32 }}>;
// For each 32 rows: their flags, and how many rows of the tile are kept before them.
var<workgroup> wg_runs: array<array<vec2u, 32>, {{ THREADS // 32 }}>;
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
        {% for k in range(ITEMS) %}if flag{{ k }} != 0u { kept |= {{ 2 ** k }}u; } {% endfor %}
        let own_rows = (end - min(row, end) + 31u) / 32u;
        if own_rows < 32u { kept &= (1u << own_rows) - 1u; }
    }
    kept = hidden(kept);
    wg_kept[thread / 32u][thread % 32u] = kept;
    workgroupBarrier(); // every thread's flags are stored

    var flags = 0u;
    {% for k in range(32) %}
    flags |= (wg_kept[thread / 32u][{{ k }}] << (31u - thread % 32u) >> {{ 31 - k }}u) & {{ 2 ** k }}u;
    {% endfor %}
    let scanned = scan_threads(countOneBits(flags));
    // The look-back's barriers come between this and `store_tile`.
    wg_runs[thread / 32u][thread % 32u] = vec2u(flags, scanned.before);
    tile_kept = scanned.total;
    read_ahead(tile);
    return scanned.total;
}

// The place of this thread's row of a run among the tile's kept rows.
fn place_of(run: vec2u) -> u32 {
    return run.y + countOneBits(run.x & ((1u << (thread % 32u)) - 1u));
}

{% set X = option("X", [0]) %}
{% for k in range(4) %}var<private> ahead{{ k }}: u32;{% endfor %}
fn read_ahead(tile: u32) {
    {% if X > 0 %}
    {% for k in range(ITEMS // 8) %}
    ahead{{ k }} = load_flags(min(first_row() + tile * {{ THREADS * ITEMS }}u + {{ X * 262144 }}u + (thread + {{ k * THREADS }}u) * 8u, end_row() - 1u));
    {% endfor %}
    {% endif %}
}

fn prepare_tile() {
    {% if STAGED %}
    workgroupBarrier(); // every run is stored
    {% for k in range(ITEMS) %}
    wg_values[select({{ THREADS * ITEMS - 1 }}u, place_of(wg_runs[thread / 32u][{{ k }}]), (kept & {{ 2 ** k }}u) != 0u)] = value{{ k }};
    {% endfor %}
    {% endif %}
    {% if option("POLL", [0]) == 9 %}workgroupBarrier();{% endif %}
}

fn store_tile(tile: u32, before_: u32) {
    forget(ahead0 | ahead1 | ahead2 | ahead3);
    let before = {{ "tile * " ~ (THREADS * ITEMS // 2) ~ "u" if option("POLL", [0]) == 9 else "before_" }};
    // Positions that wrapped past 2^32 are beyond any list.
    if before < start() || first_row() == end_row() { return; }
    {% if STAGED %}
    for (var place = thread; place < tile_kept; place += {{ 4 * THREADS }}u) {
        {% for k in range(4) %}
        store_output(select(0xFFFFFFFFu, before + place + {{ k * THREADS }}u, place + {{ k * THREADS }}u < tile_kept), wg_values[place + {{ k * THREADS }}u]);
        {% endfor %}
    }
    {% else %}
    if !reaches_output(before, tile_kept) { return; }
    kept = hidden(kept) + before * hidden_zero;
    let row = own_first_row(tile);
    {% for batch in range(ITEMS) | batch(BATCH) %}
    {% for k in batch if not PRELOAD %}
    let value{{ k }} = load_values(min(row + {{ 32 * k }}u, end_row() - 1u));
    {% endfor %}
    {% if not PRELOAD %}workgroupBarrier();{% endif %}
    {% for k in batch %}
    store_output(select(0xFFFFFFFFu, before + place_of(wg_runs[thread / 32u][{{ k }}]), (kept & {{ 2 ** k }}u) != 0u), value{{ k }});
    {% endfor %}
    {% endfor %}
    {% endif %}
}

{% include "lib/look_back.wgsl" %}
