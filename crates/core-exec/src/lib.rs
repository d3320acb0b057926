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
#![doc = include_str!("../kernels.md")]

mod builder;
mod capabilities;
mod context;
mod declare;
mod error;
mod graph;
mod handles;
mod link;
mod nodes;
mod operand;
mod plan;
mod transfer;
mod wgsl;

pub use builder::{Builder, Contributor, Nodes};
pub use bytemuck;
pub use capabilities::{Capabilities, device_descriptor};
pub use context::Context;
pub use declare::{Layout, PingPong, TextureInfo};
pub use error::{Error, Result, ShaderError};
pub use gpu_core_graph::{self as core_graph, Aspect, Format, Label, Options, Scalar, Schedule, Usage};
pub use graph::Graph;
pub use handles::{Any, Function, INVALID, Len, MAX_ROW_BYTES, MAX_ROWS, Param, Row, Rows, Texture};
pub use nodes::{
    Command, CommandBuffer, Commands, Depth, Dispatch, DispatchCommandBuffer, Draw, DrawCommandBuffer,
    DrawIndexed, Grid, Kernel, Map, Raw, Render, Target,
};
pub use operand::{Binding, Window};
pub use plan::{BufferRange, Overrides, Plan, Resources, Values};
pub use wgpu;
pub use wgsl::{CheckedVariant, Define, Shader, check_variants, for_browser};
