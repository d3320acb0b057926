// Packs the flagged rows to the front, in order. Each flag is evaluated once.
//
// Passes:   "single" does it all with `lib/look_back.wgsl`. Otherwise "count" leaves the flags as bits
//           and a total for each workgroup's span of tiles, and "scatter" follows a scan of those.
// Method:   a block of 32 threads takes 32 × ITEMS rows, 32 neighbours at a time. The threads' flags
//           are transposed into a word for each such run, whose bit counts are scanned.
// CPU twin: reference::compact
{% import "lib/thread.wgsl" as threads %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set THREADS = option("THREADS", [256]) %}
{% set ITEMS = option("ITEMS", [4]) %}
{% set PASS = option("PASS", ["single", "count", "scatter"]) %}
{% set WORDS = option("WORDS", [1, 5]) %}
{% set PRELOAD = option("PRELOAD", [WORDS == 1]) %}
{{ rows("flags", "u32") }}
{{ rows("values", WORDS) }}
{{ list("output", WORDS) }}
{{ param("start", "u32") }}
{{ table("required", "u32") }}
{{ table("bits", "u32") }}
{{ table("spans", "u32") }}
{{ tile(THREADS * ITEMS) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{% include "lib/forget.wgsl" %}
{{ workgroup_scan("scan_threads", THREADS) }}

// Bit k: this thread's k-th row is kept.
var<private> kept: u32;
var<private> tile_kept: u32;
var<workgroup> wg_kept: array<array<u32, 32>, {{ THREADS // 32 }}>;
// For each run: its flags, and how many rows of the tile are kept before it.
var<workgroup> wg_runs: array<array<vec2u, 32>, {{ THREADS // 32 }}>;
{% for k in range(ITEMS) if PRELOAD %}var<private> value{{ k }}: {{ words(WORDS) }}; {% endfor %}

fn own_first_row(tile: u32) -> u32 {
    return first_row() + tile * {{ THREADS * ITEMS }}u + (thread / 32u) * {{ 32 * ITEMS }}u + thread % 32u;
}

// Where this thread's `kept` waits between passes. Each piece starts a tile or more after the last one's end.
fn bits_row(tile: u32) -> u32 {
    return (first_row() / {{ THREADS * ITEMS }}u + first_group() + tile) * {{ THREADS }}u + thread;
}

// Past the end it loads the last row again, with no branch, so that its loads are in flight together.
fn load_rows(tile: u32) {
    kept = 0u;
    if first_row() == end_row() { return; }
    let row = own_first_row(tile);
    {% for k in range(ITEMS) %}
    {% if PASS != "scatter" %}let flag{{ k }} = load_flags(min(row + {{ 32 * k }}u, end_row() - 1u));{% endif %}
    {% if PASS != "count" and PRELOAD %}value{{ k }} = load_values(min(row + {{ 32 * k }}u, end_row() - 1u));{% endif %}
    {% endfor %}
    {% if PASS == "scatter" %}
    kept = load_bits(bits_row(tile));
    {% else %}
    {% for k in range(ITEMS) %}if flag{{ k }} != 0u { kept |= {{ 2 ** k }}u; } {% endfor %}
    let own_rows = (end_row() - min(row, end_row()) + 31u) / 32u;
    if own_rows < 32u { kept &= (1u << own_rows) - 1u; }
    {% endif %}
    kept = hidden(kept);
}

// A barrier must come between this and `store_tile`.
fn place_runs() {
    wg_kept[thread / 32u][thread % 32u] = kept;
    workgroupBarrier(); // every thread's flags are stored
    var flags = 0u;
    {% for k in range(32) %}
    flags |= ((wg_kept[thread / 32u][{{ k }}] << (31u - thread % 32u)) >> {{ 31 - k }}u) & {{ 2 ** k }}u;
    {% endfor %}
    let scanned = scan_threads(countOneBits(flags));
    wg_runs[thread / 32u][thread % 32u] = vec2u(flags, scanned.before);
    tile_kept = scanned.total;
}

fn store_tile(tile: u32, before: u32) {
    // Positions that wrapped past 2^32 are beyond any list.
    if before < start() || !reaches_output(before, tile_kept) { return; }
    kept = hidden(kept) + before * hidden_zero;
    let lower_lanes = (1u << (thread % 32u)) - 1u;
    {% for k in range(ITEMS) %}
    {
        let run = wg_runs[thread / 32u][{{ k }}];
        let place = before + run.y + countOneBits(run.x & lower_lanes);
        {% if PRELOAD %}
        store_output(select(0xFFFFFFFFu, place, (kept & {{ 2 ** k }}u) != 0u), value{{ k }});
        {% else %}
        if (kept & {{ 2 ** k }}u) != 0u { store_output(place, load_values(own_first_row(tile) + {{ 32 * k }}u)); }
        {% endif %}
    }
    {% endfor %}
}

fn store_grand_total(total: u32) {
    store_required(0u, select(total, 0xFFFFFFFFu, total < start()));
}

{% if PASS == "single" %}
fn no_value() -> u32 { return 0u; }
fn start_value() -> u32 { return start(); }
fn join(a: u32, b: u32) -> u32 { return a + b; }

// The total comes first, since later tiles wait for it.
fn load_tile(tile: u32) -> u32 {
    load_rows(tile);
    return scan_threads(countOneBits(kept)).total;
}

fn prepare_tile() { place_runs(); }

{% include "lib/look_back.wgsl" %}
{% else %}
{% include "lib/span.wgsl" %}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    start_forgetting(group);
    let span = span_of(group.x);
    var running = {{ "start() + load_spans(first_group() + group.x)" if PASS == "scatter" else "0u" }};
    for (var tile = span.x; tile < span.y; tile++) {
        forget(0u);
        load_rows(tile);
        {% if PASS == "count" %}
        store_bits(bits_row(tile), kept);
        running += countOneBits(kept);
        {% else %}
        place_runs();
        workgroupBarrier(); // every run is stored
        forget(0u);
        store_tile(tile, running);
        running += tile_kept;
        {% endif %}
    }
    {% if PASS == "count" %}
    running = scan_threads(running).total;
    if thread == 0u { store_spans(first_group() + group.x, running); }
    {% else %}
    if thread == 0u && is_last_piece() && group.x == group_count() - 1u { store_grand_total(running); }
    {% endif %}
}
{% endif %}
