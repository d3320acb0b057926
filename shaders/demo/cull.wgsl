// Whether any of a point's square is inside the frustum.
{% include "demo/types.wgsl" %}

fn map(point: Point, camera: Camera) -> bool {
    let clip = to_clip(point, camera);
    return all(abs(clip.xy) <= clip.w + camera.point_radius) && clip.z >= 0.0 && clip.z <= clip.w;
}
