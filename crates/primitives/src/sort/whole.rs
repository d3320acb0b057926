//! Sorting all rows, or each of several columns.

use gpu_core_exec::{Builder, Contributor, Result, Row, Rows};

use super::{
    SortKey,
    key::Order,
    passes::{Columns, Passes, is_in_one_piece},
    shape::{Group, Shape},
};
use crate::Gather;

/// A merge searches every run for every row. Past this many, partitioning is faster on an H100.
const MAX_MERGED_RUNS: u32 = 16;

/// Sorts keys, and perhaps values with them. The inputs are unchanged.
///
/// It is stable in both directions: equal keys keep their order, so descending is not ascending
/// reversed. No key is reserved, and no input costs more than a pass for each digit of the key.
/// Keys may be lazy, counted or in chunks, but must fit one storage binding.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "back to front");
/// let depths = graph.upload("depths", &[0.5f32, 2.0, -1.0, 2.0])?;
/// let sorted = graph.add(Sort::indices(depths).descending())?;
/// let order = graph.export(sorted.values)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(order)?, [1, 3, 0, 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct Sort<K, V = u32> {
    pub(super) keys: Rows<K>,
    payload: Payload<V>,
    pub(super) order: Order,
    pub(super) output_keys: Option<Rows<K>>,
    pub(super) output_values: Option<Rows<V>>,
}

#[derive(Clone, Copy, Debug)]
enum Payload<V> {
    None,
    RowNumbers,
    Values(Rows<V>),
}

/// The outputs of a sort.
#[derive(Clone, Copy, Debug)]
pub struct Sorted<K, V = u32> {
    /// The keys in order, with all their bits.
    pub keys: Rows<K>,
    /// Their values. After [`Sort::keys`] there are no rows here.
    pub values: Rows<V>,
    /// How it is done.
    pub path: SortPath,
}

/// The method that a sort's capacity led to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SortPath {
    /// One dispatch of one workgroup.
    OneWorkgroup,
    /// Two dispatches: a workgroup for each run of rows, and then one merge of all the runs.
    Merged,
    /// Partitions on the top digits, and then a workgroup for each bucket.
    Partitioned {
        /// The most partitions that any keys need. Evenly spread keys need one or two.
        levels: u32,
    },
    /// Each segment goes to a thread, to a workgroup or through partitions, by its size.
    Segmented,
}

impl<K: SortKey> Sort<K> {
    /// Sorts the keys alone.
    pub fn keys(keys: Rows<K>) -> Self {
        Self::new(keys, Payload::None)
    }

    /// Sorts the keys, and gives the row that each came from as its value.
    pub fn indices(keys: Rows<K>) -> Self {
        Self::new(keys, Payload::RowNumbers)
    }
}

impl<K: SortKey, V: Row> Sort<K, V> {
    /// Sorts the keys, and moves a value with each. Values wider than a word are gathered afterwards.
    pub fn pairs(keys: Rows<K>, values: Rows<V>) -> Self {
        Self::new(keys, Payload::Values(values))
    }

    /// Puts the greatest key first.
    pub fn descending(mut self) -> Self {
        self.order.is_descending = true;
        self
    }

    /// Compares only this many low bits of unsigned keys, which can save passes.
    pub fn key_bits(mut self, bits: u32) -> Self {
        self.order.key_bits = Some(bits);
        self
    }

    /// Writes the keys to the first rows of `output`.
    pub fn output_keys(self, output: Rows<K>) -> Self {
        Self { output_keys: Some(output), ..self }
    }

    /// Writes the values to the first rows of `output`.
    pub fn output_values(self, output: Rows<V>) -> Self {
        Self { output_values: Some(output), ..self }
    }

    fn new(keys: Rows<K>, payload: Payload<V>) -> Self {
        Self { keys, payload, order: Order::default(), output_keys: None, output_values: None }
    }

    /// The values to move, once it is checked that no output overlaps anything.
    pub(super) fn checked_values(&self, graph: &mut Builder) -> Result<Option<Rows<V>>> {
        let values = match self.payload {
            Payload::None if self.output_values.is_some() => {
                return Err(graph.invalid("output_values", "is set, but `Sort::keys` has no values"));
            }
            Payload::None => None,
            Payload::RowNumbers => {
                Some(graph.row_numbers(self.keys.capacity()).and_then(|rows| graph.cast(rows))?)
            }
            Payload::Values(values) => Some(values),
        };
        let outputs: Vec<_> = self
            .output_keys
            .map(Rows::erase)
            .into_iter()
            .chain(self.output_values.map(Rows::erase))
            .collect();
        graph.check_disjoint(
            &Columns { keys: self.keys.erase(), values: values.map(Rows::erase) }.all(),
            &outputs,
        )?;
        Ok(values)
    }
}

impl<K: SortKey, V: Row> Contributor for Sort<K, V> {
    type Output = Sorted<K, V>;

