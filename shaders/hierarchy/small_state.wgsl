// The `hops`, `counters` and `queues` of `hierarchy/frontier.wgsl` in workgroup memory, for up to SMALL_NODES nodes.
{% set SPARE_PLACES = option("SPARE_PLACES", [128]) %}
{{ param("nodes", "u32") }}

var<workgroup> wg_hops: array<atomic<u32>, {{ SMALL_NODES }}>;
var<workgroup> wg_counters: array<atomic<u32>, 8>;
var<workgroup> wg_queues: array<u32, {{ 2 * (SMALL_NODES + SPARE_PLACES) }}>;

fn len_hops() -> u32 { return nodes(); }
fn load_hops(node: u32) -> u32 { return atomicLoad(&wg_hops[min(node, {{ SMALL_NODES - 1 }}u)]); }

fn atomic_min_hops(node: u32, hop: u32) -> u32 {
    if node < nodes() { return atomicMin(&wg_hops[node], hop); }
    return 0u;
}

fn load_counters(at: u32) -> u32 { return atomicLoad(&wg_counters[at]); }
fn store_counters(at: u32, value: u32) { atomicStore(&wg_counters[at], value); }
fn atomic_add_counters(at: u32, value: u32) -> u32 { return atomicAdd(&wg_counters[at], value); }

fn len_queues() -> u32 { return 2u * (nodes() + {{ SPARE_PLACES }}u); }
fn load_queues(at: u32) -> u32 { return wg_queues[min(at, len_queues() - 1u)]; }

fn store_queues(at: u32, node: u32) {
    if at < len_queues() { wg_queues[at] = node; }
}
