// Both passes of a separable convolution.
//
// Method:   a thread sums a run of 16 outputs, so each sample that it reads serves up to that many. It first
//           takes a column of the block or its rim, straight from the field. Then it takes a part of a line
//           of those sums, from workgroup memory, and then a column of the results to store.
// CPU twin: reference::convolve_at
{% set TAPS_X = option("TAPS_X", [5, 50]) %}
{% set TAPS_Y = option("TAPS_Y", [TAPS_X - 1]) %}
{% set THREADS = option("THREADS", [224]) %}
{% set ITEMS = 16 %}
{% set TALL = 16 %}
{% set WIDE = THREADS - (TAPS_X + 14) // 16 * 16 %}
{% set QUADS_X = (TAPS_X + 3) // 4 %}
{% set QUADS = QUADS_X + (TAPS_Y + 3) // 4 %}
{{ table("along_x", "f32") }}
{{ table("along_y", "f32") }}
{% include "field/blocks.wgsl" %}

// The spare word puts the lines in different banks.
struct Line { runs: array<array<f32, 16>, {{ THREADS // 16 }}>, spare: f32 }

var<workgroup> wg_lines: array<Line, 16>;
// Mirrored: those along x, and then those along y.
var<workgroup> wg_weights: array<vec4f, {{ QUADS }}>;

fn stage_weights(thread: u32) {
    for (var quad = thread; quad < {{ QUADS }}u; quad += {{ THREADS }}u) {
        let x = vec4f({% for k in range(4) %}load_along_x({{ TAPS_X + 3 - k }}u - 4u * (quad + 1u)), {% endfor %});
        let y = vec4f({% for k in range(4) %}load_along_y({{ 4 * QUADS_X + TAPS_Y + 3 - k }}u - 4u * (quad + 1u)), {% endfor %});
        wg_weights[quad] = select(y, x, quad < {{ QUADS_X }}u);
    }
}

fn own_column(thread: u32) -> array<f32, 16> {
    return array({% for k in range(16) %}wg_lines[{{ k }}].runs[thread / 16u][thread % 16u], {% endfor %});
}

// Run number `run` of the samples from `at` down, where x is in the field.
fn run_down(at: vec2i, is_inside: bool, thread: u32, run: u32) -> array<f32, 16> {
    if is_inside {
        let first = (u32(at.y) + 16u * run) * size().x + u32(at.x);
        return array({% for k in range(16) %}load_field(first + {{ k }}u * size().x), {% endfor %});
    }
    for (var k = 0u; k < 16u; k += 4u) {
        {% for j in range(4) %}
        wg_lines[k + {{ j }}u].runs[thread / 16u][thread % 16u] = sample(at + vec2i(0, i32(16u * run + k) + {{ j }}));
        {% endfor %}
    }
    return own_column(thread);
}

fn run_across(thread: u32, run: u32) -> array<f32, 16> {
    return array({% for k in range(16) %}wg_lines[thread % 16u].runs[thread / 16u + run][{{ k }}], {% endfor %});
}

{# Weights past the last must not even count as 0, since a sample may not be finite. #}
{% macro add_taps(taps, first_quad) %}
    {% for tap in range(taps) %}
    {% if tap % 4 == 0 %}let weights{{ tap // 4 }} = wg_weights[{{ first_quad }} + {{ tap // 4 }}u];{% endif %}
    {% for k in range(16) %}
    sums[{{ k }}] += weights{{ tap // 4 }}[{{ tap % 4 }}] * {{ "near" if k + tap < 16 else "far" }}[{{ (k + tap) % 16 }}];
    {% endfor %}
    {% endfor %}
{% endmacro %}

{# Sets `sums`. The start of a call, `fetch`, gives the runs of samples; `near` and `far` are the first two. #}
{% macro convolve(taps, first_quad, fetch) %}
    {% set loops = (taps - 2) // 16 if taps > 1 else 0 %}
    sums = array<f32, 16>();
    {% if loops > 0 %}
    for (var run = 0u; run < {{ loops }}u; run++) {
        {{ add_taps(16, first_quad ~ "u + 4u * run") }}
        near = far;
        far = {{ fetch }}, run + 2u);
    }
    {% endif %}
    { {{ add_taps(taps - 16 * loops, (first_quad + 4 * loops) ~ "u") }} }
{% endmacro %}

fn each_block(corner: vec2u, thread: u32) {
    let start = vec2i(corner + vec2u(thread, 0u)) - vec2i({{ (TAPS_X - 1) // 2 }}, {{ (TAPS_Y - 1) // 2 }});
    let x = fold(vec2i(start.x, 0)).x;
    let at = vec2i(i32(min(x, size().x - 1u)), start.y);
    let is_inside = (at.y >= 0) & (at.y + {{ 15 + TAPS_Y }} <= i32(size().y));
    var sums: array<f32, 16>;
    var near = run_down(at, is_inside, thread, 0u);
    var far = {{ "run_down(at, is_inside, thread, 1u)" if TAPS_Y > 1 else "near" }};
    stage_weights(thread);
    workgroupBarrier(); // the weights are in place
    {{ convolve(TAPS_Y, QUADS_X, "run_down(at, is_inside, thread") }}
    {% for k in range(16) %}
    wg_lines[{{ k }}].runs[thread / 16u][thread % 16u] = inside_or_zero(vec2u(x, 0u), sums[{{ k }}]);
    {% endfor %}
    workgroupBarrier(); // the columns are summed

    if thread < {{ WIDE }}u {
        near = run_across(thread, 0u);
        far = {{ "run_across(thread, 1u)" if TAPS_X > 1 else "near" }};
        {{ convolve(TAPS_X, 0, "run_across(thread") }}
    }
    workgroupBarrier(); // their sums have been read
    {% for k in range(16) %}
    wg_lines[thread % 16u].runs[thread / 16u][{{ k }}] = sums[{{ k }}];
    {% endfor %}
    workgroupBarrier(); // the results are in place; from here on each thread keeps to its own column
    if thread < {{ WIDE }}u { store_column(corner + vec2u(thread, 0u), own_column(thread)); }
}
