// Packs the flagged rows to the front, in order. Each flag is evaluated once, unless a tile stalls.
//
// Needs:    see `lib/look_back.wgsl`. ROUND is even and divides QUADS, which is at most 8.
// Method:   a thread takes QUADS runs of four rows, and keeps their flags as bits. In rounds of ROUND
//           quads, the kept rows' numbers are packed in workgroup memory, and neighbouring threads
//           then move neighbouring results. With PRELOAD the values are packed instead. Rounds that keep
//           few rows are moved together. With RUNS, `aggregate/run_flags.wgsl` gives the flags, and
//           each result is the row's number and then its value.
// CPU twin: reference::compact
{% import "lib/thread.wgsl" as threads %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set THREADS = option("THREADS", [256]) %}
{% set QUADS = option("QUADS", [4]) %}
{% set ROUND = option("ROUND", [2]) %}
{% set LOADS_AHEAD = option("LOADS_AHEAD", [false, true]) %}
{# On an H100 this saves 3%, though it costs a scan as much. #}
{% set POLLS_EARLY = true %}
{% set FILLS_LIST = true %}
{% set WORDS = option("WORDS", [1, 5]) %}
{% set PRELOAD = option("PRELOAD", [WORDS == 1]) %}
{% set RUNS = option("RUNS", [false] if PRELOAD else [false, true]) %}
{# Rows in flight for each thread: one more than its share of a round that keeps half. Runs are mostly fewer. #}
{% set MOVES = 1 if WORDS > 4 else 2 if RUNS else 5 %}
{# The most rows for which rounds are merged. On an H200 that took 10% off runs of 16. #}
{% set MERGED = (8 if RUNS else 5) * THREADS %}
{% set MAPPING = option("MAPPING", ["none"] if RUNS or PRELOAD else ["none", "offsets", "segments"]) %}
{% set PAIRS = QUADS // 2 %}
{% set TILE_ROWS = 4 * THREADS * QUADS %}
{% if RUNS %}{% include "aggregate/run_flags.wgsl" %}{% else %}{{ rows("flags", "u32") }}{% endif %}
{{ rows("values", WORDS) }}
{{ list("output", WORDS + 1 if RUNS else WORDS) }}
{{ rows("mapping", "u32") }}
{{ param("start", "u32") }}
{{ table("required", "u32") }}
{{ tile(TILE_ROWS) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{% include "lib/forget.wgsl" %}
{{ workgroup_scan("scan_threads", THREADS) }}
{{ workgroup_scan("scan_quads", THREADS, PAIRS) }}

// The tile that was loaded, and the one that was prepared.
var<private> kept: u32;
var<private> held: u32;
var<private> scanned: scan_quads_Result;
{% for k in range(QUADS) if PRELOAD %}var<private> values{{ k }}: array<u32, 4>; var<private> held_values{{ k }}: array<u32, 4>; {% endfor %}
// For two quads each, in 16 bits: the rows that are packed before them.
{% for pair in range(PAIRS) %}var<private> places{{ pair }}: u32; {% endfor %}
// The rows to move after each round.
{% for round in range(QUADS // ROUND) %}var<private> round_kept{{ round }}: u32; {% endfor %}
var<workgroup> wg_packed: array<u32, {{ 4 * THREADS * ROUND }}>;

// Where this thread's k-th quad starts, from the piece's first row.
fn quad_start(tile: u32, k: u32) -> u32 {
    return tile * {{ TILE_ROWS }}u + 4u * (thread + k * {{ THREADS }}u);
}

// No load has a branch of its own, so all are in flight together.
fn load_tile(tile: u32) -> u32 {
    kept = 0u;
    {% for k in range(QUADS) if PRELOAD %}values{{ k }} = array<u32, 4>(); {% endfor %}
    let rows = end_row() - first_row();
    let whole = rows & ~3u;
    if whole > 0u {
        {% for k in range(QUADS) %}
        let row{{ k }} = first_row() + min(quad_start(tile, {{ k }}u), whole - 4u);
        let flags{{ k }} = load4_flags(row{{ k }});
        {% if PRELOAD %}values{{ k }} = load4_values(row{{ k }});{% endif %}
        {% endfor %}
        {% for k in range(QUADS) %}{% for j in range(4) %}
        if flags{{ k }}[{{ j }}] != 0u { kept |= {{ 2 ** (4 * k + j) }}u; }
        {% endfor %}{% endfor %}
    }
    if whole < (tile + 1u) * {{ TILE_ROWS }}u {
        forget(0u);
        var flags = 0u;
        var values = array<u32, 4>();
        {% for j in range(3) %}
        if whole + {{ j }}u < rows {
            if load_flags(first_row() + whole + {{ j }}u) != 0u { flags |= {{ 2 ** j }}u; }
            {% if PRELOAD %}values[{{ j }}] = load_values(first_row() + whole + {{ j }}u);{% endif %}
        }
        {% endfor %}
        {% for k in range(QUADS) %}
        if quad_start(tile, {{ k }}u) >= whole { kept &= ~{{ 15 * 16 ** k }}u; }
        if quad_start(tile, {{ k }}u) == whole {
            kept |= flags << {{ 4 * k }}u;
            {% if PRELOAD %}values{{ k }} = values;{% endif %}
        }
        {% endfor %}
    }
    kept = hidden(kept);
    {% if SUBGROUPS %}
    return scan_threads_total(countOneBits(kept));
    {% else %}
    // Without subgroups a total costs as much as a scan.
    rank_kept();
    return ((0u{% for pair in range(PAIRS) %} + {{ word("scanned.total", pair, PAIRS) }}{% endfor %}) * 0x10001u) >> 16u;
    {% endif %}
}

fn pair_counts(flags: u32) -> u32 {
    return countOneBits(flags & 0xFu) + (countOneBits(flags & 0xF0u) << 16u);
}

fn rank_kept() {
    scanned = scan_quads({{ words(PAIRS) }}({% for pair in range(PAIRS) %}pair_counts(kept >> {{ 8 * pair }}u), {% endfor %}));
}

{% macro place_of(k) %}((places{{ k // 2 }} >> {{ 16 * (k % 2) }}u) & 0xFFFFu){% endmacro %}

{% macro pack(round) %}
    {% for k in range(round * ROUND, (round + 1) * ROUND) %}
    {
        var place = {{ place_of(k) }};
        {% for j in range(4) %}
        if (held & {{ 2 ** (4 * k + j) }}u) != 0u {
            wg_packed[place] = {% if PRELOAD %}held_values{{ k }}[{{ j }}]{% else %}4u * thread + {{ 4 * k * THREADS + j }}u{% endif %};
            place++;
        }
        {% endfor %}
    }
    {% endfor %}
{% endmacro %}

// The first round is packed at once, which frees its registers.
fn prepare_tile() {
    held = kept;
    {% for k in range(QUADS) if PRELOAD %}held_values{{ k }} = values{{ k }}; {% endfor %}
    {{ "rank_kept();" if SUBGROUPS }}
    {% for pair in range(PAIRS) %}
    let totals{{ pair }} = {{ word("scanned.total", pair, PAIRS) }};
    let pair_kept{{ pair }} = (totals{{ pair }} * 0x10001u) >> 16u;
    {% endfor %}
    {% for pairs in range(PAIRS) | batch(ROUND // 2) %}
    {% set round = loop.index0 %}
    round_kept{{ round }} = 0u;
    {% if round > 0 %}
    if round_kept{{ round - 1 }}{% for pair in pairs %} + pair_kept{{ pair }}{% endfor %} <= {{ MERGED }}u {
        round_kept{{ round }} = round_kept{{ round - 1 }};
        round_kept{{ round - 1 }} = 0u;
    }
    {% endif %}
    {% for pair in pairs %}
    places{{ pair }} = {{ word("scanned.before", pair, PAIRS) }} + round_kept{{ round }} * 0x10001u + (totals{{ pair }} << 16u);
    round_kept{{ round }} += pair_kept{{ pair }};
    {% endfor %}
    {% endfor %}
    {{ pack(0) }}
}

fn result(tile_row: u32, place: u32) -> {{ words(WORDS + 1 if RUNS else WORDS) }} {
    {% if PRELOAD %}
    return wg_packed[place];
    {% else %}
    let row = tile_row + wg_packed[place];
    let value = load_values(row);
    return {% if RUNS %}{{ words(WORDS + 1) }}(row, {% for w in range(WORDS) %}{{ word("value", w, WORDS) }}, {% endfor %}){% else %}value{% endif %};
    {% endif %}
}

fn move_packed(tile: u32, before: u32, packed: u32) {
    // Positions that wrap past 2^32 are beyond any list.
    let count = min(packed, ~before);
    if before < start() || !reaches_output(before, count) { return; }
    // Past the end a thread moves the last row again, with no branch, so that its loads are in flight together.
    for (var first = thread; first < count; first += {{ MOVES * THREADS }}u) {
        {% for k in range(MOVES) %}
        let place{{ k }} = min(first + {{ k * THREADS }}u, count - 1u);
        let value{{ k }} = result(first_row() + tile * {{ TILE_ROWS }}u, place{{ k }});
        {% endfor %}
        {% for k in range(MOVES) %}store_output(before + place{{ k }}, value{{ k }}); {% endfor %}
    }
}

// For each row of a quad, the rows kept before it; or the position of the last one kept up to it.
fn store_quad_mapping(row: u32, before: u32, flags: u32) {
    {% set own = 1 if MAPPING == "segments" else 0 %}
    store4_mapping(row, array<u32, 4>({% for j in range(4) %}before + countOneBits(flags & {{ 2 ** (j + own) - 1 }}u) - {{ own }}u, {% endfor %}));
}

fn store_tile(tile: u32, before_tile: u32) {
    var before = before_tile;
    held = hidden(held) + before * hidden_zero;
    {% for round in range(QUADS // ROUND) %}
    {% if round > 0 %}
    workgroupBarrier(); // the last round has been moved
    {{ pack(round) }}
    workgroupBarrier(); // this round is packed
    {% endif %}
    {% for k in range(round * ROUND, (round + 1) * ROUND) if MAPPING != "none" %}
    store_quad_mapping(first_row() + quad_start(tile, {{ k }}u), before + {{ place_of(k) }}, held >> {{ 4 * k }}u);
    {% endfor %}
    move_packed(tile, before, round_kept{{ round }});
    before += round_kept{{ round }};
    {% endfor %}
}

fn store_grand_total(total: u32) {
    store_required(0u, select(total, 0xFFFFFFFFu, total < start()));
}

fn no_value() -> u32 { return 0u; }
fn start_value() -> u32 { return start(); }
fn join(a: u32, b: u32) -> u32 { return a + b; }

{% include "lib/look_back.wgsl" %}
