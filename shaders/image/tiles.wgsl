// The entry point of a filter that makes its result in tiles, and the stores of their quads.
//
// Needs:    MADE, the words of a quad as the filter makes it, and `each_tile(spot: Spot)`. For each STEP lines
//           of the tile, that has a barrier, calls `emit` for each line, and then calls `end_step`.
// Method:   a ring of threads walks down a tile, each with a column of quads. A workgroup is one ring, or
//           several if the image is narrow. A ring may have more threads than the tile has columns.
{% set THREADS = option("THREADS", [64]) %}
{% set STEP = option("STEP", [2]) %}
{# 0 if `output` is quads. Otherwise it is words, and this many of them come from a quad. #}
{% set STORED = option("STORED", [0, MADE]) %}
{{ param("width", "u32") }}
{{ param("height", "u32") }}
// The logarithm of a ring's threads.
{{ param("ring_bits", "u32") }}
{{ param("tile_columns", "u32") }}
{{ param("tile_lines", "u32") }}
{{ param("tiles", "u32") }}
{# The host caps the workgroups at what the two-dimensional tiles need. #}
{{ tile(1) }}
{{ uninitialized_workgroup_memory() }}

// A thread's place in the work.
struct Spot {
    thread: u32,
    // The thread's number in its ring.
    column: u32,
    image: u32,
    // The tile's first quad across, and its first line in the image.
    left: u32,
    top: u32,
    // The row of the tile's first quad.
    corner: u32,
    // The rows that are in this piece and on the tile's lines.
    first: u32,
    len: u32,
}

fn line_quads() -> u32 {
    return (width() + 3u) / 4u;
}

fn ring_mask() -> u32 {
    return (1u << ring_bits()) - 1u;
}

{% if STORED %}
{% include "image/store_words.wgsl" %}
{% else %}
{{ rows("output", MADE) }}

// Takes the thread's quad `k` lines below the tile's line `line`. One outside the tile is dropped.
fn emit(spot: Spot, line: u32, k: u32, quad: {{ words(MADE) }}) {
    let row = spot.corner + spot.column + (line + k) * line_quads();
    let len = select(0u, spot.len, spot.column < min(tile_columns(), line_quads() - spot.left));
    if row - spot.first < len { store_output(row, quad); }
}

fn end_step(spot: Spot, line: u32) {
    workgroupBarrier(); // what the filter held for this step has been read
}
{% endif %}

// Bands of tiles are numbered through the batch, and none spans two images.
fn band_of(line: u32, image_bands: u32) -> u32 {
    return line / height() * image_bands + line % height() / tile_lines();
}

@compute @workgroup_size({{ THREADS }})
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32) {
    // The compiler drops its checks of workgroup indices once it can see their range.
    let thread = index % {{ THREADS }}u;
    let rings = {{ THREADS }}u >> ring_bits();
    let band_tiles = (line_quads() - 1u) / tile_columns() + 1u;
    let image_bands = (height() - 1u) / tile_lines() + 1u;
    var first_tile = 0u;
    var end_tile = tiles();
    if !is_first_piece() { first_tile = band_of(first_row() / line_quads(), image_bands) * band_tiles; }
    if !is_last_piece() { end_tile = (band_of((end_row() - 1u) / line_quads(), image_bands) + 1u) * band_tiles; }

    for (var next = first_tile + group.x * rings; next < end_tile; next += group_count() * rings) {
        let tile = next + (thread >> ring_bits());
        let band = tile / band_tiles;
        var image = 0u;
        if band >= image_bands { image = band / image_bands; }
        let left = (tile - band * band_tiles) * tile_columns();
        let top = (band - image * image_bands) * tile_lines();
        let lines = image * height() + vec2(top, min(top + tile_lines(), height()));
        let rows = clamp(lines * line_quads(), vec2(first_row()), vec2(end_row()));
        let len = select(0u, rows.y - rows.x, tile < end_tile);
        each_tile(Spot(thread, thread & ring_mask(), image, left, top, lines.x * line_quads() + left, rows.x, len));
    }
}
