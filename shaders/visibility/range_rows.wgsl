// The two passes over the units of `visibility/ranges.wgsl`: `pack` leaves their flags as bits, and after
// a scan of the bit counts, `list_rows` writes the numbers of the flagged rows.
//
// Method:   a block of 32 threads takes RUNS runs of 32 neighbouring rows, which are a word of bits each.
//           Packing the listed rows in workgroup memory first was 27% slower on an H100.
// CPU twin: reference::compact_ranges
{% set WORDS = option("WORDS", [1, 4]) %}
{% set RUNS = 16 %}
{% set UNITS = RUNS // WORDS %}
{{ rows("units", "vec2u") }}
{{ table("flags", "u32") }}
{{ table("words", "u32") }}
{{ rows("bits", WORDS) }}
{{ rows("places", "u32") }}
{{ list("output", "u32") }}
{{ param("base", "u32") }}
{{ tile(8 * UNITS) }}
{{ uninitialized_workgroup_memory() }}

// Bit k: the flag of this thread's row in run k.
var<workgroup> wg_flags: array<array<u32, 32>, 8>;

fn first_unit(tile: u32, thread: u32) -> u32 {
    return first_row() + (8u * tile + thread / 32u) * {{ UNITS }}u;
}

@compute @workgroup_size(256)
fn pack(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let lane = thread % 32u;
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let first = first_unit(tile, thread);
        {% for u in range(UNITS) %}
        let unit{{ u }} = load_units(min(first + {{ u }}u, end_row() - 1u));
        {% endfor %}
        {% for k in range(RUNS) %}
        let flag{{ k }} = load_flags(unit{{ k // WORDS }}.x + min(lane + {{ 32 * (k % WORDS) }}u, unit{{ k // WORDS }}.y - 1u));
        {% endfor %}
        var own = 0u;
        {% for k in range(RUNS) %}
        own |= select(0u, {{ 2 ** k }}u, (flag{{ k }} != 0u) & (lane + {{ 32 * (k % WORDS) }}u < unit{{ k // WORDS }}.y));
        {% endfor %}
        wg_flags[thread / 32u][lane] = own;
        workgroupBarrier(); // every thread's flags are stored
        var word = 0u;
        {% for k in range(32) %}
        word |= ((wg_flags[thread / 32u][{{ k }}] << (31u - lane)) >> {{ 31 - k }}u) & {{ 2 ** k }}u;
        {% endfor %}
        if lane < {{ RUNS }}u && first + lane / {{ WORDS }}u < end_row() { store_words(first * {{ WORDS }}u + lane, word); }
        workgroupBarrier(); // they have been read
    }
}

@compute @workgroup_size(256)
fn list_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let lane = thread % 32u;
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        // Past the end it lists the last unit again, which changes nothing.
        {% for u in range(UNITS) %}
        let unit{{ u }} = min(first_unit(tile, thread) + {{ u }}u, end_row() - 1u);
        let row{{ u }} = base() + load_units(unit{{ u }}).x + lane;
        let bits{{ u }} = load_bits(unit{{ u }});
        var place{{ u }} = load_places(unit{{ u }});
        {% endfor %}
        {% for k in range(RUNS) %}
        {
            {% set u = k // WORDS %}
            let word = {{ word("bits" ~ u, k % WORDS, WORDS) }};
            let place = place{{ u }} + countOneBits(word & ((1u << lane) - 1u));
            store_output(select(0xFFFFFFFFu, place, (word & (1u << lane)) != 0u), row{{ u }} + {{ 32 * (k % WORDS) }}u);
            place{{ u }} += countOneBits(word);
        }
        {% endfor %}
    }
}
