//! Kernels that make an operation's accesses and do nothing else.

use gpu_primitives_scene::{Builder, Kernel};

const ENTRY: &str = r#"
    {{ tile(1024) }}
    @compute @workgroup_size(256)
    fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
        for (var tile = group.x; tile < tile_count(); tile += group_count()) {
            let row = first_row() + tile * 1024u + thread;
            {% for k in range(4) %}let got{{ k }} = fetch(min(row + {{ 256 * k }}u, end_row() - 1u)); {% endfor %}
            {% for k in range(4) %}put(min(row + {{ 256 * k }}u, end_row() - 1u), got{{ k }}); {% endfor %}
        }
    }"#;

/// Calls `put(row, fetch(row))` of `wgsl` for every row, with four fetches in flight for each thread.
pub fn kernel<'a>(graph: &'a mut Builder, wgsl: &str) -> Kernel<'a> {
    graph.kernel("bare", format!("{wgsl}{ENTRY}"))
}
