//! Arrow arrays as columns of a graph, and results as arrays.
//!
//! | Arrow type | Upload | Rows |
//! |---|---|---|
//! | `Int32`, `UInt32`, `Float32`, `Int64`, `UInt64`, `Float64` | [`Column::upload`] | The same type |
//! | `Boolean` | [`Column::upload_booleans`] | A mask |
//! | `Utf8`, `LargeUtf8`, `Utf8View` | [`Column::upload_text`] | Fixed-width keys |
//!
//! Any other type is an error that names it; nothing is cast. For dates and times, upload
//! `PrimitiveArray::reinterpret_cast`. For a dictionary, upload its `keys`.
//!
//! ```
//! # use std::sync::Arc;
//! # use gpu_primitives_table::{*, arrow::{Column, arrow_array::Int32Array}};
//! # let gpu = Context::request_blocking()?;
//! let mut graph = Graph::<()>::new(&gpu, "lookup");
//! let right = Column::<i32>::upload(&mut graph, "right", &[Arc::new(Int32Array::from(vec![None, Some(7)]))])?;
//! let left = Column::<i32>::upload(&mut graph, "left", &[Arc::new(Int32Array::from(vec![Some(7), None]))])?;
//! let table = graph.add(right.index())?;
//! let joined = graph.add(left.join(HashJoin::left_outer, table))?;
//! let matched = right.take(&mut graph, joined.right)?.export(&mut graph)?;
//!
//! let mut plan = graph.compile()?;
//! plan.submit(&())?;
//! assert_eq!(matched.read(&plan)?, Int32Array::from(vec![Some(7), None]));
//! # Ok::<(), Error>(())
//! ```

pub use arrow_array;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray,
    cast::AsArray,
    types::{Float32Type, Float64Type, Int32Type, Int64Type, UInt32Type, UInt64Type},
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, BooleanBufferBuilder, NullBuffer, NullBufferBuilder};
use arrow_schema::DataType;
use gpu_primitives::{BitMask, Builder, Error, Gather, MAX_ROWS, Plan, Result, Row, Rows};

use crate::{HashIndex, HashJoin, HashTable};

/// Each buffer costs a dispatch in every operation, so shorter chunks are joined on the CPU.
const MIN_CHUNK_ROWS: usize = 1 << 18;

/// A row type that an Arrow primitive array holds.
pub trait Native: Row + ArrowNativeType {
    /// That array's type.
    type Arrow: ArrowPrimitiveType<Native = Self>;
}

macro_rules! natives {
    ($($native:ty: $arrow:ty),*) => {$(
        impl Native for $native {
            type Arrow = $arrow;
        }
    )*};
}

natives!(u32: UInt32Type, i32: Int32Type, f32: Float32Type, u64: UInt64Type, i64: Int64Type, f64: Float64Type);

/// Rows that may be null.
#[derive(Clone, Copy, Debug)]
pub struct Column<T> {
    /// The rows. Those that are null hold anything.
    pub values: Rows<T>,
    /// A mask that is false at the nulls, or `None` if there are none.
    pub validity: Option<Rows<u32>>,
}

impl<T> From<Rows<T>> for Column<T> {
    fn from(values: Rows<T>) -> Self {
        Self { values, validity: None }
    }
}

impl<T: Row> Column<T> {
    /// Uploads strings as keys that are equal when the strings are, for joins.
    ///
    /// A key holds a string's bytes, zeros, and its length in the last byte. So a `u64` takes
    /// strings of up to 7 bytes and a `[u32; 4]` up to 15. A longer string is an error.
    pub fn upload_text(graph: &mut Builder, label: &str, chunks: &[ArrayRef]) -> Result<Self> {
        Self::upload_with(graph, label, chunks, |graph| {
            let most = size_of::<T>().saturating_sub(1).min(u8::MAX.into());
            let mut keys = Vec::new();
            for chunk in chunks {
                let texts: Box<dyn Iterator<Item = Option<&str>>> = match chunk.data_type() {
                    DataType::Utf8 => Box::new(chunk.as_string::<i32>().iter()),
                    DataType::LargeUtf8 => Box::new(chunk.as_string::<i64>().iter()),
                    DataType::Utf8View => Box::new(chunk.as_string_view().iter()),
                    other => return Err(mistyped(graph, label, other, &DataType::Utf8)),
                };
                for text in texts.map(Option::unwrap_or_default) {
                    graph.check_limit(
                        label,
                        text.len() as u64,
                        most as u64,
                        "bytes in a string",
                        "use a wider key",
                    )?;
                    let mut key = T::zeroed();
                    if let [bytes @ .., length] = bytemuck::bytes_of_mut(&mut key) {
                        bytes[..text.len()].copy_from_slice(text.as_bytes());
                        *length = text.len() as u8;
                    }
                    keys.push(key);
                }
            }
            graph.upload("values", &keys)
        })
    }

    /// An index of the rows that are not null.
    pub fn index(self) -> HashIndex<T> {
        self.validity.into_iter().fold(HashIndex::new(self.values), HashIndex::validity)
    }

    /// A join of one `kind`, such as [`HashJoin::inner`], in which null keys match nothing.
    pub fn join(self, kind: fn(HashTable<T>, Rows<T>) -> HashJoin<T>, table: HashTable<T>) -> HashJoin<T> {
        self.validity.into_iter().fold(kind(table, self.values), HashJoin::validity)
    }

