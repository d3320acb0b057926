// Second-order finite differences on a 2D or 3D grid.
//
// Needs:    at least 4 samples along each axis. `field` is a window of one layer each way, where a
//           layer is a row in 2D and a plane in 3D.
// Method:   a thread takes one place in LAYERS successive layers, so that neighbours along the last
//           axis stay in registers. In 3D a workgroup covers several rows, which share cache lines.
//           Every sample takes the central stencil. At an edge, the missing neighbour is the wrapped one,
//           or the extrapolated value that makes the central stencil equal to the one-sided.
// CPU twin: reference::derivative
{% set AXES = option("AXES", [2, 3]) %}
{% set OPERATOR = option("OPERATOR", ["gradient", "divergence", "curl", "laplacian"]) %}
{# The words in a vector. #}
{% set VECTOR = option("VECTOR", [2] if AXES == 2 else [3, 4] if OPERATOR == "curl" else [4]) %}
{% set LAYERS = option("LAYERS", [4, 8] if OPERATOR == "laplacian" else [4]) %}
{% set LINES = 4 if AXES == 3 else 1 %}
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

// The neighbour beyond an edge, from the samples numbered inward. `stand_in` is f2, or the wrapped sample.
fn beyond(f0: Sample, f1: Sample, stand_in: Sample, f3: Sample) -> Sample {
    {% if IS_SECOND %}
    return select(f0 + 3.0 * (f0 - f1) - 3.0 * (f1 - stand_in) + (stand_in - f3), stand_in, is_periodic());
    {% else %}
    return select(3.0 * (f0 - f1) + stand_in, stand_in, is_periodic());
    {% endif %}
}

// An axis within a layer. It is mirrored at the high edge, so the missing neighbour is always `before`.
struct Neighbours { before: u32, after: u32, is_edge: bool, inverse: f32 }

fn neighbours(at: u32, len: u32, step: u32, inverse: f32) -> Neighbours {
    let is_high = at == len - 1u;
    let is_edge = is_high | (at == 0u);
    let after = select(step, 0u - step, is_high);
    let before = after * select(~0u, select(2u, len - 1u, is_periodic()), is_edge);
    return Neighbours(before, after, is_edge, select(inverse, -inverse, is_high));
}

fn derivative(before: Sample, here: Sample, after: Sample, inverse: f32) -> Sample {
    return {{ "(before + after - 2.0 * here) * inverse * inverse" if IS_SECOND else "(after - before) * (0.5 * inverse)" }};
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

// Takes `row`, whose coordinates are `at`, and the same place in the next layers of the piece.
fn march(row: u32, at: vec3u, layer_len: u32) {
    let layer = at.z;
    let place = row - layer * layer_len;
    let layers = size().{{ LAST }};
    let x = neighbours(at.x, size().x, 1u, inverse_spacing().x);
    {% if AXES == 3 %}
    let y = neighbours(at.y, size().y, size().x, inverse_spacing().y);
    {% endif %}

    {% for k in range(LAYERS + 2) %}
    var column{{ k }} = load_field(row - layer_len + {{ k }}u * layer_len);
    {% endfor %}
    {% for k in range(LAYERS) %}
    let row{{ k }} = row + {{ k }}u * layer_len;
    {% for axis in "xyz"[:AXES - 1] %}
    var {{ axis }}_before{{ k }} = load_field(row{{ k }} + {{ axis }}.before);
    let {{ axis }}_after{{ k }} = load_field(row{{ k }} + {{ axis }}.after);
    {% endfor %}
    {% endfor %}

    {% for axis in "xyz"[:AXES - 1] %}
    if {{ axis }}.is_edge {
        {% for k in range(LAYERS) %}
        {% set f3 = "load_field(row" ~ k ~ " + 3u * " ~ axis ~ ".after)" if IS_SECOND else "Sample()" %}
        {{ axis }}_before{{ k }} = beyond(column{{ k + 1 }}, {{ axis }}_after{{ k }}, {{ axis }}_before{{ k }}, {{ f3 }});
        {% endfor %}
    }
    {% endfor %}
    if layer == 0u {
        column0 = beyond(column1, column2, load_for_first(place), {{ "load_for_first(place + layer_len)" if IS_SECOND else "Sample()" }});
    }
    if layers - layer <= {{ LAYERS }}u {
        let stand_in = load_for_last(len_for_last() - layer_len + place);
        let f3 = {{ "load_for_last(place)" if IS_SECOND else "Sample()" }};
        {% for k in range(1, LAYERS + 1) %}
        if layers - layer == {{ k }}u { column{{ k + 1 }} = beyond(column{{ k }}, column{{ k - 1 }}, stand_in, f3); }
        {% endfor %}
    }

    {% for k in range(LAYERS) %}
    let result{{ k }} = combine(
        {% for axis in "xyz"[:AXES - 1] %}
        derivative({{ axis }}_before{{ k }}, column{{ k + 1 }}, {{ axis }}_after{{ k }}, {{ axis }}.inverse),
        {% endfor %}
        derivative(column{{ k }}, column{{ k + 1 }}, column{{ k + 2 }}, inverse_spacing().{{ LAST }}),
    );
    {% endfor %}
    // Without this path, compilers move each layer's loads under its guard, where they wait in turn.
    if {{ LAYERS - 1 }}u * layer_len < end_row() - row {
        {% for k in range(LAYERS) %}
        store_output(row{{ k }}, result{{ k }});
        {% endfor %}
    } else {
        {% for k in range(LAYERS - 1) %}
        if {{ k }}u * layer_len < end_row() - row { store_output(row{{ k }}, result{{ k }}); }
        {% endfor %}
    }
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let width = size().x;
    let height = {{ "size().y" if AXES == 3 else "1u" }};
    let layer_len = width * height;
    let len = end_row() - first_row();
    // Slabs of LAYERS layers and bands of LINES rows are counted from the piece's first row. A strip is one
    // column of a band, and SPAN of them make a workgroup's turn.
    var slabs = (size().{{ LAST }} - 1u) / {{ LAYERS }}u + 1u;
    var strips = ((height - 1u) / {{ LINES }}u + 1u) * width;
    // Divisions are a fifth of a thread's instructions, and a field in one piece needs few of them.
    if len < total_rows() {
        let places = min(len, layer_len);
        slabs = (len - 1u) / layer_len / {{ LAYERS }}u + 1u;
        strips = min(places, ((places - 1u) / width / {{ LINES }}u + 1u) * width);
    }
    let turns = (slabs * strips - 1u) / {{ SPAN }}u + 1u;
    for (var turn = group.x; turn < turns; turn += group_count()) {
        let index = turn * {{ SPAN }}u + thread % {{ SPAN }}u;
        let slab = index / strips;
        let strip = index - slab * strips;
        let band = {{ "strip / width" if AXES == 3 else "0u" }};
        var at = vec3u(strip - band * width, band * {{ LINES }}u + thread / {{ SPAN }}u, slab * {{ LAYERS }}u);
        let place = at.y * width + at.x;
        let skipped = at.z * layer_len;
        if slab < slabs && place < min(layer_len, len - skipped) {
            let row = first_row() + skipped + place;
            if first_row() > 0u { at = vec3u(row % width, row / width % height, row / layer_len); }
            march(row, at, layer_len);
        }
    }
}
