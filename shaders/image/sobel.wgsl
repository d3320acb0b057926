// The length of the 3 x 3 Sobel gradient of each channel.
//
// CPU twin: reference::sobel
{% import "lib/pixels.wgsl" as pixels %}
{% set ELEMENT = option("ELEMENT", ["u8", "f32"]) %}
{% set CHANNELS = option("CHANNELS", [3]) %}
{% set OUT = option("OUT", ["u8", "f32"] if ELEMENT == "u8" else ["f32"]) %}
{% set RADIUS = 1 %}
{% set SUM = "i32" if ELEMENT == "u8" else "f32" %}
{% set OUT_WORDS = CHANNELS if OUT == "u8" else 4 * CHANNELS %}
{{ pixels.joiner("join", OUT, CHANNELS) }}

struct Line { slope: Planes, mean: Planes }

fn across(left: Planes, middle: Planes, right: Planes) -> Line {
    return Line(
        Planes({% for c in range(CHANNELS) %}{{ pixels.shifted(c, 1) }} - {{ pixels.shifted(c, -1) }}, {% endfor %}),
        Planes({% for c in range(CHANNELS) %}{{ pixels.shifted(c, 1) }} + {{ pixels.shifted(c, -1) }} + 2 * middle[{{ c }}], {% endfor %}),
    );
}

fn magnitude(x: vec4<{{ SUM }}>, y: vec4<{{ SUM }}>) -> vec4<{{ pixels.scalar(OUT) }}> {
    let square = vec4f(x * x + y * y);
    let root = sqrt(square);
    {% if OUT == "u8" %}
    return vec4u(root + 0.5);
    {% elif ELEMENT == "u8" %}
    // `sqrt` is inexact, and a whole root must not pass a threshold that it equals.
    let whole = round(root);
    return select(root, whole, whole * whole == square);
    {% else %}
    return root;
    {% endif %}
}

fn down(above: Line, here: Line, below: Line) -> {{ words(OUT_WORDS) }} {
    return join(array(
    {% for c in range(CHANNELS) %}
        magnitude(above.slope[{{ c }}] + 2 * here.slope[{{ c }}] + below.slope[{{ c }}], below.mean[{{ c }}] - above.mean[{{ c }}]),
    {% endfor %}
    ));
}

{% include "image/tile.wgsl" %}
