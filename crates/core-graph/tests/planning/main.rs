//! Planning, with no device.

mod messages;
mod plans;
mod random;
mod views;

use gpu_core_graph::{Format, Graph, Node, NodeId, NodeKind, Storage, Usage, View};

/// All of a new buffer of `len` words.
fn words(graph: &mut Graph, label: &str, storage: Storage, len: u32) -> View {
    let buffer = graph.add_buffer(label, storage, 4 * u64::from(len)).unwrap();
    graph.view(buffer, Format::U32, len).unwrap()
}

/// Adds a compute node that reads `from` and writes `to`.
fn step(graph: &mut Graph, label: &str, from: &[View], to: View) -> NodeId {
    let node = Node::new(label, NodeKind::Compute).with("to", to, Usage::StorageWrite);
    graph.add_node(from.iter().fold(node, |node, &from| node.with("from", from, Usage::StorageRead))).unwrap()
}
