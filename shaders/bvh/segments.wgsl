// The trees being built. Their leaf slots are numbered end to end, and a kernel's row is such a slot.
const INVALID = 0xFFFFFFFFu;
const TILE = 256u;

struct Segment {
    first_slot: u32,
    slots: u32,
    first_row: u32,
    rows: u32,
    first_node: u32,
    first_leaf: u32,
    status_row: u32,
}

{{ table("segments", "Segment") }}
{{ param("source_rows", "u32") }}

// The number of the segment that owns `slot`.
fn owner_of(slot: u32) -> u32 {
    var range = vec2u(0u, len_segments());
    while range.y - range.x > 1u {
        let middle = (range.x + range.y) / 2u;
        if load_segments(middle).first_slot <= slot { range.x = middle; } else { range.y = middle; }
    }
    return range.x;
}

fn required_rows(segment: Segment) -> u32 {
    return min(segment.rows, source_rows() - min(segment.first_row, source_rows()));
}

fn stored_rows(segment: Segment) -> u32 {
    return min(required_rows(segment), segment.slots);
}
