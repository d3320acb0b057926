// Where a point is: in which cell, and whether in a shape.
//
// CPU twin: reference::cell_of, reference::in_box, reference::in_ball
{% include "grid/shape.wgsl" %}
{% set D = option("D", [2, 3]) %}

fn cell(point: Point, grid: SpatialGrid) -> u32 {
    return cell_of(grid, point);
}

fn in_box(point: Point, shape: Shape) -> bool {
    return true{% for k in range(D) %} & is_within(point[{{ k }}], shape.low[{{ k }}], shape.high[{{ k }}]){% endfor %};
}

// No gap may pass the radius, and then all are scaled so that their squares are in range.
fn in_ball(point: Point, shape: Shape) -> bool {
    let largest = float_rank(shape.radius);
    var is_near = is_valid(shape);
    var square = 0.0;
    {% for k in range(D) %}
    let gap{{ k }} = point[{{ k }}] - shape.low[{{ k }}];
    is_near = is_near & is_finite_float(point[{{ k }}]) & (abs(float_rank(gap{{ k }})) <= largest);
    square += rescaled(gap{{ k }}, largest) * rescaled(gap{{ k }}, largest);
    {% endfor %}
    return is_near & (square <= rescaled(shape.radius, largest) * rescaled(shape.radius, largest));
}
