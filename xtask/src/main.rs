//! Project commands.

mod adapter;
mod cargo;
mod cross;
mod new_primitive;
mod packages;
mod web;

use std::{env, ffi::OsString, path::PathBuf, process::ExitCode};

use anyhow::Result;
use cargo::{Failed, Profile, run};
use clap::{Args, Parser};

/// Project commands. `cargo xtask COMMAND --help` gives the options of each.
#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    /// Cull, compact and draw points on a mesh, and write the picture
    Demo(Forwarded),
    /// Run the tests, and on lavapipe those of subgroups again at other widths
    Test {
        /// Run only the tests with this in their names
        filter: Option<String>,
    },
    /// Validate and translate every shader variant, with no GPU
    Shaders(Forwarded),
    /// Time the operations, and print CSV
    Bench(Forwarded),
    /// Build the page that runs the demo and checks the primitives, and test it in Chromium or serve it
    Web(web::Options),
    /// Check that the library crates compile for other systems
    Targets(cross::Options),
    /// Make a crate with a working primitive, its tests and its benchmark
    NewPrimitive {
        /// Lower-case words joined by hyphens, as in `delta-code`
        name: String,
        /// The crate's folder, new or empty; by default crates/primitives-NAME in this workspace
        #[arg(long)]
        dir: Option<PathBuf>,
    },
    /// Package the library crates, and use them from projects outside the checkout
    Packages(packages::Options),
}

/// What a program of `tests/src/bin` parses itself.
#[derive(Args)]
#[command(disable_help_flag = true)]
struct Forwarded {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// The subgroup widths that lavapipe offers besides its usual 8. It computes wrong results at wider ones.
const OTHER_WIDTHS: [u32; 2] = [4, 16];

fn test(filter: Option<&str>) -> Result<()> {
    let adapter = adapter::ensure()?;
    eprintln!("testing on {adapter}");
    let tests = || {
        let mut command = cargo::command("test");
        // lavapipe spends longer optimising a test's shaders than running them. Other drivers ignore this.
        command
            .arg("--no-fail-fast")
            .env("GALLIVM_PERF", env::var_os("GALLIVM_PERF").unwrap_or("nopt".into()));
        command
    };
    run(tests().args(filter))?;
    if filter.is_some() || !adapter.contains("llvmpipe") {
        return Ok(());
    }
    for width in OTHER_WIDTHS {
        let settings = adapter::lavapipe_settings(width)?;
        eprintln!("testing subgroups of {width}");
        let mut command = tests();
        command.args(["--tests", "--quiet", "subgroup"]);
        run(command.envs(settings).env("GPU_TEST_DEVICES", "fastest,unknown width"))?;
    }
    Ok(())
}

fn perform(task: Task) -> Result<()> {
    match task {
        Task::Demo(Forwarded { arguments }) => {
            adapter::ensure()?;
            run(cargo::build("demo", Profile::Test)?.args(arguments))
        }
        Task::Test { filter } => test(filter.as_deref()),
        Task::Shaders(Forwarded { arguments }) => {
            run(cargo::build("shaders", Profile::Test)?.args(arguments))
        }
        Task::Bench(Forwarded { arguments }) => run(cargo::build("bench", Profile::Release)?.args(arguments)),
        Task::Web(options) => web::perform(&options),
        Task::Targets(options) => cross::check(&options),
        Task::NewPrimitive { name, dir } => new_primitive::run(&name, dir.as_deref()),
        Task::Packages(options) => packages::check(&options),
    }
}

fn main() -> ExitCode {
    let Err(error) = perform(Task::parse()) else { return ExitCode::SUCCESS };
    if !error.is::<Failed>() {
        eprintln!("error: {error:#}");
    }
    ExitCode::FAILURE
}
