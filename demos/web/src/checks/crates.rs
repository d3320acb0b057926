//! One job for each of the other crates.

use anyhow::{Context as _, Result, ensure};
use gpu_demo::{Viewer, mesh::Mesh, reference};
use gpu_pipeline::{Blueprint, Element, Frame, Input, Pipeline, Port, Settings, Shape, Tensor};
use gpu_primitives::{Context, Graph, INVALID, TextureInfo, wgpu};
use gpu_primitives_field::Fft2d;
use gpu_primitives_image::Sobel;
use gpu_primitives_scene::{GridBinning, SpatialGrid};
use gpu_primitives_table::{HashIndex, HashJoin};

use super::{result, same};
use crate::{
    random_f32, random_u32,
    reference::{aggregate, field, image, scene, table},
};

#[path = "../../../../tests/examples/edges/detector.rs"]
mod detector;

pub async fn hash_join(gpu: &Context) -> Result<()> {
    let keys = |seed, len| random_u32(seed, len).iter().map(|word| word % 8000 * 501).collect::<Vec<_>>();
    let (mut graph, right, left) = (Graph::new(gpu, "join"), keys(1, 5000), keys(2, 20_000));
    let (right_rows, left_rows) = (graph.upload("right", &right)?, graph.upload("left", &left)?);
    let index = graph.add(HashIndex::new(right_rows))?;
    let joined = graph.add(HashJoin::left_outer(index, left_rows))?;
    let [right, left] = [right, left].map(|keys| keys.into_iter().map(Some).collect::<Vec<_>>());
    let want: Vec<_> = table::first_rows(&right, &left).iter().map(|row| row.unwrap_or(INVALID)).collect();
    same(&result(graph, joined.right).await?, &want)
}

pub async fn fft(gpu: &Context) -> Result<()> {
    let size = [64, 30];
    let values: Vec<[f32; 2]> = bytemuck::pod_collect_to_vec(&random_f32(3, 2 * size[0] * size[1]));
    let mut graph = Graph::new(gpu, "fft");
    let rows = graph.upload("values", &values)?;
    let spectrum = graph.add(Fft2d::new(rows, size))?;
    let error = field::rms_error(&result(graph, spectrum).await?, &field::fft(&values, size, false));
    ensure!(error < 1e-6, "the relative error is {error:e}");
    Ok(())
}

pub async fn grid_binning(gpu: &Context) -> Result<()> {
    let size = [16, 8];
    // Some are outside the grid, and none is near the edge of a cell.
    let place = |word: u32| [word % 80, (word >> 16) % 40].map(|quarters| quarters as f32 / 4.0 - 0.875);
    let points: Vec<_> = random_u32(4, 20_000).into_iter().map(place).collect();
    let mut graph = Graph::new(gpu, "grid");
    let rows = graph.upload("points", &points)?;
    let counts =
        graph.add(GridBinning::new(rows, SpatialGrid::new(size, [0.0; 2], size.map(|side| side as f32))))?;
    let want = aggregate::count(points.iter().map(|&point| scene::cell_of(point, size)), size[0] * size[1]);
    same(&result(graph, counts).await?, &want)
}

fn noise(seed: u64, shape: Shape) -> Vec<u8> {
    random_u32(seed, shape.width * shape.height * shape.channels).iter().map(|&word| word as u8).collect()
}

pub async fn sobel(gpu: &Context) -> Result<()> {
    let shape = Shape::image(100, 37, 1);
    // Dim, so that few gradients saturate.
    let pixels: Vec<_> = noise(5, shape).iter().map(|level| level / 4).collect();
    let mut graph = Graph::new(gpu, "sobel");
    let input = Tensor::upload(&mut graph, "image", &pixels, shape)?;
    let words = graph.add(input.through(Sobel::new()))?.words::<u32>(&mut graph)?;
    let want = image::sobel(&image::Image::of_bytes(shape, &pixels), Element::U8);
    same(bytemuck::cast_slice(&result(graph, words).await?), &want.bytes())
}

pub async fn pipeline(gpu: &Context) -> Result<()> {
    const LEVEL: f32 = 64.5;
    let mut blueprint = Blueprint::new();
    let input = blueprint.input("image", Port::of(Element::U8))?;
    let last = blueprint.chain(input, detector::stages(LEVEL))?;
    blueprint.output("edges", last)?;
    let mut pipeline = Pipeline::new(gpu, blueprint, Settings::default())?;

    let shape = Shape::image(61, 33, 3);
    // The second round reuses the buffers of the first.
    for seeds in [[6, 7, 8], [9, 10, 11]] {
        let frames = seeds.map(|seed| noise(seed, shape));
        for pixels in &frames {
            pipeline.send(&Frame::new().with("image", Input::elements(pixels, shape)))?;
        }
        for pixels in &frames {
            let output = pipeline.receive_async().await.context("a frame is lost")?.ok()?;
            let want = image::edges(&image::Image::of_bytes(shape, pixels), LEVEL.into());
            same(output.tensor("edges")?.bytes, &want.bytes())?;
        }
    }
    Ok(())
}

pub async fn demo(gpu: &Context) -> Result<()> {
    let size = (300, 200);
    let mut points = gpu_demo::scatter(&Mesh::knot(), 3000);
    let camera = gpu_demo::Orbit::default().camera(size, 3000);
    reference::drop_borderline(&mut points, &camera);
    let mut viewer = Viewer::new(gpu, &points)?;
    let place = reference::place_on_a_point(&points, &camera).context("no point is in view")?;
    viewer.click(place);

    let target = TextureInfo::new_2d(size.0, size.1, wgpu::TextureFormat::Rgba8Unorm);
    let target =
        gpu.device().create_texture(&target.descriptor("target", wgpu::TextureUsages::RENDER_ATTACHMENT));
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let pending = viewer.encode(&mut encoder, &target)?.context("the first frame has no result")?;
    gpu.queue().submit([encoder.finish()]);
    let outcome = pending.read().await?;

    let picked = reference::pick(&points, &camera, place).context("the click misses the knot")?;
    let visible = reference::visible(&points, &camera).len() as u32;
    same(&[(outcome.visible, outcome.picked)], &[(visible, Some(picked))])
}
