// Moves each segment's rows into the order of one digit, and lists the buckets for what comes next.
//
// Needs:    `counts` from sort/count.wgsl.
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
{% set RADIX = 2 ** RADIX_BITS %}
{% include "sort/workgroup.wgsl" %}
{{ tile(option("JOB_ROWS", [2048])) }}
{{ table("keys", KEY_WORDS) }}
{{ table("values", 1) }}
{{ table("moved_keys", KEY_WORDS) }}
{{ table("moved_values", 1) }}
{{ table("counts", "u32") }}
{% include "sort/counts.wgsl" %}
// The row of `counts` at which the blocks start.
{{ param("first_block", "u32") }}
// The digit of the first bucket. The others follow, and wrap around.
{{ param("first_digit", "u32") }}
{{ param("job_capacity", "u32") }}
{{ param("joined_rows", "u32") }}
{{ param("next_bits", "u32") }}
{{ param("moves_to_scratch", "u32") }}
{{ param("reads_output", "u32") }}
{% set IS_WHOLE = option("IS_WHOLE", [KEY_WORDS == 1]) %}
{{ lists.segment_reader(IS_WHOLE) }}
{{ lists.segment_writer() }}
{{ lists.job_writer("jobs") }}
{{ workgroup_scan("scan_threads", THREADS) }}

// A table ignores a store here.
const NO_ROW = 0xFFFFFFFFu;

