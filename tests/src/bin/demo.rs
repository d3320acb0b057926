//! Scatters points over a mesh, then culls, compacts, sorts and draws them in one graph.

use std::{path::PathBuf, process::ExitCode, time::Instant};

use anyhow::{Context as _, Result};
use clap::Parser;
use gpu_primitives::{Context, Graph, wgpu};
use gpu_tests::{
    demo::{self, Camera, Point, SIZE},
    mesh::Mesh,
};

/// Culls, compacts, sorts and draws points on a mesh, with no readback in between.
#[derive(Parser)]
#[command(name = "cargo xtask demo")]
struct Arguments {
    /// The mesh; a knot by default
    #[arg(value_name = "MESH.obj")]
    mesh: Option<PathBuf>,
    /// How many points to scatter over it
    #[arg(long, default_value_t = 500_000)]
    points: u32,
    /// Where to write the picture
    #[arg(long, value_name = "FILE.png", default_value = "demo.png")]
    out: PathBuf,
    /// Where to write a page with the schedule, the memory and each node's GPU time
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

fn run(Arguments { mesh, points: count, out, report }: Arguments) -> Result<()> {
    let mesh = mesh.map_or_else(|| Ok(Mesh::knot()), |path| Mesh::load(&path))?;
    let gpu = Context::request_blocking()?;
    let adapter = gpu.device().adapter_info();
    println!("adapter: {} ({:?})", adapter.name, adapter.backend);
    let most = gpu.capabilities().max_binding_bytes() / size_of::<Point>() as u64;
    anyhow::ensure!(
        u64::from(count) <= most,
        "--points is {count}, but this adapter can draw at most {most}"
    );

    let mut graph = Graph::new(&gpu, "demo");
    let points = graph.upload("points", &demo::scatter(&mesh, count))?;
    let start = Instant::now();
    let frame = demo::declare(&mut graph, points)?;
    let mut plan = graph.compile()?;
    let compiled = start.elapsed();

    // The first frame also pays for the driver's own set-up, so the second is timed.
    let camera = Camera::orbiting(0.7, count);
    plan.submit(&camera)?;
    plan.read(frame.visible.len().count().context("the visible points have a count")?.row())?;
    let start = Instant::now();
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    plan.encode(&mut encoder, &camera)?;
    let commands = encoder.finish();
    let encoded = start.elapsed();
    gpu.queue().submit([commands]);
    gpu.device().poll(wgpu::PollType::wait_indefinitely())?;
    let finished = start.elapsed();

    println!("visible: {} of {count}", plan.read(frame.visible)?.len());
    println!("compile: {compiled:.1?}, encode: {encoded:.1?}, frame: {finished:.1?}");
    let texels = gpu.read_texture(&plan.texture(frame.picture)?)?;
    // The picture is opaque, and JPEG has no alpha.
    let colors: Vec<u8> = texels.chunks(4).flat_map(|texel| &texel[..3]).copied().collect();
    image::save_buffer(&out, &colors, SIZE.0, SIZE.1, image::ColorType::Rgb8)
        .with_context(|| format!("cannot write {}", out.display()))?;
    println!("picture: {}", out.display());
    if let Some(path) = report {
        let can_time = gpu.capabilities().features.contains(wgpu::Features::TIMESTAMP_QUERY);
        let report = if can_time { plan.profile(&camera, 5)? } else { plan.report() };
        std::fs::write(&path, report.html()).with_context(|| format!("cannot write {}", path.display()))?;
        println!("report: {}", path.display());
    }
    Ok(())
}

fn main() -> ExitCode {
    gpu_tests::exit_code(run(Arguments::parse()))
}
