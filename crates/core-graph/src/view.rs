//! Typed, strided rows of one buffer.

use std::{fmt, ops::Range};

use crate::ResourceId;

/// The type of a row's components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// `u32`
    U32,
    /// `i32`
    I32,
    /// `f32`
    F32,
}

/// The type of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    /// The type of every word, or `None` for a struct, which is known by its size alone.
    pub scalar: Option<Scalar>,
    /// The row's size: a positive multiple of 4.
    pub size_bytes: u32,
}

impl Format {
    /// One `u32`.
    pub const U32: Self = Self::vector(Scalar::U32, 1);

    /// `len` packed components.
    pub const fn vector(scalar: Scalar, len: u32) -> Self {
        Self { scalar: Some(scalar), size_bytes: 4 * len }
    }

    /// A struct of this size.
    pub const fn opaque(size_bytes: u32) -> Self {
        Self { scalar: None, size_bytes }
    }

    /// The row's size in 32-bit words.
    pub const fn words(self) -> u32 {
        self.size_bytes / 4
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scalar = match self.scalar {
            Some(Scalar::U32) => "u32",
            Some(Scalar::I32) => "i32",
            Some(Scalar::F32) => "f32",
            None => return write!(f, "a {}-byte value", self.size_bytes),
        };
        match self.words() {
            1 => f.write_str(scalar),
            len => write!(f, "[{scalar}; {len}]"),
        }
    }
}

/// Evenly spaced rows of one buffer. [`Graph::check_view`](crate::Graph::check_view) validates one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// The buffer.
    pub buffer: ResourceId,
    /// The type of each row.
    pub format: Format,
    /// The number of rows.
    pub len: u32,
    /// Where row 0 starts: a multiple of 4.
    pub offset_bytes: u64,
    /// From one row to the next: a multiple of 4, and at least the row size.
    pub stride_bytes: u32,
}

impl View {
    /// From the first byte of the first row to the last byte of the last.
    pub fn extent(&self) -> Range<u64> {
        let size = match self.len {
            0 => 0,
            len => u64::from(len - 1) * u64::from(self.stride_bytes) + u64::from(self.format.size_bytes),
        };
        self.offset_bytes..self.offset_bytes.saturating_add(size)
    }

    /// Whether the rows have no gaps between them.
    pub fn is_packed(&self) -> bool {
        self.stride_bytes == self.format.size_bytes
    }

    /// Those of `rows` that the view has.
    pub fn slice(&self, rows: Range<u32>) -> Self {
        let end = rows.end.min(self.len);
        let start = rows.start.min(end);
        let skipped = if start < end { u64::from(start) * u64::from(self.stride_bytes) } else { 0 };
        Self { len: end - start, offset_bytes: self.offset_bytes + skipped, ..*self }
    }

    /// Whether the views may share a byte. Interleaved fields of the same records do not.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (a, b) = (self.extent(), other.extent());
        if self.buffer != other.buffer || a.start.max(b.start) >= a.end.min(b.end) {
            return false;
        }
        // A lone row has no stride of its own, so it takes the other view's.
        let stride = match (self.len, other.len) {
            (1, _) => other.stride_bytes,
            (_, 1) => self.stride_bytes,
            _ if self.stride_bytes == other.stride_bytes => self.stride_bytes,
            _ => return true,
        };
        let stride = u64::from(stride.max(1));
        let shift = (b.start % stride + stride - a.start % stride) % stride;
        shift < u64::from(self.format.size_bytes) || shift + u64::from(other.format.size_bytes) > stride
    }
}
