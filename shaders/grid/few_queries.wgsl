// The whole of a few queries. Each row of the work is a share of their ids.
//
// Method:   every workgroup finds all the strips and their slots for itself, which spares a dispatch for
//           each step. The first one stores them.
// CPU twin: reference::touches
{% import "lib/thread.wgsl" as threads %}
{% from "lib/bisect.wgsl" import bisect %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set THREADS = option("THREADS", [256]) %}
{% set MOST_QUERIES = option("MOST_QUERIES", [128]) %}
{% include "grid/query.wgsl" %}
{% include "grid/copy_ids.wgsl" %}
{{ param("shared_grid", "SpatialGrid") }}
{{ table("first_strips", "u32") }}
// A strip's first slot, its number of slots, and the slots of the strips before it.
{{ table("placed", "vec3u") }}
// Of the strips, and of the slots.
{{ table("totals", "vec2u") }}
{{ tile(1) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{{ bisect("queries_begun", "wg_first_strips[at] <= key") }}
{{ workgroup_scan("scan_threads", THREADS, 1, "saturating_sum") }}

var<workgroup> wg_spans: array<Span, {{ MOST_QUERIES }}>;
var<workgroup> wg_first_strips: array<u32, {{ MOST_QUERIES }}>;
var<workgroup> wg_strip_count: u32;

fn saturating_sum(a: u32, b: u32) -> u32 { return a + min(b, ~a); }

fn copy_share(share: u32) {
    var own_strips = 0u;
    if thread < len_spans() {
        let own = load_spans(thread);
        wg_spans[thread] = own;
        own_strips = strips(own);
    }
    let queries = scan_threads(own_strips);
    if thread < {{ MOST_QUERIES }}u { wg_first_strips[thread] = queries.before; }
    if thread == 0u { wg_strip_count = min(queries.total, len_placed()); }
    let strip_count = workgroupUniformLoad(&wg_strip_count);

    var total = 0u;
    for (var first = 0u; first < strip_count; first += {{ THREADS }}u) {
        let strip = first + thread;
        var found = vec2u();
        if strip < strip_count {
            let query = queries_begun(1u, len_spans(), strip) - 1u;
            found = strip_slots(wg_spans[query], strip - wg_first_strips[query], shared_grid());
        }
        let scanned = scan_threads(found.y);
        let start = saturating_sum(total, scanned.before);
        let end = saturating_sum(total, scanned.total);
        store_batch(thread, start, found.x);
        copy_chunks(thread, min(total, len_output()) + share * CHUNK, total_rows() * CHUNK, min(end, len_output()));
        if share == 0u { store_placed(strip, vec3u(found, start)); }
        total = end;
    }
    if share == 0u {
        store_first_strips(thread, queries.before);
        if thread == 0u { store_totals(0u, vec2u(queries.total, total)); }
    }
}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    for (var tile = group.x; tile < tile_count(); tile += group_count()) { copy_share(first_row() + tile); }
}
