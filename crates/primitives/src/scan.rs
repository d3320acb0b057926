//! Running totals.

use gpu_core_exec::{Builder, Contributor, Param, Result, Row, Rows, Shader};

use crate::{
    Number, Operator, Summable, loads_ahead, max_look_back_groups,
    spans::{Items, MAX_RUN_WORDS, Tile},
    wide_look_back_kernel,
};

/// Each row's prefix: the earlier rows combined, or with [`Self::inclusive`] those and the row itself.
///
/// It takes one pass over memory, or two in place. Timing never changes how rows are grouped, so
/// floats give the same bits at every run.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "offsets");
/// let sizes = graph.upload("sizes", &[3u32, 1, 4, 1])?;
/// let scanned = graph.add(Scan::sum(sizes))?;
/// let (offsets, total) = (graph.export(scanned.rows)?, graph.export(scanned.total.row())?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(offsets)?, [0, 3, 4, 8]);
/// assert_eq!(plan.read(total)?, [9]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct Scan<T> {
    values: Rows<T>,
    operator: Operator<T>,
    is_inclusive: bool,
    segments: Option<Rows<u32>>,
    output: Option<Rows<T>>,
}

/// The outputs of a [`Scan`].
#[derive(Clone, Copy, Debug)]
pub struct Scanned<T> {
    /// A prefix for each row.
    pub rows: Rows<T>,
    /// All rows of the last segment combined, or the identity if there are no rows.
    pub total: Param<T>,
}

impl<T: Summable> Scan<T> {
    /// Running sums.
    pub fn sum(values: Rows<T>) -> Self {
        Self::new(values, Operator::sum())
    }
}

impl<T: Number> Scan<T> {
    /// Running minima; see [`Operator::min`].
    pub fn min(values: Rows<T>) -> Self {
        Self::new(values, Operator::min())
    }

    /// Running maxima; see [`Operator::max`].
    pub fn max(values: Rows<T>) -> Self {
        Self::new(values, Operator::max())
    }
}

impl<T: Row> Scan<T> {
    /// An exclusive scan with any operator.
    pub fn new(values: Rows<T>, operator: Operator<T>) -> Self {
        Self { values, operator, is_inclusive: false, segments: None, output: None }
    }

    /// Includes each row in its own prefix.
    pub fn inclusive(self) -> Self {
        Self { is_inclusive: true, ..self }
    }

    /// Starts afresh at row 0 and at each flagged row. An exclusive scan gives the identity there.
    pub fn segments(self, starts: Rows<u32>) -> Self {
        Self { segments: Some(starts), ..self }
    }

    /// Writes the prefixes to the first rows of `output`, which may be the input.
    pub fn output(self, output: Rows<T>) -> Self {
        Self { output: Some(output), ..self }
    }
}

impl<T: Row> Contributor for Scan<T> {
    type Output = Scanned<T>;

