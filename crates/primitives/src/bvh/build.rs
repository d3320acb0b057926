//! Building and refitting one tree.

use gpu_core_exec::{Builder, Contributor, Len, Result, Rows};

use super::{
    BvhTopology, BvhTree,
    forest::{Forest, widened},
};

/// The boxes that a tree is built over.
#[derive(Clone, Copy, Debug)]
pub(super) struct Boxes<const D: usize> {
    pub minima: Rows<[f32; D]>,
    pub maxima: Rows<[f32; D]>,
    pub ids: Option<Rows<u32>>,
}

impl<const D: usize> Boxes<D> {
    /// Their corners in three dimensions, and their length, if they lie clear of `outputs`.
    pub fn check(&self, graph: &mut Builder, outputs: &[Rows]) -> Result<([Rows; 2], Len)> {
        let mut inputs = vec![("minima", self.minima.erase()), ("maxima", self.maxima.erase())];
        inputs.extend(self.ids.map(|ids| ("ids", ids.erase())));
        let len = graph.common_len(inputs.iter().map(|&(name, rows)| (name, rows.len())))?;
        graph.check_disjoint(&inputs.iter().map(|&(_, rows)| rows).collect::<Vec<_>>(), outputs)?;
        Ok(([widened(graph, self.minima)?, widened(graph, self.maxima)?], len.unwrap_or(self.minima.len())))
    }
}

/// Builds a [`BvhTree`] over 2D or 3D boxes, with one box in each leaf.
///
/// The first rows that fit the leaf capacity are stored. A box that is reversed or not finite keeps
/// its id, but is empty and matches nothing. The nodes must fit one storage binding, at 64 bytes a leaf.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "rooms");
/// let minima = graph.upload("minima", &[[0.0f32, 0.0], [4.0, 0.0], [1.0, 1.0]])?;
/// let maxima = graph.upload("maxima", &[[2.0f32, 2.0], [5.0, 1.0], [3.0, 3.0]])?;
/// let tree = graph.add(Bvh::new(minima, maxima))?;
///
/// let points = graph.upload("points", &[[1.5f32, 1.5], [9.0, 9.0], [4.0, 1.0]])?;
/// let matches = graph.add(BvhQuery::points(tree, points))?;
/// let (offsets, ids) = (graph.export(matches.offsets)?, graph.export(matches.ids.rows)?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(offsets)?, [0, 2, 2, 3]);
/// assert_eq!(plan.read(ids)?, [0, 2, 1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct Bvh<const D: usize> {
    boxes: Boxes<D>,
    leaves: Option<u32>,
    topology: Option<BvhTopology>,
    output: Option<BvhTree<D>>,
}

impl<const D: usize> Bvh<D> {
    /// A tree over the boxes with these corners. For points, give the same rows twice.
    pub fn new(minima: Rows<[f32; D]>, maxima: Rows<[f32; D]>) -> Self {
        Self { boxes: Boxes { minima, maxima, ids: None }, leaves: None, topology: None, output: None }
    }

    /// Gives each box an id, which may be any `u32`. By default it is the row.
    pub fn ids(self, ids: Rows<u32>) -> Self {
        Self { boxes: Boxes { ids: Some(ids), ..self.boxes }, ..self }
    }

    /// Makes this many leaf slots. By default there are as few as hold every box.
    pub fn leaf_capacity(self, leaves: u32) -> Self {
        Self { leaves: Some(leaves), ..self }
    }

    /// Chooses how leaves are grouped. By default it is [`BvhTopology::Spatial`].
    pub fn topology(self, topology: BvhTopology) -> Self {
        Self { topology: Some(topology), ..self }
    }

    /// Builds into `tree`, which sets the leaf capacity and the topology.
    pub fn output(self, tree: BvhTree<D>) -> Self {
        Self { output: Some(tree), ..self }
    }

