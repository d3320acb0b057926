//! Binds each buffer once, however many operands lie in it.

use gpu_core_graph::{Format, Label, Usage, Use, View};
use smallvec::SmallVec;

use super::{
    Slot,
    linkage::{Buffer, TermId, TermKind},
    lower::{Access, Linker},
};
use crate::Result;

/// Stored rows that a term stands for.
pub(super) struct Memory {
    pub term: TermId,
    pub name: Label,
    pub view: View,
    /// The operand's number for the view's first row.
    pub first_row: u32,
    pub access: Access,
}

impl Memory {
    /// The most words that one load can take.
    fn grain(&self) -> u32 {
        let sizes = self.view.offset_bytes | u64::from(self.view.stride_bytes | self.view.format.size_bytes);
        if self.access.is_atomic { 1 } else { 1 << (sizes.trailing_zeros().min(4) - 2) }
    }
}

pub(super) fn storage_usage(access: Access) -> Usage {
    match (access.needs_contents(), access.writes) {
        (true, true) => Usage::StorageReadWrite,
        (false, true) => Usage::StorageWrite,
        (_, false) => Usage::StorageRead,
    }
}

pub(super) fn storage_binding(read_only: bool) -> wgpu::BindingType {
    let ty = wgpu::BufferBindingType::Storage { read_only };
    wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

impl Linker<'_> {
    /// Gives every memory term its binding and base. Bindings are numbered in order of first use.
    pub(super) fn bind_memories(&mut self, first_binding: u32) -> Result<Vec<Buffer>> {
        let capabilities = self.graph.capabilities();
        let (largest, limits) = (capabilities.max_binding_bytes(), &capabilities.limits);
        let (alignment, most) = (
            u64::from(limits.min_storage_buffer_offset_alignment),
            limits.max_storage_buffers_per_shader_stage,
        );
        let memories = std::mem::take(&mut self.memories);
        let mut spans = SmallVec::<[(_, std::ops::Range<u64>); 8]>::new();
        let mut buffers = Vec::<Buffer>::new();
        let mut chosen = SmallVec::<[usize; 8]>::new();
        for memory in &memories {
            let (resource, extent) = (memory.view.buffer, memory.view.extent());
            let start = extent.start - extent.start % alignment;
            let joined = |span: &std::ops::Range<u64>| span.start.min(start)..span.end.max(extent.end);
            let fitting = spans.iter().position(|(other, span)| {
                *other == resource && joined(span).end - joined(span).start <= largest
            });
            let index = fitting.unwrap_or_else(|| {
                spans.push((resource, start..extent.end));
                let binding = first_binding.saturating_add(buffers.len() as u32);
                buffers.push(Buffer {
                    binding,
                    grain: 4,
                    is_atomic: false,
                    is_writable: self.staging.written.contains(&resource),
                });
                buffers.len() - 1
            });
            spans[index].1 = joined(&spans[index].1);
            let buffer = &mut buffers[index];
            buffer.grain = buffer.grain.min(memory.grain());
            buffer.is_atomic |= memory.access.is_atomic;
            buffer.is_writable |= memory.access.is_atomic || memory.access.writes;
            chosen.push(index);
        }
        for (memory, &index) in memories.iter().zip(&chosen) {
            if let TermKind::Memory { buffer, base, .. } = &mut self.terms[memory.term].kind {
                let element_bytes = 4 * buffers[index].grain;
                let first =
                    ((memory.view.offset_bytes - spans[index].1.start) / u64::from(element_bytes)) as u32;
                let skipped = memory.first_row.wrapping_mul(memory.view.stride_bytes / element_bytes);
                (*buffer, self.block.words[*base as usize]) = (index, first.wrapping_sub(skipped));
            }
        }
        for (buffer, (resource, span)) in buffers.iter().zip(spans) {
            let slot = Slot::Buffer { resource, offset_bytes: span.start, size_bytes: span.end - span.start };
            self.push_slot((0, buffer.binding), storage_binding(!buffer.is_writable), slot);
        }
        self.add_uses(&memories);

        let is_storage = |ty| ty == storage_binding(true) || ty == storage_binding(false);
        let needed = self.layout.iter().filter(|(_, entry)| is_storage(entry.ty)).count() as u64;
        let advice = "`zip` and `store` some operands together, or request a larger `max_storage_buffers_per_shader_stage`";
        self.graph.check_limit("its operands", needed, most.into(), "storage buffers", advice)?;
        Ok(buffers)
    }

    /// Rows that are read and written in place become one use, which covers both within each record.
    fn add_uses(&mut self, memories: &[Memory]) {
        let first = self.node.uses.len();
        let (written, read): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) =
            memories.iter().partition(|memory| memory.access.writes);
        for memory in written.into_iter().chain(read) {
            let (mut view, mut usage) = (memory.view, storage_usage(memory.access));
            while let Some(position) = (first..self.node.uses.len()).find(|&position| {
                let other = &self.node.uses[position];
                (other.usage.writes() || usage.writes()) && other.region.overlaps(&view.into())
            }) {
                if let gpu_core_graph::Region::Buffer(other) = self.node.uses.remove(position).region {
                    (view, usage) = (covering(view, other), Usage::StorageReadWrite);
                }
            }
            self.node.uses.push(Use { operand: memory.name.clone(), region: view.into(), usage });
        }
    }
}

fn covering(a: View, b: View) -> View {
    let offset_bytes = a.offset_bytes.min(b.offset_bytes);
    let row_end = |view: View| view.offset_bytes + u64::from(view.format.size_bytes);
    let size_bytes = (row_end(a).max(row_end(b)) - offset_bytes) as u32;
    View {
        format: Format::opaque(size_bytes),
        offset_bytes,
        stride_bytes: a.stride_bytes.max(size_bytes),
        ..a
    }
}
