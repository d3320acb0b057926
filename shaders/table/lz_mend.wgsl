// Goes through the tiles of a raw LZ block in order, and surveys again those whose guess was wrong.
//
// It stores the block's job, and the output bytes and spans before each tile, or NOWHERE if the tile has no element.
//
// Needs:    `error` zeroed.
// Progress: each tile is surveyed at most once.
{% import "lib/thread.wgsl" as threads %}
{% include "table/lz_survey.wgsl" %}
{{ table("guesses", "vec4u") }}
{{ table("before_tiles", "vec2u") }}
{{ rows("jobs", 5) }}
{{ atomics("error") }}

// A tile, and where its first element is.
var<workgroup> wg_wrong: vec2u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(128) }}
    for (var turn = group.x; turn < tile_count(); turn += group_count()) {
        enter_block(first_row() + turn);
        var tile = 0u;
        var next = block.input_byte;
        var done = vec2u();
        var mended = Survey(NOWHERE, 0u, vec2u());
        loop {
            if thread == 0u {
                for (; tile < block.tiles; tile++) {
                    enter_tile(tile);
                    var guess = load_guesses(block.first_tile + tile);
                    if mended.entry == next { guess = vec4u(next, mended.exit, mended.size); }
                    let has_elements = (next < base + places) & (done.x <= block.output_bytes);
                    if has_elements & (guess.x != next) { break; }
                    store_before_tiles(block.first_tile + tile, select(vec2u(NOWHERE), done, has_elements));
                    next = select(next, guess.y, has_elements);
                    done += select(vec2u(), guess.zw, has_elements);
                }
                wg_wrong = vec2u(select(NOWHERE, tile, tile < block.tiles), next);
            }
            let wrong = workgroupUniformLoad(&wg_wrong);
            if wrong.x == NOWHERE { break; }
            enter_tile(wrong.x);
            mended = survey(wrong.y - base);
        }
        if thread == 0u {
            let is_whole = (done.x == block.output_bytes) & (is_snappy | (block.input_bytes > 0u));
            if !is_whole { store_error(0u, 1u); }
            let spans = select(0u, done.y, is_whole);
            store_jobs(first_row() + turn, array(block.input_byte, 2u * block.first_span, block.output_byte, block.output_bytes, spans));
        }
    }
}
