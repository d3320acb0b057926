//! Scans, reductions, compaction and other parallel primitives for wgpu, in portable WGSL.
//!
//! Each is a [`Contributor`]: give it to [`Builder::add`], and pass its outputs on. This crate
//! re-exports all of `gpu-core-exec`, whose documentation covers graphs, operands and kernels.
//!
#![doc = include_str!("../rules.md")]

mod aggregate;
mod bvh;
mod compaction;
mod flag_offsets;
mod gather;
mod list;
mod look_back;
mod mask;
mod number;
mod operator;
mod reduction;
mod scan;
mod sort;
mod spans;

pub use aggregate::*;
pub use bvh::*;
pub use compaction::Compaction;
pub use flag_offsets::{FlagOffsets, Offsets};
pub use gather::Gather;
#[doc(no_inline)]
pub use gpu_core_exec::*;
pub use list::List;
pub use look_back::{loads_ahead, look_back_kernel, max_look_back_groups, wide_look_back_kernel};
pub use mask::{BitMask, Mask};
pub use number::{Integer, Number, Summable};
pub use operator::Operator;
pub use reduction::{Reduced, Reduction};
pub use scan::{Scan, ScanU64, Scanned};
pub use sort::*;
