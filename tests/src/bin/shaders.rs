//! Checks every shader variant, with no GPU.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use gpu_testkit::shaders::Check;

/// Expands every variant of each shader, validates it, and translates it to SPIR-V, MSL and HLSL.
#[derive(Parser)]
#[command(name = "cargo xtask shaders")]
struct Arguments {
    /// WGSL files, or folders of them; by default the library's own, and what its benchmarks link
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Have headless Chromium compile them too; CHROMIUM may give its path
    #[arg(long)]
    browser: bool,
}

fn run(Arguments { paths, browser }: Arguments) -> Result<()> {
    let check = if paths.is_empty() {
        let own = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("shaders");
        Check::new().path(own)?.cases(&gpu_tests::bench::cases())
    } else {
        paths.iter().try_fold(Check::new(), Check::path)?
    };
    let modules = check.browser(browser).run()?;
    println!("{modules} shader modules passed{}", if browser { ", in Chromium too" } else { "" });
    Ok(())
}

fn main() -> std::process::ExitCode {
    gpu_tests::exit_code(run(Arguments::parse()))
}
