//! A deterministic topological order, in waves of nodes that can overlap.
//!
//! Of the nodes that are ready, one that frees at least as much memory as it takes goes first, and
//! otherwise the one declared first. If it is small, other small nodes that are ready join its wave.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Range};

use smallvec::SmallVec;

use crate::{
    CycleStep, Dependency, Error, Graph, Node, NodeId, NodeKind, Reason, Region, Storage, Usage, View,
};

/// A node that touches no more than this leaves most of a large GPU idle, and its barrier costs more than its work.
const SMALL_BYTES: u64 = 1 << 20;

/// What an invocation fetches of a table that it only looks things up in: one sector, or else one row.
const LOOKUP_BYTES: u32 = 32;

/// A wave this wide has shared out the cost of its barrier. A wider one only keeps more transients alive.
const MAX_WAVE: usize = 32;

/// The live nodes in order, and that order in runs of nodes that do not depend on each other.
#[derive(Debug)]
pub(crate) struct Order {
    pub nodes: Vec<NodeId>,
    /// The runs of more than one node.
    pub waves: Vec<Range<usize>>,
}

/// A resource, as the order passes over its users.
#[derive(Clone, Default)]
struct Demand {
    /// 0 unless it is a transient.
    size_bytes: u64,
    waiting_users: u32,
    /// The exclusive or of those users' indices, which names the last one left.
    users: usize,
    is_alive: bool,
    has_large_user: bool,
}

struct Sorter<'a> {
    nodes: &'a [Node],
    /// For each node, its distinct transients.
    transients: Vec<SmallVec<[u32; 4]>>,
    demands: Vec<Demand>,
    is_small: Vec<bool>,
    waiting_for: Vec<u32>,
    is_placed: Vec<bool>,
    /// A ready node is in `any`, and perhaps in the others. It stays there once placed.
    any: Queue,
    urgent: Queue,
    small: Queue,
}

type Queue = BinaryHeap<Reverse<usize>>;

pub(crate) fn topological(graph: &Graph, live: &[bool], edges: &[Dependency]) -> Result<Order, Error> {
    let mut sorter = Sorter::new(graph, live);
    let mut dependents = vec![SmallVec::<[u32; 4]>::new(); live.len()];
    for edge in edges {
        sorter.waiting_for[edge.node.index()] += 1;
        dependents[edge.predecessor.index()].push(edge.node.index);
    }
    (0..live.len()).filter(|&node| live[node]).for_each(|node| sorter.offer(node));

    let mut order = Order { nodes: Vec::with_capacity(live.len()), waves: Vec::new() };
    while let Some(first) =
        sorter.take(|sorter| &mut sorter.urgent).or_else(|| sorter.take(|sorter| &mut sorter.any))
    {
        let start = order.nodes.len();
        order.nodes.push(graph.node_id(first));
        while sorter.is_small[first]
            && order.nodes.len() - start < MAX_WAVE
            && let Some(next) = sorter.take(|sorter| &mut sorter.small)
        {
            order.nodes.push(graph.node_id(next));
        }
        if order.nodes.len() - start > 1 {
            order.waves.push(start..order.nodes.len());
        }
        for node in &order.nodes[start..] {
            for &dependent in &dependents[node.index()] {
                sorter.waiting_for[dependent as usize] -= 1;
                sorter.offer(dependent as usize);
            }
        }
    }
    match sorter.waiting_for.iter().position(|&count| count > 0) {
        None => Ok(order),
        Some(stuck) => Err(cycle(graph, edges, &sorter.waiting_for, stuck)),
    }
}

