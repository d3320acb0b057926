// Lists the (object, batch) pairs of a clipped rectangle that are not background, row by row.
//
// With SKIPS_REPEATS, a pixel that equals its left neighbour in the rectangle is left out too.
// CPU twin: reference::pick_region
{% set VALUE_WORDS = 2 %}
{% include "visibility/append.wgsl" %}
@group(0) @binding(0) var indices: texture_2d<i32>;
{{ param("rectangle", "vec4u") }}

fn begin_tile(first: u32) {}
fn may_keep(row: u32) -> bool { return true; }
fn choose(row: u32, fetched: Choice) -> Choice { return fetched; }

fn fetch(row: u32) -> Choice {
    let area = rectangle();
    let y = row / area.z;
    let at = area.xy + vec2u(row - y * area.z, y);
    let pick = textureLoad(indices, at, 0).xy;
    var is_kept = pick.x != -1;
    {% if option("SKIPS_REPEATS", [false, true]) %}
    let left = textureLoad(indices, vec2u(max(at.x, 1u) - 1u, at.y), 0).xy;
    is_kept = is_kept & ((at.x == area.x) | any(pick != left));
    {% endif %}
    return Choice(is_kept, bitcast<vec2u>(pick));
}
