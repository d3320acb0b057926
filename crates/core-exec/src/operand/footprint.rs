//! The memory behind an operand, and how much of it one binding can hold.

use std::ops::Range;

use gpu_core_graph::{Label, Region, ResourceId, View};

use super::{Argument, Source};
use crate::{Builder, Result, Rows, handles::OperandId};

/// Stored rows that some work touches.
#[derive(Clone, Copy)]
pub(crate) struct Footprint {
    pub view: View,
    /// The stored operand.
    pub operand: OperandId,
    /// The row of the work that touches the view's first row, if each touches only its own.
    pub first_row: Option<u32>,
    pub writes: bool,
    /// It feeds a count or a parameter.
    pub is_param: bool,
    /// It feeds a lazy operand, which the graph stores before these rows change.
    pub is_protected: bool,
}

impl Footprint {
    /// Whether every row of the work has both views within one record that no other row touches.
    pub fn shares_records_with(&self, other: &Self) -> bool {
        let (Some(own_row), Some(other_row)) = (self.first_row, other.first_row) else { return false };
        let stride = if self.view.len > 1 { self.view.stride_bytes } else { other.view.stride_bytes };
        let row_0 = |view: View, row: u32| {
            let start = view.offset_bytes as i128 - i128::from(row) * i128::from(stride);
            start..start + i128::from(view.format.size_bytes)
        };
        let (own, others) = (row_0(self.view, own_row), row_0(other.view, other_row));
        let record_bytes = own.end.max(others.end) - own.start.min(others.start);
        match (self.view.len, other.view.len) {
            (1, 1) => own_row == other_row,
            (_, len) => (len == 1 || other.view.stride_bytes == stride) && record_bytes <= stride.into(),
        }
    }
}

impl Builder {
    /// Lists what `argument` touches for the rows `work`. `first_row` is as in [`Footprint`].
    pub(crate) fn argument_footprints(
        &self,
        argument: &Argument,
        work: &Range<u32>,
        first_row: Option<u32>,
        writes: bool,
        found: &mut Vec<Footprint>,
    ) {
        if let Argument::Param(id) = argument {
            self.param_footprints(*id, found);
        } else if let Some((id, rows)) = argument.touched(work) {
            let first_row = first_row.filter(|_| matches!(argument, Argument::Aligned(_)));
            self.footprints(id, rows, first_row, writes, found);
        }
        if let Some(count) = argument.count() {
            self.param_footprints(count, found);
        }
    }

    pub(crate) fn param_footprints(&self, id: OperandId, found: &mut Vec<Footprint>) {
        let first = found.len();
        self.footprints(id, 0..1, None, false, found);
        found[first..].iter_mut().for_each(|footprint| footprint.is_param = true);
    }

    pub(crate) fn footprints(
        &self,
        id: OperandId,
        rows: Range<u32>,
        mut first_row: Option<u32>,
        writes: bool,
        found: &mut Vec<Footprint>,
    ) {
        let (operand, first) = (self.operand(id), found.len());
        match &operand.source {
            Source::Stored(chunks) => {
                for view in chunks.slice(rows) {
                    let (is_param, is_protected) = (false, false);
                    found.push(Footprint { view, operand: id, first_row, writes, is_param, is_protected });
                    first_row = first_row.map(|row| row + view.len);
                }
                return;
            }
            Source::Repeat(of) => self.param_footprints(*of, found),
            Source::Part { of, first_row: skipped, .. } => {
                self.footprints(*of, rows.start + skipped..rows.end + skipped, first_row, writes, found);
            }
            Source::Zip(columns) => {
                columns
                    .iter()
                    .for_each(|&column| self.footprints(column, rows.clone(), first_row, writes, found));
            }
            Source::Call(call) => {
                for argument in &call.arguments {
                    self.argument_footprints(argument, &rows, first_row, false, found);
                }
                if let Some(target) = call.target {
                    self.footprints(target, rows, first_row, writes, found);
                }
            }
            Source::Literal(_) | Source::Uniform(_) | Source::RowNumber => {}
        }
        if operand.is_lazy {
            found[first..].iter_mut().for_each(|footprint| footprint.is_protected = true);
        }
    }

    pub(crate) fn footprints_of<T>(&self, rows: Rows<T>, writes: bool) -> Vec<Footprint> {
        let mut found = Vec::new();
        self.footprints(rows.id, 0..rows.capacity(), Some(0), writes, &mut found);
        found
    }

    /// Whether storing to `output` could change what `input` is made of.
    pub fn overlaps<T, U>(&self, input: Rows<T>, output: Rows<U>) -> Result<bool> {
        self.known_rows(input)?;
        self.known_rows(output)?;
        let mut all = self.footprints_of(output, true);
        all.retain(|footprint| footprint.writes);
        all.extend(self.footprints_of(input, false));
        Ok(find_overlap(&mut all, |a, b| a.writes != b.writes).is_some())
    }

