//! Samples two 3D fields, differentiates them and ray-marches the results, all in one graph.

mod scene;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context as _, Result};
use clap::{Parser, value_parser};
use gpu_primitives_field::{Context, Graph};

/// Draws the gradient and Laplacian of a potential, and the divergence and curl of a flow.
#[derive(Parser)]
struct Arguments {
    /// Where to write the picture
    #[arg(value_name = "OUT.png")]
    out: PathBuf,
    /// The samples along each side of the volume
    #[arg(long, default_value_t = 96, value_parser = value_parser!(u32).range(4..=512))]
    side: u32,
    /// The pixels along each side of a panel
    #[arg(long, default_value_t = 400, value_parser = value_parser!(u32).range(1..=2048))]
    panel: u32,
}

fn run(Arguments { out, side, panel }: Arguments) -> Result<()> {
    let gpu = Context::request_blocking()?;
    let mut graph = Graph::<()>::new(&gpu, "vector field");
    let picture = scene::declare(&mut graph, side, panel)?;
    let mut plan = graph.compile()?;
    plan.submit(&())?;
    let pixels = plan.read(picture)?;
    image::save_buffer(&out, bytemuck::cast_slice(&pixels), 2 * panel, 2 * panel, image::ColorType::Rgba8)
        .with_context(|| format!("cannot write {}", out.display()))?;
    println!("{}: gradient and divergence above, curl and Laplacian below", out.display());
    Ok(())
}

fn main() -> ExitCode {
    gpu_tests::exit_code(run(Arguments::parse()))
}
