// Pairs a left row with every right row of its key, from the runs of `table/join_runs.wgsl`.
{{ table("runs", "vec2u") }}
{{ table("values", "u32") }}

const INVALID = 0xFFFFFFFFu;

// A start and a length.
fn own_run(found: u32, on_a_miss: u32) -> vec2u {
    if found == INVALID { return vec2u(INVALID, on_a_miss); }
    let run = load_runs(found);
    return vec2u(run.x, run.y - run.x);
}

fn right_value(start: u32, rank: u32) -> u32 {
    if start == INVALID { return INVALID; }
    return load_values(start + rank);
}
