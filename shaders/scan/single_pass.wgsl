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

fn store_grand_total(total: u32) {
    store_total(0u, total);
}

{% include "lib/look_back.wgsl" %}
