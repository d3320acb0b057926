// `value` where the mask is true, and `otherwise` elsewhere.
{% set WORDS = option("WORDS", [1, 5]) %}
{{ param("otherwise", WORDS) }}

fn map(value: {{ words(WORDS) }}, mask: bool) -> {{ words(WORDS) }} {
    if mask { return value; }
    return otherwise();
}
