// What the sort's cooperating kernels share.
{% from "sort/lanes.wgsl" import once_joined %}
{% include "sort/keys.wgsl" %}
{{ uninitialized_workgroup_memory() }}
{{ threads.declare() }}
{% include "lib/forget.wgsl" %}

const THREADS = {{ THREADS }}u;
const RADIX_BITS = {{ RADIX_BITS }}u;
const RADIX = {{ 2 ** RADIX_BITS }}u;

// Of an encoded key.
fn digit_of(key: Key, shift: u32) -> u32 {
    return bits_from(key, shift) & (bits_from(compared(), shift) & (RADIX - 1u));
}

var<workgroup> wg_union: array<atomic<u32>, {{ KEY_WORDS }}>;

// A barrier must come between this and `unite`.
fn start_union() {
    if thread < {{ KEY_WORDS }}u { atomicStore(&wg_union[thread], 0u); }
}

// The compared bits that are set in any thread's `own`. It begins and ends with a barrier.
fn unite(own: Key) -> Key {
    var bits = own;
    {{ once_joined("bits", "bits | other") }} {
        {% for k in range(KEY_WORDS) %}atomicOr(&wg_union[{{ k }}], {{ word("bits", k, KEY_WORDS) }});{% endfor %}
    }
    return compared() & Key({% for k in range(KEY_WORDS) %}workgroupUniformLoad(&wg_union[{{ k }}]), {% endfor %});
}

// Which of `jobs` jobs this piece does: the same share as it has of the rows. The rows mean nothing else.
fn share_of(jobs: u32) -> vec2u {
    let shift = 16u - min(countLeadingZeros(total_rows()), 16u);
    let whole = max(total_rows() >> shift, 1u);
    let parts = vec2u(first_row(), end_row()) >> vec2u(shift);
    return jobs / whole * parts + jobs % whole * parts / whole;
}
