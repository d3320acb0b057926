//! The main job: cull points against a frustum, compact them, sort them back to front, and blend them, all in one graph.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3};
use gpu_primitives::{
    Builder, Compaction, Graph, Param, Rows, Shader, Sort, Target, Texture, TextureInfo, wgpu,
};

use crate::mesh::Mesh;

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
    /// Close enough to leave part of the mesh outside, with `points` large enough to cover the rest.
    pub fn orbiting(angle: f32, points: u32) -> Self {
        let (aspect, eye) =
            (SIZE.0 as f32 / SIZE.1 as f32, Vec3::new(1.9 * angle.sin(), 0.6, -1.9 * angle.cos()));
        let view = Mat4::look_at_rh(eye, Vec3::new(0.0, 0.2, 0.0), Vec3::Y);
        let radius = (11.0 / (points.max(1) as f32).sqrt()).clamp(0.003, 0.03);
        Self {
            view_projection: Mat4::perspective_rh(0.66, aspect, 0.1, 10.0) * view,
            point_radius: [radius / aspect, radius],
            padding: [0.0; 2],
        }
    }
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

/// Declares one frame.
pub fn declare(graph: &mut Graph<Camera>, points: Rows<Point>) -> Result<Frame> {
    let camera = graph.uniform("camera", |camera| *camera);
    let [visible, order] = cull_and_sort(graph, points, camera)?;

    let picture = TextureInfo::new_2d(SIZE.0, SIZE.1, wgpu::TextureFormat::Rgba8Unorm);
    let picture = graph.transient_texture("picture", picture)?;
    let background = wgpu::Color { r: 0.05, g: 0.06, b: 0.09, a: 1.0 };
    (graph
        .render(shader("draw"))
        .target(Target::new(picture).clear(background).blend(wgpu::BlendState::ALPHA_BLENDING)))
    .primitive(wgpu::PrimitiveState {
        topology: wgpu::PrimitiveTopology::TriangleStrip,
        ..Default::default()
    })
    .bind("order", order)
    .bind("points", points)
    .bind("camera", camera)
    .draw(4, order)?;
    Ok(Frame {
        visible: graph.export(visible)?,
        order: graph.export(order)?,
        picture: graph.export_texture(picture)?,
    })
}
