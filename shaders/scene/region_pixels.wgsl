// Lists the (object, batch) pairs of a clipped rectangle that are not background, row by row.
//
// With SKIPS_REPEATS, a pixel that equals its left neighbour in the rectangle is left out too.
// CPU twin: reference::pick_region
{% set VALUE_WORDS = 2 %}
{% set POLLS_EARLY = true %}
{% set ITEMS = option("ITEMS", [3, 12]) %}
{% include "visibility/append.wgsl" %}
@group(0) @binding(0) var indices: texture_2d<i32>;
{{ param("rectangle", "vec4u") }}

// A pixel past the rectangle is not kept, so it may be any.
fn choose(first: u32, rows: u32) -> u32 {
    let area = rectangle();
    // Stepping from one pixel to the next spares a division for each.
    let stride = vec2u(THREADS % area.z, THREADS / area.z);
    var pixel = vec2u((first + thread) % area.z, (first + thread) / area.z);
    var chosen = 0u;
    {% for k in range(ITEMS) %}
    {
        let at = area.xy + pixel;
        let pick = textureLoad(indices, at, 0).xy;
        var is_kept = pick.x != -1;
        {% if option("SKIPS_REPEATS", [false, true]) %}
        let left = textureLoad(indices, vec2u(max(at.x, 1u) - 1u, at.y), 0).xy;
        is_kept = is_kept & ((pixel.x == 0u) | any(pick != left));
        {% endif %}
        value{{ k }} = bitcast<vec2u>(pick);
        chosen |= select(0u, {{ 2 ** k }}u, is_kept);
        pixel += stride;
        pixel = select(pixel, vec2u(pixel.x - area.z, pixel.y + 1u), pixel.x >= area.z);
    }
    {% endfor %}
    return chosen;
}