impl<'a> Sorter<'a> {
    fn new(graph: &'a Graph, live: &[bool]) -> Self {
        let mut demands = vec![Demand::default(); graph.resources.len()];
        let (mut transients, mut is_small) = (vec![SmallVec::new(); live.len()], vec![false; live.len()]);
        for (index, node) in graph.nodes.iter().enumerate().filter(|(index, _)| live[*index]) {
            let own: &mut SmallVec<[u32; 4]> = &mut transients[index];
            let mut bytes = 0u64;
            for used in &node.uses {
                let resource = &graph.resources[used.region.resource().index()];
                bytes = bytes.saturating_add(match &used.region {
                    Region::Buffer(view) => touched_bytes(node, view, used.usage),
                    Region::Texture(_) => resource.size_bytes,
                });
                if resource.storage == Storage::Transient {
                    own.push(used.region.resource().index);
                }
            }
            own.sort_unstable();
            own.dedup();
            is_small[index] =
                node.kind == NodeKind::Compute && bytes <= SMALL_BYTES && !node.has_side_effects;
            for &resource in own.iter() {
                let demand = &mut demands[resource as usize];
                demand.size_bytes = graph.resources[resource as usize].size_bytes;
                demand.waiting_users += 1;
                demand.users ^= index;
                demand.has_large_user |= bytes > SMALL_BYTES || demand.size_bytes > SMALL_BYTES;
            }
        }
        let (waiting_for, is_placed) = (vec![0; live.len()], vec![false; live.len()]);
        let [any, urgent, small] = Default::default();
        Self {
            nodes: &graph.nodes,
            transients,
            demands,
            is_small,
            waiting_for,
            is_placed,
            any,
            urgent,
            small,
        }
    }

    fn demands_of(&self, node: usize) -> impl Iterator<Item = &Demand> + Clone {
        self.transients[node].iter().map(|&resource| &self.demands[resource as usize])
    }

    /// Queues `node`, if it is ready.
    fn offer(&mut self, node: usize) {
        if self.waiting_for[node] > 0 {
            return;
        }
        self.any.push(Reverse(node));
        // Running early must not bring forward the scratch of large work.
        if self.is_small[node]
            && self.demands_of(node).all(|demand| demand.is_alive || !demand.has_large_user)
        {
            self.small.push(Reverse(node));
        }
        self.hurry(node);
    }

    /// Lets a ready node jump the queue if it publishes a result, or frees as much as it takes.
    fn hurry(&mut self, node: usize) {
        let bytes = |counts: fn(&Demand) -> bool| {
            let counted = self.demands_of(node).filter(|demand| counts(demand));
            counted.fold(0u64, |sum, demand| sum.saturating_add(demand.size_bytes))
        };
        let (taken, freed) = (bytes(|demand| !demand.is_alive), bytes(|demand| demand.waiting_users == 1));
        let is_thrifty = freed > 0 && freed >= taken && !self.nodes[node].has_side_effects;
        if is_thrifty || self.nodes[node].mark.is_some() {
            self.urgent.push(Reverse(node));
        }
    }

    /// Places the first unplaced node of a queue.
    fn take(&mut self, queue: fn(&mut Self) -> &mut Queue) -> Option<usize> {
        let node = loop {
            let Reverse(node) = queue(self).pop()?;
            if !std::mem::replace(&mut self.is_placed[node], true) {
                break node;
            }
        };
        for resource in std::mem::take(&mut self.transients[node]) {
            let demand = &mut self.demands[resource as usize];
            demand.is_alive = true;
            demand.waiting_users -= 1;
            demand.users ^= node;
            let last = demand.users;
            if demand.waiting_users == 1 && self.waiting_for[last] == 0 {
                self.hurry(last);
            }
        }
        Some(node)
    }
}

/// A few invocations that only read `view` are taken to look rows up, and not to pass over all of it.
fn touched_bytes(node: &Node, view: &View, usage: Usage) -> u64 {
    let invocations = node.cost.map(|cost| cost.invocations).filter(|&any| any > 0 && !usage.writes());
    let each = u64::from(view.format.size_bytes.max(LOOKUP_BYTES));
    invocations.map_or(u64::MAX, |all| all.saturating_mul(each)).min(view.extent().end - view.extent().start)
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
