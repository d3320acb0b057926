// Scales and shifts each channel of one pixel, as `f32`.
//
// CPU twin: reference::normalize
{% import "lib/pixels.wgsl" as pixels %}
{% set IN = option("IN", ["u8", "f32"]) %}
{% set CHANNELS = option("IN_CHANNELS", [3]) %}
{% set SOME = "xyzw"[:CHANNELS] %}
{{ param("gain", "vec4f") }}
{{ param("bias", "vec4f") }}

fn map(pixel: {{ pixels.pixel(IN, CHANNELS) }}) -> {{ pixels.pixel("f32", CHANNELS) }} {
    return {{ pixels.pixel("f32", CHANNELS) }}(pixel) * gain().{{ SOME }} + bias().{{ SOME }};
}
