//! Building for other systems than this one.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::cargo::{self, run};

pub const WASM: &str = "wasm32-unknown-unknown";

/// A browser, Windows, macOS, Android and iOS.
const TARGETS: [&str; 5] =
    [WASM, "x86_64-pc-windows-msvc", "aarch64-apple-darwin", "aarch64-linux-android", "aarch64-apple-ios"];

/// Names the folder of a Rust toolchain that has the targets, for when the usual one cannot get them.
const TOOLCHAIN: &str = "CROSS_TOOLCHAIN";

#[derive(clap::Args)]
pub struct Options {
    /// Rust's names for them
    #[arg(value_name = "TARGET", default_values = TARGETS)]
    targets: Vec<String>,
}

/// Where the builds go. Another toolchain's would displace the workspace's own.
pub fn target_dir() -> Result<PathBuf> {
    Ok(cargo::programs()?.with_file_name("cross"))
}

/// One of the toolchain's programs, by default the one on the path.
pub fn program(name: &str) -> Result<PathBuf> {
    let Some(folder) = env::var_os(TOOLCHAIN).filter(|folder| !folder.is_empty()) else {
        return Ok(name.into());
    };
    let path = std::path::absolute(folder)?.join("bin").join(name).with_extension(env::consts::EXE_EXTENSION);
    ensure!(path.is_file(), "{TOOLCHAIN} is set, but there is no {}", path.display());
    Ok(path)
}

/// Fails, and says what to install, unless the toolchain can build for all of `targets`.
fn require(targets: &[impl AsRef<str>]) -> Result<()> {
    let mut missing = Vec::new();
    for target in targets.iter().map(AsRef::as_ref) {
        let mut rustc = Command::new(program("rustc")?);
        let asked = rustc.args(["--print", "target-libdir", "--target", target]).output();
        let asked = asked.context("cannot start rustc")?;
        ensure!(asked.status.success(), "rustc knows no target `{target}`; see `rustc --print target-list`");
        if !Path::new(String::from_utf8(asked.stdout)?.trim_end()).is_dir() {
            missing.push(target);
        }
    }
    ensure!(
        missing.is_empty(),
        "Rust's standard library for {} is not installed; run `rustup target add {}`, \
         or set {TOOLCHAIN} to the folder of a toolchain that has it",
        missing.join(", "),
        missing.join(" "),
    );
    Ok(())
}

/// A cargo subcommand for `target`.
pub fn cargo(subcommand: &str, target: &str) -> Result<Command> {
    require(&[target])?;
    let mut command = cargo::without_noise(program("cargo")?);
    command.env("RUSTC", program("rustc")?).current_dir(cargo::root());
    command.args([subcommand, "--target", target, "--target-dir"]).arg(target_dir()?);
    Ok(command)
}

/// Checks the library crates, with all their features, for each target.
pub fn check(Options { targets }: &Options) -> Result<()> {
    require(targets)?;
    let libraries = cargo::libraries()?.into_iter().filter(|name| name != "gpu-testkit");
    let packages: Vec<_> = libraries.map(|name| format!("--package={name}")).collect();
    let mut failed = Vec::new();
    for target in targets {
        match run(cargo("check", target)?.arg("--all-features").args(&packages)) {
            Ok(()) => println!("{} crates pass for {target}", packages.len()),
            Err(_) => failed.push(target.as_str()),
        }
    }
    ensure!(failed.is_empty(), "the check failed for {}", failed.join(", "));
    Ok(())
}
