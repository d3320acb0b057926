//! What a graph will ask of the device, known before any GPU work.

use std::sync::Arc;

use gpu_core_graph::{Cost, Decider, Graph, Label, Mark, NodeId, NodeKind, Operation, ResourceId};

use super::Plan;
use crate::{Builder, Capabilities, Error, Result, link::Slot, nodes::Work};

/// The estimates of a graph's nodes, and its largest needs beside the device's limits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Preflight {
    /// The graph's label.
    pub graph: Label,
    /// In order.
    pub nodes: Vec<PreflightNode>,
    /// The sum of the estimates, those of conditional nodes included.
    pub total: Cost,
    /// How many nodes have an estimate. Only raw nodes can lack one.
    pub estimated: usize,
    /// How many nodes have a condition.
    pub conditional: usize,
    /// The largest buffer in use.
    pub buffer: Need,
    /// The largest storage binding of a kernel or a draw.
    pub binding: Need,
}

/// One node of a [`Preflight`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PreflightNode {
    /// Its label.
    pub label: Label,
    /// Where it records.
    pub kind: NodeKind,
    /// Its operation and variant.
    pub operation: Option<Arc<Operation>>,
    /// Its estimate.
    pub cost: Option<Cost>,
    /// Who decides whether it runs, unless it always does.
    pub condition: Option<Decider>,
    /// The result that it publishes.
    pub mark: Option<Mark>,
}

/// A size beside the device's limit for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Need {
    /// What the graph needs.
    pub size_bytes: u64,
    /// What the device allows.
    pub limit_bytes: u64,
}

impl Preflight {
    fn new(
        label: &Label,
        graph: &Graph,
        work: &[Work],
        ids: impl Iterator<Item = NodeId> + Clone,
        capabilities: &Capabilities,
    ) -> Self {
        let all = ids.clone().map(|id| &graph.nodes()[id.index()]);
        let size_of = |id: ResourceId| {
            Some(&graph.resources()[id.index()])
                .filter(|found| found.texture.is_none())
                .map(|found| found.size_bytes)
        };
        let buffers =
            all.clone().flat_map(|node| &node.uses).filter_map(|used| size_of(used.region.resource()));
        let slots = ids.filter_map(|id| work[id.index()].linked()).flat_map(|linked| &linked.slots);
        let bindings =
            slots.map(|slot| if let Slot::Buffer { size_bytes, .. } = slot { *size_bytes } else { 0 });
        let nodes = all.clone().map(|node| PreflightNode {
            label: node.label.clone(),
            kind: node.kind,
            operation: node.operation.clone(),
            cost: node.cost,
            condition: node.decider(),
            mark: node.mark.clone(),
        });
        Self {
            graph: label.clone(),
            nodes: nodes.collect(),
            total: all.clone().filter_map(|node| node.cost).sum(),
            estimated: all.clone().filter(|node| node.cost.is_some()).count(),
            conditional: all.filter(|node| node.decider().is_some()).count(),
            buffer: Need {
                size_bytes: buffers.max().unwrap_or(0),
                limit_bytes: capabilities.limits.max_buffer_size,
            },
            binding: Need {
                size_bytes: bindings.max().unwrap_or(0),
                limit_bytes: capabilities.max_binding_bytes(),
            },
        }
    }

    /// Whether the largest buffer and the largest binding are within the limits.
    pub fn fits(&self) -> bool {
        [self.buffer, self.binding].iter().all(|need| need.size_bytes <= need.limit_bytes)
    }

    /// Fails if a node has no estimate, which a budget would take for no work, or if something does not fit.
    pub fn strict(self) -> Result<Self> {
        let nodes: Vec<_> =
            self.nodes.iter().filter(|node| node.cost.is_none()).map(|node| node.label.clone()).collect();
        if !nodes.is_empty() {
            return Err(Error::MissingEstimates { graph: self.graph, nodes });
        }
        for (name, need) in [("its largest buffer", self.buffer), ("its largest binding", self.binding)] {
            crate::error::Limit { limit: need.limit_bytes, unit: "bytes", advice: "use chunks" }.check(
                &self.graph,
                name,
                need.size_bytes,
            )?;
        }
        Ok(self)
    }
}

impl<P> Plan<P> {
    /// The estimates of the scheduled nodes.
    pub fn preflight(&self) -> Preflight {
        let (frozen, schedule) = (&self.frozen, self.schedule());
        Preflight::new(
            &frozen.label,
            schedule.graph(),
            &frozen.work,
            schedule.order().iter().copied(),
            frozen.context.capabilities(),
        )
    }
}

impl Builder {
    /// The estimates of the nodes declared so far, before any memory or pipeline is made. Compiling may drop some.
    pub fn preflight(&self) -> Preflight {
        Preflight::new(&self.label, &self.core, &self.work, self.core.node_ids(), self.capabilities())
    }
}
