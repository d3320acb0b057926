// Scan in one pass over memory.
//
// Needs:    see `lib/look_back.wgsl`.
// CPU twin: reference::scan
{% import "lib/thread.wgsl" as threads %}
{% set THREADS = option("THREADS", [256]) %}
{% set LOADS_AHEAD = option("LOADS_AHEAD", [false, true] if option("WORDS", [1, 5]) == 1 else [false]) %}
{% set WRITES = true %}
{% include "scan/tile.wgsl" %}
{% set WORDS = option("WORDS", [1, 5]) %}
{% set ITEM_WORDS = WORDS + 1 if option("SEGMENTED", [false, true]) else WORDS %}
{{ table("total", WORDS) }}

fn start_value() -> Item {
    return no_value();
}

fn store_grand_total(total: Item) {
    store_total(0u, value_of(total));
}

{% include "lib/look_back.wgsl" %}
