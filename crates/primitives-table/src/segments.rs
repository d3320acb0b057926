//! The offsets of list columns, from flags.

use gpu_primitives::{
    Builder, Compaction, Contributor, FlagOffsets, Mask, Offsets, Param, Reduction, Result, Rows, Scan,
    Shader,
};

/// The offsets of segments whose first slots are all flagged, the first segment's too.
///
/// Slots before the first start are in no segment, and a segment may have no elements.
///
/// ```
/// # use gpu_primitives_table::*;
/// # let gpu = Context::request_blocking()?;
/// // [[a, b], [], [c]]
/// let mut graph = Graph::<()>::new(&gpu, "lists");
/// let is_element = graph.upload("is element", &[1, 1, 0, 1])?;
/// let starts = graph.upload("starts", &[1, 0, 1, 1])?;
/// let elements = graph.add(FlagOffsets::new(is_element))?;
/// let segments = graph.add(SegmentOffsets::new(is_element, elements.offsets, starts))?;
/// let offsets = graph.export(segments.offsets)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(offsets)?, [0, 2, 2, 3]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct SegmentOffsets {
    element_flags: Rows<u32>,
    element_offsets: Rows<u32>,
    starts: Rows<u32>,
    output: [Option<Rows<u32>>; 2],
}

/// The segments of a list column.
#[derive(Clone, Copy, Debug)]
pub struct Segments {
    /// A number for each slot: see [`SegmentOffsets::new`] and [`SegmentedLayout`].
    pub indices: Rows<u32>,
    /// The element offset of each segment, then the number of elements: `count + 1` rows.
    pub offsets: Rows<u32>,
    /// The number of segments.
    pub count: Param<u32>,
}

impl SegmentOffsets {
    /// `element_offsets` are the [`FlagOffsets`] of `element_flags`. A slot's index is the number of starts before it.
    pub fn new(element_flags: Rows<u32>, element_offsets: Rows<u32>, starts: Rows<u32>) -> Self {
        Self { element_flags, element_offsets, starts, output: [None; 2] }
    }

    /// Writes to the first rows of these. `offsets` needs one row more than there are slots.
    pub fn output(self, indices: Rows<u32>, offsets: Rows<u32>) -> Self {
        Self { output: [Some(indices), Some(offsets)], ..self }
    }
}

impl Contributor for SegmentOffsets {
    type Output = Segments;

