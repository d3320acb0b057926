//! Building many trees at once.

use std::ops::Range;

use gpu_core_exec::{Builder, Contributor, Result, Row, Rows};

use super::{
    BvhNode, BvhTopology, BvhTree,
    build::Boxes,
    forest::{Forest, Segment},
};

/// A sort key starts with its segment's number, and this leaves it 44 bits for a place.
const MAX_SEGMENTS: u64 = 1 << 20;

/// One tree of a [`SegmentedBvh`]: where its boxes are, and where it goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BvhSegment {
    /// Its first box.
    pub source_offset: u32,
    /// How many boxes it has.
    pub source_count: u32,
    /// Its leaf slots, `L`: at least 1.
    pub leaf_capacity: u32,
    /// The first of its `2L − 1` nodes.
    pub node_offset: u32,
    /// The first of its `L` ids.
    pub leaf_offset: u32,
    /// Where its count and overflow flag go.
    pub status_row: u32,
}

impl BvhSegment {
    /// Segments for consecutive runs of `counts` boxes, with room for them all, and their outputs end to end.
    pub fn packed(counts: impl IntoIterator<Item = u32>, topology: BvhTopology) -> Vec<Self> {
        let place = |next: &mut Self, source_count: u32| {
            let leaf_capacity = topology.leaves_for(source_count);
            let segment = Self { source_count, leaf_capacity, ..*next };
            // Offsets that saturate are past every limit, so the build refuses them.
            next.source_offset = next.source_offset.saturating_add(source_count);
            next.node_offset = next.node_offset.saturating_add(leaf_capacity.saturating_mul(2) - 1);
            next.leaf_offset = next.leaf_offset.saturating_add(leaf_capacity);
            next.status_row = next.status_row.saturating_add(1);
            Some(segment)
        };
        counts.into_iter().scan(Self::default(), place).collect()
    }

    fn source(&self) -> Range<u64> {
        span(self.source_offset, self.source_count.into())
    }

    fn nodes(&self) -> Range<u64> {
        span(self.node_offset, 2 * u64::from(self.leaf_capacity) - 1)
    }
}

fn span(first: u32, len: u64) -> Range<u64> {
    first.into()..u64::from(first) + len
}

/// Builds up to 2^20 independent trees in shared buffers, with as many dispatches as one tree takes.
///
/// Each is a [`Bvh`](crate::Bvh) whose child indices and default ids are local to its segment. Sources
/// may overlap, and end early if the boxes have a count. Outputs may not overlap, and the gaps between
/// them are untouched. A segment with no rows gives an empty tree.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "meshes");
/// let points = graph.upload("points", &[[0.0f32, 0.0], [1.0, 1.0], [7.0, 8.0]])?;
/// let segments = BvhSegment::packed([2, 1], BvhTopology::Spatial);
/// let forest = graph.add(SegmentedBvh::new(points, points, segments))?;
/// let second = forest.tree(&mut graph, 1)?;
/// let nodes = graph.export(second.nodes)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(nodes)?[0].min, [7.0, 8.0, 0.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct SegmentedBvh<const D: usize> {
    boxes: Boxes<D>,
    segments: Vec<BvhSegment>,
    topology: BvhTopology,
    nodes: Option<Rows<BvhNode>>,
    ids: Option<Rows<u32>>,
    status: Option<Rows<[u32; 2]>>,
}

/// The outputs of a [`SegmentedBvh`].
#[derive(Clone, Debug)]
pub struct BvhForest<const D: usize> {
    /// The nodes of all trees.
    pub nodes: Rows<BvhNode>,
    /// The ids of all leaves.
    pub ids: Rows<u32>,
    /// At each segment's status row: how many boxes it stores, and 1 if it had more, or else 0.
    pub status: Rows<[u32; 2]>,
    shape: Rows<[u32; 3]>,
    required: Rows<u32>,
    segments: Vec<Segment>,
    topology: BvhTopology,
}

impl<const D: usize> BvhForest<D> {
    /// The tree of segment `index`, to query, or to refit to its own slice of the boxes.
    pub fn tree(&self, graph: &mut Builder, index: usize) -> Result<BvhTree<D>> {
        let Some(&Segment { first_slot, slots, first_node, first_leaf, .. }) = self.segments.get(index)
        else {
            return Err(
                graph.invalid("segment", format!("is {index}, but there are {}", self.segments.len()))
            );
        };
        Ok(BvhTree {
            nodes: graph.slice(self.nodes, first_node..first_node + 2 * slots - 1)?,
            ids: graph.slice(self.ids, first_leaf..first_leaf + slots)?,
            shape: graph.slice(self.shape, first_slot..first_slot + slots)?,
            required: graph.slice(self.required, index as u32..=index as u32)?.first(),
            topology: self.topology,
        })
    }
}

