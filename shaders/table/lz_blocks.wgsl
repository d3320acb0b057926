// How raw LZ4 and Snappy blocks are shared out for parsing.
//
// A thread has a chunk of a block, and a workgroup a tile of chunks, in rows. A tile's first row
// is the last of the tile before it, which owns it. Places count from the start of a tile.
{% import "lib/thread.wgsl" as threads %}
{% include "table/lz_elements.wgsl" %}
struct Block {
    input_byte: u32, input_bytes: u32, output_byte: u32, output_bytes: u32, is_snappy: u32,
    first_span: u32, first_chunk: u32, first_tile: u32, tiles: u32,
}
{{ table("blocks", "Block") }}
// For each chunk, a bit for each byte where an element starts.
{{ table("chunks", "u32") }}
{{ tile(1) }}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}

const THREADS = 128u;
const CHUNK = 32u;
const ROW_CHUNKS = 16u;
const ROW = CHUNK * ROW_CHUNKS;
const TILE = CHUNK * THREADS;
const NOWHERE = 0xFFFFFFFFu;

var<private> block: Block;
// Where the tile starts in the input, the places that it owns, and this thread's chunk.
var<private> base: u32;
var<private> first_place: u32;
var<private> places: u32;
var<private> own_chunk: u32;

fn enter_block(number: u32) {
    block = load_blocks(number);
    block_end = block.input_byte + block.input_bytes;
    is_snappy = block.is_snappy != 0u;
}

// `number` counts from the block's first.
fn enter_tile(number: u32) {
    base = block.input_byte / 4u * 4u + number * (TILE - ROW);
    first_place = select(ROW, block.input_byte % 4u, number == 0u);
    places = min(block_end - base, TILE);
    own_chunk = block.first_chunk + number * (THREADS - ROW_CHUNKS) + thread;
}

fn owns_chunk() -> bool {
    return (thread >= first_place / CHUNK) & (CHUNK * thread < places);
}

// Its output bytes and its spans.
fn size_of(element: Element) -> vec2u {
    return vec2u(element.literal_length + element.match_length, min(element.literal_length, 1u) + min(element.match_length, 1u));
}
