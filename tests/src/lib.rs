//! The benchmarks and the demo that the tests and `cargo xtask` share.

pub mod bench;
pub mod demo;
pub mod mesh;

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