    fn transient_tree(&self, graph: &mut Builder) -> Result<BvhTree<D>> {
        let topology = self.topology.unwrap_or_default();
        let leaves = self.leaves.unwrap_or(topology.leaves_for(self.boxes.minima.capacity()));
        let nodes = topology.check_leaves(graph, leaves)?;
        Ok(BvhTree {
            nodes: graph.transient("nodes", nodes)?,
            ids: graph.transient("ids", leaves)?,
            shape: graph.transient("shape", leaves)?,
            required: graph.transient("required", 1)?.first(),
            topology,
        })
    }
}

impl<const D: usize> Contributor for Bvh<D> {
    type Output = BvhTree<D>;

    fn name(&self) -> &str {
        "bvh"
    }

    fn contribute(self, graph: &mut Builder) -> Result<BvhTree<D>> {
        let tree = self.output.map_or_else(|| self.transient_tree(graph), Ok)?;
        let leaves = tree.check(graph)?;
        if self.leaves.is_some_and(|own| own != leaves)
            || self.topology.is_some_and(|own| own != tree.topology)
        {
            let reason =
                format!("is a {:?} tree of {leaves} leaves, but another was asked for", tree.topology);
            return Err(graph.invalid("output", reason));
        }
        let outputs = [tree.nodes.erase(), tree.ids.erase(), tree.shape.erase(), tree.required.row().erase()];
        let (corners, len) = self.boxes.check(graph, &outputs)?;
        let forest = Forest::single(graph, corners, len, leaves)?;
        forest.link(graph, tree.topology, self.boxes.ids, tree.shape, tree.ids)?;
        forest.fit(graph, tree.topology, tree.shape, tree.nodes)?;
        graph.copy(forest.source_rows.row(), tree.required.row())?;
        Ok(tree)
    }
}

/// Updates the bounds of a tree in place, for boxes that have moved. Its shape, ids and count stay.
///
/// Each leaf takes the box in the row that it was built from, and is empty if that row is gone.
/// Queries stay exact, but slow down as boxes drift away from those that they were grouped with.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let kept = BvhBuffers::<2>::new(&gpu, "tree", 2, BvhTopology::Spatial)?;
/// let mut setup = Graph::<()>::new(&gpu, "once");
/// let (tree, points) = (kept.import(&mut setup, "tree")?, setup.upload("points", &[[0.0, 0.0], [1.0, 1.0]])?);
/// setup.add(Bvh::new(points, points).output(tree))?;
/// setup.compile()?.submit(&())?;
///
/// let mut frame = Graph::<()>::new(&gpu, "every frame");
/// let (tree, points) = (kept.import(&mut frame, "tree")?, frame.upload("points", &[[0.0, 0.0], [5.0, 2.0]])?);
/// frame.add(BvhRefit::new(tree, points, points))?;
/// frame.compile()?.submit(&())?;
/// assert_eq!(gpu.read::<BvhNode>(&kept.nodes)?[0].max, [5.0, 2.0, 0.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct BvhRefit<const D: usize> {
    tree: BvhTree<D>,
    boxes: Boxes<D>,
}

impl<const D: usize> BvhRefit<D> {
    /// Fits `tree` to the boxes with these corners.
    pub fn new(tree: BvhTree<D>, minima: Rows<[f32; D]>, maxima: Rows<[f32; D]>) -> Self {
        Self { tree, boxes: Boxes { minima, maxima, ids: None } }
    }
}

impl<const D: usize> Contributor for BvhRefit<D> {
    type Output = BvhTree<D>;

    fn name(&self) -> &str {
        "bvh refit"
    }

    fn contribute(self, graph: &mut Builder) -> Result<BvhTree<D>> {
        let tree = self.tree;
        let leaves = tree.check(graph)?;
        let (corners, len) = self.boxes.check(graph, &[tree.nodes.erase()])?;
        Forest::single(graph, corners, len, leaves)?.fit(graph, tree.topology, tree.shape, tree.nodes)?;
        Ok(tree)
    }
}
