// Stores the resolved links of a window as bytes, each word in its job's output.
{% include "table/lz_jobs.wgsl" %}
{{ rows("links", "vec4u") }}
{{ table("output", "u32") }}

fn each_row(row: u32) {
    let place = place_of(row);
    let bytes = (load_links(row) & vec4u(0xFFu)) << vec4u(0u, 8u, 16u, 24u);
    store_output(place.job.output_byte / 4u + place.word, bytes.x | bytes.y | bytes.z | bytes.w);
}

{% include "lib/each_row.wgsl" %}
