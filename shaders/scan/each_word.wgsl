// An operator on rows of several words, from one for each word.
{% set WORDS = option("WORDS", [1, 5]) %}
{% for k in range(WORDS) %}{{ function("combine" ~ k, [1, 1], 1) }}{% endfor %}

fn combine(a: {{ words(WORDS) }}, b: {{ words(WORDS) }}) -> {{ words(WORDS) }} {
    return {{ words(WORDS) }}({% for k in range(WORDS) %}combine{{ k }}({{ word("a", k, WORDS) }}, {{ word("b", k, WORDS) }}), {% endfor %});
}
