// A fragment shader for a `PickingTarget`.
struct Corner {
    @builtin(position) clip: vec4f,
    @location(0) color: vec3f,
    @location(1) @interpolate(flat) pick: vec2i,
}

struct Fragment {
    @location(0) color: vec4f,
    @location(1) pick: vec2i,
}

@fragment
fn shade(corner: Corner) -> Fragment {
    return Fragment(vec4f(corner.color, 1.0), corner.pick);
}
