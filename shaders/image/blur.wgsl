// A symmetric separable blur of up to 9 x 9 pixels. `taps` runs outwards from the centre.
//
// Method:   for `u8` the taps of each direction sum to 256, and the result is rounded once.
// CPU twin: reference::blur
{% import "lib/pixels.wgsl" as pixels %}
{% set ELEMENT = option("ELEMENT", ["u8", "f32"]) %}
{% set CHANNELS = option("CHANNELS", [1, 4]) %}
{% set RADIUS = option("RADIUS", [2]) %}
{% set SUM = pixels.scalar(ELEMENT) %}
{% set OUT_WORDS = CHANNELS if ELEMENT == "u8" else 4 * CHANNELS %}
{{ param("taps", "array<" ~ SUM ~ ", 5>") }}
{{ pixels.joiner("join", ELEMENT, CHANNELS) }}

fn across(left: Planes, middle: Planes, right: Planes) -> Planes {
    let tap = taps();
    return Planes(
    {% for c in range(CHANNELS) %}
        tap[0] * middle[{{ c }}]
        {% for by in range(1, RADIUS + 1) %} + tap[{{ by }}] * ({{ pixels.shifted(c, -by) }} + {{ pixels.shifted(c, by) }}){% endfor %},
    {% endfor %}
    );
}

fn down({% for k in range(2 * RADIUS + 1) %}line{{ k }}: Planes, {% endfor %}) -> {{ words(OUT_WORDS) }} {
    let tap = taps();
    return join(Planes(
    {% for c in range(CHANNELS) %}
        ({% if ELEMENT == "u8" %}32768u + {% endif %}tap[0] * line{{ RADIUS }}[{{ c }}]
        {% for by in range(1, RADIUS + 1) %} + tap[{{ by }}] * (line{{ RADIUS - by }}[{{ c }}] + line{{ RADIUS + by }}[{{ c }}]){% endfor %}
        ){% if ELEMENT == "u8" %} >> vec4(16u){% endif %},
    {% endfor %}
    ));
}

{% include "image/tile.wgsl" %}
