// Combines each segment's rows, in order: a short one's directly, and a long one's from its ragged
// ends and the tree's nodes between them.
//
// Needs:    `nodes` holds the levels end to end, each an eighth of the one below, rounded down.
//           `values` are the rows from `first_value` on, of which `count` says how many there are.
// Parts:    with IN_PARTS, the part of the values that holds a segment's start stores its total, and
//           later parts, which set CONTINUES, add theirs. `near` is what `aggregate/segment_parts.wgsl`
//           found for this one.
// Passes:   "all", or "short" and then "long". The former sets all bits of `has_long` if it leaves any.
// CPU twin: reference::segment_totals
{% set WORDS = option("WORDS", [1, 5]) %}
{% set PASS = option("PASS", ["all", "short", "long"] if WORDS == 1 else ["all"]) %}
{% set IN_PARTS = option("IN_PARTS", [false, true]) %}
{% set CONTINUES = option("CONTINUES", [IN_PARTS]) %}
{{ table("values", WORDS) }}
{{ table("nodes", WORDS) }}
{{ rows("starts", "u32") }}
{{ rows("ends", "u32") }}
{{ rows("totals", WORDS) }}
{{ atomics("has_long") }}
{{ param("first_value", "u32") }}
{{ param("last_start", "u32") }}
{{ param("near", "vec2u") }}
{{ param("count", "u32") }}
{{ function("combine", [WORDS, WORDS], WORDS) }}
{{ param("identity", WORDS) }}
{{ tile(256) }}

const SHORT_ROWS = {{ 32 if PASS == "all" else 64 }}u;
alias Value = {{ words(WORDS) }};

// Up to 7 rows, whose loads are in flight together.
{% for table in ["values", "nodes"] %}
fn few_{{ table }}(first: u32, end: u32) -> Value {
    {% for k in range(7) %}let value{{ k }} = load_{{ table }}(min(first + {{ k }}u, end - 1u)); {% endfor %}
    var total = identity();
    {% for k in range(7) %}if first + {{ k }}u < end { total = combine(total, value{{ k }}); } {% endfor %}
    return total;
}
{% endfor %}

fn short_total(range: vec2u) -> Value {
    var total = identity();
    for (var at = range.x; at < range.y; at += 7u) { total = combine(total, few_values(at, range.y)); }
    return total;
}

// The whole blocks of 8 within `range`. Fewer than 8 rows lie on each side.
fn inner(range: vec2u) -> vec2u {
    let first = min((range.x + 7u) & ~7u, range.y);
    return vec2u(first, max(range.y & ~7u, first));
}

fn long_total(rows: vec2u) -> Value {
    var blocks = inner(rows);
    var left = few_values(rows.x, blocks.x);
    var right = few_values(blocks.y, rows.y);
    var base = 0u;
    var size = len_values();
    while blocks.x < blocks.y {
        let range = blocks / 8u;
        blocks = inner(range);
        left = combine(left, few_nodes(base + range.x, base + blocks.x));
        right = combine(few_nodes(base + blocks.y, base + range.y), right);
        size /= 8u;
        base += size;
    }
    return combine(left, right);
}

fn each_row(row: u32) {
    let given = min(vec2u(load_starts(row), load_ends(row)), vec2u(count()));
    let range = min(max(given, vec2u(first_value())) - first_value(), vec2u(len_values()));
    {% if IN_PARTS %}
    let continues = load_starts(row) < first_value();
    if (load_starts(row) > last_start()) | (continues & (range.y <= range.x)) { return; }
    {% endif %}
    var total: Value;
    if range.y <= range.x + SHORT_ROWS {
        {{ "return;" if PASS == "long" else "total = short_total(range);" }}
    } else {
        {{ "store_has_long(0u, 0xFFFFFFFFu); return;" if PASS == "short" else "total = long_total(range);" }}
    }
    {% if CONTINUES %}if continues { total = combine(load_totals(row), total); }{% endif %}
    store_totals(row, total);
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let first = {{ "min(max(first_row(), ~near().x), end_row())" if IN_PARTS else "first_row()" }};
    let end = {{ "min(end_row(), near().y)" if IN_PARTS else "end_row()" }};
    for (var row = first + group.x * 256u + thread; row < end; row += group_count() * 256u) { each_row(row); }
}
