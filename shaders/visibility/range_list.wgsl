// Lists the flagged rows of the entries that `visibility/range_entries.wgsl` left. Each row of the work is one of their quads.
//
// Method:   a tile sets a bit where each entry starts, so that a quad finds its entry by counting bits.
// CPU twin: reference::compact_ranges
{% import "lib/thread.wgsl" as threads %}
{% set THREADS = 256 %}
{% set LOADS_AHEAD = option("LOADS_AHEAD", [false, true]) %}
{% set QUADS = option("QUADS", [4]) %}
{% set ARE_BITS = option("ARE_BITS", [false, true]) %}
{% set PAIRS = QUADS // 2 %}
{% set ROUND = 2 %}
{% set MOVES = 5 %}
{% set MERGED = MOVES * THREADS %}
{% set FILLS_LIST = true %}
{{ table("flags", "u32") }}
{{ table("entries", "vec4u") }}
{{ table("marks", "u32") }}
{{ param("base", "u32") }}
{{ list("output", "u32") }}
// For each entry, the rows that are listed before it.
{{ table("entry_places", "u32") }}
{{ table("required", "u32") }}
{{ tile(THREADS * QUADS) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{% include "lib/forget.wgsl" %}
{% macro packed_word(k, j) %}held_row{{ k }} + {{ j }}u{% endmacro %}
{% include "lib/pack_quads.wgsl" %}

const THREADS = {{ THREADS }}u;
const TILE_QUADS = {{ THREADS * QUADS }}u;
const RUNS = TILE_QUADS / 32u;

// Of the tile that was loaded, and of the one that was prepared: its entries, and the first row of each quad.
var<private> own_entries: vec2u;
var<private> held_entries: vec2u;
{% for k in range(QUADS) %}var<private> row{{ k }}: u32; var<private> held_row{{ k }}: u32; {% endfor %}

var<workgroup> wg_starts: array<atomic<u32>, RUNS>;
// For each 32 quads: where entries start, and the entry before those.
var<workgroup> wg_runs: array<vec2u, RUNS>;
// For two quads each, in 16 bits: the rows that the held tile keeps before them.
var<workgroup> wg_places: array<u32, {{ THREADS * PAIRS }}>;

fn find_entries(first: u32) {
    let mark = first / TILE_QUADS;
    let end = select(len_entries(), load_marks(mark + 1u) + 1u, first + TILE_QUADS < total_rows());
    own_entries = vec2u(load_marks(mark), min(end, load_marks(mark) + TILE_QUADS)) * u32(first < end_row());
    if thread < RUNS { atomicStore(&wg_starts[thread], 0u); }
    workgroupBarrier(); // no start is set
    for (var entry = own_entries.x + 1u + thread; entry < own_entries.y; entry += THREADS) {
        let quad = load_entries(entry).x - first;
        if quad < TILE_QUADS { atomicOr(&wg_starts[quad / 32u], 1u << (quad % 32u)); }
    }
    workgroupBarrier(); // all are
    let starts = atomicLoad(&wg_starts[thread % RUNS]);
    let before = scan_threads(countOneBits(starts)).before;
    if thread < RUNS { wg_runs[thread] = vec2u(starts, own_entries.x + before); }
    workgroupBarrier(); // the runs are stored
}

// The rows of the quad at `row` that its entry has.
fn covered(entry: vec4u, row: u32) -> u32 {
    return (15u << (max(entry.y, row) - row)) & ((1u << min(max(entry.z, row) - row, 4u)) - 1u);
}

// No load has a branch of its own, so all are in flight together.
fn load_tile(tile: u32) -> u32 {
    let first = first_row() + tile * TILE_QUADS;
    find_entries(first);
    var inside = 0u;
    {% for k in range(QUADS) %}
    {
        let run = wg_runs[thread % THREADS / 32u + {{ k * THREADS // 32 }}u];
        let entry = load_entries(run.y + countOneBits(run.x << (31u - thread % 32u)));
        row{{ k }} = 4u * (first + thread + {{ k }}u * THREADS) + entry.w;
        inside |= covered(entry, row{{ k }}) << {{ 4 * k }}u;
    }
    {% endfor %}
    var flagged = 0u;
    {% if ARE_BITS %}
    {% for k in range(QUADS) %}flagged |= ((load_flags(row{{ k }} / 32u) >> (row{{ k }} % 32u)) & 15u) << {{ 4 * k }}u; {% endfor %}
    {% else %}
    let whole = len_flags() & ~3u;
    if whole > 0u {
        {% for k in range(QUADS) %}let flags{{ k }} = load4_flags(row{{ k }}); {% endfor %}
        {% for k in range(QUADS) %}{% for j in range(4) %}
        if flags{{ k }}[{{ j }}] != 0u { flagged |= {{ 2 ** (4 * k + j) }}u; }
        {% endfor %}{% endfor %}
    }
    // A last, partial quad cannot be loaded whole. With a loop and `insertBits` here, lavapipe 22 lost a flag.
    if whole < len_flags() {
        var last = 0u;
        {% for j in range(3) %}last |= u32(load_flags(whole + {{ j }}u) != 0u) << {{ j }}u; {% endfor %}
        {% for k in range(QUADS) %}
        if row{{ k }} == whole { flagged = (flagged & ~{{ 15 * 16 ** k }}u) | (last << {{ 4 * k }}u); }
        {% endfor %}
    }
    {% endif %}
    return count_kept(select(0u, flagged & inside, first < end_row()));
}

fn prepare_tile() {
    held_entries = own_entries;
    {% for k in range(QUADS) %}held_row{{ k }} = base() + row{{ k }}; {% endfor %}
    prepare_packing();
    {% for pair in range(PAIRS) %}
    wg_places[thread + {{ pair }}u * THREADS] = kept_before_quad{{ 2 * pair }}() | (kept_before_quad{{ 2 * pair + 1 }}() << 16u);
    {% endfor %}
}

fn packed_result(tile: u32, place: u32) -> u32 { return wg_packed[place]; }

fn store_tile(tile: u32, before: u32) {
    store_packed(tile, before);
    for (var entry = held_entries.x + thread; entry < held_entries.y; entry += THREADS) {
        let quad = load_entries(entry).x - (first_row() + tile * TILE_QUADS);
        let places = wg_places[(quad % TILE_QUADS) / (2u * THREADS) * THREADS + quad % THREADS];
        if quad < TILE_QUADS { store_entry_places(entry, before + extractBits(places, 16u * (quad / THREADS % 2u), 16u)); }
    }
}

fn store_grand_total(total: u32) { store_required(0u, total); }
fn no_value() -> u32 { return 0u; }
fn start_value() -> u32 { return 0u; }
fn join(a: u32, b: u32) -> u32 { return a + b; }

{% include "lib/look_back.wgsl" %}
