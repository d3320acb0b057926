// A point's depth if its disc covers `place`, which runs from 0 to 1 from the top left, and otherwise 0.
{% include "demo/types.wgsl" %}

fn map(point: Point, camera: Camera, place: vec2f) -> f32 {
    let clip = to_clip(point, camera);
    let cursor = vec2f(2.0, -2.0) * (place - 0.5);
    let offset = (cursor * clip.w - clip.xy) / camera.point_radius;
    return select(0.0, clip.w, dot(offset, offset) <= 1.0 && clip.z >= 0.0 && clip.z <= clip.w);
}
