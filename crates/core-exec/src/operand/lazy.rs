//! When a lazy operand has to be stored after all.

use gpu_core_graph::Label;
use rustc_hash::FxHashSet;

use super::{Argument, Footprint, Source, footprint::ViewSet, whole_quads};
use crate::{Builder, Result, Rows, builder::Undo, handles::OperandId};

/// A load passes through at most about this many operands. Shader compilers inline them all, so a
/// chain that uses each link twice would otherwise double with every link.
const MAX_WEIGHT: u32 = 64;

impl Builder {
    /// The same rows in memory. Stored rows are returned as they are.
    ///
    /// An operation that reads a value in two kernels stores it first if it decides where a row
    /// goes, since the two may round a float expression differently.
    pub fn store<T>(&mut self, rows: Rows<T>) -> Result<Rows<T>> {
        self.transaction(|graph| {
            if graph.known_rows(rows)?.is_lazy || graph.chunks(rows.id).is_some() {
                graph.materialize(rows.id)?;
                return Ok(rows);
            }
            let label = graph.operand(rows.id).label.clone();
            Ok(graph.stored_copy(label, rows.erase())?.retype())
        })
    }

    /// `rows`, [stored](Self::store) only if they are computed: for values that two kernels must agree on.
    pub fn settle<T>(&mut self, rows: Rows<T>) -> Result<Rows<T>> {
        if self.is_computed(rows)? { self.store(rows) } else { Ok(rows) }
    }

    /// Whether loading a row of `rows` runs WGSL of the user's.
    pub fn is_computed<T>(&self, rows: Rows<T>) -> Result<bool> {
        self.known_rows(rows)?;
        let mut calls = Vec::new();
        self.collect(rows.id, &|graph, id| matches!(graph.operand(id).source, Source::Call(_)), &mut calls);
        Ok(!calls.is_empty())
    }

    pub(crate) fn stored_copy(&mut self, label: Label, rows: Rows) -> Result<Rows> {
        self.within(label, |graph| {
            let stored = graph.transient_like("stored", rows, rows.len)?;
            graph.copy_kernel(rows, stored).dispatch_in_scope()?;
            Ok(stored)
        })
    }

    /// Makes `id` lazy, and notes which resources it reads.
    pub(crate) fn watch(&mut self, id: OperandId) {
        self.operands[id.index as usize].is_lazy = true;
        for footprint in self.sources_of(id) {
            let readers = self.readers.entry(footprint.view.buffer).or_default();
            if readers.last() != Some(&id) {
                readers.push(id);
            }
        }
    }

    /// What a lazy operand that has not been stored reads. Empty for any other.
    fn sources_of(&self, id: OperandId) -> Vec<Footprint> {
        let mut found = Vec::new();
        if let Some(operand) = self.operands.get(id.index as usize)
            && operand.is_lazy
            && self.chunks(id).is_none()
        {
            self.footprints(id, 0..operand.len.capacity, None, false, &mut found);
        }
        found
    }

    /// Stores the lazy operands that read what `footprints` write, and returns whether there were any.
    ///
    /// The newest goes first, so each stays fused with the older ones. Unread copies are dropped later.
    pub(crate) fn protect_readers(&mut self, footprints: &[Footprint]) -> Result<bool> {
        let is_watched = |found: &&Footprint| found.writes && self.readers.contains_key(&found.view.buffer);
        let written = ViewSet::new(footprints.iter().filter(is_watched).map(|found| found.view));
        let mut readers: Vec<_> =
            written.buffers().flat_map(|buffer| &self.readers[&buffer]).copied().collect();
        readers.sort_unstable();
        readers.dedup();
        let mut any = false;
        for &reader in readers.iter().rev() {
            if self.sources_of(reader).iter().any(|source| written.overlaps(&source.view)) {
                self.materialize(reader)?;
                any = true;
            }
        }
        for buffer in written.buffers() {
            let mut remaining = self.readers.remove(&buffer).unwrap_or_default();
            remaining.retain(|reader| {
                self.operands.get(reader.index as usize).is_some() && self.chunks(*reader).is_none()
            });
            self.readers.insert(buffer, remaining);
        }
        Ok(any)
    }