    fn name(&self) -> &str {
        "sort"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Sorted<K, V>> {
        let values = self.checked_values(graph)?;
        let lens =
            [("keys", self.keys.len())].into_iter().chain(values.map(|values| ("values", values.len())));
        let len = graph.common_len(lens)?.unwrap_or(self.keys.len());
        let keys = self.keys.counted_like(len);
        let sorted_keys = graph.output("keys", self.output_keys, len)?;
        let sorted_values = graph.output("values", self.output_values, values.map_or(0.into(), |_| len))?;
        if let Some(values) = values.filter(|_| size_of::<V>() > 4) {
            let by_row =
                graph.add(Sort { order: self.order, ..Sort::indices(keys).output_keys(sorted_keys) })?;
            graph.add(Gather::new(values, by_row.values).output(sorted_values))?;
            return Ok(Sorted { keys: sorted_keys, values: sorted_values, path: by_row.path });
        }

        let comparison = self.order.link::<K>(graph)?;
        let input = Columns { keys: keys.erase(), values: values.map(Rows::erase) };
        let passes = Passes::new(graph, comparison, input, true)?;
        let output = Columns { keys: sorted_keys.erase(), values: values.map(|_| sorted_values.erase()) };
        let Shape { small, medium, finish, .. } = passes.shape;
        let fitting = [small, medium, finish].into_iter().find(|group| len.capacity() <= group.rows());
        let operation = format!(
            "sort {} of {} bits",
            if values.is_some() { "pairs" } else { "keys" },
            passes.comparison.bits
        );
        let can_merge = |runs: Group| len.capacity() <= MAX_MERGED_RUNS * runs.rows();
        let path = if let Some(group) = fitting {
            passes.sort_runs(graph, group, input, output)?;
            SortPath::OneWorkgroup
        } else if graph.choose(
            &operation,
            len.capacity(),
            &[("merge", can_merge(finish)), ("partition", true)],
        )? == "merge"
        {
            passes.merge(graph, if can_merge(medium) { medium } else { finish }, input, output)?;
            SortPath::Merged
        } else {
            // Every level would otherwise pack and unpack a chunked output.
            let is_direct = output
                .all()
                .into_iter()
                .try_fold(true, |all, rows| is_in_one_piece(graph, rows).map(|own| all && own))?;
            let target = if is_direct { output } else { output.transient(graph, "packed")? };
            passes.partition_and_finish(graph, input, target, None)?;
            for (packed, rows) in target.all().into_iter().zip(output.all()).filter(|_| !is_direct) {
                graph.copy(packed.counted_like(len), rows)?;
            }
            SortPath::Partitioned { levels: passes.levels() }
        };
        Ok(Sorted { keys: sorted_keys, values: sorted_values, path })
    }
}

/// Several [`Sort`]s, such as one for each chunk of a column. No row leaves its batch.
///
/// Each batch takes the path that suits its size, and says which. For thousands of small batches,
/// [`SegmentedSort`](crate::SegmentedSort) needs far fewer dispatches.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "chunks");
/// let keys = graph.upload("keys", &[9u32, 2, 5, 4, 1])?;
/// let sorted = graph.add(BatchSort::new(Sort::keys(keys), [3, 2]))?;
/// let (first, second) = (graph.export(sorted[0].keys)?, graph.export(sorted[1].keys)?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(first)?, [2, 5, 9]);
/// assert_eq!(plan.read(second)?, [1, 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct BatchSort<K, V = u32> {
    whole: Sort<K, V>,
    lens: Vec<u32>,
}

impl<K: SortKey, V: Row> BatchSort<K, V> {
    /// Applies `sort` to each run of rows, whose lengths `lens` must add up to its capacity.
    ///
    /// Row numbers as values count from the start of the whole column.
    pub fn new(sort: Sort<K, V>, lens: impl IntoIterator<Item = u32>) -> Self {
        Self { whole: sort, lens: lens.into_iter().collect() }
    }
}

impl<K: SortKey, V: Row> Contributor for BatchSort<K, V> {
    /// One for each batch, empty ones too.
    type Output = Vec<Sorted<K, V>>;

    fn name(&self) -> &str {
        "batch sort"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Self::Output> {
        let (whole, total) = (&self.whole, self.lens.iter().map(|&len| u64::from(len)).sum::<u64>());
        let values = whole.checked_values(graph)?;
        graph.common_len(
            [("keys", whole.keys.len())].into_iter().chain(values.map(|values| ("values", values.len()))),
        )?;
        if total != u64::from(whole.keys.capacity()) {
            return Err(graph.invalid(
                "lens",
                format!("add up to {total}, but there are {} keys", whole.keys.capacity()),
            ));
        }
        let mut end = 0;
        let batches = self.lens.iter().map(|len| {
            let rows = end..end + len;
            end = rows.end;
            let batch = Sort {
                keys: graph.slice(whole.keys, rows.clone())?,
                payload: values
                    .map(|values| graph.slice(values, rows.clone()))
                    .transpose()?
                    .map_or(Payload::None, Payload::Values),
                order: whole.order,
                output_keys: whole.output_keys.map(|output| graph.slice(output, rows.clone())).transpose()?,
                output_values: whole.output_values.map(|output| graph.slice(output, rows)).transpose()?,
            };
            graph.add(batch)
        });
        batches.collect()
    }
}
