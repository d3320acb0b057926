// Multiplies spectra, whose values are `stride` apart, by one spectrum that they share.
{% include "field/complex.wgsl" %}
{{ table("response", "vec2f") }}

fn map(value: vec2f, row: u32, stride: u32) -> vec2f {
    {# Dividing by a constant is several times cheaper, and this runs for every value that an FFT loads. #}
    return times(value, load_response({{ "row / stride" if option("IS_STRIDED", [false, true]) else "row" }} % {{ option("LEN", [64]) }}u));
}
