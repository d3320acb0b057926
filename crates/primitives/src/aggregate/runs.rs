//! Runs of equal neighbours.

use gpu_core_exec::{Builder, Contributor, Len, Result, Row, Rows, Window};

use super::{derived_len, function};
use crate::{
    List,
    compaction::{Kept, compact},
};

/// Lists the runs of equal neighbours, in order. Keys are equal when their bits are.
///
/// After a sort, this gives the distinct keys, and with a
/// [`SegmentedReduction`](crate::SegmentedReduction) over [`Runs::offsets`], a total for each.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "sales");
/// let shops = graph.upload("shops", &[7u32, 7, 9, 7])?;
/// let sales = graph.upload("sales", &[1u32, 2, 4, 8])?;
/// let runs = graph.add(RunLengthEncode::new(shops))?;
/// let totals = graph.add(SegmentedReduction::sum(sales, runs.offsets))?;
/// let (shops, totals) = (graph.export(runs.keys.rows)?, graph.export(totals)?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(shops)?, [7, 9, 7]);
/// assert_eq!(plan.read(totals)?, [3, 4, 8]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct RunLengthEncode<T> {
    keys: Rows<T>,
    capacity: u32,
    output: Option<(Rows<T>, Rows<u32>, Rows<u32>)>,
}

/// The outputs of [`RunLengthEncode`]: three columns of one list.
#[derive(Clone, Copy, Debug)]
pub struct Runs<T> {
    /// Each run's key, and the list's counters.
    pub keys: List<T>,
    /// Each run's first row.
    pub starts: Rows<u32>,
    /// Each run's number of rows.
    pub lengths: Rows<u32>,
    /// The starts, and then the end of the last stored run.
    pub offsets: Rows<u32>,
}

impl<T: Row> RunLengthEncode<T> {
    /// Finds the runs of `keys`.
    pub fn new(keys: Rows<T>) -> Self {
        Self { keys, capacity: keys.capacity(), output: None }
    }

    /// Makes room for this many runs. By default all fit.
    pub fn capacity(self, capacity: u32) -> Self {
        Self { capacity, output: None, ..self }
    }

    /// Writes the list to these columns, whose common capacity becomes the list's.
    pub fn output(self, keys: Rows<T>, starts: Rows<u32>, lengths: Rows<u32>) -> Self {
        Self { capacity: keys.capacity(), output: Some((keys, starts, lengths)), ..self }
    }
}

impl<T: Row> Contributor for RunLengthEncode<T> {
    type Output = Runs<T>;

    fn name(&self) -> &str {
        "run-length encode"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Runs<T>> {
        if let Some((keys, starts, lengths)) = self.output {
            let outputs = [keys.erase(), starts.erase(), lengths.erase()];
            graph.common_len(
                ["keys", "starts", "lengths"].into_iter().zip(outputs.map(|rows| rows.capacity().into())),
            )?;
            graph.check_disjoint(&[self.keys.erase()], &outputs)?;
        }
        let source = graph.settle(self.keys)?;
        // One row would do. With four, the piece after a seam keeps its quads aligned.
        let earlier = function(graph, "runs", "earlier_key").define("WORDS", T::format().words());
        let earlier = earlier.bind("keys", Window::new(source, 4, 0)).over(source.capacity()).lazy()?;

        // The start of the first run that does not fit ends the last one that does.
        let room = source.capacity().min(self.capacity.saturating_add(1)).max(self.capacity);
        let (all_keys, all_starts) =
            (graph.transient::<T>("keys", room)?, graph.transient::<u32>("starts", room)?);
        let packed = graph.zip(&[all_starts.erase(), all_keys.erase()])?;
        let required = compact(graph, Kept::RunStarts(earlier), source.erase(), packed, None, None)?;
        let (len, end) = (Len::counted(required, self.capacity), graph.count_of(source)?);
        let (all_keys, all_starts) = (all_keys.with_count(required), all_starts.with_count(required));
        let with_end = derived_len(graph, len, 1, 1)?;
        let mut column = |entry, len| {
            let map = function(graph, "runs", entry).bind("starts", Window::new(all_starts, 0, 1));
            let rows = map.bind("runs", required).bind("end", end).over(len).lazy()?;
            graph.cast::<u32, _>(rows)
        };
        let (mut lengths, offsets) = (column("run_length", len)?, column("run_offset", with_end)?);
        let (mut keys, mut starts) =
            (graph.slice(all_keys, ..self.capacity)?, graph.slice(all_starts, ..self.capacity)?);
        if let Some((own_keys, own_starts, own_lengths)) = self.output {
            keys = graph.copy(keys, own_keys)?;
            (starts, lengths) = (graph.copy(starts, own_starts)?, graph.copy(lengths, own_lengths)?);
        }
        Ok(Runs { keys: List::new(graph, keys, required, None)?, starts, lengths, offsets })
    }
}
