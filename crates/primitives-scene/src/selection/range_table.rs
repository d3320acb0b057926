//! The kernels of both range compactions.

use std::ops::Range;

use gpu_primitives::{
    Binding, Builder, Len, List, Result, Rows, Shader, loads_ahead, look_back_kernel, max_look_back_groups,
    wide_look_back_kernel,
};

use super::Ranges;
use crate::steps::{columns, fixed_len, is_above, lookup, mark, row_count};

/// Up to this many active ids, each tile of the table reads them all.
const FEW_IDS: u32 = 4096;

/// The tile of `visibility/range_entries.wgsl`.
const TILE_RANGES: u32 = 1024;

/// The flags of `len` rows from `base` on, as a word or a bit for each.
#[derive(Clone, Copy)]
pub(super) struct Flags {
    pub words: Rows<u32>,
    pub are_bits: bool,
    pub len: Len,
    pub base: u32,
}

/// Checked ranges.
#[derive(Clone, Copy)]
pub(super) struct Table {
    ranges: Ranges,
    /// A flag for each range, if there are more than a few ids.
    is_active: Option<Rows<u32>>,
}

/// What `visibility/range_entries.wgsl` leaves.
struct Entries {
    rows: Rows<[u32; 4]>,
    firsts: Rows<u32>,
    marks: Rows<u32>,
    quads: Len,
}

impl Table {
    pub fn new(graph: &mut Builder, ranges: Ranges, flags: &[Rows], outputs: &[Rows]) -> Result<Self> {
        let Ranges { firsts, lengths, active } = ranges;
        let len = graph.common_len([("firsts", firsts.len()), ("lengths", lengths.len())])?;
        let len = fixed_len(graph, "firsts", firsts.counted_like(len.unwrap_or(firsts.len())))?;
        graph.check_disjoint(&[flags, &[firsts, lengths, active].map(Rows::erase)].concat(), outputs)?;
        if active.capacity() <= graph.context().tuning("ranges.few_ids", FEW_IDS) {
            return Ok(Self { ranges: Ranges { active: graph.settle(active)?, ..ranges }, is_active: None });
        }
        let is_active = graph.transient("is active", len)?;
        mark(graph, active, 1u32, is_active)?;
        Ok(Self { ranges, is_active: Some(is_active) })
    }

    pub fn len(self) -> u32 {
        self.ranges.firsts.capacity()
    }

    /// The flagged rows of the ranges in `own`, and where each of those ranges starts in them, and then their number.
    pub fn compact(
        self,
        graph: &mut Builder,
        own: Range<u32>,
        flags: Flags,
        output: Rows<u32>,
    ) -> Result<(List<u32>, Rows<u32>)> {
        let is_ahead = loads_ahead(graph, flags.len.capacity());
        // On an H100, 6 was the best of 4, 6 and 8. It needs over 16 KiB if there are no subgroups.
        let is_roomy = graph.capabilities().limits.max_compute_workgroup_storage_size >= 32 << 10;
        let quads: u32 = if is_ahead && is_roomy { 6 } else { 4 };
        let entries = self.entries(graph, own.clone(), flags, 256 * quads)?;
        let [places, required] = columns(graph, "entry places", [entries.rows.capacity(), 1])?;
        let grid = graph.grid(entries.quads, 256 * quads, max_look_back_groups(is_ahead), &[])?;
        let kernel =
            look_back_kernel(graph, "list rows", Shader::bundled("visibility/range_list.wgsl"), &grid)?;
        (kernel.define("QUADS", quads).define("LOADS_AHEAD", is_ahead).define("ARE_BITS", flags.are_bits))
            .bind("flags", if flags.are_bits { flags.words.without_count() } else { flags.words })
            .bind("entries", entries.rows)
            .bind("marks", entries.marks)
            .bind("base", flags.base)
            .bind("output", output)
            .bind("entry_places", places)
            .bind("required", required)
            .dispatch()?;

        // Only ranges that overlap can have more quads than there is room for.
        let is_incomplete = entries.quads.count().map(|due| is_above(graph, due, entries.quads.capacity()));
        let numbers = graph.row_numbers(own.len() as u32 + 1)?;
        let firsts = lookup(graph, entries.firsts, numbers, u32::MAX)?;
        let offsets = lookup(graph, places.counted_like(entries.rows), firsts, required.first())?;
        Ok((List::new(graph, output, required.first(), is_incomplete.transpose()?)?, offsets))
    }

    fn entries(self, graph: &mut Builder, own: Range<u32>, flags: Flags, spacing: u32) -> Result<Entries> {
        let Ranges { firsts, lengths, active } = self.ranges;
        let (firsts, lengths) = (graph.slice(firsts, own.clone())?, graph.slice(lengths, own.clone())?);
        let is_active = self.is_active.map(|rows| graph.slice(rows, own.clone())).transpose()?;
        let rows = graph.count_of(flags.len)?;
        let spans = (graph.map::<[u32; 2]>(Shader::bundled("visibility/ranges.wgsl")).label("span"))
            .bind("first", firsts)
            .bind("length", lengths)
            .bind("is_active", Binding::or(is_active, 1u32))
            .bind("base", flags.base)
            .bind("rows", rows)
            .lazy()?;

        // A range may share a quad at either end.
        let (most, rows) = (spans.capacity().min(active.capacity()), u64::from(flags.len.capacity()));
        let quads = row_count(graph, "firsts", rows.min((rows + 6 * u64::from(most)) / 4))?;
        let firsts = graph.transient("first entries", spans.capacity())?;
        let [marks, count, total] = columns(graph, "marks", [quads.div_ceil(spacing), 1, 1])?;
        let (entries, totals) =
            (graph.transient("entry rows", most)?, graph.zip(&[count, total].map(Rows::erase))?);
        let grid = graph.grid(spans, TILE_RANGES, u32::MAX, &[spans.erase(), firsts.erase()])?;
        let shader = Shader::bundled("visibility/range_entries.wgsl");
        let mut kernel = wide_look_back_kernel(graph, "entries", shader, &grid, 2)?;
        kernel = kernel.define("READS_LIST", is_active.is_none());
        (kernel.bind("spans", spans).bind("listed", is_active.is_none().then_some(active)))
            .bind("first_range", own.start)
            .bind("entries", entries)
            .bind("first_entries", firsts)
            .bind("marks", marks)
            .define("SPACING", spacing)
            .bind("totals", totals)
            .dispatch()?;
        let (rows, quads) = (entries.with_count(count.first()), Len::counted(total.first(), quads));
        Ok(Entries { rows, firsts, marks, quads })
    }
}
