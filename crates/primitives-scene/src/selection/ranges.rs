//! Compaction that reads only chosen ranges.

use gpu_primitives::{
    BitMask, Builder, Contributor, Expand, Format, Kernel, Layout, Len, List, Map, Param, Reduction, Result,
    Row, Rows, Scan, Shader,
};

use crate::steps::{
    Room, fixed_len, function, gaps, given, is_above, lookup, mark, room_methods, row_count, store_search,
};

/// A table of disjoint ranges of rows, and the ids of those that are active.
///
/// For ranges within larger records, take the two columns with [`Builder::field`] or [`Builder::view`].
#[derive(Clone, Copy, Debug)]
pub struct Ranges {
    /// Each range's first row. The table has a fixed length.
    pub firsts: Rows<u32>,
    /// Each range's number of rows.
    pub lengths: Rows<u32>,
    /// Range numbers in any order, usually with a GPU-resident count. Unknown ones are ignored.
    pub active: Rows<u32>,
}

/// Lists the flagged rows inside the active ranges, by range and then by row. By default all fit.
///
/// A range that reaches outside the flags adds nothing. The cost follows the active rows and the
/// size of the table, so a coarse test of the ranges can spare most evaluations of lazy flags.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "batches");
/// let flags = graph.upload("flags", &[1u32, 0, 1, 1, 1, 1])?;
/// let (firsts, lengths) = (graph.upload("firsts", &[0, 2, 4])?, graph.upload("lengths", &[2, 2, 2])?);
/// let active = graph.upload("active", &[2, 0])?;
/// let kept = graph.add(IndexedRangeCompaction::new(flags, Ranges { firsts, lengths, active }))?;
/// let (rows, counts) = (graph.export(kept.rows.rows)?, graph.export(kept.counts)?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(rows)?, [0, 4, 5]);
/// assert_eq!(plan.read(counts)?, [1, 0, 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct IndexedRangeCompaction {
    flags: Rows<u32>,
    ranges: Ranges,
    room: Room,
}

/// The outputs of an [`IndexedRangeCompaction`]. Only those that are read cost anything.
#[derive(Clone, Copy, Debug)]
pub struct RangeRows {
    /// The selected row numbers.
    pub rows: List<u32>,
    /// For each range, its selected rows: 0 if it is not active.
    pub counts: Rows<u32>,
    /// The exclusive scan of the counts.
    pub offsets: Rows<u32>,
    /// For each listed row, the selected rows before it in its range.
    pub ranks: Rows<u32>,
}

impl IndexedRangeCompaction {
    /// Selects from `flags`, which must fit one storage binding.
    pub fn new(flags: Rows<u32>, ranges: Ranges) -> Self {
        Self { flags, ranges, room: Room::Transient(flags.capacity()) }
    }

    room_methods!();
}

impl Contributor for IndexedRangeCompaction {
    type Output = RangeRows;

    fn name(&self) -> &str {
        "range compaction"
    }

    fn contribute(self, graph: &mut Builder) -> Result<RangeRows> {
        let table = Table::new(graph, self.ranges, &[self.flags.erase()], &given([self.room.given()]))?;
        let output = self.room.rows(graph)?;
        table.compact(graph, self.flags, 0, output)
    }
}

/// Some rows of a [`PartitionedIndexedRangeCompaction`]: as many as its output holds.
#[derive(Clone, Copy, Debug)]
pub struct Partition {
    flags: Rows<u32>,
    are_bits: bool,
    output: Rows<u32>,
    range_end: u32,
}

impl Partition {
    /// A partition with a flag word for each row. It has the ranges from the last partition's end up to `range_end`.
    pub fn new(flags: Rows<u32>, output: Rows<u32>, range_end: u32) -> Self {
        Self { flags, are_bits: false, output: output.without_count(), range_end }
    }

    /// [`Self::new`], where the partition's row `i` is bit `i mod 32` of word `i / 32`.
    pub fn with_bits(words: Rows<u32>, output: Rows<u32>, range_end: u32) -> Self {
        Self { are_bits: true, ..Self::new(words, output, range_end) }
    }
}

