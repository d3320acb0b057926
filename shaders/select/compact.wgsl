// Packs the flagged rows to the front, in order. Each flag is evaluated once.
//
// Passes:   "single" does it all with `lib/look_back.wgsl`. Otherwise "count" leaves the flags as bits
//           and a total for each workgroup's span of tiles, and "scatter" follows a scan of those.
// Method:   a thread takes QUADS runs of four rows, and keeps their flags as bits. In rounds of ROUND
//           quads, the kept rows' numbers are packed in workgroup memory, and neighbouring threads
//           then move neighbouring results. With PRELOAD the values are packed instead.
// CPU twin: reference::compact
{% import "lib/thread.wgsl" as threads %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set THREADS = option("THREADS", [256]) %}
{% set QUADS = option("ITEMS", [4]) %}
{% set ROUND = option("ROUND", [2]) %}
{% set PASS = option("PASS", ["single", "count", "scatter"]) %}
{% set WORDS = option("WORDS", [1, 5]) %}
{% set PRELOAD = option("PRELOAD", [WORDS == 1]) and PASS != "count" %}
{% set MOVES = option("MOVES", [4]) %}
{# The flags fill SETS words, with those of EACH quads in each. #}
{% set SETS = (QUADS + 7) // 8 %}
{% set EACH = QUADS // SETS %}
{% set TILE_ROWS = 4 * THREADS * QUADS %}
{{ rows("flags", "u32") }}
{{ rows("values", WORDS) }}
{{ list("output", WORDS) }}
{{ param("start", "u32") }}
{{ table("required", "u32") }}
{{ table("bits", "u32") }}
{{ table("spans", "u32") }}
{{ tile(TILE_ROWS) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{% include "lib/forget.wgsl" %}
{{ workgroup_scan("scan_threads", THREADS) }}
{{ workgroup_scan("scan_quads", THREADS, EACH // 2) }}

{% for set in range(SETS) %}var<private> kept{{ set }}: u32; {% endfor %}
// For two quads each, in 16 bits: the rows of their round that are kept before them.
{% for pair in range(QUADS // 2) %}var<private> places{{ pair }}: u32; {% endfor %}
{% for round in range(QUADS // ROUND) %}var<private> round_kept{{ round }}: u32; {% endfor %}
{% for k in range(QUADS) if PRELOAD %}var<private> values{{ k }}: array<u32, 4>; {% endfor %}
var<workgroup> wg_packed: array<u32, {{ 4 * THREADS * ROUND }}>;

// Where this thread's k-th quad starts, from the piece's first row.
fn quad_start(tile: u32, k: u32) -> u32 {
    return tile * {{ TILE_ROWS }}u + 4u * (thread + k * {{ THREADS }}u);
}

// Where this thread's flags wait between passes. Each piece starts a tile or more after the last one's end.
fn bits_row(tile: u32) -> u32 {
    return (first_row() / {{ TILE_ROWS }}u + first_group() + tile) * {{ THREADS }}u + thread;
}

// No load has a branch of its own, so all are in flight together.
fn load_rows(tile: u32) {
    {% for set in range(SETS) %}kept{{ set }} = 0u; {% endfor %}
    {% for k in range(QUADS) if PRELOAD %}values{{ k }} = array<u32, 4>(); {% endfor %}
    let rows = end_row() - first_row();
    let whole = rows & ~3u;
    if whole > 0u {
        {% for k in range(QUADS) %}
        let row{{ k }} = first_row() + min(quad_start(tile, {{ k }}u), whole - 4u);
        {% if PASS != "scatter" %}let flags{{ k }} = load4_flags(row{{ k }});{% endif %}
        {% if PRELOAD %}values{{ k }} = load4_values(row{{ k }});{% endif %}
        {% endfor %}
        {% for k in range(QUADS) if PASS != "scatter" %}{% for j in range(4) %}
        if flags{{ k }}[{{ j }}] != 0u { kept{{ k // EACH }} |= {{ 2 ** (4 * (k % EACH) + j) }}u; }
        {% endfor %}{% endfor %}
    }
    if whole < (tile + 1u) * {{ TILE_ROWS }}u {
        forget(0u);
        var flags = 0u;
        var values = array<u32, 4>();
        {% for j in range(3) %}
        if whole + {{ j }}u < rows {
            {% if PASS != "scatter" %}if load_flags(first_row() + whole + {{ j }}u) != 0u { flags |= {{ 2 ** j }}u; }{% endif %}
            {% if PRELOAD %}values[{{ j }}] = load_values(first_row() + whole + {{ j }}u);{% endif %}
        }
        {% endfor %}
        {% for k in range(QUADS) %}
        if quad_start(tile, {{ k }}u) >= whole { kept{{ k // EACH }} &= ~{{ 15 * 16 ** (k % EACH) }}u; }
        if quad_start(tile, {{ k }}u) == whole {
            kept{{ k // EACH }} |= flags << {{ 4 * (k % EACH) }}u;
            {% if PRELOAD %}values{{ k }} = values;{% endif %}
        }
        {% endfor %}
    }
    {% if PASS == "scatter" %}kept0 = load_bits(bits_row(tile));{% endif %}
    {% for set in range(SETS) %}kept{{ set }} = hidden(kept{{ set }}); {% endfor %}
}

fn pair_counts(flags: u32) -> u32 {
    return countOneBits(flags & 0xFu) + (countOneBits(flags & 0xF0u) << 16u);
}

fn prepare_tile() {
    {% for set in range(SETS) %}
    let scanned{{ set }} = scan_quads({{ words(EACH // 2) }}({% for pair in range(EACH // 2) %}pair_counts(kept{{ set }} >> {{ 8 * pair }}u), {% endfor %}));
    {% endfor %}
    {% for pair in range(QUADS // 2) %}
    {% set scanned = "scanned" ~ (2 * pair // EACH) %}
    {% set round_kept = "round_kept" ~ (2 * pair // ROUND) %}
    {
        {% if 2 * pair % ROUND == 0 %}{{ round_kept }} = 0u;{% endif %}
        let totals = {{ word(scanned ~ ".total", pair % (EACH // 2), EACH // 2) }};
        places{{ pair }} = {{ word(scanned ~ ".before", pair % (EACH // 2), EACH // 2) }} + {{ round_kept }} * 0x10001u + (totals << 16u);
        {{ round_kept }} += (totals * 0x10001u) >> 16u;
    }
    {% endfor %}
}

fn packed_value(place: u32) -> {{ words(WORDS) }} {
    return {{ "wg_packed[place]" if PRELOAD else "load_values(wg_packed[place])" }};
}

fn move_packed(before: u32, kept: u32) {
    // Positions that wrap past 2^32 are beyond any list.
    let count = min(kept, ~before);
    if before < start() || !reaches_output(before, count) { return; }
    for (var place = thread; place < count; place += {{ MOVES * THREADS }}u) {
        {% for k in range(MOVES) %}let value{{ k }} = packed_value(min(place + {{ k * THREADS }}u, count - 1u)); {% endfor %}
        {% for k in range(MOVES) %}
        {% if PRELOAD %}
        store_output(select(0xFFFFFFFFu, before + place + {{ k * THREADS }}u, place + {{ k * THREADS }}u < count), value{{ k }});
        {% else %}
        store_output(before + min(place + {{ k * THREADS }}u, count - 1u), value{{ k }});
        {% endif %}
        {% endfor %}
    }
}

// A barrier must come between two calls.
fn store_tile(tile: u32, before_tile: u32) {
    var before = before_tile;
    {% for set in range(SETS) %}kept{{ set }} = hidden(kept{{ set }}) + before * hidden_zero; {% endfor %}
    {% for round in range(QUADS // ROUND) %}
    {% if round > 0 %}workgroupBarrier(); // the last round has been moved{% endif %}
    {% for k in range(round * ROUND, (round + 1) * ROUND) %}
    {
        var place = (places{{ k // 2 }} >> {{ 16 * (k % 2) }}u) & 0xFFFFu;
        {% for j in range(4) %}
        if (kept{{ k // EACH }} & {{ 2 ** (4 * (k % EACH) + j) }}u) != 0u {
            wg_packed[place] = {% if PRELOAD %}values{{ k }}[{{ j }}]{% else %}first_row() + quad_start(tile, {{ k }}u) + {{ j }}u{% endif %};
            place++;
        }
        {% endfor %}
    }
    {% endfor %}
    workgroupBarrier(); // this round is packed
    move_packed(before, round_kept{{ round }});
    before += round_kept{{ round }};
    {% endfor %}
}

fn own_kept() -> u32 {
    return 0u{% for set in range(SETS) %} + countOneBits(kept{{ set }}){% endfor %};
}

fn store_grand_total(total: u32) {
    store_required(0u, select(total, 0xFFFFFFFFu, total < start()));
}

{% if PASS == "single" %}
fn no_value() -> u32 { return 0u; }
fn start_value() -> u32 { return start(); }
fn join(a: u32, b: u32) -> u32 { return a + b; }

// The total comes first, since later tiles wait for it.
fn load_tile(tile: u32) -> u32 {
    load_rows(tile);
    return scan_threads_total(own_kept());
}

{% include "lib/look_back.wgsl" %}
{% else %}
{% include "lib/span.wgsl" %}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    start_forgetting(group);
    let span = span_of(group.x);
    var running = {{ "start() + load_spans(first_group() + group.x)" if PASS == "scatter" else "0u" }};
    for (var tile = span.x; tile < span.y; tile++) {
        forget(0u);
        load_rows(tile);
        {% if PASS == "count" %}
        store_bits(bits_row(tile), kept0);
        running += own_kept();
        {% else %}
        prepare_tile();
        store_tile(tile, running);
        running += 0u{% for round in range(QUADS // ROUND) %} + round_kept{{ round }}{% endfor %};
        {% endif %}
    }
    {% if PASS == "count" %}
    running = scan_threads_total(running);
    if thread == 0u { store_spans(first_group() + group.x, running); }
    {% else %}
    if thread == 0u && is_last_piece() && group.x == group_count() - 1u { store_grand_total(running); }
    {% endif %}
}
{% endif %}
