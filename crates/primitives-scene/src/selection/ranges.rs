//! Compaction that reads only chosen ranges.

use gpu_primitives::{Builder, Contributor, Expand, List, Param, Reduction, Result, Rows};

use super::range_table::{Flags, Table};
use crate::steps::{Room, gaps, given, room_methods, row_count};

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
/// Ranges that overlap may be cut short, which sets `overflow`.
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

/// The outputs of an [`IndexedRangeCompaction`]. All but the list are lazy.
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
        let flags = Flags { words: self.flags, are_bits: false, len: self.flags.len(), base: 0 };
        let (rows, offsets) = table.compact(graph, 0..table.len(), flags, output)?;
        let counts = gaps(graph, offsets)?;
        let ranks = graph.add(Expand::new(counts, output.capacity()).lazy())?.ranks.with_count(rows.required);
        Ok(RangeRows { rows, counts, offsets: graph.slice(offsets, ..table.len())?, ranks })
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
        let (ranges, ends) = (table.len(), self.partitions.iter().map(|part| part.range_end));
        if !ends.clone().is_sorted() || ends.clone().next_back().unwrap_or(0) != ranges {
            return Err(
                graph.invalid("range_end", format!("must ascend to {ranges}, the length of the table"))
            );
        }
        row_count(graph, "output", outputs.iter().map(|rows| u64::from(rows.capacity())).sum())?;
        let (counts, offsets) = (graph.transient("counts", ranges)?, graph.transient("offsets", ranges)?);
        let partition_counts = graph.transient("partition counts", self.partitions.len() as u32)?;
        let (mut lists, mut first_row, mut first_range) = (Vec::new(), 0, 0);
        for (number, Partition { flags, are_bits, output, range_end }) in (0..).zip(self.partitions) {
            let mut flags = Flags { words: flags, are_bits, len: output.len(), base: first_row };
            if are_bits {
                let (needed, bits) = (output.capacity().into(), 32 * u64::from(flags.words.capacity()));
                graph.check_limit("words", needed, bits, "bits", "give more words or fewer rows")?;
            } else {
                graph.common_len([("output", output.len()), ("flags", flags.words.len())])?;
                flags.len = flags.words.len();
            }
            let own = first_range..range_end;
            let (list, own_offsets) = table.compact(graph, own.clone(), flags, output)?;
            let parts = [
                (gaps(graph, own_offsets)?, graph.slice(counts, own.clone())?),
                (graph.slice(own_offsets, ..range_end - first_range)?, graph.slice(offsets, own)?),
                (list.count.row(), graph.slice(partition_counts, number..=number)?),
            ];
            for (from, to) in parts {
                graph.copy(from, to)?;
            }
            lists.push(list);
            (first_row, first_range) = (first_row + output.capacity(), range_end);
        }
        let total = graph.add(Reduction::sum(partition_counts))?.value;
        Ok(PartitionedRangeRows { lists, counts, offsets, partition_counts, total })
    }
}
