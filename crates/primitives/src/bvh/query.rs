//! Finding the leaves that shapes overlap.

use gpu_core_exec::{Builder, Contributor, Result, Rows, Window};

use super::{
    BvhTree,
    batch::{Batch, Queries, Second, item_map, scaled},
};
use crate::{List, Operator, Scan};

/// Finds the leaves that each of some points, boxes, balls or rays meets. All shapes are closed, so
/// touching counts. [`Bvh`](crate::Bvh) has an example.
///
/// Points and boxes are compared exactly. A ball or a ray that misses or meets a leaf only by a
/// rounding error may go either way. A query matches nothing if it has a NaN, a reversed box, a negative
/// length, or an infinite position or direction. Boxes and lengths may be infinite.
///
/// There may be any number of queries. For one, give a [`Param::row`](crate::Param::row).
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct BvhQuery<const D: usize> {
    queries: Queries<D>,
    /// `SHAPE` of `bvh/overlaps.wgsl`.
    shape: &'static str,
    capacity: u32,
    output: Option<Rows<u32>>,
    mask: Option<Rows<u32>>,
}

/// The outputs of a [`BvhQuery`]. Only those that are read cost anything.
#[derive(Clone, Copy, Debug)]
pub struct BvhMatches {
    /// How many leaves each query meets.
    pub counts: Rows<u32>,
    /// The ids of those leaves, by query and then by leaf slot. It also overflows if the tree did.
    pub ids: List<u32>,
    /// One more row than there are queries: query `q` owns `offsets[q]..offsets[q + 1]` of the ids.
    /// They describe all matches, so clamp them to a list that overflowed. They stop at `u32::MAX`.
    pub offsets: Rows<u32>,
    /// How many nodes each query tests.
    pub visited: Rows<u32>,
}

impl<const D: usize> BvhQuery<D> {
    /// The leaves that contain each point.
    pub fn points(tree: BvhTree<D>, points: Rows<[f32; D]>) -> Self {
        Self::new("point", Queries::new(tree, points, Second::None))
    }

    /// The leaves that meet each box.
    pub fn boxes(tree: BvhTree<D>, minima: Rows<[f32; D]>, maxima: Rows<[f32; D]>) -> Self {
        Self::new("box", Queries::new(tree, minima, Second::Maxima(maxima)))
    }

    /// The leaves within each radius of its centre.
    pub fn balls(tree: BvhTree<D>, centres: Rows<[f32; D]>, radii: Rows<f32>) -> Self {
        Self::new("ball", Queries { sizes: Some(radii), ..Queries::new(tree, centres, Second::None) })
    }

    /// The leaves that hold `origin + t × direction` for some `t` from 0 up.
    pub fn rays(tree: BvhTree<D>, origins: Rows<[f32; D]>, directions: Rows<[f32; D]>) -> Self {
        Self::new("ray", Queries::new(tree, origins, Second::Directions(directions)))
    }

    /// [`Self::rays`] whose `t` ends at each of `reaches`.
    pub fn segments(
        tree: BvhTree<D>,
        origins: Rows<[f32; D]>,
        directions: Rows<[f32; D]>,
        reaches: Rows<f32>,
    ) -> Self {
        let rays = Self::rays(tree, origins, directions);
        Self { queries: Queries { sizes: Some(reaches), ..rays.queries }, ..rays }
    }

    fn new(shape: &'static str, queries: Queries<D>) -> Self {
        Self { queries, shape, capacity: queries.tree.ids.capacity(), output: None, mask: None }
    }

    /// Makes room for this many ids in all. By default it is the leaf capacity, which holds any one query's.
    pub fn capacity(self, capacity: u32) -> Self {
        Self { capacity, output: None, ..self }
    }

    /// Writes the ids to `output`, whose capacity becomes the list's.
    pub fn output(self, output: Rows<u32>) -> Self {
        Self { output: Some(output), ..self }
    }

    /// Clears `mask`, and writes 1 at every matching id that fits it, even those cut from the list.
    pub fn mask(self, mask: Rows<u32>) -> Self {
        Self { mask: Some(mask.without_count()), ..self }
    }

    /// Says that neighbouring queries are near each other already, which saves sorting a large batch.
    pub fn coherent(self) -> Self {
        Self { queries: Queries { is_coherent: true, ..self.queries }, ..self }
    }

    /// Runs the queries for one `OUTPUT` of the shader.
    fn search(
        &self,
        graph: &mut Builder,
        batch: &Batch<D>,
        kind: &str,
        output: Rows<u32>,
        ranges: Option<Rows<[u32; 2]>>,
    ) -> Result<()> {
        let kernel =
            batch.kernel(graph, kind, "bvh/overlaps.wgsl").define("SHAPE", self.shape).define("OUTPUT", kind);
        kernel.bind("levels", batch.levels).bind("ranges", ranges).bind("output", output).dispatch().map(drop)
    }

    /// A number for each item, and the sums of those for each query.
    fn tally(&self, graph: &mut Builder, batch: &Batch<D>, kind: &str) -> Result<[Rows<u32>; 2]> {
        let of_items = graph.transient(kind, batch.items)?;
        self.search(graph, batch, kind, of_items, None)?;
        if batch.levels == 0 {
            return Ok([of_items; 2]);
        }
        let ends = graph.add(Scan::sum(of_items).inclusive())?.rows;
        let totals = item_map(graph, "total_of").over(batch.len).bind("ends", by_query(ends, batch.levels));
        Ok([of_items, totals.bind("levels", batch.levels).lazy()?])
    }
}

/// Each query's items, and the one before them.
fn by_query(ends: Rows<u32>, levels: u32) -> Window {
    Window::new(ends, 1, 0).ratio(1 << levels, 1)
}

impl<const D: usize> Contributor for BvhQuery<D> {
    type Output = BvhMatches;

    fn name(&self) -> &str {
        "bvh query"
    }

    fn contribute(self, graph: &mut Builder) -> Result<BvhMatches> {
        let output = self.output.map_or_else(|| graph.transient("ids", self.capacity), Ok)?.without_count();
        let outputs: Vec<_> = [output].into_iter().chain(self.mask).map(Rows::erase).collect();
        let batch = self.queries.batch(graph, &outputs, true)?;
        let [item_counts, counts] = self.tally(graph, &batch, "counts")?;
        let [_, visited] = self.tally(graph, &batch, "visited")?;

        let ends = graph.add(Scan::new(item_counts, Operator::saturating_sum()).inclusive())?;
        let edges = scaled(graph, batch.len, 1, 1)?;
        let offsets =
            item_map(graph, "offset_of").over(edges).bind("ends", by_query(ends.rows, batch.levels));
        let offsets = offsets.bind("levels", batch.levels).lazy()?;
        let ranges =
            item_map(graph, "range_of").over(batch.items).bind("ends", by_query(ends.rows, 0)).lazy()?;
        let ranges = batch.arranged(graph, ranges)?;
        self.search(graph, &batch, "list", output, Some(ranges))?;

        if let Some(mask) = self.mask {
            graph.fill(mask, 0)?;
            self.search(graph, &batch, "mask", mask, None)?;
        }
        let is_incomplete = self.queries.tree.leaves(graph)?.overflow;
        Ok(BvhMatches {
            counts,
            ids: List::new(graph, output, ends.total, Some(is_incomplete))?,
            offsets,
            visited,
        })
    }
}
