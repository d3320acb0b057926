// Scan in one pass over memory, for one word and a commutative, exact operator.
//
// Needs:    see `lib/look_back.wgsl`.
// CPU twin: reference::scan
{% import "lib/thread.wgsl" as threads %}
{% set THREADS = option("THREADS", [256]) %}
{% set ONE_WORD = true %}
{% set WRITES = true %}
{% set IN_REGISTERS = SUBGROUPS %}
{% include "scan/tile.wgsl" %}
{{ table("total", 1) }}

fn start_value() -> u32 {
    return no_value();
}

{% if SUBGROUPS %}
// Registers hold more rows than workgroup memory does, and the more wait at once, the less the wait costs.
{% set ITEMS = option("ITEMS", [3]) %}
{% for k in range(ITEMS) %}var<private> item{{ k }}: u32; {% endfor %}

// A subgroup takes ITEMS runs of neighbouring rows.
fn own_row(tile: u32, k: u32) -> u32 {
    return first_row() + tile * TILE_ROWS + (thread - lane) * {{ ITEMS }}u + lane + k * subgroup_width;
}

fn load_tile(tile: u32) -> u32 {
    var sum = no_value();
    if first_row() < end_row() {
        {% for k in range(ITEMS) %}item{{ k }} = load_items(min(own_row(tile, {{ k }}u), end_row() - 1u)); {% endfor %}
        if rows_in(tile) < TILE_ROWS {
            forget(0u);
            {% for k in range(ITEMS) %}if own_row(tile, {{ k }}u) >= end_row() { item{{ k }} = no_value(); } {% endfor %}
        }
        {% for k in range(ITEMS) %}sum = join(sum, item{{ k }}); {% endfor %}
    }
    let scanned = scan_threads(sum);
    before_thread = subgroupShuffle(scanned.before, 0u);
    return scanned.total;
}

fn prepare_tile() {
    var running = before_thread;
    {% for k in range(ITEMS) %}
    {
        let inclusive = join(running, scan_threads_subgroup(item{{ k }}));
        {% if option("INCLUSIVE", [false, true]) %}
        item{{ k }} = inclusive;
        {% elif option("IS_SUM", [false, true]) %}
        item{{ k }} = inclusive - item{{ k }};
        {% else %}
        item{{ k }} = select(running, subgroupShuffleUp(inclusive, 1u), lane > 0u);
        {% endif %}
        running = subgroupShuffle(inclusive, subgroup_width - 1u);
    }
    {% endfor %}
    forget(0u{% for k in range(ITEMS) %} | item{{ k }}{% endfor %});
}

fn store_tile(tile: u32, before: u32) {
    if rows_in(tile) == TILE_ROWS {
        {% for k in range(ITEMS) %}store_output(own_row(tile, {{ k }}u), join(before, item{{ k }})); {% endfor %}
    } else {
        forget(0u);
        {% for k in range(ITEMS) %}
        if own_row(tile, {{ k }}u) < end_row() { store_output(own_row(tile, {{ k }}u), join(before, item{{ k }})); }
        {% endfor %}
    }
}
{% else %}
var<private> before_tile: u32;

fn prepare_tile() {
    scan_tile(no_value());
}

fn finished(prefix: u32) -> u32 {
    return join(before_tile, prefix);
}

fn store_tile(tile: u32, before: u32) {
    before_tile = before;
    write_tile(tile);
}
{% endif %}

fn store_grand_total(total: u32) {
    store_total(0u, total);
}

{% include "lib/look_back.wgsl" %}
