// Stores the elements of raw LZ blocks as the short spans of `table/lz_spans.wgsl`.
//
// Needs:    what `table/lz_mend.wgsl` leaves; room for a block's spans, as `Block::room` reckons it.
{% import "lib/thread.wgsl" as threads %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% include "table/lz_blocks.wgsl" %}
{% include "lib/forget.wgsl" %}
{{ workgroup_scan("scan_threads", 128) }}
{{ rows("owners", "u32") }}
{{ rows("before_tiles", "vec2u") }}
{{ table("spans", "vec2u") }}

const MATCH = 0x80000000u;

// The places of the tile's elements, which have two bytes or more.
var<workgroup> wg_places: array<u32, TILE / 2u>;
var<workgroup> wg_elements: u32;

// A span that ends past the block's output is left out, and so the block has room for the rest.
fn put(span: u32, start: u32, length: u32, source: u32) {
    if (length != 0u) & (start + length <= block.output_bytes) { store_spans(block.first_span + span, vec2u(start, source)); }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(128) }}
    start_forgetting(group);
    for (var turn = group.x; turn < tile_count(); turn += group_count()) {
        let tile = first_row() + turn;
        enter_block(load_owners(tile));
        enter_tile(tile - block.first_tile);
        var done = load_before_tiles(tile);
        var starts = select(0u, load_chunks(own_chunk), (done.x != NOWHERE) & owns_chunk());
        // This brings the whole tile into the cache at once.
        starts += hidden_zero * load_input(base / 4u + CHUNK / 4u * thread);
        let ranks = scan_threads(countOneBits(starts));
        for (var rank = ranks.before; starts != 0u; rank++) {
            wg_places[rank] = CHUNK * thread + firstTrailingBit(starts);
            starts &= starts - 1u;
        }
        if thread == 0u { wg_elements = ranks.total; }
        let elements = workgroupUniformLoad(&wg_elements);

        // Neighbouring threads store neighbouring spans. With a chunk each, dense ones take three times as long on an H100.
        for (var first = 0u; first < elements; first += THREADS) {
            var element = Element();
            if first + thread < elements { element = element_at(base + wg_places[first + thread]); }
            // Both sums fit one word. Only the tile's last element can be too long for that, and nothing comes after it.
            let size = size_of(element);
            let sums = scan_threads((size.x << 9u) | size.y);
            let before = done + vec2u(sums.before >> 9u, sums.before % 512u);
            done += vec2u(sums.total >> 9u, sums.total % 512u);
            put(before.y, before.x, element.literal_length, element.literal - block.input_byte);
            // A distance of 0 becomes one that reaches before the output, which is flagged later.
            let source = MATCH | (min(element.distance - 1u, TOO_LONG) + 1u);
            put(before.y + min(element.literal_length, 1u), before.x + element.literal_length, element.match_length, source);
        }
    }
}