    /// Stores a lazy operand, so that all later readers load the copy.
    fn materialize(&mut self, id: OperandId) -> Result<()> {
        let operand = self.operand(id);
        if self.chunks(id).is_none() {
            let (label, rows) = (operand.label.clone(), Rows::new(id, operand.len, operand.format));
            // The kernel that stores it must not choose to store it first.
            self.operands[id.index as usize].is_lazy = false;
            let stored = self.as_declared(id, |graph| graph.stored_copy(label, rows));
            self.operands[id.index as usize].is_lazy = true;
            let source = self.operand(stored?.id).source.clone();
            let lazy = std::mem::replace(&mut self.operands[id.index as usize].source, source);
            self.undo.push(Undo::Stored(id, lazy));
        }
        Ok(())
    }

    /// Lists the operands within `id` that pass `test`, outermost first.
    fn collect(&self, id: OperandId, test: &impl Fn(&Self, OperandId) -> bool, found: &mut Vec<OperandId>) {
        if test(self, id) {
            found.push(id);
        }
        self.operand(id).source.for_each_input(|input| self.collect(input, test, found));
    }

    fn lazies_within(&self, roots: impl IntoIterator<Item = OperandId>) -> Vec<OperandId> {
        let mut found = Vec::new();
        let is_unstored = |graph: &Self, id| graph.operand(id).is_lazy && graph.chunks(id).is_none();
        roots.into_iter().for_each(|root| self.collect(root, &is_unstored, &mut found));
        found
    }

    /// The most rows of `operands` that one piece can still bind after any lazy operand within them is stored.
    pub(crate) fn storable_rows(&self, operands: &[Rows]) -> u32 {
        let lazies = self.lazies_within(operands.iter().map(|rows| rows.id));
        let largest = self.capabilities().max_binding_bytes();
        let fitting = lazies.into_iter().map(|id| self.operand(id)).filter_map(|operand| {
            let rows = (largest / u64::from(operand.format.size_bytes)) as u32;
            (rows < operand.len.capacity).then_some(whole_quads(rows).max(1))
        });
        fitting.min().unwrap_or(u32::MAX)
    }

    /// Stores the lazy arguments that are accessed at random, and have sources past one binding.
    pub(crate) fn store_unwieldy(&mut self, arguments: &[Argument]) -> Result<()> {
        for argument in arguments {
            if let Argument::Whole(rows) = argument
                && self.reach(rows.id, 0) < rows.capacity()
            {
                self.store_outermost(rows.id)?;
            }
        }
        Ok(())
    }

    /// Stores the arguments that would make a new call too deep.
    pub(crate) fn store_deep(&mut self, arguments: &[Argument]) -> Result<()> {
        for id in arguments.iter().flat_map(Argument::operands) {
            if self.weight(id) > MAX_WEIGHT {
                self.store_outermost(id)?;
            }
        }
        Ok(())
    }

    /// Stores `id` if it is lazy, and otherwise the lazy operands that it is a slice, a field or a zip of.
    fn store_outermost(&mut self, id: OperandId) -> Result<()> {
        if self.operand(id).is_lazy {
            return self.materialize(id);
        }
        let mut inputs = Vec::new();
        self.operand(id).source.for_each_input(|input| inputs.push(input));
        inputs.into_iter().try_for_each(|input| self.store_outermost(input))
    }

    /// The storage bindings that one piece of these needs. A chunked operand binds one chunk at a time.
    pub(crate) fn bindings_for(&self, footprints: &[Footprint]) -> usize {
        let key = |footprint: &Footprint| match self.chunks(footprint.operand) {
            Some(chunks) if chunks.views().len() > 1 => Err(footprint.operand),
            _ => Ok(footprint.view.buffer),
        };
        footprints.iter().map(key).collect::<FxHashSet<_>>().len()
    }

    /// Stores the lazy operand within `arguments` that saves the most bindings. Returns whether there was one.
    pub(crate) fn store_widest(&mut self, arguments: &[Argument]) -> Result<bool> {
        // The kernel that stores it also binds the copy, and perhaps a count.
        let most =
            (self.capabilities().limits.max_storage_buffers_per_shader_stage as usize).saturating_sub(2);
        let lazies = self.lazies_within(arguments.iter().flat_map(Argument::operands));
        let widths = lazies.into_iter().map(|id| (self.bindings_for(&self.sources_of(id)), id));
        let Some((_, widest)) = widths.filter(|(width, _)| (2..=most).contains(width)).max() else {
            return Ok(false);
        };
        self.materialize(widest).map(|()| true)
    }
}
