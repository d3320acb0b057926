//! Batched searches in ascending values.

use bytemuck::{Pod, Zeroable};
use gpu_core_exec::{Builder, Contributor, INVALID, Kernel, Layout, MAX_ROWS, Param, Result, Rows};

use super::{derived_len, function, shader};
use crate::{Expand, Gather, Number, Scan};

/// The queries in a tile of `aggregate/search_tiles.wgsl`. On an H100, 2048 took 27% longer.
const TILE_QUERIES: u32 = 1024;

/// The queries in a block of `aggregate/search_bound.wgsl`.
const BLOCK_QUERIES: u32 = 256;

/// The queries of a segment that one thread answers.
const TASK_QUERIES: u32 = 8;

/// Some queries of a [`GallopingSearch`], and the values that they search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct SearchSegment {
    /// The first position.
    pub value_offset: u32,
    /// The number of positions.
    pub value_count: u32,
    /// The first query.
    pub query_offset: u32,
    /// The number of queries.
    pub query_count: u32,
}

/// For each query, the first position whose value is not less than it, or else the end of the values.
///
/// The values must ascend and hold no NaN, and −0 equals +0. Queries may come in any order, and are
/// quickest when they ascend. A non-finite one gets [`INVALID`]. Each operand must fit a storage binding.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "timeline");
/// let times = graph.upload("times", &[10u32, 20, 20, 30])?;
/// let ticks = graph.upload("ticks", &[0u32, 20, 25, 99])?;
/// let found = graph.add(GallopingSearch::new(times, ticks))?;
/// let positions = graph.export(found.positions)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(positions)?, [0, 1, 3, 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct GallopingSearch<T> {
    values: Rows<T>,
    queries: Rows<T>,
    segments: Option<(Rows<SearchSegment>, u32)>,
    order: Option<Rows<u32>>,
    is_upper: bool,
    output: Option<Rows<u32>>,
    errors: Option<Rows<u32>>,
    clears_errors: bool,
}

/// The outputs of a [`GallopingSearch`].
#[derive(Clone, Copy, Debug)]
pub struct Found {
    /// A position for each query, counted from the first of all values.
    pub positions: Rows<u32>,
    /// The bits named by this type's constants.
    pub errors: Param<u32>,
}

impl Found {
    /// A segment's values are out of bounds. It is skipped.
    pub const BAD_VALUE_RANGE: u32 = 1;
    /// A segment's values are in bounds, but its queries are not, or are too many. It is skipped.
    pub const BAD_QUERY_RANGE: u32 = 2;
    /// A query is below the last finite one before it in its segment. Its answer is right all the same.
    pub const DESCENDING_QUERY: u32 = 4;
    /// A query is NaN or infinite.
    pub const NON_FINITE_QUERY: u32 = 8;
}

impl<T: Number> GallopingSearch<T> {
    /// Searches all of `values` for each of `queries`.
    pub fn new(values: Rows<T>, queries: Rows<T>) -> Self {
        let (segments, order, output, errors) = (None, None, None, None);
        Self { values, queries, segments, order, is_upper: false, output, errors, clears_errors: true }
    }

    /// Searches each segment's values for its own queries, of which it may have `max_queries`.
    ///
    /// Only the values within a segment need ascend. Segments should not share queries: such a query
    /// gets either answer, and segments that cover the queries more than twice over may be skipped as
    /// [`Found::BAD_QUERY_RANGE`]. For a query in no segment, a given output is untouched, and the
    /// default one holds [`INVALID`].
    pub fn segments(self, segments: Rows<SearchSegment>, max_queries: u32) -> Self {
        Self { segments: Some((segments, max_queries)), ..self }
    }

    /// Makes position `p` mean `values[order[p]]`.
    pub fn order(self, order: Rows<u32>) -> Self {
        Self { order: Some(order), ..self }
    }

    /// Finds the first position whose value is greater than the query.
    pub fn upper_bound(self) -> Self {
        Self { is_upper: true, ..self }
    }

    /// Writes the positions to the first rows of `output`.
    pub fn output(self, output: Rows<u32>) -> Self {
        Self { output: Some(output), ..self }
    }

    /// Writes the error bits to the first row of `word`.
    pub fn errors(self, word: Rows<u32>) -> Self {
        Self { errors: Some(word), clears_errors: true, ..self }
    }

    /// Adds the error bits to those that the first row of `word` holds.
    pub fn accumulate_errors(self, word: Rows<u32>) -> Self {
        Self { errors: Some(word), clears_errors: false, ..self }
    }
}

impl<T: Number> Contributor for GallopingSearch<T> {
    type Output = Found;