    fn name(&self) -> &str {
        "segment offsets"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Segments> {
        let inputs = [
            ("element_flags", self.element_flags),
            ("element_offsets", self.element_offsets),
            ("starts", self.starts),
        ];
        let [flags, element_offsets, starts] = aligned(graph, inputs, &self.output)?;
        let ones = graph.add(Mask::and([flags]))?;
        let elements = Offsets { offsets: element_offsets, count: graph.add(Reduction::sum(ones))?.value };
        let indices = flag_offsets(graph, starts, self.output[0])?.offsets;
        segments(graph, indices, elements, starts, self.output[1])
    }
}

/// Lays out a nullable list column, as Arrow does, from three flags in each slot.
///
/// Slot 0 opens segment 0 whatever its start flag says, so a slot's index is that of its segment.
///
/// ```
/// # use gpu_primitives_table::*;
/// # let gpu = Context::request_blocking()?;
/// // [[a, null], [], [b]]
/// let mut graph = Graph::<()>::new(&gpu, "lists");
/// let has_value = graph.upload("has value", &[1, 0, 0, 1])?;
/// let is_element = graph.upload("is element", &[1, 1, 0, 1])?;
/// let starts = graph.upload("starts", &[0, 0, 1, 1])?;
/// let layout = graph.add(SegmentedLayout::new(has_value, is_element, starts))?;
/// let offsets = graph.export(layout.segments.offsets)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(offsets)?, [0, 2, 2, 3]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct SegmentedLayout {
    inputs: [(&'static str, Rows<u32>); 3],
    output: [Option<Rows<u32>>; 4],
}

/// The outputs of a [`SegmentedLayout`].
#[derive(Clone, Copy, Debug)]
pub struct ListLayout {
    /// Where each slot's value is stored.
    pub values: Offsets,
    /// Which element each slot is.
    pub elements: Offsets,
    /// The lists. With no slots there are none, and the one offset is 0.
    pub segments: Segments,
}

impl SegmentedLayout {
    /// A slot may store a value, be a list element (perhaps a null one), and start a list.
    pub fn new(value_flags: Rows<u32>, element_flags: Rows<u32>, starts: Rows<u32>) -> Self {
        let inputs = [("value_flags", value_flags), ("element_flags", element_flags), ("starts", starts)];
        Self { inputs, output: [None; 4] }
    }

    /// Writes to the first rows of these. `segment_offsets` needs one row more than there are slots.
    pub fn output(
        self,
        value_offsets: Rows<u32>,
        element_offsets: Rows<u32>,
        segment_indices: Rows<u32>,
        segment_offsets: Rows<u32>,
    ) -> Self {
        Self { output: [value_offsets, element_offsets, segment_indices, segment_offsets].map(Some), ..self }
    }
}

impl Contributor for SegmentedLayout {
    type Output = ListLayout;

    fn name(&self) -> &str {
        "segmented layout"
    }

    fn contribute(self, graph: &mut Builder) -> Result<ListLayout> {
        let [value_flags, element_flags, starts] = aligned(graph, self.inputs, &self.output)?;
        let values = flag_offsets(graph, value_flags, self.output[0])?;
        let elements = flag_offsets(graph, element_flags, self.output[1])?;
        let [all_starts, later_starts] = ["with_first", "without_first"].map(|entry| {
            graph
                .map::<u32>(Shader::bundled("table/segment_starts.wgsl"))
                .entry(entry)
                .bind("start", starts)
                .lazy()
        });
        let indices = graph.output("indices", self.output[2], starts)?;
        let indices = graph.add(Scan::sum(later_starts?).inclusive().output(indices))?.rows;
        Ok(ListLayout {
            values,
            elements,
            segments: segments(graph, indices, elements, all_starts?, self.output[3])?,
        })
    }
}

/// The inputs with the count that they share. The last are the starts, which two kernels must agree on.
fn aligned(
    graph: &mut Builder,
    inputs: [(&str, Rows<u32>); 3],
    outputs: &[Option<Rows<u32>>],
) -> Result<[Rows<u32>; 3]> {
    let len = graph.common_len(inputs.map(|(name, rows)| (name, rows.len())))?;
    let mut inputs = inputs.map(|(_, rows)| rows.counted_like(len.unwrap_or(rows.len())));
    let outputs: Vec<_> = outputs.iter().flatten().map(|output| output.erase()).collect();
    graph.check_disjoint(&inputs.map(Rows::erase), &outputs)?;
    inputs[2] = graph.settle(inputs[2])?;
    Ok(inputs)
}

fn flag_offsets(graph: &mut Builder, flags: Rows<u32>, output: Option<Rows<u32>>) -> Result<Offsets> {
    let output = graph.output("offsets", output, flags)?;
    graph.add(FlagOffsets::new(flags).output(output))
}

fn segments(
    graph: &mut Builder,
    indices: Rows<u32>,
    elements: Offsets,
    starts: Rows<u32>,
    output: Option<Rows<u32>>,
) -> Result<Segments> {
    let output = graph.output("segment offsets", output, starts.capacity() + 1)?;
    let opened = graph.add(Compaction::new(elements.offsets, starts).output(output))?;
    let (stored, always) = (graph.transient("stored", 1)?, graph.literal(1));
    let (stored, always) = (graph.copy(opened.count.row(), stored)?.first(), always.row());
    let closed =
        graph.add(Compaction::new(elements.count.row(), always).append_to(output.with_count(stored)))?;
    Ok(Segments { indices, offsets: closed.rows, count: opened.count })
}
