// Combines each segment's rows, in order, from its ragged ends and the tree's nodes between them.
//
// Needs:    `nodes` holds `levels` levels end to end, each a FAN-th of the one below, rounded down.
//           `values` are the rows from `first_value` on, of which `count` says how many there are.
// Progress: a thread loads fewer than 2 × FAN rows of a level, and the few rows of the top one.
// CPU twin: reference::segment_totals
{% set WORDS = option("WORDS", [1, 5]) %}
{% set FAN = option("FAN", [8]) %}
{% set CONTINUES = option("CONTINUES", [false, true]) %}
{{ table("values", WORDS) }}
{{ table("nodes", WORDS) }}
{{ rows("starts", "u32") }}
{{ rows("ends", "u32") }}
{{ rows("totals", WORDS) }}
{{ param("first_value", "u32") }}
{{ param("count", "u32") }}
{{ param("levels", "u32") }}
{{ function("combine", [WORDS, WORDS], WORDS) }}
{{ param("identity", WORDS) }}

alias Value = {{ words(WORDS) }};

// Four loads are in flight at a time.
{% for table in ["values", "nodes"] %}
fn fold_{{ table }}(first: u32, end: u32) -> Value {
    var total = identity();
    for (var at = first; at < end; at += 4u) {
        {% for k in range(4) %}
        let value{{ k }} = load_{{ table }}(min(at + {{ k }}u, end - 1u));
        {% endfor %}
        {% for k in range(4) %}
        if at + {{ k }}u < end { total = combine(total, value{{ k }}); }
        {% endfor %}
    }
    return total;
}
{% endfor %}

// The whole blocks within `range`; with none, an empty range at its end.
fn inner(range: vec2u, has_level_above: bool) -> vec2u {
    let blocks = vec2u(range.x + {{ FAN - 1 }}u, range.y) / {{ FAN }}u * {{ FAN }}u;
    return select(range.yy, blocks, has_level_above && blocks.x < blocks.y);
}

fn each_row(row: u32) {
    let given = min(vec2u(load_starts(row), load_ends(row)), vec2u(count()));
    var range = min(max(given, vec2u(first_value())) - first_value(), vec2u(len_values()));
    var blocks = inner(range, levels() > 0u);
    var left = fold_values(range.x, blocks.x);
    var right = fold_values(blocks.y, range.y);
    var base = 0u;
    var size = len_values();
    for (var level = 1u; blocks.x < blocks.y; level++) {
        range = blocks / {{ FAN }}u;
        blocks = inner(range, level < levels());
        left = combine(left, fold_nodes(base + range.x, base + blocks.x));
        right = combine(fold_nodes(base + blocks.y, base + range.y), right);
        size /= {{ FAN }}u;
        base += size;
    }
    {% if CONTINUES %}
    left = combine(load_totals(row), left);
    {% endif %}
    store_totals(row, combine(left, right));
}

{% include "lib/each_row.wgsl" %}
