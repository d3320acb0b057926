//! Nodes and their uses of resources.

use std::{ops::Range, sync::Arc};

use smallvec::SmallVec;

use crate::{Condition, Cost, Decider, Label, Mark, Operation, ResourceId, TextureView, View};

/// A node of one [`Graph`](crate::Graph).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId {
    pub(crate) graph: u32,
    pub(crate) index: u32,
}

impl NodeId {
    /// Position among the graph's nodes, in declaration order.
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// Where a node records its commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    /// In a compute pass, which neighbouring compute nodes share.
    Compute,
    /// In a render pass of its own.
    Render,
    /// In the bare encoder.
    Copy,
}

/// How a node uses a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Usage {
    /// A shader reads it.
    StorageRead,
    /// A shader writes it, and reads only what it wrote.
    StorageWrite,
    /// A shader reads and writes it.
    StorageReadWrite,
    /// A uniform buffer.
    Uniform,
    /// The source of a copy.
    CopySource,
    /// The destination of a copy or a clear.
    CopyDestination,
    /// The arguments of an indirect command.
    Indirect,
    /// A vertex buffer.
    Vertex,
    /// An index buffer.
    Index,
    /// A sampled texture.
    Sampled,
    /// An attachment that is drawn over: a read and a write.
    Attachment,
    /// An attachment that is cleared first, or resolved into: a write.
    ClearedAttachment,
}

impl Usage {
    /// Whether the node depends on the earlier contents.
    pub fn reads(self) -> bool {
        !matches!(self, Self::StorageWrite | Self::CopyDestination | Self::ClearedAttachment)
    }

    /// Whether the node may change the contents.
    pub fn writes(self) -> bool {
        !self.reads() || matches!(self, Self::StorageReadWrite | Self::Attachment)
    }

    pub(crate) fn suits(self, is_texture: bool) -> bool {
        match self {
            Self::Uniform | Self::Indirect | Self::Vertex | Self::Index => !is_texture,
            Self::Sampled | Self::Attachment | Self::ClearedAttachment => is_texture,
            _ => true,
        }
    }
}

/// A set of [`Usage`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usages {
    bits: u16,
    written: bool,
}

impl Usages {
    /// Whether `usage` is in the set.
    pub fn contains(self, usage: Usage) -> bool {
        self.bits & 1 << usage as u16 != 0
    }

    /// Whether the set is empty.
    pub fn is_empty(self) -> bool {
        self.bits == 0
    }

    /// Whether any usage in the set writes.
    pub fn writes(self) -> bool {
        self.written
    }

    /// The usages in either set.
    pub fn union(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self { bits: self.bits | other.bits, written: self.written || other.written }
    }
}

impl From<Usage> for Usages {
    fn from(usage: Usage) -> Self {
        Self { bits: 1 << usage as u16, written: usage.writes() }
    }
}

/// Part of a resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Region {
    /// Rows of a buffer. Hazards cover their whole [extent](View::extent).
    Buffer(View),
    /// Subresources of a texture.
    Texture(TextureView),
}

impl Region {
    /// The buffer or texture.
    pub fn resource(&self) -> ResourceId {
        match self {
            Self::Buffer(view) => view.buffer,
            Self::Texture(view) => view.texture,
        }
    }

    /// Whether the regions may share a byte or a subresource.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Buffer(a), Self::Buffer(b)) => a.overlaps(b),
            (Self::Texture(a), Self::Texture(b)) => a.overlaps(b),
            _ => false,
        }
    }

    /// Two of `items` whose regions overlap and that `count` together, if there are any.
    ///
    /// It sorts `items` by address, so that many small regions cost little.
    pub fn find_overlap<T>(
        items: &mut [T],
        region: impl Fn(&T) -> Self,
        count: impl Fn(&T, &T) -> bool,
    ) -> Option<(&T, &T)> {
        let bounds = |item: &T| match region(item) {
            Self::Buffer(view) => [view.extent().start, view.extent().end].map(|byte| (view.buffer, byte)),
            Self::Texture(view) => [(view.texture, 0), (view.texture, 1)],
        };
        items.sort_by_key(|item| bounds(item)[0]);
        items.iter().enumerate().find_map(|(position, a)| {
            let mut near = items[position + 1..].iter().take_while(|b| bounds(b)[0] < bounds(a)[1]);
            near.find(|b| count(a, b) && region(a).overlaps(&region(b))).map(|b| (a, b))
        })
    }

    pub(crate) fn for_each_range(&self, mut visit: impl FnMut(Range<u64>)) {
        match self {
            Self::Buffer(view) if view.len == 0 => {}
            Self::Buffer(view) => visit(view.extent()),
            Self::Texture(view) => view.addresses().for_each(visit),
        }
    }
}

impl From<View> for Region {
    fn from(view: View) -> Self {
        Self::Buffer(view)
    }
}

impl From<TextureView> for Region {
    fn from(view: TextureView) -> Self {
        Self::Texture(view)
    }
}

/// One access of a node.
#[derive(Clone, Debug)]
pub struct Use {
    /// What the node calls it.
    pub operand: Label,
    /// What is accessed.
    pub region: Region,
    /// How.
    pub usage: Usage,
}

/// A unit of GPU work.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its name in errors and reports.
    pub label: Label,
    /// Where it records.
    pub kind: NodeKind,
    /// Everything it reads and writes.
    pub uses: SmallVec<[Use; 2]>,
    /// Whether it has effects beyond its uses, and so is never dropped.
    pub has_side_effects: bool,
    /// Whether it only moves data, and so may read what no node has written.
    pub may_read_undefined: bool,
    /// It runs only if all of these hold. Otherwise its outputs stay as they were, and its dependants still run.
    pub conditions: Vec<Condition>,
    /// An estimate of its work.
    pub cost: Option<Cost>,
    /// What it is a part of.
    pub operation: Option<Arc<Operation>>,
    /// A result that can be shown once it has run.
    pub mark: Option<Mark>,
}

impl Node {
    /// A node that uses nothing yet.
    pub fn new(label: impl Into<Label>, kind: NodeKind) -> Self {
        Self {
            label: label.into(),
            kind,
            uses: SmallVec::new(),
            has_side_effects: false,
            may_read_undefined: false,
            conditions: Vec::new(),
            cost: None,
            operation: None,
            mark: None,
        }
    }

    /// Who has the last word on whether it runs, or `None` if it always does.
    pub fn decider(&self) -> Option<Decider> {
        self.conditions.iter().map(|condition| condition.decider).max()
    }

    /// Adds a use.
    pub fn with(mut self, operand: impl Into<Label>, region: impl Into<Region>, usage: Usage) -> Self {
        self.uses.push(Use { operand: operand.into(), region: region.into(), usage });
        self
    }
}
