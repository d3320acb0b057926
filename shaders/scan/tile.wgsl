// What the scan and reduction kernels share: the operator, and a tile's way in and out.
//
// An item is a value, or with SEGMENTED a value and then a flag that starts a segment. The operator
// on such pairs is associative too, so nothing else knows about segments.
{% set WORDS = option("WORDS", [1] if ONE_WORD is defined else [1, 5]) %}
{% set SEGMENTED = option("SEGMENTED", [false] if ONE_WORD is defined else [false, true]) %}
{% set IS_SUM = option("IS_SUM", [false, true] if WORDS == 1 and not SEGMENTED else [false]) %}
{% set ITEMS = option("ITEMS", [1] if WORDS > 1 else [3]) %}
{% set N = WORDS + 1 if SEGMENTED else WORDS %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{{ rows("items", N) }}
{{ function("combine", [WORDS, WORDS], WORDS) }}
{{ param("identity", WORDS) }}
{{ tile(THREADS * ITEMS) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{% include "lib/forget.wgsl" %}

const THREADS = {{ THREADS }}u;
const TILE_ROWS = {{ THREADS * ITEMS }}u;
alias Value = {{ words(WORDS) }};
alias Item = {{ words(N) }};

{% if SEGMENTED %}
fn value_of(item: Item) -> Value {
    return Value({% for k in range(WORDS) %}item[{{ k }}], {% endfor %});
}

fn item_of(value: Value, flag: u32) -> Item {
    return Item({% for k in range(WORDS) %}{{ word("value", k, WORDS) }}, {% endfor %}flag);
}

// The value that `item` carries on from, after `before`.
fn continued(before: Item, item: Item) -> Value {
    if item[{{ WORDS }}] != 0u { return identity(); }
    return value_of(before);
}

fn join(a: Item, b: Item) -> Item {
    return item_of(combine(continued(a, b), value_of(b)), a[{{ WORDS }}] | b[{{ WORDS }}]);
}
{% else %}
fn value_of(item: Item) -> Value { return item; }
fn item_of(value: Value, flag: u32) -> Item { return value; }
fn continued(before: Item, item: Item) -> Value { return before; }
fn join(a: Item, b: Item) -> Item { return combine(a, b); }
{% endif %}

fn no_value() -> Item {
    return item_of({{ "0u" if IS_SUM else "identity()" }}, 0u);
}

{{ workgroup_scan("scan_threads", THREADS) if IS_SUM else workgroup_scan("scan_threads", THREADS, N, "join", "no_value()") }}

// The rows of `tile` that there are.
fn rows_in(tile: u32) -> u32 {
    return min(end_row() - first_row() - tile * TILE_ROWS, TILE_ROWS);
}

// This thread's k-th row of a tile that has rows, or else the last. With no branch, its loads are in flight together.
fn load_striped(tile: u32, k: u32) -> Item {
    return load_items(min(first_row() + tile * TILE_ROWS + thread + k * THREADS, end_row() - 1u));
}

{% include "lib/span.wgsl" %}

var<private> before_thread: Item;
{% if WRITES is defined %}{{ rows("output", WORDS) }}{% endif %}

{% if not (IN_REGISTERS is defined and IN_REGISTERS) %}
// Threads load and store neighbouring rows, but scan ITEMS in a row. An odd ITEMS avoids bank conflicts.
var<workgroup> wg_items: array<Item, TILE_ROWS>;

fn load_tile(tile: u32) -> Item {
    if first_row() < end_row() {
        {% for k in range(ITEMS) %}let item{{ k }} = load_striped(tile, {{ k }}u); {% endfor %}
        forget(0u);
        {% for k in range(ITEMS) %}wg_items[thread + {{ k }}u * THREADS] = item{{ k }}; {% endfor %}
    }
    if rows_in(tile) < TILE_ROWS {
        for (var place = thread; place < TILE_ROWS; place += THREADS) {
            if place >= rows_in(tile) { wg_items[place] = no_value(); }
        }
    }
    workgroupBarrier(); // the tile is in wg_items
    var sum = no_value();
    {% for k in range(ITEMS) %}sum = join(sum, wg_items[thread * {{ ITEMS }}u + {{ k }}u]); {% endfor %}
    let scanned = scan_threads(sum);
    before_thread = scanned.before;
    return scanned.total;
}

{% if WRITES is defined %}
{% set INCLUSIVE = option("INCLUSIVE", [false, true]) %}

// Turns the loaded tile into its prefixes. A barrier must come between this and `write_tile`.
fn scan_tile(before: Item) {
    var running = join(before, before_thread);
    forget(0u);
    {% for k in range(ITEMS) %}
    {
        let item = wg_items[thread * {{ ITEMS }}u + {{ k }}u];
        let next = join(running, item);
        wg_items[thread * {{ ITEMS }}u + {{ k }}u] = {{ "next" if INCLUSIVE else "item_of(continued(running, item), 0u)" }};
        running = next;
    }
    {% endfor %}
}

// Stores `finished(prefix)`. A thread reads the places that it fills in `load_tile`, so no barrier need follow.
fn write_tile(tile: u32) {
    let first = first_row() + tile * TILE_ROWS;
    forget(0u);
    if rows_in(tile) == TILE_ROWS {
        {% for k in range(ITEMS) %}
        store_output(first + thread + {{ k }}u * THREADS, finished(wg_items[thread + {{ k }}u * THREADS]));
        {% endfor %}
    } else {
        for (var place = thread; place < rows_in(tile); place += THREADS) { store_output(first + place, finished(wg_items[place])); }
    }
}
{% endif %}
{% endif %}
