// Sorts runs of up to THREADS × ITEMS rows, each in one workgroup, stably.
//
// Needs:    THREADS × ITEMS a power of two. With SOURCE "either", a job's rows are in `keys` or already
//           in `sorted_keys`, and are all read before any is written.
// Sharing:  none.
// Method:   the top bits that differ deal the rows into as many bins as there are rows, and each row
//           counts those before it in its bin. If a bin is crowded, digits are ranked from the lowest up.
{% import "lib/thread.wgsl" as threads %}
{% import "lib/digit_rank.wgsl" as digits %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set THREADS = option("THREADS", [256]) %}
{% set ITEMS = option("ITEMS", [4]) %}
{% set RADIX_BITS = option("RADIX_BITS", [7]) %}
{% set KEY_WORDS = option("KEY_WORDS", [1, 2]) %}
{% set SOURCE = option("SOURCE", ["whole", "listed", "either"]) %}
{% set HAS_VALUES = option("HAS_VALUES", [true]) %}
{% set UNROLLED = option("UNROLLED", [4]) %}
{% set RADIX = 2 ** RADIX_BITS %}
{% set own_row = digits.own_row() %}
{% include "sort/workgroup.wgsl" %}
{{ tile(option("JOB_ROWS", [1024])) }}
{{ table("keys", KEY_WORDS) }}
{{ table("values", 1) }}
{{ table("sorted_keys", KEY_WORDS) }}
{{ table("sorted_values", 1) }}
{{ table("jobs", "vec2u") }}
{{ workgroup_scan("scan_threads", THREADS) }}

const CAPACITY = {{ THREADS * ITEMS }}u;
// Past this many rows in a bin, comparing them all costs more than ranking digits.
const MAX_BIN = 24u;