/// An [`IndexedRangeCompaction`] for each partition of the rows, so that only a partition need fit a binding.
///
/// Row numbers run through the partitions, and each packs its own from the start of its output.
/// A range that is not wholly inside its partition adds nothing.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "batches");
/// let (words, bits) = (graph.upload("words", &[1, 0, 1, 1])?, graph.upload("bits", &[0b10])?);
/// let partitions = [
///     Partition::new(words, graph.transient("first", 4)?, 2),
///     Partition::with_bits(bits, graph.transient("second", 2)?, 3),
/// ];
/// let (firsts, lengths) = (graph.upload("firsts", &[0, 2, 4])?, graph.upload("lengths", &[2, 2, 2])?);
/// let ranges = Ranges { firsts, lengths, active: graph.upload("active", &[2, 1])? };
/// let kept = graph.add(PartitionedIndexedRangeCompaction::new(partitions, ranges))?;
/// let (first, second) = (graph.export(kept.lists[0].rows)?, graph.export(kept.lists[1].rows)?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(first)?, [2, 3]);
/// assert_eq!(plan.read(second)?, [5]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct PartitionedIndexedRangeCompaction {
    partitions: Vec<Partition>,
    ranges: Ranges,
}

/// The outputs of a [`PartitionedIndexedRangeCompaction`].
#[derive(Clone, Debug)]
pub struct PartitionedRangeRows {
    /// Each partition's selected row numbers.
    pub lists: Vec<List<u32>>,
    /// For each range, its selected rows.
    pub counts: Rows<u32>,
    /// For each range, where its rows start in its partition's list.
    pub offsets: Rows<u32>,
    /// The count of each list.
    pub partition_counts: Rows<u32>,
    /// The sum of those.
    pub total: Param<u32>,
}

impl PartitionedIndexedRangeCompaction {
    /// The partitions' range ends must ascend, and the last must be the length of the table.
    pub fn new(partitions: impl IntoIterator<Item = Partition>, ranges: Ranges) -> Self {
        Self { partitions: partitions.into_iter().collect(), ranges }
    }
}

impl Contributor for PartitionedIndexedRangeCompaction {
    type Output = PartitionedRangeRows;

    fn name(&self) -> &str {
        "partitioned range compaction"
    }

    fn contribute(self, graph: &mut Builder) -> Result<PartitionedRangeRows> {
        let (flags, outputs): (Vec<_>, Vec<_>) =
            self.partitions.iter().map(|part| (part.flags.erase(), part.output.erase())).unzip();
        let table = Table::new(graph, self.ranges, &flags, &outputs)?;
        let (ranges, ends) = (table.firsts.capacity(), self.partitions.iter().map(|part| part.range_end));
        if !ends.clone().is_sorted() || ends.clone().next_back().unwrap_or(0) != ranges {
            return Err(
                graph.invalid("range_end", format!("must ascend to {ranges}, the length of the table"))
            );
        }
        row_count(graph, "output", outputs.iter().map(|rows| u64::from(rows.capacity())).sum())?;
        let (counts, offsets) = (graph.transient("counts", ranges)?, graph.transient("offsets", ranges)?);
        let partition_counts = graph.transient("partition counts", self.partitions.len() as u32)?;
        let (mut lists, mut first_row, mut first_range) = (Vec::new(), 0, 0);
        for (number, Partition { mut flags, are_bits, output, range_end }) in (0..).zip(self.partitions) {
            if are_bits {
                flags = graph.add(BitMask::new(flags, output))?;
            }
            graph.common_len([("output", output.len()), ("flags", flags.len())])?;
            let own = first_range..range_end;
            let mut part = |rows| graph.slice(rows, own.clone());
            let table = Table {
                firsts: part(table.firsts)?,
                lengths: part(table.lengths)?,
                is_active: part(table.is_active)?,
            };
            let targets = [part(counts)?, part(offsets)?, graph.slice(partition_counts, number..=number)?];
            let kept = table.compact(graph, flags, first_row, output)?;
            for (from, to) in [kept.counts, kept.offsets, kept.rows.count.row()].into_iter().zip(targets) {
                graph.copy(from, to)?;
            }
            lists.push(kept.rows);
            (first_row, first_range) = (first_row + output.capacity(), range_end);
        }
        let total = graph.add(Reduction::sum(partition_counts))?.value;
        Ok(PartitionedRangeRows { lists, counts, offsets, partition_counts, total })
    }
}

/// Ranges, with a flag for each.
#[derive(Clone, Copy)]
struct Table {
    firsts: Rows<u32>,
    lengths: Rows<u32>,
    is_active: Rows<u32>,
}

