//! Building and running the workspace's programs.

use std::{
    env,
    ffi::OsStr,
    fmt, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail};

/// A program failed, and has said why itself.
#[derive(Debug)]
pub struct Failed;

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a command failed")
    }
}

pub enum Profile {
    /// Shares every dependency with `cargo test`.
    Test,
    Release,
}

/// Where cargo puts the programs of the dev profile, this one among them.
pub fn programs() -> Result<PathBuf> {
    Ok(env::current_exe()?.parent().context("xtask is in no folder")?.to_owned())
}

/// `program`, in an environment that keeps Mesa from complaining.
pub fn without_noise(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    if env::var_os("XDG_RUNTIME_DIR").is_none() {
        command.env("XDG_RUNTIME_DIR", env::temp_dir());
    }
    // `cargo run` set these for xtask. Build scripts that watch them would rerun at every switch.
    for (name, _) in env::vars_os() {
        if name
            .to_str()
            .is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            command.env_remove(name);
        }
    }
    command
}

/// The checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in a workspace")
}

/// The packages of `shaders` and `crates/*`, which are named after their folders.
pub fn libraries() -> Result<Vec<String>> {
    let mut names = vec!["gpu-shaders".to_owned()];
    for folder in fs::read_dir(root().join("crates"))? {
        let folder = folder?;
        if folder.path().join("Cargo.toml").exists() {
            names.push(format!("gpu-{}", folder.file_name().display()));
        }
    }
    Ok(names)
}

/// A cargo subcommand on the package or workspace in `folder`.
pub fn command_in(folder: &Path, subcommand: &str) -> Command {
    let mut command = without_noise(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args([subcommand, "--manifest-path"]).arg(folder.join("Cargo.toml"));
    command
}

/// A cargo subcommand. It selects the whole workspace, since fewer packages would mean other features.
pub fn command(subcommand: &str) -> Command {
    let mut command = command_in(root(), subcommand);
    command.arg("--workspace");
    command
}

/// Builds a program of `tests/src/bin`, and returns the command that starts it.
pub fn build(name: &str, profile: Profile) -> Result<Command> {
    let (flags, folder): (&[_], _) = match profile {
        // Naming any test turns on the features that dev-dependencies ask for. This one is the quickest to build.
        Profile::Test => (&["--test", "planning"], programs()?),
        Profile::Release => (&["--release"], programs()?.with_file_name("release")),
    };
    let program = folder.join(name).with_extension(env::consts::EXE_EXTENSION);
    // Only the first build is long enough to need its progress shown.
    run(command("build").args(["--bin", name]).args(flags).args(program.exists().then_some("--quiet")))?;
    Ok(without_noise(program))
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    match command.status().with_context(|| format!("cannot start {program}"))? {
        status if status.success() => Ok(()),
        status if status.code().is_some() => bail!(Failed),
        status => bail!("{program} ended with {status}"),
    }
}
