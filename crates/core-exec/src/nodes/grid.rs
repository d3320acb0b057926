//! Cutting work into pieces that each fit one set of bindings and one dispatch.

use std::ops::Range;

use smallvec::SmallVec;

use crate::{Builder, Len, Result, Rows, operand::Argument};

/// With a count, workgroups past it start only to leave. This many fill a large GPU, and leave in about 2 µs.
/// On an H200, 512 saved at most 1.5 µs at 1% of 2^24 rows, and made a map of all of them 12% slower.
const MAX_COUNTED_GROUPS: u32 = 2048;

/// Slices of one kernel may each depend on all those of another, so their number is bounded.
const MAX_SLICES: u32 = 1024;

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
    /// Cuts the work that `declare` adds into slices of at most `max_rows`, so that no node breaks a [`Budget`](crate::Budget).
    ///
    /// Slices are the [pieces](crate#tiles-and-pieces) that chunks make, so results are the same as for
    /// chunked operands. A slice is a whole number of tiles, at least one, and grows if a kernel would
    /// have more than 1,024. The innermost call wins, and `u32::MAX` turns slicing off.
    pub fn sliced<T>(&mut self, max_rows: u32, declare: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if max_rows == 0 {
            return Err(self.invalid("max_rows", "is 0, but a slice needs at least one row"));
        }
        let outer = std::mem::replace(&mut self.slice_rows, Some(max_rows).filter(|&rows| rows < u32::MAX));
        let result = self.transaction(declare);
        self.slice_rows = outer;
        result
    }

    /// The most rows that one node should take, within [`Self::sliced`].
    pub fn slice_rows(&self) -> Option<u32> {
        self.slice_rows
    }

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
        // A lazy operand may be stored between now and the last kernel that takes this grid.
        Ok(self.cut(len, tile_rows.max(1), max_groups, self.storable_rows(operands), &arguments))
    }

    pub(super) fn cut(
        &self,
        len: Len,
        tile_rows: u32,
        max_groups: u32,
        max_rows: u32,
        arguments: &[Argument],
    ) -> Grid {
        let mut most = max_groups.min(self.capabilities().limits.max_compute_workgroups_per_dimension);
        if len.count.is_some() {
            most = most.min(MAX_COUNTED_GROUPS);
        }
        let mut grid = Grid { len, tile_rows, pieces: SmallVec::new() };
        let slice_rows = self.slice_rows.map_or(u32::MAX, |rows| {
            let fewest_tiles = len.capacity.div_ceil(tile_rows).div_ceil(MAX_SLICES).max(1);
            (rows / tile_rows).max(fewest_tiles).saturating_mul(tile_rows)
        });
        let mut start = 0;
        while start < len.capacity || grid.pieces.is_empty() {
            let end = self.arguments_reach(arguments, start).max(start + 1).min(len.capacity);
            let end = end.min(start.saturating_add(slice_rows.min(max_rows)));
            let groups = (end - start).div_ceil(tile_rows).min(most).max(1);
            grid.pieces.push((start..end, grid.groups()..grid.groups() + groups));
            start = end;
        }
        grid
    }
}
