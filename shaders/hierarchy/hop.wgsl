// Follows the edges of the frontier: `wide` for one hop, or `lone`, in one workgroup, for many.
//
// Progress: no workgroup waits. A node is queued once, by the thread whose `atomicMin` reached it.
// Sharing:  a hop reads one frontier and its counters, fills the other, and zeroes the third counters.
// CPU twin: reference::hops
{% include "hierarchy/frontier.wgsl" %}
{% set WAYS = option("WAYS", [1, 2]) %}
{{ param("first_hop", "u32") }}
{{ param("end_hop", "u32") }}
{{ param("depth", "u32") }}

const THREADS = {{ option("THREADS", [256]) }}u;

var<workgroup> wg_queued: u32;

fn visit(hop: u32, kind: u32, position: u32, first: u32, stride: u32) {
    let node = load_queues(place(hop, kind, position));
    {% for way in range(WAYS) %}
    let range{{ way }} = load_ranges{{ way }}(node);
    for (var edge = first; edge < range{{ way }}.y; edge += stride) {
        reach(load_neighbours{{ way }}(range{{ way }}.x + edge), hop + 1u);
    }
    {% endfor %}
}

fn advance(hop: u32, group: u32, groups: u32, thread: u32) {
    let own = group * THREADS + thread;
    if own <= HUB { store_queues(counter(hop + 2u, own), 0u); }
    let light = load_queues(counter(hop, LIGHT));
    let heavy = load_queues(counter(hop, HEAVY));
    let hubs = min(load_queues(counter(hop, HUB)), hub_room());
    for (var position = own; position < light; position += groups * THREADS) { visit(hop, LIGHT, position, 0u, 1u); }
    for (var position = group; position < heavy; position += groups) { visit(hop, HEAVY, position, thread, THREADS); }
    for (var position = 0u; position < hubs; position++) {
        // Hubs start at different workgroups, since each may fill only some.
        visit(hop, HUB, position, (own + position * HUB_EDGES) % (groups * THREADS), groups * THREADS);
    }
}

@compute @workgroup_size(THREADS)
fn wide(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) thread: u32) {
    if first_hop() < min(end_hop(), depth()) { advance(first_hop(), group.x, groups.x, thread); }
}

@compute @workgroup_size(THREADS)
fn lone(@builtin(local_invocation_index) thread: u32) {
    for (var hop = first_hop(); hop < min(end_hop(), depth()); hop++) {
        if thread == 0u {
            wg_queued = load_queues(counter(hop, LIGHT)) | load_queues(counter(hop, HEAVY)) | load_queues(counter(hop, HUB));
        }
        let queued = workgroupUniformLoad(&wg_queued);
        // Even an empty hop zeroes the last one's counters, so a later dispatch finds nothing queued.
        advance(hop, 0u, 1u, thread);
        if queued == 0u { break; }
        storageBarrier(); // the next frontier is whole
    }
}
