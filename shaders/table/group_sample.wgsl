// Sums the exponents of some values of a column, for `table/group_totals.wgsl`.
//
// Needs:    the header of `totals` zeroed.
{{ rows("values", "u32") }}
{{ rows("mask", "u32") }}
{{ param("statistic", "u32") }}
{{ atomics("totals") }}
{% include "table/group_totals.wgsl" %}
{{ tile(262144) }}

var<workgroup> wg_sums: array<atomic<u32>, 2>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let first = first_row() + 262144u * tile;
        // A prime step does not follow a pattern in the rows.
        let row = first + 1021u * thread % (end_row() - first);
        let exponent = (load_values(row) >> 23u) & 0xFFu;
        if (load_mask(row) != 0u) & (exponent - 1u < 254u) {
            atomicAdd(&wg_sums[0], exponent);
            atomicAdd(&wg_sums[1], 1u);
        }
    }
    workgroupBarrier(); // the sample is summed
    if thread < 2u { atomic_add_totals(sample_word(statistic()) + thread, atomicLoad(&wg_sums[thread])); }
}
