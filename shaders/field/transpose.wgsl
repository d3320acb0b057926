// Transposes matrices of `height` rows and `width` columns, a block at a time through workgroup memory.
//
// Needs:    WIDE and TALL are powers of two, and their product is a multiple of 256.
// Method:   the work is cut by input rows. A piece visits every block that it touches, and moves only
//           its own values.
// CPU twin: reference::transpose
{% set WORDS = option("WORDS", [1, 3]) %}
{% set WIDE = option("WIDE", [32, 4]) %}
{% set TALL = option("TALL", [64 if WIDE == 4 else 16]) %}
{% set ITEMS = WIDE * TALL // 256 %}
{{ rows("input", WORDS) }}
{{ list("output", WORDS) }}
{{ param("width", "u32") }}
{{ param("height", "u32") }}
{{ tile(WIDE * TALL) }}
{{ uninitialized_workgroup_memory() }}

// The spare column puts the values of a column in different banks.
var<workgroup> wg_block: array<{{ words(WORDS) }}, {{ (WIDE + 1) * TALL }}>;

// A band is TALL rows of one matrix.
fn band_of(row: u32, bands: u32) -> u32 {
    let line = row / width();
    return line / height() * bands + line % height() / {{ TALL }}u;
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32) {
    let thread = index & 255u; // lets the compiler drop some clamps of workgroup indices
    let first = first_row();
    let len = end_row() - first;
    let across = (width() - 1u) / {{ WIDE }}u + 1u;
    let bands = (height() - 1u) / {{ TALL }}u + 1u;
    let first_band = band_of(first, bands);
    let blocks = (band_of(end_row() - 1u, bands) - first_band + 1u) * across;
    for (var block = group.x; block < blocks; block += group_count()) {
        let band = first_band + block / across;
        let corner = vec2u(block % across * {{ WIDE }}u, band % bands * {{ TALL }}u);
        let room = vec2u(width(), height()) - corner;
        let start = band / bands * width() * height();
        // Counted from the piece's first row, so one comparison says whether a value is in the piece.
        let source = start + corner.y * width() + corner.x - first;
        let destination = start + corner.x * height() + corner.y;

        {% for k in range(ITEMS) %}
        let from{{ k }} = vec2u((thread + {{ 256 * k }}u) % {{ WIDE }}u, (thread + {{ 256 * k }}u) / {{ WIDE }}u);
        let value{{ k }} = load_input(first + min(source + from{{ k }}.y * width() + from{{ k }}.x, len - 1u));
        {% endfor %}
        workgroupBarrier(); // the block before has been read
        {% for k in range(ITEMS) %}
        wg_block[from{{ k }}.y * {{ WIDE + 1 }}u + from{{ k }}.x] = value{{ k }};
        {% endfor %}
        workgroupBarrier(); // the block is in wg_block
        {% for k in range(ITEMS) %}
        {
            let at = vec2u((thread + {{ 256 * k }}u) / {{ TALL }}u, (thread + {{ 256 * k }}u) % {{ TALL }}u);
            let value = wg_block[at.y * {{ WIDE + 1 }}u + at.x];
            if all(at < room) & (source + at.y * width() + at.x < len) {
                store_output(destination + at.x * height() + at.y, value);
            }
        }
        {% endfor %}
    }
}
