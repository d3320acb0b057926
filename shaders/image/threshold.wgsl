// One of two values, by whether an element is above a level.
//
// CPU twin: reference::threshold
{% import "lib/pixels.wgsl" as pixels %}
{% set IN = option("IN", ["u8", "f32"]) %}
{% set OUT = pixels.scalar(option("OUT", [IN])) %}
{{ param("level", "f32") }}
{{ param("above", OUT) }}
{{ param("otherwise", OUT) }}

fn map(value: {{ pixels.scalar(IN) }}) -> {{ OUT }} {
    return select(otherwise(), above(), f32(value) > level());
}