impl<const D: usize> SegmentedBvh<D> {
    /// A tree for each of `segments`, over the boxes with these corners.
    pub fn new(minima: Rows<[f32; D]>, maxima: Rows<[f32; D]>, segments: impl Into<Vec<BvhSegment>>) -> Self {
        let (boxes, topology) = (Boxes { minima, maxima, ids: None }, BvhTopology::default());
        Self { boxes, segments: segments.into(), topology, nodes: None, ids: None, status: None }
    }

    /// Gives each box an id. By default it is the row within its segment.
    pub fn ids(self, ids: Rows<u32>) -> Self {
        Self { boxes: Boxes { ids: Some(ids), ..self.boxes }, ..self }
    }

    /// Chooses how every tree groups its leaves.
    pub fn topology(self, topology: BvhTopology) -> Self {
        Self { topology, ..self }
    }

    /// Writes to these rows, which must reach as far as the segments do.
    pub fn output(self, nodes: Rows<BvhNode>, ids: Rows<u32>, status: Rows<[u32; 2]>) -> Self {
        Self { nodes: Some(nodes), ids: Some(ids), status: Some(status), ..self }
    }

    /// An output that holds each segment's `range`, if no two overlap.
    fn place<T: Row>(
        &self,
        graph: &mut Builder,
        name: &str,
        given: Option<Rows<T>>,
        range: impl Fn(&BvhSegment) -> Range<u64>,
    ) -> Result<Rows<T>> {
        let mut ranges: Vec<_> = self.segments.iter().map(range).zip(0..).collect();
        ranges.sort_by_key(|(range, _)| range.start);
        if let Some([(_, a), (later, b)]) = ranges.windows(2).find(|pair| pair[0].0.end > pair[1].0.start) {
            return Err(graph
                .invalid(name, format!("would have row {} written by segments {a} and {b}", later.start)));
        }
        let end = ranges.last().map_or(0, |(range, _)| range.end);
        let (needed, limit) = (end * size_of::<T>() as u64, graph.capabilities().max_binding_bytes());
        graph.check_limit(
            name,
            needed,
            limit,
            "bytes in one binding",
            "build fewer or smaller trees at once",
        )?;
        graph.output(name, given, end as u32)
    }

    fn check_segments(&self, graph: &Builder) -> Result<()> {
        let count = self.segments.len() as u64;
        graph.check_limit("segments", count, MAX_SEGMENTS, "trees", "build them in several operations")?;
        let rows = self.boxes.minima.capacity();
        for (index, segment) in self.segments.iter().enumerate() {
            let reason = match self.topology.refusal(segment.leaf_capacity) {
                Some(reason) => format!("has a leaf capacity that {reason}"),
                None if segment.source().end > rows.into() => {
                    format!("takes boxes {:?}, but there are {rows}", segment.source())
                }
                None => continue,
            };
            return Err(graph.invalid(&format!("segment {index}"), reason));
        }
        Ok(())
    }
}

impl<const D: usize> Contributor for SegmentedBvh<D> {
    type Output = BvhForest<D>;

    fn name(&self) -> &str {
        "segmented bvh"
    }

    fn contribute(self, graph: &mut Builder) -> Result<BvhForest<D>> {
        self.check_segments(graph)?;
        let nodes = self.place(graph, "nodes", self.nodes, BvhSegment::nodes)?;
        let ids =
            self.place(graph, "ids", self.ids, |own| span(own.leaf_offset, own.leaf_capacity.into()))?;
        let status = self.place(graph, "status", self.status, |own| span(own.status_row, 1))?;
        let (corners, len) = self.boxes.check(graph, &[nodes.erase(), ids.erase(), status.erase()])?;

        let (mut slots, mut used_rows, mut segments) = (0, 0, Vec::with_capacity(self.segments.len()));
        for own in &self.segments {
            segments.push(Segment {
                first_slot: slots,
                slots: own.leaf_capacity,
                first_row: own.source_offset,
                rows: own.source_count,
                first_node: own.node_offset,
                first_leaf: own.leaf_offset,
                status_row: own.status_row,
            });
            slots += own.leaf_capacity;
            used_rows = used_rows.max(own.source_offset + own.source_count.min(own.leaf_capacity));
        }
        let (shape, required) =
            (graph.transient("shape", slots)?, graph.transient("required", segments.len() as u32)?);
        if !segments.is_empty() {
            let table = graph.upload("segments", &segments)?;
            let forest = Forest::new(graph, corners, len, used_rows, table, slots)?;
            forest.link(graph, self.topology, self.boxes.ids, shape, ids)?;
            forest.fit(graph, self.topology, shape, nodes)?;
            let kernel = forest.kernel(graph, "status", "bvh/status.wgsl");
            kernel.bind("required", required).bind("status", status).dispatch()?;
        }
        Ok(BvhForest { nodes, ids, status, shape, required, segments, topology: self.topology })
    }
}
