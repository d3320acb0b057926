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
            ({{ word("quad", k // 4, size) }} >> {{ 8 * (k % 4) }}u) & 255u,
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

{# One channel of the four pixels `by` to the right of those in `middle`, between `left` and `right`. #}
{% macro shifted(channel, by) -%}
vec4({% for x in range(by + 4, by + 8) %}{{ ["left", "middle", "right"][x // 4] }}[{{ channel }}][{{ x % 4 }}], {% endfor %})
{%- endmacro %}
