// How `image/tiles.wgsl` stores a tile in lines of bytes with any pitch.
//
// Needs:    a ring has two threads for each line of a step.
// Method:   the quads of a step go through workgroup memory and are stored as words. A word that the tile
//           shares with another, or with padding, is changed by atomics, whose order does not matter.
//           A line belongs to the piece that has its first quad.
{% set FINISHES = option("FINISHES", [false]) %}
{# The bytes that it keeps need not be defined. #}
{{ atomics("output", scratch=true) }}
{{ param("pitch", "u32") }}
{% if FINISHES %}{{ function("finish", [MADE], STORED) }}{% endif %}

var<workgroup> wg_words: array<array<u32, {{ THREADS * STORED * 33 // 32 + 2 }}>, {{ STEP }}>;

// Where a line keeps the word before this one. Gaps spread quads of an even size over the banks.
fn slot_before(word: u32) -> u32 {
    return word{% if STORED % 2 == 0 %} + word / 32u{% endif %};
}

fn emit(spot: Spot, line: u32, k: u32, made: {{ words(MADE) }}) {
    let quad = {{ "finish(made)" if FINISHES else "made" }};
    {% for w in range(STORED) %}
    wg_words[k][slot_before(spot.thread * {{ STORED }}u + {{ w + 1 }}u)] = {{ word("quad", w, STORED) }};
    {% endfor %}
}

// A word of memory, counted from the one that has the line's first byte, which is `skipped` bytes into it.
fn shifted_word(spot: Spot, k: u32, word: u32, skipped: u32) -> u32 {
    let own = (spot.thread - spot.column) * {{ STORED }}u + word;
    // A shift by 32 would be a shift by 0, so it takes two steps.
    return wg_words[k][slot_before(own + 1u)] * (1u << (8u * skipped)) + ((wg_words[k][slot_before(own)] >> 1u) >> (31u - 8u * skipped));
}

// The address of the tile's first byte on a line, and how many of its bytes there are to be stored.
fn bytes_of(spot: Spot, line: u32) -> vec2u {
    let len = min(width() - 4u * spot.left, 4u * tile_columns()) * {{ STORED }}u;
    return vec2(
        (spot.image * height() + spot.top + line) * pitch() + spot.left * {{ 4 * STORED }}u,
        select(0u, len, spot.corner - spot.left + line * line_quads() - spot.first < spot.len),
    );
}

// A mask of the bytes of `word` that lie before byte `end`.
fn bytes_before(word: u32, end: u32) -> u32 {
    let count = end - min(end, 4u * word);
    return select(0xFFFFFFFFu, (1u << (8u * count)) - 1u, count < 4u);
}

fn end_step(spot: Spot, line: u32) {
    workgroupBarrier(); // the quads are in place, and what the filter held for them has been read
    {% for k in range(STEP) %}
    {
        let bytes = bytes_of(spot, line + {{ k }}u);
        let skipped = bytes.x % 4u;
        let whole = (skipped + bytes.y) / 4u;
        {% for w in range(STORED) %}
        let word{{ w }} = spot.column + {{ w }}u * (ring_mask() + 1u);
        let value{{ w }} = shifted_word(spot, {{ k }}u, word{{ w }}, skipped);
        {% endfor %}
        {% for w in range(STORED) %}
        store_output(select(0xFFFFFFFFu, bytes.x / 4u + word{{ w }}, {% if w == 0 %}(word0 > 0u) & {% endif %}(word{{ w }} < whole)), value{{ w }});
        {% endfor %}
    }
    {% endfor %}
    // That left the words at both ends of each line.
    if spot.column < {{ 2 * STEP }}u {
        let k = spot.column / 2u;
        let bytes = bytes_of(spot, line + k);
        let skipped = bytes.x % 4u;
        let word = spot.column % 2u * ((skipped + bytes.y) / 4u);
        let mask = bytes_before(word, skipped + bytes.y) & ~bytes_before(word, skipped);
        let value = shifted_word(spot, k, word, skipped);
        if mask == 0xFFFFFFFFu {
            store_output(bytes.x / 4u + word, value);
        } else if mask != 0u {
            atomic_and_output(bytes.x / 4u + word, value | ~mask);
            atomic_or_output(bytes.x / 4u + word, value & mask);
        }
    }
}
