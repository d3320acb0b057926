// Moves the rows that a tile keeps to `list("output")`, in order: the storing half of a `lib/look_back.wgsl` kernel.
//
// Use:      set THREADS, QUADS (at most 8) and ROUND (even, and dividing QUADS). MOVES results are in flight
//           for each thread, and rounds are merged up to MERGED rows. Define these, and include this file.
//             packed_word(k, j)           a macro: the word that stands for row j of the held quad k
//             packed_result(tile, place)  the result for `wg_packed[place]`
//           End `load_tile` with `count_kept(flags)`, where bit 4k + j is row j of the thread's quad k. Quads are
//           in order of k, then of thread. Call `prepare_packing` from `prepare_tile`, and `store_packed` from
//           `store_tile`. After the former, `held` is those flags, `held_count` their total, and
//           `kept_before_quadK()` the rows that the tile keeps before that quad. It declares `scan_threads`.
// Method:   in rounds of ROUND quads, words are packed in workgroup memory, and neighbouring threads
//           then move neighbouring results. Rounds that keep few rows are moved together.
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set PAIRS = QUADS // 2 %}
{{ workgroup_scan("scan_threads", THREADS) }}
{{ workgroup_scan("scan_quads", THREADS, PAIRS) }}

// The tile that was loaded, and the one that was prepared.
var<private> kept: u32;
var<private> scanned: scan_quads_Result;
var<private> held: u32;
var<private> held_count: u32;
// For two quads each, in 16 bits: the rows that are packed before them.
{% for pair in range(PAIRS) %}var<private> places{{ pair }}: u32; {% endfor %}
// The rows to move after each round.
{% for round in range(QUADS // ROUND) %}var<private> round_kept{{ round }}: u32; {% endfor %}
var<workgroup> wg_packed: array<u32, {{ 4 * THREADS * ROUND }}>;

fn pair_counts(flags: u32) -> u32 {
    return countOneBits(flags & 0xFu) + (countOneBits(flags & 0xF0u) << 16u);
}

fn rank_kept() {
    scanned = scan_quads({{ words(PAIRS) }}({% for pair in range(PAIRS) %}pair_counts(kept >> {{ 8 * pair }}u), {% endfor %}));
}

fn ranked_count() -> u32 {
    return ((0u{% for pair in range(PAIRS) %} + {{ word("scanned.total", pair, PAIRS) }}{% endfor %}) * 0x10001u) >> 16u;
}

fn count_kept(flags: u32) -> u32 {
    kept = hidden(flags);
    {% if SUBGROUPS %}
    return scan_threads_total(countOneBits(kept));
    {% else %}
    // Without subgroups a total costs as much as a scan.
    rank_kept();
    return ranked_count();
    {% endif %}
}

{% macro place_of(k) %}((places{{ k // 2 }} >> {{ 16 * (k % 2) }}u) & 0xFFFFu){% endmacro %}

{% for k in range(QUADS) %}
fn kept_before_quad{{ k }}() -> u32 {
    return {% for round in range(k // ROUND) %}round_kept{{ round }} + {% endfor %}{{ place_of(k) }};
}
{% endfor %}

{% macro pack(round) %}
    {% for k in range(round * ROUND, (round + 1) * ROUND) %}
    {
        var place = {{ place_of(k) }};
        {% for j in range(4) %}
        if (held & {{ 2 ** (4 * k + j) }}u) != 0u {
            wg_packed[place] = {{ packed_word(k, j) }};
            place++;
        }
        {% endfor %}
    }
    {% endfor %}
{% endmacro %}

// The first round is packed at once, which frees its registers.
fn prepare_packing() {
    held = kept;
    {{ "rank_kept();" if SUBGROUPS }}
    held_count = ranked_count();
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

fn move_packed(tile: u32, before: u32, packed: u32) {
    // Positions that wrap past 2^32 are beyond any list.
    let count = min(packed, ~before);
    if before < start_value() || !reaches_output(before, count) { return; }
    // Past the end a thread moves the last row again, with no branch, so that its loads are in flight together.
    for (var first = thread; first < count; first += {{ MOVES * THREADS }}u) {
        {% for k in range(MOVES) %}
        let place{{ k }} = min(first + {{ k * THREADS }}u, count - 1u);
        let value{{ k }} = packed_result(tile, place{{ k }});
        {% endfor %}
        {% for k in range(MOVES) %}store_output(before + place{{ k }}, value{{ k }}); {% endfor %}
    }
}

fn store_packed(tile: u32, before_tile: u32) {
    var before = before_tile;
    held = hidden(held) + before * hidden_zero;
    {% for round in range(QUADS // ROUND) %}
    {% if round > 0 %}
    workgroupBarrier(); // the last round has been moved
    {{ pack(round) }}
    workgroupBarrier(); // this round is packed
    {% endif %}
    move_packed(tile, before, round_kept{{ round }});
    before += round_kept{{ round }};
    {% endfor %}
}
