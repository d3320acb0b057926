//! What an encoding did, and how long it took.

mod inspector;
mod timings;

use std::{ops::Range, time::Duration};

use gpu_core_graph::NodeId;
pub use inspector::{GraphSnapshot, Inspector, NodeSnapshot, Registration, Summary, Times};
pub(crate) use timings::Timer;
pub use timings::{NodeTiming, PendingTimings, Timings};

/// What [`Plan::instrument`](crate::Plan::instrument) can add to each encoding. None changes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruments {
    /// Whether each part of a label becomes a debug group, for RenderDoc and the like. On in debug builds.
    pub debug_groups: bool,
    /// Whether to measure each node's CPU time. Off by default.
    pub node_cpu_times: bool,
    /// What to time on the GPU. Nothing by default.
    pub gpu_times: GpuTimes,
    /// Whether neighbouring compute nodes share a pass. On by default.
    pub share_passes: bool,
}

impl Default for Instruments {
    fn default() -> Self {
        GpuTimes::Off.into()
    }
}

impl From<GpuTimes> for Instruments {
    fn from(gpu_times: GpuTimes) -> Self {
        Self { debug_groups: cfg!(debug_assertions), node_cpu_times: false, gpu_times, share_passes: true }
    }
}

/// What to time on the GPU. It converts to [`Instruments`] with the other defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuTimes {
    /// Nothing.
    Off,
    /// Each encoding or step as a whole, which costs next to nothing.
    Total,
    /// Each node. Nodes no longer overlap, and without `TIMESTAMP_QUERY_INSIDE_PASSES` each gets a pass of its own.
    Nodes,
}

/// What became of a conditional node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConditionOutcome {
    /// It was recorded.
    Executed,
    /// It recorded nothing.
    Skipped,
    /// It was recorded as an indirect dispatch.
    LeftToGpu,
}

/// What one encoding, or one step of an execution, recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Encoding {
    pub(crate) graph: Option<u32>,
    /// The positions in the schedule that it covered, skipped nodes included.
    pub nodes: Range<usize>,
    /// The nodes that a CPU condition skipped.
    pub skipped_nodes: usize,
    /// The compute passes that hold its nodes.
    pub compute_passes: usize,
    /// Those of them with more than one node.
    pub shared_passes: usize,
    /// Each conditional or indirect compute node, and each other conditional one.
    pub conditions: Vec<(NodeId, ConditionOutcome)>,
    /// Whether its bindings were new, so that it had to create bind groups or views.
    pub has_new_bindings: bool,
    /// The time that it took, without wgpu's work in `finish`. Browsers give none.
    pub cpu_time: Option<Duration>,
    /// The same for each recorded node, if [`Instruments::node_cpu_times`] is on.
    pub node_cpu_times: Vec<(NodeId, Duration)>,
}

/// A stopwatch. `std` has no clock in a browser, and would panic.
#[derive(Clone, Copy)]
pub(crate) struct Stopwatch(Option<std::time::Instant>);

impl Stopwatch {
    pub fn start_if(is_wanted: bool) -> Self {
        Self((is_wanted && cfg!(not(target_arch = "wasm32"))).then(std::time::Instant::now))
    }

    pub fn elapsed(self) -> Option<Duration> {
        self.0.map(|start| start.elapsed())
    }
}

/// Sorted sample number `ceil(percent × n / 100)`, counting from 1.
pub(crate) fn percentile<T: Copy>(sorted: &[T], percent: usize) -> Option<T> {
    sorted.get((percent * sorted.len()).div_ceil(100).checked_sub(1)?).copied()
}
