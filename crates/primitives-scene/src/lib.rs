//! Spatial grids, visibility, hierarchies, GPU-driven scenes and picking for wgpu.
