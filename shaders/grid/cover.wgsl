// Adds 1 where each range starts and −1 where it ends, so that a scan counts the ranges over each slot.
//
// Needs:    `steps` zeroed.
{{ rows("firsts", "u32") }}
{{ rows("counts", "u32") }}
{{ atomics("steps") }}

fn each_row(row: u32) {
    if load_counts(row) > 0u {
        atomic_add_steps(load_firsts(row), 1u);
        atomic_sub_steps(load_firsts(row) + load_counts(row), 1u);
    }
}

{% include "lib/each_row.wgsl" %}
