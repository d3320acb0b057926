// The two passes over the units of `visibility/ranges.wgsl`: `pack` leaves their flags as bits, and after
// a scan of the bit counts, `list_rows` writes the numbers of the flagged rows.
//
// Method:   in `pack`, a block of 32 threads takes RUNS runs of 32 neighbouring rows, and transposes their
//           flags into a word for each run. In `list_rows`, a thread unpacks half a word into workgroup
//           memory, so that neighbouring threads then write neighbouring results.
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
var<workgroup> wg_rows: array<u32, {{ 256 * RUNS }}>;

@compute @workgroup_size(256)
fn pack(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let lane = thread % 32u;
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let first = first_row() + (8u * tile + thread / 32u) * {{ UNITS }}u;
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

// The flagged rows before half-word `half` of a unit.
fn flagged_before(bits: {{ words(WORDS) }}, half: u32) -> u32 {
    var flagged = 0u;
    {% for k in range(WORDS) %}
    flagged += countOneBits({{ word("bits", k, WORDS) }} & select(select(0u, 0xFFFFu, half == {{ 2 * k + 1 }}u), 0xFFFFFFFFu, half > {{ 2 * k + 1 }}u));
    {% endfor %}
    return flagged;
}

@compute @workgroup_size(256)
fn list_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let half = thread % {{ 2 * WORDS }}u;
    for (var tile = group.x; tile < tile_count(); tile += group_count()) {
        let first = first_row() + tile * {{ 8 * UNITS }}u;
        let last = min(first + {{ 8 * UNITS }}u, end_row()) - 1u;
        let start = load_places(first);
        let count = load_places(last) + flagged_before(load_bits(last), {{ 2 * WORDS }}u) - start;
        let unit = min(first + thread / {{ 2 * WORDS }}u, last);
        let row = base() + load_units(unit).x + 16u * half;
        let bits = load_bits(unit);
        let own = {{ "bits" if WORDS == 1 else "bits[half / 2u]" }} >> (16u * (half % 2u));
        var place = load_places(unit) + flagged_before(bits, half) - start;
        if first + thread / {{ 2 * WORDS }}u <= last {
            {% for k in range(16) %}
            if (own & {{ 2 ** k }}u) != 0u { wg_rows[place] = row + {{ k }}u; place++; }
            {% endfor %}
        }
        workgroupBarrier(); // the tile's rows are packed
        for (var at = thread; at < count; at += 1024u) {
            {% for k in range(4) %}
            if at + {{ 256 * k }}u < count { store_output(start + at + {{ 256 * k }}u, wg_rows[at + {{ 256 * k }}u]); }
            {% endfor %}
        }
        workgroupBarrier(); // they have been read
    }
}
