// The row of the table that has each key, or INVALID; and the buckets read to find out.
//
// CPU twin: reference::first_rows
{% include "table/hash.wgsl" %}
{% set WORDS = option("WORDS", [1, 2]) %}
{{ rows("keys", WORDS) }}
{{ rows("validity", "u32") }}
{{ table("buckets", "vec4u") }}
{{ rows("matches", "u32") }}
{{ rows("probes", "u32") }}
{{ tile(256) }}

const INVALID = 0xFFFFFFFFu;

fn search(row: u32, key: Key) {
    let hash = hash_of(key);
    let limit = select(0u, max_probes(), load_validity(row) != 0u);
    var found = INVALID;
    var probes = 0u;
    while probes < limit {
        let bucket = load_buckets((hash + probes) & bucket_mask());
        probes++;
        // Taking the least keeps all threads at one load, whichever slot their tag is in.
        var candidates = bucket ^ vec4u(tag_of(hash));
        loop {
            let least = min(min(candidates.x, candidates.y), min(candidates.z, candidates.w));
            if !is_row(least) { break; }
            if row_has(least, key) {
                found = least;
                break;
            }
            candidates = select(candidates, vec4u(INVALID), candidates == vec4u(least));
        }
        if found != INVALID || any(bucket == vec4u(EMPTY)) { break; }
    }
    store_matches(row, found);
    store_probes(row, probes);
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if group.x >= tile_count() { return; }
    let rows = end_row() - first_row();
    var at = group.x * 256u + thread;
    var next = load_keys(first_row() + min(at, rows - 1u));
    while at < rows {
        let row = first_row() + at;
        let key = next;
        // The next key is on its way during this search.
        at += min(group_count() * 256u, rows - at);
        next = load_keys(first_row() + min(at, rows - 1u));
        search(row, key);
    }
}
