//! Hash joins, group aggregation, list layouts, byte ranges and LZ decoding for wgpu.
//!
//! Each operation is a [`Contributor`], and follows the
//! [rules for every operation](gpu_primitives#rules-for-every-operation). This crate re-exports
//! all of `gpu-primitives`.

mod group;

pub use gpu_primitives::*;
pub use group::{GroupAggregation, Statistic, Statistics};
