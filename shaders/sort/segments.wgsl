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

fn each_row(row: u32) {
    let segment = own_segment(row);
    if segment.y > MAX_TINY { return; }
    let end = segment.x + segment.y;
    for (var own = segment.x; own < end; own++) {
        let key = load_keys(own);
        let own_key = encoded(key) & compared();
        var place = segment.x;
        for (var other = segment.x; other < end; other++) {
            let other_key = encoded(load_keys(other)) & compared();
            place += u32(select(is_below(other_key, own_key), !is_below(own_key, other_key), other < own));
        }
        store_sorted_keys(place, key);
        store_sorted_values(place, load_values(own));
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
{% endif %}

{% include "lib/each_row.wgsl" %}
