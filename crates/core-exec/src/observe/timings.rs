//! GPU durations, from timestamps between the nodes.

use std::{fmt, sync::Arc, time::Duration};

use gpu_core_graph::{Cost, Decider, Label, NodeId, Operation, Schedule};
use rustc_hash::FxHashMap;
use wgpu::Features;

use crate::{Context, Error, Mapped, ReadbackRing, Result, Ticket};

/// The most queries in one set.
const SET_LEN: u32 = 4096;

/// Encodings whose timings can be unread at once. Further ones go untimed.
const IN_FLIGHT: usize = 32;

/// The queries of one plan. An encoding writes one first, and one after each span.
///
/// Only ends are stamped: the start of a pass does not wait for earlier work.
pub(crate) struct Timer {
    sets: Vec<wgpu::QuerySet>,
    resolved: wgpu::Buffer,
    ring: ReadbackRing,
    features: Features,
    is_software: bool,
    period_ns: f64,
}

impl Timer {
    pub fn new(context: &Context, label: &str, spans: usize) -> Result<Self> {
        let features = context.capabilities().features;
        if !features.contains(Features::TIMESTAMP_QUERY) {
            return Err(Error::MissingFeature { what: "GPU timing".into(), feature: "TIMESTAMP_QUERY" });
        }
        let (label, stamps) = (&format!("timings of {label}"), spans as u32 + 1);
        let create = |first: u32| {
            let count = SET_LEN.min(stamps - first);
            context.device().create_query_set(&wgpu::QuerySetDescriptor {
                label: Some(label),
                ty: wgpu::QueryType::Timestamp,
                count,
            })
        };
        let (size_bytes, usage) =
            (8 * u64::from(stamps), wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC);
        Ok(Self {
            sets: context.catching(label, || (0..stamps).step_by(SET_LEN as usize).map(create).collect())?,
            resolved: context.allocate(label, size_bytes, usage, false)?,
            ring: ReadbackRing::with_slots(context, label, size_bytes, IN_FLIGHT)?,
            features,
            is_software: context.capabilities().is_software,
            period_ns: context.queue().get_timestamp_period().into(),
        })
    }

    /// `None` if too many timings are unread.
    pub fn ticket(&self) -> Option<Ticket> {
        self.ring.try_acquire().ok().flatten()
    }

    pub fn can_stamp_in_pass(&self) -> bool {
        self.features.contains(Features::TIMESTAMP_QUERY_INSIDE_PASSES)
    }

    pub fn query(&self, stamp: usize) -> (&wgpu::QuerySet, u32) {
        (&self.sets[stamp / SET_LEN as usize], stamp as u32 % SET_LEN)
    }

    pub fn at_end_of_pass(&self, stamp: usize) -> wgpu::ComputePassTimestampWrites<'_> {
        let (query_set, index) = self.query(stamp);
        wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(index),
        }
    }

    /// Writes the first stamp.
    pub fn start(&self, encoder: &mut wgpu::CommandEncoder) {
        self.stamp(encoder, 0);
        // A software rasteriser reads its clock at the next barrier or resolve, which may follow the first node.
        if self.is_software {
            encoder.resolve_query_set(&self.sets[0], 0..1, &self.resolved, 0);
        }
    }

    pub fn stamp(&self, encoder: &mut wgpu::CommandEncoder, stamp: usize) {
        if self.features.contains(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS) {
            let (set, index) = self.query(stamp);
            return encoder.write_timestamp(set, index);
        }
        let timestamp_writes = Some(self.at_end_of_pass(stamp));
        encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some("timestamp"), timestamp_writes });
    }

    /// Records the readback. There is a span for each of `nodes`, or else one for the whole.
    pub fn finish(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        mut ticket: Ticket,
        schedule: &Arc<Schedule>,
        nodes: Option<Vec<NodeId>>,
    ) -> Option<PendingTimings> {
        let stamps = nodes.as_ref().map_or(1, Vec::len) as u32 + 1;
        for (first, set) in (0..stamps).step_by(SET_LEN as usize).zip(&self.sets) {
            encoder.resolve_query_set(
                set,
                0..SET_LEN.min(stamps - first),
                &self.resolved,
                8 * u64::from(first),
            );
        }
        ticket.copy(encoder, &self.resolved, 0..8 * u64::from(stamps)).ok()?;
        Some(PendingTimings {
            ticket,
            spans: Spans { schedule: schedule.clone(), nodes, period_ns: self.period_ns },
        })
    }
}

/// The timings of an encoding, to read once it has been submitted. Dropping them is free.
#[must_use = "read the timings after submitting"]
pub struct PendingTimings {
    ticket: Ticket,
    spans: Spans,
}

