// Cuts raw LZ4 and Snappy blocks into the short spans of `table/lz_link.wgsl`. One workgroup per block.
//
// Needs:    `error` zeroed; room for a block's spans and one more, as `Block::room` reckons it.
// Progress: each window uses up WINDOW bytes of the block, or gives that many of its output.
// Method:   where an element starts depends on all those before it. So every byte of a window is parsed
//           as if one started there, and thread k follows k of those steps by pointer jumping.
// Sharing:  none.
// CPU twin: LzPlan::lz4, LzPlan::snappy
{% import "lib/thread.wgsl" as threads %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% from "table/bytes.wgsl" import byte_reader %}
struct Block { input_byte: u32, input_bytes: u32, first_span: u32, output_byte: u32, output_bytes: u32, is_snappy: u32 }
{{ rows("blocks", "Block") }}
{{ rows("jobs", 5) }}
{{ table("input", "u32") }}
{{ table("spans", "vec2u") }}
{{ atomics("error") }}
{{ byte_reader("input") }}
{{ tile(1) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{{ workgroup_scan("scan_threads", 256, 2) }}

// An element has two bytes or more, so a window has at most one for each thread.
const WINDOW = 512u;
const MATCH = 0x80000000u;
// More than any block or output has.
const TOO_LONG = 1u << 26u;
// In place of the next element's position.
const END = 0xFFFFFFFEu;
const MALFORMED = 0xFFFFFFFFu;

// A literal and then a match. Snappy has only one of the two.
struct Element { next: u32, literal: u32, literal_length: u32, distance: u32, match_length: u32 }

var<private> block: Block;
var<private> position: u32;

// Where 2^level steps lead from each place in the window, for two levels in turn. WINDOW is anywhere beyond.
var<workgroup> wg_jumps: array<array<u32, WINDOW + 1u>, 2>;
var<workgroup> wg_next: u32;

// Up to four bytes, little-endian.
fn take(bytes: u32) -> u32 {
    var number = 0u;
    {% for k in range(4) %}
    if bytes > {{ k }}u { number |= input_byte(block.input_byte + position + {{ k }}u) << {{ 8 * k }}u; }
    {% endfor %}
    position += bytes;
    return number;
}

// A nibble of 15 goes on in bytes, up to the first that is not 255.
fn lz4_length(nibble: u32, most: u32) -> u32 {
    var length = nibble;
    var goes_on = nibble == 15u;
    while goes_on && length <= most {
        let byte = take(1u);
        length += byte;
        goes_on = byte == 255u;
    }
    return select(length, TOO_LONG, goes_on);
}

fn lz4_element(most: u32) -> Element {
    let token = take(1u);
    let literal_length = lz4_length(token >> 4u, most);
    let literal = position;
    position += literal_length;
    if position >= block.input_bytes {
        return Element(select(MALFORMED, END, position == block.input_bytes), literal, literal_length, 0u, 0u);
    }
    let distance = take(2u);
    let match_length = lz4_length(token & 15u, most) + 4u;
    let next = select(MALFORMED, position, position < block.input_bytes && match_length < TOO_LONG);
    return Element(next, literal, literal_length, distance, match_length);
}

fn snappy_element() -> Element {
    if position >= block.input_bytes { return Element(END, 0u, 0u, 0u, 0u); }
    let tag = take(1u);
    let kind = tag & 3u;
    let short = tag >> 2u;
    let number = take(select((1u << kind) / 2u, max(short, 59u) - 59u, kind == 0u));
    var element = Element(0u, position, 0u, number, short + 1u);
    if kind == 0u {
        element = Element(0u, position, min(select(number, short, short < 60u), TOO_LONG) + 1u, 0u, 0u);
    } else if kind == 1u {
        element = Element(0u, position, 0u, ((short >> 3u) << 8u) | number, (short & 7u) + 4u);
    }
    position += element.literal_length;
    element.next = select(select(MALFORMED, END, position == block.input_bytes), position, position < block.input_bytes);
    return element;
}

// It gives up on a length past `most`, as malformed.
fn element_at(start: u32, most: u32) -> Element {
    position = start;
    if block.is_snappy != 0u { return snappy_element(); }
    return lz4_element(most);
}

// The place in the window at `start` of this thread's element, or WINDOW if it has none.
fn own_place(start: u32) -> u32 {
    // Guesses stop at long lengths, which cost time. A true element with one is the last of its window.
    {% for k in range(2) %}
    var jump{{ k }} = min(element_at(start + thread + {{ 256 * k }}u, WINDOW).next - start, WINDOW);
    {% endfor %}
    var place = 0u;
    {% for level in range(8) %}
    {% for k in range(2) %}
    wg_jumps[{{ level % 2 }}][thread + {{ 256 * k }}u] = jump{{ k }};
    {% endfor %}
    workgroupBarrier(); // this level is stored
    place = select(place, wg_jumps[{{ level % 2 }}][place], (thread & {{ 2 ** level }}u) != 0u);
    {% for k in range(2) if level < 7 %}
    jump{{ k }} = wg_jumps[{{ level % 2 }}][jump{{ k }}];
    {% endfor %}
    {% endfor %}
    return place;
}

fn store_element(span: u32, output_byte: u32, element: Element) {
    let is_lz4 = block.is_snappy == 0u;
    if is_lz4 || element.match_length == 0u { store_spans(span, vec2u(output_byte, element.literal)); }
    if is_lz4 || element.match_length != 0u {
        // A distance of 0 becomes one that reaches before the output, which is flagged later.
        let source = MATCH | (min(element.distance - 1u, TOO_LONG) + 1u);
        store_spans(span + u32(is_lz4), vec2u(output_byte + element.literal_length, source));
    }
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(256) }}
    if thread < 2u { wg_jumps[thread][WINDOW] = WINDOW; }
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        block = load_blocks(first_row() + tile);
        let spans_each = 2u - block.is_snappy;
        // Output bytes, and spans.
        var done = vec2u();
        var start = 0u;
        while start < END {
            let place = own_place(start);
            var element = Element();
            if place < WINDOW { element = element_at(start + place, block.output_bytes); }
            let own = vec2u(element.literal_length + element.match_length, spans_each * u32(place < WINDOW));
            let sums = scan_threads(own);
            let before = done + sums.before;
            done += sums.total;
            if place < WINDOW {
                let fits = element.next != MALFORMED && before.x + own.x <= block.output_bytes;
                if fits { store_element(block.first_span + before.y, before.x, element); }
                if before.y + own.y == done.y { wg_next = select(MALFORMED, element.next, fits); }
            }
            start = workgroupUniformLoad(&wg_next);
        }
        if thread == 0u {
            var spans = 0u;
            if start == END && done.x == block.output_bytes { spans = done.y; } else { store_error(0u, 1u); }
            store_spans(block.first_span + spans, vec2u(done.x, 0u));
            store_jobs(first_row() + tile, array(block.input_byte, 2u * block.first_span, block.output_byte, block.output_bytes, spans));
        }
    }
}
