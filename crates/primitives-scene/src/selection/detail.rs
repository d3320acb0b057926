//! A level-of-detail cut through a hierarchy of clusters.

use bytemuck::{Pod, Zeroable};
use gpu_primitives::{Builder, Contributor, Kernel, List, Param, Result, Rows};

use crate::{
    Frustum,
    steps::{Room, append_kernel, fixed_len, given, room_methods},
};

/// The first levels share a dispatch while their nodes fit the smallest tile of [`append_kernel`].
const TOP_NODES: u32 = 768;

/// A node of a [`VirtualGeometrySelection`]. For separate columns, [`Builder::zip`] and [`Builder::cast`] them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct DetailNode {
    /// The bounding sphere's centre, and then its radius.
    pub sphere: [f32; 4],
    /// How far its cluster is from the true surface, in the sphere's units.
    pub error: f32,
    /// Its first child's row among all nodes.
    pub first_child: u32,
    /// Its number of children.
    pub child_count: u32,
    /// What the list holds if it is selected.
    pub cluster: u32,
}

/// The viewer of a [`VirtualGeometrySelection`].
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct DetailView {
    /// What is in view.
    pub frustum: Frustum,
    /// Where the camera is.
    pub camera: [f32; 3],
    /// The pixels that one unit covers at a distance of one.
    pub pixel_scale: f32,
    /// The largest error to accept, in pixels.
    pub pixel_threshold: f32,
}

/// Lists the clusters of a level-of-detail cut, in node order. By default all fit.
///
/// Roots start active, and an active node outside the frustum is culled. With `gap` the distance from
/// the camera to its sphere, a node wants refining if `gap ≤ 1e-6`, if `error × pixel_scale / gap` is
/// above the threshold, or if any of these is not finite or is a negative size. It then activates its
/// children, provided that it has some and all are in the next level. Otherwise it is selected, and
/// blocks such children even if another parent activates them.
///
/// The levels within the first 768 nodes take one dispatch, and each later level takes one. There only active
/// nodes are read, and each costs the same with any number of children.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<f32>::new(&gpu, "terrain");
/// let leaf = |cluster| DetailNode { sphere: [0.0, 0.0, 0.0, 1.0], cluster, ..Default::default() };
/// let root = DetailNode { error: 0.1, first_child: 1, child_count: 2, ..leaf(7) };
/// let nodes = graph.upload("nodes", &[root, leaf(8), leaf(9)])?;
/// let view = graph.uniform("view", |&distance| DetailView {
///     frustum: Frustum { planes: [[0.0, 0.0, 1.0, 10.0]; 6] },
///     camera: [0.0, 0.0, distance],
///     pixel_scale: 1000.0,
///     pixel_threshold: 1.0,
/// });
/// let cut = graph.add(VirtualGeometrySelection::new(nodes, &[0, 1, 3], view))?;
/// let cut = graph.export(cut.rows)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&500.0)?;
/// assert_eq!(plan.read(cut)?, [7]);
/// plan.submit(&5.0)?;
/// assert_eq!(plan.read(cut)?, [8, 9]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct VirtualGeometrySelection {
    nodes: Rows<DetailNode>,
    level_offsets: Vec<u32>,
    view: Param<DetailView>,
    room: Room,
}

impl VirtualGeometrySelection {
    /// `nodes` are stored level by level, roots first. `level_offsets` rise strictly from 0 to their number.
    pub fn new(nodes: Rows<DetailNode>, level_offsets: &[u32], view: Param<DetailView>) -> Self {
        Self { nodes, level_offsets: level_offsets.to_vec(), view, room: Room::Transient(nodes.capacity()) }
    }

    room_methods!();
}

impl Contributor for VirtualGeometrySelection {
    type Output = List<u32>;

    fn name(&self) -> &str {
        "virtual geometry"
    }

    fn contribute(self, graph: &mut Builder) -> Result<List<u32>> {
        let (len, offsets) = (fixed_len(graph, "nodes", self.nodes)?, &self.level_offsets);
        if offsets.first() != Some(&0) || offsets.last() != Some(&len) || !offsets.is_sorted_by(|a, b| a < b)
        {
            return Err(graph.invalid(
                "level_offsets",
                format!("must rise strictly from 0 to {len}, the number of nodes"),
            ));
        }
        graph.check_disjoint(&[self.nodes.erase(), self.view.row().erase()], &given([self.room.given()]))?;

        let (list, top_levels) =
            (self.room.rows(graph)?, offsets.partition_point(|&end| end <= TOP_NODES) - 1);
        let next_level = |level: usize| [1, 2].map(|k| offsets.get(level + k).copied().unwrap_or(len));
        let mut marks = None;
        if offsets[top_levels] < len {
            let tiers = std::iter::successors(Some(len), |&bits| (bits >= 32).then_some(bits / 32));
            let words = graph.transient("marks", 2 * tiers.map(|bits| bits / 32 + 1).sum::<u32>())?;
            marks = Some(graph.fill(words, 0u32)?);
        }
        // Levels take turns with two counts of the list, so that the one being read is bound read-only.
        let (mut counts, mut listed) =
            ([graph.transient("even count", 1)?, graph.transient("odd count", 1)?], graph.literal(0));
        let mut dispatch = |kernel: Kernel, nodes: Rows<DetailNode>| {
            counts.reverse();
            (kernel.bind("nodes", nodes).bind("all_nodes", len).bind("marks", marks).bind("view", self.view))
                .bind("start", std::mem::replace(&mut listed, counts[0].first()))
                .bind("output", list)
                .bind("required", counts[0])
                .dispatch()
        };
        if top_levels > 0 || len == 0 {
            let nodes = graph.slice(self.nodes, ..offsets[top_levels])?;
            let of_level = |level: usize| {
                let [first, end] = next_level(level);
                (offsets[level]..first).map(move |_| [level as u32, first, end])
            };
            let levels = graph.upload("levels", &(0..top_levels).flat_map(of_level).collect::<Vec<_>>())?;
            let kernel = append_kernel(graph, "visibility/detail_top", nodes.len(), &[])?;
            dispatch(kernel.bind("levels", levels).bind("level_count", top_levels as u32), nodes)?;
        }
        for (level, &first) in offsets[..offsets.len() - 1].iter().enumerate().skip(top_levels) {
            let [end, next_end] = next_level(level);
            let (levels, nodes) =
                (graph.literal([first, end, next_end]), graph.slice(self.nodes, first..end)?);
            let kernel = append_kernel(graph, "visibility/detail", nodes.len(), &[nodes.erase()])?;
            dispatch(kernel.define("IS_LAST_LEVEL", end == len).bind("levels", levels), nodes)?;
        }
        List::new(graph, list, listed, None)
    }
}
