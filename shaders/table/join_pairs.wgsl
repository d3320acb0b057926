// Pairs a left row with every right row of its key, from the runs of `table/join_runs.wgsl`.
{{ table("runs", "vec2u") }}
{{ table("starts", "u32") }}
{{ table("values", "u32") }}
{{ table("left_ids", "u32") }}

const INVALID = 0xFFFFFFFFu;

// A start and a length.
fn own_run(found: u32, on_a_miss: u32) -> vec2u {
    if found == INVALID { return vec2u(INVALID, on_a_miss); }
    let run = load_runs(found);
    return vec2u(run.x, run.y - run.x);
}

// `entry` is a left row, and which of its matches this is.
fn pair(entry: vec2u, first_left: u32) -> vec2u {
    let start = load_starts(entry.x);
    var right = INVALID;
    if start != INVALID { right = load_values(start + entry.y); }
    return vec2u({{ "load_left_ids(entry.x)" if option("HAS_IDS", [false, true]) else "entry.x" }} + first_left, right);
}
