//! Triangle meshes for the demo and the examples.

use std::{f32::consts::TAU, path::Path};

use anyhow::{Context, Result, ensure};
use glam::Vec3;

use crate::data::random_word;

/// Triangles, moved and scaled to fit the ball of radius 1 around the origin.
pub struct Mesh {
    /// The corners of each triangle.
    pub triangles: Vec<[Vec3; 3]>,
}

impl Mesh {
    /// The faces of an OBJ file. Materials are not read.
    pub fn load(path: &Path) -> Result<Self> {
        let load = || {
            // Only names and comments can hold anything but ASCII, and some editors add a byte order mark.
            let bytes = std::fs::read(path)?;
            let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace('\r', "\n");
            let options = tobj::LoadOptions {
                triangulate: true,
                ignore_points: true,
                ignore_lines: true,
                ..Default::default()
            };
            let (models, _) = tobj::load_obj_buf(&mut text.as_bytes(), &options, |_| Ok(Default::default()))?;
            let triangles = models.iter().flat_map(|model| {
                let corner = |index: u32| Vec3::from_slice(&model.mesh.positions[3 * index as usize..]);
                model
                    .mesh
                    .indices
                    .chunks_exact(3)
                    .map(move |face| [corner(face[0]), corner(face[1]), corner(face[2])])
            });
            Self::fitted(triangles.collect())
        };
        load().with_context(|| format!("cannot use {} as an OBJ mesh", path.display()))
    }

    /// A trefoil knot.
    pub fn knot() -> Self {
        const ALONG: u32 = 384;
        const AROUND: u32 = 24;
        let centre = |t: f32| {
            Vec3::new(t.sin() + 2.0 * (2.0 * t).sin(), t.cos() - 2.0 * (2.0 * t).cos(), -(3.0 * t).sin())
        };
        let corner = |i: u32, j: u32| {
            let (t, angle) = (TAU * i as f32 / ALONG as f32, TAU * j as f32 / AROUND as f32);
            let tangent = (centre(t + 0.01) - centre(t - 0.01)).normalize();
            let side = tangent.cross(Vec3::Z).normalize();
            centre(t) + 0.55 * (side * angle.cos() + tangent.cross(side) * angle.sin())
        };
        let quad = |(i, j)| {
            [
                [corner(i, j), corner(i, j + 1), corner(i + 1, j)],
                [corner(i + 1, j), corner(i, j + 1), corner(i + 1, j + 1)],
            ]
        };
        let quads = (0..ALONG).flat_map(|i| (0..AROUND).map(move |j| (i, j)));
        Self::fitted(quads.flat_map(quad).collect()).expect("the knot has faces")
    }

    fn fitted(mut triangles: Vec<[Vec3; 3]>) -> Result<Self> {
        ensure!(!triangles.is_empty(), "it has no faces");
        let corners = triangles.as_flattened_mut();
        ensure!(corners.iter().all(|corner| corner.is_finite()), "a vertex is not a finite number");
        let (low, high) = corners
            .iter()
            .fold((Vec3::MAX, Vec3::MIN), |(low, high), &corner| (low.min(corner), high.max(corner)));
        let centre = (low.as_dvec3() + high.as_dvec3()) / 2.0;
        let radius =
            corners.iter().map(|corner| corner.as_dvec3().distance(centre)).fold(f64::MIN_POSITIVE, f64::max);
        corners.iter_mut().for_each(|corner| *corner = ((corner.as_dvec3() - centre) / radius).as_vec3());
        ensure!(
            triangles.iter().any(|triangle| area_vector(triangle).length() > 0.0),
            "its faces have no area"
        );
        Ok(Self { triangles })
    }

    /// `count` points spread evenly over the surface, each with its face's unit normal.
    pub fn scatter(&self, count: u32) -> impl Iterator<Item = (Vec3, Vec3)> + '_ {
        let mut total = 0.0;
        let ends: Vec<f64> = (self.triangles.iter())
            .map(|triangle| {
                total += f64::from(area_vector(triangle).length());
                total
            })
            .collect();
        (0..count).map(move |point| {
            let [pick, u, v] = [1, 2, 3].map(|seed| f64::from(random_word(seed, point)) / 4_294_967_296.0);
            let triangle =
                &self.triangles[ends.partition_point(|&end| end <= pick * total).min(ends.len() - 1)];
            let (u, v) = if u + v > 1.0 { (1.0 - u, 1.0 - v) } else { (u, v) };
            let [a, b, c] = *triangle;
            (a + (b - a) * u as f32 + (c - a) * v as f32, area_vector(triangle).normalize_or_zero())
        })
    }
}

fn area_vector([a, b, c]: &[Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a)
}
