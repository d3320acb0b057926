// The entry point of a kernel that lists some rows in one pass, where a `Compaction` cannot choose
// them: its flags may neither read a texture nor write anything.
//
// Use:      include this file, and define the functions below. `steps::append_kernel` starts it.
//             begin_tile(first_row)    called by all threads, so it may have barriers
//             may_keep(row) -> bool    a cheap test, which spares the other two
//             fetch(row)               loads, with no branch, so that several rows are in flight together
//             choose(row, fetched)     gives a `Choice`. It may be called more than once for a row
// Method:   a thread counts each of its rows in ten bits of its own, so one scan ranks them all.
{% import "lib/thread.wgsl" as threads %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{# On an H100, 512 threads were no faster, nor were batches of 2, 4, 6 or 12 rows. #}
{% set THREADS = 256 %}
{% set COUNT_WORDS = option("COUNT_WORDS", [1, 4]) %}
{% set ITEMS = 3 * COUNT_WORDS %}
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

struct Choice { is_kept: bool, value: {{ words(VALUE_WORDS) }} }

var<private> own_counts: {{ words(COUNT_WORDS) }};
var<private> scanned: scan_counts_Result;
{% for k in range(ITEMS) %}var<private> value{{ k }}: {{ words(VALUE_WORDS) }}; {% endfor %}

fn no_value() -> u32 { return 0u; }
fn start_value() -> u32 { return start(); }
fn join(a: u32, b: u32) -> u32 { return a + b; }
fn prepare_tile() {}
fn store_grand_total(total: u32) { store_required(0u, total); }

fn load_tile(tile: u32) -> u32 {
    let first = first_row() + tile * TILE_ROWS;
    begin_tile(first);
    own_counts = {{ words(COUNT_WORDS) }}();
    {% for k in range(ITEMS) %}value{{ k }} = {{ words(VALUE_WORDS) }}(); {% endfor %}
    if first < end_row() {
        {% for batch in range(ITEMS) | batch(3) %}
        {% for k in batch %}
        let row{{ k }} = min(first + thread + {{ k }}u * THREADS, end_row() - 1u);
        let is_wanted{{ k }} = may_keep(row{{ k }}) & (first + thread + {{ k }}u * THREADS < end_row());
        {% endfor %}
        if false{% for k in batch %} | may_keep(row{{ k }}){% endfor %} {
            {% for k in batch %}let fetched{{ k }} = fetch(row{{ k }}); {% endfor %}
            {% for k in batch %}
            let choice{{ k }} = choose(row{{ k }}, fetched{{ k }});
            value{{ k }} = choice{{ k }}.value;
            {{ word("own_counts", k // 3, COUNT_WORDS) }} |= u32(choice{{ k }}.is_kept & is_wanted{{ k }}) << {{ 10 * (k % 3) }}u;
            {% endfor %}
        }
        {% endfor %}
    }
    scanned = scan_counts(own_counts);
    return 0u{% for k in range(ITEMS) %} + {{ count("scanned.total", k) }}{% endfor %};
}

fn store_tile(tile: u32, before: u32) {
    var place = before;
    {% for k in range(ITEMS) %}
    store_output(select(0xFFFFFFFFu, place + {{ count("scanned.before", k) }}, {{ count("own_counts", k) }} != 0u), value{{ k }});
    place += {{ count("scanned.total", k) }};
    {% endfor %}
}

{% include "lib/look_back.wgsl" %}
