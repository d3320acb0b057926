// Resizes an image. The host lists where each column and line samples the source.
//
// Method:   neighbouring threads take neighbouring pixels, so that their loads are close together. The pixels
//           then change threads through workgroup memory, to make quads. For `u8` the weights are in 4096ths.
// CPU twin: reference::resize
{% import "lib/pixels.wgsl" as pixels %}
{% set ELEMENT = option("ELEMENT", ["u8", "f32"]) %}
{% set CHANNELS = option("CHANNELS", [3]) %}
{% set BILINEAR = option("BILINEAR", [true, false]) %}
{% set MADE = CHANNELS if ELEMENT == "u8" else 4 * CHANNELS %}
{# A row of `source` is a word, or a quad if it is computed. #}
{% set ROW_WORDS = option("ROW_WORDS", [1 if BILINEAR else MADE]) %}
{% set PIXEL_WORDS = 1 if ELEMENT == "u8" else CHANNELS %}
{# An odd size puts neighbouring quads in different banks. #}
{% set HELD = 4 * PIXEL_WORDS + 1 %}
// `weight` is the share of the pixel after `first`.
struct Sample { first: u32, weight: {{ "u32" if ELEMENT == "u8" else "f32" }} }
{{ window("source", ROW_WORDS) }}
{{ table("columns", "Sample") }}
{{ table("lines", "Sample") }}
{{ param("source_pitch", "u32") }}
{{ param("source_height", "u32") }}
{% include "image/tiles.wgsl" %}

var<workgroup> wg_pixels: array<array<u32, {{ THREADS * HELD }}>, {{ STEP }}>;

fn source_word(word: u32) -> u32 {
    var row = load_source(word / {{ ROW_WORDS }}u);
    return row{% if ROW_WORDS > 1 %}[word % {{ ROW_WORDS }}u]{% endif %};
}

{% if ELEMENT == "u8" %}
{% set BYTES = CHANNELS * (2 if BILINEAR else 1) %}
{{ pixels.from_byte() }}

{% set LOADS = (BYTES + 6) // 4 %}
{% set SOURCE_LINES = ["upper", "lower"] if BILINEAR else ["upper"] %}
// The words that have a pixel, on each of its lines, and the address of its first byte.
struct Loaded { {% for line in SOURCE_LINES %}{{ line }}: vec3u, {% endfor %}address: u32 }

// A pixel past the last has no weight.
fn load(start: u32, x: Sample, y: Sample) -> Loaded {
    let upper = start + x.first * {{ CHANNELS }}u;
    let lower = upper + source_pitch();
    return Loaded(
    {% for line in SOURCE_LINES %}
        vec3({% for k in range(3) %}{{ "source_word(" ~ line ~ " / 4u + " ~ k ~ "u)" if k < LOADS else "0u" }}, {% endfor %}),
    {% endfor %}
        upper,
    );
}

fn pixel(loaded: Loaded, x: Sample, y: Sample) -> u32 {
    {% for line in SOURCE_LINES %}
    let {{ line }}_address = loaded.address + {{ loop.index0 }}u * source_pitch();
    let {{ line }} = vec2({% for k in range(2) %}from_byte(loaded.{{ line }}[{{ k }}], loaded.{{ line }}[{{ k + 1 }}], {{ line }}_address), {% endfor %});
    {% endfor %}
    {% if BILINEAR %}
    let along = vec2(4096u - x.weight, x.weight);
    let weights = vec4(along * (4096u - y.weight), along * y.weight);
    {% for c in range(CHANNELS) %}
    let sum{{ c }} = 0x800000u + dot(weights, vec4({% for line in SOURCE_LINES %}{% for k in [c, c + CHANNELS] %}
        extractBits({{ line }}[{{ k // 4 }}], {{ k % 4 * 8 }}u, 8u),{% endfor %}{% endfor %}));
    {% endfor %}
    return 0u{% for c in range(CHANNELS) %} | ((sum{{ c }} >> 24u) << {{ 8 * c }}u){% endfor %};
    {% else %}
    return upper.x{% if CHANNELS < 4 %} & {{ 256 ** CHANNELS - 1 }}u{% endif %};
    {% endif %}
}
{% else %}
// For each channel, the upper left, lower left, upper right and lower right values.
struct Loaded { corners: array<vec4u, {{ CHANNELS }}> }

fn load(start: u32, x: Sample, y: Sample) -> Loaded {
    let first = start / 4u + x.first * {{ CHANNELS }}u;
    // A value that is not finite must not meet a weight of zero.
    let right = select(0u, {{ CHANNELS }}u, x.weight > 0.0);
    let below = select(0u, source_pitch() / 4u, y.weight > 0.0);
    return Loaded(array(
    {% for c in range(CHANNELS) %}
        vec4({% for offset in ["0u", "below", "right", "below + right"][:4 if BILINEAR else 1] %}source_word(first + {{ c }}u + {{ offset }}), {% endfor %}),
    {% endfor %}
    ));
}

fn element(corners: vec4u, x: Sample, y: Sample) -> u32 {
    {% if BILINEAR %}
    let lines = mix(bitcast<vec2f>(corners.xy), bitcast<vec2f>(corners.zw), x.weight);
    return bitcast<u32>(mix(lines.x, lines.y, y.weight));
    {% else %}
    return corners.x;
    {% endif %}
}

fn pixel(loaded: Loaded, x: Sample, y: Sample) -> {{ words(CHANNELS) }} {
    return {{ words(CHANNELS) }}({% for c in range(CHANNELS) %}element(loaded.corners[{{ c }}], x, y), {% endfor %});
}
{% endif %}

// `held` has the quad's pixels, one after the other.
fn join(held: array<u32, {{ 4 * PIXEL_WORDS }}>) -> {{ words(MADE) }} {
    return {{ words(MADE) }}(
    {% for w in range(MADE) %}
        {% if ELEMENT != "u8" %}held[{{ w }}]{% else %}0u
        {% for j in range(4 * w // CHANNELS, (4 * w + 3) // CHANNELS + 1) %}
        {% set bits = 8 * (j * CHANNELS - 4 * w) %}
        | (held[{{ j }}] {{ "<<" if bits >= 0 else ">>" }} {{ bits | abs }}u)
        {% endfor %}{% endif %},
    {% endfor %}
    );
}

fn samples_from(line: u32) -> array<Sample, {{ STEP }}> {
    return array({% for k in range(STEP) %}load_lines(line + {{ k }}u), {% endfor %});
}

{% macro load_step() -%}
array({% for k in range(STEP) %}{% for j in range(4) %}
    load((spot.image * source_height() + y[{{ k }}].first) * source_pitch(), x{{ j }}, y[{{ k }}]),{% endfor %}{% endfor %})
{%- endmacro %}

fn each_tile(spot: Spot) {
    {% for j in range(4) %}
    let place{{ j }} = spot.column + {{ j }}u * tile_columns();
    let x{{ j }} = load_columns(4u * spot.left + place{{ j }});
    let slot{{ j }} = (spot.thread - spot.column + place{{ j }} / 4u) * {{ HELD }}u + place{{ j }} % 4u * {{ PIXEL_WORDS }}u;
    {% endfor %}
    var y = samples_from(spot.top);
    var next_y = samples_from(spot.top + {{ STEP }}u);
    var loaded = {{ load_step() }};
    for (var line = 0u; line < tile_lines(); line += {{ STEP }}u) {
        {% for k in range(STEP) %}{% for j in range(4) %}
        let pixel{{ k }}_{{ j }} = pixel(loaded[{{ 4 * k + j }}], x{{ j }}, y[{{ k }}]);
        {% endfor %}{% endfor %}
        y = next_y;
        if line + {{ STEP }}u < tile_lines() {
            next_y = samples_from(spot.top + line + {{ 2 * STEP }}u);
            loaded = {{ load_step() }};
        }
        {% for k in range(STEP) %}{% for j in range(4) %}{% for w in range(PIXEL_WORDS) %}
        wg_pixels[{{ k }}][slot{{ j }} + {{ w }}u] = {{ word("pixel" ~ k ~ "_" ~ j, w, PIXEL_WORDS) }};
        {% endfor %}{% endfor %}{% endfor %}
        workgroupBarrier(); // the step's pixels are in place
        {% for k in range(STEP) %}
        emit(spot, line, {{ k }}u, join(array({% for w in range(4 * PIXEL_WORDS) %}wg_pixels[{{ k }}][spot.thread * {{ HELD }}u + {{ w }}u], {% endfor %})));
        {% endfor %}
        end_step(spot, line);
    }
}
