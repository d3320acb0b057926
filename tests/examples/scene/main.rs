//! Culls a changing scene, gives each object a level of detail, draws it from generated commands, and picks.

mod picture;
mod world;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Parser, value_parser};
use gpu_primitives_scene::{Context, Graph};
use world::{View, World};

/// Draws a field of balls over several frames, coloured by level of detail, and saves the last.
#[derive(Parser)]
struct Arguments {
    /// Where to write the picture
    #[arg(value_name = "OUT.png", default_value = "scene.png")]
    out: PathBuf,
    /// How many objects to start with
    #[arg(long, default_value_t = 100_000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    objects: u32,
    /// How many frames to draw
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u32).range(1..=1000))]
    frames: u32,
}

fn run(Arguments { out, objects, frames }: Arguments) -> Result<()> {
    let gpu = Context::request_blocking()?;
    let (mut world, mut graph) = (World::new(&gpu, objects)?, Graph::new(&gpu, "scene"));
    let frame = world::declare(&mut graph, &world.scene)?;
    let mut plan = graph.compile()?;
    for number in 0..frames {
        let changes = world.churn()?;
        plan.submit(&View::of_frame(number))?;
        println!(
            "frame {number}: {} objects ({} new, {} bytes uploaded), {} drawn, {} under the cursor, {} in the rectangle",
            world.scene.state().active_count,
            changes.inserted,
            changes.uploaded_bytes,
            plan.read(frame.commands)?.iter().map(|draw| draw.instance_count).sum::<u32>(),
            plan.read(frame.under_cursor)?[0].object().map_or("nothing".into(), |id| format!("id {id}")),
            plan.read(frame.in_rectangle)?.len(),
        );
    }
    picture::save(&plan, frame.picture, &out)
}

fn main() -> ExitCode {
    gpu_tests::exit_code(run(Arguments::parse()))
}
