// Each word of the output of a byte range gather, and where each range ends.
//
// Method:   a mark for every SPACING words says how many ranges start at or before it, so a word
//           searches only the few between two marks.
// CPU twin: reference::gather_bytes
{% from "lib/bisect.wgsl" import bisect %}
{% from "table/bytes.wgsl" import byte_reader %}
{{ table("source", "u32") }}
{{ table("source_offsets", "u32") }}
{{ table("lengths", "u32") }}
{{ table("output_offsets", "u32") }}
{{ window("marks", "u32") }}
{{ param("source_bytes", "u32") }}
{{ param("capacity_bytes", "u32") }}
{{ byte_reader("source") }}
{{ bisect("range_after", "load_output_offsets(at) <= key") }}

const SPACING = {{ option("SPACING", [32]) }}u;

fn mark(row: u32) -> u32 {
    return range_after(1u, len_output_offsets(), select(4u * SPACING * row, 0xFFFFFFFFu, row >= 0x40000000u / SPACING));
}

fn start_of(range: u32) -> u32 {
    return select(0xFFFFFFFFu, load_output_offsets(range), range < len_output_offsets());
}

fn output_word(row: u32) -> u32 {
    let ranges = len_output_offsets();
    if ranges == 0u { return 0u; }
    let end = min(4u, capacity_bytes() - 4u * row);
    let marks = vec2u(load_marks(row / SPACING), load_marks(row / SPACING + 1u));
    var range = range_after(marks.x, marks.y, 4u * row) - 1u;
    var start = load_output_offsets(range);
    var result = 0u;
    // Each turn takes the bytes of this word up to the next range's start.
    for (var k = min(start - min(4u * row, start), 4u); k < end;) {
        let at = 4u * row + k;
        var next = start_of(range + 1u);
        if next <= at {
            // The range is empty, and so may many more be.
            range = range_after(range + 1u, marks.y, at) - 1u;
            start = load_output_offsets(range);
            next = start_of(range + 1u);
        }
        let into = at - start;
        let run = clamp(next - at, 1u, end - k);
        let first = load_source_offsets(range);
        let length = min(load_lengths(range), source_bytes() - min(first, source_bytes()));
        let taken = min(run, length - min(into, length));
        if taken > 0u { result |= source_run(first + into, taken) << (8u * k); }
        k += run;
        range++;
        start = next;
    }
    return result;
}

fn range_end(offset: u32, length: u32) -> u32 {
    return select(offset + min(length, ~offset), 0u, length == 0u);
}

fn overflow(required: u32) -> bool { return required > capacity_bytes(); }
