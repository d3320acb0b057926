//! The kernels that build any number of trees. One tree is a forest of one segment.

use bytemuck::{Pod, Zeroable};
use gpu_core_exec::{Builder, Kernel, Layout, Len, Param, Result, Row, Rows, Shader};

use super::{BvhNode, BvhTopology};
use crate::Sort;

/// The leaves that a workgroup takes at a time, and the threads that finish a tile's crossing nodes:
/// see `bvh/crossing.wgsl`.
const TILE: u32 = 256;
const LANES: u32 = 16;

/// `Segment` of `bvh/segments.wgsl`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Segment {
    pub first_slot: u32,
    pub slots: u32,
    pub first_row: u32,
    pub rows: u32,
    pub first_node: u32,
    pub first_leaf: u32,
    pub status_row: u32,
}

/// The size of `Frame` in `bvh/source.wgsl`.
type Frame = [u32; 14];

/// `vectors` with three components and no count. Those of the plane get a `z` of 0.
pub(super) fn widened<const D: usize>(graph: &mut Builder, vectors: Rows<[f32; D]>) -> Result<Rows> {
    let vectors = vectors.without_count().erase();
    match D {
        2 => {
            let zeros = repeated(graph, 0.0f32, vectors.capacity())?;
            graph.zip(&[vectors, zeros])
        }
        3 => Ok(vectors),
        _ => Err(graph.invalid("dimensions", format!("are {D}, but a tree has 2 or 3"))),
    }
}

pub(super) fn repeated<T: Row>(graph: &mut Builder, value: T, len: u32) -> Result<Rows> {
    let value = graph.literal(value);
    graph.constant(value, len).map(Rows::erase)
}

/// Two rows for each of `nodes`, if those lie end to end in one buffer.
fn halves(graph: &mut Builder, nodes: Rows<BvhNode>) -> Option<Rows<[u32; 4]>> {
    let len = nodes.capacity().checked_mul(2)?;
    // Rows with gaps between them span more words than they hold.
    let has_gaps = graph.view::<u32, _>(nodes, Layout::new(len.checked_mul(4)? + 1)).is_ok();
    graph.view(nodes, Layout::new(len)).ok().filter(|_| !has_gaps)
}

/// Boxes, and the trees to put them in.
pub(super) struct Forest {
    /// Minima and maxima, of three components each.
    boxes: Rows,
    /// How many of them count.
    pub source_rows: Param<u32>,
    segments: Rows<Segment>,
    /// The leaf slots of all segments.
    slots: u32,
}

impl Forest {
    /// `segments` have `slots` leaf slots in all, and use none of the `len` boxes past `used_rows`.
    pub fn new(
        graph: &mut Builder,
        corners: [Rows; 2],
        len: Len,
        used_rows: u32,
        segments: Rows<Segment>,
        slots: u32,
    ) -> Result<Self> {
        let boxes = graph.zip(&corners)?;
        let boxes = graph.slice(boxes, ..used_rows.min(len.capacity()))?;
        Ok(Self { boxes, source_rows: graph.count_of(len)?, segments, slots })
    }

    /// One tree of `slots` leaves.
    pub fn single(graph: &mut Builder, corners: [Rows; 2], len: Len, slots: u32) -> Result<Self> {
        let segment = graph.literal(Segment { slots, rows: len.capacity(), ..Segment::zeroed() });
        Self::new(graph, corners, len, slots, segment.row(), slots)
    }

    /// Starts a kernel that includes `bvh/segments.wgsl`.
    pub fn kernel<'a>(&self, graph: &'a mut Builder, label: &'a str, file: &str) -> Kernel<'a> {
        let kernel = graph.kernel(label, Shader::bundled(file));
        kernel.bind("segments", self.segments).bind("source_rows", self.source_rows)
    }

    fn segment_bits(&self) -> u32 {
        self.segments.capacity().next_power_of_two().ilog2()
    }

    /// For the first `len` slots, `u64` keys that bring nearby boxes together, or their high `u32`.
    pub fn keys<K: Row>(&self, graph: &mut Builder, len: Len) -> Result<Rows<K>> {
        let frames = graph.transient::<Frame>("frames", self.segments.capacity())?;
        self.kernel(graph, "frames", "bvh/frames.wgsl")
            .bind("boxes", self.boxes)
            .bind("frames", frames)
            .dispatch()?;
        let keys = graph.transient::<K>("keys", len)?;
        self.kernel(graph, "keys", "bvh/keys.wgsl")
            .define("WORDS", K::format().words())
            .bind("boxes", self.boxes)
            .bind("frames", frames)
            .bind("segment_bits", self.segment_bits())
            .bind("keys", keys)
            .dispatch()?;
        Ok(keys)
    }

