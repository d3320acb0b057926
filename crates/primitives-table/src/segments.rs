//! The offsets of list columns, from flags.

use gpu_primitives::{Builder, Compaction, Contributor, FlagOffsets, Offsets, Param, Result, Rows, Shader};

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
        let indices = graph.output("indices", self.output[0], starts)?;
        let opened = Compaction::new(element_offsets, starts).offsets(indices);
        segments(graph, opened, indices, (element_offsets, Some(flags)), self.output[1])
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
        let all_starts = graph.map::<u32>(Shader::bundled("table/segment_starts.wgsl"));
        let all_starts = all_starts.bind("start", starts).lazy()?;
        let indices = graph.output("indices", self.output[2], starts)?;
        let opened = Compaction::new(elements.offsets, all_starts).segment_indices(indices);
        let segments = segments(graph, opened, indices, (elements.count.row(), None), self.output[3])?;
        Ok(ListLayout { values, elements, segments })
    }
}

/// The inputs with the count that they share.
fn aligned(
    graph: &mut Builder,
    inputs: [(&str, Rows<u32>); 3],
    outputs: &[Option<Rows<u32>>],
) -> Result<[Rows<u32>; 3]> {
    let len = graph.common_len(inputs.map(|(name, rows)| (name, rows.len())))?;
    let inputs = inputs.map(|(_, rows)| rows.counted_like(len.unwrap_or(rows.len())));
    let outputs: Vec<_> = outputs.iter().flatten().map(|output| output.erase()).collect();
    graph.check_disjoint(&inputs.map(Rows::erase), &outputs)?;
    Ok(inputs)
}

fn flag_offsets(graph: &mut Builder, flags: Rows<u32>, output: Option<Rows<u32>>) -> Result<Offsets> {
    let output = graph.output("offsets", output, flags)?;
    graph.add(FlagOffsets::new(flags).output(output))
}

/// Lists the offsets that `opened` keeps, and after them the last of `before`, plus 1 if that row is flagged.
fn segments(
    graph: &mut Builder,
    opened: Compaction<u32>,
    indices: Rows<u32>,
    (before, flags): (Rows<u32>, Option<Rows<u32>>),
    output: Option<Rows<u32>>,
) -> Result<Segments> {
    let output = graph.output("segment offsets", output, indices.capacity() + 1)?;
    // There is room for all, so this needs no clamping.
    let count = graph.add(opened.output(output))?.required;
    let stored = graph.transient::<u32>("stored", 1)?;
    (graph.kernel("close", Shader::bundled("table/segment_end.wgsl")).over(before).max_groups(1))
        .bind("before", before)
        .bind("flags", flags)
        .bind("segments", count)
        .bind("offsets", output)
        .bind("stored", stored)
        .dispatch()?;
    Ok(Segments { indices, offsets: output.with_count(stored.first()), count })
}
