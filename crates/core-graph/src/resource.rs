//! Logical buffers and textures.

use std::ops::Range;

use crate::Label;

/// A buffer or texture of one [`Graph`](crate::Graph).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceId {
    pub(crate) graph: u32,
    pub(crate) index: u32,
}

impl ResourceId {
    /// Position among the graph's resources, in declaration order.
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// Who owns a resource, and how long its contents last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// The caller's. Writes to it are results.
    Imported,
    /// Undefined until written in each run, and may share memory with other transients.
    Transient,
    /// Undefined until written in each run, with memory of its own. Writes to it are results.
    Exported,
    /// The caller's, but undefined until written in each run, which must write all of it. Writes to it are results.
    Supplied,
    /// Keeps its contents between runs. Writes to it are results.
    Persistent,
    /// Keeps its contents between runs, as a node's bookkeeping. Writes to it are not results.
    Workspace,
}

impl Storage {
    /// Whether a write keeps its node in the schedule even if no node reads it.
    pub fn is_result(self) -> bool {
        matches!(self, Self::Imported | Self::Exported | Self::Supplied | Self::Persistent)
    }

    /// Whether the memory is the caller's.
    pub fn is_borrowed(self) -> bool {
        matches!(self, Self::Imported | Self::Supplied)
    }

    /// Whether the contents may be read before any node writes them.
    pub fn is_initialized(self) -> bool {
        matches!(self, Self::Imported | Self::Persistent | Self::Workspace)
    }
}

/// What scheduling needs to know of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureShape {
    /// Number of mip levels.
    pub mips: u32,
    /// Number of array layers.
    pub layers: u32,
    /// Stands for the rest of the descriptor. Textures share memory only when their shapes match.
    pub class: u64,
}

/// A logical buffer or texture.
#[derive(Clone, Debug)]
pub struct Resource {
    /// Its name in errors and reports.
    pub label: Label,
    /// Its owner and lifetime.
    pub storage: Storage,
    /// Its size; the smallest acceptable one for an imported buffer.
    pub size_bytes: u64,
    /// `None` for a buffer.
    pub texture: Option<TextureShape>,
}

/// The planes of a texture that a view covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Aspect {
    /// Colour, or both depth and stencil.
    #[default]
    All,
    /// Depth alone.
    Depth,
    /// Stencil alone.
    Stencil,
}

impl Aspect {
    fn planes(self) -> Range<u32> {
        match self {
            Self::All => 0..2,
            Self::Depth => 0..1,
            Self::Stencil => 1..2,
        }
    }
}

/// Some subresources of a texture.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TextureView {
    /// The texture.
    pub texture: ResourceId,
    /// The planes covered.
    pub aspect: Aspect,
    /// The mip levels covered.
    pub mips: Range<u32>,
    /// The array layers covered.
    pub layers: Range<u32>,
}

impl TextureView {
    /// Whether the views share a subresource.
    pub fn overlaps(&self, other: &Self) -> bool {
        let meet = |a: &Range<u32>, b: &Range<u32>| a.start.max(b.start) < a.end.min(b.end);
        self.texture == other.texture
            && meet(&self.aspect.planes(), &other.aspect.planes())
            && meet(&self.mips, &other.mips)
            && meet(&self.layers, &other.layers)
    }

    /// The subresources as runs of addresses, so that hazards treat them like bytes.
    pub(crate) fn addresses(&self) -> impl Iterator<Item = Range<u64>> + '_ {
        self.aspect.planes().flat_map(move |plane| {
            self.mips.clone().map(move |mip| {
                let base = (u64::from(mip) * 2 + u64::from(plane)) << 32;
                base + u64::from(self.layers.start)..base + u64::from(self.layers.end)
            })
        })
    }

    /// Names the subresource at one of [`Self::addresses`].
    pub(crate) fn describe(address: u64) -> String {
        format!("mip {}, layer {}", address >> 33, address as u32)
    }
}
