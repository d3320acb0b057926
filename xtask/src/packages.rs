//! Packages the library crates.

use anyhow::Result;

use crate::cargo::{self, run};

#[derive(clap::Args)]
pub struct Options {
    /// Skip cargo's own build of each package by itself
    #[arg(long)]
    quick: bool,
}

pub fn check(options: &Options) -> Result<()> {
    let mut package = cargo::command("package");
    package.args(["--exclude", "gpu-tests", "--exclude", "xtask", "--allow-dirty"]);
    run(package.args(options.quick.then_some("--no-verify")))
}
