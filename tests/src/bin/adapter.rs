//! Prints the adapter that the demo and the tests would use, or fails if there is none.

fn main() -> std::process::ExitCode {
    let describe = |gpu: gpu_primitives::Context| {
        let (name, widths) = (gpu.device().adapter_info().name, gpu.capabilities().subgroup_sizes.clone());
        let widths = widths.map_or("none".into(), |widths| format!("{} to {}", widths.start(), widths.end()));
        println!("{name}, subgroup widths: {widths}");
    };
    gpu_tests::exit_code(gpu_primitives::Context::request_blocking().map(describe).map_err(Into::into))
}
