// Gives each slot to the lowest record that asks for it, and counts the requests and the slots won.
//
// Needs:    `winners` all INVALID, and `totals` zeroed.
// CPU twin: reference::draws
{{ rows("requests", "u32") }}
{{ atomics("winners") }}
{{ atomics("totals") }}
{{ tile(1024) }}

const INVALID = 0xFFFFFFFFu;

var<workgroup> wg_totals: array<atomic<u32>, 2>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    var totals = vec2u();
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let row = first_row() + tile * 1024u + thread;
        {% for k in range(4) %}
        let slot{{ k }} = select(INVALID, load_requests(min(row + {{ 256 * k }}u, end_row() - 1u)), row + {{ 256 * k }}u < end_row());
        {% endfor %}
        // Of all the requests for a slot, exactly one finds it free.
        {% for k in range(4) %}
        totals += vec2u(u32(slot{{ k }} != INVALID), u32(atomic_min_winners(slot{{ k }}, row + {{ 256 * k }}u) == INVALID));
        {% endfor %}
    }
    atomicAdd(&wg_totals[0], totals.x);
    atomicAdd(&wg_totals[1], totals.y);
    workgroupBarrier(); // the workgroup's totals are whole
    if thread < 2u { atomic_add_totals(thread, atomicLoad(&wg_totals[thread])); }
}
