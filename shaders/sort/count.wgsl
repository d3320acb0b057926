// Counts each chunk's digits, and finds the bits in which its keys differ from its segment's first.
//
// Needs:    this level's block totals zeroed; "guess" does that for all levels. It empties the lists that
//           this level's partition fills.
// Sharing:  workgroups add to the block totals with atomics.
// Method:   if all keys agree in their top bits, a lower digit saves a level. With the ROLE "guess", a
//           sample says where the digit is. "check" then sees what all keys said, and counts again if the
//           guess was wrong. Each leaves the digit's place in `chosen_shift`.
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
{{ table("chosen_shift", "u32") }}
{{ lists.segment_reader(option("IS_WHOLE", [false, true])) }}

var<workgroup> wg_counts: array<atomic<u32>, RADIX>;

fn shift_for(differing: Key) -> u32 {
    return max(bit_length(differing), RADIX_BITS) - RADIX_BITS;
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
    start_union();
    workgroupBarrier(); // the union is empty
    let sample = thread % 128u * (len_keys() / 128u);
    let shift = shift_for(unite(encoded(load_keys(sample)) ^ encoded(load_keys(max(len_keys(), 1u) - 1u))));
    {% elif ROLE == "check" %}
    let shift = shift_for(differing_in(vec2u(0u, chunk_count())));
    {% endif %}
    {% if ROLE != "count" %}
    if is_leader && thread == 0u { store_chosen_shift(0u, shift); }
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
        workgroupBarrier(); // the counts are zero

        let first_key = encoded(load_keys(chunk.segment_start));
        let last_key = encoded(load_keys(chunk.rows.y - 1u));
        var differing = Key();
        for (var first = chunk.rows.x; first < chunk.rows.y; first += {{ ITEMS }}u * THREADS) {
            let row = first + thread;
            {% for k in range(ITEMS) %}let key{{ k }} = encoded(load_keys(min(row + {{ k }}u * THREADS, chunk.rows.y - 1u))); {% endfor %}
            {% for k in range(ITEMS) %}differing |= key{{ k }} ^ first_key; {% endfor %}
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
    }
}
