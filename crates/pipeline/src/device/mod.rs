//! The pipeline's use of the device: pooled memory, transfers, and compiled graphs.

mod cache;
mod compile;
mod copier;
mod pool;
mod transfers;

pub use cache::CompiledGraph;
pub(crate) use cache::{Cache, Key};
pub(crate) use compile::Compiled;
pub(crate) use copier::{Copier, Staged};
pub(crate) use pool::{Lease, Pool, Upload};
pub(crate) use transfers::{Arrival, Transfers};
