//! The field operations against CPU references.

mod convolution;
mod difference;
mod fft;
mod reference;
mod transpose;

use std::fmt::Debug;

use gpu_primitives_field::{Builder, Capabilities, Graph, Result, Row};
use gpu_testkit::{Device, devices, fastest, noop, random_f32};

/// The device of this name, or the first if `GPU_TEST_DEVICES` leaves it out.
fn device(name: &str) -> &'static Device {
    let all = devices();
    all.iter().find(|device| device.name == name).unwrap_or(&all[0])
}

/// Each size of an FFT or a kernel is a pipeline, which a software adapter is slow to compile.
fn cases(on_software: u32, on_hardware: u32) -> u32 {
    if fastest().capabilities().is_software { on_software } else { on_hardware }
}

/// Rows of floats from −1 to 1.
fn random<T: Row>(seed: u64, len: u32) -> Vec<T> {
    bytemuck::pod_collect_to_vec(&random_f32(seed, len * T::format().words()))
}

/// A graph on default limits, whose shaders never run.
fn dry_graph() -> Graph {
    Graph::new(&noop(&Capabilities::baseline()), "dry")
}

#[track_caller]
fn assert_refused<T: Debug>(words: &str, declare: impl FnOnce(&mut Builder) -> Result<T>) {
    let message = declare(&mut dry_graph()).expect_err(words).to_string();
    assert!(message.contains(words), "`{message}` does not say `{words}`");
}
