// `claim` gives each slot to the lowest record that asks for it, and `publish` writes the commands.
// They count the requests and the slots won.
//
// Needs:    `claims` and `total` zeroed. The claims become `winners`: each the complement of a record's number.
// Method:   a thread takes one record, since each fills a cache line. Two took 30% longer on an H100.
// CPU twin: reference::draws
{{ rows("requests", "u32") }}
{{ atomics("claims") }}
{{ rows("winners", "u32") }}
// The instance count and the first instance.
{{ rows("instances", "vec2u") }}
{{ atomics("total") }}
{{ tile(256) }}
{{ uninitialized_workgroup_memory() }}

const INVALID = 0xFFFFFFFFu;

var<workgroup> wg_total: atomic<u32>;

fn request(row: u32, slot: u32) -> bool {
    atomic_max_claims(slot, ~row);
    return slot != INVALID;
}

fn write_command(row: u32, winner: u32) -> bool {
    store_instances(row, select(vec2u(), vec2u(1u, ~winner), winner != 0u));
    return winner != 0u;
}

{% for entry, source, action in [["claim", "requests", "request"], ["publish", "winners", "write_command"]] %}
@compute @workgroup_size(256)
fn {{ entry }}(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if thread == 0u { atomicStore(&wg_total, 0u); }
    workgroupBarrier(); // the total is zero
    var count = 0u;
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let row = first_row() + tile * 256u + thread;
        if row < end_row() { count += u32({{ action }}(row, load_{{ source }}(row))); }
    }
    atomicAdd(&wg_total, count);
    workgroupBarrier(); // it is whole
    if thread == 0u { atomic_add_total(0u, atomicLoad(&wg_total)); }
}
{% endfor %}
