// Flags the rows that start a run of equal keys, with one load for each key and one more for each quad.
//
// Use:      it stands for `rows("flags", "u32")`. Set WORDS, and declare the keys as `rows("values", WORDS)`.
//           `earlier_keys` has the key of the row before each.
// CPU twin: reference::runs
{{ rows("earlier_keys", WORDS) }}

fn differ(a: {{ words(WORDS) }}, b: {{ words(WORDS) }}) -> u32 {
    return 0u{% for k in range(WORDS) %} | ({{ word("a", k, WORDS) }} ^ {{ word("b", k, WORDS) }}){% endfor %};
}

fn starts_run(row: u32, key: {{ words(WORDS) }}) -> u32 {
    return differ(load_earlier_keys(row), key) | u32(row == 0u);
}

fn load_flags(row: u32) -> u32 {
    return starts_run(row, load_values(row));
}

fn load4_flags(row: u32) -> array<u32, 4> {
    let keys = load4_values(row);
    return array<u32, 4>(starts_run(row, keys[0]), {% for j in range(3) %}differ(keys[{{ j }}], keys[{{ j + 1 }}]), {% endfor %});
}
