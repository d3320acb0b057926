{#
Functions over quads: runs of four interleaved pixels, which are the rows of a tensor.

    {% import "lib/pixels.wgsl" as pixels %}
    {{ pixels.splitter("split", "u8", 3, "f32") }}    fn split(quad: vec3u) -> array<vec4<f32>, 3>
    {{ pixels.joiner("join", "u8", 3) }}              fn join(planes: array<vec4<u32>, 3>) -> vec3u

A plane is one channel of the four pixels. A quad of `u8` has a word for each channel, and any other
has four. `u8` elements are `u32` in WGSL, and saturate when they are joined.
#}
{% macro scalar(element) %}{{ "u32" if element == "u8" else element }}{% endmacro %}

{% macro pixel(element, channels) -%}
{% if channels == 1 %}{{ scalar(element) }}{% else %}vec{{ channels }}<{{ scalar(element) }}>{% endif %}
{%- endmacro %}

{% macro splitter(name, element, channels, to) %}
{% set size = channels if element == "u8" else 4 * channels %}
fn {{ name }}(quad: {{ words(size) }}) -> array<vec4<{{ to }}>, {{ channels }}> {
    return array(
    {% for channel in range(channels) %}
        vec4<{{ to }}>(vec4(
        {% for lane in range(4) %}
            {% set k = lane * channels + channel %}
            {% if element == "u8" %}
            extractBits({{ word("quad", k // 4, size) }}, {{ 8 * (k % 4) }}u, 8u),
            {% else %}
            bitcast<{{ element }}>({{ word("quad", k, size) }}),
            {% endif %}
        {% endfor %}
        )),
    {% endfor %}
    );
}
{% endmacro %}

{% macro joiner(name, element, channels) %}
{% set size = channels if element == "u8" else 4 * channels %}
fn {{ name }}(planes: array<vec4<{{ scalar(element) }}>, {{ channels }}>) -> {{ words(size) }} {
    return {{ words(size) }}(
    {% for w in range(size) %}
        {% if element == "u8" %}
        {% for k in range(4 * w, 4 * w + 4) %}
        (min(planes[{{ k % channels }}][{{ k // channels }}], 255u) << {{ 8 * (k % 4) }}u){{ "," if loop.last else " |" }}
        {% endfor %}
        {% else %}
        bitcast<u32>(planes[{{ w % channels }}][{{ w // channels }}]),
        {% endif %}
    {% endfor %}
    );
}
{% endmacro %}

{# `mirror(at, size)` reflects a coordinate about the first and last pixels: `cb|abcd|cb`. #}
{% macro mirror() %}
fn mirror(at: i32, size: u32) -> u32 {
    var folded = u32(abs(at));
    if folded >= size {
        let period = max(2u * size - 2u, 1u);
        folded %= period;
        folded = min(folded, period - folded);
    }
    return folded;
}
{% endmacro %}

{#
Element `at` of the array of words `line`. For `u8` it is that byte and the second after it, each in
16 bits, so that one addition or multiplication serves both.
#}
{% macro term(element, line, at) -%}
{% if element != "u8" %}bitcast<{{ element }}>({{ line }}[{{ at }}])
{%- elif at % 4 < 2 %}(({{ line }}[{{ at // 4 }}] >> {{ at % 4 * 8 }}u) & 0x00FF00FFu)
{%- else %}((({{ line }}[{{ at // 4 }}] >> {{ at % 4 * 8 }}u) | ({{ line }}[{{ at // 4 + 1 }}] << {{ 32 - at % 4 * 8 }}u)) & 0x00FF00FFu)
{%- endif %}
{%- endmacro %}

{# Term `k` of the middle one of three quads, some pixels to the right. A quad of `u8` has two terms for each word. #}
{% macro middle_term(element, channels, line, k, pixels_right) -%}
{{ term(element, line, (4 + pixels_right) * channels + (k // 2 * 4 + k % 2 if element == "u8" else k)) }}
{%- endmacro %}

{# `from_byte(word, next, address)` gives the four bytes at `address`, the first of which is in `word`. #}
{% macro from_byte() %}
fn from_byte(word: u32, next: u32, address: u32) -> u32 {
    // A shift by 32 would be a shift by 0, but this product is 0.
    let shift = address % 4u * 8u;
    return (word >> shift) + next * (2u << (31u - shift));
}
{% endmacro %}
