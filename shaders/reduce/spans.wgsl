// Combines one span of tiles in each workgroup, in a fixed order.
//
// Needs:    a row of `totals` for each workgroup of all pieces; with IS_ALONE, one workgroup and one row.
//           INTERLEAVED deals the tiles in turn instead, which only a commutative reduction can use.
// Sharing:  none.
// CPU twin: reference::scan, whose total this is
{% import "lib/thread.wgsl" as threads %}
{% set THREADS = option("THREADS", [256]) %}
{% include "scan/tile.wgsl" %}
{% set WORDS = option("WORDS", [1, 5]) %}
{% set SEGMENTED = option("SEGMENTED", [false, true]) %}
{% set ITEMS = option("ITEMS", [1] if WORDS > 1 else [3]) %}
{% set COMMUTES = option("COMMUTES", [false] if SEGMENTED else [false, true]) %}
{% set IS_ALONE = option("IS_ALONE", [false, true]) %}
{% set INTERLEAVED = option("INTERLEAVED", [COMMUTES]) %}
{% set N = WORDS + 1 if SEGMENTED else WORDS %}
{% if IS_ALONE %}
{{ table("totals", N) }}
{{ carry("running", N) }}
{% else %}
{{ list("totals", N) }}
{% endif %}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    start_forgetting(group);
    var total = no_value();
    {% if INTERLEAVED %}
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
    {% else %}
    let span = span_of(group.x);
    for (var tile = span.x; tile < span.y; tile++) {
    {% endif %}
        {% if COMMUTES %}
        load_runs(tile);
        {% for k in range(ITEMS) %}total = join(total, total_of(run{{ k }})); {% endfor %}
        {% else %}
        total = join(total, load_tile(tile));
        {% endif %}
    }
    {% if COMMUTES %}
    total = scan_threads_total(total);
    {% endif %}
    if thread == 0u {
        {% if IS_ALONE %}
        total = join(carry_in_running(no_value()), total);
        carry_out_running(total);
        if is_last_piece() { store_totals(0u, total); }
        {% else %}
        store_totals(first_group() + group.x, total);
        {% endif %}
    }
}
