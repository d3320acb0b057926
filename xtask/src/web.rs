//! Building the page in `demos/web`, and running the program that tests or serves it.

use std::{path::Path, process::Command};

use anyhow::Result;

use crate::{
    cargo::{self, run},
    cross::{self, WASM},
};

#[derive(clap::Args)]
pub struct Options {
    /// Serve the page on the loopback address, in place of the test; 0 takes any free port
    #[arg(long, value_name = "PORT", num_args = 0..=1, default_missing_value = "8000")]
    serve: Option<u16>,
    /// Optimise the WebAssembly, which takes longer to build
    #[arg(long)]
    release: bool,
    /// Compile through clippy, and fail on a warning
    #[arg(long)]
    clippy: bool,
}

pub fn perform(options: &Options) -> Result<()> {
    // Linting as part of the build spares a second pass over all the dependencies.
    let linted = |command: &mut Command, driver: &Path| {
        if options.clippy {
            command.env("RUSTC_WORKSPACE_WRAPPER", driver).env("CLIPPY_ARGS", "--deny=warnings");
        }
        run(command)
    };

    let mut build = cross::cargo("build", WASM)?;
    build.args(["--package", "gpu-web", "--lib"]).args(options.release.then_some("--release"));
    // The page translates too few shaders to repay optimising these.
    for package in ["naga", "minijinja"] {
        build.args(["--config", &format!("profile.dev.package.{package}.opt-level=0")]);
    }
    // wasm-bindgen reads a section that stripping removes.
    build.args(["--config", "profile.release.package.gpu-web.strip=false"]);
    linted(&mut build, &cross::program("clippy-driver")?)?;

    let wasm = cross::target_dir()?.join(WASM).join(if options.release { "release" } else { "debug" });
    let mut host = cargo::command_in(cargo::root(), "run");
    host.args(["--package", "gpu-web", "--features", "host", "--"]);
    host.arg(wasm.join("gpu_web.wasm")).arg(cargo::programs()?.with_file_name("web"));
    linted(host.args(options.serve.map(|port| format!("--serve={port}"))), Path::new("clippy-driver"))
}
