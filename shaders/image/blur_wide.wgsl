// One direction of a separable blur of any size. Between the two, `u8` sums are held as `u32`.
//
// CPU twin: reference::blur
{% import "lib/pixels.wgsl" as pixels %}
{% set ELEMENT = option("ELEMENT", ["u8", "f32"]) %}
{% set CHANNELS = option("CHANNELS", [3]) %}
{% set DOWN = option("DOWN", [false, true]) %}
{% set SUM = pixels.scalar(ELEMENT) %}
{% set IN = SUM if DOWN else ELEMENT %}
{% set OUT = ELEMENT if DOWN else SUM %}
{{ window("source", CHANNELS if IN == "u8" else 4 * CHANNELS) }}
{{ table("taps", SUM) }}
{{ pixels.splitter("split", IN, CHANNELS, SUM) }}
{{ pixels.joiner("join", OUT, CHANNELS) }}
{{ pixels.mirror() }}

fn map(row: u32, width: u32, height: u32) -> {{ words(CHANNELS if OUT == "u8" else 4 * CHANNELS) }} {
    let line_quads = (width + 3u) / 4u;
    let column = row % line_quads;
    let radius = i32(len_taps() / 2u);
    var sums: array<vec4<{{ SUM }}>, {{ CHANNELS }}>;
    {% if DOWN %}
    let y = row / line_quads % height;
    for (var k = 0u; k < len_taps(); k++) {
        let planes = split(load_source(row + (mirror(i32(y + k) - radius, height) - y) * line_quads));
        {% for c in range(CHANNELS) %}
        sums[{{ c }}] += load_taps(k) * planes[{{ c }}];
        {% endfor %}
    }
    {% for c in range(CHANNELS) if ELEMENT == "u8" %}
    sums[{{ c }}] = (sums[{{ c }}] + 32768u) >> vec4(16u);
    {% endfor %}
    {% else %}
    // Each pixel is loaded once, and meets each of the four results with another tap.
    var weights: vec4<{{ SUM }}>;
    for (var k = 0u; k < len_taps() + 3u; k++) {
        weights = vec4(load_taps(k), weights.xyz);
        let is_reached = k - vec4(0u, 1u, 2u, 3u) < vec4(len_taps());
        let x = mirror(i32(4u * column + k) - radius, width);
        let planes = split(load_source(row - column + x / 4u));
        {% for c in range(CHANNELS) %}
        sums[{{ c }}] += select(vec4<{{ SUM }}>(), weights * planes[{{ c }}][x % 4u], is_reached);
        {% endfor %}
    }
    {% endif %}
    return join(sums);
}
