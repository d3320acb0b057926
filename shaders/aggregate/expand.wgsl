// Finds the source row of each entry in the exclusive scan of the counts.
//
// Method:   each 32 entries share a mark: the first of them, and two bit planes that count the rows
//           begun at each of the others. Where a count passes 3, entries search between two marks.
// CPU twin: reference::expand
{% from "lib/bisect.wgsl" import bisect %}
{{ table("offsets", "u32") }}
{{ table("marks", "vec4u") }}
{{ bisect("rows_begun", "load_offsets(at) <= key") }}
{# On an H100, 2 and 8 ways were 2% and 1% slower. #}
{{ bisect("all_rows_begun", "load_offsets(at) <= key", 4) }}

// In the lowest plane, at the place of the first entry, which needs no count.
const OVERFLOWED = 1u;

fn mark_from(first: u32) -> vec4u {
    let next = all_rows_begun(0u, len_offsets(), first);
    var planes = vec2u();
    for (var at = next & ~3u; at < len_offsets(); at += 4u) {
        var quad = load4_offsets(at);
        if at + 4u > len_offsets() { quad = array<u32, 4>(load_offsets(at), load_offsets(at + 1u), load_offsets(at + 2u), 0xFFFFFFFFu); }
        {% for k in range(4) %}
        {
            let place = quad[{{ k }}] - first;
            let added = u32((place - 1u < 31u) & (at + {{ k }}u < len_offsets())) << (place % 32u);
            let carried = added & planes.x;
            planes.x |= u32((carried & planes.y) != 0u) * OVERFLOWED;
            planes ^= vec2u(added, carried);
        }
        {% endfor %}
        if (quad[3] >= first + 32u) | ((planes.x & OVERFLOWED) != 0u) { break; }
    }
    return vec4u(next - 1u, first - load_offsets(next - 1u), planes);
}

fn entry_among(first: u32, end: u32, entry: u32) -> vec2u {
    let source = rows_begun(first, end, entry) - 1u;
    return vec2u(source, entry - load_offsets(source));
}

fn has_overflowed(mark: vec4u) -> bool {
    return (mark.z & OVERFLOWED) != 0u;
}

// The entry `place` rows after a mark that has not overflowed.
fn entry_after(mark: vec4u, place: u32) -> vec2u {
    let planes = mark.zw << vec2u(31u - place);
    let starts = planes.x | planes.y;
    let source = mark.x + countOneBits(planes.x) + 2u * countOneBits(planes.y);
    return vec2u(source, select(countLeadingZeros(starts), mark.y + place, starts == 0u));
}

// The rest are maps, for lazy entries.
fn mark(row: u32) -> vec4u {
    return mark_from(row * 32u);
}

fn marked_entry(row: u32) -> vec2u {
    let mark = load_marks(row / 32u);
    var entry = entry_after(mark, row % 32u);
    if has_overflowed(mark) { entry = entry_among(mark.x + 1u, load_marks(row / 32u + 1u).x + 1u, row); }
    return entry;
}

fn lone_entry(row: u32) -> vec2u {
    return entry_among(0u, len_offsets(), row);
}
