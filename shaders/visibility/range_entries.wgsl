// Lays the active ranges end to end, for `visibility/range_list.wgsl`. Each takes the aligned quads of flags that it touches.
//
// Method:   a look-back over pairs: the entries, which are the active ranges that have rows, and their quads.
// CPU twin: reference::compact_ranges
{% import "lib/thread.wgsl" as threads %}
{% from "lib/bisect.wgsl" import bisect %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set THREADS = 256 %}
{# On an H100, 1 and 2 were slower. #}
{% set ITEMS = 4 %}
{% set ITEM_WORDS = 2 %}
{# Each tile then reads all of `listed`, which saves the two dispatches that would flag the ranges. #}
{% set READS_LIST = option("READS_LIST", [false, true]) %}
{{ rows("spans", 2) }}
// The ids of the active ranges, where these are numbered from `first_range`.
{{ table("listed", "u32") }}
{{ param("first_range", "u32") }}
// An entry's first quad, its first flag and their end, and its first quad's flag less four times that quad.
{{ table("entries", "vec4u") }}
// For each range, the entries before it.
{{ rows("first_entries", "u32") }}
// The entry that holds the first quad of each tile of the list's kernel, which has SPACING quads.
{{ table("marks", "u32") }}
{{ table("totals", "vec2u") }}
{{ tile(THREADS * ITEMS) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{% include "lib/forget.wgsl" %}
{{ workgroup_scan("scan_threads", THREADS, 2) }}
{{ bisect("ranges_begun", "wg_sizes[at].y <= key") }}

const SPACING = {{ option("SPACING", [512]) }}u;
const THREADS = {{ THREADS }}u;
const TILE_RANGES = {{ THREADS * ITEMS }}u;

{% for k in range(ITEMS) %}var<private> span{{ k }}: vec2u; {% endfor %}
var<private> scanned: scan_threads_Result;
var<workgroup> wg_listed: array<atomic<u32>, TILE_RANGES / 32u>;
// Each range's size, and then the sizes before it in the tile. Threads load neighbouring ranges, but scan ITEMS in a row.
var<workgroup> wg_sizes: array<vec2u, TILE_RANGES>;

fn no_value() -> vec2u { return vec2u(); }
fn start_value() -> vec2u { return vec2u(); }
fn join(a: vec2u, b: vec2u) -> vec2u { return a + b; }

fn load_tile(tile: u32) -> vec2u {
    let first = first_row() + tile * TILE_RANGES;
    {% for k in range(ITEMS) %}span{{ k }} = vec2u(); {% endfor %}
    if first < end_row() {
        {% for k in range(ITEMS) %}
        let range{{ k }} = first + thread + {{ k }}u * THREADS;
        span{{ k }} = load_spans(min(range{{ k }}, end_row() - 1u)) * u32(range{{ k }} < end_row());
        {% endfor %}
    }
    {% if READS_LIST %}
    if thread < TILE_RANGES / 32u { atomicStore(&wg_listed[thread], 0u); }
    workgroupBarrier(); // no range is flagged
    for (var at = thread; at < len_listed(); at += 8u * THREADS) {
        {% for k in range(8) %}
        let own{{ k }} = (load_listed(at + {{ k }}u * THREADS) - (first_range() + first)) | select(0xFFFFFFFFu, 0u, at + {{ k }}u * THREADS < len_listed());
        {% endfor %}
        {% for k in range(8) %}
        if own{{ k }} < TILE_RANGES { atomicOr(&wg_listed[own{{ k }} / 32u], 1u << (own{{ k }} % 32u)); }
        {% endfor %}
    }
    workgroupBarrier(); // the active ones are
    {% for k in range(ITEMS) %}span{{ k }} *= (atomicLoad(&wg_listed[thread / 32u + {{ k }}u * THREADS / 32u]) >> (thread % 32u)) & 1u; {% endfor %}
    {% endif %}
    {% for k in range(ITEMS) %}
    wg_sizes[thread + {{ k }}u * THREADS] = vec2u(1u, (span{{ k }}.y + 3u) / 4u - span{{ k }}.x / 4u) * u32(span{{ k }}.x < span{{ k }}.y);
    {% endfor %}
    workgroupBarrier(); // the sizes are stored
    scanned = scan_threads(vec2u(){% for k in range(ITEMS) %} + wg_sizes[thread * {{ ITEMS }}u + {{ k }}u]{% endfor %});
    return scanned.total;
}

fn prepare_tile() {
    var before = scanned.before;
    {% for k in range(ITEMS) %}
    let size{{ k }} = wg_sizes[thread * {{ ITEMS }}u + {{ k }}u];
    wg_sizes[thread * {{ ITEMS }}u + {{ k }}u] = before;
    before += size{{ k }};
    {% endfor %}
}

fn store_tile(tile: u32, before: vec2u) {
    // One range may be owed all the marks, so the threads share them.
    let first_mark = before.y / SPACING + u32(before.y % SPACING != 0u);
    for (var mark = first_mark + thread; (mark < len_marks()) & (mark * SPACING - before.y < scanned.total.y); mark += THREADS) {
        store_marks(mark, before.x + wg_sizes[ranges_begun(1u, TILE_RANGES, mark * SPACING - before.y) - 1u].x);
    }
    {% for k in range(ITEMS) %}
    {
        let own = before + wg_sizes[thread + {{ k }}u * THREADS];
        let range = first_row() + tile * TILE_RANGES + thread + {{ k }}u * THREADS;
        if range < end_row() { store_first_entries(range, own.x); }
        if span{{ k }}.x < span{{ k }}.y { store_entries(own.x, vec4u(own.y, span{{ k }}, (span{{ k }}.x & ~3u) - 4u * own.y)); }
    }
    {% endfor %}
}

fn store_grand_total(total: vec2u) {
    store_totals(0u, total);
}

{% include "lib/look_back.wgsl" %}
