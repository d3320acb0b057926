//! Hazards, scheduling and transient allocation for GPU command graphs.
//!
//! A [`Graph`] is plain data: resources, and nodes that say how they use them. It means its nodes
//! run in declaration order. [`Graph::schedule`] derives an equivalent order without the nodes
//! whose results nobody reads, and lets transients with disjoint lifetimes share memory.
//! [`Schedule::steps`] cuts that order into steps that each fit a [`Budget`].
//!
//! There is no device and no shader here. Creating the memory and recording the commands is left
//! to `gpu-core-exec`, or to your own backend.
//!
//! ```
//! use gpu_core_graph::{Format, Graph, Node, NodeKind, Options, Storage, Usage};
//!
//! let mut graph = Graph::new();
//! let scratch = graph.add_buffer("scratch", Storage::Transient, 64)?;
//! let result = graph.add_buffer("result", Storage::Imported, 64)?;
//! let scratch = graph.view(scratch, Format::U32, 16)?;
//! let result = graph.view(result, Format::U32, 16)?;
//!
//! graph.add_node(Node::new("fill", NodeKind::Compute).with("out", scratch, Usage::StorageWrite))?;
//! graph.add_node(
//!     Node::new("keep", NodeKind::Copy)
//!         .with("from", scratch, Usage::CopySource)
//!         .with("to", result, Usage::CopyDestination),
//! )?;
//!
//! let schedule = graph.schedule(Options::default())?;
//! assert_eq!(schedule.order().len(), 2);
//! assert_eq!(schedule.buffer_statistics().physical_bytes, 64);
//! # Ok::<(), gpu_core_graph::Error>(())
//! ```

mod allocate;
mod budget;
mod chunks;
mod error;
mod graph;
mod hazards;
mod liveness;
mod node;
mod order;
mod ranges;
mod report;
mod resource;
mod schedule;
mod steps;
mod view;
mod work;

pub use allocate::{Allocation, Statistics};
pub use budget::{Budget, BudgetController, Priority, Response};
pub use chunks::Chunks;
pub use error::{CycleStep, Error};
pub use graph::{Checkpoint, Graph};
pub use hazards::{Dependency, Hazard, Reason};
pub use node::{Node, NodeId, NodeKind, Region, Usage, Usages, Use};
pub use resource::{Aspect, Resource, ResourceId, Storage, TextureShape, TextureView};
pub use schedule::{Options, Schedule};
pub use steps::{Pace, Publication, Step, StepPlan};
pub use view::{Format, Scalar, View};
pub use work::{Completeness, Condition, Cost, Decider, Mark, Operation};

/// The name of a node, resource or operand, for people. Identity is by handle.
pub type Label = std::sync::Arc<str>;
