//! The main job: cull points against a frustum, compact them, sort them back to front, and blend them, all in one graph.
//!
//! [`declare`] draws one picture. A [`Viewer`] adds picking and timings, for a program with a window.

mod camera;
#[path = "../../../crates/testkit/src/data.rs"]
pub mod data;
pub mod mesh;
pub mod reference;
mod viewer;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
pub use camera::{Camera, Orbit};
use glam::Vec3;
use gpu_primitives::{
    Builder, Compaction, Graph, Param, Render, Rows, Shader, Sort, Target, Texture, TextureInfo, wgpu,
};
use mesh::Mesh;
pub use viewer::{Outcome, Pending, Viewer};

/// The picture's width and height.
pub const SIZE: (u32, u32) = (960, 640);

/// A point on a surface.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Point {
    /// Where it is.
    pub position: [f32; 3],
    /// RGBA, a byte each.
    pub color: u32,
}

/// `count` lit points on `mesh`.
pub fn scatter(mesh: &Mesh, count: u32) -> Vec<Point> {
    let light = Vec3::new(0.5, 0.8, -0.6).normalize();
    let point = |(position, normal): (Vec3, Vec3)| {
        let tint = Vec3::new(0.62, 0.58, 0.66) + normal * Vec3::new(0.33, 0.18, -0.28);
        let [red, green, blue] =
            (255.0 * tint * (0.66 + 0.44 * normal.dot(light))).to_array().map(|level| level as u8);
        Point { position: position.to_array(), color: u32::from_le_bytes([red, green, blue, 255]) }
    };
    mesh.scatter(count).map(point).collect()
}

/// What a frame leaves.
#[derive(Clone, Copy)]
pub struct Frame {
    /// The numbers of the points inside the frustum.
    pub visible: Rows<u32>,
    /// The same, from the furthest to the nearest.
    pub order: Rows<u32>,
    /// The picture.
    pub picture: Texture,
}

fn shader(name: &str) -> Shader {
    Shader::bundled(&format!("demo/{name}.wgsl"))
}

/// The numbers of the points inside the frustum: in row order, and from the furthest to the nearest.
pub fn cull_and_sort(
    graph: &mut Builder,
    points: Rows<Point>,
    camera: Param<Camera>,
) -> Result<[Rows<u32>; 2]> {
    let keep = graph
        .map::<u32>(shader("cull"))
        .label("in frustum")
        .bind("point", points)
        .bind("camera", camera)
        .lazy()?;
    let visible = graph.add(Compaction::indices(keep))?.rows;
    let depth = graph.map::<f32>(shader("depth")).label("depth").bind("id", visible);
    let depth = depth.bind("points", points).bind("camera", camera).lazy()?;
    Ok([visible, graph.add(Sort::pairs(depth, visible).descending())?.values])
}

/// Clears `target`, and blends the points that `order` names over it.
fn draw(
    graph: &mut Builder,
    target: Texture,
    points: Rows<Point>,
    order: Rows<u32>,
    camera: Param<Camera>,
) -> Result<()> {
    let background = wgpu::Color { r: 0.05, g: 0.06, b: 0.09, a: 1.0 };
    let discs = strips(graph, "draw", Target::new(target).clear(background));
    discs.bind("order", order).bind("points", points).bind("camera", camera).draw(4, order)?;
    Ok(())
}

/// Starts a blended draw of triangle strips.
fn strips<'a>(graph: &'a mut Builder, name: &'a str, target: Target) -> Render<'a> {
    let topology = wgpu::PrimitiveTopology::TriangleStrip;
    let render =
        graph.render(shader(name)).label(name).target(target.blend(wgpu::BlendState::ALPHA_BLENDING));
    render.primitive(wgpu::PrimitiveState { topology, ..Default::default() })
}

/// Declares one frame, drawn into a picture of [`SIZE`].
pub fn declare(graph: &mut Graph<Camera>, points: Rows<Point>) -> Result<Frame> {
    let camera = graph.uniform("camera", |camera| *camera);
    let [visible, order] = cull_and_sort(graph, points, camera)?;
    let picture = TextureInfo::new_2d(SIZE.0, SIZE.1, wgpu::TextureFormat::Rgba8Unorm);
    let picture = graph.transient_texture("picture", picture)?;
    draw(graph, picture, points, order, camera)?;
    Ok(Frame {
        visible: graph.export(visible)?,
        order: graph.export(order)?,
        picture: graph.export_texture(picture)?,
    })
}
