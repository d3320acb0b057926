// Deals the caller's segments to the kernels that suit their sizes, and sorts the tiniest itself.
//
// Needs:    the counts of the three lists zeroed.
// Sharing:  threads append to the lists with atomics. No result depends on their order.
{% import "sort/lists.wgsl" as lists %}
{% set KEY_WORDS = option("KEY_WORDS", [1, 2]) %}
{% include "sort/keys.wgsl" %}
{{ rows("starts", "u32") }}
{{ rows("ends", "u32") }}
{{ table("keys", KEY_WORDS) }}

fn own_segment(row: u32) -> vec2u {
    let end = min(load_ends(row), len_keys());
    return vec2u(load_starts(row), end - min(load_starts(row), end));
}

const MAX_TINY = 16u;

{% if option("SORTS_TINY", [false, true]) %}
{{ table("values", 1) }}
{{ table("sorted_keys", KEY_WORDS) }}
{{ table("sorted_values", 1) }}

{{ tile(64) }}

fn compared_key(row: u32) -> Key {
    return encoded(load_keys(row)) & compared();
}

// How many of the rows from `first` up to `end` go before `own`.
fn rank(own: u32, first: u32, end: u32) -> u32 {
    let own_key = compared_key(own);
    var before = 0u;
    for (var four = first; four < end; four += 4u) {
        {% for k in range(4) %}{
            let other = four + {{ k }}u;
            let key = compared_key(min(other, end - 1u));
            before += u32((other < end) & select(is_below(key, own_key), !is_below(own_key, key), other < own));
        }{% endfor %}
    }
    return before;
}

// Four threads share a segment, so that neighbouring threads store near each other.
@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let row = first_row() + tile * 64u + thread / 4u;
        if row >= end_row() { continue; }
        let segment = own_segment(row);
        if segment.y > MAX_TINY { continue; }
        let end = segment.x + segment.y;
        for (var index = thread % 4u; index < segment.y; index += 4u) {
            let own = segment.x + index;
            let place = segment.x + rank(own, segment.x, end);
            store_sorted_keys(place, load_keys(own));
            store_sorted_values(place, load_values(own));
        }
    }
}
{% else %}
{{ param("small_capacity", "u32") }}
{{ param("job_capacity", "u32") }}
{{ param("first_shift", "u32") }}
{{ lists.chunks(true) }}
{{ lists.segment_writer() }}
{{ lists.job_writer("small_jobs") }}
{{ lists.job_writer("jobs") }}

fn each_row(row: u32) {
    let segment = own_segment(row);
    if segment.y > job_capacity() {
        push_segment(segment.x, segment.y, first_shift());
    } else if segment.y > small_capacity() {
        push_jobs(segment.x, segment.y);
    } else if segment.y > MAX_TINY {
        push_small_jobs(segment.x, segment.y);
    }
}

{% include "lib/each_row.wgsl" %}
{% endif %}
