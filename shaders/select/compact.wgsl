// Packs the flagged rows to the front, in order. Each flag is evaluated once, unless a tile stalls.
//
// Needs:    see `lib/look_back.wgsl` and `lib/pack_quads.wgsl`.
// Method:   a thread takes QUADS runs of four rows, and keeps their flags as bits. The kept rows' numbers
//           are packed, and their values loaded afterwards. With PRELOAD the values are packed instead.
//           With RUNS, `aggregate/run_flags.wgsl` gives the flags, and each result is the row's number
//           and then its value.
// CPU twin: reference::compact
{% import "lib/thread.wgsl" as threads %}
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
{# Runs load their keys anyway. If they are few, the keys wait in the second half of `wg_packed`. #}
{% set STASHES = RUNS and WORDS == 1 %}
{% set HALF = 2 * THREADS * ROUND %}
{% set KEEPS = PRELOAD or STASHES %}
{% set MAPPING = option("MAPPING", ["none"] if RUNS or PRELOAD else ["none", "offsets", "segments"]) %}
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

{% macro packed_word(k, j) %}{% if PRELOAD %}held_values{{ k }}[{{ j }}]{% else %}4u * thread + {{ 4 * k * THREADS + j }}u{% endif %}{% endmacro %}
{% include "lib/pack_quads.wgsl" %}

// Of the tile that was loaded, and of the one that was prepared.
{% for k in range(QUADS) if KEEPS %}var<private> values{{ k }}: array<u32, 4>; var<private> held_values{{ k }}: array<u32, 4>; {% endfor %}

// Where this thread's k-th quad starts, from the piece's first row.
fn quad_start(tile: u32, k: u32) -> u32 {
    return tile * {{ TILE_ROWS }}u + 4u * (thread + k * {{ THREADS }}u);
}

// No load has a branch of its own, so all are in flight together.
fn load_tile(tile: u32) -> u32 {
    var kept = 0u;
    {% for k in range(QUADS) if KEEPS %}values{{ k }} = array<u32, 4>(); {% endfor %}
    let rows = end_row() - first_row();
    let whole = rows & ~3u;
    if whole > 0u {
        {% for k in range(QUADS) %}
        let row{{ k }} = first_row() + min(quad_start(tile, {{ k }}u), whole - 4u);
        let flags{{ k }} = load4_flags(row{{ k }});
        {% if KEEPS %}values{{ k }} = load4_values(row{{ k }});{% endif %}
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
            {% if KEEPS %}values[{{ j }}] = load_values(first_row() + whole + {{ j }}u);{% endif %}
        }
        {% endfor %}
        {% for k in range(QUADS) %}
        if quad_start(tile, {{ k }}u) >= whole { kept &= ~{{ 15 * 16 ** k }}u; }
        if quad_start(tile, {{ k }}u) == whole {
            kept |= flags << {{ 4 * k }}u;
            {% if KEEPS %}values{{ k }} = values;{% endif %}
        }
        {% endfor %}
    }
    return count_kept(kept);
}

fn prepare_tile() {
    {% for k in range(QUADS) if PRELOAD %}held_values{{ k }} = values{{ k }}; {% endfor %}
    prepare_packing();
    {% if STASHES %}
    if held_count > {{ HALF }}u { return; }
    {% for k in range(QUADS) %}
    var place{{ k }} = {{ HALF }}u + kept_before_quad{{ k }}();
    {% for j in range(4) %}
    if (held & {{ 2 ** (4 * k + j) }}u) != 0u {
        wg_packed[place{{ k }}] = values{{ k }}[{{ j }}];
        place{{ k }}++;
    }
    {% endfor %}
    {% endfor %}
    {% endif %}
}

fn packed_result(tile: u32, place: u32) -> {{ words(WORDS + 1 if RUNS else WORDS) }} {
    {% if PRELOAD %}
    return wg_packed[place];
    {% else %}
    let row = first_row() + tile * {{ TILE_ROWS }}u + wg_packed[place];
    {% if STASHES %}if held_count <= {{ HALF }}u { return vec2u(row, wg_packed[place + {{ HALF }}u]); }{% endif %}
    let value = load_values(row);
    return {% if RUNS %}{{ words(WORDS + 1) }}(row, {% for w in range(WORDS) %}{{ word("value", w, WORDS) }}, {% endfor %}){% else %}value{% endif %};
    {% endif %}
}

// For each row of a quad, the rows kept before it; or the position of the last one kept up to it.
fn store_quad_mapping(row: u32, before: u32, flags: u32) {
    {% set own = 1 if MAPPING == "segments" else 0 %}
    store4_mapping(row, array<u32, 4>({% for j in range(4) %}before + countOneBits(flags & {{ 2 ** (j + own) - 1 }}u) - {{ own }}u, {% endfor %}));
}

fn store_tile(tile: u32, before: u32) {
    {% for k in range(QUADS) if MAPPING != "none" %}
    store_quad_mapping(first_row() + quad_start(tile, {{ k }}u), before + kept_before_quad{{ k }}(), held >> {{ 4 * k }}u);
    {% endfor %}
    store_packed(tile, before);
}

fn store_grand_total(total: u32) {
    store_required(0u, select(total, 0xFFFFFFFFu, total < start()));
}

fn no_value() -> u32 { return 0u; }
fn start_value() -> u32 { return start(); }
fn join(a: u32, b: u32) -> u32 { return a + b; }

{% include "lib/look_back.wgsl" %}
