// One pass of an FFT in natural order: a stage of Stockham's method, of radix LEN.
//
// Needs:    `input` and `output` hold exactly the lines.
// CPU twin: reference::fft
{% set ROLE = option("ROLE", ["whole", "opening", "strided"]) %}
{% set IS_LATER = option("IS_LATER", [false, true] if ROLE == "strided" else [false]) %}
{# `output` is the input too. #}
{% set IN_PLACE = option("IN_PLACE", [IS_LATER]) %}
{% set WAY = "there" %}
{% set IS_HALF = [false, false] %}
{% if not IN_PLACE %}{{ table("input", "vec2f") }}{% endif %}
{{ table("output", "vec2f") }}
// The distances between the values of a line.
{{ param("load_step", "u32") }}
{{ param("store_step", "u32") }}
// The distance between the values of the whole transform.
{{ param("stride", "u32") }}
// -1 conjugates on the way in and out, which gives the inverse.
{{ param("direction", "f32") }}
{{ param("scale", "f32") }}
{% set LOAD_STEP = "1u" if ROLE == "whole" else "load_step()" %}
{% set STORE_STEP = "store_step()" if ROLE == "strided" else "1u" %}

fn open_input(line: u32, place: u32) -> u32 {
    return line_start(line, {{ LOAD_STEP }}) + place * {{ LOAD_STEP }};
}

fn fetch(first: u32, offset: u32) -> vec2f {
    return load_{{ "output" if IN_PLACE else "input" }}(first + offset * {{ LOAD_STEP }}) * vec2f(1.0, direction());
}

fn open_output(line: u32, place: u32) -> u32 {
    return line_start(line, {{ STORE_STEP }}) + place * {{ STORE_STEP }};
}

fn deliver(first: u32, offset: u32, value: vec2f) {
    store_output(first + offset * {{ STORE_STEP }}, value * (scale() * vec2f(1.0, direction())));
}

fn frequency(line: u32) -> u32 {
    return line % store_step() / stride();
}

{% include "field/fft_pass.wgsl" %}
