// What the kernels of a breadth-first search share: the queues, and reaching a node.
//
// A node is queued by its degree, for a thread, for a workgroup, or as a hub for all of them.
// `queues` holds three sets of counters, used in turn, and then two frontiers. A frontier has the
// light nodes from its front, the heavy ones from its back, and then the hubs.
{% set WAYS = option("WAYS", [1, 2]) %}
{% for way in range(WAYS) %}
{{ table("ranges" ~ way, "vec2u") }}
{{ table("neighbours" ~ way, "u32") }}
{% endfor %}
{{ atomics("hops") }}
{{ atomics("queues") }}
{{ param("hub_room", "u32") }}

const UNREACHED = 0xFFFFFFFFu;
const LIGHT = 0u;
const HEAVY = 1u;
const HUB = 2u;
const LIGHT_EDGES = 32u;
const HUB_EDGES = {{ option("HUB_EDGES", [8192]) }}u;

fn counter(hop: u32, kind: u32) -> u32 {
    return (hop % 3u) * 4u + kind;
}

fn place(hop: u32, kind: u32, position: u32) -> u32 {
    let first = 12u + (hop % 2u) * (len_hops() + hub_room());
    return first + select(select(len_hops() + position, len_hops() - 1u - position, kind == HEAVY), position, kind == LIGHT);
}

fn reach(node: u32, hop: u32) {
    if node >= len_hops() || load_hops(node) != UNREACHED || atomic_min_hops(node, hop) != UNREACHED { return; }
    let edges = max(load_ranges0(node).y, load_ranges{{ WAYS - 1 }}(node).y);
    if edges >= HUB_EDGES {
        let position = atomic_add_queues(counter(hop, HUB), 1u);
        if position < hub_room() {
            store_queues(place(hop, HUB, position), node);
            return;
        }
    }
    // Each branch adds to one counter, which lets a compiler combine a subgroup's additions.
    if edges > LIGHT_EDGES {
        store_queues(place(hop, HEAVY, atomic_add_queues(counter(hop, HEAVY), 1u)), node);
    } else if edges > 0u {
        store_queues(place(hop, LIGHT, atomic_add_queues(counter(hop, LIGHT), 1u)), node);
    }
}
