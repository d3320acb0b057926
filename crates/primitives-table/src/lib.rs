//! Hash joins, group aggregation, LZ decoding and Arrow columns for wgpu.
