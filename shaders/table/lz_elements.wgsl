// The elements of a raw LZ4 or Snappy block. Positions count from the start of `input`.
//
// Needs:    `block_end` and `is_snappy` set.
// CPU twin: LzPlan::lz4, LzPlan::snappy
{% from "table/bytes.wgsl" import byte_reader %}
{{ table("input", "u32") }}
{{ byte_reader("input") }}

// More than any block or output has.
const TOO_LONG = 1u << 25u;

// A literal and then a match, of which either may be empty. One that is cut short has a match of TOO_LONG.
struct Element { next: u32, literal: u32, literal_length: u32, distance: u32, match_length: u32 }

var<private> block_end: u32;
var<private> is_snappy: bool;
var<private> position: u32;

// A nibble of 15 goes on in bytes, up to the first that is not 255.
fn lz4_length(nibble: u32) -> u32 {
    if nibble < 15u { return nibble; }
    let first = position;
    var bytes = input_run(position, 4u);
    while (bytes == 0xFFFFFFFFu) & (position < block_end) {
        let word = position / 4u + 1u;
        let common_bits = load_input(word){% for k in range(1, 8) %} & load_input(word + {{ k }}u){% endfor %};
        position = select(position + 4u, 4u * word + 32u, common_bits == 0xFFFFFFFFu);
        bytes = input_run(position, 4u);
    }
    let full = min(firstTrailingBit(~bytes) / 8u, 3u);
    position += full + 1u;
    return min(15u + 255u * (position - 1u - first) + ((bytes >> (8u * full)) & 0xFFu), TOO_LONG);
}

fn lz4_element(start: u32) -> Element {
    let token = input_byte(start);
    position = start + 1u;
    let literal_length = lz4_length(token >> 4u);
    let literal = position;
    position += literal_length;
    if position == block_end { return Element(position, literal, literal_length, 0u, 0u); }
    let distance = input_run(position, 2u);
    position += 2u;
    let match_length = lz4_length(token & 15u) + 4u;
    return Element(position, literal, literal_length, distance, select(TOO_LONG, match_length, position < block_end));
}

fn snappy_element(start: u32) -> Element {
    let tag = input_byte(start);
    let kind = tag & 3u;
    let short = tag >> 2u;
    let bytes = select((1u << kind) / 2u, max(short, 59u) - 59u, kind == 0u);
    let number = extractBits(input_run(start + 1u, 4u), 0u, 8u * bytes);
    let literal = start + 1u + bytes;
    let literal_length = select(0u, min(select(number, short, short < 60u), TOO_LONG) + 1u, kind == 0u);
    let distance = number | select(0u, (short >> 3u) << 8u, kind == 1u);
    let match_length = select(select(short + 1u, (short & 7u) + 4u, kind == 1u), 0u, kind == 0u);
    let next = literal + literal_length;
    return Element(next, literal, literal_length, distance, select(TOO_LONG, match_length, next <= block_end));
}

fn element_at(start: u32) -> Element {
    if is_snappy { return snappy_element(start); }
    return lz4_element(start);
}

// The size of the element at `start`, from its first two `bytes` and with no loop; or over 255 if that is not enough.
fn lz4_size(start: u32, bytes: u32) -> u32 {
    let nibble = (bytes >> 4u) & 15u;
    let size = 3u + select(nibble, 16u + ((bytes >> 8u) & 0xFFu), nibble == 15u);
    return size + select(0u, select(1u, 256u, input_byte(start + size) == 255u), (bytes & 15u) == 15u);
}

fn snappy_size(start: u32, bytes: u32) -> u32 {
    let kind = bytes & 3u;
    let short = (bytes >> 2u) & 63u;
    let literal = select(select(256u, 3u + ((bytes >> 8u) & 0xFFu), short == 60u), short + 2u, short < 60u);
    return select(1u + (1u << kind) / 2u, literal, kind == 0u);
}
