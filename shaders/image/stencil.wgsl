// A separable stencil of up to 9 x 9 pixels, with mirrored borders.
//
// Needs:    ELEMENT, CHANNELS, WORDS, RIM and MADE;
//           `across(line: array<u32, 3 * WORDS>) -> Line`, over a quad and its neighbours on one line;
//           `down(..)`, from 2 RIM + 1 results of `across` to an output quad.
//           `tile_lines() + 2 RIM` is whole steps, and a ring has two threads more than the tile has columns.
// Method:   a thread loads only its own quads, a step ahead, so a lazy source is computed about once for each
//           pixel. It gets its neighbours' through workgroup memory, and keeps the lines above in registers.
//           The last thread of a ring takes the column to the left of the tile.
{% import "lib/pixels.wgsl" as pixels %}
{# The image's width up to 4. Beyond that, the one from 5 to 8 that ends alike. #}
{% set LIKE_WIDTH = option("LIKE_WIDTH", [7]) %}
{# `source` is words, with a line every `source_pitch` bytes, and not quads. #}
{% set IS_PITCHED = option("IS_PITCHED", [false, true] if ELEMENT == "u8" else [false]) %}
{{ window("source", 1 if IS_PITCHED else WORDS) }}
{{ param("source_pitch", "u32") }}
{% include "image/tiles.wgsl" %}

var<workgroup> wg_quads: array<array<array<u32, {{ THREADS }}>, {{ WORDS }}>, {{ STEP }}>;

{% if IS_PITCHED and ELEMENT == "u8" %}
struct Loaded { words: array<u32, {{ WORDS + 1 }}>, address: u32 }

fn load(line: u32, column: u32) -> Loaded {
    let address = line * source_pitch() + column * {{ 4 * WORDS }}u;
    return Loaded(array({% for w in range(WORDS + 1) %}load_source(address / 4u + {{ w }}u), {% endfor %}), address);
}

{{ pixels.from_byte() }}
{% else %}
struct Loaded { words: array<u32, {{ WORDS }}> }

fn load(line: u32, column: u32) -> Loaded {
    {% if IS_PITCHED %}
    return Loaded(array({% for w in range(WORDS) %}load_source(line * (source_pitch() / 4u) + column * {{ WORDS }}u + {{ w }}u), {% endfor %}));
    {% else %}
    let quad = load_source(line * line_quads() + column);
    return Loaded(array({% for w in range(WORDS) %}{{ word("quad", w, WORDS) }}, {% endfor %}));
    {% endif %}
}
{% endif %}

// Reflects a line that is at most 4 outside about the first and last lines: `cb|abcd|cb`.
fn mirror_line(y: i32) -> u32 {
    let last = i32(height()) - 1;
    let folded = abs(y) & select(-1, max(2 * last - 1, 0), last < 3);
    return u32(min(folded, abs(2 * last - folded)));
}

// A step's quads from line `y` of the image on. A column outside it gets some other quad.
fn load_step(spot: Spot, y: u32) -> array<Loaded, {{ STEP }}> {
    var lines = array({% for k in range(STEP) %}y + {{ k }}u, {% endfor %});
    if max(y, y + {{ STEP - 1 }}u) >= height() {
        lines = array({% for k in range(STEP) %}mirror_line(i32(y) + {{ k }}), {% endfor %});
    }
    let column = spot.left + select(min(spot.column, tile_columns()), 0xFFFFFFFFu, spot.column == ring_mask());
    return array({% for k in range(STEP) %}load(spot.image * height() + lines[{{ k }}], column), {% endfor %});
}

{# Mirrors the pixels of `line` before `first` and after `last`, which count from the start of its middle quad. #}
{% macro mirror(first, last) %}
    {% set period = [2 * (last - first), 1] | max %}
    {% set size = CHANNELS if ELEMENT == "u8" else 4 * CHANNELS %}
    {% set grain = 1 if ELEMENT == "u8" else 4 %}
    {% for x in range(-RIM, 4 + RIM) if x < first or x > last %}
    {% set turned = (x - first + 8 * period) % period %}
    {% set origin = first + ([turned, period - turned] | min) %}
    {% for byte in range(0, size, grain) if origin >= -4 %}
    {% set to = (x + 4) * size + byte %}
    {% set at = (origin + 4) * size + byte %}
    line[{{ to // 4 }}] = {% if grain == 4 %}line[{{ at // 4 }}]{% else %}insertBits(line[{{ to // 4 }}], line[{{ at // 4 }}] >> {{ at % 4 * 8 }}u, {{ to % 4 * 8 }}u, 8u){% endif %};
    {% endfor %}
    {% endfor %}
{% endmacro %}

// `held` is the quad at `column` of the image and its neighbours.
fn with_borders(held: array<u32, {{ 3 * WORDS }}>, column: u32) -> array<u32, {{ 3 * WORDS }}> {
    var line = held;
    {% if LIKE_WIDTH <= 4 %}
    {{ mirror(0, LIKE_WIDTH - 1) }}
    {% else %}
    if column == 0u { {{ mirror(0, 99) }} }
    if column + 2u == line_quads() { {{ mirror(-99, LIKE_WIDTH - 1) }} }
    if column + 1u == line_quads() { {{ mirror(-99, LIKE_WIDTH - 5) }} }
    {% endif %}
    return line;
}

fn each_tile(spot: Spot) {
    let beside = (spot.thread - spot.column + (vec2(spot.column - 1u, spot.column + 1u) & vec2(ring_mask()))) % {{ THREADS }}u;
    let column = spot.left + spot.column;
    {% for k in range(2 * RIM) %}
    var line{{ k }}: Line;
    {% endfor %}
    var loaded = load_step(spot, spot.top - {{ RIM }}u);
    for (var done = 0u; done < tile_lines() + {{ 2 * RIM }}u; done += {{ STEP }}u) {
        {% for k in range(STEP) %}{% for w in range(WORDS) %}
        {% set own = "loaded[" ~ k ~ "].words[" %}
        let own{{ k }}_{{ w }} = {% if IS_PITCHED and ELEMENT == "u8" %}from_byte({{ own }}{{ w }}], {{ own }}{{ w + 1 }}], loaded[{{ k }}].address){% else %}{{ own }}{{ w }}]{% endif %};
        wg_quads[{{ k }}][{{ w }}][spot.thread] = own{{ k }}_{{ w }};
        {% endfor %}{% endfor %}
        workgroupBarrier(); // the step's quads are in place
        if done + {{ STEP }}u < tile_lines() + {{ 2 * RIM }}u { loaded = load_step(spot, spot.top + done + {{ STEP }}u - {{ RIM }}u); }

        {% for k in range(STEP) %}
        var held{{ k }} = array(
            {% for w in range(WORDS) %}wg_quads[{{ k }}][{{ w }}][beside.x], {% endfor %}
            {% for w in range(WORDS) %}own{{ k }}_{{ w }}, {% endfor %}
            {% for w in range(WORDS) %}wg_quads[{{ k }}][{{ w }}][beside.y], {% endfor %}
        );
        {% endfor %}
        if (column == 0u) | (column + 2u >= line_quads()) {
            {% for k in range(STEP) %}
            held{{ k }} = with_borders(held{{ k }}, column);
            {% endfor %}
        }
        {% for k in range(STEP) %}
        let line{{ 2 * RIM + k }} = across(held{{ k }});
        emit(spot, done - {{ 2 * RIM }}u, {{ k }}u, down({% for j in range(k, k + 2 * RIM + 1) %}line{{ j }}, {% endfor %}));
        {% endfor %}
        {% for k in range(2 * RIM) %}
        line{{ k }} = line{{ k + STEP }};
        {% endfor %}
        end_step(spot, done - {{ 2 * RIM }}u);
    }
}
