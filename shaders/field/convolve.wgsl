// Direct convolution. A workgroup takes a block of the output, and the kernel a part at a time.
//
// Method:   the samples under a block go to workgroup memory. A thread sums ITEMS outputs one below the
//           other, so each sample that it reads serves up to that many.
// CPU twin: reference::convolve_at
{# The size of a part of the kernel, whether there is only one, and the height of the last. #}
{% set PART_X = option("PART_X", [3]) %}
{% set PART_Y = option("PART_Y", [5]) %}
{% set IS_WHOLE = option("IS_WHOLE", [true, false]) %}
{% set LAST_PART_Y = option("LAST_PART_Y", [5 if IS_WHOLE else 2]) %}
{% set WIDE = option("WIDE", [64]) %}
{% set ITEMS = option("ITEMS", [8]) %}
{% set TALL = 256 // WIDE * ITEMS %}
{% set PITCH = WIDE + PART_X - 1 %}
{% set BANDS = (TALL + PART_Y + 2) // 4 %}
{% set SLOTS = PITCH * BANDS %}
{% set QUADS = (PART_Y + 3) // 4 %}
{% set THREADS = 256 %}
{{ table("kernel", "f32") }}
{{ param("kernel_size", "vec2u") }}
{% include "field/blocks.wgsl" %}

const PART = vec2u({{ PART_X }}, {{ PART_Y }});

// Four samples, one below the other, in each slot. A thread's first output must be at the top of a slot.
var<workgroup> wg_samples: array<vec4f, {{ SLOTS }}>;
// The part's weights, mirrored, a column after another.
var<workgroup> wg_weights: array<vec4f, {{ PART_X * QUADS }}>;
var<private> sums: array<f32, {{ ITEMS }}>;

fn stage_samples(corner: vec2i, thread: u32) {
    {% set ROUNDS = range((SLOTS + 255) // 256) %}
    if all(corner >= vec2i()) && all(corner + vec2i({{ PITCH }}, {{ 4 * BANDS }}) <= vec2i(size())) {
        let first = u32(corner.y) * size().x + u32(corner.x);
        {% for k in ROUNDS %}
        let slot{{ k }} = min(thread + {{ 256 * k }}u, {{ SLOTS - 1 }}u);
        let row{{ k }} = first + slot{{ k }} + slot{{ k }} / {{ PITCH }}u * (4u * size().x - {{ PITCH }}u);
        let values{{ k }} = vec4f({% for y in range(4) %}load_field(row{{ k }} + {{ y }}u * size().x), {% endfor %});
        {% endfor %}
        {% for k in ROUNDS %}
        {% if loop.last %}if thread < {{ SLOTS - 256 * k }}u {% endif %}{ wg_samples[slot{{ k }}] = values{{ k }}; }
        {% endfor %}
    } else {
        for (var slot = thread; slot < {{ SLOTS }}u; slot += 256u) {
            let at = corner + vec2i(vec2u(slot % {{ PITCH }}u, slot / {{ PITCH }}u * 4u));
            wg_samples[slot] = vec4f({% for y in range(4) %}sample(at + vec2i(0, {{ y }})), {% endfor %});
        }
    }
}

fn stage_weights(part: vec2u, thread: u32) {
    if thread < {{ PART_X * QUADS }}u {
        let at = kernel_size() - 1u - part - vec2u(thread / {{ QUADS }}u, thread % {{ QUADS }}u * 4u);
        wg_weights[thread] = vec4f({% for k in range(4) %}load_kernel((at.y - {{ k }}u) * kernel_size().x + at.x), {% endfor %});
    }
}

// Adds the first `taps` weights of a column. The rest must not even count as 0, since a sample may not be finite.
fn add_column(column: u32, slot: u32, taps: u32) {
    {% for k in range((ITEMS + PART_Y + 2) // 4) %}
    let values{{ k }} = wg_samples[slot + column + {{ k * PITCH }}u];
    {% endfor %}
    {% for quad in range(QUADS) %}
    let weights{{ quad }} = wg_weights[column * {{ QUADS }}u + {{ quad }}u];
    {% endfor %}
    {% for tap in range(PART_Y) %}
    {% if tap == LAST_PART_Y %}if taps == {{ tap }}u { return; }{% endif %}
    {% for k in range(ITEMS) %}
    sums[{{ k }}] += weights{{ tap // 4 }}[{{ tap % 4 }}] * values{{ (k + tap) // 4 }}[{{ (k + tap) % 4 }}];
    {% endfor %}
    {% endfor %}
}

fn add_part(corner: vec2u, part: vec2u, own: vec2u, thread: u32) {
    workgroupBarrier(); // the part before has been read
    stage_weights(part, thread);
    stage_samples(vec2i(corner + part) - vec2i((kernel_size() - 1u) / 2u), thread);
    workgroupBarrier(); // the samples and the weights are in place
    let slot = own.y / 4u * {{ PITCH }}u + own.x;
    let taps = {{ "PART" if IS_WHOLE else "min(PART, kernel_size() - part)" }};
    {% if IS_WHOLE and PART_X * PART_Y <= 49 %}
    {% for column in range(PART_X) %}
    add_column({{ column }}u, slot, taps.y);
    {% endfor %}
    {% else %}
    for (var column = 0u; column < taps.x; column++) {
        add_column(column, slot, taps.y);
    }
    {% endif %}
}

fn each_block(corner: vec2u, thread: u32) {
    let own = vec2u(thread % {{ WIDE }}u, thread / {{ WIDE }}u * {{ ITEMS }}u);
    sums = array<f32, {{ ITEMS }}>();
    {% if IS_WHOLE %}
    add_part(corner, vec2u(), own, thread);
    {% else %}
    for (var y = 0u; y < kernel_size().y; y += PART.y) {
        for (var x = 0u; x < kernel_size().x; x += PART.x) {
            add_part(corner, vec2u(x, y), own, thread);
        }
    }
    {% endif %}
    store_column(corner + own, sums);
}
