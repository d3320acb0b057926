// What sort/count.wgsl finds.
//
// Each chunk has a row of RADIX counts, and each block of chunks a row of their totals. Any range
// of chunks is then the sum of a few rows, which saves a scan's dispatch.
const BLOCK_CHUNKS = {{ option("BLOCK_CHUNKS", [32]) }}u;

// For each chunk, the bits in which its keys differ from its segment's first.
{{ table("differences", KEY_WORDS) }}

// Those of a range of chunks. It has barriers.
fn differing_in(chunks: vec2u) -> Key {
    start_union();
    workgroupBarrier();
    var differing = Key();
    for (var chunk = chunks.x + thread; chunk < chunks.y; chunk += THREADS) {
        differing |= load_differences(chunk);
    }
    return unite(differing);
}
