//! What a tree is made of, and where it is kept.

use bytemuck::{Pod, Zeroable};
use gpu_core_exec::{Builder, Context, Error, Param, Result, Rows, wgpu};

use crate::List;

/// For a tree whose nodes do not fit.
const UNIT: &str = "bytes in one binding";
const ADVICE: &str = "use fewer leaves or request a larger `max_storage_buffer_binding_size`";

/// A node of a [`BvhTree`]. In a 2D tree, `z` is 0 unless the node is empty.
///
/// An empty node has `f32::MAX` for its minima and `-f32::MAX` for its maxima.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BvhNode {
    /// The least corner.
    pub min: [f32; 3],
    /// The child with the lower leaf slots, or [`INVALID`](crate::INVALID) in a leaf.
    pub left: u32,
    /// The greatest corner.
    pub max: [f32; 3],
    /// The other child, or [`INVALID`](crate::INVALID) in a leaf.
    pub right: u32,
}

/// How a tree groups its leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BvhTopology {
    /// Nearby boxes share a subtree. The same boxes give the same tree at every run.
    #[default]
    Spatial,
    /// Row `j` is leaf slot `j`, and node `i` has children `2i + 1` and `2i + 2`. It needs no sort,
    /// and suits rows that are in a spatial order already. The leaf capacity must be a power of two.
    SourceOrder,
}

impl BvhTopology {
    /// The fewest leaf slots that hold `rows`.
    pub(super) fn leaves_for(self, rows: u32) -> u32 {
        match self {
            Self::Spatial => rows.max(1),
            Self::SourceOrder => rows.min(1 << 31).next_power_of_two(),
        }
    }

    /// Why no such tree has `leaves` slots, if none has.
    pub(super) fn refusal(self, leaves: u32) -> Option<String> {
        match self {
            _ if leaves == 0 => Some("is 0, but a tree has at least one leaf".into()),
            Self::SourceOrder if !leaves.is_power_of_two() => {
                Some(format!("is {leaves}, but a tree in source order needs a power of two"))
            }
            _ => None,
        }
    }

    /// The number of nodes over `leaves` slots, if the device can hold such a tree.
    pub(super) fn check_leaves(self, graph: &Builder, leaves: u32) -> Result<u32> {
        if let Some(reason) = self.refusal(leaves) {
            return Err(graph.invalid("leaf capacity", reason));
        }
        let nodes = 2 * u64::from(leaves) - 1;
        let (needed, limit) = (nodes * size_of::<BvhNode>() as u64, graph.capabilities().max_binding_bytes());
        graph.check_limit("nodes", needed, limit, UNIT, ADVICE).map(|()| nodes as u32)
    }
}

/// A tree of `D` dimensions with `L` leaf slots, in one graph. [`Bvh`](crate::Bvh) builds it.
///
/// To query it from a kernel of your own, bind `nodes` and `ids`, and import `lib/bvh.wgsl`.
#[derive(Clone, Copy, Debug)]
pub struct BvhTree<const D: usize> {
    /// `2L − 1` nodes. The root is node 0, and leaf slot `j` is node `L − 1 + j`. A parent's bounds are
    /// the exact union of its children's.
    pub nodes: Rows<BvhNode>,
    /// The id in each of the `L` slots. Spare slots come last, and hold [`INVALID`](crate::INVALID).
    pub ids: Rows<u32>,
    /// `L` rows that a build leaves for [`BvhRefit`](crate::BvhRefit). Queries do not read them.
    pub shape: Rows<[u32; 3]>,
    /// How many boxes the build was given, which may be more than `L`.
    pub required: Param<u32>,
    /// How its leaves are grouped.
    pub topology: BvhTopology,
}

impl<const D: usize> BvhTree<D> {
    /// Room for a tree that stays from one encoding to the next, for [`Bvh::output`](crate::Bvh::output).
    pub fn persistent(graph: &mut Builder, label: &str, leaves: u32, topology: BvhTopology) -> Result<Self> {
        graph.scope(label, |graph| {
            let nodes = topology.check_leaves(graph, leaves)?;
            Ok(Self {
                nodes: graph.persistent("nodes", nodes)?,
                ids: graph.persistent("ids", leaves)?,
                shape: graph.persistent("shape", leaves)?,
                required: graph.persistent("required", 1)?.first(),
                topology,
            })
        })
    }

    /// The ids of the stored boxes in slot order, with their count and whether any were left out.
    pub fn leaves(&self, graph: &mut Builder) -> Result<List<u32>> {
        List::new(graph, self.ids, self.required, None)
    }

    /// The number of leaf slots, if the parts agree on it.
    pub(super) fn check(&self, graph: &Builder) -> Result<u32> {
        let leaves = self.ids.capacity();
        let nodes = self.topology.check_leaves(graph, leaves)?;
        for (name, len, expected) in [
            ("nodes", self.nodes.len(), nodes),
            ("ids", self.ids.len(), leaves),
            ("shape", self.shape.len(), leaves),
        ] {
            if len != expected.into() {
                let reason = format!("must have exactly {expected} rows and no count, for {leaves} leaves");
                return Err(graph.invalid(name, reason));
            }
        }
        Ok(leaves)
    }
}

/// A tree in buffers of its own, so that one graph can build it and others refit and query it.
#[derive(Clone, Debug)]
pub struct BvhBuffers<const D: usize> {
    /// [`BvhTree::nodes`].
    pub nodes: wgpu::Buffer,
    /// [`BvhTree::ids`].
    pub ids: wgpu::Buffer,
    shape: wgpu::Buffer,
    required: wgpu::Buffer,
    topology: BvhTopology,
}

impl<const D: usize> BvhBuffers<D> {
    /// Room for a tree of `leaves` slots. Build into it with [`Bvh::output`](crate::Bvh::output).
    pub fn new(context: &Context, label: &str, leaves: u32, topology: BvhTopology) -> Result<Self> {
        if let Some(reason) = topology.refusal(leaves) {
            return Err(Error::Invalid { node: label.into(), operand: "leaf capacity".into(), reason });
        }
        let needed = (2 * u64::from(leaves) - 1) * size_of::<BvhNode>() as u64;
        let limit = context.capabilities().max_binding_bytes();
        if needed > limit {
            let (node, operand) = (label.into(), "nodes".into());
            return Err(Error::Limit { node, operand, needed, limit, unit: UNIT, advice: ADVICE });
        }
        Ok(Self {
            nodes: context.zeroed::<BvhNode>(&format!("{label}/nodes"), 2 * leaves - 1)?,
            ids: context.zeroed::<u32>(&format!("{label}/ids"), leaves)?,
            shape: context.zeroed::<[u32; 3]>(&format!("{label}/shape"), leaves)?,
            required: context.zeroed::<u32>(&format!("{label}/required"), 1)?,
            topology,
        })
    }

    /// The tree in `graph`.
    pub fn import(&self, graph: &mut Builder, label: &str) -> Result<BvhTree<D>> {
        graph.scope(label, |graph| {
            Ok(BvhTree {
                nodes: graph.import("nodes", &self.nodes)?,
                ids: graph.import("ids", &self.ids)?,
                shape: graph.import("shape", &self.shape)?,
                required: graph.import("required", &self.required)?.first(),
                topology: self.topology,
            })
        })
    }
}
