// Counts each chunk's digits, and finds the bits in which its keys differ from its segment's first.
//
// Needs:    this level's block totals zeroed; "guess" does that for all levels. It empties the lists that
//           this level's partition fills.
// Sharing:  workgroups add to the block totals with atomics.
// Method:   the first digit is the lowest that takes no more values, from the least key to the greatest,
//           than there are buckets. They may wrap around, so keys on both sides of a power of two spread too.
//           With the ROLE "guess", a sample says where that digit is. "check" then sees what all keys said,
//           and counts again if the guess was wrong. Each leaves the place and the least key's digit in `chosen`.
{% import "lib/thread.wgsl" as threads %}
{% import "sort/lists.wgsl" as lists %}
{% set THREADS = option("THREADS", [256]) %}
{% set ITEMS = option("ITEMS", [4]) %}
{% set RADIX_BITS = option("RADIX_BITS", [7]) %}
{% set KEY_WORDS = option("KEY_WORDS", [1, 2]) %}
{% include "sort/workgroup.wgsl" %}
{{ tile(option("JOB_ROWS", [2048])) }}
{{ table("keys", KEY_WORDS) }}
{% set ROLE = option("ROLE", ["count", "guess", "check"]) %}
{{ table("counts", "u32") }}
{{ atomics("blocks") }}
{% include "sort/counts.wgsl" %}
{{ table("next", "u32") }}
{{ table("jobs", "u32") }}
{{ table("hard_jobs", "u32") }}
{{ table("chosen", "u32") }}
{{ table("extents", KEY_WORDS) }}
{{ lists.segment_reader(option("IS_WHOLE", [false, true])) }}

var<workgroup> wg_counts: array<atomic<u32>, RADIX>;

fn shift_for(extent: Extent) -> u32 {
    let shift = max(bit_length(minus(extent.greatest, extent.least)), RADIX_BITS) - RADIX_BITS;
    return shift + u32(bits_from(extent.greatest, shift) - bits_from(extent.least, shift) >= RADIX);
}

fn add_to_block(chunk: u32, count: u32) {
    atomic_add_blocks(chunk / BLOCK_CHUNKS * RADIX + thread % RADIX, count);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, {{ threads.builtins() }}) {
    {{ threads.start(THREADS) }}
    let is_leader = is_first_piece() && group.x == 0u;
    {% if ROLE == "guess" %}
    if is_first_piece() {
        for (var at = group.x * THREADS + thread; at < len_blocks(); at += group_count() * THREADS) { store_blocks(at, 0u); }
    }
    {% endif %}
    {% if ROLE != "count" %}
    start_extent();
    workgroupBarrier(); // the extent is empty
    var own = NO_EXTENT;
    {% if ROLE == "guess" %}
    let last_row = max(len_keys(), 1u) - 1u;
    let sample = encoded(load_keys(select(thread % 128u * (last_row / 127u), last_row, thread == 127u)));
    own = widened(own, sample, sample);
    {% else %}
    for (var chunk = thread; chunk < chunk_count(); chunk += THREADS) {
        own = widened(own, load_extents(2u * chunk), load_extents(2u * chunk + 1u));
    }
    {% endif %}
    let extent = extent_of(own);
    // With no keys the extent is reversed, and any digit will do.
    let shift = shift_for(extent);
    if is_leader && thread < 2u { store_chosen(thread, select(shift, digit_of(extent.least, shift), thread == 1u)); }
    {% endif %}
    {% if ROLE != "check" %}
    if is_leader && thread < 2u {
        store_next(thread, 0u);
        store_jobs(thread, 0u);
        store_hard_jobs(thread, 0u);
    }
    {% endif %}
    let share = share_of(chunk_count());
    {% if ROLE == "check" %}
    if shift == segment_of(0u).z {
        for (var at = share.x * RADIX + group.x * THREADS + thread; at < share.y * RADIX; at += group_count() * THREADS) {
            add_to_block(at / RADIX, load_counts(at));
        }
        return;
    }
    {% endif %}
    for (var index = share.x + group.x; index < share.y; index += group_count()) {
        let chunk = chunks_at(index, 1u);
        {% if ROLE == "count" %}
        let shift = chunk.shift;
        // Nothing reads its counts.
        if shift == ALL_EQUAL { continue; }
        {% endif %}
        if thread < RADIX { atomicStore(&wg_counts[thread], 0u); }
        start_union();
        {% if ROLE == "guess" %}start_extent();{% endif %}
        workgroupBarrier(); // the counts are zero

        let first_key = encoded(load_keys(chunk.segment_start));
        let last_key = encoded(load_keys(chunk.rows.y - 1u));
        var differing = Key();
        var seen = NO_EXTENT;
        for (var first = chunk.rows.x; first < chunk.rows.y; first += {{ ITEMS }}u * THREADS) {
            let row = first + thread;
            {% for k in range(ITEMS) %}let key{{ k }} = encoded(load_keys(min(row + {{ k }}u * THREADS, chunk.rows.y - 1u))); {% endfor %}
            {% for k in range(ITEMS) %}differing |= key{{ k }} ^ first_key; seen = widened(seen, key{{ k }}, key{{ k }}); {% endfor %}
            {% for k in range(ITEMS) %}atomicAdd(&wg_counts[digit_of(key{{ k }}, shift)], 1u); {% endfor %}
        }
        // Past the end, threads counted the last key again.
        if thread == 0u {
            let repeats = {{ ITEMS }}u * THREADS - 1u - (chunk.rows.y - chunk.rows.x + {{ ITEMS }}u * THREADS - 1u) % ({{ ITEMS }}u * THREADS);
            atomicSub(&wg_counts[digit_of(last_key, shift)], repeats);
        }
        differing = unite(differing);
        if thread < RADIX {
            let count = atomicLoad(&wg_counts[thread]);
            store_counts(index * RADIX + thread, count);
            {% if ROLE != "guess" %}add_to_block(index, count);{% endif %}
        }
        {% if ROLE != "check" %}if thread == 0u { store_differences(index, differing); }{% endif %}
        {% if ROLE == "guess" %}
        seen = extent_of(seen);
        if thread < 2u { store_extents(2u * index + thread, select(seen.least, seen.greatest, thread == 1u)); }
        {% endif %}
    }
}
