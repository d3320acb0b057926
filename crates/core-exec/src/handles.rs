//! Small, `Copy`, typed names for a graph's values.

use std::{any::TypeId, fmt, marker::PhantomData};

use bytemuck::Pod;
use gpu_core_graph::{Format, Scalar};

/// "No row", wherever an index is expected.
pub const INVALID: u32 = u32::MAX;

/// The most rows in an operand. Kernels can step a tile past the end without wrapping.
pub const MAX_ROWS: u32 = 0xF000_0000;

/// The largest row, in bytes.
pub const MAX_ROW_BYTES: u32 = 1024;

/// A row or parameter type: any [`Pod`] made of whole 32-bit words.
///
/// `u32`, `i32`, `f32` and their arrays of two to four match the WGSL scalars and vectors, and
/// nothing else. Any other type matches a WGSL type of the same size, laid out by WGSL's rules or
/// with no padding at all.
pub trait Row: Pod {
    /// How the graph describes this type.
    fn format() -> Format {
        fn is_made_of<T: 'static, S: 'static>() -> bool {
            let known =
                [TypeId::of::<S>(), TypeId::of::<[S; 2]>(), TypeId::of::<[S; 3]>(), TypeId::of::<[S; 4]>()];
            known.contains(&TypeId::of::<T>())
        }
        let scalar = (is_made_of::<Self, u32>().then_some(Scalar::U32))
            .or(is_made_of::<Self, i32>().then_some(Scalar::I32))
            .or(is_made_of::<Self, f32>().then_some(Scalar::F32));
        Format { scalar, size_bytes: u32::try_from(size_of::<Self>()).unwrap_or(u32::MAX) }
    }
}

impl<T: Pod> Row for T {}

/// An entry in a graph's operand table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct OperandId {
    pub graph: u32,
    pub index: u32,
}

/// How many rows an operand has: a capacity fixed at compile time, and perhaps a count that is not.
///
/// A count is a per-encode or GPU-resident [`Param`]. Work follows the count. A per-encode count
/// above the capacity is an error; a GPU-resident one is clamped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Len {
    pub(crate) capacity: u32,
    pub(crate) count: Option<OperandId>,
}

impl Len {
    /// `count` rows, and at most `capacity`.
    pub fn counted(count: Param<u32>, capacity: u32) -> Self {
        Self { capacity, count: Some(count.id) }
    }

    /// The most rows there can be.
    pub fn capacity(self) -> u32 {
        self.capacity
    }

    /// The count before clamping, or `None` if the length is fixed.
    pub fn count(self) -> Option<Param<u32>> {
        self.count.map(Param::new)
    }
}

impl From<u32> for Len {
    fn from(capacity: u32) -> Self {
        Self { capacity, count: None }
    }
}

impl<T> From<Rows<T>> for Len {
    fn from(rows: Rows<T>) -> Self {
        rows.len
    }
}

/// The row type of [`Rows`] that is known only when the graph is built.
#[derive(Clone, Copy, Debug)]
pub enum Any {}

/// A column of rows: stored in one view or in chunks, constant, or computed where it is read.
pub struct Rows<T = Any> {
    pub(crate) id: OperandId,
    pub(crate) len: Len,
    pub(crate) format: Format,
    row: PhantomData<fn() -> T>,
}

impl<T> Rows<T> {
    pub(crate) fn new(id: OperandId, len: Len, format: Format) -> Self {
        Self { id, len, format, row: PhantomData }
    }

    /// The capacity and the count.
    pub fn len(self) -> Len {
        self.len
    }

    /// The most rows there can be.
    pub fn capacity(self) -> u32 {
        self.len.capacity
    }

    /// The type of a row.
    pub fn format(self) -> Format {
        self.format
    }

    /// The first `count` of these rows: a bounded list.
    pub fn with_count(self, count: Param<u32>) -> Self {
        Self { len: Len::counted(count, self.len.capacity), ..self }
    }

    /// All rows up to the capacity.
    pub fn without_count(self) -> Self {
        Self { len: self.len.capacity.into(), ..self }
    }

    /// Row 0, as a GPU-resident parameter.
    pub fn first(self) -> Param<T> {
        Param { id: self.id, format: self.format, value: PhantomData }
    }

    /// The same rows, with their type known only to the graph. [`Builder::cast`](crate::Builder::cast) goes back.
    pub fn erase(self) -> Rows {
        self.retype()
    }

    pub(crate) fn retype<U>(self) -> Rows<U> {
        Rows::new(self.id, self.len, self.format)
    }
}

/// One value that all rows see: a literal, a value given at each encoding, or a GPU-resident row.
pub struct Param<T> {
    pub(crate) id: OperandId,
    pub(crate) format: Format,
    value: PhantomData<fn() -> T>,
}

impl<T: Row> Param<T> {
    pub(crate) fn new(id: OperandId) -> Self {
        Self { id, format: T::format(), value: PhantomData }
    }
}

impl<T> Param<T> {
    /// The value as a column of one row.
    pub fn row(self) -> Rows<T> {
        Rows::new(self.id, 1.into(), self.format)
    }
}

/// A WGSL function that a kernel calls, made by [`Map::function`](crate::Map::function).
///
/// `T` is its result.
pub struct Function<T = Any> {
    pub(crate) id: OperandId,
    pub(crate) result: PhantomData<fn() -> T>,
}

/// A texture, or some of its subresources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texture {
    pub(crate) graph: u32,
    pub(crate) index: u32,
}

// Deriving these would ask the same of `T`.
macro_rules! handle_traits {
    ($handle:ident { $($field:ident),* }) => {
        impl<T> Copy for $handle<T> {}

        impl<T> Clone for $handle<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> fmt::Debug for $handle<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($handle))$(.field(stringify!($field), &self.$field))*.finish()
            }
        }
    };
}

handle_traits!(Rows { id, len, format });
handle_traits!(Param { id, format });
handle_traits!(Function { id });
