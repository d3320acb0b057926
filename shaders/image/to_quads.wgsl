// The quad of a row number, from lines of bytes with any pitch.
{% import "lib/pixels.wgsl" as pixels %}
{% set WORDS = option("WORDS", [1, 12]) %}
{% set ALIGNED = option("ALIGNED", [true, false]) %}
{{ window("source", 1) }}
{{ pixels.from_byte() }}

fn map(row: u32, line_quads: u32, pitch: u32) -> {{ words(WORDS) }} {
    let start = row * {{ 4 * WORDS }}u + row / line_quads * (pitch - line_quads * {{ 4 * WORDS }}u);
    {% for k in range(WORDS if ALIGNED else WORDS + 1) %}
    let word{{ k }} = load_source(start / 4u + {{ k }}u);
    {% endfor %}
    return {{ words(WORDS) }}(
    {% for k in range(WORDS) %}
        {% if ALIGNED %}word{{ k }}{% else %}from_byte(word{{ k }}, word{{ k + 1 }}, start){% endif %},
    {% endfor %}
    );
}
