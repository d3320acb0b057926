//! The benchmarks and the demo that the tests and `cargo xtask` share.

pub mod bench;

pub use gpu_demo::{self as demo, mesh};

/// Ends a program, with any error on one line.
pub fn exit_code(result: anyhow::Result<()>) -> std::process::ExitCode {
    result.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            std::process::ExitCode::FAILURE
        },
        |()| std::process::ExitCode::SUCCESS,
    )
}

/// The path of a real input, for tests under `cfg(shared_data)`.
pub fn shared_data(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data").join(name)
}

/// The recipes of the cookbook run as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/cookbook.md")]
pub struct Recipes;

/// So does the tutorial.
#[cfg(doctest)]
#[doc = include_str!("../../docs/tutorial.md")]
pub struct Tutorial;

/// And the README's first graph.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
pub struct Readme;

/// The page on browsers.
#[cfg(doctest)]
#[doc = include_str!("../../docs/browser.md")]
pub struct Browser;

/// The page on engines.
#[cfg(doctest)]
#[doc = include_str!("../../docs/engines.md")]
pub struct Engines;
