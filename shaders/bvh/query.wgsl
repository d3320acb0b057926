// What the query kernels share: the tree, and queries in the order that they are answered.
//
// Use:      define `fn each_row(row: u32)`.
{% import "lib/bvh.wgsl" as bvh %}
{% from "lib/order.wgsl" import order %}
{{ bvh.shapes() }}
{{ order("f32") }}
{{ table("nodes", "BvhNode") }}
{{ table("ids", "u32") }}
// Two vectors and a length.
{{ rows("queries", 7) }}
// Where each answer goes.
{{ rows("items", "u32") }}

struct Query { a: vec3f, b: vec3f, size: f32 }

var<private> query: Query;

// The nearest finite number.
fn limited(bits: u32) -> f32 {
    return bitcast<f32>((bits & 0x80000000u) | min(bits & 0x7FFFFFFFu, 0x7F7FFFFFu));
}

// Loads `query`, and says whether anything can match it. Only a box and a length may be infinite.
fn start_query(row: u32, is_box: bool) -> bool {
    let w = load_queries(row);
    query.a = vec3f(limited(w[0]), limited(w[1]), limited(w[2]));
    query.b = vec3f(limited(w[3]), limited(w[4]), limited(w[5]));
    query.size = limited(w[6]);
    var is_valid = !is_nan(w[6]) & (query.size >= 0.0) & (!is_box | all(query.a <= query.b));
    {% for k in range(6) %}
    is_valid &= select(is_finite(w[{{ k }}]), !is_nan(w[{{ k }}]), is_box);
    {% endfor %}
    return is_valid;
}

// Half the usual workgroup, which waits less for its slowest query. It beat 256 on an H100.
const THREADS = 128u;
{{ tile(128) }}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let row = first_row() + tile * THREADS + thread;
        if row < end_row() { each_row(row); }
    }
}
