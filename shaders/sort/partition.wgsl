// Moves each segment's rows into the order of one digit, and lists the buckets for what comes next.
//
// Needs:    `counts` from sort/count.wgsl; with IS_SCANNED, after sort/scan_counts.wgsl.
// Sharing:  workgroups append to `jobs` and `next` with atomics. No result depends on their order.
// Method:   top digit first, as in Stehle and Jacobsen, "A Memory Bandwidth-Efficient Hybrid Radix
//           Sort on GPUs" (2017), but stable.
{% import "lib/thread.wgsl" as threads %}
{% import "lib/digit_rank.wgsl" as digits %}
{% import "sort/lists.wgsl" as lists %}
{% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
{% set THREADS = option("THREADS", [256]) %}
{% set ITEMS = option("ITEMS", [4]) %}
{% set RADIX_BITS = option("RADIX_BITS", [7]) %}
{% set KEY_WORDS = option("KEY_WORDS", [1, 2]) %}
{% set HAS_VALUES = option("HAS_VALUES", [true, false]) %}
{% set IS_STABLE = option("IS_STABLE", [HAS_VALUES]) %}
{% set IS_SCANNED = option("IS_SCANNED", [HAS_VALUES]) %}
{% set RADIX = 2 ** RADIX_BITS %}
{% include "sort/workgroup.wgsl" %}
{{ tile(option("JOB_ROWS", [2048])) }}
{{ table("keys", KEY_WORDS) }}
{{ table("values", 1) }}
{{ table("moved_keys", KEY_WORDS) }}
{{ table("moved_values", 1) }}
{{ table("counts", "u32") }}
{{ table("differences", KEY_WORDS) }}
{{ param("job_capacity", "u32") }}
{{ param("moves_to_scratch", "u32") }}
{{ lists.segment_reader(option("IS_WHOLE", [KEY_WORDS == 1])) }}
{{ lists.segment_writer() }}
{{ lists.job_writer("jobs") }}
{{ workgroup_scan("scan_threads", THREADS) }}

var<workgroup> wg_words: array<atomic<u32>, {{ [THREADS * ITEMS, THREADS // 16 * RADIX if IS_STABLE else 0] | max }}>;
// For each digit: where its bucket starts; later, what turns a place in the tile into a row.
var<workgroup> wg_offsets: array<u32, {{ RADIX + 1 }}>;

// This thread's digit in the segment's chunks before `index`, and in all of them.
fn digit_totals(chunk: Chunk, index: u32) -> vec2u {
    var totals = vec2u();
    if thread < RADIX {
        {% if IS_SCANNED %}
        totals = vec2u(load_counts(index * RADIX + thread), load_counts(chunk.siblings.y * RADIX + thread));
        totals -= vec2u(load_counts(chunk.siblings.x * RADIX + thread));
        {% else %}
        for (var other = chunk.siblings.x; other < chunk.siblings.y; other += 8u) {
            {% for k in range(8) %}
            totals += select(vec2u(), vec2u(load_counts((other + {{ k }}u) * RADIX + thread)), vec2u(other + {{ k }}u) < vec2u(index, chunk.siblings.y));
            {% endfor %}
        }
        {% endif %}
    }
    return totals;
}

// A bucket too large for one workgroup becomes a segment. Smaller ones join in aligned groups of 2^k digits.
fn list_buckets(chunk: Chunk, bucket_start: u32, bucket_size: u32) {
    if thread < RADIX { wg_offsets[thread] = bucket_start; }
    if thread == RADIX - 1u { wg_offsets[RADIX] = bucket_start + bucket_size; }
    start_union();
    workgroupBarrier(); // every bucket's start is stored
    var differing = Key();
    for (var other = chunk.siblings.x + thread; other < chunk.siblings.y; other += THREADS) {
        differing |= load_differences(other);
    }
    let bits_left = bit_length(bits_below(unite(differing), chunk.shift));
    if thread < RADIX && (bits_left > 0u || moves_to_scratch() != 0u) {
        var digits = 1u;
        {% for k in range(1, RADIX_BITS + 1) %}
        if wg_offsets[(thread | {{ 2 ** k - 1 }}u) + 1u] - wg_offsets[thread & ~{{ 2 ** k - 1 }}u] <= job_capacity() { digits = {{ 2 ** k }}u; }
        {% endfor %}
        if bucket_size > job_capacity() {
            push_segment(bucket_start, bucket_size, max(bits_left, RADIX_BITS) - RADIX_BITS);
        } else if thread % digits == 0u && wg_offsets[thread + digits] > bucket_start {
            push_jobs(bucket_start, (wg_offsets[thread + digits] - bucket_start) | (moves_to_scratch() << 31u));
        }
    }
    workgroupBarrier(); // the starts have been read
}

// `cursor` is where the next row with this thread's digit goes. Returns it, moved past this tile.
fn move_tile(first: u32, size: u32, shift: u32, cursor: u32) -> u32 {
    {% set sorted_row = "(thread + #u * THREADS)" %}
    let rounds = {{ digits.rounds_for("size", THREADS) }};
    {{ digits.declare(ITEMS, "key", "Key") }}
    {{ digits.declare(ITEMS, "place") }}
    {{ digits.declare(ITEMS, "value") }}
    {{ digits.each(ITEMS, "key# = load_keys(first + " ~ digits.own_row() ~ ");") }}
    {% set load_values = digits.each(ITEMS, "value# = load_values(first + " ~ digits.own_row() ~ ");") if HAS_VALUES else "" %}
    {{ load_values if option("EARLY", [false]) else "" }}
    {{ (digits.rank_stably if IS_STABLE else digits.rank_loosely)(THREADS, ITEMS, RADIX, "digit_of(key#, shift)", "size") }}
    if thread < RADIX { wg_offsets[thread] = cursor - digit_start; }
    {{ "" if option("EARLY", [false]) else load_values }}
    {% for k in range(KEY_WORDS) %}
    {{ digits.exchange(ITEMS, word("key#", k, KEY_WORDS), sorted_row) }}
    {% endfor %}
    {% if HAS_VALUES %}
    {{ digits.each(ITEMS, "atomicStore(&wg_words[place#], value#);") }}
    workgroupBarrier(); // every value has been sent
    {% endif %}
    {{ digits.each(ITEMS, "
        let row = wg_offsets[digit_of(key#, shift)] + " ~ sorted_row ~ ";
        if " ~ sorted_row ~ " < size {
            store_moved_keys(row, key#);
            " ~ ("store_moved_values(row, atomicLoad(&wg_words[" ~ sorted_row ~ "]));" if HAS_VALUES else "") ~ "
        }
    ") }}
    workgroupBarrier(); // the offsets and values have been read
    return cursor + digit_count;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start() }}
    let share = share_of(chunk_count());
    for (var index = share.x + group.x; index < share.y; index += group_count()) {
        let chunk = chunk_at(index);
        let totals = digit_totals(chunk, index);
        let bucket_start = chunk.segment_start + scan_threads(totals.y).before;
        // The last chunk is the shortest, so it has time for this.
        if index + 1u == chunk.siblings.y { list_buckets(chunk, bucket_start, totals.y); }
        var cursor = bucket_start + totals.x;
        for (var first = chunk.rows.x; first < chunk.rows.y; first += {{ THREADS * ITEMS }}u) {
            cursor = move_tile(first, min(chunk.rows.y - first, {{ THREADS * ITEMS }}u), chunk.shift, cursor);
        }
    }
}
