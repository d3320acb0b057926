//! Finds the edges in an image, or in every image of a folder.

mod files;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
use clap::Parser;
use gpu_pipeline::Context;
use indicatif::ProgressBar;

/// Finds edges on the GPU: gray, a 5 x 5 blur, the Sobel magnitude, and a threshold.
#[derive(Parser)]
struct Arguments {
    /// A PNG or JPEG file, or a folder of them
    input: PathBuf,
    /// The PNG file to write, or the folder for them
    output: PathBuf,
    /// A pixel is an edge if its gradient is above this. Gradients run from 0 to about 1140
    #[arg(long, default_value_t = 128.0, allow_negative_numbers = true)]
    threshold: f32,
}

fn main() -> ExitCode {
    gpu_tests::exit_code(run(Arguments::parse()))
}

fn run(Arguments { input, output, threshold }: Arguments) -> Result<()> {
    let (files, gpu) = (files::list(&input, &output)?, Context::request_blocking()?);
    if !input.is_dir() {
        let mut outcome = Ok(());
        files::convert(&gpu, &files, threshold, |result| outcome = result)?;
        return outcome;
    }
    let (progress, mut failures) = (ProgressBar::new(files.len() as u64), 0);
    files::convert(&gpu, &files, threshold, |result| {
        if let Err(error) = result {
            failures += 1;
            progress.suspend(|| eprintln!("error: {error:#}"));
        }
        progress.inc(1);
    })?;
    progress.finish();
    println!("wrote {} images to {}", files.len() - failures, output.display());
    ensure!(failures == 0, "{failures} of {} files failed", files.len());
    Ok(())
}