    /// Refuses a write that overlaps anything else, unless `in_place` and each row keeps to its own record.
    pub(crate) fn check_aliasing(&self, footprints: &mut [Footprint], in_place: bool) -> Result<()> {
        let is_conflict = |a: &Footprint, b: &Footprint| match (a.writes, b.writes) {
            (false, false) => false,
            (true, true) => true,
            _ => !(in_place && a.shares_records_with(b)),
        };
        let Some((a, b)) = find_overlap(footprints, is_conflict) else { return Ok(()) };
        let (written, other) = if a.writes { (a, b) } else { (b, a) };
        let label = |footprint: Footprint| self.operand(footprint.operand).label.clone();
        // Slices and fields have the label of the rows that they are taken from.
        let name = |footprint: Footprint| -> Label {
            match label(a) == label(b) {
                true => format!("{}[bytes {:?}]", label(footprint), footprint.view.extent()).into(),
                false => label(footprint),
            }
        };
        let resource = self.core.resource(a.view.buffer)?.label.clone();
        let node = self.scope_label().clone();
        Err(gpu_core_graph::Error::Overlap { node, resource, written: name(written), other: name(other) }
            .into())
    }

    /// Refuses outputs that overlap each other or an input, for operations that read and write in separate kernels.
    ///
    /// A lazy input is safe, since the graph stores it before its sources change.
    pub fn check_disjoint(&self, inputs: &[Rows], outputs: &[Rows]) -> Result<()> {
        let mut all = Vec::new();
        for (operands, writes) in [(inputs, false), (outputs, true)] {
            for &rows in operands {
                self.known_rows(rows)?;
                all.extend(self.footprints_of(rows, writes).into_iter().filter(|found| !found.is_protected));
            }
        }
        self.check_aliasing(&mut all, false)
    }

    /// The first row past `start` that cannot be bound together with it, or `u32::MAX`.
    pub(crate) fn reach(&self, id: OperandId, start: u32) -> u32 {
        match &self.operand(id).source {
            Source::Stored(chunks) => {
                let view = chunks.slice(start..u32::MAX).next();
                let end = view.map(|view| match self.rows_in_one_binding(view) {
                    fitting if fitting < view.len => start + whole_quads(fitting),
                    all => start + all,
                });
                end.filter(|&end| end < chunks.len()).unwrap_or(u32::MAX)
            }
            Source::Part { of, first_row, .. } => match self.reach(*of, start + first_row) {
                u32::MAX => u32::MAX,
                end => end - first_row,
            },
            Source::Zip(columns) => {
                columns.iter().map(|&column| self.reach(column, start)).min().unwrap_or(u32::MAX)
            }
            Source::Call(call) => {
                let of_target = call.target.map_or(u32::MAX, |target| self.reach(target, start));
                self.arguments_reach(&call.arguments, start).min(of_target)
            }
            Source::Literal(_) | Source::Uniform(_) | Source::RowNumber | Source::Repeat(_) => u32::MAX,
        }
    }

    pub(crate) fn arguments_reach(&self, arguments: &[Argument], start: u32) -> u32 {
        let reaches = arguments.iter().map(|argument| match argument {
            Argument::Aligned(rows) => self.reach(rows.id, start),
            Argument::Window(window) => {
                match self.reach(window.rows.id, window.around(&(start..start + 1)).start) {
                    seam if seam < window.rows.capacity() => window.end_before(start, seam),
                    _ => u32::MAX,
                }
            }
            _ => u32::MAX,
        });
        reaches.min().unwrap_or(u32::MAX)
    }

    /// How many of the first rows of `view` fit a binding that starts at an aligned offset.
    pub(crate) fn rows_in_one_binding(&self, view: View) -> u32 {
        let capabilities = self.capabilities();
        let lead = view.offset_bytes % u64::from(capabilities.limits.min_storage_buffer_offset_alignment);
        let room = capabilities.max_binding_bytes().saturating_sub(lead + u64::from(view.format.size_bytes));
        (room / u64::from(view.stride_bytes) + 1).min(view.len.into()) as u32
    }
}

/// Where to cut at or before `rows`, so that the quads of what follows stay aligned.
pub(crate) fn whole_quads(rows: u32) -> u32 {
    if rows < 4 { rows } else { rows & !3 }
}

/// Views, sorted so that asking whether any overlaps another view is quick.
pub(super) struct ViewSet {
    /// Each with the furthest end so far in its buffer.
    sorted: Vec<(View, u64)>,
}

impl ViewSet {
    pub fn new(views: impl IntoIterator<Item = View>) -> Self {
        let mut sorted: Vec<_> = views.into_iter().map(|view| (view, view.extent().end)).collect();
        sorted.sort_unstable_by_key(|(view, _)| (view.buffer, view.offset_bytes));
        for position in 1..sorted.len() {
            let (before, end) = sorted[position - 1];
            if before.buffer == sorted[position].0.buffer {
                sorted[position].1 = sorted[position].1.max(end);
            }
        }
        Self { sorted }
    }

    /// Each buffer once.
    pub fn buffers(&self) -> impl Iterator<Item = ResourceId> {
        self.sorted.chunk_by(|a, b| a.0.buffer == b.0.buffer).map(|views| views[0].0.buffer)
    }

    pub fn overlaps(&self, other: &View) -> bool {
        let end = (other.buffer, other.extent().end);
        let before =
            &self.sorted[..self.sorted.partition_point(|(view, _)| (view.buffer, view.offset_bytes) < end)];
        let mut near = before
            .iter()
            .rev()
            .take_while(|(view, end)| view.buffer == other.buffer && *end > other.offset_bytes);
        near.any(|(view, _)| view.overlaps(other))
    }
}

fn find_overlap(
    footprints: &mut [Footprint],
    count: impl Fn(&Footprint, &Footprint) -> bool,
) -> Option<(Footprint, Footprint)> {
    Region::find_overlap(footprints, |footprint| footprint.view.into(), count).map(|(a, b)| (*a, *b))
}
