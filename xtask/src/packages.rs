//! Packages the library crates, and uses them from projects outside the checkout as a user would.
//!
//! The projects start from the workspace's lock file and build in its target folder, so they share
//! every dependency whose features agree.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{self, Command, Stdio},
};

use anyhow::{Context, Result, ensure};

use crate::{
    adapter,
    cargo::{self, root, run},
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const OLDER_WGPU: &str = "30.0.2";
const IN_EVERY_PACKAGE: [&str; 3] = ["README.md", "LICENSE-MIT", "LICENSE-APACHE"];

#[derive(clap::Args)]
pub struct Options {
    /// Skip the two projects that name only gpu-primitives, which need another build of wgpu
    #[arg(long)]
    quick: bool,
}

pub fn check(options: &Options) -> Result<()> {
    adapter::ensure()?;
    let target = cargo::programs()?.parent().context("xtask is in no target folder")?.to_owned();
    let libraries = cargo::libraries()?;
    let from_packages = package(&libraries, &target.join("package"))?;
    let packaged = |names: &[&str]| {
        names.iter().map(|name| format!("{name} = \"{VERSION}\"\n")).collect::<String>() + &from_packages
    };
    let first_graph = programs_of("README.md")?;

    let project = Project::new("core-graph-alone", &packaged(&["gpu-core-graph"]), &target)?;
    let tree = project.cargo("tree").args(["--quiet", "--format={lib}"]).stderr(Stdio::inherit()).output()?;
    let tree = String::from_utf8_lossy(&tree.stdout);
    let is_alone = tree.contains("gpu_core_graph") && !tree.contains("wgpu") && !tree.contains("naga");
    ensure!(is_alone, "gpu-core-graph must build with no backend, but the project has:\n{tree}");
    project.run(&[opening_example("crates/core-graph/src/lib.rs")?])?;

    let all: Vec<_> = libraries.iter().map(String::as_str).collect();
    let project = Project::new("every-package-on-older-wgpu", &packaged(&all), &target)?;
    for dependency in ["wgpu", "naga@31"] {
        run(project.cargo("update").args(["--quiet", dependency, "--precise", OLDER_WGPU]))?;
    }
    project.run(&[first_graph.clone(), programs_of("docs/tutorial.md")?].concat())?;

    if !options.quick {
        Project::new("from-packages", &packaged(&["gpu-primitives"]), &target)?.run(&first_graph)?;
        let url = snapshot(&target.join("package/repository"))?;
        let dependency = format!("gpu-primitives = {{ git = {url:?} }}\n");
        Project::new("from-git", &dependency, &target)?.run(&first_graph)?;
    }
    println!("{} packages work outside the checkout", libraries.len());
    Ok(())
}

/// Makes the archives in `folder` and unpacks them. Returns the table that lets them stand in for the registry's.
fn package(libraries: &[String], folder: &Path) -> Result<String> {
    // Cargo's own verification would reuse what it unpacked and built of this version on an earlier run.
    let mut command = cargo::command_in(root(), "package");
    command.args(["--quiet", "--allow-dirty", "--no-verify"]);
    run(command.args(libraries.iter().flat_map(|name| ["--package", name])))?;

    let unpacked = emptied(folder.join("unpacked"))?;
    let mut patches = "\n[patch.crates-io]\n".to_owned();
    for name in libraries {
        // Archives have one fixed time, so without `-m` cargo would take changed files for old ones.
        let archive = folder.join(format!("{name}-{VERSION}.crate"));
        run(Command::new("tar").arg("-xzmf").arg(archive).current_dir(&unpacked))?;
        let package = unpacked.join(format!("{name}-{VERSION}"));
        for file in IN_EVERY_PACKAGE {
            let is_whole = fs::read(package.join(file)).ok() == Some(fs::read(root().join(file))?);
            ensure!(is_whole, "the package {name} lacks the project's {file}");
        }
        patches += &format!("{name} = {{ path = {:?} }}\n", package.display().to_string());
    }
    Ok(patches)
}

/// Commits the files of the checkout, as they are now, to a new repository in `folder`, and returns its URL.
fn snapshot(folder: &Path) -> Result<String> {
    let folder = emptied(folder.to_owned())?;
    for arguments in
        [&["init", "--quiet"][..], &["add", "--all"], &["commit", "--quiet", "--message=Snapshot"]]
    {
        let mut git = Command::new("git");
        git.current_dir(root()).env("GIT_DIR", &folder).env("GIT_WORK_TREE", root());
        git.args(["-c", "user.name=xtask", "-c", "user.email=", "-c", "commit.gpgSign=false"]);
        run(git.args(arguments))?;
    }
    Ok(format!("file://{}", folder.display()))
}

/// The Rust blocks of a page, each of which is a whole program.
fn programs_of(page: &str) -> Result<Vec<String>> {
    let text = fs::read_to_string(root().join(page))?;
    let blocks = text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("rust"));
    let programs: Vec<_> = blocks.map(str::to_owned).collect();
    ensure!(!programs.is_empty(), "{page} has no program");
    Ok(programs)
}

/// The first rustdoc example of a crate, as a program.
fn opening_example(source: &str) -> Result<String> {
    let text = fs::read_to_string(root().join(source))?;
    let example = text.split("```").nth(1).with_context(|| format!("{source} has no example"))?;
    let body = example.replace("//! # ", "").replace("//!", "");
    Ok(format!("fn main() -> Result<(), impl std::error::Error> {{{body}}}"))
}

fn emptied(folder: PathBuf) -> Result<PathBuf> {
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

/// A user's project in a temporary folder, which is left there if it fails.
struct Project<'a> {
    folder: PathBuf,
    target: &'a Path,
}

impl<'a> Project<'a> {
    fn new(name: &str, dependencies: &str, target: &'a Path) -> Result<Self> {
        let folder = env::temp_dir().join(format!("{name}-{}", process::id()));
        eprintln!("trying {}", folder.display());
        let manifest = format!(
            "[package]\nname = \"{name}\"\nedition = \"2024\"\n\n[workspace]\n\n\
             [profile.dev]\ndebug = false\n\n[dependencies]\n{dependencies}"
        );
        let folder = emptied(folder)?;
        fs::create_dir_all(folder.join("src/bin"))?;
        fs::write(folder.join("src/lib.rs"), "")?;
        fs::write(folder.join("Cargo.toml"), manifest)?;
        fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
        Ok(Self { folder, target })
    }

    fn cargo(&self, subcommand: &str) -> Command {
        let mut command = cargo::command_in(&self.folder, subcommand);
        command.current_dir(&self.folder).env("CARGO_TARGET_DIR", self.target);
        command
    }

    fn run(self, programs: &[String]) -> Result<()> {
        for (number, program) in programs.iter().enumerate() {
            let name = format!("outside-{number}");
            fs::write(self.folder.join(format!("src/bin/{name}.rs")), program)?;
            run(self.cargo("run").args(["--quiet", "--bin", &name]))?;
        }
        Ok(fs::remove_dir_all(self.folder)?)
    }
}
