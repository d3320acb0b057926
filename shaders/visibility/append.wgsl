// The entry point of a kernel that lists some rows in one pass, where a `Compaction` cannot choose
// them: its flags may neither read a texture nor write anything.
//
// Use:      set VALUE_WORDS and ITEMS, include this file, and define `choose(first, rows) -> u32`, which all
//           threads call together, perhaps twice for a tile. `steps::append_kernel` starts the kernel.
//           A thread's k-th row is `first + thread + k × THREADS`, and exists if `rows` has bit k. `choose`
//           puts what the row would list in the variable `valueK`, and sets that bit if it is kept.
// Method:   a thread counts each of its rows in ten bits of its own, so one scan ranks them all.
{% import "lib/thread.wgsl" as threads %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{# On an H100, packing the values in workgroup memory first was 3% slower. #}
{% set THREADS = 256 %}
{% set LOADS_AHEAD = option("LOADS_AHEAD", [false, true]) %}
{% set COUNT_WORDS = (ITEMS + 2) // 3 %}
{% set FILLS_LIST = true %}
{{ list("output", VALUE_WORDS) }}
{{ param("start", "u32") }}
{{ table("required", "u32") }}
{{ tile(THREADS * ITEMS) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{% include "lib/forget.wgsl" %}
{{ workgroup_scan("scan_threads", THREADS) }}
{{ workgroup_scan("scan_counts", THREADS, COUNT_WORDS) }}
{% macro count(counts, k) %}(({{ word(counts, k // 3, COUNT_WORDS) }} >> {{ 10 * (k % 3) }}u) & 1023u){% endmacro %}

const THREADS = {{ THREADS }}u;
const TILE_ROWS = {{ THREADS * ITEMS }}u;

// The tile that was loaded, and the one that was prepared.
var<private> kept: u32;
var<private> held: u32;
{% for k in range(ITEMS) %}var<private> value{{ k }}: {{ words(VALUE_WORDS) }}; var<private> held_value{{ k }}: {{ words(VALUE_WORDS) }}; {% endfor %}
var<private> scanned: scan_counts_Result;
var<private> held_scan: scan_counts_Result;

fn no_value() -> u32 { return 0u; }
fn start_value() -> u32 { return start(); }
fn join(a: u32, b: u32) -> u32 { return a + b; }
fn store_grand_total(total: u32) { store_required(0u, total); }

fn load_tile(tile: u32) -> u32 {
    let first = first_row() + tile * TILE_ROWS;
    let own_rows = (end_row() - min(first + thread, end_row()) + THREADS - 1u) / THREADS;
    let rows = (1u << min(own_rows, {{ ITEMS }}u)) - 1u;
    kept = hidden(choose(first, rows) & rows);
    {% if SUBGROUPS %}
    return scan_threads_total(countOneBits(kept));
    {% else %}
    // Without subgroups a total costs as much as a scan.
    rank_kept();
    return 0u{% for k in range(ITEMS) %} + {{ count("scanned.total", k) }}{% endfor %};
    {% endif %}
}

fn rank_kept() {
    // The product has copies of three bits, nine bits apart.
    scanned = scan_counts({{ words(COUNT_WORDS) }}({% for w in range(COUNT_WORDS) %}(((kept >> {{ 3 * w }}u) & 7u) * 0x40201u) & 0x100401u, {% endfor %}));
}

fn prepare_tile() {
    {{ "rank_kept();" if SUBGROUPS }}
    held = kept;
    held_scan = scanned;
    {% for k in range(ITEMS) %}held_value{{ k }} = value{{ k }}; {% endfor %}
}

fn store_tile(tile: u32, before: u32) {
    if held == 0u { return; }
    var place = before;
    {% for k in range(ITEMS) %}
    store_output(select(0xFFFFFFFFu, place + {{ count("held_scan.before", k) }}, (held & {{ 2 ** k }}u) != 0u), held_value{{ k }});
    place += {{ count("held_scan.total", k) }};
    {% endfor %}
}

{% include "lib/look_back.wgsl" %}
