//! How a port touches its operand.

use gpu_core_graph::Usage;

use crate::wgsl::{Accessor, Port, PortKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Access {
    pub reads: bool,
    pub writes: Option<Writes>,
    pub is_atomic: bool,
    pub is_scratch: bool,
    /// The value may steer a barrier, so it must come through a read-only binding.
    pub is_uniform: bool,
    pub reads_quads: bool,
    /// Quads start at the rows that leave this remainder by 4. It is 0 without quads.
    pub phase: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Writes {
    pub reach: Reach,
    pub singly: bool,
    pub quads: bool,
}

/// The rows that one dispatch may write.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// Those of its piece, which no other dispatch of the kernel writes.
    Piece,
    /// One run of a list, the same for every piece.
    Sweep,
    All,
}

impl Access {
    pub const READ: Self = Self {
        reads: true,
        writes: None,
        is_atomic: false,
        is_scratch: false,
        is_uniform: false,
        reads_quads: false,
        phase: 0,
    };
    pub const UNIFORM: Self = Self { is_uniform: true, ..Self::READ };
    pub const WRITE: Self = Self {
        reads: false,
        writes: Some(Writes { reach: Reach::Piece, singly: true, quads: false }),
        ..Self::READ
    };

    /// For a piece that starts at `first_row`.
    pub fn of(port: &Port, first_row: u32) -> Self {
        let reach = match port.kind {
            PortKind::Rows => Reach::Piece,
            PortKind::List => Reach::Sweep,
            _ => Reach::All,
        };
        let (singly, quads) = (port.uses(Accessor::Store), port.uses(Accessor::Store4));
        let access = Self {
            reads: port.reads(),
            writes: port.writes().then_some(Writes { reach, singly, quads }),
            is_atomic: port.kind == PortKind::Atomics,
            is_scratch: port.is_scratch,
            reads_quads: port.uses(Accessor::Load4),
            ..Self::READ
        };
        access.shifted(if reach == Reach::Piece { first_row } else { 0 })
    }

    /// The same access to an operand whose row numbers are larger by `rows`.
    pub fn shifted(self, rows: u32) -> Self {
        Self { phase: if self.has_quads() { (self.phase + rows % 4) % 4 } else { 0 }, ..self }
    }

    /// The access to the `port` of a function whose result is accessed like this.
    pub fn within_call(self, port: &Port) -> Self {
        let own = match port.kind {
            PortKind::Argument if self.reads_quads => {
                Self { reads_quads: true, phase: self.phase, ..Self::READ }
            }
            _ => Self::of(port, 0),
        };
        Self { is_uniform: self.is_uniform, is_scratch: false, ..own }
    }

    pub fn writes_quads(self) -> bool {
        self.writes.is_some_and(|writes| writes.quads)
    }

    pub fn has_quads(self) -> bool {
        self.reads_quads || self.writes_quads()
    }

    pub fn needs_contents(self) -> bool {
        self.reads && !self.is_scratch
    }

    pub fn storage_usage(self) -> Usage {
        match (self.needs_contents(), self.writes) {
            (true, Some(_)) => Usage::StorageReadWrite,
            (false, Some(_)) => Usage::StorageWrite,
            (_, None) => Usage::StorageRead,
        }
    }
}
