//! Spatial grids, visibility, hierarchies, GPU-driven scenes and picking for wgpu.
//!
//! Each operation is a [`Contributor`], and follows the
//! [rules for every operation](gpu_primitives#rules-for-every-operation). This crate re-exports
//! all of `gpu-primitives`.
//!
//! | Topic | Start at |
//! |---|---|
//! | Grids | [`SpatialGrid`], [`GridIndex`], [`PointSpatialFilter`] |
//! | Selection | [`VisibilityWorkflow`], [`IndexedRangeCompaction`], [`VirtualGeometrySelection`] |
//! | Hierarchies | [`HierarchyLayout`], [`GraphTraversal`], [`AncestorProjection`] |
//! | Scenes | [`Scene`], [`SceneDrawGeneration`], [`IndexPickingTarget`] |

mod grid;
mod hierarchy;
mod ids;
mod scene;
mod selection;
mod steps;

#[doc(no_inline)]
pub use gpu_primitives::*;
pub use gpu_primitives_table::{Statistic, Statistics};
pub use grid::*;
pub use hierarchy::*;
pub use ids::Ids;
pub use scene::*;
pub use selection::*;
