// Expands LZ spans. A workgroup takes a segment, and goes through it a tile at a time.
//
// A whole job goes straight to `output`. With LINKED, a segment may copy from others that are being
// expanded too, so its bytes go to `links` (see `table/lz_job.wgsl`), for `table/lz_resolve.wgsl`.
//
// Needs:    with LINKED, `earlier` is the output, complete up to this window.
// Progress: a tile reads a bounded number of spans, and each round of jumps halves its chains or better.
// Method:   each span marks its first byte with a recipe, which the following bytes share. A byte from the
//           input or from before the tile is then fetched. The rest copy from within the tile, and are
//           resolved by pointer jumping (Wyllie, 1979).
// Sharing:  none between workgroups. In a tile, a link is only ever replaced by a later one of its chain,
//           so it does not matter which of the two another thread sees.
// CPU twin: reference::decompress
{% import "lib/thread.wgsl" as threads %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% from "table/bytes.wgsl" import byte_reader %}
{% include "table/lz_spans.wgsl" %}
{% set LINKED = option("LINKED", [false, true]) %}
{% set THREADS = option("THREADS", [256]) %}
{% set ITEMS = 8 %}{# On an H100, 4 and 12 are 15% slower. #}
{% set HOPS = 2 %}{# In a round. 1 to 4 hardly differ. #}
{{ rows("segments", "Segment") }}
{{ table("input", "u32") }}
{{ param("input_bytes", "u32") }}
{{ atomics("error") }}
{{ byte_reader("input") }}
{% if LINKED %}
{{ table("earlier", "u32") }}
{{ table("links", "u32", scratch=true) }}
{{ param("segment_bytes", "u32") }}
{{ byte_reader("earlier") }}
{% else %}
{{ table("output", "u32", scratch=true) }}
{{ byte_reader("output") }}
{% endif %}
{{ tile(1) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
fn later_of(a: u32, b: u32) -> u32 { return max(a, b); }
{{ workgroup_scan("scan_marks", THREADS, 1, "later_of") }}

const THREADS = {{ THREADS }}u;
const TILE = {{ THREADS * ITEMS }}u;

// A recipe is minus a match's distance; or what a literal adds to a place to give TILE more than its
// input byte; or ODD with the number of a span, which each byte then looks at for itself.
const ODD = 0x60000000u;
// The tile repeats the PERIOD bytes before it.
const REPEATS = 0xFFFFFFFFu;
const PERIOD = 32u;

// For each place in the tile a recipe, and later a link. One below TILE is an earlier place.
var<workgroup> wg_links: array<atomic<u32>, TILE>;
// A bit for each place that has a recipe.
var<workgroup> wg_marks: array<atomic<u32>, TILE / 32u>;
// A word of those, and the last such place before it.
var<workgroup> wg_guide: array<vec2u, TILE / 32u>;
var<workgroup> wg_last_span: atomic<u32>;
var<workgroup> wg_open_round: atomic<u32>;
var<workgroup> wg_tiles: u32;
// The recipe of a literal that fills the tile; or REPEATS, for a match that does; or else 0.
var<workgroup> wg_sole: atomic<u32>;

// The tile's first byte in its job, and its size.
var<private> first: u32;
var<private> size: u32;
{% if LINKED %}
// The tile's place in the window, and its segment's.
var<private> tile_place: u32;
var<private> segment_place: u32;
{% endif %}

// The link of the byte that is `back` before the tile.
fn link_before(back: u32) -> u32 {
    {% if LINKED %}
    let place = tile_place - back;
    let near = select(FAR | place, load_links(max(place, segment_place)), place >= segment_place);
    if back <= tile_place { return near; }
    return VALUE | earlier_byte(job.output_byte + first - back);
    {% else %}
    return VALUE | output_byte(job.output_byte + first - back);
    {% endif %}
}

fn mark(place: u32, recipe: u32) {
    atomicStore(&wg_links[place], recipe);
    atomicOr(&wg_marks[place / 32u], 1u << (place % 32u));
}

fn has_input(span: Span, bytes: u32) -> bool {
    let available = input_bytes() - job.input_byte;
    return (span.literal < available) & (bytes <= available - span.literal);
}

fn recipe_of(span: Span, number: u32) -> u32 {
    let bytes = span.end - span.start;
    let literal = job.input_byte + span.literal + TILE + first - span.start;
    let is_plain_literal = (span.period == 0u) & has_input(span, bytes) & (literal < ODD);
    // A match that repeats itself many times is quicker by division than by jumping.
    let is_plain_match = (span.distance <= span.start) & (bytes / 16u <= span.distance);
    let is_plain = (span.length >= bytes) & select(is_plain_match, is_plain_literal, span.distance == 0u);
    return select(ODD + number, select(0u - span.distance, literal, span.distance == 0u), is_plain);
}

fn sole_recipe(span: Span, recipe: u32) -> u32 {
    let is_sound = (span.length >= span.end - span.start) & (span.distance - 1u < min(span.start, PERIOD));
    let repeats = is_sound & (countOneBits(span.distance) == 1u) & (span.start + PERIOD <= first);
    return select(select(0u, REPEATS, repeats), recipe, recipe < ODD);
}

// Marks the spans from `from_span` on. Place 0 always gets a mark.
fn mark_spans(from_span: u32) {
    // Only empty spans can make them more than this. The bytes after the last one then search for their own.
    let end = min(job.descriptors, from_span + TILE + THREADS);
    for (var number = from_span + thread; number < end; number += THREADS) {
        let span = span_at(number);
        if span.start >= first + size { break; }
        let is_cut_off = (number + 1u == end) & (end < job.descriptors);
        let recipe = select(recipe_of(span, number), ODD + number, is_cut_off);
        if is_cut_off | (span.end > max(span.start, first)) { mark(max(span.start, first) - first, recipe); }
        if is_cut_off | (span.end >= first + size) {
            atomicMax(&wg_last_span, number);
            if (span.start <= first) & (span.end >= first + TILE) & (size == TILE) { atomicStore(&wg_sole, sole_recipe(span, recipe)); }
        }
    }
    if thread == 0u {
        if (from_span >= job.descriptors) | (span_word(from_span, 0u) > first) { mark(0u, ODD + from_span); }
    }
}

// That of this thread's `k`-th place.
fn recipe_at(k: u32) -> u32 {
    let guide = wg_guide[thread / 32u + k * (THREADS / 32u)];
    let marks = guide.x << (31u - thread % 32u);
    return atomicLoad(&wg_links[select(guide.y, thread + k * THREADS - 31u + firstLeadingBit(marks), marks != 0u)]);
}

// `source` counts from the tile's start, and is negative before it.
fn match_link(source: u32) -> u32 {
    return select(source, link_before(0u - bitcast<u32>(min(bitcast<i32>(source), 0))), source >= FAR);
}

// An odd recipe stays as it is. The loads have no branches, so that all of a thread's are in flight together.
fn plain_link(place: u32, recipe: u32) -> u32 {
    let source = recipe + place;
    let literal = VALUE | input_byte(source - TILE);
    let link = select(select(recipe, literal, recipe < ODD), match_link(source), recipe >= FAR);
    return select(VALUE, link, place < size);
}

fn odd_link(place: u32, number: u32) -> u32 {
    let at = first + place;
    var span = span_at(number);
    if at >= span.end { span = span_at(span_of(at)); }
    var k = at - span.start;
    let is_covered = (job.descriptors != 0u) & (at >= span.start) & (k < span.length);
    let period = select(span.distance, span.period, span.distance == 0u);
    if period != 0u { k %= period; }
    if !is_covered | select(span.distance > span.start, !has_input(span, k + 1u), span.distance == 0u) {
        store_error(0u, 1u);
        return VALUE;
    }
    if span.distance == 0u { return VALUE | input_byte(job.input_byte + span.literal + k); }
    return match_link(span.start - span.distance + k - first);
}

// Leaves no link that points into the tile. `last_round` and the result count rounds through all tiles.
fn resolve_tile(last_round: u32) -> u32 {
    {% for k in range(ITEMS) %}
    let place{{ k }} = thread + {{ k * THREADS }}u;
    var link{{ k }} = plain_link(place{{ k }}, recipe_at({{ k }}u));
    {% endfor %}
    workgroupBarrier(); // the recipes have been read
    {% for k in range(ITEMS) %}
    atomicStore(&wg_links[place{{ k }}], link{{ k }});
    {% endfor %}
    if false{% for k in range(ITEMS) %} | (bitcast<i32>(link{{ k }}) >= i32(ODD)){% endfor %} {
        for (var place = thread; place < TILE; place += THREADS) {
            let link = atomicLoad(&wg_links[place]);
            if bitcast<i32>(link) >= i32(ODD) { atomicStore(&wg_links[place], odd_link(place, link - ODD)); }
        }
        {% for k in range(ITEMS) %}
        link{{ k }} = atomicLoad(&wg_links[place{{ k }}]);
        {% endfor %}
    }
    workgroupBarrier(); // every place has its link

    var round = last_round;
    loop {
        round++;
        {% for hop in range(HOPS) %}
        if ({% for k in range(ITEMS) %}link{{ k }} & {% endfor %}FAR) == 0u {
            {% for k in range(ITEMS) %}
            if link{{ k }} < TILE { link{{ k }} = atomicLoad(&wg_links[link{{ k }}]); }
            {% endfor %}
            {% for k in range(ITEMS) %}
            atomicStore(&wg_links[place{{ k }}], link{{ k }});
            {% endfor %}
        }
        {% endfor %}
        if ({% for k in range(ITEMS) %}link{{ k }} & {% endfor %}FAR) == 0u { atomicStore(&wg_open_round, round); }
        if workgroupUniformLoad(&wg_open_round) != round { break; }
    }
    return round;
}

fn store_tile() {
    {% if LINKED %}
    {% for k in range(ITEMS) %}
    store_links(tile_place + thread + {{ k * THREADS }}u, atomicLoad(&wg_links[thread + {{ k * THREADS }}u]));
    {% endfor %}
    {% else %}
    {% for k in range(ITEMS // 4) %}
    let word{{ k }} = thread + {{ k * THREADS }}u;
    if 4u * word{{ k }} < size {
        // Starting at different bytes keeps the threads in different banks.
        let turns = (vec4u(0u, 1u, 2u, 3u) + thread / 8u) % 4u;
        let bytes = (vec4u({% for j in range(4) %}atomicLoad(&wg_links[4u * word{{ k }} + turns[{{ j }}]]), {% endfor %}) & vec4u(0xFFu)) << (8u * turns);
        store_output((job.output_byte + first) / 4u + word{{ k }}, bytes.x | bytes.y | bytes.z | bytes.w);
    }
    {% endfor %}
    {% endif %}
}

fn store_sole(recipe: u32) {
    {% if LINKED %}
    let repeated = link_before(select(0u, PERIOD - thread % PERIOD, recipe == REPEATS));
    {% for k in range(ITEMS) %}
    let literal{{ k }} = VALUE | input_byte(recipe - TILE + thread + {{ k * THREADS }}u);
    {% endfor %}
    {% for k in range(ITEMS) %}
    store_links(tile_place + thread + {{ k * THREADS }}u, select(literal{{ k }}, repeated, recipe == REPEATS));
    {% endfor %}
    {% else %}
    let first_word = (job.output_byte + first) / 4u;
    let repeated = load_output(first_word - PERIOD / 4u + thread % (PERIOD / 4u));
    {% for k in range(ITEMS // 4) %}
    let literal{{ k }} = input_run(recipe - TILE + 4u * (thread + {{ k * THREADS }}u), 4u);
    {% endfor %}
    {% for k in range(ITEMS // 4) %}
    store_output(first_word + thread + {{ k * THREADS }}u, select(literal{{ k }}, repeated, recipe == REPEATS));
    {% endfor %}
    {% endif %}
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    if thread < TILE / 32u { atomicStore(&wg_marks[thread], 0u); }
    if thread == 0u {
        atomicStore(&wg_open_round, 0u);
        atomicStore(&wg_sole, 0u);
    }
    var round = 0u;
    for (var own = group.x; own < tile_count(); own += group_count()) {
        let segment = load_segments(first_row() + own);
        job = segment.job;
        if thread == 0u {
            wg_tiles = (segment.end - segment.first + TILE - 1u) / TILE;
            atomicStore(&wg_last_span, segment.span);
        }
        let tiles = workgroupUniformLoad(&wg_tiles);
        var from_span = segment.span;
        for (var tile = 0u; tile < tiles; tile++) {
            first = segment.first + tile * TILE;
            size = min(segment.end - first, TILE);
            {% if LINKED %}
            segment_place = (first_row() + own) * segment_bytes();
            tile_place = segment_place + tile * TILE;
            {% endif %}
            mark_spans(from_span);
            let sole = workgroupUniformLoad(&wg_sole);
            from_span = atomicLoad(&wg_last_span);
            var marks = 0u;
            if thread < TILE / 32u { marks = atomicExchange(&wg_marks[thread], 0u); }
            if sole - 1u >= ODD { storageBarrier(); } // the earlier tiles can be read
            if sole != 0u {
                store_sole(sole);
                if thread == 0u { atomicStore(&wg_sole, 0u); }
            } else {
                let before = scan_marks(select(0u, 32u * thread + firstLeadingBit(marks), marks != 0u)).before;
                if thread < TILE / 32u { wg_guide[thread] = vec2u(marks, before); }
                workgroupBarrier(); // the guide is stored
                round = resolve_tile(round);
                store_tile();
            }
            workgroupBarrier(); // the workgroup's memory has been read
        }
    }
}
