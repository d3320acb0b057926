//! Cutting work into pieces that each fit one set of bindings and one dispatch.

use std::ops::Range;

use smallvec::SmallVec;

use crate::{Builder, Len, Result, Rows, operand::Argument};

/// With a count, workgroups past it start only to leave. This many fill a large GPU, and leave in about 2 µs.
const MAX_COUNTED_GROUPS: u32 = 2048;

/// How some rows are dealt to dispatches and workgroups.
///
/// A kernel makes its own. Kernels that must agree, such as one that leaves a value for each
/// workgroup and one that picks it up, share one from [`Builder::grid`].
#[derive(Clone, Debug)]
pub struct Grid {
    pub(super) len: Len,
    pub(super) tile_rows: u32,
    /// (rows, workgroups), numbered through. There is always a piece, and each has a workgroup.
    pub(super) pieces: SmallVec<[(Range<u32>, Range<u32>); 1]>,
}

impl Grid {
    /// The workgroups of all pieces.
    pub fn groups(&self) -> u32 {
        self.pieces.last().map_or(0, |(_, groups)| groups.end)
    }

    /// The number of dispatches.
    pub fn pieces(&self) -> usize {
        self.pieces.len()
    }

    /// The tiles in the largest piece.
    pub fn most_tiles(&self) -> u32 {
        self.pieces
            .iter()
            .map(|(rows, _)| (rows.end - rows.start).div_ceil(self.tile_rows))
            .max()
            .unwrap_or(0)
    }
}

impl Builder {
    /// Cuts `len` rows wherever one of the row-aligned `operands` needs it.
    ///
    /// Each piece gets a workgroup for every `tile_rows`, up to `max_groups`.
    pub fn grid(
        &self,
        len: impl Into<Len>,
        tile_rows: u32,
        max_groups: u32,
        operands: &[Rows],
    ) -> Result<Grid> {
        let len = len.into();
        self.check_len("grid", len)?;
        for &rows in operands {
            self.check_room(&self.known_rows(rows)?.label, rows.len, len.capacity)?;
        }
        let arguments: Vec<_> = operands.iter().map(|&rows| Argument::Aligned(rows)).collect();
        Ok(self.cut(len, tile_rows.max(1), max_groups, &arguments))
    }

    pub(super) fn cut(&self, len: Len, tile_rows: u32, max_groups: u32, arguments: &[Argument]) -> Grid {
        let mut most = max_groups.min(self.capabilities().limits.max_compute_workgroups_per_dimension);
        if len.count.is_some() {
            most = most.min(MAX_COUNTED_GROUPS);
        }
        let mut grid = Grid { len, tile_rows, pieces: SmallVec::new() };
        let mut start = 0;
        while start < len.capacity || grid.pieces.is_empty() {
            let end = self.arguments_reach(arguments, start).max(start + 1).min(len.capacity);
            let groups = (end - start).div_ceil(tile_rows).min(most).max(1);
            grid.pieces.push((start..end, grid.groups()..grid.groups() + groups));
            start = end;
        }
        grid
    }
}
