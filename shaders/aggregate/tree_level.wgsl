// One level of a tree of totals: each node combines FAN neighbours of the level below, in order.
{% set WORDS = option("WORDS", [1, 5]) %}
{% set FAN = option("FAN", [8]) %}
{{ table("below", WORDS) }}
{{ rows("nodes", WORDS) }}
{{ function("combine", [WORDS, WORDS], WORDS) }}
{{ param("identity", WORDS) }}

fn each_row(row: u32) {
    {% for k in range(FAN) %}
    let child{{ k }} = load_below(row * {{ FAN }}u + {{ k }}u);
    {% endfor %}
    var total = identity();
    {% for k in range(FAN) %}
    total = combine(total, child{{ k }});
    {% endfor %}
    store_nodes(row, total);
}

{% include "lib/each_row.wgsl" %}
