{#
The cells of a uniform grid in 2 or 3 dimensions, and the points near a position.

    {% from "lib/grid.wgsl" import spatial_grid, each_neighbour %}
    {{ spatial_grid(3) }}
    {{ param("grid", "SpatialGrid") }}      // bind `GridCells::grid`,
    {{ table("offsets", "u32") }}           // `GridCells::offsets`
    {{ table("ids", "u32") }}               // and `GridCells::ids.rows`

    {% call(other) each_neighbour("grid()", "offsets", "ids", "position", "radius") %}
        if distance(load_points({{ other }}), position) <= radius { ... }
    {% endcall %}

The body sees every id in the cells that the ball's bounding box touches, in index order, so it
must test the distance itself. It may `continue` and `return`. `spatial_grid` includes
`lib/axis_bin.wgsl`.

A strip is a run of cells along x. Its cells are numbered in a row, so its ids lie together.
#}
{% macro spatial_grid(D) %}
{% include "lib/axis_bin.wgsl" %}

struct SpatialGrid { lo: vec{{ D }}f, hi: vec{{ D }}f, size: vec{{ D }}u }

// A box of cells. It is empty if its size is 0.
struct CellSpan { first: vec{{ D }}u, size: vec{{ D }}u }

fn cell_number(grid: SpatialGrid, cell: vec{{ D }}u) -> u32 {
    return {{ "(cell.z * grid.size.y + cell.y)" if D == 3 else "cell.y" }} * grid.size.x + cell.x;
}

// The one cell that a point is in, or none.
fn cell_at(grid: SpatialGrid, point: vec{{ D }}f) -> CellSpan {
    {% for k in range(D) %}let place{{ k }} = axis_place(point[{{ k }}], grid.lo[{{ k }}], grid.hi[{{ k }}], grid.size[{{ k }}]); {% endfor %}
    let is_inside = true{% for k in range(D) %} & place{{ k }}.is_inside{% endfor %};
    return CellSpan(vec{{ D }}u({% for k in range(D) %}place{{ k }}.bin, {% endfor %}), vec{{ D }}u(u32(is_inside)));
}

// The number of the cell that a point is in, or NO_BIN.
fn cell_of(grid: SpatialGrid, point: vec{{ D }}f) -> u32 {
    let span = cell_at(grid, point);
    return select(NO_BIN, cell_number(grid, span.first), span.size.x != 0u);
}

// The first and the number of the bins that `low..=high` touches. Those two may be infinite.
fn bins_touched(low: f32, high: f32, lo: f32, hi: f32, n: u32) -> vec2u {
    let near = select(low, lo, float_rank(low) < float_rank(lo));
    let far = select(high, hi, float_rank(high) > float_rank(hi));
    let flipped = bitcast<vec3f>(bitcast<vec3u>(vec3f(near, hi, lo)) ^ vec3u(0x80000000u));
    // Seen from the other end, an edge belongs to the lower bin.
    let first = min(axis_bin(near, lo, hi, n), n - 1u - axis_bin(flipped.x, flipped.y, flipped.z, n));
    return select(vec2u(), vec2u(first, axis_bin(far, lo, hi, n) + 1u - first), is_interval(lo, hi) & is_interval(near, far));
}

// The cells that a closed box touches.
fn cells_touched(grid: SpatialGrid, low: vec{{ D }}f, high: vec{{ D }}f) -> CellSpan {
    var span: CellSpan;
    {% for k in range(D) %}
    let bins{{ k }} = bins_touched(low[{{ k }}], high[{{ k }}], grid.lo[{{ k }}], grid.hi[{{ k }}], grid.size[{{ k }}]);
    span.first[{{ k }}] = bins{{ k }}.x;
    span.size[{{ k }}] = bins{{ k }}.y;
    {% endfor %}
    return span;
}

// A radius with room for the rounding of a distance test.
fn padded_radius(radius: f32) -> f32 {
    return radius * (1.0 + 0x1p-19f) + 0x1p-126f;
}

// The cells that a ball's bounding box touches.
fn cells_near(grid: SpatialGrid, centre: vec{{ D }}f, radius: f32) -> CellSpan {
    return cells_touched(grid, centre - padded_radius(radius), centre + padded_radius(radius));
}

fn strip_count(span: CellSpan) -> u32 {
    return min(span.size.x, 1u) * span.size.y{{ " * span.size.z" if D == 3 else "" }};
}

// The first cell of a strip.
fn strip_start(span: CellSpan, strip: u32) -> vec{{ D }}u {
    return span.first + {{ "vec3u(0u, strip % span.size.y, strip / span.size.y)" if D == 3 else "vec2u(0u, strip)" }};
}
{% endmacro %}

{% macro each_neighbour(grid, offsets, ids, centre, radius) %}
{
    let near_span = cells_near({{ grid }}, {{ centre }}, {{ radius }});
    // It never goes back, so bad offsets cannot make each strip visit all ids.
    var near_slot = 0u;
    for (var near_strip = 0u; near_strip < strip_count(near_span); near_strip++) {
        let near_cell = cell_number({{ grid }}, strip_start(near_span, near_strip));
        let near_end = min(load_{{ offsets }}(near_cell + near_span.size.x), len_{{ ids }}());
        for (near_slot = max(near_slot, load_{{ offsets }}(near_cell)); near_slot < near_end; near_slot++) {
            let near_id = load_{{ ids }}(near_slot);
            {{ caller("near_id") }}
        }
    }
}
{% endmacro %}
