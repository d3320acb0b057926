// One quad of a resized image. The host lists where each column and line samples the source.
//
// CPU twin: reference::resize
{% import "lib/pixels.wgsl" as pixels %}
{% set ELEMENT = option("ELEMENT", ["u8", "f32"]) %}
{% set CHANNELS = option("CHANNELS", [3]) %}
{% set BILINEAR = option("BILINEAR", [true, false]) %}
{% set WORDS = CHANNELS if ELEMENT == "u8" else 4 * CHANNELS %}
{# The nearest pixel is moved as bits. #}
{% set HELD = ELEMENT if BILINEAR or ELEMENT == "u8" else "u32" %}
{% set VALUE = "f32" if BILINEAR else "u32" %}
// `weight` is the share of the pixel after `first`.
struct Sample { first: u32, weight: f32 }
{{ window("source", WORDS) }}
{{ table("columns", "Sample") }}
{{ table("lines", "Sample") }}
{{ pixels.joiner("join", HELD, CHANNELS) }}

{% if ELEMENT == "u8" %}
fn pixel(line_start: u32, x: u32) -> vec4<{{ VALUE }}> {
    let quad = load_source(line_start + x / 4u);
    // The pixel is brought to the low end of a word before it is taken apart.
    {% for lane in range(4) %}
    {% set k = lane * CHANNELS // 4 %}
    {% set skipped = lane * CHANNELS % 4 %}
    let lane{{ lane }} = ({{ word("quad", k, WORDS) }} >> {{ 8 * skipped }}u)
        {%- if skipped + CHANNELS > 4 %} | ({{ word("quad", k + 1, WORDS) }} << {{ 32 - 8 * skipped }}u){% endif %};
    {% endfor %}
    let bytes = select(select(lane0, lane1, (x & 1u) != 0u), select(lane2, lane3, (x & 1u) != 0u), (x & 2u) != 0u);
    return vec4<{{ VALUE }}>((vec4(bytes) >> vec4(0u, 8u, 16u, 24u)) & vec4(255u));
}
{% else %}
{{ pixels.splitter("split", HELD, CHANNELS, VALUE) }}

fn pixel(line_start: u32, x: u32) -> vec4<{{ VALUE }}> {
    let planes = split(load_source(line_start + x / 4u));
    return vec4({% for c in range(4) %}planes[{{ c % CHANNELS }}][x % 4u], {% endfor %});
}
{% endif %}

fn map(row: u32, source_quads: u32, source_height: u32) -> {{ words(WORDS) }} {
    let line_quads = (len_columns() + 3u) / 4u;
    let line = row / line_quads;
    let y = load_lines(line % len_lines());
    let upper = (line / len_lines() * source_height + y.first) * source_quads;
    let lower = upper + select(0u, source_quads, y.weight > 0.0);
    var planes: array<vec4<{{ pixels.scalar(HELD) }}>, {{ CHANNELS }}>;
    {% for lane in range(4) %}
    {
        let x = load_columns(row % line_quads * 4u + {{ lane }}u);
        {% if BILINEAR %}
        let next = x.first + u32(x.weight > 0.0);
        let value = mix(
            mix(pixel(upper, x.first), pixel(upper, next), x.weight),
            mix(pixel(lower, x.first), pixel(lower, next), x.weight),
            y.weight,
        );
        {% else %}
        let value = pixel(upper, x.first);
        {% endif %}
        {% for c in range(CHANNELS) %}
        planes[{{ c }}][{{ lane }}] = {% if BILINEAR and ELEMENT == "u8" %}u32(value[{{ c }}] + 0.5){% else %}value[{{ c }}]{% endif %};
        {% endfor %}
    }
    {% endfor %}
    return join(planes);
}
