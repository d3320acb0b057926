//! Choosing what to draw or to work on.

mod detail;
mod frustum;
mod range_table;
mod ranges;
mod scatter;
mod text;
mod visibility;

pub use detail::{DetailNode, DetailView, VirtualGeometrySelection};
pub use frustum::{Frustum, FrustumTest};
pub use ranges::{
    IndexedRangeCompaction, Partition, PartitionedIndexedRangeCompaction, PartitionedRangeRows, RangeRows,
    Ranges,
};
pub use scatter::{ChunkJobs, ChunkedIndexedScatter, Routes};
pub use text::{SelectedGlyphs, TextSelection};
pub use visibility::{MaskRole, VisibilityWorkflow, Visible};
