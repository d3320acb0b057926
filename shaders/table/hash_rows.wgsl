// What follows from the state of a hash table, and from the rows that a lookup matched.
{% from "lib/bisect.wgsl" import bisect %}
{{ table("values", "u32") }}
{{ table("chunks", "vec2u") }}
{{ bisect("chunk_after", "load_chunks(at).x <= key") }}

const INVALID = 0xFFFFFFFFu;

// `state` is that of `table/hash_insert.wgsl`. Its last word is 0 in a table that was never built, which has no empty slot to end a search.
fn is_incomplete(state: vec4u, capacity: u32) -> bool { return state.x > capacity || state.y != 0u || state.w == 0u; }

fn probe_limit(state: vec4u, capacity: u32, max_probes: u32, crowded_probes: u32) -> u32 {
    return select(max_probes, min(max_probes, crowded_probes), state.x > capacity) * min(state.w, 1u);
}

// Each is `count` or 0, by whether two rows of the table have one key.
fn if_repeated(state: vec4u, count: u32) -> u32 { return select(0u, count, state.w > 1u); }
fn if_distinct(state: vec4u, count: u32) -> u32 { return select(count, 0u, state.w > 1u); }
fn sum_of(first: u32, second: u32) -> u32 { return first + second; }

fn is_found(found: u32) -> bool { return found != INVALID; }
fn is_missing(found: u32) -> bool { return found == INVALID; }
fn numbered(found: u32, first: u32) -> u32 { return select(first + found, INVALID, found == INVALID); }

fn listed(found: u32) -> u32 {
    if found == INVALID { return INVALID; }
    return load_values(found);
}

// Each of `chunks` is a first row and that row's value.
fn chunk_value(row: u32) -> u32 {
    let chunk = chunk_after(1u, len_chunks(), row) - 1u;
    return load_chunks(chunk).y + row - load_chunks(chunk).x;
}

// Tallies: two counts of rows, then the total and the longest probe.
fn held_tally(found: u32, probes: u32, row: u32) -> vec4u {
    return vec4u(u32(found == row), u32(found < row), probes, probes);
}

fn lost_tally(found: u32, validity: bool) -> vec4u {
    return vec4u(u32(validity && found == INVALID), u32(!validity), 0u, 0u);
}

fn query_tally(found: u32, probes: u32) -> vec4u {
    return vec4u(u32(found != INVALID), u32(found == INVALID), probes, probes);
}
