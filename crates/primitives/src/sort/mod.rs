//! Stable sorts.
//!
//! Rows are partitioned on their top digits until each bucket fits one workgroup, which finishes
//! it. The GPU plans each level from the last one's counts, so skewed keys take more levels and
//! even ones few, and no workgroup waits for another.

mod key;
mod levels;
mod passes;
mod segmented;
mod shape;
mod whole;

pub use key::SortKey;
pub use segmented::{Segment, SegmentedSort, Segments};
pub use whole::{BatchSort, Sort, SortPath, Sorted};
