{#
Forward transforms of 2 to 32 values in registers.

`declare(radices)` gives `dftN(array<vec2f, N>) -> array<vec2f, N>` for each radix, in natural order.
It needs `field/complex.wgsl`. Sines and cosines here are constant expressions, which the shader's
compiler evaluates on the CPU.
#}
{% macro angle(turns, of) %}{{ 6.283185307179586 * (turns % of) / of }}{% endmacro %}

{# `value` times exp(-2 pi i turns / of). #}
{% macro turned(value, turns, of) -%}
{% if turns == 0 %}{{ value }}
{%- elif 4 * turns == of %}times_minus_i({{ value }})
{%- elif 2 * turns == of %}-{{ value }}
{%- else %}times({{ value }}, vec2f(cos({{ angle(turns, of) }}), -sin({{ angle(turns, of) }})))
{%- endif %}
{%- endmacro %}

{# Values at equal distances from both ends share their cosines and sines. #}
{% macro odd_prime(n) %}
    {% set half = range(1, (n + 1) // 2) %}
    {% for j in half %}
    let sum{{ j }} = v[{{ j }}] + v[{{ n - j }}];
    let difference{{ j }} = times_minus_i(v[{{ j }}] - v[{{ n - j }}]);
    {% endfor %}
    {% for k in half %}
    let even{{ k }} = v[0]{% for j in half %} + sum{{ j }} * cos({{ angle(j * k, n) }}){% endfor %};
    let odd{{ k }} = {% for j in half %}{{ "" if loop.first else " + " }}difference{{ j }} * sin({{ angle(j * k, n) }}){% endfor %};
    {% endfor %}
    return array(
        v[0]{% for j in half %} + sum{{ j }}{% endfor %},
        {% for k in half %}even{{ k }} + odd{{ k }}, {% endfor %}
        {% for k in half %}even{{ (n + 1) // 2 - k }} - odd{{ (n + 1) // 2 - k }}, {% endfor %}
    );
{% endmacro %}

{# One Cooley-Tukey step. #}
{% macro composite(a, b) %}
    {% for j in range(b) %}
    let inner{{ j }} = dft{{ a }}(array({% for i in range(a) %}v[{{ i * b + j }}], {% endfor %}));
    {% endfor %}
    {% for k in range(a) %}
    let outer{{ k }} = dft{{ b }}(array({% for j in range(b) %}{{ turned("inner" ~ j ~ "[" ~ k ~ "]", j * k, a * b) }}, {% endfor %}));
    {% endfor %}
    return array({% for k in range(a * b) %}outer{{ k % a }}[{{ k // a }}], {% endfor %});
{% endmacro %}

{% macro declare(radices) %}
{% for n in range(2, 33) %}
{% set wanted = namespace(by_any=false) %}
{% for radix in radices if radix % n == 0 %}{% set wanted.by_any = true %}{% endfor %}
{% if wanted.by_any %}
fn dft{{ n }}(v: array<vec2f, {{ n }}>) -> array<vec2f, {{ n }}> {
    {% set factor = 4 if n % 4 == 0 and n > 4 else 2 if n % 2 == 0 else 3 if n % 3 == 0 else 5 if n % 5 == 0 else n %}
    {% if n == 2 %}
    return array(v[0] + v[1], v[0] - v[1]);
    {% elif factor == n %}
    {{ odd_prime(n) }}
    {% else %}
    {{ composite(factor, n // factor) }}
    {% endif %}
}
{% endif %}
{% endfor %}
{% endmacro %}
