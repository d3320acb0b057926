// The row of `source` that an index names, or `fill` if there is none.
//
// CPU twin: reference::gather
{% set WORDS = option("WORDS", [1, 5]) %}
{{ table("source", WORDS) }}
{{ param("fill", WORDS) }}

fn map(index: u32) -> {{ words(WORDS) }} {
    // A table's load is safe at any index, and loading first keeps it out of a branch.
    var found = load_source(index);
    if index >= len_source() { found = fill(); }
    return found;
}
