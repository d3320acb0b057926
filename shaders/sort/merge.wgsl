// Merges sorted runs of RUN_ROWS rows in one pass: each row finds its rank in every run.
//
// Needs:    RUN_ROWS a power of two.
// Method:   a binary search is a chain of loads, so four threads share a row's runs, and each searches two at a time.
{% set KEY_WORDS = option("KEY_WORDS", [1, 2]) %}
{% set RUN_ROWS = option("RUN_ROWS", [2048]) %}
{% include "sort/keys.wgsl" %}
{{ tile(64) }}
{{ table("keys", KEY_WORDS) }}
{{ table("values", 1) }}
{{ table("sorted_keys", KEY_WORDS) }}
{{ table("sorted_values", 1) }}
{{ uninitialized_workgroup_memory() }}

var<workgroup> wg_ranks: array<u32, 256>;

// 1 if row `wanted` goes before `key`, which is in `row`. Ties go by row, so the merge is stable.
// A test for the end would become a branch around the load, so the last row stands for those after it.
fn goes_before(wanted: u32, key: Key, row: u32) -> u32 {
    let other = min(wanted, total_rows() - 1u);
    let other_key = encoded(load_keys(other)) & compared();
    return u32(is_below(other_key, key) | (all(other_key == key) & (other < row)));
}

// How many rows go before it in the two runs from `first` on.
fn rank(first: u32, key: Key, row: u32) -> u32 {
    let starts = first + vec2u(0u, {{ RUN_ROWS }}u);
    var at = starts;
    // The last step is taken twice, which lets a search pass its run's last row.
    {% for bit in range(15, -2, -1) if 2 ** (bit + 1) <= RUN_ROWS %}
    {% set step = 2 ** ([bit, 0] | max) %}
    at += {{ step }}u * vec2u(goes_before(at.x + {{ step - 1 }}u, key, row), goes_before(at.y + {{ step - 1 }}u, key, row));
    {% endfor %}
    let ranks = min(at, vec2u(total_rows())) - min(starts, vec2u(total_rows()));
    return ranks.x + ranks.y;
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let row = first_row() + tile * 64u + thread % 64u;
        let key = load_keys(row);
        let value = load_values(row);
        var place = 0u;
        for (var first = thread / 64u * {{ 2 * RUN_ROWS }}u; first < total_rows(); first += {{ 8 * RUN_ROWS }}u) {
            place += rank(first, encoded(key) & compared(), row);
        }
        wg_ranks[thread] = place;
        workgroupBarrier(); // every thread's share is stored
        if thread < 64u && row < end_row() {
            place += wg_ranks[thread + 64u] + wg_ranks[thread + 128u] + wg_ranks[thread + 192u];
            store_sorted_keys(place, key);
            store_sorted_values(place, value);
        }
        workgroupBarrier(); // and read
    }
}
