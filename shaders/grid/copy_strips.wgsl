// Copies the ids of strips end to end. Each row of the work is an equal share of the strips and the ids together.
//
// Method:   "merge path": strip s comes at `starts[s] + s` in that sum, so a search finds where a share
//           begins, however long or empty the strips are. An id then finds its strip among a batch
//           of them in workgroup memory.
{% from "lib/bisect.wgsl" import bisect %}
{% set THREADS = 256 %}
{% include "grid/copy_ids.wgsl" %}
{{ table("starts", "u32") }}
{{ table("first_slots", "u32") }}
{{ param("count", "u32") }}
{{ tile(1) }}
{{ uninitialized_workgroup_memory() }}
{{ bisect("strips_begun", "start_of(at) + at <= key", 8) }}

const LEAST_SHARE = 1024u;

// The share's first strip and first id, and those of the next.
var<workgroup> wg_ends: array<vec2u, 2>;

fn start_of(strip: u32) -> u32 {
    return select(count(), min(load_starts(strip), count()), strip < len_starts());
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let work = len_starts() + count();
    let each = max(work / total_rows() + 1u, LEAST_SHARE);
    for (var tile = group.x; tile < tile_count() && (first_row() + tile) * each < work; tile += group_count()) {
        if thread < 2u {
            let along = min((first_row() + tile + thread) * each, work);
            // Neither end of the work needs a search.
            let last = select(len_starts(), 0u, along == 0u);
            let strip = strips_begun(select(0u, last, along == work) + 1u, last + 1u, along) - 1u;
            wg_ends[thread] = vec2u(strip, min(along - strip, count()));
        }
        let ends = workgroupUniformLoad(&wg_ends);
        for (var batch = ends[0].x; batch <= ends[1].x; batch += 256u) {
            let start = start_of(batch + thread);
            let end = min(start_of(batch + 256u), ends[1].y);
            store_batch(thread, start, load_first_slots(batch + thread));
            copy_chunks(thread, max(wg_starts[0], ends[0].y), CHUNK, end);
        }
    }
}
