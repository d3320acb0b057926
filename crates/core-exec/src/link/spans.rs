//! Groups the stored rows of one dispatch into the byte ranges that it binds.
//!
//! WebGPU refuses writable bindings that overlap, and a binding starts at an aligned offset. So
//! neighbours in a written buffer must share a binding, and one is copied if they do not fit it.

use std::ops::Range;

use gpu_core_graph::ResourceId;
use smallvec::{SmallVec, smallvec};

use super::{Slot, lower::Linker, memory::Memory};
use crate::Result;

/// The bytes of one binding.
pub(super) struct Span {
    pub resource: ResourceId,
    pub bytes: Range<u64>,
    /// The positions of the memories in it.
    pub members: SmallVec<[usize; 4]>,
}

type Spans = SmallVec<[Span; 4]>;

impl Linker<'_> {
    /// As few spans as hold all `memories`, in order of first use.
    pub(super) fn spans(&mut self, memories: &mut [Memory]) -> Result<Spans> {
        let mut spans = loop {
            let spans = self.inseparable_spans(memories);
            let unfit = spans.iter().find(|span| !self.can_bind_bytes(span.resource, &span.bytes));
            // Rows that later pieces write too are the last choice. Then every piece makes the same one.
            let rank = |&member: &usize| (memories[member].access.writes.map(|writes| writes.reach), member);
            let Some(member) = unfit.and_then(|span| span.members.iter().copied().min_by_key(rank)) else {
                break spans;
            };
            let Memory { name, operand, view, first_row, access, .. } = &mut memories[member];
            *view = self.packed_copy(name, *operand, *first_row..*first_row + view.len, *access)?;
        };
        join(&mut spans, |last, next| {
            self.can_bind_bytes(last.resource, &(last.bytes.start..next.bytes.end.max(last.bytes.end)))
        });
        spans.sort_by_key(|span| span.members.iter().copied().min());
        Ok(spans)
    }

    /// In address order.
    fn inseparable_spans(&self, memories: &[Memory]) -> Spans {
        let alignment = u64::from(self.graph.capabilities().limits.min_storage_buffer_offset_alignment);
        let alone = memories.iter().enumerate().map(|(member, Memory { view, .. })| {
            let Range { start, end } = view.extent();
            Span { resource: view.buffer, bytes: start - start % alignment..end, members: smallvec![member] }
        });
        let mut spans: Spans = alone.collect();
        spans.sort_by_key(|span| (span.resource, span.bytes.start));
        join(&mut spans, |last, next| {
            next.bytes.start < last.bytes.end && self.staging.written.contains(&last.resource)
        });
        spans
    }

    /// Whether `bytes` fit a binding, and keep clear of the shader's own writable variables.
    pub(super) fn can_bind_bytes(&self, buffer: ResourceId, bytes: &Range<u64>) -> bool {
        let collides = |slot: &Slot| match *slot {
            Slot::Buffer { resource, offset_bytes, size_bytes } => {
                resource == buffer && offset_bytes < bytes.end && bytes.start < offset_bytes + size_bytes
            }
            _ => false,
        };
        bytes.end - bytes.start <= self.graph.capabilities().max_binding_bytes()
            && !(self.slots.iter().any(collides) && self.staging.written.contains(&buffer))
    }
}

/// Merges each span into the one before it, if both are in one buffer and `belong` together.
fn join(spans: &mut Spans, belong: impl Fn(&Span, &Span) -> bool) {
    spans.dedup_by(|next, last| {
        let joins = last.resource == next.resource && belong(last, next);
        if joins {
            last.bytes.end = last.bytes.end.max(next.bytes.end);
            last.members.append(&mut next.members);
        }
        joins
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Capabilities, Context, Graph};

    const ADD: &str = r#"{{ rows("a", 1) }} {{ table("b", 1) }} {{ rows("sum", 1) }}
        fn each_row(row: u32) { store_sum(row, load_a(row) + load_b(row)); }
        {% include "lib/each_row.wgsl" %}"#;
    const OWN_OUTPUT: &str = r#"{{ table("a", 1) }} {{ table("b", 1) }}
        @group(0) @binding(0) var<storage, read_write> sum: array<u32>;
        @compute @workgroup_size(1) fn main() { sum[0] = load_a(0u) + load_b(0u); }"#;

    #[test]
    fn no_two_bindings_of_a_written_buffer_overlap() {
        let (device, queue) = wgpu::Device::noop(&Default::default());
        let mut capabilities = Capabilities::baseline();
        capabilities.limits.max_storage_buffer_binding_size = 4096;
        let mut graph = Graph::<()>::new(&Context::with_capabilities(&device, &queue, capabilities), "test");
        let all = graph.input::<u32>("all", 4000).unwrap();
        for len in [1, 63, 64, 341, 513, 900] {
            for [a, b, sum] in [[0, 1, 2], [2, 0, 1], [1, 2, 0], [0, 0, 1]] {
                let [a, b, sum] =
                    [a, b, sum].map(|part| graph.slice(all, part * len..(part + 1) * len).unwrap());
                graph.kernel("add", ADD).bind("a", a).bind("b", b).bind("sum", sum).dispatch().unwrap();
                let own = graph.kernel("own", OWN_OUTPUT).bind("a", a).bind("b", b).bind("sum", sum);
                own.workgroups(1, 1, 1).dispatch().unwrap();
            }
        }
        for (work, node) in graph.work.iter().zip(graph.core.nodes()) {
            let is_written =
                |id| node.uses.iter().any(|used| used.usage.writes() && used.region.resource() == id);
            let bound = work.linked().unwrap().slots.iter().filter_map(|slot| match *slot {
                Slot::Buffer { resource, offset_bytes, size_bytes } if is_written(resource) => {
                    Some((resource, offset_bytes, offset_bytes + size_bytes))
                }
                _ => None,
            });
            let mut bound: Vec<_> = bound.collect();
            bound.sort();
            let is_apart = bound.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].2 <= pair[1].1);
            assert!(is_apart, "`{}` binds {bound:?}", node.label);
        }
    }
}
