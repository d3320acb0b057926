//! Prints `peer,op,n,gpu_ms,cpu_encode_us,ok` for each benchmark case. It needs no cargo to run.

fn main() -> std::process::ExitCode {
    gpu_tests::exit_code(gpu_testkit::bench::main(&gpu_tests::bench::cases()))
}
