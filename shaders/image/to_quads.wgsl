// The quad of a row number, from lines of bytes with any pitch.
{% set WORDS = option("WORDS", [1, 12]) %}
{% set ALIGNED = option("ALIGNED", [true, false]) %}
{{ window("source", 1) }}

fn map(row: u32, line_quads: u32, pitch: u32) -> {{ words(WORDS) }} {
    let start = row / line_quads * pitch + row % line_quads * {{ 4 * WORDS }}u;
    {% for k in range(WORDS if ALIGNED else WORDS + 1) %}
    let word{{ k }} = load_source(start / 4u + {{ k }}u);
    {% endfor %}
    let shift = start % 4u * 8u;
    return {{ words(WORDS) }}(
    {% for k in range(WORDS) %}
        // A shift by 32 would be a shift by 0, so it takes two steps.
        {% if ALIGNED %}word{{ k }}{% else %}(word{{ k }} >> shift) | ((word{{ k + 1 }} << 1u) << (31u - shift)){% endif %},
    {% endfor %}
    );
}
