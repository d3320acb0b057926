// Arithmetic on queries, each of which is 2^`levels` items of work.

// Running totals over the items, each item's own included.
{{ window("ends", "u32") }}

// As a lazy row, the graph can store it when a kernel would bind too many buffers.
fn joined(columns: array<u32, 7>) -> array<u32, 7> { return columns; }

fn query_of(row: u32, levels: u32) -> u32 { return row >> levels; }

fn scaled(count: u32, factor: u32, extra: u32) -> u32 { return count * factor + extra; }

fn offset_of(row: u32, levels: u32) -> u32 {
    return select(load_ends((row << levels) - 1u), 0u, row == 0u);
}

fn total_of(row: u32, levels: u32) -> u32 {
    return load_ends(((row + 1u) << levels) - 1u) - offset_of(row, levels);
}

fn range_of(row: u32) -> vec2u { return vec2u(offset_of(row, 0u), load_ends(row)); }
