//! Frames flowing through named stages, on the GPU and the CPU.
//!
//! Lay out [`Stage`]s in a [`Blueprint`], and send [`Frame`]s through a [`Pipeline`] made from it. Each
//! run of GPU stages becomes one compiled graph of `gpu-core-exec`, which this crate re-exports.
//! It needs no async runtime, and makes progress whenever one of its methods is called.
//!
//! ```
//! use gpu_pipeline::*;
//!
//! # let gpu = Context::request_blocking()?;
//! let mut blueprint = Blueprint::new();
//! blueprint.input("samples", Port::of(Element::F32))?;
//! let gain = r#"{{ param("gain", "f32") }} fn map(x: f32) -> f32 { return gain() * x; }"#;
//! let sum = Stage::cpu("sum", |call| {
//!     let total: f32 = call.tensor("in")?.elements::<f32>()?.iter().sum();
//!     Ok(call.emit("out", total)?)
//! });
//! let last = blueprint.chain("samples", [
//!     Stage::pointwise("amplify", Pointwise::elements(gain)).param("gain", 2.0f32),
//!     sum.input("in", Port::tensor()).output("out", Port::host::<f32>()),
//! ])?;
//! blueprint.output("total", last)?;
//!
//! let mut pipeline = Pipeline::new(&gpu, blueprint, Settings::default())?;
//! let frame = Frame::new().with("samples", Input::elements(&[1.0f32, 2.0, 3.0], Shape::vector(3)));
//! assert_eq!(pipeline.process(&frame)?.value::<f32>("total")?, &12.0);
//! pipeline.set("amplify.gain", 10.0f32)?;
//! assert_eq!(pipeline.process(&frame)?.value::<f32>("total")?, &60.0);
//! # Ok::<(), Error>(())
//! ```

#![cfg_attr(
    target_arch = "wasm32",
    allow(clippy::arc_with_non_send_sync, reason = "wgpu's types are not `Send` in a browser")
)]

mod assets;
mod blueprint;
mod device;
mod engine;
mod error;
mod events;
mod executor;
mod frame;
mod output;
mod port;
mod settings;
mod stage;
mod topology;
mod value;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use assets::{AssetLoader, Directory};
pub use blueprint::{Blueprint, Endpoint};
pub use device::CompiledGraph;
pub use engine::{Pipeline, Statistics};
pub use error::{Error, Result, StageResult};
pub use events::{DropReason, Event, Observer};
#[cfg(not(target_arch = "wasm32"))]
pub use executor::Workers;
pub use executor::{Executor, Inline, Job};
pub use frame::{Destination, Frame, FrameId, Input};
#[doc(no_inline)]
pub use gpu_core_exec::{tensor::*, *};
pub use output::{Output, StageState};
pub use port::Port;
pub use settings::{Overflow, Settings};
pub use stage::{Call, Concurrency, GpuCall, Merge, Parameters, Scratch, Stage, Streams};
pub use value::HostTensor;

/// What these locks guard is whole between statements, or is a stage's own state, so a panic leaves it usable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
