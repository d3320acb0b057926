// Takes each node to its entry of `firsts`, then through `jumps` some times, and then through `links`.
//
// Method:   a walk stops at a visible node and outside the table, so the answer is where `max_depth`
//           links lead. Rounds raise the links to that power digit by digit, each jumping by the last
//           one's result. The last takes one link more, to tell whether the walk had stopped.
//           A thread walks four neighbours at once, so that their loads are in flight together.
// CPU twin: reference::project
{{ rows("firsts", "u32") }}
{{ table("jumps", "u32") }}
{{ table("links", "u32") }}
{{ rows("output", "u32") }}
// How many jumps, and how many links.
{{ param("steps", "vec2u") }}
{{ param("is_last", "u32") }}
{{ param("sentinel", "u32") }}
{{ tile(1024) }}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let row = first_row() + tile * 1024u + 4u * thread;
        if row >= end_row() { return; }
        var earlier = min(row + vec4u(0u, 1u, 2u, 3u), vec4u(end_row() - 1u));
        var nodes: vec4u;
        if row + 4u <= end_row() {
            let firsts = load4_firsts(row);
            nodes = vec4u(firsts[0], firsts[1], firsts[2], firsts[3]);
        } else {
            nodes = vec4u({% for k in range(4) %}load_firsts(earlier[{{ k }}]), {% endfor %});
        }
        {% for name in ["jumps", "links"] %}
        for (var step = 0u; step < steps()[{{ loop.index0 }}]; step++) {
            earlier = nodes;
            nodes = select(nodes, vec4u({% for k in range(4) %}load_{{ name }}(nodes[{{ k }}]), {% endfor %}), nodes < vec4u(total_rows()));
            if all(nodes == earlier) { break; }
        }
        {% endfor %}
        if is_last() != 0u { nodes = select(vec4u(sentinel()), nodes, (nodes == earlier) & (nodes < vec4u(total_rows()))); }
        store4_output(row, array(nodes.x, nodes.y, nodes.z, nodes.w));
    }
}
