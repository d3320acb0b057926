//! A table of objects on the GPU, the draws that it generates, and picking.

mod adapters;
mod draws;
mod error;
mod groups;
mod mutation;
mod picking;
mod record;
mod table;
mod upload;

pub use adapters::{RecordLayout, SceneBatch, SceneHierarchy, ScenePartition, Visit};
pub use draws::{DrawCommand, GeneratedDraws, SceneDrawGeneration};
pub use error::SceneError;
pub use groups::{CheckedGroups, ResourceGroup, SceneResourceGroups};
pub use mutation::{SceneMove, SceneMutation, SceneMutationReport, ScenePatch};
pub use picking::{IndexPickingTarget, Pick, PickingTarget, PixelPick, RegionPick};
pub use record::{SceneRecord, SceneRows, SceneState};
pub use table::{Scene, SceneBuffers};
