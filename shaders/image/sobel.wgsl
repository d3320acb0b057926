// The length of the 3 x 3 Sobel gradient of each channel.
//
// Method:   for `u8` two sums share a word, with a bias that keeps each of them positive.
// CPU twin: reference::sobel
{% import "lib/pixels.wgsl" as pixels %}
{% set ELEMENT = option("ELEMENT", ["u8", "f32"]) %}
{% set CHANNELS = option("CHANNELS", [3]) %}
{% set OUT = option("OUT", ["u8", "f32"] if ELEMENT == "u8" else ["f32"]) %}
{% set RIM = 1 %}
{% set SUM = pixels.scalar(ELEMENT) %}
{% set WORDS = CHANNELS if ELEMENT == "u8" else 4 * CHANNELS %}
{% set MADE = CHANNELS if OUT == "u8" else 4 * CHANNELS %}
{% set TERMS = 2 * WORDS if ELEMENT == "u8" else WORDS %}

struct Line { slope: array<{{ SUM }}, {{ TERMS }}>, mean: array<{{ SUM }}, {{ TERMS }}> }

fn across(line: array<u32, {{ 3 * WORDS }}>) -> Line {
    {% for k in range(TERMS) %}
    let pixels{{ k }} = vec3({% for by in [-1, 0, 1] %}{{ pixels.middle_term(ELEMENT, CHANNELS, "line", k, by) }}, {% endfor %});
    {% endfor %}
    return Line(
        array({% for k in range(TERMS) %}pixels{{ k }}.z - pixels{{ k }}.x, {% endfor %}),
        array({% for k in range(TERMS) %}pixels{{ k }}.z + pixels{{ k }}.x + 2 * pixels{{ k }}.y, {% endfor %}),
    );
}

{% if ELEMENT == "u8" %}
// The two differences of a word. Floats from 2^23 on hold whole numbers in their last bits, which saves conversions.
fn floats(pair: u32) -> vec2f {
    let biased = pair + 0x04000400u;
    return bitcast<vec2f>(vec2(biased & 0xFFFFu, biased >> 16u) | vec2(0x4B000000u)) - 8389632.0;
}

fn magnitudes(x: u32, y: u32) -> vec2u {
    let square = floats(x) * floats(x) + floats(y) * floats(y);
    let root = sqrt(square);
    {% if OUT == "u8" %}
    // Only the last byte counts.
    return bitcast<vec2u>(min(root, vec2(255.0)) + 8388608.0);
    {% else %}
    // `sqrt` is inexact, and a whole root must not pass a threshold that it equals.
    let whole = round(root);
    return bitcast<vec2u>(select(root, whole, whole * whole == square));
    {% endif %}
}
{% else %}
fn magnitudes(x: f32, y: f32) -> u32 {
    return bitcast<u32>(sqrt(x * x + y * y));
}
{% endif %}

fn down(above: Line, here: Line, below: Line) -> {{ words(MADE) }} {
    {% for k in range(TERMS) %}
    let length{{ k }} = magnitudes(above.slope[{{ k }}] + 2 * here.slope[{{ k }}] + below.slope[{{ k }}], below.mean[{{ k }}] - above.mean[{{ k }}]);
    {% endfor %}
    return {{ words(MADE) }}(
    {% for w in range(WORDS) %}
        {% set even = "length" ~ (2 * w) %}
        {% set odd = "length" ~ (2 * w + 1) %}
        {% if ELEMENT != "u8" %}length{{ w }},
        {% elif OUT == "u8" %}(({{ even }}.x + 256u * {{ odd }}.x) & 0xFFFFu) + 65536u * ({{ even }}.y + 256u * {{ odd }}.y),
        {% else %}{{ even }}.x, {{ odd }}.x, {{ even }}.y, {{ odd }}.y,
        {% endif %}
    {% endfor %}
    );
}

{% include "image/stencil.wgsl" %}
