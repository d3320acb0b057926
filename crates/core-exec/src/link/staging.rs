//! Scratch copies of operands that cannot be bound as they lie.

use std::ops::Range;

use gpu_core_graph::{Format, ResourceId, Storage, View};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Builder, Result, Rows, handles::OperandId};

/// The copies that all pieces of one kernel share.
#[derive(Default)]
pub(crate) struct Staging {
    /// The buffers that the kernel writes. wgpu lets no other binding of them be read-only.
    pub written: FxHashSet<ResourceId>,
    /// By operand, rows, stride, and whether it is written.
    copies: FxHashMap<(OperandId, Range<u32>, u32, bool), View>,
    /// (copy, original)
    to_copy_back: Vec<(Rows, Rows)>,
}

impl Staging {
    /// Copies `rows` of `id` to a transient with a row every `stride_bytes`.
    pub(super) fn stage(
        &mut self,
        graph: &mut Builder,
        name: &str,
        (id, rows): (OperandId, Range<u32>),
        stride_bytes: u32,
        (reads, writes): (bool, bool),
    ) -> Result<View> {
        let key = (id, rows.clone(), stride_bytes, writes);
        if let Some(&view) = self.copies.get(&key) {
            return Ok(view);
        }
        let (format, len) = (graph.operand(id).format, rows.end - rows.start);
        let (needed, limit) =
            (u64::from(len) * u64::from(stride_bytes), graph.capabilities().max_binding_bytes());
        let advice = "it is accessed at random, so use fewer rows or request a larger `max_storage_buffer_binding_size`";
        graph.check_limit(name, needed, limit, "bytes in one binding", advice)?;

        let label = format!("packed {name}");
        let padded = graph.add_buffer(&label, Storage::Transient, Format::opaque(stride_bytes), len, None)?;
        let view = View { format, ..padded };
        let (original, copy) = (graph.part(id, rows, 0, format), graph.push_view(label.into(), view));
        // Rows that the kernel leaves alone must come back unchanged, defined or not.
        graph
            .copy_kernel(original, copy)
            .label(&format!("pack {name}"))
            .may_read_undefined(!reads)
            .dispatch()?;
        if writes {
            self.written.insert(view.buffer);
            self.to_copy_back.push((copy, original));
        }
        self.copies.insert(key, view);
        Ok(view)
    }

    /// Copies back what the kernel wrote.
    pub fn finish(self, graph: &mut Builder) -> Result<()> {
        for (copy, original) in self.to_copy_back {
            graph.copy_kernel(copy, original).label("unpack").dispatch()?;
        }
        Ok(())
    }
}
