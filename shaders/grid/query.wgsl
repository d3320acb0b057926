// From queries to strips of cells, and from strips to slots of the index.
//
// CPU twin: reference::touches
{% include "grid/shape.wgsl" %}
{% set D = option("D", [2, 3]) %}
{% set KIND = option("KIND", ["point", "box", "ball"]) %}
{{ table("spans", "Span") }}
{{ table("offsets", "u32") }}
{{ param("id_count", "u32") }}

struct Span { cells: CellSpan, centre: Point, radius: f32 }

fn cells_of(shape: Shape, grid: SpatialGrid) -> CellSpan {
    if !is_valid(shape) { return CellSpan(); }
    {% if KIND == "point" %}
    return cell_at(grid, shape.low);
    {% elif KIND == "box" %}
    return cells_touched(grid, shape.low, shape.high);
    {% else %}
    return cells_near(grid, shape.low, shape.radius);
    {% endif %}
}

fn span(shape: Shape, grid: SpatialGrid) -> Span {
    return Span(cells_of(shape, grid), shape.low, shape.radius);
}

fn strips(span: Span) -> u32 {
    return strip_count(span.cells);
}

// At most the distance from `centre` to a bin, in radii, and at most 2. Quarters cannot overflow.
fn gap_to_bin(centre: f32, radius: f32, lo: f32, hi: f32, bin: u32, n: u32) -> f32 {
    let edges = (shrunk(hi, 2u) - shrunk(lo, 2u)) * (vec2f(vec2u(bin, bin + 1u)) / f32(n));
    let own = shrunk(centre, 2u) - shrunk(lo, 2u);
    let gap = max(edges.x - own, own - edges.y) - 0x1p-19f * max(edges.y, abs(own)) - 0x1p-123f;
    let unit = max(shrunk(radius, 2u), 0x1p-120f);
    return clamp(gap, 0.0, 2.0 * unit) / unit;
}

// A strip's first slot, and its number of slots.
fn strip_slots(own: Span, strip: u32, grid: SpatialGrid) -> vec2u {
    var start = strip_start(own.cells, strip);
    var width = own.cells.size.x;
    {% if KIND == "ball" %}
    var room = 1.0 + 0x1p-18f;
    {% for k in range(1, D) %}
    let gap{{ k }} = gap_to_bin(own.centre[{{ k }}], own.radius, grid.lo[{{ k }}], grid.hi[{{ k }}], start[{{ k }}], grid.size[{{ k }}]);
    room -= gap{{ k }} * gap{{ k }};
    {% endfor %}
    let reach = padded_radius(own.radius * sqrt(clamp(room, 0.0, 1.0)));
    let chord = bins_touched(own.centre.x - reach, own.centre.x + reach, grid.lo.x, grid.hi.x, grid.size.x);
    start.x = chord.x;
    width = select(0u, chord.y, room >= 0.0);
    {% endif %}
    let cell = cell_number(grid, start);
    let end = min(load_offsets(cell + width), id_count());
    let first = min(load_offsets(cell), end);
    return vec2u(first, end - first);
}

// A task is a query, and one of its strips.
fn slots(task: vec2u, grid: SpatialGrid) -> vec2u {
    return strip_slots(load_spans(task.x), task.y, grid);
}
