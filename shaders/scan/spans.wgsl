// Scans one span of tiles in each workgroup, for any operator, in a fixed order.
//
// Needs:    with several workgroups, `span_ends`: the inclusive scan of their spans' totals.
//           `output` may be the rows of `items`, since a tile is read whole before it is written.
// Sharing:  none.
// CPU twin: reference::scan
{% import "lib/thread.wgsl" as threads %}
{% set THREADS = option("THREADS", [256]) %}
{% set WRITES = true %}
{% include "scan/tile.wgsl" %}
{% set WORDS = option("WORDS", [1, 5]) %}
{% set IS_ALONE = option("IS_ALONE", [false, true]) %}
{% if IS_ALONE %}
{{ table("total", WORDS) }}
{{ carry("running", WORDS) }}
{% else %}
{{ table("span_ends", WORDS) }}
{% endif %}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    start_forgetting(group);
    {% if IS_ALONE %}
    var running = item_of(carry_in_running(identity()), 0u);
    {% else %}
    var running = no_value();
    if first_group() + group.x > 0u { running = item_of(load_span_ends(first_group() + group.x - 1u), 0u); }
    {% endif %}
    let span = span_of(group.x);
    for (var tile = span.x; tile < span.y; tile++) {
        let total = load_tile(tile);
        prepare_tile();
        workgroupBarrier(); // the prefixes are in wg_runs
        store_tile(tile, running);
        running = join(running, total);
    }
    {% if IS_ALONE %}
    if thread == 0u {
        carry_out_running(value_of(running));
        if is_last_piece() { store_total(0u, value_of(running)); }
    }
    {% endif %}
}
