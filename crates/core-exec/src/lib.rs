//! A declarative compute graph for wgpu that records into your own encoder.
//!
//! Declare resources and work on a [`Graph`], compile it once into a [`Plan`], and encode that every
//! frame. The graph derives the order, the scratch memory and the bind groups. [`Map`] has a first
//! example, and the `gpu-primitives` crate has scans, sorts and the like to add to a graph.
//!
//! # Operands
//!
//! A kernel never sees buffers. It sees [`Rows`]: stored in a packed, offset or strided view, spread
//! over [chunks](Builder::concat), [constant](Builder::constant), or [lazy](Map::lazy), which means
//! computed by your WGSL where they are read. A [`Len`] is fixed, given at each encoding or
//! GPU-resident, and work follows it. A [`Param`] is one value for all rows.
//!
//! # Running
//!
//! [`Builder::when`] and [`Builder::repeat`] make work conditional or repeated. An [`Execution`] spreads
//! one run over frames, a [`ReadbackRing`] brings results back without a stall, and [`Plan::instrument`]
//! and [`Report`] show where the time and the memory go.
//!
#![doc = include_str!("../kernels.md")]

mod builder;
mod capabilities;
mod conditions;
mod context;
mod declare;
mod error;
mod graph;
mod handles;
mod history;
mod link;
mod nodes;
mod observe;
mod operand;
mod plan;
mod readback;
mod report;
pub mod tensor;
mod transfer;
mod tuning;
mod wgsl;

pub use builder::{Builder, Contributor, Nodes};
pub use bytemuck;
pub use capabilities::{Capabilities, device_descriptor};
pub use context::Context;
pub use declare::{Layout, PingPong, TextureInfo};
pub use error::{Error, ProfileError, Result, ShaderError};
pub use gpu_core_graph::{
    self as core_graph, Aspect, Budget, BudgetController, Completeness, Cost, Format, Label, Mark, Options,
    Pace, Priority, Publication, Response, Scalar, Schedule, Step, StepPlan, Usage,
};
pub use graph::Graph;
pub use handles::{Any, Function, INVALID, Len, MAX_ROW_BYTES, MAX_ROWS, Param, Row, Rows, Texture};
pub use history::{BufferHistory, History, TextureHistory};
pub use nodes::{
    Command, CommandBuffer, Commands, Depth, Dispatch, DispatchCommandBuffer, Draw, DrawCommandBuffer,
    DrawIndexed, Grid, Kernel, Map, Raw, Render, Target,
};
pub use observe::{
    ConditionOutcome, Encoding, GpuTimes, GraphSnapshot, Inspector, Instruments, NodeSnapshot, NodeTiming,
    PendingTimings, Registration, Summary, Times, Timings,
};
pub use operand::{Binding, Window};
pub use plan::{BufferRange, Execution, Need, Overrides, Plan, Preflight, PreflightNode, Resources, Values};
pub use readback::{Mapped, ReadbackRing, Ticket};
pub use report::Report;
pub use tuning::{Autotuner, Choice, ChoiceReason, Measurement};
pub use wgpu;
pub use wgsl::{CheckedVariant, Define, Shader, check_variants, for_browser};
