// An entry point that calls `each_row(row: u32)` once for every row, in no particular order.
//
// Use:      define `fn each_row(row: u32)`, and include this file. It must not use barriers.
{{ tile(256) }}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let row = first_row() + tile * 256u + thread;
        if row < end_row() {
            each_row(row);
        }
    }
}
