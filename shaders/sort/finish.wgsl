// Sorts runs of up to THREADS × ITEMS rows, each in one workgroup, stably.
//
// Needs:    THREADS × ITEMS a power of two. With SOURCE "either", a job's rows are in `keys` or already
//           in `sorted_keys`, and are all read before any is written.
// Sharing:  none.
// Method:   the top bits of each key's distance from the least deal the rows into as many bins as there
//           are rows, and each row counts those before it in its bin. If a bin is crowded, digits are
//           ranked from the lowest up.
{% import "lib/thread.wgsl" as threads %}
{% import "lib/digit_rank.wgsl" as digits %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set THREADS = option("THREADS", [256]) %}
{% set ITEMS = option("ITEMS", [4]) %}
{% set RADIX_BITS = option("RADIX_BITS", [7]) %}
{% set KEY_WORDS = option("KEY_WORDS", [1, 2]) %}
{% set SOURCE = option("SOURCE", ["runs", "listed", "either"]) %}
{% set HAS_VALUES = option("HAS_VALUES", [true]) %}
{% set UNROLLED = 4 %}
{% set RADIX = 2 ** RADIX_BITS %}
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
const SPARE_BIN = CAPACITY + CAPACITY / 32u;

var<workgroup> wg_words: array<atomic<u32>, {{ [THREADS * ITEMS * 33 // 32 + ITEMS, THREADS // 16 * (RADIX + 1)] | max }}>;
var<workgroup> wg_is_crowded: atomic<u32>;

{% set striped_row = "(thread + #u * THREADS)" %}
{% set stable_row = digits.stable_row("rounds") %}

{% macro each(statements) %}forget(0u); {{ digits.each(ITEMS, statements, "rounds") }}{% endmacro %}

{% macro load(name, table, row) %}
{% if SOURCE == "either" %}
if is_in_place { {{ each(name ~ "# = load_sorted_" ~ table ~ "(start + min(" ~ row ~ ", size - 1u));") }} } else
{% endif %}
{ {{ each(name ~ "# = load_" ~ table ~ "(start + min(" ~ row ~ ", size - 1u));") }} }
{% endmacro %}

{# Moves each key to `place#`, with the value from `origin`. #}
{% macro store(origin) %}
{% if KEY_WORDS == 2 %}{{ digits.exchange(ITEMS, "key#[1]", striped_row, "rounds") }}{% endif %}
{{ digits.send(ITEMS, word("key#", 0, KEY_WORDS), "rounds") }}
{% if HAS_VALUES %}
{{ digits.declare(ITEMS, "value") }}
{{ load("value", "values", origin) }}
{% endif %}
workgroupBarrier(); // every key has been sent
{% set destination = "select(0xFFFFFFFFu, start + " ~ striped_row ~ ", " ~ striped_row ~ " < size)" %}
{{ each(word("key#", 0, KEY_WORDS) ~ " = atomicLoad(&wg_words[" ~ striped_row ~ "]); store_sorted_keys(" ~ destination ~ ", decoded(key#));") }}
{% if HAS_VALUES %}
workgroupBarrier(); // the keys have been read
{{ digits.send(ITEMS, "value#", "rounds") }}
workgroupBarrier(); // every value has been sent
{{ each("store_sorted_values(" ~ destination ~ ", atomicLoad(&wg_words[" ~ striped_row ~ "]));") }}
{% endif %}
workgroupBarrier();
{% endmacro %}

fn rounds_for(size: u32) -> u32 {
    return (size + 4u * THREADS - 1u) / (4u * THREADS) * 4u;
}

// The 32 bits below bit `top`, which may be 1 to 64.
fn leading_bits(key: Key, top: u32) -> u32 {
    return {{ "bits_from(key, max(top, 32u) - 32u)" if KEY_WORDS == 2 else "key" }} << (32u - min(top, 32u));
}

// The gaps keep threads that read runs of bins in different banks.
fn padded(bin: u32) -> u32 {
    return bin + bin / 32u;
}

// 1 if the tag at `at` goes before `tag`.
fn goes_before(at: u32, tag: u32, tie_limit: u32) -> u32 {
    let other = atomicLoad(&wg_words[at]);
    {% if KEY_WORDS == 2 %}
    if (other ^ tag) - 1u < tie_limit { atomicStore(&wg_is_crowded, 1u); }
    {% endif %}
    return u32(other < tag);
}

// `bin` has the bin's start in its high half, and its count in the byte below.
fn place_in_bin(bin: u32, tag: u32, tie_limit: u32) -> u32 {
    let first = (bin >> 16u) & (CAPACITY - 1u);
    let count = (bin >> 8u) & 0xFFu;
    var place = first;
    {% for k in range(UNROLLED) %}
    if count > {{ [k, 1] | max }}u { place += goes_before(first + {{ k }}u, tag, tie_limit); }
    {% endfor %}
    if count > {{ UNROLLED }}u {
        for (var other = {{ UNROLLED }}u; other < count; other++) { place += goes_before(first + other, tag, tie_limit); }
    }
    return place;
}

// Returns false if it gave up, having written nothing.
fn sort_by_bins(start: u32, size: u32, is_in_place: bool) -> bool {
    let rounds = rounds_for(size);
    {{ digits.declare(ITEMS, "key", "Key") }}
    {{ digits.declare(ITEMS, "place") }}
    {{ load("key", "keys", striped_row) }}

    let bin_bits = 32u - countLeadingZeros(max(size, 4u * THREADS) - 1u);
    let own_bins = (1u << bin_bits) / THREADS;
    let first_bin = padded((thread * own_bins) & (CAPACITY - 4u));
    {{ digits.each(ITEMS, "atomicStore(&wg_words[first_bin + #u], 0u);", "own_bins") }}
    if thread == 0u { atomicStore(&wg_is_crowded, 0u); }
    start_extent();
    workgroupBarrier(); // the bins are empty
    var own = NO_EXTENT;
    {{ each("key# = encoded(key#); own = widened(own, key#, key#);") }}
    let extent = extent_of(own);
    let top = bit_length(minus(extent.greatest, extent.least));
    if top == 0u {
        if is_in_place { return true; }
        {{ each("place# = " ~ striped_row ~ ";") }}
    } else {
        let one = varying_one();
        // Where keys have fewer bits than there are bins, equal keys spread out by their rows.
        let row_weight = select(0u, (0x80000000u >> (top - 1u)) / size, top < bin_bits);
        // A row past the end takes a spare bin, which sends it to the last place. Only a full job uses that, and it has no such rows.
        {{ each("
            place# = SPARE_BIN << 16u;
            if " ~ striped_row ~ " < size {
                let bin = padded((leading_bits(minus(key#, extent.least), top) + " ~ striped_row ~ " * row_weight) >> (32u - bin_bits));
                place# = (bin << 16u) | atomicAdd(&wg_words[bin], one);
            }
        ") }}
        {{ digits.settle(ITEMS) }}
        workgroupBarrier(); // the bins are counted
        var own_rows = 0u;
        var fullest = 0u;
        {{ digits.each(ITEMS, "let count = atomicLoad(&wg_words[first_bin + #u]); own_rows += count; fullest = max(fullest, count);", "own_bins") }}
        if fullest > MAX_BIN { atomicStore(&wg_is_crowded, 1u); }
        var bin_start = scan_threads(own_rows).before << 16u;
        {{ digits.each(ITEMS, "
            let count = atomicLoad(&wg_words[first_bin + #u]);
            atomicStore(&wg_words[first_bin + #u], bin_start + (count << 8u));
            bin_start += count << 16u;
        ", "own_bins") }}
        if thread == 0u { atomicStore(&wg_words[SPARE_BIN], (CAPACITY - 1u) << 16u); }
        if workgroupUniformLoad(&wg_is_crowded) != 0u { return false; }

        {{ each("place# = (place# & 0xFFu) | atomicLoad(&wg_words[place# >> 16u]);") }}
        {{ digits.settle(ITEMS) }}
        workgroupBarrier(); // the bins have been read
        // The bits below the bin's, and then the row, so that no two are equal and ties keep their order.
        {% set tag = "(leading_bits(minus(key#, extent.least), tag_top) * (1u << bin_bits) + " ~ striped_row ~ ")" %}
        var tag_top = hidden(top);
        {{ each("atomicStore(&wg_words[(place# >> 16u) + (place# & 0xFFu)], " ~ tag ~ ");") }}
        workgroupBarrier(); // every tag is stored
        // Two-word keys can tie in their leading bits, and differ below them.
        let tie_limit = select(0u, (1u << bin_bits) - 1u, top > 32u);
        tag_top = hidden(tag_top);
        {{ each("place# = place_in_bin(hidden(place#), " ~ tag ~ ", tie_limit);") }}
        {{ digits.settle(ITEMS) }}
        {% if KEY_WORDS == 2 %}
        if workgroupUniformLoad(&wg_is_crowded) != 0u { return false; }
        {% else %}
        workgroupBarrier(); // the tags have been read
        {% endif %}
    }
    {{ store(striped_row) }}
    return true;
}

fn sort_by_digits(start: u32, size: u32, is_in_place: bool) {
    let rounds = rounds_for(size);
    {{ digits.declare(ITEMS, "key", "Key") }}
    {{ digits.declare(ITEMS, "place") }}
    {{ load("key", "keys", stable_row) }}
    start_union();
    var first_key: Key;
    {% if SOURCE == "either" %}if is_in_place { first_key = load_sorted_keys(start); } else{% endif %}
    { first_key = load_keys(start); }
    var own_differing = Key();
    {{ each("own_differing |= encoded(key#) ^ encoded(first_key);") }}
    workgroupBarrier(); // the union is empty
    let differing = unite(own_differing);
    // Rows past the end come last already, and with the last digits they stay there.
    {{ each("key# = select(~Key(), encoded(key#), " ~ stable_row ~ " < size);") }}
    // The row that each key came from: two to a word, which saves registers.
    {% for k in range(0, ITEMS, 2) %}
    var origins{{ k }} = {{ stable_row | replace("#", k | string) }} * 0x10001u + 0x100000u;
    {% endfor %}
    for (var shift = 0u; shift < bit_length(differing); shift += RADIX_BITS) {
        if (bits_from(differing, shift) & (RADIX - 1u)) == 0u { continue; }
        forget(0u);
        {{ digits.rank_stably(THREADS, ITEMS, RADIX, "digit_of(key#, shift)", "rounds") }}
        {% for k in range(KEY_WORDS) %}{{ digits.exchange(ITEMS, word("key#", k, KEY_WORDS), stable_row, "rounds") }}{% endfor %}
        {% if HAS_VALUES %}
        {% for k in range(0, ITEMS, 2) %}
        if rounds > {{ k }}u {
            atomicStore(&wg_words[place{{ k }}], origins{{ k }} & 0xFFFFu);
            atomicStore(&wg_words[place{{ k + 1 }}], origins{{ k }} >> 16u);
        }
        {% endfor %}
        workgroupBarrier(); // every origin has been sent
        {% for k in range(0, ITEMS, 2) %}
        if rounds > {{ k }}u {
            let at = {{ stable_row | replace("#", k | string) }};
            origins{{ k }} = atomicLoad(&wg_words[at]) | (atomicLoad(&wg_words[at + 16u]) << 16u);
        }
        {% endfor %}
        workgroupBarrier();
        {% endif %}
    }
    {% for k in range(ITEMS) %}
    place{{ k }} = {{ stable_row | replace("#", k | string) }};
    let origin{{ k }} = (origins{{ k - k % 2 }} >> {{ 16 * (k % 2) }}u) & 0xFFFFu;
    {% endfor %}
    {{ store("origin#") }}
}

fn sort_job(start: u32, size: u32, is_in_place: bool) {
    forget(0u);
    if !sort_by_bins(start, size, is_in_place) { sort_by_digits(start, size, is_in_place); }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    start_forgetting(group);
    {% if SOURCE == "runs" %}
    for (var run = group.x; run < tile_count(); run += group_count()) {
        let start = first_row() + run * CAPACITY;
        sort_job(start, min(end_row() - start, CAPACITY), false);
    }
    {% else %}
    let share = share_of(min(load_jobs(0u).x, len_jobs() - 1u));
    for (var index = share.x + group.x; index < share.y; index += group_count()) {
        let job = load_jobs(1u + index);
        sort_job(job.x, clamp(job.y & 0x7FFFFFFFu, 1u, CAPACITY), {{ "job.y < 0x80000000u" if SOURCE == "either" else "false" }});
    }
    {% endif %}
}
