{#
Binary search, for any test that holds for some first positions and for none after them.

    {% from "lib/bisect.wgsl" import bisect %}
    {{ bisect("lower_bound", "load_keys(at) < key") }}

This declares `fn NAME(first: u32, end: u32, key: u32) -> u32`: the first position `at` from `first`
where the test fails, or `end`. Whatever the data, it ends within 32 steps and stays in that range.

With `ways` at 8, say, each step makes seven tests at once. That is for searches too few to hide the time of a load.
#}
{% macro bisect(name, test, ways=2) %}
fn {{ name }}(first: u32, end: u32, key: u32) -> u32 {
    var low = first;
    var high = end;
    {% if ways > 2 %}
    while high - low >= {{ ways }}u && low < high {
        let step = (high - low) / {{ ways }}u;
        var held = 0u;
        {% for k in range(1, ways) %}{ let at = low + {{ k }}u * step - 1u; held += u32({{ test }}); } {% endfor %}
        low += held * step;
        if held < {{ ways - 1 }}u { high = low + step - 1u; }
    }
    {% endif %}
    while low < high {
        let at = low + (high - low) / 2u;
        let holds = {{ test }};
        low = select(low, at + 1u, holds);
        high = select(at, high, holds);
    }
    return low;
}
{% endmacro %}
