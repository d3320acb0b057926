// The entry point of a separable stencil of up to 9 x 9 pixels, with mirrored borders.
//
// Needs:    ELEMENT, CHANNELS, RADIUS, OUT_WORDS, and SUM, the type that elements are summed in;
//           `across(Planes, Planes, Planes)`, over a quad and its neighbours on one line;
//           `down(..)`, from 2 RADIUS + 1 results of `across` to an output quad.
// Method:   a workgroup loads a tile and its rim once, so a lazy source is computed about once for
//           each pixel. Each thread then takes LINES quads, one below the other.
{% import "lib/pixels.wgsl" as pixels %}
{% set WORDS = CHANNELS if ELEMENT == "u8" else 4 * CHANNELS %}
{% set COLUMNS = option("COLUMNS", [8]) %}
{% set STRIPS = option("STRIPS", [8]) %}
{% set LINES = option("LINES", [2]) %}
{% set THREADS = COLUMNS * STRIPS %}
{% set HELD_LINES = STRIPS * LINES + 2 * RADIUS %}
{% set PITCH = COLUMNS + 2 %}
{% set HELD = HELD_LINES * PITCH %}
{% set LOADS = (HELD + THREADS - 1) // THREADS %}
{{ window("source", WORDS) }}
{{ rows("output", OUT_WORDS) }}
{{ param("width", "u32") }}
{{ param("height", "u32") }}
{{ param("tiles", "u32") }}
{# The host caps the workgroups at the number of two-dimensional tiles. #}
{{ tile(1) }}
{{ uninitialized_workgroup_memory() }}
{{ pixels.splitter("split", ELEMENT, CHANNELS, SUM) }}
{{ pixels.mirror() }}

alias Planes = array<vec4<{{ SUM }}>, {{ CHANNELS }}>;
const TILE_LINES = {{ STRIPS * LINES }}u;

// Word k of quad i is at k * HELD + i, so neighbouring threads use neighbouring banks.
var<workgroup> wg_quads: array<u32, {{ WORDS * HELD }}>;

fn held(at: u32) -> Planes {
    return split({{ words(WORDS) }}({% for k in range(WORDS) %}wg_quads[at + {{ k * HELD }}u], {% endfor %}));
}

// Gives pixel `x`, outside the image, its value, if the held line that starts at pixel `left` has it.
fn mend(line: u32, left: i32, x: i32) {
    let to = u32(x - left);
    let origin = u32(i32(mirror(x, width())) - left);
    if max(to, origin) >= {{ 4 * PITCH }}u { return; }
    for (var channel = 0u; channel < {{ CHANNELS }}u; channel++) {
        let pair = vec2(origin, to);
        let element = pair % 4u * {{ CHANNELS }}u + channel;
        let at = element{{ " / 4u" if ELEMENT == "u8" else "" }} * {{ HELD }}u + line * {{ PITCH }}u + pair / 4u;
        {% if ELEMENT == "u8" %}
        let shift = element % 4u * 8u;
        wg_quads[at.y] = insertBits(wg_quads[at.y], wg_quads[at.x] >> shift.x, shift.y, 8u);
        {% else %}
        wg_quads[at.y] = wg_quads[at.x];
        {% endif %}
    }
}

// Bands of TILE_LINES lines are numbered through the batch, and none spans two images.
fn band_of(line: u32, image_bands: u32) -> u32 {
    return line / height() * image_bands + line % height() / TILE_LINES;
}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32) {
    // The compiler drops its checks of workgroup indices once it can see their range.
    let thread = index % {{ THREADS }}u;
    let line_quads = (width() + 3u) / 4u;
    let band_tiles = (line_quads + {{ COLUMNS - 1 }}u) / {{ COLUMNS }}u;
    let image_bands = (height() + TILE_LINES - 1u) / TILE_LINES;
    // Integer division is slow, and an image in one piece needs none here.
    var first_tile = 0u;
    var end_tile = tiles();
    if !is_first_piece() { first_tile = band_of(first_row() / line_quads, image_bands) * band_tiles; }
    if !is_last_piece() { end_tile = (band_of((end_row() - 1u) / line_quads, image_bands) + 1u) * band_tiles; }

    for (var tile = first_tile + group.x; tile < end_tile; tile += group_count()) {
        let band = tile / band_tiles;
        let first_column = tile % band_tiles * {{ COLUMNS }}u;
        let top = band % image_bands * TILE_LINES;
        let image_start = band / image_bands * height() * line_quads;

        {% for k in range(LOADS) %}
        let at{{ k }} = {% if loop.last %}min(thread + {{ k * THREADS }}u, {{ HELD - 1 }}u){% else %}thread + {{ k * THREADS }}u{% endif %};
        // A column outside the image loads some other quad, which `mend` replaces where it matters.
        let row{{ k }} = image_start + mirror(i32(top + at{{ k }} / {{ PITCH }}u) - {{ RADIUS }}, height()) * line_quads
            + first_column + at{{ k }} % {{ PITCH }}u - 1u;
        {% endfor %}
        {% for k in range(LOADS) %}
        let quad{{ k }} = load_source(row{{ k }});
        {% endfor %}
        {% for k in range(LOADS) %}
        {% if loop.last %}if thread + {{ k * THREADS }}u < {{ HELD }}u {% endif %}{
            {% for w in range(WORDS) %}
            wg_quads[at{{ k }} + {{ w * HELD }}u] = {{ word("quad" ~ k, w, WORDS) }};
            {% endfor %}
        }
        {% endfor %}
        workgroupBarrier(); // the tile is loaded

        if first_column == 0u || 4u * (first_column + {{ COLUMNS }}u) + {{ RADIUS }}u > width() {
            if thread < {{ HELD_LINES }}u {
                for (var k = 0; k < {{ 2 * RADIUS }}; k++) {
                    let x = select(i32(width()) + k - {{ RADIUS }}, k - {{ RADIUS }}, k < {{ RADIUS }});
                    mend(thread, 4 * i32(first_column) - 4, x);
                }
            }
            workgroupBarrier(); // its left and right rims are mirrored
        }

        let column = first_column + thread % {{ COLUMNS }}u;
        let line = top + thread / {{ COLUMNS }}u * {{ LINES }}u;
        let corner = thread / {{ COLUMNS }}u * {{ LINES * PITCH }}u + thread % {{ COLUMNS }}u;
        // This thread's rows that are in the image and in this piece.
        let end = select(0u, min(end_row(), image_start + height() * line_quads), column < line_quads);
        let len = max(end, first_row()) - first_row();
        {% for k in range(LINES + 2 * RADIUS) %}
        let line{{ k }} = across({% for side in range(3) %}held(corner + {{ k * PITCH + side }}u), {% endfor %});
        {% if k >= 2 * RADIUS %}
        {
            let row = image_start + (line + {{ k - 2 * RADIUS }}u) * line_quads + column;
            let quad = down({% for j in range(k - 2 * RADIUS, k + 1) %}line{{ j }}, {% endfor %});
            if row - first_row() < len { store_output(row, quad); }
        }
        {% endif %}
        {% endfor %}
        workgroupBarrier(); // the tile may be replaced
    }
}
