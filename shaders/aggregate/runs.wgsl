// Where runs of equal keys start and end.
//
// CPU twin: reference::runs
{% set WORDS = option("WORDS", [1, 5]) %}
{{ window("keys", WORDS) }}
{{ window("starts", "u32") }}
{{ param("runs", "u32") }}
{{ param("end", "u32") }}

fn earlier_key(row: u32) -> {{ words(WORDS) }} {
    return load_keys(row - 1u);
}

fn run_offset(row: u32) -> u32 {
    return select(end(), load_starts(row), row < runs());
}

fn run_length(row: u32) -> u32 {
    return run_offset(row + 1u) - load_starts(row);
}
