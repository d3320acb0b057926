// What the sort's cooperating kernels share.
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

{#
Joins the variable `value` across each subgroup with `join`, an expression of it and `other`, so that one
lane runs the block that follows. Without subgroups every thread runs it.

NVIDIA's driver 580 can skip a reduction such as `subgroupOr`, so this shuffles.
#}
{% macro once_joined(value, join) %}
{% if SUBGROUPS %}
{% for bit in range(7) if 2 ** bit < SUBGROUP_MAX %}
{ let other = subgroupShuffle({{ value }}, (lane ^ {{ 2 ** bit }}u) & (subgroup_width - 1u)); {{ value }} = {{ join }}; }
{% endfor %}
if lane == 0u
{% endif %}
{% endmacro %}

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

// The least and the greatest of some keys, in their compared bits.
struct Extent { least: Key, greatest: Key }

const NO_EXTENT = Extent(~Key(), Key());

fn widened(extent: Extent, least: Key, greatest: Key) -> Extent {
    return Extent(lesser(extent.least, least & compared()), greater(extent.greatest, greatest & compared()));
}

// For each call of `word_extent`, the complement of the least word, and the greatest.
var<workgroup> wg_extent: array<atomic<u32>, 4>;

// A barrier must come between this and `extent_of`.
fn start_extent() {
    if thread < 4u { atomicStore(&wg_extent[thread], 0u); }
}

// The least `own.x` and the greatest `own.y` of all threads, for `call` 0 or 1. It begins and ends with a barrier.
fn word_extent(own: vec2u, call: u32) -> vec2u {
    var extent = vec2u(~own.x, own.y);
    {{ once_joined("extent", "max(extent, other)") }} {
        atomicMax(&wg_extent[2u * call], extent.x);
        atomicMax(&wg_extent[2u * call + 1u], extent.y);
    }
    return vec2u(~workgroupUniformLoad(&wg_extent[2u * call]), workgroupUniformLoad(&wg_extent[2u * call + 1u]));
}

// The extent of all threads. It begins and ends with a barrier.
fn extent_of(own: Extent) -> Extent {
    {% if KEY_WORDS == 1 %}
    let extent = word_extent(vec2u(own.least, own.greatest), 0u);
    return Extent(extent.x, extent.y);
    {% else %}
    let own_high = vec2u(own.least.y, own.greatest.y);
    let high = word_extent(own_high, 0u);
    let low = word_extent(select(vec2u(0xFFFFFFFFu, 0u), vec2u(own.least.x, own.greatest.x), own_high == high), 1u);
    return Extent(Key(low.x, high.x), Key(low.y, high.y));
    {% endif %}
}

// Which of `jobs` jobs this piece does: the same share as it has of the rows. The rows mean nothing else.
fn share_of(jobs: u32) -> vec2u {
    let shift = 16u - min(countLeadingZeros(total_rows()), 16u);
    let whole = max(total_rows() >> shift, 1u);
    let parts = vec2u(first_row(), end_row()) >> vec2u(shift);
    return jobs / whole * parts + jobs % whole * parts / whole;
}
