// A query's shape: a box, or a ball, whose two corners are both its centre.
{% from "lib/grid.wgsl" import spatial_grid %}
{% set D = option("D", [2, 3]) %}
{{ spatial_grid(D) }}

alias Point = vec{{ D }}f;

struct Shape { low: Point, high: Point, radius: f32 }

fn is_valid(shape: Shape) -> bool {
    return is_interval(0.0, shape.radius){% for k in range(D) %} & is_interval(shape.low[{{ k }}], shape.high[{{ k }}]){% endfor %};
}
