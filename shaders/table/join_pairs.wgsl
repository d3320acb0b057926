// Pairs a left row with every right row of its key, from the runs of `table/join_runs.wgsl`.
{{ table("starts", "u32") }}
{{ table("ends", "u32") }}
{{ table("values", "u32") }}

const INVALID = 0xFFFFFFFFu;

fn run_length(found: u32, on_a_miss: u32) -> u32 {
    if found == INVALID { return on_a_miss; }
    return load_ends(found) - load_starts(found);
}

fn right_value(found: u32, rank: u32) -> u32 {
    if found == INVALID { return INVALID; }
    return load_values(load_starts(found) + rank);
}
