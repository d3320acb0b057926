//! The dependencies between nodes.

use smallvec::SmallVec;

use crate::{Graph, NodeId, ResourceId, ranges::RangeMap};

/// How two accesses to the same memory conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// The later node reads what the earlier wrote.
    ReadAfterWrite,
    /// The later node overwrites what the earlier read.
    WriteAfterRead,
    /// Both write.
    WriteAfterWrite,
}

/// Why one node runs before another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// They touch the same part of this resource.
    Hazard(Hazard, ResourceId),
    /// [`Graph::add_dependency`] said so.
    Explicit,
}

/// An edge of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency {
    /// Runs first.
    pub predecessor: NodeId,
    /// Runs second.
    pub node: NodeId,
    /// The first reason found.
    pub reason: Reason,
}

/// The accesses to a run of addresses that a new access must wait for.
#[derive(Clone, Default)]
struct History {
    writer: Option<u32>,
    readers: SmallVec<[u32; 2]>,
}

/// The edges between live nodes, sorted by dependent node, one for each pair.
///
/// Only the latest conflicting accesses give edges. Earlier ones are ordered through them.
pub(crate) fn dependencies(graph: &Graph, live: &[bool]) -> Vec<Dependency> {
    let mut histories = vec![RangeMap::<History>::default(); graph.resources.len()];
    let mut explicit = graph.explicit.clone();
    explicit.sort_by_key(|&(_, node)| node);
    let mut explicit = explicit.into_iter().filter(|(_, node)| live[node.index()]).peekable();
    let mut latest_dependent = vec![u32::MAX; graph.nodes.len()];
    let mut edges = Vec::with_capacity(graph.nodes.len());

    for (index, node) in graph.nodes.iter().enumerate().filter(|(index, _)| live[*index]) {
        let id = graph.node_id(index);
        let mut depend = |predecessor: u32, reason| {
            let is_own_access = predecessor == id.index && reason != Reason::Explicit;
            if !is_own_access
                && std::mem::replace(&mut latest_dependent[predecessor as usize], id.index) != id.index
            {
                edges.push(Dependency { predecessor: graph.node_id(predecessor as usize), node: id, reason });
            }
        };
        for used in node.uses.iter().filter(|used| used.usage.reads()) {
            let resource = used.region.resource();
            used.region.for_each_range(|range| {
                histories[resource.index()].update(range, |history| {
                    if let Some(writer) = history.writer {
                        depend(writer, Reason::Hazard(Hazard::ReadAfterWrite, resource));
                    }
                    history.readers.push(id.index);
                });
            });
        }
        for used in node.uses.iter().filter(|used| used.usage.writes()) {
            let resource = used.region.resource();
            used.region.for_each_range(|range| {
                let written = History { writer: Some(id.index), readers: SmallVec::new() };
                histories[resource.index()].replace(range, written, |history| {
                    for &reader in &history.readers {
                        depend(reader, Reason::Hazard(Hazard::WriteAfterRead, resource));
                    }
                    if let Some(writer) = history.writer {
                        depend(writer, Reason::Hazard(Hazard::WriteAfterWrite, resource));
                    }
                });
            });
        }
        while let Some((predecessor, _)) = explicit.next_if(|&(_, node)| node == id) {
            depend(predecessor.index, Reason::Explicit);
        }
    }
    edges
}
