// Surveys every tile of raw LZ blocks at once, for `table/lz_mend.wgsl` to check.
//
// Method:   a parse that starts at the wrong byte soon falls in with the right one, as a rule. So a tile
//           starts a row early.
{% import "lib/thread.wgsl" as threads %}
{% include "table/lz_survey.wgsl" %}
{{ rows("owners", "u32") }}
{{ rows("guesses", "vec4u") }}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(128) }}
    for (var turn = group.x; turn < tile_count(); turn += group_count()) {
        let tile = first_row() + turn;
        let own = load_blocks(load_owners(tile));
        // A block that did not shrink is mostly long literals, in which no guess is right.
        if (own.input_bytes >= own.output_bytes) & (tile != own.first_tile) {
            if thread == 0u { store_guesses(tile, vec4u(NOWHERE)); }
            continue;
        }
        enter_block(load_owners(tile));
        enter_tile(tile - block.first_tile);
        // Otherwise every tile in a long run of 255 would read to the end of it.
        let is_cut = block_end > base + 2u * TILE;
        block_end = min(block_end, base + 2u * TILE);
        let guess = survey(first_place % ROW);
        let entry = select(guess.entry, NOWHERE, is_cut & (guess.exit >= block_end));
        if thread == 0u { store_guesses(tile, vec4u(entry, guess.exit, guess.size)); }
    }
}
