// What the kernels of a breadth-first search share: the queues, and reaching nodes.
//
// `queues` holds two frontiers, used in turn. A frontier has the light nodes from its front, which a
// thread takes each. From its back it has the heavy ones, for a team of threads. One with very many
// edges is there several times in a row, and each entry stands for a part of them.
{% set WAYS = option("WAYS", [1, 2]) %}
{# The edges that a thread follows at once. On an H100, 8 is 5% faster on a random graph and 10% slower on a hub. #}
{% set BATCH = option("BATCH", [4]) %}
{% for way in range(WAYS) %}
{{ table("ranges" ~ way, "vec2u") }}
{% endfor %}
{% if SMALL_NODES is defined and SMALL_NODES > 0 %}
{% include "hierarchy/small_state.wgsl" %}
{% else %}
{{ atomics("hops") }}
{{ atomics("counters") }}
{{ table("queues", "u32") }}
{% endif %}
{{ param("depth", "u32") }}
{{ uninitialized_workgroup_memory() }}

const THREADS = {{ option("THREADS", [256]) }}u;
const UNREACHED = 0xFFFFFFFFu;
const LIGHT_EDGES = 32u;
const PART_EDGES = {{ option("PART_EDGES", [1024]) }}u;
const MOST_PARTS = 8192u;
// A hub has more parts than this, so all threads help to write its entries, for up to MOST_HUBS at a time.
const OWN_PARTS = 4u;
const MOST_HUBS = {{ 32 if SMALL_NODES is defined and SMALL_NODES > 0 else 256 }}u;

// Three hops take turns with a pair of counters each, for light and heavy entries. These come after them.
const WHOLE_PARTS = 6u;
const HAS_OVERLAPS = 7u;

// What one call of `reach` adds up: light entries, heavy entries, hubs, and threads that have more to do.
var<workgroup> wg_tallies: array<atomic<u32>, 4>;
// The same, but for the entries it is where they start in the frontier.
var<workgroup> wg_sums: array<u32, 4>;
// A node, its first entry among the workgroup's, and its parts.
var<workgroup> wg_hubs: array<vec3u, MOST_HUBS>;

fn counter(hop: u32, is_heavy: bool) -> u32 {
    return (hop % 3u) * 2u + u32(is_heavy);
}

fn place(hop: u32, is_heavy: bool, position: u32) -> u32 {
    let room = len_queues() / 2u;
    return (hop % 2u) * room + select(position, room - 1u - position, is_heavy);
}

fn degree(node: u32) -> u32 {
    return 0u{% for way in range(WAYS) %} + load_ranges{{ way }}(node).y{% endfor %};
}

fn parts_of(edges: u32) -> u32 {
    return clamp((edges + PART_EDGES - 1u) / PART_EDGES, 1u, MOST_PARTS);
}

// A barrier must come between this and the first `reach`.
fn clear_tallies(thread: u32) {
    if thread < 4u { atomicStore(&wg_tallies[thread], 0u); }
}

// The first of a heavy node's entries among the workgroup's, and how many of them its thread must write.
fn tally_heavy(node: u32, edges: u32) -> vec2u {
    let parts = parts_of(edges);
    let first = atomicAdd(&wg_tallies[1], parts);
    // Ranges that overlap could make the work quadratic. Only they can need more than the queues' spare room.
    let whole = edges / PART_EDGES;
    if whole > 0u && atomic_add_counters(WHOLE_PARTS, whole) > len_queues() / 2u - len_hops() - whole {
        store_counters(HAS_OVERLAPS, 1u);
    }
    if parts > OWN_PARTS {
        let hub = atomicAdd(&wg_tallies[2], 1u);
        if hub < MOST_HUBS {
            wg_hubs[hub] = vec3u(node, first, parts);
            return vec2u();
        }
    }
    return vec2u(first, parts);
}

// Reaches those of `nodes` that are new, and queues them with one atomic for the whole workgroup.
// All threads call it together, and learn whether any `has_more`.
fn reach(nodes: array<u32, {{ BATCH }}>, hop: u32, has_more: bool, thread: u32) -> bool {
    {% for k in range(BATCH) %}let seen{{ k }} = load_hops(nodes[{{ k }}]); {% endfor %}
    {% for k in range(BATCH) %}
    let old{{ k }} = atomic_min_hops(select(UNREACHED, nodes[{{ k }}], seen{{ k }} == UNREACHED), hop);
    {% endfor %}
    {% for k in range(BATCH) %}
    let is_queued{{ k }} = (old{{ k }} == UNREACHED) & (hop < depth());
    let edges{{ k }} = degree(select(0u, nodes[{{ k }}], is_queued{{ k }})) * u32(is_queued{{ k }});
    {% endfor %}
    let lights = 0u{% for k in range(BATCH) %} + u32(edges{{ k }} - 1u < LIGHT_EDGES){% endfor %};
    var light = 0u;
    if lights > 0u { light = atomicAdd(&wg_tallies[0], lights); }
    {% for k in range(BATCH) %}
    var heavy{{ k }} = vec2u();
    if edges{{ k }} > LIGHT_EDGES { heavy{{ k }} = tally_heavy(nodes[{{ k }}], edges{{ k }}); }
    {% endfor %}
    if has_more { atomicStore(&wg_tallies[3], 1u); }
    workgroupBarrier(); // the tallies are whole
    if thread < 4u {
        var sum = atomicExchange(&wg_tallies[thread], 0u);
        if thread < 2u && sum > 0u { sum = atomic_add_counters(counter(hop, thread == 1u), sum); }
        wg_sums[thread] = sum;
    }
    let sums = workgroupUniformLoad(&wg_sums);

    {% for k in range(BATCH) %}
    if edges{{ k }} - 1u < LIGHT_EDGES {
        store_queues(place(hop, false, sums[0] + light), nodes[{{ k }}]);
        light++;
    }
    for (var part = 0u; part < heavy{{ k }}.y; part++) { store_queues(place(hop, true, sums[1] + heavy{{ k }}.x + part), nodes[{{ k }}]); }
    {% endfor %}
    if sums[2] > 0u {
        for (var hub = 0u; hub < min(sums[2], MOST_HUBS); hub++) {
            let own = wg_hubs[hub];
            for (var part = thread; part < own.z; part += THREADS) { store_queues(place(hop, true, sums[1] + own.y + part), own.x); }
        }
        workgroupBarrier(); // the hubs have been read
    }
    return sums[3] != 0u;
}
