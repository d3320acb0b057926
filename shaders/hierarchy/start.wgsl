// Queues the start nodes.
//
// Needs:    `hops` all UNREACHED, and the counters zeroed.
{% include "hierarchy/frontier.wgsl" %}
{{ rows("starts", "u32") }}

fn each_row(row: u32) {
    reach(load_starts(row), 0u);
}

{% include "lib/each_row.wgsl" %}
