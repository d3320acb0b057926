//! Nodes that run no shader: copies between buffers, and publication marks.

use gpu_core_graph::{Completeness, Cost, Mark, Node, NodeKind, Usage};

use super::Work;
use crate::{Builder, Error, Nodes, Result, Rows, Values};

impl Builder {
    /// Copies all of `from` to the start of `to` with a buffer copy. Each must be packed, in one buffer.
    ///
    /// This reaches buffers that no kernel can bind, such as that of a [`Ticket`](crate::Ticket).
    /// Between storage buffers, [`Self::copy`] is faster and keeps the compute pass open.
    pub fn transfer<T: 'static>(&mut self, from: Rows<T>, to: Rows<T>) -> Result<Nodes> {
        self.transaction(|graph| {
            let from = graph.store(from)?;
            let to = graph.slice(to.without_count(), ..from.capacity())?;
            let mut buffers = Vec::new();
            for (name, rows) in [("from", from), ("to", to)] {
                match graph.single_view(rows.id, 0..rows.capacity()) {
                    Some(view) if view.is_packed() || view.len == 1 => buffers.push(view.buffer),
                    _ if from.capacity() == 0 => return Ok(Nodes::default()),
                    _ => {
                        return Err(Error::invalid(
                            "transfer",
                            name,
                            "is not packed in one buffer; `copy` it first",
                        ));
                    }
                }
            }
            if buffers[0] == buffers[1] || from.format.size_bytes != to.format.size_bytes {
                return Err(Error::invalid(
                    "transfer",
                    "to",
                    "must be in another buffer, with rows of the same size",
                ));
            }
            let bytes = u64::from(from.capacity()) * u64::from(from.format.size_bytes);
            let cost = Cost {
                commands: 1,
                workgroups: 0,
                invocations: from.capacity().into(),
                bytes_read: bytes,
                bytes_written: bytes,
            };
            let node = graph.raw("transfer").uses(from, Usage::CopySource).uses(to, Usage::CopyDestination);
            node.estimate(cost).copy(move |resources| {
                let (from, to) = (resources.buffer(from)?, resources.buffer(to)?);
                Ok(move |encoder: &mut wgpu::CommandEncoder, _: &Values| {
                    encoder.copy_buffer_to_buffer(
                        &from.buffer,
                        from.offset_bytes,
                        &to.buffer,
                        to.offset_bytes,
                        bytes,
                    );
                })
            })
        })
    }

    /// [Exports](Self::export) `rows`, and marks them as the result `id` from this point of the graph on.
    ///
    /// An [`Execution`](crate::Execution) with progressive publication ends a step there and lists the
    /// mark. The mark is a node that records nothing. It follows the nodes that have written the rows
    /// and their count, and precedes those that will.
    pub fn publish<T>(&mut self, id: &str, rows: Rows<T>, completeness: Completeness) -> Result<Rows<T>> {
        self.scope(&format!("publish {id}"), |graph| {
            let rows = graph.export(rows)?;
            let mut node = Node {
                has_side_effects: true,
                may_read_undefined: completeness == Completeness::Partial,
                cost: Some(Cost::default()),
                mark: Some(Mark { result: id.into(), completeness }),
                ..Node::new(graph.scope_label().clone(), NodeKind::Compute)
            };
            let count = rows.len.count().map(|count| graph.footprints_of(count.row(), false));
            for stored in graph.footprints_of(rows, false).into_iter().chain(count.into_iter().flatten()) {
                node = node.with("rows", stored.view, Usage::StorageRead);
            }
            graph.push_node(node, Work::Mark).map(|_| rows)
        })
    }
}
