// Reads the (object, batch) pairs of a clipped rectangle, row by row.
//
// With `skips_repeats`, a pixel that equals its left neighbour in the rectangle reads as background.
@group(0) @binding(0) var indices: texture_2d<i32>;
{{ rows("picks", "vec2i") }}
{{ param("rectangle", "vec4u") }}
{{ param("skips_repeats", "u32") }}

fn each_row(row: u32) {
    let area = rectangle();
    var pick = vec2i(-1);
    if area.z * area.w > 0u {
        let at = area.xy + vec2u(row % area.z, row / area.z);
        pick = textureLoad(indices, at, 0).xy;
        if skips_repeats() != 0u && at.x > area.x && all(pick == textureLoad(indices, at - vec2u(1u, 0u), 0).xy) {
            pick = vec2i(-1);
        }
    }
    store_picks(row, pick);
}

{% include "lib/each_row.wgsl" %}
