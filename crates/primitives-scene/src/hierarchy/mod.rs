//! Trees and graphs given as columns.

mod ancestors;
mod layout;
mod traversal;

pub use ancestors::AncestorProjection;
pub use layout::{HierarchyLayout, LaidOut, RowHeights};
pub use traversal::{Adjacency, Direction, GraphTraversal, Reached};
