// The word of a row number in lines of bytes with any pitch, from quads. Padding keeps the bytes of `old`.
{% import "lib/pixels.wgsl" as pixels %}
{% set WORDS = option("WORDS", [1, 12]) %}
{% set ALIGNED = option("ALIGNED", [true, false]) %}
{{ window("source", WORDS) }}
{{ pixels.from_byte() }}

// The word that has `byte` of the line whose first quad is `start`.
fn word_at(start: u32, byte: u32) -> u32 {
    var quad = load_source(start + byte / {{ 4 * WORDS }}u);
    return quad{% if WORDS > 1 %}[byte / 4u % {{ WORDS }}u]{% endif %};
}

fn map(row: u32, old: u32, line_quads: u32, line_bytes: u32, pitch: u32, lines: u32) -> u32 {
    var line = 4u * row / pitch;
    var byte = 4u * row % pitch;
    let first = word_at(line * line_quads, byte);
    {% if ALIGNED %}
    return select(old, first, byte < line_bytes);
    {% else %}
    var result = from_byte(first, word_at(line * line_quads, byte + 3u), byte);
    if byte + 4u > line_bytes {
        result = old;
        for (var part = 0u; part < 4u; part++) {
            if byte < line_bytes && line < lines {
                result = insertBits(result, word_at(line * line_quads, byte) >> (byte % 4u * 8u), 8u * part, 8u);
            }
            byte = select(byte + 1u, 0u, byte + 1u == pitch);
            line += u32(byte == 0u);
        }
    }
    return result;
    {% endif %}
}
