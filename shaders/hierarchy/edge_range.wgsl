// A node's first edge and number of edges, clamped to a chunk's neighbours, which start at `base`.
fn map(first: u32, end: u32, edges: u32, base: u32) -> vec2u {
    let last = min(end, edges);
    return vec2u(base + min(first, last), last - min(first, last));
}
