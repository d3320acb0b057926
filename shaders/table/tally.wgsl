// Saturating sums. With several words, the last is a maximum instead.
{% set WORDS = option("WORDS", [1, 4]) %}
alias Tally = {{ words(WORDS) }};

fn combine(a: Tally, b: Tally) -> Tally {
    return Tally(
        {% for k in range(WORDS) %}
        {% set x = word("a", k, WORDS) %}
        {% set y = word("b", k, WORDS) %}
        {% if k > 0 and loop.last %}max({{ x }}, {{ y }}){% else %}{{ x }} + min({{ y }}, ~{{ x }}){% endif %},
        {% endfor %}
    );
}
