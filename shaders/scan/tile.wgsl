// What the scan and reduction kernels share: the operator, and a tile's way in and out.
//
// An item is a value, or with SEGMENTED a value and then a flag that starts a segment. The operator
// on such pairs is associative too, so nothing else knows about segments.
//
// A thread holds ITEMS runs of RUN neighbouring rows in registers, which have more room than
// workgroup memory. Only the runs' totals pass through that, to be scanned.
{% set WORDS = option("WORDS", [1, 5]) %}
{% set SEGMENTED = option("SEGMENTED", [false, true]) %}
{% set IS_SUM = option("IS_SUM", [false, true] if WORDS == 1 and not SEGMENTED else [false]) %}
{% set ITEMS = option("ITEMS", [1] if WORDS > 1 else [3]) %}
{% set RUN = option("RUN", [1] if WORDS > 1 else [4]) %}
{% set N = WORDS + 1 if SEGMENTED else WORDS %}
{% from "lib/runs.wgsl" import runs %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{{ rows("items", N) }}
{{ function("combine", [WORDS, WORDS], WORDS) }}
{{ param("identity", WORDS) }}
{{ tile(THREADS * ITEMS * RUN) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{% include "lib/forget.wgsl" %}

const THREADS = {{ THREADS }}u;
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

{% include "lib/span.wgsl" %}

{{ runs("items", N, THREADS, ITEMS, RUN, "no_value()") }}

fn total_of(run: array<{{ words(N) }}, {{ RUN }}>) -> Item {
    var total = run[0];
    {% for j in range(1, RUN) %}total = join(total, run[{{ j }}]); {% endfor %}
    return total;
}

// Threads load neighbouring runs, but scan ITEMS in a row. An odd ITEMS avoids bank conflicts.
var<workgroup> wg_runs: array<Item, {{ THREADS * ITEMS }}>;
var<private> before_thread: Item;

fn load_tile(tile: u32) -> Item {
    load_runs(tile);
    forget(0u);
    {% for k in range(ITEMS) %}wg_runs[thread + {{ k }}u * THREADS] = total_of(run{{ k }}); {% endfor %}
    workgroupBarrier(); // the runs' totals are stored
    var sum = wg_runs[thread * {{ ITEMS }}u];
    {% for k in range(1, ITEMS) %}sum = join(sum, wg_runs[thread * {{ ITEMS }}u + {{ k }}u]); {% endfor %}
    let scanned = scan_threads(sum);
    before_thread = scanned.before;
    return scanned.total;
}

{% if WRITES is defined %}
{% set INCLUSIVE = option("INCLUSIVE", [false, true]) %}
{{ rows("output", WORDS) }}

// What `store_tile` needs, apart from the next tile's if that is loaded first.
{% set wg_held = "wg_held" if LOADS_AHEAD is defined and LOADS_AHEAD else "wg_runs" %}
var<workgroup> wg_held: array<Item, {{ THREADS * ITEMS }}>;
{% for k in range(ITEMS) %}var<private> held{{ k }}: array<{{ words(N) }}, {{ RUN }}>; {% endfor %}

// Turns the runs' totals into what comes before each in the tile, or into the results if a run is one row.
// A barrier must come between this and `store_tile`.
fn prepare_tile() {
    var running = before_thread;
    forget(0u);
    {% for k in range(ITEMS) %}
    {
        let item = wg_runs[thread * {{ ITEMS }}u + {{ k }}u];
        held{{ k }} = run{{ k }};
        {{ wg_held }}[thread * {{ ITEMS }}u + {{ k }}u] = {{ "prefix_at(running, item)" if RUN == 1 else "running" }};
        running = join(running, item);
    }
    {% endfor %}
}

fn prefix_at(before: Item, item: Item) -> Item {
    {% if INCLUSIVE %}
    return join(before, item);
    {% else %}
    return item_of(continued(before, item), {% if SEGMENTED %}before[{{ WORDS }}] | item[{{ WORDS }}]{% else %}0u{% endif %});
    {% endif %}
}

// A thread reads the places that it fills in `load_tile`, so no barrier need follow.
fn store_tile(tile: u32, before: Item) {
    forget(0u);
    {% for k in range(ITEMS) %}
    {
        let row = first_row() + run_start(tile, {{ k }}u);
        let before0 = join(before, {{ wg_held }}[thread + {{ k }}u * THREADS]);
        {% if RUN == 1 %}
        if row < end_row() { store_output(row, value_of(before0)); }
        {% else %}
        {% for j in range(3) %}let before{{ j + 1 }} = join(before{{ j }}, held{{ k }}[{{ j }}]); {% endfor %}
        store4_output(row, array<{{ words(WORDS) }}, 4>({% for j in range(4) %}value_of(prefix_at(before{{ j }}, held{{ k }}[{{ j }}])), {% endfor %}));
        {% endif %}
    }
    {% endfor %}
}
{% endif %}
