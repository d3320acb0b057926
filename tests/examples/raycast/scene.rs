//! The graph: boxes, a tree, camera rays through `BvhRaycast`, and shading in a kernel of our own.

use glam::Vec3;
use gpu_primitives::{Builder, Bvh, BvhHit, BvhRaycast, Result, Rows, Shader, wgsl};
use gpu_tests::mesh::Mesh;

/// Where the camera is. It looks at the origin.
pub const EYE: Vec3 = Vec3::new(2.3, 1.1, -2.0);

/// A row for each pixel.
#[allow(dead_code, reason = "only the test looks at the rays and their hits")]
pub struct Frame {
    pub directions: Rows<[f32; 3]>,
    pub hits: Rows<BvhHit>,
    /// RGBA8.
    pub pixels: Rows<u32>,
}

pub fn declare(graph: &mut Builder, mesh: &Mesh, size: u32, samples: u32) -> Result<Frame> {
    let geometry = wgsl!("geometry.wgsl");
    let triangles = graph.upload("triangles", &mesh.triangles)?;
    let mut corner = |entry| graph.map::<[f32; 3]>(&geometry).entry(entry).bind("corners", triangles).lazy();
    let boxes = Bvh::new(corner("least")?, corner("greatest")?);
    let tree = graph.add(boxes)?;

    let eye = graph.literal(EYE.to_array());
    let origins = graph.constant(eye, size * size)?;
    let camera = graph.map::<[f32; 3]>(&geometry).entry("camera_ray").over(size * size);
    let directions = camera.bind("eye", eye).bind("size", size).store()?;
    let hit_test =
        graph.map::<f32>(&geometry).entry("hit_triangle").bind("triangles", triangles).function()?;
    let hits = graph.add(BvhRaycast::new(tree, origins, directions).leaf_test(hit_test).coherent())?;

    let pixels = graph.transient("pixels", size * size)?;
    let shade: Shader = wgsl!("shade.wgsl").with(geometry);
    (graph.kernel("shade", shade))
        .bind("nodes", tree.nodes)
        .bind("ids", tree.ids)
        .bind("triangles", triangles)
        .bind("eye", eye)
        .bind("samples", samples)
        .bind("directions", directions)
        .bind("hits", hits)
        .bind("pixels", pixels)
        .dispatch()?;
    Ok(Frame { directions, hits, pixels })
}
