// The row of the table that has each key, or INVALID; and the buckets read to find out.
//
// CPU twin: reference::first_rows
{% include "table/hash.wgsl" %}
{{ rows("keys", option("WORDS", [1, 2])) }}
{{ rows("validity", "u32") }}
{{ table("buckets", "vec4u") }}
{{ rows("matches", "u32") }}
{{ rows("probes", "u32") }}

const INVALID = 0xFFFFFFFFu;

fn each_row(row: u32) {
    let key = load_keys(row);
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

{% include "lib/each_row.wgsl" %}
