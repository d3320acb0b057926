//! A graph with its order and memory decided.

use std::ops::{Range, RangeInclusive};

use crate::{
    Allocation, Dependency, Error, Graph, NodeId, ResourceId, Statistics, Usages,
    allocate::{self, Placement},
    hazards, liveness,
    order::{self, Order},
};

/// Choices for [`Graph::schedule`]. None changes a result.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether transients with disjoint lifetimes share memory. On by default; turn it off to keep
    /// every intermediate value for a graphics debugger.
    pub reuse_transients: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { reuse_transients: true }
    }
}

/// The order of a graph's nodes and the memory of its resources. `Display` prints both.
#[derive(Debug)]
pub struct Schedule {
    graph: Graph,
    order: Order,
    dependencies: Vec<Dependency>,
    placements: Vec<Placement>,
    allocations: Vec<Allocation>,
}

impl Graph {
    /// Freezes the graph, in time that grows with its uses and dependencies.
    ///
    /// A node is dropped unless it writes a result, writes what a kept node reads, is an explicit
    /// predecessor or has side effects. Each node then runs after every earlier one that touches
    /// an overlapping byte range or subresource, where either writes. Small independent nodes are
    /// placed together in [waves](Schedule::waves), and large ones so that transients die early.
    ///
    /// Fails on a dependency cycle, and on reading a transient that no earlier node is sure to write.
    pub fn schedule(self, options: Options) -> Result<Schedule, Error> {
        let live = liveness::live_nodes(&self);
        liveness::check_initialized(&self, &live)?;
        let dependencies = hazards::dependencies(&self, &live);
        let order = order::topological(&self, &live, &dependencies)?;
        let (placements, allocations) = allocate::place(&self, &order, options.reuse_transients);
        Ok(Schedule { graph: self, order, dependencies, placements, allocations })
    }
}

impl Schedule {
    /// The graph as it was declared.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The nodes to run, in order.
    pub fn order(&self) -> &[NodeId] {
        &self.order.nodes
    }

    /// The runs of [`Self::order`] that hold several small compute nodes, none of which depends on another.
    ///
    /// A backend that batches a wave's barriers lets its nodes overlap.
    pub fn waves(&self) -> &[Range<usize>] {
        &self.order.waves
    }

    /// The edges between the scheduled nodes, sorted by dependent node.
    pub fn dependencies(&self) -> &[Dependency] {
        &self.dependencies
    }

    /// The edges that lead into `node`.
    pub fn dependencies_of(&self, node: NodeId) -> &[Dependency] {
        let start = self.dependencies.partition_point(|edge| edge.node < node);
        let len = self.dependencies[start..].partition_point(|edge| edge.node == node);
        &self.dependencies[start..start + len]
    }

    /// The physical resources to create.
    pub fn allocations(&self) -> &[Allocation] {
        &self.allocations
    }

    /// The position of `resource`'s memory in [`Self::allocations`]. Imports and unused transients have none.
    pub fn allocation_of(&self, resource: ResourceId) -> Option<usize> {
        self.placement(resource)?.allocation
    }

    /// The first and last positions in [`Self::order`] that use `resource`.
    pub fn lifetime(&self, resource: ResourceId) -> Option<RangeInclusive<usize>> {
        self.placement(resource)?.lifetime.clone()
    }

    /// How the scheduled nodes use `resource`.
    pub fn usages(&self, resource: ResourceId) -> Usages {
        self.placement(resource).map(|placement| placement.usages).unwrap_or_default()
    }

    /// Counts and sizes of the buffers.
    pub fn buffer_statistics(&self) -> Statistics {
        allocate::statistics(&self.graph, &self.placements, &self.allocations, false)
    }

    /// Counts and sizes of the textures.
    pub fn texture_statistics(&self) -> Statistics {
        allocate::statistics(&self.graph, &self.placements, &self.allocations, true)
    }

    fn placement(&self, resource: ResourceId) -> Option<&Placement> {
        self.placements.get(resource.index()).filter(|_| resource.graph == self.graph.id())
    }
}
