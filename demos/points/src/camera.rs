//! Where the points are seen from.

use std::f32::consts::PI;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3};

use crate::SIZE;

/// A place on a sphere around the mesh.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Orbit {
    yaw: f32,
    pitch: f32,
    distance: f32,
}

/// Close enough to leave part of the mesh outside.
impl Default for Orbit {
    fn default() -> Self {
        Self { yaw: 0.7, pitch: 0.207_496_2, distance: 1.941_648_8 }
    }
}

impl Orbit {
    /// Follows a drag to the right and down, in heights of the picture.
    pub fn turn(&mut self, [right, down]: [f32; 2]) {
        self.yaw += PI * right;
        self.pitch = (self.pitch + PI * down).clamp(-1.5, 1.5);
    }

    /// Moves away as a wheel scrolls down by `pixels`.
    pub fn zoom(&mut self, pixels: f32) {
        self.distance = (self.distance * (0.002 * pixels).exp()).clamp(0.5, 8.0);
    }

    /// The camera for a picture of this width and height, with `points` large enough to cover the mesh.
    pub fn camera(&self, (width, height): (u32, u32), points: u32) -> Camera {
        let (centre, aspect) = (Vec3::new(0.0, 0.2, 0.0), width as f32 / height as f32);
        let level = Vec3::new(self.yaw.sin(), 0.0, -self.yaw.cos());
        let eye = centre + self.distance * (self.pitch.cos() * level + self.pitch.sin() * Vec3::Y);
        let view = Mat4::look_at_rh(eye, centre, Vec3::Y);
        let radius = (11.0 / (points.max(1) as f32).sqrt()).clamp(0.003, 0.03);
        Camera {
            view_projection: Mat4::perspective_rh(0.66, aspect, 0.1, 10.0) * view,
            point_radius: [radius / aspect, radius],
            padding: [0.0; 2],
        }
    }
}

/// What each frame is given.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Camera {
    /// From the mesh to clip space.
    pub view_projection: Mat4,
    /// Half a point's width and height, in clip space.
    pub point_radius: [f32; 2],
    padding: [f32; 2],
}

impl Camera {
    /// The camera of the default [`Orbit`] at another `angle`, for a picture of [`SIZE`].
    pub fn orbiting(angle: f32, points: u32) -> Self {
        Orbit { yaw: angle, ..Orbit::default() }.camera(SIZE, points)
    }
}