var<workgroup> wg_words: array<atomic<u32>, {{ [THREADS * ITEMS, THREADS // 16 * (RADIX + 1) if IS_STABLE else 0] | max }}>;
// For each digit: where its bucket starts; later, what turns a place in the tile into a row.
var<workgroup> wg_offsets: array<u32, {{ RADIX + 1 }}>;

// This thread's bucket in the segment's chunks before `index`, and in all of them. It has a barrier, and
// another must come before `wg_words` is used again.
fn digit_totals(chunk: Chunk, index: u32) -> vec2u {
    {% set PARTS = THREADS // RADIX %}
    // Those before it, and the rest. Each range is some chunks, then whole blocks, then more chunks.
    let first = vec2u(min(chunk.siblings.x, index), index);
    let end = vec2u(index, max(chunk.siblings.y, index));
    let block = (first + BLOCK_CHUNKS - 1u) / BLOCK_CHUNKS;
    let blocks = max(end / BLOCK_CHUNKS, block) - block;
    let head = min(block * BLOCK_CHUNKS, end) - first;
    let saved = blocks * (BLOCK_CHUNKS - 1u);
    let terms = end - first - saved;
    var sums = vec2u();
    for (var next = thread / RADIX; next < max(terms.x, terms.y); next += {{ 4 * PARTS }}u) {
        {% for k in range(4) %}{
            let term = vec2u(next + {{ k * PARTS }}u);
            let row = term + select(select(first + saved, first, term < head), first_block() + block - head, term - head < blocks);
            let at = row * RADIX + (thread + first_digit()) % RADIX;
            sums += select(vec2u(), vec2u(load_counts(at.x), load_counts(at.y)), term < terms);
        }{% endfor %}
    }
    atomicStore(&wg_words[thread], sums.x);
    atomicStore(&wg_words[THREADS + thread], sums.x + sums.y);
    workgroupBarrier(); // every part's sums are stored
    var totals = vec2u();
    if thread < RADIX {
        {% for at in range(0, THREADS, RADIX) %}
        totals += vec2u(atomicLoad(&wg_words[{{ at }}u + thread]), atomicLoad(&wg_words[{{ THREADS + at }}u + thread]));
        {% endfor %}
    }
    return totals;
}

{% if option("JOINS_ANY", [KEY_WORDS == 1]) %}
// If a job starts with this thread's bucket, the bucket after its last, and otherwise 0. Each job takes
// all the buckets that fit. It has barriers.
fn job_end(shift: u32) -> u32 {
    // The tags of sort/finish_spread.wgsl cover a range of 2^25, which later levels never pass.
    let limit = {{ "min(thread + (1u << (25u - min(shift, 25u))), RADIX)" if IS_WHOLE and IS_STABLE else "RADIX" }};
    var end = min(thread + 1u, RADIX);
    for (var step = RADIX / 2u; step > 0u; step /= 2u) {
        if end + step <= limit { end += select(0u, step, wg_offsets[end + step] - wg_offsets[thread] <= joined_rows()); }
    }
    // A word has where a chain of jobs from that digit gets to, and the next whether the chain from 0 comes by.
    var reached = end;
    if thread < RADIX { atomicStore(&wg_words[2u * thread + 1u], u32(thread == 0u)); }
    for (var bit = 0u; bit < RADIX_BITS; bit++) {
        if thread < RADIX { atomicStore(&wg_words[2u * thread], reached); }
        workgroupBarrier(); // each chain is twice as long
        if reached < RADIX {
            atomicOr(&wg_words[2u * reached + 1u], atomicLoad(&wg_words[2u * thread + 1u]));
            reached = atomicLoad(&wg_words[2u * reached]);
        }
        workgroupBarrier(); // and has been read
    }
    return end * atomicLoad(&wg_words[2u * (thread % RADIX) + 1u]);
}
{% else %}
// If a job starts with this thread's bucket, the bucket after its last, and otherwise 0. Buckets join in
// aligned groups of 2^k, so that their keys fill the bins of sort/finish.wgsl.
fn job_end(shift: u32) -> u32 {
    let own = thread % RADIX;
    var digits = 1u;
    {% for k in range(1, RADIX_BITS + 1) %}
    if wg_offsets[(own | {{ 2 ** k - 1 }}u) + 1u] - wg_offsets[own & ~{{ 2 ** k - 1 }}u] <= joined_rows() { digits = {{ 2 ** k }}u; }
    {% endfor %}
    return select(0u, own + digits, own % digits == 0u);
}
{% endif %}

// A bucket too large for one workgroup becomes a segment, and the others jobs.
fn list_buckets(chunk: Chunk, bucket_start: u32, bucket_size: u32) {
    if thread < RADIX { wg_offsets[thread] = bucket_start; }
    if thread == RADIX - 1u { wg_offsets[RADIX] = bucket_start + bucket_size; }
    let bits_left = bit_length(bits_below(differing_in(chunk.siblings), chunk.shift));
    let end = job_end(chunk.shift);
    if thread < RADIX && (bits_left > 0u || moves_to_scratch() != 0u) {
        if bucket_size > job_capacity() {
            push_segment(bucket_start, bucket_size, select(max(bits_left, next_bits()) - next_bits(), ALL_EQUAL, bits_left == 0u));
        } else if wg_offsets[end] > bucket_start {
            push_jobs(bucket_start, (wg_offsets[end] - bucket_start) | (moves_to_scratch() << 31u));
        }
    }
    workgroupBarrier(); // the starts have been read
}

{% set striped_row = "(thread + #u * THREADS)" %}
{% set own_row = digits.stable_row(ITEMS ~ "u") if IS_STABLE else striped_row %}
{% set AHEAD = option("AHEAD", [KEY_WORDS == 1]) %}
// With AHEAD, the next tile's keys arrive during this one's work, since no other workgroup fits beside this.
{% for k in range(ITEMS) %}var<private> next_key{{ k }}: Key; {% endfor %}

fn load_ahead(first: u32) {
    {{ digits.each(ITEMS, "next_key# = load_keys(first + " ~ own_row ~ ");") }}
}

fn destination(key: Key, shift: u32, place: u32, size: u32) -> u32 {
    return select(NO_ROW, wg_offsets[digit_of(key, shift)] + place, place < size);
}

// `cursor` is where the next row with this thread's digit goes. Returns it, moved past this tile.
fn move_tile(first: u32, size: u32, shift: u32, cursor: u32, has_next: bool) -> u32 {
    {{ digits.declare(ITEMS, "key", "Key") }}
    {{ digits.declare(ITEMS, "place") }}
    {% if AHEAD %}
    {{ digits.each(ITEMS, "key# = encoded(next_key#);") }}
    {% else %}
    {{ digits.each(ITEMS, "key# = encoded(load_keys(first + " ~ own_row ~ "));") }}
    {% endif %}
    {% if HAS_VALUES %}{{ digits.declare(ITEMS, "value") }}{% endif %}
    {% if AHEAD and HAS_VALUES %}{{ digits.each(ITEMS, "value# = load_values(first + " ~ own_row ~ ");") }}{% endif %}
    {% if AHEAD and not HAS_VALUES %}if has_next { load_ahead(first + {{ THREADS * ITEMS }}u); }{% endif %}
    {% if IS_STABLE %}
    // Rows past the end come last already, and with the last digit they stay there.
    if size < {{ THREADS * ITEMS }}u { {{ digits.each(ITEMS, "if " ~ own_row ~ " >= size { key# = ~Key(); }") }} }
    {{ digits.rank_stably(THREADS, ITEMS, RADIX, "digit_of(key#, shift)") }}
    {% else %}
    {{ digits.rank_loosely(THREADS, ITEMS, RADIX, "select(RADIX, digit_of(key#, shift), " ~ own_row ~ " < size)") }}
    {% endif %}
    if thread < RADIX { wg_offsets[thread] = cursor - digit_start; }

    {% if KEY_WORDS == 2 %}{{ digits.exchange(ITEMS, "key#[1]", striped_row) }}{% endif %}
    {{ digits.send(ITEMS, word("key#", 0, KEY_WORDS)) }}
    {% if HAS_VALUES and AHEAD %}
    if has_next { load_ahead(first + {{ THREADS * ITEMS }}u); }
    {% elif HAS_VALUES %}
    {{ digits.each(ITEMS, "value# = load_values(first + " ~ own_row ~ ");") }}
    {% endif %}
    workgroupBarrier(); // every key has been sent
    forget(0u);
    {% set sent = "atomicLoad(&wg_words[" ~ striped_row ~ "])" %}
    {{ digits.declare(ITEMS, "row") }}
    // A store is a branch, which no later load is moved above. So four rows are read, and then stored.
    {% for four in range(ITEMS) | batch(4) %}
    {% for k in four %}
    {{ word("key" ~ k, 0, KEY_WORDS) }} = {{ sent | replace("#", k | string) }};
    row{{ k }} = destination(key{{ k }}, shift, thread + {{ k }}u * THREADS, size);
    {% endfor %}
    {% for k in four %}store_moved_keys(row{{ k }}, decoded(key{{ k }})); {% endfor %}
    {% endfor %}
    workgroupBarrier(); // the offsets and the keys have been read
    {% if HAS_VALUES %}
    {{ digits.send(ITEMS, "value#") }}
    workgroupBarrier(); // every value has been sent
    forget(0u);
    {{ digits.each(ITEMS, "value# = " ~ sent ~ ";") }}
    workgroupBarrier(); // and read
    {{ digits.each(ITEMS, "store_moved_values(row#, value#);") }}
    {% endif %}
    return cursor + digit_count;
}

// Whether all of the chunk's segment has one key. It has barriers.
fn is_all_equal(chunk: Chunk, index: u32) -> bool {
    if chunk.shift == ALL_EQUAL { return true; }
    if bit_length(load_differences(index)) > 0u { return false; }
    return bit_length(differing_in(chunk.siblings)) == 0u;
}

fn copy_rows(rows: vec2u) {
    {% set row = "(first + thread + #u * THREADS)" %}
    for (var first = rows.x; first < rows.y; first += {{ THREADS * ITEMS }}u) {
        {{ digits.declare(ITEMS, "key", "Key") }}
        {{ digits.declare(ITEMS, "value") }}
        // This keeps each load from moving into its store's branch.
        var loaded = 0u;
        {{ digits.each(ITEMS, "key# = load_keys" ~ row ~ "; value# = load_values" ~ row ~ "; loaded |= value# | " ~ word("key#", 0, KEY_WORDS) ~ ";") }}
        forget(loaded);
        {{ digits.each(ITEMS, "if " ~ row ~ " < rows.y { store_moved_keys(" ~ row ~ ", key#); store_moved_values(" ~ row ~ ", value#); }") }}
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    start_forgetting(group);
    let share = share_of(chunk_count());
    // A workgroup's chunks are neighbours, so that those of one segment share one start, which costs half a tile.
    let fewest = (share.y - share.x) / group_count();
    let longer = (share.y - share.x) % group_count();
    var next = share.x + group.x * fewest + min(group.x, longer);
    let end = next + fewest + u32(group.x < longer);
    while next < end {
        let index = next;
        let chunk = chunks_at(index, end - index);
        next = clamp(chunk.siblings.y, index + 1u, end);
        // Equal keys are in order, and only have to reach the output.
        if (moves_to_scratch() == 0u || reads_output() != 0u) && is_all_equal(chunk, index) {
            if moves_to_scratch() == 0u { copy_rows(chunk.rows); }
            continue;
        }
        {% if AHEAD %}load_ahead(chunk.rows.x);{% endif %}
        let totals = digit_totals(chunk, index);
        let bucket_start = chunk.segment_start + scan_threads(totals.y).before;
        if next == chunk.siblings.y { list_buckets(chunk, bucket_start, totals.y); }
        var cursor = bucket_start + totals.x;
        {% if IS_WHOLE %}
        if thread < RADIX { wg_offsets[(thread + first_digit()) % RADIX] = cursor; }
        workgroupBarrier(); // each cursor has reached its digit
        cursor = wg_offsets[thread % RADIX];
        {% endif %}
        for (var first = chunk.rows.x; first < chunk.rows.y; first += {{ THREADS * ITEMS }}u) {
            forget(0u);
            cursor = move_tile(first, min(chunk.rows.y - first, {{ THREADS * ITEMS }}u), chunk.shift, cursor, first + {{ THREADS * ITEMS }}u < chunk.rows.y);
        }
    }
}
