//! Culling and picking, on the CPU.

use glam::{DVec2, DVec4, Vec2, Vec3, Vec4Swizzles};

use crate::{Camera, Point};

/// The point in clip space, where `w` is its depth.
pub fn to_clip(point: &Point, camera: &Camera) -> DVec4 {
    camera.view_projection.as_dmat4() * Vec3::from(point.position).as_dvec3().extend(1.0)
}

/// How far inside the frustum any of a point's square is. It is negative outside.
pub fn margin(point: &Point, camera: &Camera) -> f64 {
    let clip = to_clip(point, camera);
    let [wide, high] = camera.point_radius.map(|radius| clip.w + f64::from(radius));
    (wide - clip.x.abs()).min(high - clip.y.abs()).min(clip.z).min(clip.w - clip.z)
}

/// Drops the points that rounding could put on either side of the frustum, so that the rest have one right answer.
pub fn drop_borderline(points: &mut Vec<Point>, camera: &Camera) {
    points.retain(|point| margin(point, camera).abs() > 1e-5);
}

/// The numbers of the points inside the frustum.
pub fn visible(points: &[Point], camera: &Camera) -> Vec<u32> {
    (0..).zip(points).filter(|(_, point)| margin(point, camera) > 0.0).map(|(id, _)| id).collect()
}

/// A place on the disc of some point well inside the picture, for [`pick`].
pub fn place_on_a_point(points: &[Point], camera: &Camera) -> Option<[f32; 2]> {
    let places = points.iter().map(|point| to_clip(point, camera)).map(|clip| (clip.xy() / clip.w).as_vec2());
    places.filter(|place| place.length() < 0.5).map(|place| [0.5 + place.x / 2.0, 0.5 - place.y / 2.0]).next()
}

/// The nearest visible point whose disc covers `place`, which runs from 0 to 1 from the top left.
pub fn pick(points: &[Point], camera: &Camera, [x, y]: [f32; 2]) -> Option<u32> {
    let cursor = DVec2::new(2.0 * f64::from(x) - 1.0, 1.0 - 2.0 * f64::from(y));
    let radius = Vec2::from(camera.point_radius).as_dvec2();
    let placed = visible(points, camera).into_iter().map(|id| (id, to_clip(&points[id as usize], camera)));
    let covering = placed.filter(|(_, clip)| ((cursor * clip.w - clip.xy()) / radius).length() <= 1.0);
    covering.min_by(|(_, a), (_, b)| a.w.total_cmp(&b.w)).map(|(id, _)| id)
}
