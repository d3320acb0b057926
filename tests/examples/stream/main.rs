//! Streams frames through GPU stages with a CPU stage in the middle.

mod exposure;

use std::{process::ExitCode, sync::Arc};

use anyhow::Result;
use clap::Parser;
use gpu_pipeline::{Context, Element, Frame, Input, Pipeline, Settings, Shape, Workers};

/// Steadies the exposure of a simulated flickering camera, with several frames in flight.
#[derive(Parser)]
struct Arguments {
    /// How many frames to stream
    #[arg(long, default_value_t = 24)]
    frames: u32,
}

fn main() -> ExitCode {
    gpu_tests::exit_code(run(Arguments::parse()))
}

fn run(arguments: Arguments) -> Result<()> {
    let settings = Settings { executor: Arc::new(Workers::new(2)?), ..Settings::default() };
    let mut pipeline = Pipeline::new(&Context::request_blocking()?, exposure::blueprint()?, settings)?;
    let shape = Shape::image(640, 360, 3);
    let frame = |number| {
        Frame::new().with("camera", Input::owned(exposure::camera(shape, number), shape.of(Element::U8)))
    };

    println!("frame  camera  corrected (aiming at {})", exposure::TARGET);
    pipeline.run((0..arguments.frames).map(frame), |output| {
        let picture = output.tensor("picture")?.bytes;
        let mean = picture.iter().map(|&pixel| f64::from(pixel)).sum::<f64>() / picture.len() as f64;
        println!("{:>5}  {:>6.1}  {mean:>9.1}", output.frame().number, output.value::<f32>("level")?);
        anyhow::Ok(())
    })?;
    let statistics = pipeline.statistics();
    println!(
        "{} frames, {} graphs compiled, {} buffers allocated",
        statistics.received, statistics.compiles, statistics.allocations
    );
    Ok(())
}
