// A symmetric separable blur of up to 9 x 9 pixels. `taps` runs outwards from the centre.
//
// Method:   for `u8` the taps of each direction sum to 256, and the result is rounded once. Two sums across
//           share a word. If IS_COARSE the taps sum to 16, and two sums down do too.
// CPU twin: reference::blur
{% import "lib/pixels.wgsl" as pixels %}
{% set ELEMENT = option("ELEMENT", ["u8", "f32"]) %}
{% set CHANNELS = option("CHANNELS", [3]) %}
{% set RIM = option("RIM", [2]) %}
{% set IS_COARSE = option("IS_COARSE", [true, false] if ELEMENT == "u8" else [false]) %}
{% set SUM = pixels.scalar(ELEMENT) %}
{% set WORDS = CHANNELS if ELEMENT == "u8" else 4 * CHANNELS %}
{% set MADE = WORDS %}
{% set TERMS = 2 * WORDS if ELEMENT == "u8" else WORDS %}
{% set IS_SPLIT = ELEMENT == "u8" and not IS_COARSE %}
{{ param("taps", "array<" ~ SUM ~ ", 5>") }}

struct Line { sums: array<{{ SUM }}, {{ TERMS }}> }

fn across(line: array<u32, {{ 3 * WORDS }}>) -> Line {
    let tap = taps();
    {% for k in range(TERMS) %}
    let sum{{ k }} = tap[0] * {{ pixels.middle_term(ELEMENT, CHANNELS, "line", k, 0) }}
        {% for by in range(1, RIM + 1) %}
        + tap[{{ by }}] * ({{ pixels.middle_term(ELEMENT, CHANNELS, "line", k, -by) }} + {{ pixels.middle_term(ELEMENT, CHANNELS, "line", k, by) }})
        {% endfor %};
    {% endfor %}
    return Line(array({% for k in range(TERMS) %}sum{{ k }}, {% endfor %}));
}

{% macro sum_down(k, shift) -%}
tap[0] * (line{{ RIM }}.sums[{{ k }}]{{ shift }})
{%- for by in range(1, RIM + 1) %} + tap[{{ by }}] * ((line{{ RIM - by }}.sums[{{ k }}]{{ shift }}) + (line{{ RIM + by }}.sums[{{ k }}]{{ shift }})){% endfor %}
{%- endmacro %}

fn down({% for k in range(2 * RIM + 1) %}line{{ k }}: Line, {% endfor %}) -> {{ words(WORDS) }} {
    let tap = taps();
    {% for k in range(TERMS) %}
    {% if IS_SPLIT %}
    // The sum of whole words wraps, but less that of the upper halves it is that of the lower ones.
    let upper{{ k }} = 0x8000u + {{ sum_down(k, " >> 16u") }};
    let lower{{ k }} = 0x80008000u + {{ sum_down(k, "") }} - (upper{{ k }} << 16u);
    let sum{{ k }} = (lower{{ k }} >> 16u) | (upper{{ k }} & 0xFF0000u);
    {% else %}
    let sum{{ k }} = {{ "0x00800080u + " if IS_COARSE else "" }}{{ sum_down(k, "") }};
    {% endif %}
    {% endfor %}
    return {{ words(WORDS) }}(
    {% for w in range(WORDS) %}
        {% if IS_SPLIT %}
        sum{{ 2 * w }} + 256u * sum{{ 2 * w + 1 }},
        {% elif IS_COARSE %}
        ((sum{{ 2 * w }} >> 8u) & 0x00FF00FFu) | (sum{{ 2 * w + 1 }} & 0xFF00FF00u),
        {% else %}
        bitcast<u32>(sum{{ w }}),
        {% endif %}
    {% endfor %}
    );
}

{% include "image/stencil.wgsl" %}
