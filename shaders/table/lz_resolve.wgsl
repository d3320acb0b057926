// Follows the links of a window to their values, and stores those in the output.
//
// Needs:    `segment_bytes` a multiple of the tile.
// Progress: every link leads to an earlier segment of the window, and there are few of those.
// Sharing:  a link is only ever replaced by a later one of its chain, so it does not matter which
//           of the two another thread sees.
// Method:   pointer jumping (Wyllie, 1979), with no rounds.
{% include "table/lz_job.wgsl" %}
{% set HOPS = 2 %}{# Between stores. On an H100, 1 is 10% slower and 4 no faster. #}
{{ table("segments", "Segment") }}
{{ param("segment_bytes", "u32") }}
{{ atomics("links") }}
{{ table("output", "u32") }}
{{ tile(512) }}
{{ uninitialized_workgroup_memory() }}

var<workgroup> wg_bytes: array<array<u32, 4>, 128>;

@compute @workgroup_size(128)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let first_place = first_row() + 512u * tile;
        let segment = load_segments(first_place / segment_bytes());
        let first = segment.first + first_place % segment_bytes();
        // Neighbouring threads take neighbouring bytes, whose links mostly lead to neighbours too.
        let own = thread + vec4u(0u, 128u, 256u, 384u);
        var links = vec4u(VALUE);
        if first < segment.end { links = vec4u({% for k in range(4) %}load_links(first_place + own[{{ k }}]), {% endfor %}); }
        while any(links < vec4u(VALUE)) {
            let is_open = links < vec4u(VALUE);
            {% for hop in range(HOPS) %}{% for k in range(4) %}
            if links[{{ k }}] < VALUE { links[{{ k }}] = load_links(links[{{ k }}] - FAR); }
            {% endfor %}{% endfor %}
            {% for k in range(4) %}
            if is_open[{{ k }}] { store_links(first_place + own[{{ k }}], links[{{ k }}]); }
            {% endfor %}
        }
        {% for k in range(4) %}
        wg_bytes[own[{{ k }}] / 4u][thread % 4u] = (links[{{ k }}] & 0xFFu) << (8u * (thread % 4u));
        {% endfor %}
        workgroupBarrier(); // the bytes are stored
        let bytes = wg_bytes[thread];
        if first + 4u * thread < segment.end {
            store_output((segment.job.output_byte + first) / 4u + thread, bytes[0] | bytes[1] | bytes[2] | bytes[3]);
        }
        workgroupBarrier(); // the bytes have been read
    }
}
