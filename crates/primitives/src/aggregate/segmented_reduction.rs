//! One total for each segment.

use gpu_core_exec::{Builder, Contributor, Len, Result, Row, Rows};

use super::{derived_len, shader};
use crate::{Number, Operator, Summable, operator::Monoid};

/// The rows under a node. On an H100, 16 was 10 to 18% slower at every segment length.
const FAN: u32 = 8;

/// A level of at most this many rows needs none above it.
const TOP_ROWS: u32 = 64;

/// Combines the rows of each segment, in order. Segment `s` is the rows `offsets[s]..offsets[s + 1]`.
///
/// An empty or reversed segment gives the operator's identity, and offsets are clamped to the rows
/// that there are. Segments may have any lengths: all rows are first combined in a tree, from which
/// each segment takes a few nodes. Float results repeat exactly, with any chunking.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "baskets");
/// let prices = graph.upload("prices", &[1u32, 2, 4, 8])?;
/// let offsets = graph.upload("offsets", &[0u32, 3, 3, 4])?;
/// let totals = graph.add(SegmentedReduction::sum(prices, offsets))?;
/// let totals = graph.export(totals)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(totals)?, [7, 0, 8]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct SegmentedReduction<T> {
    values: Rows<T>,
    offsets: Rows<u32>,
    operator: Operator<T>,
    output: Option<Rows<T>>,
}

impl<T: Summable> SegmentedReduction<T> {
    /// Sums; see [`Operator::sum`].
    pub fn sum(values: Rows<T>, offsets: Rows<u32>) -> Self {
        Self::new(values, offsets, Operator::sum())
    }
}

impl<T: Number> SegmentedReduction<T> {
    /// Minima; see [`Operator::min`].
    pub fn min(values: Rows<T>, offsets: Rows<u32>) -> Self {
        Self::new(values, offsets, Operator::min())
    }

    /// Maxima; see [`Operator::max`].
    pub fn max(values: Rows<T>, offsets: Rows<u32>) -> Self {
        Self::new(values, offsets, Operator::max())
    }
}

impl<T: Row> SegmentedReduction<T> {
    /// Combines with any operator. There is one segment fewer than `offsets` has rows, by their count if they have one.
    pub fn new(values: Rows<T>, offsets: Rows<u32>, operator: Operator<T>) -> Self {
        Self { values, offsets, operator, output: None }
    }

    /// Writes the totals to the first rows of `output`.
    pub fn output(self, output: Rows<T>) -> Self {
        Self { output: Some(output), ..self }
    }
}

impl<T: Row> Contributor for SegmentedReduction<T> {
    /// A total for each segment.
    type Output = Rows<T>;

    fn name(&self) -> &str {
        "segmented reduction"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Rows<T>> {
        if self.offsets.capacity() == 0 {
            return Err(graph.invalid("offsets", "is empty; it needs one row more than there are segments"));
        }
        let monoid = self.operator.link(graph)?;
        let segments = derived_len(graph, self.offsets.len(), 1, -1)?;
        let totals = graph.output("totals", self.output, segments)?;
        graph.check_disjoint(&[self.values.erase(), self.offsets.erase()], &[totals.erase()])?;
        let (starts, ends) = (self.offsets.without_count(), graph.slice(self.offsets.without_count(), 1..)?);
        let count = graph.count_of(self.values)?;

        // Values past one binding are taken a part at a time, with room to align a binding's start.
        let capabilities = graph.capabilities();
        let room = capabilities.max_binding_bytes()
            - u64::from(capabilities.limits.min_storage_buffer_offset_alignment);
        let (part_rows, capacity) = ((room / size_of::<T>() as u64).max(1) as u32, self.values.capacity());
        for first in (0..capacity.max(1)).step_by(part_rows as usize) {
            let values =
                graph.slice(self.values.without_count(), first..first + part_rows.min(capacity - first))?;
            let used = match self.values.len().count() {
                Some(_) if first == 0 => Len::counted(count, capacity),
                _ => values.len(),
            };
            let (nodes, levels) = tree(graph, &monoid, values, used)?;
            let kernel = graph.kernel("totals", shader("segment_totals")).over(segments);
            (monoid.bind(kernel, false).define("FAN", FAN).define("CONTINUES", first > 0))
                .bind("values", values)
                .bind("nodes", nodes)
                .bind("levels", levels)
                .bind("first_value", first)
                .bind("count", count)
                .bind("starts", starts)
                .bind("ends", ends)
                .bind("totals", totals)
                .dispatch()?;
        }
        Ok(totals)
    }
}

/// The levels above `values` end to end, and their number. Only the nodes above the `used` rows are written.
fn tree<T: Row>(graph: &mut Builder, monoid: &Monoid, values: Rows<T>, used: Len) -> Result<(Rows<T>, u32)> {
    let above = |&size: &u32| (size > TOP_ROWS).then_some(size / FAN);
    let sizes: Vec<_> = std::iter::successors(above(&values.capacity()), above).collect();
    let nodes = graph.transient::<T>("nodes", sizes.iter().sum::<u32>())?;
    let (mut below, mut first, mut span) = (values, 0, 1);
    for &size in &sizes {
        span *= FAN;
        let level = graph.slice(nodes, first..first + size)?;
        let len =
            derived_len(graph, used, span, 0)?.count().map_or(size.into(), |count| Len::counted(count, size));
        let kernel = monoid.bind(graph.kernel("level", shader("tree_level")), false).define("FAN", FAN);
        kernel.bind("below", below).bind("nodes", level).over(len).dispatch()?;
        (below, first) = (level, first + size);
    }
    Ok((nodes, sizes.len() as u32))
}