struct Spans {
    schedule: Arc<Schedule>,
    nodes: Option<Vec<NodeId>>,
    period_ns: f64,
}

impl PendingTimings {
    /// Whether reading would return at once.
    pub fn is_ready(&self) -> bool {
        self.ticket.is_ready()
    }

    /// The timings, once the encoding has run.
    pub async fn read_async(self) -> Result<Timings> {
        Ok(self.spans.decode(&self.ticket.read_async().await?))
    }

    /// [`Self::read_async`], blocking.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn read(self) -> Result<Timings> {
        Ok(self.spans.decode(&self.ticket.read()?))
    }
}

impl Spans {
    fn decode(self, bytes: &Mapped) -> Timings {
        let ticks = bytes.chunks_exact(8).map(bytemuck::pod_read_unaligned::<u64>);
        // A driver that skipped a stamp leaves 0, and a clock may be reset between two.
        let durations: Vec<_> = (ticks.clone().zip(ticks.skip(1)))
            .map(|(start, end)| end.checked_sub(start).filter(|_| start > 0))
            .map(|ticks| Some(Duration::from_nanos((ticks? as f64 * self.period_ns).round() as u64)))
            .collect();
        let total = sum(durations.iter().copied());
        Timings {
            schedule: self.schedule,
            nodes: self.nodes.into_iter().flatten().zip(durations).collect(),
            total,
        }
    }
}

fn sum(durations: impl Iterator<Item = Option<Duration>>) -> Option<Duration> {
    durations.flatten().reduce(Duration::saturating_add)
}

/// How long one encoding took on the GPU. A duration that the device did not give is absent.
pub struct Timings {
    pub(crate) schedule: Arc<Schedule>,
    pub(crate) nodes: Vec<(NodeId, Option<Duration>)>,
    total: Option<Duration>,
}

/// One node of some [`Timings`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeTiming {
    /// The node.
    pub node: NodeId,
    /// Its label.
    pub label: Label,
    /// From the end of the node before to its own.
    pub duration: Option<Duration>,
    /// Its estimate.
    pub cost: Option<Cost>,
}

impl Timings {
    /// The whole encoding's duration: the sum of its nodes', if those were timed.
    pub fn total(&self) -> Option<Duration> {
        self.total
    }

    /// The nodes that were recorded, in order. There are none under [`GpuTimes::Total`](crate::GpuTimes::Total).
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeTiming> + '_ {
        self.nodes.iter().map(|&(id, duration)| {
            let node = &self.schedule.graph().nodes()[id.index()];
            NodeTiming { node: id, label: node.label.clone(), duration, cost: node.cost }
        })
    }

    /// Each node's median over `runs`, which all recorded the same nodes.
    pub(crate) fn median(mut runs: Vec<Self>) -> Option<Self> {
        let median = |position: usize| {
            let mut own: Vec<_> = runs.iter().filter_map(|run| run.nodes.get(position)?.1).collect();
            own.sort_unstable();
            super::percentile(&own, 50)
        };
        let nodes: Vec<_> = runs
            .first()?
            .nodes
            .iter()
            .enumerate()
            .map(|(position, (id, _))| (*id, median(position)))
            .collect();
        Some(Self {
            total: sum(nodes.iter().map(|(_, duration)| *duration)),
            nodes,
            schedule: runs.pop()?.schedule,
        })
    }

    /// Each operation whose nodes all ran and were timed, with their invocations and their duration.
    pub(crate) fn operations(&self) -> Vec<(&Operation, u64, Duration)> {
        let timed: FxHashMap<_, _> = self.nodes.iter().copied().collect();
        let (mut found, mut positions) = (Vec::new(), FxHashMap::default());
        for id in self.schedule.order() {
            let node = &self.schedule.graph().nodes()[id.index()];
            let own = timed.get(id).copied().flatten().filter(|_| node.decider() != Some(Decider::Gpu));
            for operation in node.operation.iter().flat_map(|operation| operation.ancestry()) {
                let position = *positions.entry(Arc::as_ptr(operation)).or_insert_with(|| {
                    found.push((&**operation, 0u64, Some(Duration::ZERO)));
                    found.len() - 1
                });
                let (_, invocations, duration) = &mut found[position];
                *invocations = invocations.saturating_add(node.cost.unwrap_or_default().invocations);
                *duration = duration.zip(own).map(|(sum, own)| sum.saturating_add(own));
            }
        }
        found
            .into_iter()
            .filter_map(|(operation, invocations, duration)| Some((operation, invocations, duration?)))
            .collect()
    }
}

impl fmt::Debug for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timings").field("total", &self.total).field("nodes", &self.nodes).finish()
    }
}

impl fmt::Debug for PendingTimings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PendingTimings").field("ticket", &self.ticket).finish_non_exhaustive()
    }
}
