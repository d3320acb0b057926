//! A deterministic topological order.

use std::{cmp::Reverse, collections::BinaryHeap};

use smallvec::SmallVec;

use crate::{CycleStep, Dependency, Error, Graph, NodeId, Reason};

/// Orders the live nodes: of those that are ready, the one declared first runs next.
pub(crate) fn topological(graph: &Graph, live: &[bool], edges: &[Dependency]) -> Result<Vec<NodeId>, Error> {
    let mut waiting_for = vec![0u32; live.len()];
    let mut dependents = vec![SmallVec::<[u32; 4]>::new(); live.len()];
    for edge in edges {
        waiting_for[edge.node.index()] += 1;
        dependents[edge.predecessor.index()].push(edge.node.index);
    }
    let mut ready: BinaryHeap<_> =
        (0..live.len()).filter(|&node| live[node] && waiting_for[node] == 0).map(Reverse).collect();
    let mut order = Vec::with_capacity(live.len());
    while let Some(Reverse(node)) = ready.pop() {
        order.push(graph.node_id(node));
        for &dependent in &dependents[node] {
            waiting_for[dependent as usize] -= 1;
            if waiting_for[dependent as usize] == 0 {
                ready.push(Reverse(dependent as usize));
            }
        }
    }
    match waiting_for.iter().position(|&count| count > 0) {
        None => Ok(order),
        Some(stuck) => Err(cycle(graph, edges, &waiting_for, stuck)),
    }
}

/// Every stuck node has a stuck predecessor, so walking back from one must reach a cycle.
fn cycle(graph: &Graph, edges: &[Dependency], waiting_for: &[u32], mut node: usize) -> Error {
    let mut edge_into = vec![None; waiting_for.len()];
    for edge in edges.iter().filter(|edge| waiting_for[edge.predecessor.index()] > 0) {
        edge_into[edge.node.index()].get_or_insert(edge);
    }
    let mut path = Vec::new();
    while let Some(edge) = edge_into[node].take() {
        path.push(edge);
        node = edge.predecessor.index();
    }
    let on_cycle = path.iter().position(|edge| edge.node.index() == node).unwrap_or(0);
    let step = |edge: &&Dependency| CycleStep {
        node: graph.nodes[edge.predecessor.index()].label.clone(),
        via: match edge.reason {
            Reason::Hazard(_, resource) => Some(graph.resources[resource.index()].label.clone()),
            Reason::Explicit => None,
        },
    };
    Error::Cycle { steps: path[on_cycle..].iter().rev().map(step).collect() }
}
