// Second-order finite differences on a 2D or 3D grid.
//
// Needs:    at least 4 samples along each axis. `field` is a window of one layer each way, where a
//           layer is a row in 2D and a plane in 3D.
// Method:   a thread takes one place in LAYERS successive layers, so that neighbours along the last
//           axis stay in registers. In 3D a workgroup covers several rows, which share cache lines.
//           At an edge, the sample that the boundary needs is loaded in place of the missing neighbour.
// CPU twin: reference::derivative
{% set AXES = option("AXES", [2, 3]) %}
{% set OPERATOR = option("OPERATOR", ["gradient", "divergence", "curl", "laplacian"]) %}
{# The words in a vector. #}
{% set VECTOR = option("VECTOR", [2] if AXES == 2 else [3, 4] if OPERATOR == "curl" else [4]) %}
{% set LAYERS = option("LAYERS", [4]) %}
{% set LINES = option("LINES", [4]) if AXES == 3 else 1 %}
{% set SPAN = 256 // LINES %}
{% set IS_SECOND = OPERATOR == "laplacian" %}
{% set IN = "vec" ~ VECTOR ~ "f" if OPERATOR in ["divergence", "curl"] else "f32" %}
{% set OUT = "vec" ~ VECTOR ~ "f" if OPERATOR == "gradient" or (OPERATOR == "curl" and AXES == 3) else "f32" %}
{% set LAST = "xyz"[AXES - 1] %}
{{ window("field", IN) }}
// The layers that the first and the last layer need, beyond their neighbours, in the field's order.
{{ table("for_first", IN) }}
{{ table("for_last", IN) }}
{{ rows("output", OUT) }}
{{ param("size", "vec" ~ AXES ~ "u") }}
{{ param("inverse_spacing", "vec" ~ AXES ~ "f") }}
{{ param("is_periodic", "bool") }}
{{ tile(256 * LAYERS) }}

alias Sample = {{ IN }};

// Whether a one-sided stencil applies at the low edge, and at the high edge.
fn sides(at: u32, len: u32) -> vec2<bool> {
    return vec2((at == 0u) & !is_periodic(), (at == len - 1u) & !is_periodic());
}

// From a sample to those that stand before it, after it, and three steps inward.
fn offsets(at: u32, len: u32, step: u32) -> vec3u {
    let stand_in = select(2u, len - 1u, is_periodic());
    return step * vec3u(select(~0u, stand_in, at == 0u), select(1u, 0u - stand_in, at == len - 1u), select(~2u, 3u, at == 0u));
}

fn derivative(before: Sample, here: Sample, after: Sample, far: Sample, side: vec2<bool>, inverse: f32) -> Sample {
    {% if IS_SECOND %}
    let weights = select(select(vec3f(1.0, -2.0, 1.0), vec3f(4.0, 2.0, -5.0), side.x), vec3f(-5.0, 2.0, 4.0), side.y);
    return (weights.x * before + weights.y * here + weights.z * after - select(0.0, far, any(side))) * inverse * inverse;
    {% else %}
    // The central stencil leaves out its own sample, which may not be finite.
    let own = select(Sample(), select(3.0, -3.0, side.x) * here, any(side));
    return (select(1.0, 4.0, side.x) * after - select(1.0, 4.0, side.y) * before + own) * (0.5 * inverse);
    {% endif %}
}

fn combine({% for axis in "xyz"[:AXES] %}d{{ axis }}: Sample, {% endfor %}) -> {{ OUT }} {
    {% set padding = ", 0.0" if VECTOR == 4 else "" %}
    {% if OPERATOR == "gradient" %}
    return {{ OUT }}(dx, dy{{ ", dz" if AXES == 3 else "" }}{{ padding }});
    {% elif OPERATOR == "divergence" %}
    return dx.x + dy.y{{ " + dz.z" if AXES == 3 else "" }};
    {% elif IS_SECOND %}
    return dx + dy{{ " + dz" if AXES == 3 else "" }};
    {% elif AXES == 2 %}
    return dx.y - dy.x;
    {% else %}
    return {{ OUT }}(dy.z - dz.y, dz.x - dx.z, dx.y - dy.x{{ padding }});
    {% endif %}
}

// Takes `row`, and the same place in the following layers as far as the piece goes.
fn march(row: u32, layer_len: u32) {
    let layer = row / layer_len;
    let place = row - layer * layer_len;
    let layers = size().{{ LAST }};
    {% if AXES == 3 %}
    let at = vec2u(place % size().x, place / size().x);
    let y_offsets = offsets(at.y, size().y, size().x);
    {% else %}
    let at = vec2u(place, 0u);
    {% endif %}
    let x_offsets = offsets(at.x, size().x, 1u);

    {% for k in range(LAYERS + 2) %}
    var column{{ k }} = load_field(row - layer_len + {{ k }}u * layer_len);
    {% endfor %}
    {% for k in range(LAYERS) %}
    let row{{ k }} = row + {{ k }}u * layer_len;
    {% for axis in "xyz"[:AXES - 1] %}
    let {{ axis }}_before{{ k }} = load_field(row{{ k }} + {{ axis }}_offsets.x);
    let {{ axis }}_after{{ k }} = load_field(row{{ k }} + {{ axis }}_offsets.y);
    var {{ axis }}_far{{ k }}: Sample;
    {% endfor %}
    {% endfor %}
    {% for axis in "xyz"[:AXES - 1] %}
    let {{ axis }}_sides = sides(at.{{ axis }}, size().{{ axis }});
    {% if IS_SECOND %}
    if any({{ axis }}_sides) {
        {% for k in range(LAYERS) %}
        {{ axis }}_far{{ k }} = load_field(row{{ k }} + {{ axis }}_offsets.z);
        {% endfor %}
    }
    {% endif %}
    {% endfor %}

    var first_far: Sample;
    var last_far: Sample;
    if layer == 0u {
        column0 = load_for_first(place);
        {% if IS_SECOND %}first_far = load_for_first(place + layer_len);{% endif %}
    }
    if layers - layer <= {{ LAYERS }}u {
        let stand_in = load_for_last(len_for_last() - layer_len + place);
        {% if IS_SECOND %}last_far = load_for_last(place);{% endif %}
        {% for k in range(1, LAYERS + 1) %}
        if layers - layer == {{ k }}u { column{{ k + 1 }} = stand_in; }
        {% endfor %}
    }

    {% for k in range(LAYERS) %}
    {
        let here = column{{ k + 1 }};
        let side = sides(layer + {{ k }}u, layers);
        let result = combine(
            {% for axis in "xyz"[:AXES - 1] %}
            derivative({{ axis }}_before{{ k }}, here, {{ axis }}_after{{ k }}, {{ axis }}_far{{ k }}, {{ axis }}_sides, inverse_spacing().{{ axis }}),
            {% endfor %}
            derivative(column{{ k }}, here, column{{ k + 2 }}, select(last_far, first_far, side.x), side, inverse_spacing().{{ LAST }}),
        );
        if {{ k }}u * layer_len < end_row() - row { store_output(row{{ k }}, result); }
    }
    {% endfor %}
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let width = size().x;
    let layer_len = width{{ " * size().y" if AXES == 3 else "" }};
    let len = end_row() - first_row();
    // Slabs of LAYERS layers and bands of LINES rows are counted from the piece's first row. A strip is one
    // column of a band, and SPAN of them make a workgroup's turn.
    let slabs = (len - 1u) / layer_len / {{ LAYERS }}u + 1u;
    let places = min(len, layer_len);
    let strips = min(places, ((places - 1u) / width / {{ LINES }}u + 1u) * width);
    let turns = (slabs * strips - 1u) / {{ SPAN }}u + 1u;
    for (var turn = group.x; turn < turns; turn += group_count()) {
        let index = turn * {{ SPAN }}u + thread % {{ SPAN }}u;
        let slab = index / strips;
        let strip = index - slab * strips;
        let place = strip + (strip / width * {{ LINES - 1 }}u + thread / {{ SPAN }}u) * width;
        let skipped = slab * {{ LAYERS }}u * layer_len;
        if slab < slabs && place < min(layer_len, len - skipped) {
            march(first_row() + skipped + place, layer_len);
        }
    }
}
