// Applies the function `map` of the file BODY to each pixel of a quad, or to each element.
{% import "lib/pixels.wgsl" as pixels %}
{% set BODY = option("BODY", ["image/color.wgsl", "image/normalize.wgsl", "image/threshold.wgsl"]) %}
{% set PER_PIXEL = option("PER_PIXEL", [BODY != "image/threshold.wgsl"]) %}
{% set IN = option("IN", ["u8", "f32"]) %}
{% set IN_CHANNELS = option("IN_CHANNELS", [3]) %}
{% set OUT = option("OUT", ["f32" if BODY == "image/normalize.wgsl" else IN]) %}
{% set OUT_CHANNELS = option("OUT_CHANNELS", [1, 4] if BODY == "image/color.wgsl" else [IN_CHANNELS]) %}
{# The block keeps the body's variables from replacing these. #}
{% with %}{% include BODY %}{% endwith %}

{{ pixels.splitter("quad_split", IN, IN_CHANNELS, pixels.scalar(IN)) }}
{{ pixels.joiner("quad_join", OUT, OUT_CHANNELS) }}

fn quad_map(quad_words: {{ words(IN_CHANNELS * (1 if IN == "u8" else 4)) }}) -> {{ words(OUT_CHANNELS * (1 if OUT == "u8" else 4)) }} {
    let quad_planes = quad_split(quad_words);
    {% for lane in range(4) if PER_PIXEL %}
    let quad_pixel{{ lane }}: {{ pixels.pixel(OUT, OUT_CHANNELS) }} = map({{ pixels.pixel(IN, IN_CHANNELS) }}(
        {% for channel in range(IN_CHANNELS) %}quad_planes[{{ channel }}][{{ lane }}], {% endfor %}));
    {% endfor %}
    return quad_join(array(
    {% for channel in range(OUT_CHANNELS) %}
        vec4<{{ pixels.scalar(OUT) }}>(
        {% for lane in range(4) %}
            {% if not PER_PIXEL %}map(quad_planes[{{ channel }}][{{ lane }}]),
            {% elif OUT_CHANNELS == 1 %}quad_pixel{{ lane }},
            {% else %}quad_pixel{{ lane }}[{{ channel }}],{% endif %}
        {% endfor %}
        ),
    {% endfor %}
    ));
}

{% if option("HAS_EARLIER", [false]) %}
{# The same after earlier steps, which take quads of FIRST_WORDS. #}
{{ function("quad_earlier", [FIRST_WORDS], IN_CHANNELS * (1 if IN == "u8" else 4)) }}

fn quad_map_later(quad_words: {{ words(FIRST_WORDS) }}) -> {{ words(OUT_CHANNELS * (1 if OUT == "u8" else 4)) }} {
    return quad_map(quad_earlier(quad_words));
}
{% endif %}
