// One pass of a cyclic convolution by FFT.
//
// Needs:    `values` holds exactly the signals, whose values are `stride` apart.
//           The file that ENDS names gives the signals and takes the results. It sets IS_PADDED if they are zero and
//           unwanted past the middle, and has these, where a value's place is `first + offset`:
//             `open_signal(group, within, first) -> Signal`, for signal `group * stride + within`
//             `take(signal, offset) -> vec2f`, and `give(signal, offset, value)`
//             `factor(signal, offset) -> vec2f`, by which a result is multiplied first, if IS_PADDED
// Method:   a spectrum that is only multiplied need not be in order, so each pass stores where it loaded,
//           and the last pass there is also the first pass back. The values travel back conjugated, since
//           the inverse transform is the conjugate of the forward one of the conjugate.
{% set ENDS = option("ENDS", ["chirp", "overlap_save"]) %}
{% set IS_LATER = option("IS_LATER", [false, true] if ENDS == "chirp" else [false]) %}
{% set WAY = option("WAY", ["both", "back"] if IS_LATER else ["both"]) %}
{% set IS_STRIDED = option("IS_STRIDED", [IS_LATER]) %}
{# The product of the lengths of the passes after this one, on the way there. #}
{% set REST = option("REST", [1 if WAY == "both" else 64]) %}
{% set ROLE = "strided" if IS_STRIDED or REST > 1 else "whole" %}
{% set READS = not IS_LATER and WAY != "back" %}
{% set WRITES = not IS_LATER and WAY != "there" %}
{% if not (READS and WRITES) %}{{ table("values", "vec2f") }}{% endif %}
// For each block of LEN * REST values in a signal, the frequency that the earlier passes left there.
{{ table("frequencies", "u32") }}
// In the order in which the way there leaves a spectrum.
{{ table("response", "vec2f") }}
{{ param("stride", "u32") }}
{{ param("scale", "f32") }}
{% set STRIDE = "stride()" if IS_STRIDED else "1u" %}
{% if not IS_LATER and ENDS == "chirp" %}{% include "field/chirp.wgsl" %}
{% elif not IS_LATER %}{% include "field/overlap_save.wgsl" %}{% endif %}
{% set IS_HALF = [READS and IS_PADDED, WRITES and IS_PADDED] %}

const REST = {{ REST }}u;

fn step() -> u32 {
    return REST * {{ STRIDE }};
}

fn block_of(line: u32) -> u32 {
    return {{ "line / step() % len_frequencies()" if IS_LATER else "0u" }};
}

{% for name, is_end in [["open_input", READS], ["open_output", WRITES]] %}
fn {{ name }}(line: u32, place: u32) -> {{ "Signal" if is_end else "u32" }} {
    {% if is_end %}
    let across = line / {{ STRIDE }};
    return open_signal(across / REST, line - across * {{ STRIDE }}, across % REST + place * REST);
    {% else %}
    return line_start(line, step()) + place * step();
    {% endif %}
}
{% endfor %}

fn fetch(opened: {{ "Signal" if READS else "u32" }}, offset: u32) -> vec2f {
    return {{ "take(opened, offset * REST)" if READS else "load_values(opened + offset * step())" }};
}

fn deliver(opened: {{ "Signal" if WRITES else "u32" }}, offset: u32, value: vec2f) {
    {% if WRITES %}
    give(opened, offset * REST, value * (scale() * vec2f(1.0, -1.0)));
    {% else %}
    store_values(opened + offset * step(), value);
    {% endif %}
}

{% if IS_HALF[1] %}
fn weight(opened: Signal, offset: u32) -> vec2f {
    return conjugate(factor(opened, offset * REST));
}
{% endif %}

fn frequency(line: u32) -> u32 {
    return load_frequencies(block_of(line));
}

fn open_response(line: u32) -> u32 {
    return block_of(line) * LEN;
}

fn response(first: u32, place: u32) -> vec2f {
    return load_response(first + place);
}

{% include "field/fft_pass.wgsl" %}
