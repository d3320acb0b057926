// Where runs of equal keys start and end.
//
// CPU twin: reference::runs
{% set WORDS = option("WORDS", [1, 5]) %}
{{ window("keys", WORDS) }}
{{ window("starts", "u32") }}
{{ param("runs", "u32") }}
{{ param("end", "u32") }}

fn starts_run(row: u32, own: {{ words(WORDS) }}) -> bool {
    let before = load_keys(max(row, 1u) - 1u);
    return (row == 0u){% for k in range(WORDS) %} | ({{ word("own", k, WORDS) }} != {{ word("before", k, WORDS) }}){% endfor %};
}

fn run_offset(row: u32) -> u32 {
    return select(end(), load_starts(row), row < runs());
}

fn run_length(row: u32) -> u32 {
    return run_offset(row + 1u) - load_starts(row);
}
