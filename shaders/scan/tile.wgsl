// What the scan and reduction kernels share: the operator, and a tile's way in and out.
//
// An item is a value, or with SEGMENTED a value and then a flag that starts a segment. The operator
// on such pairs is associative too, so nothing else knows about segments.
{% set WORDS = option("WORDS", [1] if ONE_WORD is defined else [1, 5]) %}
{% set SEGMENTED = option("SEGMENTED", [false] if ONE_WORD is defined else [false, true]) %}
{% set IS_SUM = option("IS_SUM", [false, true] if WORDS == 1 and not SEGMENTED else [false]) %}
{% set ITEMS = option("ITEMS", [1] if WORDS > 1 else [3]) %}
{% set STRIPED = option("STRIPED", [false]) %}
{% set N = WORDS + 1 if SEGMENTED else WORDS %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{{ rows("items", N) }}
{{ function("combine", [WORDS, WORDS], WORDS) }}
{{ param("identity", WORDS) }}
{{ tile(THREADS * ITEMS) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}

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

// Needs a piece with rows. It does not branch, so that a thread's loads are in flight together.
fn item_or_nothing(row: u32) -> Item {
    var item = load_items(min(row, end_row() - 1u));
    if row >= end_row() { item = no_value(); }
    return item;
}

// The tiles of one workgroup, when each takes an unbroken span of them.
fn span_of(group: u32) -> vec2u {
    let each = tile_count() / group_count();
    let spare = tile_count() % group_count();
    return vec2u(group, group + 1u) * each + min(vec2u(group, group + 1u), vec2u(spare));
}

var<private> before_thread: Item;

{% if STRIPED %}
{% for k in range(ITEMS) %}var<private> item{{ k }}: Item;{% endfor %}

fn own_first_row(tile: u32) -> u32 {
    return first_row() + tile * TILE_ROWS + subgroup * subgroup_width * {{ ITEMS }}u + lane;
}

fn load_tile(tile: u32) -> Item {
    var sum = no_value();
    if first_row() < end_row() {
        {% for k in range(ITEMS) %}
        item{{ k }} = item_or_nothing(own_first_row(tile) + {{ k }}u * subgroup_width);
        {% endfor %}
        {% for k in range(ITEMS) %}sum = join(sum, item{{ k }});{% endfor %}
    }
    let scanned = scan_threads(sum);
    before_thread = subgroupBroadcastFirst(scanned.before);
    return scanned.total;
}

{% if WRITES is defined %}
{{ rows("output", WORDS) }}
fn store_tile(tile: u32, before: Item) {
    var running = join(before, before_thread);
    {% for k in range(ITEMS) %}
    {
        let inclusive = join(running, scan_threads_subgroup(item{{ k }}));
        let row = own_first_row(tile) + {{ k }}u * subgroup_width;
        if row < end_row() { store_output(row, inclusive - item{{ k }}); }
        running = subgroupShuffle(inclusive, subgroup_width - 1u);
    }
    {% endfor %}
}
{% endif %}
{% else %}
// Threads load and store neighbouring rows, but scan ITEMS in a row. An odd ITEMS avoids bank conflicts.
var<workgroup> wg_items: array<Item, TILE_ROWS>;

fn load_tile(tile: u32) -> Item {
    var sum = no_value();
    if first_row() < end_row() {
        let row = first_row() + tile * TILE_ROWS + thread;
        {% for k in range(ITEMS) %}
        let item{{ k }} = item_or_nothing(row + {{ k }}u * THREADS);
        {% endfor %}
        {% for k in range(ITEMS) %}
        wg_items[thread + {{ k }}u * THREADS] = item{{ k }};
        {% endfor %}
        workgroupBarrier(); // the tile is in wg_items
        {% for k in range(ITEMS) %}
        sum = join(sum, wg_items[thread * {{ ITEMS }}u + {{ k }}u]);
        {% endfor %}
    }
    let scanned = scan_threads(sum);
    before_thread = scanned.before;
    return scanned.total;
}

{% if WRITES is defined %}
{% set INCLUSIVE = option("INCLUSIVE", [false, true]) %}
{{ rows("output", WORDS) }}

fn store_tile(tile: u32, before: Item) {
    if first_row() == end_row() { return; }
    var running = join(before, before_thread);
    {% for k in range(ITEMS) %}
    {
        let item = wg_items[thread * {{ ITEMS }}u + {{ k }}u];
        let next = join(running, item);
        wg_items[thread * {{ ITEMS }}u + {{ k }}u] = {{ "next" if INCLUSIVE else "item_of(continued(running, item), 0u)" }};
        running = next;
    }
    {% endfor %}
    workgroupBarrier(); // the results are in wg_items; each thread next touches only the places that it reads here
    let row = first_row() + tile * TILE_ROWS + thread;
    {% for k in range(ITEMS) %}
    if row + {{ k }}u * THREADS < end_row() { store_output(row + {{ k }}u * THREADS, value_of(wg_items[thread + {{ k }}u * THREADS])); }
    {% endfor %}
}
{% endif %}
{% endif %}
