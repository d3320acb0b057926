//! Binds each buffer once, however many operands lie in it.

use std::ops::Range;

use gpu_core_graph::{Format, Label, Usage, Use, View};
use smallvec::SmallVec;

use super::{
    Slot,
    access::Access,
    linkage::{Buffer, TermId, TermKind, Wide},
    lower::Linker,
    spans::Span,
};
use crate::{Result, handles::OperandId};

/// Stored rows that a term stands for.
pub(super) struct Memory {
    pub term: TermId,
    pub name: Label,
    pub operand: OperandId,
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

    /// Whether it is accessed in quads, each of which is made of whole `vec4`s of the buffer.
    fn has_aligned_quads(&self) -> bool {
        let to_a_quad = self.access.phase.wrapping_sub(self.first_row) % 4 * self.view.format.size_bytes;
        self.access.has_quads()
            && self.view.is_packed()
            && (self.view.offset_bytes + u64::from(to_a_quad)).is_multiple_of(16)
    }

    /// Whether two invocations may store to one `vec4`, which WGSL allows only if it is bound as scalars.
    fn may_share_vectors(&self) -> bool {
        self.grain() < 4
            && self.access.writes.is_some_and(|writes| writes.singly || !self.has_aligned_quads())
    }
}

pub(super) fn storage_binding(read_only: bool) -> wgpu::BindingType {
    let ty = wgpu::BufferBindingType::Storage { read_only };
    wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

impl Linker<'_> {
    /// Gives every memory term its binding and base. Bindings are numbered in order of first use.
    pub(super) fn bind_memories(&mut self, next_binding: &mut u32) -> Result<Vec<Buffer>> {
        let mut memories = std::mem::take(&mut self.memories);
        let spans = self.spans(&mut memories)?;

        let is_storage = |ty| ty == storage_binding(true) || ty == storage_binding(false);
        let needed =
            (self.layout.iter().filter(|(_, entry)| is_storage(entry.ty)).count() + spans.len()) as u64;
        let most = self.graph.capabilities().limits.max_storage_buffers_per_shader_stage.into();
        let advice = "`zip` and `store` some operands together, or request a larger `max_storage_buffers_per_shader_stage`";
        self.graph.check_limit("its operands", needed, most, "storage buffers", advice)?;

        let (mut buffers, mut spare) = (Vec::with_capacity(spans.len()), most - needed);
        for span in &spans {
            let members: SmallVec<[_; 4]> = span.members.iter().map(|&member| &memories[member]).collect();
            let buffer = self.bind_span(span, &members, next_binding, spare > 0);
            spare -= u64::from(matches!(buffer.wide, Wide::Beside(_) | Wide::Before { .. }));
            members.iter().for_each(|memory| self.place(memory, span, buffers.len(), &buffer));
            buffers.push(buffer);
        }
        self.add_uses(&memories);
        Ok(buffers)
    }

    fn bind_span(
        &mut self,
        span: &Span,
        members: &[&Memory],
        next_binding: &mut u32,
        has_spare: bool,
    ) -> Buffer {
        let (resource, start) = (span.resource, span.bytes.start);
        let is_atomic = members.iter().any(|memory| memory.access.is_atomic);
        let is_writable = is_atomic
            || self.staging.written.contains(&resource)
            || members.iter().any(|memory| memory.access.writes.is_some());
        let grain = members.iter().map(|memory| memory.grain()).fold(4, u32::min);

        let wants_vectors = grain < 4
            && !is_atomic
            && members.iter().any(|memory| memory.grain() == 4 || memory.has_aligned_quads());
        let can_be_vectors = wants_vectors && !members.iter().any(|memory| memory.may_share_vectors());
        let (end, padded) = (span.bytes.end, span.bytes.end.next_multiple_of(16));
        let can_pad = padded <= self.graph.core.resources()[resource.index()].size_bytes
            && self.can_bind_bytes(resource, &(start..padded));
        let vectors_end = if can_pad { padded } else { end / 16 * 16 };
        let cut = end - end % u64::from(self.graph.capabilities().limits.min_storage_buffer_offset_alignment);

        let mut bind = |bytes: Range<u64>| {
            let binding = std::mem::replace(next_binding, next_binding.saturating_add(1));
            let slot =
                Slot::Buffer { resource, offset_bytes: bytes.start, size_bytes: bytes.end - bytes.start };
            self.push_slot((0, binding), storage_binding(!is_writable), slot);
            binding
        };
        // Only read-only bindings may overlap. Two of them serve every length with one pipeline.
        let (binding, grain, wide) = if wants_vectors && !is_writable && has_spare && vectors_end > start {
            (bind(start..end), grain, Wide::Beside(bind(start..vectors_end)))
        } else if can_be_vectors && can_pad {
            (bind(start..padded), 1, Wide::Instead)
        } else if can_be_vectors && is_writable && has_spare && start < cut && cut < end {
            let (binding, rest_binding) = (bind(start..cut), bind(cut..end));
            (binding, 1, Wide::Before { cut: self.word(((cut - start) / 4) as u32), rest_binding })
        } else {
            (bind(start..end), grain, Wide::No)
        };
        Buffer { binding, grain, is_atomic, is_writable, wide }
    }

    /// Tells the term of `memory` where its rows lie in buffer number `index`.
    fn place(&mut self, memory: &Memory, span: &Span, index: usize, buffer: &Buffer) {
        let TermKind::Memory(place) = &mut self.terms[memory.term].kind else { return };
        let (view, element_bytes) = (memory.view, 4 * buffer.grain);
        let first = ((view.offset_bytes - span.bytes.start) / u64::from(element_bytes)) as u32;
        self.block.words[place.base as usize] =
            first.wrapping_sub(memory.first_row.wrapping_mul(view.stride_bytes / element_bytes));
        (place.buffer, place.stride_words) = (index, view.stride_bytes / 4);
        place.has_wide_rows = buffer.wide != Wide::No && memory.grain() == 4;
        place.has_wide_quads = buffer.wide != Wide::No && memory.has_aligned_quads();
    }

    /// Rows that are read and written in place become one use, which covers both within each record.
    fn add_uses(&mut self, memories: &[Memory]) {
        let first = self.node.uses.len();
        let (written, read): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) =
            memories.iter().partition(|memory| memory.access.writes.is_some());
        for memory in written.into_iter().chain(read) {
            let (mut view, mut usage) = (memory.view, memory.access.storage_usage());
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
