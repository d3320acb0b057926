// One direction of a separable blur of any size: first down, and then across.
//
// Method:   between the two, a quad of `u8` is two words for each of its own, with the 16-bit sums of
//           its even and its odd bytes. The taps sum to 256, so two such sums can share one multiply.
// CPU twin: reference::blur
{% import "lib/pixels.wgsl" as pixels %}
{% set ELEMENT = option("ELEMENT", ["u8", "f32"]) %}
{% set CHANNELS = option("CHANNELS", [3]) %}
{% set DOWN = option("DOWN", [false, true]) %}
{% set SUM = pixels.scalar(ELEMENT) %}
{% set WORDS = CHANNELS if ELEMENT == "u8" else 4 * CHANNELS %}
{% set SUMS = 2 * CHANNELS if ELEMENT == "u8" else WORDS %}
{{ window("source", WORDS if DOWN else SUMS) }}
{# They run outwards from the centre. #}
{{ table("taps", SUM) }}
{{ pixels.mirror() }}

{% if DOWN %}
{% macro term(quad, k) -%}
{% if ELEMENT == "u8" -%}
(({{ word(quad, k // 2, WORDS) }} >> {{ k % 2 * 8 }}u) & 0x00FF00FFu)
{%- else -%}
bitcast<f32>({{ word(quad, k, WORDS) }})
{%- endif %}
{%- endmacro %}

fn map(row: u32, width: u32, height: u32) -> {{ words(SUMS) }} {
    let line_quads = (width + 3u) / 4u;
    let y = row / line_quads % height;
    let top = row - y * line_quads;
    let middle = load_source(row);
    {% for k in range(SUMS) %}
    var sum{{ k }} = load_taps(0u) * {{ term("middle", k) }};
    {% endfor %}
    for (var by = 1u; by < len_taps(); by++) {
        let above = load_source(top + mirror(i32(y - by), height) * line_quads);
        let below = load_source(top + mirror(i32(y + by), height) * line_quads);
        let tap = load_taps(by);
        {% for k in range(SUMS) %}
        sum{{ k }} += tap * ({{ term("above", k) }} + {{ term("below", k) }});
        {% endfor %}
    }
    return {{ words(SUMS) }}({% for k in range(SUMS) %}bitcast<u32>(sum{{ k }}), {% endfor %});
}
{% else %}
{{ pixels.joiner("join", ELEMENT, CHANNELS) }}

alias Planes = array<vec4<{{ SUM }}>, {{ CHANNELS }}>;

{% if ELEMENT == "u8" %}
fn split(quad: {{ words(SUMS) }}) -> Planes {
    return Planes(
    {% for c in range(CHANNELS) %}
        vec4({% for lane in range(4) %}{% set k = lane * CHANNELS + c %}
            ({{ word("quad", k // 4 * 2 + k % 2, SUMS) }} >> {{ k % 4 // 2 * 16 }}u) & 0xFFFFu,{% endfor %}),
    {% endfor %}
    );
}
{% else %}
{{ pixels.splitter("split", ELEMENT, CHANNELS, SUM) }}
{% endif %}

// The four pixels from `x` on, which is a multiple of 4.
fn mirrored_quad(line_start: u32, x: i32, width: u32) -> Planes {
    if u32(x) < width / 4u * 4u { return split(load_source(line_start + u32(x) / 4u)); }
    {% for lane in range(4) %}
    let x{{ lane }} = mirror(x + {{ lane }}, width);
    let planes{{ lane }} = split(load_source(line_start + x{{ lane }} / 4u));
    {% endfor %}
    return Planes({% for c in range(CHANNELS) %}
        vec4({% for lane in range(4) %}planes{{ lane }}[{{ c }}][x{{ lane }} % 4u], {% endfor %}),{% endfor %});
}

fn tap_at(offset: i32) -> {{ SUM }} {
    return select({{ SUM }}(), load_taps(u32(abs(offset))), u32(abs(offset)) < len_taps());
}

fn map(row: u32, width: u32, height: u32) -> {{ words(WORDS) }} {
    let column = row % ((width + 3u) / 4u);
    let reach = i32((len_taps() + 2u) / 4u * 4u);
    var sums: Planes;
    // The tap between a pixel and each of the four results.
    var weights: vec4<{{ SUM }}>;
    for (var offset = -reach; offset <= reach; offset += 4) {
        let planes = mirrored_quad(row - column, i32(4u * column) + offset, width);
        {% for lane in range(4) %}
        weights = vec4(tap_at(offset + {{ lane }}), weights.xyz);
        {% for c in range(CHANNELS) %}
        {% if ELEMENT == "u8" %}
        sums[{{ c }}] += weights * planes[{{ c }}][{{ lane }}];
        {% else %}
        // An infinity out of reach must not meet a zero.
        sums[{{ c }}] += select(vec4f(), weights * planes[{{ c }}][{{ lane }}], abs(offset + {{ lane }} - vec4(0, 1, 2, 3)) < vec4(i32(len_taps())));
        {% endif %}
        {% endfor %}
        {% endfor %}
    }
    {% for c in range(CHANNELS) if ELEMENT == "u8" %}
    sums[{{ c }}] = (sums[{{ c }}] + 32768u) >> vec4(16u);
    {% endfor %}
    return join(sums);
}
{% endif %}
