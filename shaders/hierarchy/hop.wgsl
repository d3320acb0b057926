// Follows the edges of the frontier: `wide` for one hop, or `lone`, in one workgroup, for many.
// With SMALL_NODES, `whole` is the entire search of a graph of at most so many.
//
// Progress: no workgroup waits. A node is queued once, by the workgroup whose `atomicMin` reached it.
// Sharing:  a hop reads one frontier and its counters, fills the other, and zeroes the third counters.
// CPU twin: reference::hops
{% set SMALL_NODES = option("SMALL_NODES", [0, 1024]) %}
{% include "hierarchy/frontier.wgsl" %}
{% set WAYS = option("WAYS", [1, 2]) %}
{% set BATCH = option("BATCH", [4]) %}
{% for way in range(WAYS) %}
{{ table("neighbours" ~ way, "u32") }}
{% endfor %}
{{ param("first_hop", "u32") }}
{{ param("end_hop", "u32") }}

const TEAM = 32u;

var<workgroup> wg_queued: vec2u;

// A thread's share of a node's edges: every `stride`-th from `next`. Those of both ways are numbered through.
struct Share { ranges: array<vec2u, {{ WAYS }}>, next: u32, stride: u32, end: u32 }

fn share_of(hop: u32, is_heavy: bool, position: u32, thread: u32) -> Share {
    let node = load_queues(place(hop, is_heavy, position));
    let ranges = array({% for way in range(WAYS) %}load_ranges{{ way }}(node), {% endfor %});
    let edges = degree(node);
    if !is_heavy { return Share(ranges, 0u, 1u, min(edges, LIGHT_EDGES)); }
    let parts = parts_of(edges);
    return Share(ranges, (position % parts) * TEAM + thread % TEAM, parts * TEAM, edges);
}

fn neighbour(share: Share, k: u32) -> u32 {
    let edge = share.next + k * share.stride;
    let loaded = select(0u, edge, edge < share.end);
    var node = load_neighbours0(share.ranges[0].x + loaded);
    {% if WAYS == 2 %}
    let along = share.ranges[0].y;
    node = select(node, load_neighbours1(share.ranges[1].x + max(loaded, along) - along), loaded >= along);
    {% endif %}
    return node | select(UNREACHED, 0u, edge < share.end);
}

// Returns whether the frontier had any node.
fn advance(hop: u32, group: u32, groups: u32, thread: u32) -> bool {
    if thread == 0u {
        let heavy = select(0u, load_counters(counter(hop, true)), load_counters(HAS_OVERLAPS) == 0u);
        wg_queued = vec2u(load_counters(counter(hop, false)), heavy);
    }
    clear_tallies(thread);
    if group == 0u && thread < 2u { store_counters(counter(hop + 2u, thread == 1u), 0u); }
    let queued = workgroupUniformLoad(&wg_queued);
    let heavy_tiles = (queued.y + THREADS / TEAM - 1u) / (THREADS / TEAM);
    let tiles = heavy_tiles + (queued.x + THREADS - 1u) / THREADS;
    for (var tile = group; tile < tiles; tile += groups) {
        let is_heavy = tile < heavy_tiles;
        let position = select((tile - heavy_tiles) * THREADS + thread, tile * (THREADS / TEAM) + thread / TEAM, is_heavy);
        var share = Share();
        if position < select(queued.x, queued.y, is_heavy) { share = share_of(hop, is_heavy, position, thread); }
        loop {
            let nodes = array({% for k in range(BATCH) %}neighbour(share, {{ k }}u), {% endfor %});
            share.next = min(share.next + {{ BATCH }}u * share.stride, share.end);
            if !reach(nodes, hop + 1u, share.next < share.end, thread) { break; }
        }
    }
    return tiles > 0u;
}

{% if SMALL_NODES > 0 %}
{{ table("starts", "u32") }}
{{ table("found_hops", "u32") }}

@compute @workgroup_size(THREADS)
fn whole(@builtin(local_invocation_index) thread: u32) {
    for (var node = thread; node < len_hops(); node += THREADS) { atomicStore(&wg_hops[node], UNREACHED); }
    if thread <= HAS_OVERLAPS { store_counters(thread, 0u); }
    clear_tallies(thread);
    workgroupBarrier(); // the state is fresh
    for (var first = 0u; first < len_starts(); first += {{ BATCH }}u * THREADS) {
        {% for k in range(BATCH) %}let row{{ k }} = first + thread + {{ k }}u * THREADS; {% endfor %}
        reach(array({% for k in range(BATCH) %}select(UNREACHED, load_starts(row{{ k }}), row{{ k }} < len_starts()), {% endfor %}), 0u, false, thread);
    }
    for (var hop = 0u; hop < min(end_hop(), depth()); hop++) {
        workgroupBarrier(); // the frontier is whole
        if !advance(hop, 0u, 1u, thread) { break; }
    }
    for (var node = thread; node < len_hops(); node += THREADS) { store_found_hops(node, load_hops(node)); }
}
{% else %}
@compute @workgroup_size(THREADS)
fn wide(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) thread: u32) {
    if first_hop() < min(end_hop(), depth()) { advance(first_hop(), group.x, groups.x, thread); }
}

@compute @workgroup_size(THREADS)
fn lone(@builtin(local_invocation_index) thread: u32) {
    for (var hop = first_hop(); hop < min(end_hop(), depth()); hop++) {
        // Even an empty hop zeroes the last one's counters, so a later dispatch finds nothing queued.
        if !advance(hop, 0u, 1u, thread) { break; }
        storageBarrier(); // the next frontier is whole
    }
}
{% endif %}
