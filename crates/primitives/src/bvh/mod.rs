//! Bounding volume hierarchies: building, refitting and querying them.

mod batch;
mod build;
mod forest;
mod nearest;
mod query;
mod segmented;
mod tree;

pub use build::{Bvh, BvhRefit};
pub use nearest::{BvhHit, BvhNearest, BvhRaycast};
pub use query::{BvhMatches, BvhQuery};
pub use segmented::{BvhForest, BvhSegment, SegmentedBvh};
pub use tree::{BvhBuffers, BvhNode, BvhTopology, BvhTree};