    /// Writes the trees' `shape` and their leaves' `ids`.
    pub fn link(
        &self,
        graph: &mut Builder,
        topology: BvhTopology,
        source_ids: Option<Rows<u32>>,
        shape: Rows<[u32; 3]>,
        ids: Rows<u32>,
    ) -> Result<()> {
        let (keys, order) = match topology {
            BvhTopology::Spatial => {
                let keys = self.keys::<u64>(graph, self.slots.into())?;
                let sorted = graph.add(Sort::indices(keys))?;
                (Some(sorted.keys), sorted.values)
            }
            BvhTopology::SourceOrder => (None, graph.row_numbers(self.slots)?),
        };
        let used = |ids: Rows<u32>| graph.slice(ids.without_count(), ..self.boxes.capacity());
        let source_ids = source_ids.map(used).transpose()?;
        let crossing = self.crossing(graph)?;
        let link = |graph: &mut Builder, is_across: bool| {
            self.tiled_kernel(
                graph,
                ["link tiles", "link across tiles"],
                "bvh/link.wgsl",
                crossing,
                is_across,
            )
            .define("SPATIAL", keys.is_some())
            .define("HAS_IDS", source_ids.is_some() && !is_across)
            .bind("keys", keys)
            .bind("order", order)
            .bind("segment_bits", self.segment_bits())
            .bind("source_ids", source_ids)
            .bind("ids", ids)
            .bind("shape", shape)
            .dispatch()
        };
        link(graph, false)?;
        if keys.is_some() && self.slots > TILE {
            link(graph, true)?;
        }
        Ok(())
    }

    fn crossing(&self, graph: &mut Builder) -> Result<Rows<u32>> {
        graph.transient("crossing", self.slots.next_multiple_of(TILE))
    }

    /// Starts either dispatch of a kernel that includes `bvh/crossing.wgsl`.
    fn tiled_kernel<'a>(
        &self,
        graph: &'a mut Builder,
        labels: [&'a str; 2],
        file: &str,
        crossing: Rows<u32>,
        is_across: bool,
    ) -> Kernel<'a> {
        self.kernel(graph, labels[usize::from(is_across)], file)
            .define("ACROSS", is_across)
            .over(if is_across { self.slots.div_ceil(TILE) * LANES } else { self.slots })
            .bind("crossing", crossing)
    }

    /// Writes the `nodes` of trees that have this `shape`.
    pub fn fit(
        &self,
        graph: &mut Builder,
        topology: BvhTopology,
        shape: Rows<[u32; 3]>,
        nodes: Rows<BvhNode>,
    ) -> Result<()> {
        let tiles = self.slots.div_ceil(TILE);
        let width = tiles.next_power_of_two();
        let unions = graph.transient::<[u32; 6]>("unions", 2 * width + self.slots)?;
        let crossing = self.crossing(graph)?;
        let halves = halves(graph, nodes);
        let fit = |graph: &mut Builder, is_across: bool| {
            self.tiled_kernel(graph, ["fit tiles", "fit across tiles"], "bvh/fit.wgsl", crossing, is_across)
                .bind("boxes", self.boxes)
                .bind("shape", shape)
                .bind("is_source_order", u32::from(topology == BvhTopology::SourceOrder))
                .bind("unions", unions)
                .bind("pyramid_width", width)
                .define("HAS_HALVES", halves.is_some() && !is_across)
                .bind("nodes", nodes)
                .bind("halves", halves)
                .dispatch()
        };
        fit(graph, false)?;
        // A range of whole tiles has a tile on either side, so it needs no entry that covers more.
        let mut covered = 1;
        while 2 * covered + 2 <= tiles {
            let kernel = graph.kernel("pyramid", Shader::bundled("bvh/pyramid.wgsl")).over(tiles / covered);
            kernel.bind("unions", unions).bind("pyramid_width", width / covered).dispatch()?;
            covered *= TILE;
        }
        if tiles > 1 {
            fit(graph, true)?;
        }
        Ok(())
    }
}
