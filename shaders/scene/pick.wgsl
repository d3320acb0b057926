// Reads the (object, batch) pair of one pixel, or the background's if it is outside.
@group(0) @binding(0) var indices: texture_2d<i32>;
{{ param("x", "u32") }}
{{ param("y", "u32") }}
{{ table("pick", "vec2i") }}

@compute @workgroup_size(1)
fn main() {
    var found = vec2i(-1);
    if all(vec2u(x(), y()) < textureDimensions(indices)) { found = textureLoad(indices, vec2u(x(), y()), 0).xy; }
    store_pick(0u, found);
}
