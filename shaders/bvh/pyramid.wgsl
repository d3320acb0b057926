// Adds eight levels to the heap over the tiles, above the one that starts at `pyramid_width`.
//
// Entries that reach past the last tile hold anything, and no range uses them.
{% include "bvh/segments.wgsl" %}
{% include "bvh/bounds.wgsl" %}
{{ tile(256) }}
{{ uninitialized_workgroup_memory() }}

@compute @workgroup_size(TILE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let first = pyramid_width() + tile * TILE;
        build_heap(thread, load_unions(first + min(thread, pyramid_width() - 1u)));
        let level = firstLeadingBit(max(thread, 1u));
        let place = thread - (1u << level);
        if place < (pyramid_width() >> (8u - level)) {
            var bounds = load_heap(thread);
            if level == 7u { bounds = unite_two(SINGLES + 2u * place); }
            store_unions((first >> (8u - level)) + place, bounds);
        }
        workgroupBarrier(); // the heap has been read
    }
}