var<workgroup> wg_words: array<atomic<u32>, {{ [THREADS * ITEMS * 33 // 32, THREADS // 16 * RADIX] | max }}>;
var<workgroup> wg_is_crowded: atomic<u32>;

// The 32 compared bits below bit `top`.
fn leading_bits(key: Key, top: u32) -> u32 {
    return bits_from(ordered(key), max(top, 32u) - 32u) << (32u - min(top, 32u));
}

// The gaps keep threads that read runs of bins in different banks.
fn padded(bin: u32) -> u32 {
    return bin + bin / 32u;
}

fn sort_job(start: u32, size: u32, is_in_place: bool) {
    let rounds = {{ digits.rounds_for("size", THREADS) }};
    {{ digits.declare(ITEMS, "key", "Key") }}
    {{ digits.declare(ITEMS, "place") }}
    var first_key: Key;
    {% for table in ["sorted_keys", "keys"] if table == "keys" or SOURCE == "either" %}
    if {{ "!" if table == "keys" else "" }}is_in_place {
        {{ digits.each(ITEMS, "key# = load_" ~ table ~ "(start + min(" ~ own_row ~ ", size - 1u));") }}
        first_key = load_{{ table }}(start);
    }
    {% endfor %}

    let bin_bits = 32u - countLeadingZeros(max(size, 2u * THREADS) - 1u);
    let own_bins = (1u << bin_bits) / THREADS;
    {% for k in range(ITEMS + 1) %}
    if {{ k }}u <= own_bins && thread + {{ k }}u * THREADS < padded(CAPACITY) { atomicStore(&wg_words[thread + {{ k }}u * THREADS], 0u); }
    {% endfor %}
    if thread == 0u { atomicStore(&wg_is_crowded, 0u); }
    start_union();
    workgroupBarrier(); // the bins are empty
    var own_differing = Key();
    {{ digits.each(ITEMS, "own_differing |= ordered(key#) ^ ordered(first_key);") }}
    let differing = unite(own_differing);
    let top = bit_length(differing);
    if top == 0u && is_in_place { return; }

    var is_ranked = false;
    if top > 0u {
        {% set bin = "&wg_words[padded(leading_bits(key#, top) >> (32u - bin_bits))]" %}
        // The bits below the bin's, and then the row, so that no two are equal and ties keep their order.
        {% set tag = "((leading_bits(key#, top) << bin_bits) | " ~ own_row ~ ")" %}
        var fullest = 0u;
        {{ digits.each(ITEMS, "if " ~ own_row ~ " < size { place# = atomicAdd(" ~ bin ~ ", 1u); fullest = max(fullest, place#); }") }}
        if fullest >= MAX_BIN { atomicStore(&wg_is_crowded, 1u); }
        is_ranked = workgroupUniformLoad(&wg_is_crowded) == 0u;
        if is_ranked {
            let first_bin = padded(thread * own_bins);
            var own_rows = 0u;
            {% for pair in range(ITEMS) | batch(2) %}
            if own_bins > {{ pair[0] }}u { {% for k in pair %}own_rows += atomicLoad(&wg_words[first_bin + {{ k }}u]); {% endfor %}}
            {% endfor %}
            var bin_start = scan_threads(own_rows).before;
            {% for pair in range(ITEMS) | batch(2) %}
            if own_bins > {{ pair[0] }}u {
                {% for k in pair %}
                let count{{ k }} = atomicLoad(&wg_words[first_bin + {{ k }}u]);
                atomicStore(&wg_words[first_bin + {{ k }}u], (bin_start << 16u) | (count{{ k }} << 8u));
                bin_start += count{{ k }};
                {% endfor %}
            }
            {% endfor %}
            workgroupBarrier(); // each bin has its start and its count
            {{ digits.each(ITEMS, "place# = select(" ~ own_row ~ " << 16u, place# | atomicLoad(" ~ bin ~ "), " ~ own_row ~ " < size);") }}
            workgroupBarrier(); // the bins have been read
            {{ digits.each(ITEMS, "if (place# & 0xFE00u) != 0u { atomicStore(&wg_words[(place# >> 16u) + (place# & 0xFFu)], " ~ tag ~ "); }") }}
            workgroupBarrier(); // the tags of the rows that share a bin are stored
            // Two-word keys can tie in their leading bits, and differ below them.
            let tie_limit = {{ "select(0u, 1u << bin_bits, top > 32u)" if KEY_WORDS == 2 else "0u" }};
            {{ digits.each(ITEMS, "place# = (" ~ own_row ~ " << 16u) | place_in_bin(place#, " ~ tag ~ ", tie_limit);") }}
            {% if KEY_WORDS == 2 %}
            is_ranked = workgroupUniformLoad(&wg_is_crowded) == 0u;
            {% else %}
            workgroupBarrier(); // the tags have been read
            {% endif %}
        }
    }
    // From here on, a place has the row that its key came from in its high half.
    if !is_ranked {
        {{ digits.each(ITEMS, "place# = " ~ own_row ~ " << 16u;") }}
        for (var shift = 0u; shift < top; shift += RADIX_BITS) {
            if (bits_from(differing, shift) & (RADIX - 1u)) == 0u { continue; }
            {{ digits.rank_stably(THREADS, ITEMS, RADIX, "digit_of(key#, shift)", "size") }}
            {% for k in range(KEY_WORDS) %}
            {{ digits.exchange(ITEMS, word("key#", k, KEY_WORDS), own_row) }}
            {% endfor %}
            {{ digits.exchange(ITEMS, "place#", own_row) if HAS_VALUES else "" }}
            {{ digits.each(ITEMS, "place# &= 0xFFFF0000u;") }}
        }
        {{ digits.each(ITEMS, "place# |= " ~ own_row ~ ";") }}
    }

    {% set sorted_row = "(thread + #u * THREADS)" %}
    {% if HAS_VALUES %}
    {{ digits.declare(ITEMS, "value") }}
    {% for table in ["sorted_values", "values"] if table == "values" or SOURCE == "either" %}
    if {{ "!" if table == "values" else "" }}is_in_place {
        {{ digits.each(ITEMS, "value# = load_" ~ table ~ "(start + min(place# >> 16u, size - 1u));") }}
    }
    {% endfor %}
    {% endif %}
    {% for k in range(KEY_WORDS) %}
    {{ digits.exchange(ITEMS, word("key#", k, KEY_WORDS), sorted_row) }}
    {% endfor %}
    {{ digits.each(ITEMS, "if " ~ sorted_row ~ " < size { store_sorted_keys(start + " ~ sorted_row ~ ", key#); }") }}
    {% if HAS_VALUES %}
    {{ digits.exchange(ITEMS, "value#", sorted_row) }}
    {{ digits.each(ITEMS, "if " ~ sorted_row ~ " < size { store_sorted_values(start + " ~ sorted_row ~ ", value#); }") }}
    {% endif %}
}

// 1 if the tag at `at` goes before `tag`.
fn goes_before(at: u32, tag: u32, tie_limit: u32) -> u32 {
    let other = atomicLoad(&wg_words[at]);
    {% if KEY_WORDS == 2 %}
    if (other ^ tag) < tie_limit { atomicStore(&wg_is_crowded, 1u); }
    {% endif %}
    return u32(other < tag);
}

// `bin` has the bin's start, its count and this row's slot, in 16, 8 and 8 bits.
fn place_in_bin(bin: u32, tag: u32, tie_limit: u32) -> u32 {
    let first = bin >> 16u;
    let count = (bin >> 8u) & 0xFFu;
    let slot = bin & 0xFFu;
    var place = first;
    // The other rows of the bin, skipping this one's slot.
    {% for k in range(UNROLLED - 1) %}
    if count > {{ k + 1 }}u { place += goes_before(first + {{ k }}u + u32(slot <= {{ k }}u), tag, tie_limit); }
    {% endfor %}
    if count > {{ UNROLLED }}u {
        for (var other = {{ UNROLLED - 1 }}u; other + 1u < count; other++) {
            place += goes_before(first + other + u32(slot <= other), tag, tie_limit);
        }
    }
    return place;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start() }}
    {% if SOURCE == "whole" %}
    if is_first_piece() && group.x == 0u && len_keys() > 0u { sort_job(0u, len_keys(), false); }
    {% else %}
    let share = share_of(min(load_jobs(0u).x, len_jobs() - 1u));
    for (var index = share.x + group.x; index < share.y; index += group_count()) {
        let job = load_jobs(1u + index);
        sort_job(job.x, clamp(job.y & 0x7FFFFFFFu, 1u, CAPACITY), {{ "job.y < 0x80000000u" if SOURCE == "either" else "false" }});
    }
    {% endif %}
}
