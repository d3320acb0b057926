//! Stages, ports, streams and events over a wgpu compute graph.
