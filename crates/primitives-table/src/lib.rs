//! Hash joins, group aggregation, list layouts, byte ranges and LZ decoding for wgpu.
//!
//! Each operation is a [`Contributor`], and follows the
//! [rules for every operation](gpu_primitives#rules-for-every-operation). This crate re-exports
//! all of `gpu-primitives`. The `arrow` feature adds a module that moves Arrow arrays to and from a graph.

#[cfg(feature = "arrow")]
pub mod arrow;
mod bytes;
mod group;
mod hash;
mod lz;
mod segments;

pub use bytes::{ByteRangeGather, Bytes, GatheredBytes};
#[doc(no_inline)]
pub use gpu_primitives::*;
pub use group::{GroupAggregation, Statistic, Statistics};
pub use hash::{
    BatchHashIndex, BatchHashJoin, HashIndex, HashIndexQuery, HashJoin, HashTable, IndexStatistics, Joined,
    Lookup, QueryStatistics,
};
pub use lz::{
    Decompressed, LzBatch, LzBatchDecompress, LzBlocks, LzDecompress, LzDescriptor, LzError, LzJob, LzPlan,
    LzSpan,
};
pub use segments::{ListLayout, SegmentOffsets, SegmentedLayout, Segments};
