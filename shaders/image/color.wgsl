// One pixel in another colour layout. Gray is BT.601 luma, in OpenCV's 15-bit fixed point for `u8`.
//
// CPU twin: reference::convert
{% import "lib/pixels.wgsl" as pixels %}
{% set IN = option("IN", ["u8", "f32"]) %}
{% set FROM = option("IN_CHANNELS", [3]) %}
{% set TO = option("OUT_CHANNELS", [1, 4]) %}
{% set SWAP = option("SWAP", [false]) %}

fn map(pixel: {{ pixels.pixel(IN, FROM) }}) -> {{ pixels.pixel(IN, TO) }} {
    let color = {{ "vec3(pixel)" if FROM == 1 else "pixel.zyx" if SWAP else "pixel.xyz" }};
    {% if FROM == 1 and TO == 1 %}
    return pixel;
    {% elif TO == 1 and IN == "u8" %}
    return (color.x * 9798u + color.y * 19235u + color.z * 3735u + 16384u) >> 15u;
    {% elif TO == 1 %}
    return dot(color, vec3(0.299, 0.587, 0.114));
    {% elif TO == 3 %}
    return color;
    {% else %}
    return vec4(color, {{ "pixel.w" if FROM == 4 else "255u" if IN == "u8" else "1.0" }});
    {% endif %}
}