    fn name(&self) -> &str {
        "scan"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Scanned<T>> {
        let lens = [("values", self.values.len())]
            .into_iter()
            .chain(self.segments.map(|starts| ("segments", starts.len())));
        let len = graph.common_len(lens)?.unwrap_or(self.values.len());
        let monoid = self.operator.link(graph)?;
        let (rows, total) = (graph.output("prefixes", self.output, len)?, graph.transient::<T>("total", 1)?);
        let (values, output) = (self.values.erase(), rows.erase());

        let mut columns: Vec<_> = [values].into_iter().chain(self.segments.map(Rows::erase)).collect();
        let mut items = Items {
            rows: graph.zip(&columns)?,
            monoid: &monoid,
            is_segmented: self.segments.is_some(),
            is_unordered: false,
        };
        let operation =
            format!("scan of {} words{}", monoid.words, if items.is_segmented { " in segments" } else { "" });
        let variants = [("single pass", !graph.overlaps(items.rows, output)?), ("spans", true)];
        if graph.choose(&operation, len.capacity(), &variants)? == "single pass" {
            single_pass(graph, items, self.is_inclusive, output, total.erase())?;
            return Ok(Scanned { rows, total: total.first() });
        }
        if items.is_read_twice(graph, output)? {
            // Two kernels may round an expression differently. Only a float can absorb that.
            for column in columns.iter_mut().filter(|column| column.format() != f32::format()) {
                *column = graph.settle(*column)?;
            }
            items.rows = graph.zip(&columns)?;
        }
        items.scan(graph, self.is_inclusive, output, total.erase())?;
        Ok(Scanned { rows, total: total.first() })
    }
}

fn single_pass(
    graph: &mut Builder,
    items: Items,
    is_inclusive: bool,
    output: Rows,
    total: Rows,
) -> Result<()> {
    let words = items.rows.format().words();
    let is_ahead = words <= MAX_RUN_WORDS && loads_ahead(graph, items.rows.capacity());
    // Each was the best of several shapes on an H100. Up to 2^24 words, the larger tiles were 2 to 8% slower.
    let is_large = is_ahead && (words > 2 || items.rows.capacity() > (1 << 24) / words);
    let (thread_words, tiles) = (if is_large { 44 } else { 24 }, if is_ahead { 2 } else { 1 });
    let tile = Tile::fitting(graph, words, 256, thread_words, tiles);
    let grid = graph.grid(items.rows, tile.rows(), max_look_back_groups(is_ahead), &[items.rows, output])?;
    let shader = Shader::bundled("scan/single_pass.wgsl");
    let kernel = wide_look_back_kernel(graph, "single pass", shader, &grid, words)?;
    let kernel = tile.define(items.monoid.bind(kernel, items.is_segmented)).define("INCLUSIVE", is_inclusive);
    let kernel = kernel.define("LOADS_AHEAD", is_ahead);
    kernel.bind("items", items.rows).bind("output", output).bind("total", total).dispatch().map(drop)
}

/// Running sums modulo 2^64 of numbers held as a column of low words and one of high words.
///
/// It is inclusive unless told otherwise, and needs no 64-bit shader support. Two's complement works
/// unchanged. For interleaved `u64` or `i64` rows, use [`Scan::sum`].
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "timestamps");
/// let low = graph.upload("low", &[u32::MAX, 2, 5])?;
/// let high = graph.upload("high", &[0, 0, 3])?;
/// let [low, high] = graph.add(ScanU64::new(low, high))?;
/// let (low, high) = (graph.export(low)?, graph.export(high)?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(low)?, [u32::MAX, 1, 6]);
/// assert_eq!(plan.read(high)?, [0, 1, 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct ScanU64 {
    words: [Rows<u32>; 2],
    is_inclusive: bool,
    output: Option<[Rows<u32>; 2]>,
}

impl ScanU64 {
    /// Scans `low + 2^32 × high`.
    pub fn new(low: Rows<u32>, high: Rows<u32>) -> Self {
        Self { words: [low, high], is_inclusive: true, output: None }
    }

    /// Leaves each row out of its own prefix.
    pub fn exclusive(self) -> Self {
        Self { is_inclusive: false, ..self }
    }

    /// Writes the prefixes to the first rows of these columns, which may be the input's.
    pub fn output(self, low: Rows<u32>, high: Rows<u32>) -> Self {
        Self { output: Some([low, high]), ..self }
    }
}

impl Contributor for ScanU64 {
    /// The low and the high words of the prefixes.
    type Output = [Rows<u32>; 2];

    fn name(&self) -> &str {
        "scan u64"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Self::Output> {
        let joined = |graph: &mut Builder, words: [Rows<u32>; 2]| {
            let pairs = graph.zip(&words.map(Rows::erase))?;
            graph.cast::<u64, _>(pairs)
        };
        let values = joined(graph, self.words)?;
        let [low, high] = self.output.map_or([None; 2], |output| output.map(Some));
        let words = [graph.output("low", low, values)?, graph.output("high", high, values)?];
        let scan =
            Scan { is_inclusive: self.is_inclusive, ..Scan::sum(values) }.output(joined(graph, words)?);
        graph.add(scan).map(|_| words)
    }
}
