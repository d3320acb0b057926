// Scan in one pass over memory, for one word and a commutative, exact operator.
//
// Needs:    see `lib/look_back.wgsl`.
// CPU twin: reference::scan
{% import "lib/thread.wgsl" as threads %}
{% set THREADS = option("THREADS", [256]) %}
{% set ONE_WORD = true %}
{% set WRITES = true %}
{% include "scan/tile.wgsl" %}
{{ table("total", 1) }}

fn start_value() -> u32 {
    return no_value();
}

var<private> before_tile: u32;

fn prepare_tile() {
    scan_tile(no_value());
    {% if option("POLL", [0]) == 9 %}workgroupBarrier();{% endif %}
}

fn finished(prefix: u32) -> u32 {
    return join(before_tile, prefix);
}

fn store_tile(tile: u32, before: u32) {
    before_tile = before;
    write_tile(tile);
}

fn store_grand_total(total: u32) {
    store_total(0u, total);
}

{% include "lib/look_back.wgsl" %}
