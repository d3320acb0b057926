//! A particle simulation with emitters, deaths, substeps and grid neighbours. Its state and count never leave the GPU.

#[path = "../scene/picture.rs"]
mod picture;
mod simulation;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Parser, value_parser};
use gpu_primitives_scene::{Context, Graph, wgpu::PollType};
use simulation::Settings;

/// Pours two streams of particles into a box, and saves the last frame.
#[derive(Parser)]
struct Arguments {
    /// Where to write the picture
    #[arg(value_name = "OUT.png", default_value = "particles.png")]
    out: PathBuf,
    /// The particles emitted in a frame
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..=10_000))]
    rate: u32,
    /// How many frames to simulate
    #[arg(long, default_value_t = 150, value_parser = value_parser!(u32).range(1..=100_000))]
    frames: u32,
    /// The steps in a frame
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u32).range(1..=64))]
    substeps: u32,
}

fn run(Arguments { out, rate, frames, substeps }: Arguments) -> Result<()> {
    let (gpu, lifetime) = (Context::request_blocking()?, 200);
    let settings = Settings {
        capacity: rate * lifetime,
        rate,
        lifetime,
        substeps,
        push: 25.0 * substeps as f32,
        radius: 0.08 / (rate as f32).sqrt(),
    };
    let mut graph = Graph::new(&gpu, "particles");
    let particles = simulation::declare(&mut graph, settings)?;
    let picture = simulation::draw(&mut graph, particles, settings.radius)?;
    let mut plan = graph.compile()?;
    for frame in 0..frames {
        plan.submit(&frame)?;
        // A window would pace the frames. Without one, this keeps the queue short.
        gpu.device().poll(PollType::wait_indefinitely())?;
    }
    picture::save(&plan, picture, &out)
}

fn main() -> ExitCode {
    gpu_tests::exit_code(run(Arguments::parse()))
}
