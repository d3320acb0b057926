// Finds the elements of a tile, given one of them: see `table/lz_blocks.wgsl`.
//
// Method:   where an element starts depends on all those before it. So each thread works backwards
//           through its chunk, and notes for every byte where elements that started there would leave
//           the chunk. The same follows for the first bytes of each row. One thread then crosses the
//           rows, one for each row crosses its chunks, and each thread measures its own elements.
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% include "table/lz_blocks.wgsl" %}
{{ workgroup_scan("scan_threads", 128, 2) }}

// Where in the input a tile's first element is, and the first beyond it; and the output bytes and spans between.
struct Survey { entry: u32, exit: u32, size: vec2u }

// A byte for each place, which counts from its chunk's start. One within the chunk is an element that must be read in full.
var<workgroup> wg_exits: array<u32, CHUNK / 4u * THREADS>;
// How far `hop` leads from each of a row's first places.
var<workgroup> wg_leaps: array<u32, THREADS>;
// The first element of each row, and of each chunk.
var<workgroup> wg_row_entries: array<u32, THREADS / ROW_CHUNKS>;
var<workgroup> wg_entries: array<u32, THREADS>;

fn exit_of(chunk: u32, at: u32) -> u32 {
    return (wg_exits[at % CHUNK / 4u * THREADS + chunk] >> (8u * (at % 4u))) & 0xFFu;
}

fn note_exits() {
    let first = base + CHUNK * thread;
    var later = load_input((first + CHUNK) / 4u);
    for (var word = CHUNK / 4u - 1u; word < CHUNK / 4u; word--) {
        let bytes = load_input(first / 4u + word);
        let at = 4u * word + vec4u(0u, 1u, 2u, 3u);
        let pairs = vec4u(bytes, bytes >> 8u, bytes >> 16u, (bytes >> 24u) | (later << 8u));
        var next = at;
        {% for format in ["snappy", "lz4"] %}
        if {{ "is_snappy" if format == "snappy" else "!is_snappy" }} {
            next += vec4u({% for k in range(4) %}{{ format }}_size(first + at[{{ k }}], pairs[{{ k }}]), {% endfor %});
        }
        {% endfor %}
        let onward = vec4u({% for k in range(4) %}exit_of(thread, next[{{ k }}]), {% endfor %});
        var exits = select(select(next, onward, next < vec4u(CHUNK)), at, next > vec4u(255u));
        // This word is not stored yet. An element has two bytes or more.
        exits.y = select(exits.y, exits.w, next.y == at.w);
        exits.x = select(select(exits.x, exits.w, next.x == at.w), exits.z, next.x == at.z);
        wg_exits[word * THREADS + thread] = exits.x | (exits.y << 8u) | (exits.z << 16u) | (exits.w << 24u);
        later = bytes;
    }
}

// Leaves the chunk, or stops at an element that must be read in full.
fn hop(place: u32) -> u32 {
    return place - place % CHUNK + exit_of(place / CHUNK, place);
}

fn step_from(place: u32) -> u32 {
    let next = hop(place);
    if next != place { return next; }
    // Before the tile's own places, the start was a guess. A long element is more likely a misreading than not.
    if place < first_place { return place + CHUNK - 1u; }
    return element_at(base + place).next - base;
}

fn own_row_end() -> u32 {
    return min((thread / ROW_CHUNKS + 1u) * ROW, places);
}

fn note_leap() {
    var place = thread / ROW_CHUNKS * ROW + thread % ROW_CHUNKS;
    {% for k in range(16) %}
    if place < own_row_end() { place = hop(place); }
    {% endfor %}
    wg_leaps[thread] = place;
}

// Returns the places of the tile's first element, and of the first beyond it.
fn cross_rows(start: u32) -> vec2u {
    var place = start;
    var entry = NOWHERE;
    var row = NOWHERE;
    while place < places {
        if (place / ROW != row) & (place >= first_place) {
            row = place / ROW;
            wg_row_entries[row] = place;
            entry = min(entry, place);
        }
        let leap = select(place, wg_leaps[place / ROW * ROW_CHUNKS + place % ROW_CHUNKS], place % ROW < ROW_CHUNKS);
        if leap == place { place = step_from(place); } else { place = leap; }
    }
    return vec2u(min(entry, place), place);
}

fn cross_chunks() {
    var chunk = NOWHERE;
    for (var place = wg_row_entries[thread / ROW_CHUNKS]; place < own_row_end(); place = step_from(place)) {
        if place / CHUNK != chunk { wg_entries[place / CHUNK] = place; }
        chunk = place / CHUNK;
    }
}

// Stores the tile's `chunks`, taking it that an element is at `start`. Thread 0 holds the result.
fn survey(start: u32) -> Survey {
    if CHUNK * thread < places { note_exits(); }
    wg_entries[thread] = NOWHERE;
    if thread % ROW_CHUNKS == 0u { wg_row_entries[thread / ROW_CHUNKS] = NOWHERE; }
    workgroupBarrier(); // the exits are stored
    note_leap();
    workgroupBarrier(); // the leaps are stored
    var ends = vec2u();
    if thread == 0u { ends = base + cross_rows(start); }
    workgroupBarrier(); // the rows' entries are stored
    if thread % ROW_CHUNKS == 0u { cross_chunks(); }
    workgroupBarrier(); // the chunks' entries are stored

    var size = vec2u();
    var starts = 0u;
    for (var place = wg_entries[thread]; place < min(CHUNK * (thread + 1u), places);) {
        let element = element_at(base + place);
        size += size_of(element);
        starts |= 1u << (place % CHUNK);
        place = element.next - base;
    }
    if owns_chunk() { store_chunks(own_chunk, starts); }
    return Survey(ends.x, ends.y, scan_threads_total(size));
}
