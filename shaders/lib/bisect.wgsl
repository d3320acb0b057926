{#
Binary search, for any test that holds for some first positions and for none after them.

    {% from "lib/bisect.wgsl" import bisect %}
    {{ bisect("lower_bound", "load_keys(at) < key") }}

This declares `fn NAME(first: u32, end: u32, key: u32) -> u32`: the first position `at` from `first`
where the test fails, or `end`. Whatever the data, it ends within 32 steps and stays in that range.
#}
{% macro bisect(name, test) %}
fn {{ name }}(first: u32, end: u32, key: u32) -> u32 {
    var low = first;
    var high = end;
    while low < high {
        let at = low + (high - low) / 2u;
        let holds = {{ test }};
        low = select(low, at + 1u, holds);
        high = select(at, high, holds);
    }
    return low;
}
{% endmacro %}
