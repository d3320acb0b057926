// How far in front of the camera a point is.
{% include "demo/types.wgsl" %}
{{ table("points", "Point") }}

fn map(id: u32, camera: Camera) -> f32 {
    return to_clip(load_points(id), camera).w;
}
