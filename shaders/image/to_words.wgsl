// The word of a row number in lines of bytes with any pitch, from quads. Padding keeps the bytes of `old`.
{% set WORDS = option("WORDS", [1, 12]) %}
{% set PARTS = 1 if option("ALIGNED", [true, false]) else 4 %}
{{ window("source", WORDS) }}

fn map(row: u32, old: u32, line_quads: u32, line_bytes: u32, pitch: u32, lines: u32) -> u32 {
    var result = old;
    {% for part in range(PARTS) %}
    {
        let line = (4u * row + {{ part }}u) / pitch;
        let byte = (4u * row + {{ part }}u) % pitch;
        var quad = load_source(line * line_quads + byte / {{ 4 * WORDS }}u);
        let word = quad{% if WORDS > 1 %}[byte / 4u % {{ WORDS }}u]{% endif %};
        if byte < line_bytes && line < lines {
            result = {% if PARTS == 1 %}word{% else %}insertBits(result, word >> (byte % 4u * 8u), {{ 8 * part }}u, 8u){% endif %};
        }
    }
    {% endfor %}
    return result;
}