    /// The rows at `indices`, lazily. An index past the end, such as the `INVALID` of an outer join, gives a null.
    pub fn take(self, graph: &mut Builder, indices: Rows<u32>) -> Result<Self> {
        graph.scope("take", |graph| {
            let valid = graph.literal(1);
            let validity = self.validity.map_or_else(|| graph.constant(valid, self.values), Ok)?;
            let validity = Some(graph.add(Gather::new(validity, indices).lazy())?);
            Ok(Self { values: graph.add(Gather::new(self.values, indices).lazy())?, validity })
        })
    }

    /// Makes the column a result, and returns the one to read.
    pub fn export(self, graph: &mut Builder) -> Result<Self> {
        graph.scope("export", |graph| {
            let lens = self.validity.map(|validity| ("validity", validity.len()));
            let len = graph.common_len([("values", self.values.len())].into_iter().chain(lens))?;
            let values = graph.export(self.values.counted_like(len.unwrap_or(self.values.len())))?;
            Ok(Self { values, validity: self.validity.map(|validity| graph.export(validity)).transpose()? })
        })
    }

    fn upload_with(
        graph: &mut Builder,
        label: &str,
        chunks: &[ArrayRef],
        upload: impl FnOnce(&mut Builder) -> Result<Rows<T>>,
    ) -> Result<Self> {
        let len = chunks.iter().map(|chunk| chunk.len() as u64).sum();
        graph.check_limit(label, len, MAX_ROWS.into(), "rows", "split the work")?;
        graph.scope(label, |graph| {
            let values = upload(graph)?;
            let mut nulls = NullBufferBuilder::new(len as usize);
            for chunk in chunks {
                match chunk.nulls() {
                    Some(own) if own.null_count() > 0 => nulls.append_buffer(own),
                    _ => nulls.append_n_non_nulls(chunk.len()),
                }
            }
            let validity = nulls.finish().map(|nulls| upload_bits(graph, "validity", nulls.inner()));
            Ok(Self { values, validity: validity.transpose()? })
        })
    }

    async fn read_parts<P>(self, plan: &Plan<P>) -> Result<(Vec<T>, Option<NullBuffer>)> {
        let values = plan.read_async(self.values).await?;
        let Some(validity) = self.validity else { return Ok((values, None)) };
        let validity = plan.read_async(validity).await?;
        let is_valid = |row| validity.get(row).is_some_and(|&word| word != 0);
        let nulls = BooleanBuffer::collect_bool(values.len(), is_valid);
        Ok((values, Some(nulls.into())))
    }
}

impl<T: Native> Column<T> {
    /// Uploads `chunks` end to end. Each must be an array of exactly `T`, and may be a slice of one.
    pub fn upload(graph: &mut Builder, label: &str, chunks: &[ArrayRef]) -> Result<Self> {
        Self::upload_with(graph, label, chunks, |graph| {
            let typed = chunks.iter().map(|chunk| {
                let array = chunk.as_primitive_opt::<T::Arrow>().map(|array| &array.values()[..]);
                array.ok_or_else(|| mistyped(graph, label, chunk.data_type(), &T::Arrow::DATA_TYPE))
            });
            let typed = typed.collect::<Result<Vec<_>>>()?;
            let runs = typed.chunk_by(|a, b| a.len().max(b.len()) < MIN_CHUNK_ROWS);
            let parts = runs.map(|run| match run {
                [only] => graph.upload("values", only),
                _ => graph.upload("values", &run.concat()),
            });
            let parts = parts.collect::<Result<Vec<_>>>()?;
            graph.concat(&parts)
        })
    }

    /// An [exported](Self::export) column, as many rows as its count says.
    pub async fn read_async<P>(self, plan: &Plan<P>) -> Result<PrimitiveArray<T::Arrow>> {
        let (values, nulls) = self.read_parts(plan).await?;
        Ok(PrimitiveArray::new(values.into(), nulls))
    }

    /// [`Self::read_async`], blocking.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn read<P>(self, plan: &Plan<P>) -> Result<PrimitiveArray<T::Arrow>> {
        pollster::block_on(self.read_async(plan))
    }
}

impl Column<u32> {
    /// Uploads `Boolean` arrays as a mask. It stays a bit for each row on the device.
    pub fn upload_booleans(graph: &mut Builder, label: &str, chunks: &[ArrayRef]) -> Result<Self> {
        Self::upload_with(graph, label, chunks, |graph| {
            let mut bits = BooleanBufferBuilder::new(0);
            for chunk in chunks {
                let refused = || mistyped(graph, label, chunk.data_type(), &DataType::Boolean);
                bits.append_buffer(chunk.as_boolean_opt().ok_or_else(refused)?.values());
            }
            upload_bits(graph, "values", &bits.finish())
        })
    }

    /// An [exported](Self::export) mask.
    pub async fn read_booleans_async<P>(self, plan: &Plan<P>) -> Result<BooleanArray> {
        let (values, nulls) = self.read_parts(plan).await?;
        Ok(BooleanArray::new(values.into_iter().map(|word| word != 0).collect(), nulls))
    }

    /// [`Self::read_booleans_async`], blocking.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn read_booleans<P>(self, plan: &Plan<P>) -> Result<BooleanArray> {
        pollster::block_on(self.read_booleans_async(plan))
    }
}

fn upload_bits(graph: &mut Builder, label: &str, bits: &BooleanBuffer) -> Result<Rows<u32>> {
    let words = graph.upload(label, &bytemuck::pod_collect_to_vec(&bits.sliced()))?;
    graph.add(BitMask::new(words, bits.len() as u32))
}

fn mistyped(graph: &Builder, label: &str, found: &DataType, wanted: &DataType) -> Error {
    graph.invalid(label, format!("has the Arrow type {found}, not {wanted}; cast it first"))
}
