// Queues the start nodes.
//
// Needs:    `hops` all UNREACHED, and `counters` zeroed.
{% include "hierarchy/frontier.wgsl" %}
{% set BATCH = option("BATCH", [4]) %}
{{ rows("starts", "u32") }}
{{ tile(option("THREADS", [256]) * BATCH) }}

fn start_at(row: u32) -> u32 {
    return select(UNREACHED, load_starts(min(row, end_row() - 1u)), row < end_row());
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    clear_tallies(thread);
    workgroupBarrier(); // the tallies are zero
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let row = first_row() + tile * THREADS * {{ BATCH }}u + thread;
        reach(array({% for k in range(BATCH) %}start_at(row + {{ k }}u * THREADS), {% endfor %}), 0u, false, thread);
    }
}