impl Table {
    fn new(graph: &mut Builder, ranges: Ranges, flags: &[Rows], outputs: &[Rows]) -> Result<Self> {
        let Ranges { firsts, lengths, active } = ranges;
        let len = graph.common_len([("firsts", firsts.len()), ("lengths", lengths.len())])?;
        let len = fixed_len(graph, "firsts", firsts.counted_like(len.unwrap_or(firsts.len())))?;
        graph.check_disjoint(&[flags, &[firsts, lengths, active].map(Rows::erase)].concat(), outputs)?;
        let is_active = graph.transient("is active", len)?;
        mark(graph, active, 1u32, is_active)?;
        Ok(Self { firsts, lengths, is_active })
    }

    /// `flags` are those of the rows from `base` on.
    fn compact(
        self,
        graph: &mut Builder,
        flags: Rows<u32>,
        base: u32,
        output: Rows<u32>,
    ) -> Result<RangeRows> {
        let (ranges, rows) = (self.firsts.capacity(), graph.count_of(flags)?);
        let shape = UnitShape { words: if flags.capacity() / 64 >= ranges { 4 } else { 1 } };
        // One row more than the table has, so that the scan of these ends with their total.
        let unit_counts = (self.step::<u32>(graph, shape, "unit_count", base).over(ranges + 1))
            .bind("is_active", self.is_active)
            .bind("rows", rows)
            .lazy()?;
        let first_units = graph.add(Scan::sum(unit_counts))?;
        let most_units = flags.capacity().min(ranges.saturating_add(flags.capacity() / (32 * shape.words)));
        let units = (self.step::<[u32; 2]>(graph, shape, "unit", base).bind("first_units", first_units.rows))
            .over(Len::counted(first_units.total, most_units))
            .lazy()?;
        let units = store_search(graph, units)?;

        let word_count = row_count(graph, "firsts", u64::from(most_units) * u64::from(shape.words))?;
        let bytes = 4 * u64::from(word_count);
        let limit = graph.capabilities().max_binding_bytes();
        graph.check_limit(
            "firsts",
            bytes,
            limit,
            "bytes of scratch in one binding",
            "use more partitions",
        )?;
        let bits = graph.transient_of("bits", Format::opaque(4 * shape.words), units)?;
        let words = graph.view::<u32, _>(bits.without_count(), Layout::new(word_count))?;
        shape.kernel(graph, "pack", units).bind("flags", flags).bind("words", words).dispatch()?;
        let flagged = shape.step::<u32>(graph, "flagged_count").bind("bits", bits).lazy()?;
        let places = graph.add(Scan::sum(flagged))?;
        (shape.kernel(graph, "list_rows", units).bind("bits", bits).bind("places", places.rows))
            .bind("base", base)
            .bind("output", output)
            .dispatch()?;

        // Only ranges that overlap can have more units than there is room for.
        let (required, is_incomplete) = (places.total, is_above(graph, first_units.total, most_units)?);
        let offsets = lookup(graph, places.rows, first_units.rows, required)?;
        let counts = gaps(graph, offsets)?;
        Ok(RangeRows {
            rows: List::new(graph, output, required, Some(is_incomplete))?,
            counts,
            offsets: graph.slice(offsets, ..ranges)?,
            ranks: graph.add(Expand::new(counts, output.capacity()))?.ranks.with_count(required),
        })
    }

    fn step<'a, T: Row>(
        self,
        graph: &'a mut Builder,
        shape: UnitShape,
        entry: &'a str,
        base: u32,
    ) -> Map<'a, T> {
        shape.step(graph, entry).bind("firsts", self.firsts).bind("lengths", self.lengths).bind("base", base)
    }
}

/// Ranges are cut into units, whose flags take this many words of bits. Short ranges would leave long units empty.
#[derive(Clone, Copy)]
struct UnitShape {
    words: u32,
}

impl UnitShape {
    fn step<'a, T: Row>(self, graph: &'a mut Builder, entry: &'a str) -> Map<'a, T> {
        function(graph, "visibility/ranges", entry).define("WORDS", self.words)
    }

    fn kernel<'a>(self, graph: &'a mut Builder, entry: &'a str, units: Rows<[u32; 2]>) -> Kernel<'a> {
        let kernel = graph.kernel(entry, Shader::bundled("visibility/range_rows.wgsl")).entry(entry);
        kernel.define("WORDS", self.words).bind("units", units).over(units)
    }
}
