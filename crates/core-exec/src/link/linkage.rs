//! The shape of a linked shader.

use std::{
    hash::{Hash, Hasher},
    ops::Deref,
    sync::Arc,
};

use crate::wgsl::{Interface, Port, PortKind};

/// A position in [`Linkage::terms`].
pub(super) type TermId = usize;

/// A position in the block of constants.
pub(super) type Word = u32;

/// Everything that decides a pipeline.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Linkage {
    pub(super) main: Module,
    pub(super) terms: Vec<Term>,
    pub(super) buffers: Vec<Buffer>,
    pub(super) constant_words: u32,
    /// The binding of the constants in group 0. Without one they are immediates.
    pub(super) constants_binding: Option<u32>,
    /// (group, entry)
    pub layout: Vec<(u32, wgpu::BindGroupLayoutEntry)>,
    pub(super) render: Option<Box<RenderState>>,
    /// Whether each call of a function goes under a condition, as the software adapter of a browser needs.
    pub(super) guards_calls: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct RenderState {
    pub colors: Vec<Option<wgpu::ColorTargetState>>,
    pub depth: Option<wgpu::DepthStencilState>,
    pub primitive: wgpu::PrimitiveState,
    pub samples: u32,
}

/// A shader, and a link for each of its ports.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Module {
    pub interface: Interned,
    pub links: Vec<Link>,
}

impl Module {
    /// The parameters of its function, numbered.
    pub fn arguments(&self) -> impl Iterator<Item = (usize, &Port, &Link)> {
        let ports = self.interface.ports.iter().zip(&self.links);
        ports
            .filter(|(port, _)| port.kind == PortKind::Argument)
            .enumerate()
            .map(|(k, (port, link))| (k, port, link))
    }
}

/// The context keeps one interface for each variant, so its address identifies it.
#[derive(Clone)]
pub(super) struct Interned(pub Arc<Interface>);

impl PartialEq for Interned {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Interned {}

impl Hash for Interned {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl Deref for Interned {
    type Target = Interface;

    fn deref(&self) -> &Interface {
        &self.0
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Link {
    Nothing,
    /// A function's parameter that its caller gives as this many words.
    Open(u32),
    Direct(TermId),
    /// Only `rows` rows from `first` on may be touched. There is no term if there are none.
    Bounded {
        term: Option<TermId>,
        first: Option<Word>,
        rows: Word,
        len: Option<Length>,
    },
    Carry {
        from: Option<TermId>,
        to: Option<TermId>,
    },
    Piece(PieceWords),
}

/// Where a dispatch finds its share of the work.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PieceWords {
    /// The first of: first row, end row, first group, groups, and the piece's number above a flag for the last.
    pub piece: Word,
    /// The first of: the part's start, its end, and the run's number. `None` if the lists have one part.
    pub part: Option<Word>,
    pub total: Length,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Length {
    pub capacity: Word,
    pub count: Option<TermId>,
}

/// Rows of raw words, with a WGSL function to get one, to put one, or both.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Term {
    pub words: u32,
    pub reads: bool,
    pub writes: bool,
    /// It also has functions for four rows at once.
    pub reads_quads: bool,
    pub writes_quads: bool,
    pub kind: TermKind,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum TermKind {
    Nothing,
    Memory(Place),
    Constant(Word),
    RowNumber,
    First(TermId),
    Part { of: TermId, first_row: Option<Word>, first_word: u32 },
    Zip(Vec<TermId>),
    Call { module: Module, result_words: u32, target: Option<TermId> },
}

/// Row `i` starts at element `base + i × stride_words / grain` of a buffer, wrapping.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub buffer: usize,
    pub base: Word,
    pub stride_words: u32,
    /// Each row is moved as whole `vec4`s, though the buffer's elements are narrower.
    pub has_wide_rows: bool,
    /// Each quad is.
    pub has_wide_quads: bool,
}

/// A storage binding that the linker declares, in group 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Buffer {
    pub binding: u32,
    /// The words in an element: 1, 2 or 4.
    pub grain: u32,
    pub is_atomic: bool,
    pub is_writable: bool,
    pub wide: Wide,
}

/// How a buffer of narrow elements is also reached as `vec4`s.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Wide {
    No,
    /// Through this second binding, which starts at the same byte.
    Beside(u32),
    /// Its binding holds `vec4`s, and its elements are their components.
    Instead,
    /// Likewise up to element `cut`. The rest, which ends within a `vec4`, has a binding of scalars.
    Before {
        cut: Word,
        rest_binding: u32,
    },
}
