//! Builds a tree over a mesh's triangles, and renders it with ambient occlusion.

mod scene;

use std::{path::PathBuf, process::ExitCode, time::Instant};

use anyhow::{Context as _, Result};
use clap::Parser;
use gpu_primitives::{Context, Graph};
use gpu_tests::mesh::Mesh;

/// Renders a mesh with ambient occlusion, by casting rays through a BVH.
#[derive(Parser)]
#[command(name = "raycast")]
struct Arguments {
    /// The mesh
    #[arg(value_name = "MESH.obj")]
    mesh: PathBuf,
    /// Where to write the picture
    #[arg(value_name = "OUT.png")]
    out: PathBuf,
    /// The picture's width and height
    #[arg(long, default_value_t = 640, value_parser = clap::value_parser!(u32).range(1..=4096))]
    size: u32,
    /// Occlusion rays for each pixel
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..=128))]
    samples: u32,
}

fn run(Arguments { mesh, out, size, samples }: Arguments) -> Result<()> {
    let mesh = Mesh::load(&mesh)?;
    let gpu = Context::request_blocking()?;
    let mut graph = Graph::<()>::new(&gpu, "raycast");
    let frame = scene::declare(&mut graph, &mesh, size, samples)?;
    let pixels = graph.export(frame.pixels)?;
    let mut plan = graph.compile()?;

    let start = Instant::now();
    plan.submit(&())?;
    let pixels = plan.read(pixels)?;
    let (triangles, adapter) = (mesh.triangles.len(), gpu.device().adapter_info().name);
    println!("{triangles} triangles built, rendered and read back in {:.1?} on {adapter}", start.elapsed());
    image::save_buffer(&out, bytemuck::cast_slice(&pixels), size, size, image::ColorType::Rgba8)
        .with_context(|| format!("cannot write {}", out.display()))
}

fn main() -> ExitCode {
    gpu_tests::exit_code(run(Arguments::parse()))
}