    fn name(&self) -> &str {
        "galloping search"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Found> {
        let positions = graph.output("positions", self.output, self.queries)?;
        let errors = graph.output("errors", self.errors, 1)?;
        let mut inputs = vec![self.values.erase(), self.queries.erase()];
        inputs.extend(
            self.order.map(Rows::erase).into_iter().chain(self.segments.map(|(rows, _)| rows.erase())),
        );
        graph.check_disjoint(&inputs, &[positions.erase(), errors.erase()])?;
        if self.clears_errors {
            graph.fill(errors, 0)?;
        }
        let values = match self.order {
            Some(order) => graph.add(Gather::new(self.values, order).lazy())?,
            None => self.values,
        };
        let operands = Operands { values, queries: self.queries, is_upper: self.is_upper, positions, errors };
        match self.segments {
            None => operands.search_all(graph)?,
            Some((segments, max_queries)) => {
                if self.output.is_none() {
                    graph.fill(positions, INVALID)?;
                }
                operands.search_segments(graph, segments, max_queries)?;
            }
        }
        Ok(Found { positions, errors: errors.first() })
    }
}

struct Operands<T> {
    values: Rows<T>,
    queries: Rows<T>,
    is_upper: bool,
    positions: Rows<u32>,
    errors: Rows<u32>,
}

impl<T: Number> Operands<T> {
    /// Binds what `aggregate/search_bound.wgsl` declares.
    fn bind<'a>(&self, kernel: Kernel<'a>) -> Kernel<'a> {
        (kernel.define("TYPE", T::WGSL).bind("values", self.values).bind("queries", self.queries))
            .bind("is_upper", u32::from(self.is_upper))
    }

    fn dispatch(&self, kernel: Kernel, finite_ends: Option<Rows<u32>>) -> Result<()> {
        let kernel = self.bind(kernel).bind("finite_ends", finite_ends);
        kernel.bind("positions", self.positions).bind("errors", self.errors).dispatch().map(drop)
    }

    fn blocks(&self) -> u32 {
        self.queries.capacity() / BLOCK_QUERIES + 1
    }

    /// What lets a search step back over any number of non-finite queries. Integers have none.
    fn finite_ends(&self, graph: &mut Builder, output: Rows<u32>) -> Result<Option<Rows<u32>>> {
        if T::WGSL != "f32" {
            return Ok(None);
        }
        let blocks = derived_len(graph, self.queries.len(), BLOCK_QUERIES, 1)?;
        let ends = graph.transient::<u32>("block ends", blocks)?;
        let kernel = graph.kernel("blocks", shader("search_blocks")).over(blocks).define("TYPE", T::WGSL);
        kernel.bind("queries", self.queries).bind("ends", ends).dispatch()?;
        graph.add(Scan::max(ends).output(output)).map(|_| Some(output))
    }

    fn search_all(&self, graph: &mut Builder) -> Result<()> {
        let len = derived_len(graph, self.queries.len(), TILE_QUERIES, 2)?;
        let marks = graph.transient::<[u32; 2]>("marks", len.capacity())?;
        let kernel = graph.kernel("mark", shader("search_marks")).over(len);
        self.bind(kernel).bind("spacing", TILE_QUERIES).bind("marks", marks).dispatch()?;
        let finite_ends = graph.transient("finite ends", self.blocks())?;
        let finite_ends = self.finite_ends(graph, finite_ends)?;
        let kernel = graph.kernel("search", shader("search_tiles")).over(self.queries);
        self.dispatch(kernel.bind("marks", marks), finite_ends)
    }

    fn search_segments(&self, graph: &mut Builder, segments: Rows<SearchSegment>, most: u32) -> Result<()> {
        let limits = [graph.count_of(self.values)?, graph.count_of(self.queries)?, graph.literal(most)];
        let limits = graph.zip(&limits.map(|limit| limit.row().erase()))?.first();
        let counts = function(graph, "search_segment", "task_count").define("TASK_QUERIES", TASK_QUERIES);
        let counts = counts.bind("segment", segments).bind("limits", limits).lazy()?;
        let capacity = (self.queries.capacity() / TASK_QUERIES * 2 + 2).saturating_add(segments.capacity());
        let counts = graph.cast(counts)?;
        let tasks = graph.add(Expand::new(counts, capacity.min(MAX_ROWS)).lazy())?.entries;
        // One binding for all three, since with counted operands the kernel has no other left.
        let shared = graph.transient::<u32>("limits and finite ends", 4 + self.blocks())?;
        let (both, finite_ends) =
            (graph.view::<[u32; 4], _>(shared, Layout::new(1))?, graph.slice(shared, 4..)?);
        let zipped = graph.zip(&[limits.row(), tasks.overflow.row().erase()])?;
        graph.copy(zipped, both.erase())?;
        let finite_ends = self.finite_ends(graph, finite_ends)?;
        let (limits, lost) =
            (graph.field::<[u32; 3], _>(both, 0)?.first(), graph.field::<u32, _>(both, 12)?.first());
        let kernel =
            graph.kernel("search", shader("search")).over(tasks.rows).define("TASK_QUERIES", TASK_QUERIES);
        let kernel = kernel.bind("segments", segments).bind("limits", limits);
        self.dispatch(kernel.bind("tasks", tasks.rows).bind("lost_tasks", lost), finite_ends)
    }
}
