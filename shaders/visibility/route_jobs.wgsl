// Groups jobs among fewer than RADIX chunks, in order. Each workgroup takes a span of tiles: `count` tallies
// it by chunk, and after a scan of the tallies, `place_jobs` writes it. `alone` does all three in one workgroup.
//
// Needs:    a route of INVALID for a job that does not exist.
// CPU twin: reference::route
{% import "lib/thread.wgsl" as threads %}
{% import "lib/digit_rank.wgsl" as digits %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set RADIX = option("RADIX", [32, 128]) %}
{% set ITEMS = option("ITEMS", [8]) %}
{{ rows("routes", "u32") }}
{{ rows("jobs", "u32") }}
{{ table("chunk_ends", "u32") }}
{{ table("tallies", "u32") }}
{{ list("output", "u32") }}
{{ tile(256 * ITEMS) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{% include "lib/forget.wgsl" %}
{% include "lib/span.wgsl" %}
{{ workgroup_scan("scan_threads", 256) }}

const RADIX = {{ RADIX }}u;
const TILE_ROWS = {{ 256 * ITEMS }}u;
const INVALID = 0xFFFFFFFFu;

var<workgroup> wg_ends: array<u32, RADIX>;
var<workgroup> wg_words: array<atomic<u32>, {{ [256 * ITEMS, 16 * (RADIX + 1)] | max }}>;
var<workgroup> wg_tallies: array<atomic<u32>, RADIX>;
// From a job's place in the sorted tile to its place in the output.
var<workgroup> wg_shifts: array<u32, RADIX>;

fn load_ends() {
    if thread < RADIX { wg_ends[thread] = select(INVALID, load_chunk_ends(thread), thread < len_chunk_ends()); }
    workgroupBarrier(); // the ends are stored
}

fn route_at(row: u32) -> u32 {
    return load_routes(min(row, end_row() - 1u)) | select(INVALID, 0u, row < end_row());
}

fn chunk_of(route: u32) -> u32 {
    var chunk = 0u;
    {% for step in [64, 32, 16, 8, 4, 2, 1] if step < RADIX %}
    chunk = select(chunk, chunk | {{ step }}u, wg_ends[chunk | {{ step - 1 }}u] <= route);
    {% endfor %}
    return chunk;
}

// Of the chunk that is the thread's number.
fn own_tally(group: u32) -> u32 {
    return thread * (len_tallies() / (len_chunk_ends() + 1u)) + first_group() + group;
}

// The span's jobs for the chunk that is the thread's number.
fn tally(span: vec2u) -> u32 {
    if thread < RADIX { atomicStore(&wg_tallies[thread], 0u); }
    load_ends();
    for (var tile = span.x; tile < span.y; tile++) {
        let row = first_row() + tile * TILE_ROWS + thread;
        {% for k in range(ITEMS) %}let route{{ k }} = route_at(row + {{ 256 * k }}u); {% endfor %}
        {% for k in range(ITEMS) %}atomicAdd(&wg_tallies[chunk_of(route{{ k }})], 1u); {% endfor %}
    }
    workgroupBarrier(); // the span is counted
    return atomicLoad(&wg_tallies[thread % RADIX]);
}

// `first_place` is that of the chunk that is the thread's number.
fn place_span(span: vec2u, first_place: u32) {
    var next_place = first_place;
    for (var tile = span.x; tile < span.y; tile++) {
        let first = first_row() + tile * TILE_ROWS;
        {% set ROW = digits.stable_row(ITEMS ~ "u") %}
        forget(0u);
        {{ digits.declare(ITEMS, "chunk") }}
        {{ digits.declare(ITEMS, "place") }}
        {{ digits.each(ITEMS, "chunk# = route_at(first + " ~ ROW ~ ");") }}
        {{ digits.each(ITEMS, "chunk# = chunk_of(chunk#);") }}
        {{ digits.rank_stably(256, ITEMS, RADIX, "chunk#") }}
        if thread < RADIX { wg_shifts[thread] = next_place - digit_start; }
        next_place += digit_count;
        {{ digits.send(ITEMS, "(chunk# << 16u) + " ~ ROW) }}
        workgroupBarrier(); // the tile is in order
        forget(0u);
        {% for k in range(ITEMS) %}
        let entry{{ k }} = atomicLoad(&wg_words[thread + {{ 256 * k }}u]);
        let job{{ k }} = load_jobs(min(first + (entry{{ k }} & 0xFFFFu), end_row() - 1u));
        {% endfor %}
        {% for k in range(ITEMS) %}
        store_output(select(INVALID, wg_shifts[entry{{ k }} >> 16u] + thread + {{ 256 * k }}u, (entry{{ k }} >> 16u) < len_chunk_ends()), job{{ k }});
        {% endfor %}
        workgroupBarrier(); // it has been read
    }
}

@compute @workgroup_size(256)
fn count(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(256) }}
    let jobs = tally(span_of(group.x));
    if thread <= len_chunk_ends() { store_tallies(own_tally(group.x), jobs); }
}

@compute @workgroup_size(256)
fn place_jobs(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(256) }}
    start_forgetting(group);
    load_ends();
    place_span(span_of(group.x), load_tallies(own_tally(group.x)));
}

@compute @workgroup_size(256)
fn alone(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(256) }}
    start_forgetting(group);
    let first_place = scan_threads(tally(span_of(0u))).before;
    store_tallies(thread, first_place);
    place_span(span_of(0u), first_place);
}
