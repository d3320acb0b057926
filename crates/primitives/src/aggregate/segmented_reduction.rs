//! One total for each segment.

use gpu_core_exec::{Builder, Contributor, Layout, Len, Param, Result, Row, Rows};

use super::{derived_len, function, shader};
use crate::{Number, Operator, Summable, operator::Monoid};

/// The rows under a node of `aggregate/tree_levels.wgsl`.
const FAN: u32 = 8;

/// Many rows in segments this short on average probably need no tree, so the GPU decides whether to build one.
const SHORT_MEAN: u32 = 16;

/// Up to this many rows, a tree costs less than the dispatches that would avoid it.
const FEW_ROWS: u32 = 1 << 22;

/// The workgroups for one part of the values, which has only its share of the segments.
const PART_GROUPS: u32 = 4224;

/// Combines the rows of each segment, in order. Segment `s` is the rows `offsets[s]..offsets[s + 1]`.
///
/// An empty or reversed segment gives the operator's identity, and offsets are clamped to the rows
/// that there are. Segments may have any lengths: a long one takes a few nodes from a tree of all
/// the rows. Float results repeat exactly, and with any chunking if the values are smaller than a binding.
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

        let (part_rows, capacity) = (part_rows(graph, self.values.without_count())?, self.values.capacity());
        let parts = capacity.div_ceil(part_rows);
        let near = (parts > 1)
            .then(|| near_segments(graph, [starts, ends], segments, parts, part_rows))
            .transpose()?;
        let most_groups = if parts > 1 { PART_GROUPS } else { u32::MAX };
        let are_short = capacity > graph.context().tuning("segmented_reduction.few_rows", FEW_ROWS)
            && capacity / SHORT_MEAN <= segments.capacity();
        for first in (0..capacity.max(1)).step_by(part_rows as usize) {
            let values =
                graph.slice(self.values.without_count(), first..first + part_rows.min(capacity - first))?;
            let part = first / part_rows;
            let near = near.map(|near| graph.slice(near, part..).map(Rows::first)).transpose()?;
            let last_start = if part + 1 < parts { first + part_rows - 1 } else { u32::MAX };
            let mut used = match self.values.len().count() {
                Some(_) if first == 0 => Len::counted(count, capacity),
                _ => values.len(),
            };
            let combine = |graph: &mut Builder, pass: &str, len: Len, (name, operand): (&str, Rows)| {
                let kernel =
                    graph.kernel("totals", shader("segment_totals")).over(len).max_groups(most_groups);
                (monoid.bind(kernel, false).define("PASS", pass).define("IN_PARTS", parts > 1))
                    .define("CONTINUES", first > 0)
                    .bind("values", values)
                    .bind(name, operand)
                    .bind("first_value", first)
                    .bind("last_start", last_start)
                    .bind("near", near)
                    .bind("count", count)
                    .bind("starts", starts)
                    .bind("ends", ends)
                    .bind("totals", totals.without_count())
                    .dispatch()
            };
            let (mut pass, mut len) = ("all", segments);
            if are_short {
                let has_long = graph.transient::<u32>("has long", 1)?;
                graph.fill(has_long, 0)?;
                combine(graph, "short", segments, ("has_long", has_long.erase()))?;
                pass = "long";
                (used, len) = (gated(graph, used, has_long.first())?, gated(graph, len, has_long.first())?);
            }
            let nodes = tree(graph, &monoid, values, used)?;
            combine(graph, pass, len, ("nodes", nodes.erase()))?;
        }
        Ok(totals)
    }
}

/// Values are taken a binding at a time. Parts are shorter if a binding's start would have to be aligned.
fn part_rows<T: Row>(graph: &mut Builder, values: Rows<T>) -> Result<u32> {
    let capabilities = graph.capabilities();
    let [full, short] = [0, capabilities.limits.min_storage_buffer_offset_alignment].map(|spare| {
        ((capabilities.max_binding_bytes() - u64::from(spare)) / size_of::<T>() as u64).max(1) as u32
    });
    for first in (0..values.capacity()).step_by(full as usize) {
        let part = graph.slice(values, first..first + full.min(values.capacity() - first))?;
        if graph.grid(part, full, 1, &[part.erase()])?.pieces() > 1 {
            return Ok(short);
        }
    }
    Ok(full)
}

/// A row for each part, from `aggregate/segment_parts.wgsl`.
fn near_segments(
    graph: &mut Builder,
    [starts, ends]: [Rows<u32>; 2],
    segments: Len,
    parts: u32,
    part_rows: u32,
) -> Result<Rows<[u32; 2]>> {
    let near = graph.transient::<u32>("near", 2 * parts)?;
    graph.fill(near, 0)?;
    let kernel = graph.kernel("parts", shader("segment_parts")).over(segments).max_groups(PART_GROUPS / 4);
    kernel
        .bind("starts", starts)
        .bind("ends", ends)
        .bind("near", near)
        .bind("part_rows", part_rows)
        .dispatch()?;
    graph.view(near, Layout::new(parts))
}

/// `len` if all bits of `gate` are set, and no rows if none are.
fn gated(graph: &mut Builder, len: Len, gate: Param<u32>) -> Result<Len> {
    let count = graph.count_of(len)?;
    let count = function(graph, "counts", "gated").bind("count", count).bind("gate", gate).over(1).lazy()?;
    Ok(Len::counted(graph.cast(count)?.first(), len.capacity()))
}

/// The levels above `values`, end to end. Only the nodes above the `used` rows are right.
fn tree<T: Row>(graph: &mut Builder, monoid: &Monoid, values: Rows<T>, used: Len) -> Result<Rows<T>> {
    let above = |&size: &u32| (size >= FAN).then_some(size / FAN);
    let sizes: Vec<_> = std::iter::successors(above(&values.capacity()), above).collect();
    let nodes = graph.transient::<T>("nodes", sizes.iter().sum::<u32>())?;
    // As many as fit 16 KiB of workgroup memory.
    let levels: u32 = if monoid.words <= 4 { 4 } else { 3 };
    let (mut below, mut first, mut span) = (values, 0, FAN);
    for sizes in sizes.chunks(levels as usize) {
        let end = first + sizes.iter().sum::<u32>();
        let written = graph.slice(nodes, first..end)?;
        let count = derived_len(graph, used, span, 0)?.count();
        let len = count.map_or(sizes[0].into(), |count| Len::counted(count, sizes[0]));
        let kernel = monoid.bind(graph.kernel("levels", shader("tree_levels")), false);
        kernel.define("LEVELS", levels).bind("below", below).bind("nodes", written).over(len).dispatch()?;
        below = graph.slice(nodes, end - sizes[sizes.len() - 1]..end)?;
        (first, span) = (end, span.saturating_mul(FAN.pow(levels)));
    }
    Ok(nodes)
}
