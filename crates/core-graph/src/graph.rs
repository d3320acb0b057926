//! Declaring resources and nodes.

use std::sync::atomic::{AtomicU32, Ordering};

use smallvec::SmallVec;

use crate::{
    Aspect, Cost, Error, Format, Label, Node, NodeId, Region, Resource, ResourceId, Storage, TextureShape,
    TextureView, Use, View,
};

/// Bounds the subresources of a texture, and is past what any `u32` extent can have.
const MAX_MIPS: u32 = 32;

/// Resources and nodes, in declaration order. A call that fails changes nothing.
#[derive(Debug)]
pub struct Graph {
    id: u32,
    pub(crate) resources: Vec<Resource>,
    pub(crate) nodes: Vec<Node>,
    /// (predecessor, node)
    pub(crate) explicit: Vec<(NodeId, NodeId)>,
    /// Each resource whose storage was changed, and what that was before.
    exports: Vec<(usize, Storage)>,
}

/// A state that [`Graph::rewind`] can return to.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    resources: usize,
    nodes: usize,
    explicit: usize,
    exports: usize,
}

impl Default for Graph {
    fn default() -> Self {
        Self::new()
    }
}

impl Graph {
    /// An empty graph.
    pub fn new() -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, resources: Vec::new(), nodes: Vec::new(), explicit: Vec::new(), exports: Vec::new() }
    }

    /// Tells this graph from the others in the process.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// Declares a buffer.
    pub fn add_buffer(
        &mut self,
        label: impl Into<Label>,
        storage: Storage,
        size_bytes: u64,
    ) -> Result<ResourceId, Error> {
        let label = label.into();
        if size_bytes > 1 << 48 {
            let reason = format!("{size_bytes} bytes is more than the limit of 2^48");
            return Err(Error::InvalidResource { resource: label, reason });
        }
        Ok(self.push(Resource { label, storage, size_bytes, texture: None }))
    }

    /// Declares a texture, and returns the view of all of it.
    pub fn add_texture(
        &mut self,
        label: impl Into<Label>,
        storage: Storage,
        shape: TextureShape,
        size_bytes: u64,
    ) -> Result<TextureView, Error> {
        let label = label.into();
        let TextureShape { mips, layers, .. } = shape;
        if !(1..=MAX_MIPS).contains(&mips) || layers == 0 {
            let reason =
                format!("it has {mips} mips and {layers} layers, but needs 1 to {MAX_MIPS} mips and a layer");
            return Err(Error::InvalidResource { resource: label, reason });
        }
        let texture = self.push(Resource { label, storage, size_bytes, texture: Some(shape) });
        Ok(TextureView { texture, aspect: Aspect::All, mips: 0..mips, layers: 0..layers })
    }

    fn push(&mut self, resource: Resource) -> ResourceId {
        self.resources.push(resource);
        self.resource_id(self.resources.len() - 1)
    }

    /// Makes a transient [`Storage::Exported`]. Other resources have memory of their own already.
    pub fn export(&mut self, resource: ResourceId) -> Result<(), Error> {
        if self.resource(resource)?.storage == Storage::Transient {
            self.change_storage(resource, Storage::Exported);
        }
        Ok(())
    }

    /// Makes a transient or exported resource [`Storage::Supplied`], and returns whether it was one.
    pub fn supply(&mut self, resource: ResourceId) -> Result<bool, Error> {
        let is_own = matches!(self.resource(resource)?.storage, Storage::Transient | Storage::Exported);
        if is_own {
            self.change_storage(resource, Storage::Supplied);
        }
        Ok(is_own)
    }

    fn change_storage(&mut self, resource: ResourceId, storage: Storage) {
        let before = std::mem::replace(&mut self.resources[resource.index()].storage, storage);
        self.exports.push((resource.index(), before));
    }

    /// The first `len` packed rows of `buffer`.
    pub fn view(&self, buffer: ResourceId, format: Format, len: u32) -> Result<View, Error> {
        self.check_view(View { buffer, format, len, offset_bytes: 0, stride_bytes: format.size_bytes })
    }

    /// Returns `view` if it is made of whole words and fits its buffer.
    pub fn check_view(&self, view: View) -> Result<View, Error> {
        let resource = self.resource(view.buffer)?;
        let View { offset_bytes, stride_bytes, .. } = view;
        let row_bytes = view.format.size_bytes;
        let reason = if resource.texture.is_some() {
            "it is a texture, not a buffer".to_owned()
        } else if row_bytes == 0 || !row_bytes.is_multiple_of(4) {
            format!("rows of {row_bytes} bytes are not whole 32-bit words; pack or pad them")
        } else if offset_bytes % 4 != 0 || stride_bytes % 4 != 0 {
            format!("offset {offset_bytes} and stride {stride_bytes} must be multiples of 4")
        } else if stride_bytes < row_bytes {
            format!("stride {stride_bytes} is less than the row size {row_bytes}")
        } else if view.extent().end > resource.size_bytes {
            format!(
                "{} rows take bytes {:?}, but the buffer has {}",
                view.len,
                view.extent(),
                resource.size_bytes
            )
        } else {
            return Ok(view);
        };
        Err(Error::InvalidView { resource: resource.label.clone(), reason })
    }

    /// Checks that `view` is a non-empty part of its texture.
    pub fn check_texture_view(&self, view: &TextureView) -> Result<(), Error> {
        let resource = self.resource(view.texture)?;
        let TextureView { mips, layers, .. } = view;
        let reason = match resource.texture {
            None => "it is a buffer, not a texture".to_owned(),
            Some(shape)
                if mips.is_empty()
                    || layers.is_empty()
                    || mips.end > shape.mips
                    || layers.end > shape.layers =>
            {
                format!(
                    "mips {mips:?} and layers {layers:?} are not a non-empty part of its {} mips and {} layers",
                    shape.mips, shape.layers
                )
            }
            Some(_) => return Ok(()),
        };
        Err(Error::InvalidView { resource: resource.label.clone(), reason })
    }

    /// Appends a node. None of its writes may overlap another of its uses.
    pub fn add_node(&mut self, node: Node) -> Result<NodeId, Error> {
        for used in &node.uses {
            let foreign = |_| Error::ForeignHandle { user: node.label.clone() };
            let resource = self.resource(used.region.resource()).map_err(foreign)?;
            match &used.region {
                Region::Buffer(view) => self.check_view(*view).map(drop)?,
                Region::Texture(view) => self.check_texture_view(view)?,
            }
            if !used.usage.suits(resource.texture.is_some()) {
                return Err(Error::WrongUsage {
                    node: node.label,
                    resource: resource.label.clone(),
                    usage: used.usage,
                });
            }
        }
        let mut uses: SmallVec<[_; 8]> = node.uses.iter().enumerate().collect();
        let either_writes = |a: &(_, &Use), b: &(_, &Use)| a.1.usage.writes() || b.1.usage.writes();
        if let Some((a, b)) = Region::find_overlap(&mut uses, |(_, used)| used.region.clone(), either_writes)
        {
            let [(_, other), (_, written)] =
                if (a.1.usage.writes(), a.0) < (b.1.usage.writes(), b.0) { [a, b] } else { [b, a] };
            return Err(Error::Overlap {
                node: node.label.clone(),
                resource: self.resource(written.region.resource())?.label.clone(),
                written: written.operand.clone(),
                other: other.operand.clone(),
            });
        }
        drop(uses);
        self.nodes.push(node);
        Ok(self.node_id(self.nodes.len() - 1))
    }

    /// Runs `predecessor` before `node`, whichever was declared first. A predecessor is never dropped.
    pub fn add_dependency(&mut self, predecessor: NodeId, node: NodeId) -> Result<(), Error> {
        let user = self.node(node)?.label.clone();
        self.node(predecessor).map_err(|_| Error::ForeignHandle { user })?;
        self.explicit.push((predecessor, node));
        Ok(())
    }

    /// Replaces the estimate of `node`.
    pub fn set_cost(&mut self, node: NodeId, cost: Cost) -> Result<(), Error> {
        self.node(node)?;
        self.nodes[node.index()].cost = Some(cost);
        Ok(())
    }

    /// Looks up a resource.
    pub fn resource(&self, id: ResourceId) -> Result<&Resource, Error> {
        self.look_up(id.graph, self.resources.get(id.index()))
    }

    /// Looks up a node.
    pub fn node(&self, id: NodeId) -> Result<&Node, Error> {
        self.look_up(id.graph, self.nodes.get(id.index()))
    }

    fn look_up<T>(&self, graph: u32, found: Option<T>) -> Result<T, Error> {
        found.filter(|_| graph == self.id).ok_or_else(|| Error::ForeignHandle { user: "graph".into() })
    }

    /// Every resource, by [`ResourceId::index`].
    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    /// The id of every resource, in declaration order.
    pub fn resource_ids(&self) -> impl Iterator<Item = ResourceId> + '_ {
        (0..self.resources.len()).map(|index| self.resource_id(index))
    }

    /// Every node, by [`NodeId::index`].
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The id of every node, in declaration order.
    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> + Clone + '_ {
        (0..self.nodes.len()).map(|index| self.node_id(index))
    }

    /// The nodes declared since `checkpoint`.
    pub fn nodes_since(&self, checkpoint: Checkpoint) -> impl Iterator<Item = NodeId> + '_ {
        (checkpoint.nodes..self.nodes.len()).map(|index| self.node_id(index))
    }

    /// The present state.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            resources: self.resources.len(),
            nodes: self.nodes.len(),
            explicit: self.explicit.len(),
            exports: self.exports.len(),
        }
    }

    /// Forgets what was declared since `checkpoint`. Handles made since then must not be used again.
    pub fn rewind(&mut self, checkpoint: Checkpoint) {
        for (resource, before) in self.exports.drain(checkpoint.exports.min(self.exports.len())..).rev() {
            self.resources[resource].storage = before;
        }
        self.resources.truncate(checkpoint.resources);
        self.nodes.truncate(checkpoint.nodes);
        self.explicit.truncate(checkpoint.explicit);
    }

    pub(crate) fn node_id(&self, index: usize) -> NodeId {
        NodeId { graph: self.id, index: index as u32 }
    }

    pub(crate) fn resource_id(&self, index: usize) -> ResourceId {
        ResourceId { graph: self.id, index: index as u32 }
    }
}
