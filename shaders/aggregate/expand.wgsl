// Finds the source row of each entry in the exclusive scan of the counts.
//
// Method:   each 32 entries share a mark: the first of them, and two bit planes that count the rows
//           begun at each of the others. Where a count passes 3, entries search between two marks.
// CPU twin: reference::expand
{% from "lib/bisect.wgsl" import bisect %}
{{ table("offsets", "u32") }}
{{ table("marks", "vec4u") }}
{{ bisect("rows_begun", "load_offsets(at) <= key") }}

// In the lowest plane, at the place of the first entry, which needs no count.
const OVERFLOWED = 1u;

fn mark(row: u32) -> vec4u {
    let first = row * 32u;
    let next = rows_begun(0u, len_offsets(), first);
    var planes = vec2u();
    for (var at = next; at < len_offsets(); at += 4u) {
        {% for k in range(4) %}let place{{ k }} = load_offsets(at + {{ k }}u) - first; {% endfor %}
        {% for k in range(4) %}
        {
            let added = u32((place{{ k }} < 32u) & (at + {{ k }}u < len_offsets())) << (place{{ k }} % 32u);
            let carried = added & planes.x;
            planes.x |= u32((carried & planes.y) != 0u) * OVERFLOWED;
            planes ^= vec2u(added, carried);
        }
        {% endfor %}
        if place3 >= 32u || (planes.x & OVERFLOWED) != 0u { break; }
    }
    return vec4u(next - 1u, first - load_offsets(next - 1u), planes);
}

fn entry_among(first: u32, end: u32, entry: u32) -> vec2u {
    let source = rows_begun(first, end, entry) - 1u;
    return vec2u(source, entry - load_offsets(source));
}

fn marked_entry(row: u32) -> vec2u {
    let mark = load_marks(row / 32u);
    let planes = mark.zw << vec2u(31u - row % 32u);
    let starts = planes.x | planes.y;
    let source = mark.x + countOneBits(planes.x) + 2u * countOneBits(planes.y);
    var entry = vec2u(source, select(countLeadingZeros(starts), mark.y + row % 32u, starts == 0u));
    if (mark.z & OVERFLOWED) != 0u { entry = entry_among(mark.x + 1u, load_marks(row / 32u + 1u).x + 1u, row); }
    return entry;
}

fn lone_entry(row: u32) -> vec2u {
    return entry_among(0u, len_offsets(), row);
}
