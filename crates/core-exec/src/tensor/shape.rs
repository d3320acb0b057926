//! What a tensor holds, apart from where.

use std::fmt;

use crate::{Error, Format, Result, Scalar, error::Limit};

/// Shaders hold byte offsets and signed coordinates in 32 bits.
const MAX_BYTES: u64 = 0xF000_0000;
const MAX_SIDE: u64 = 1 << 30;

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// `u8`, stored four to a word.
    U8,
    /// `u32`.
    U32,
    /// `i32`.
    I32,
    /// `f32`.
    F32,
}

impl Element {
    /// Its size.
    pub fn size_bytes(self) -> u32 {
        if self == Self::U8 { 1 } else { 4 }
    }

    /// `u8`, `u32`, `i32` or `f32`.
    pub fn name(self) -> &'static str {
        ["u8", "u32", "i32", "f32"][self as usize]
    }

    /// The type of a word of such elements.
    pub fn format(self) -> Format {
        Format::vector([Scalar::U32, Scalar::U32, Scalar::I32, Scalar::F32][self as usize], 1)
    }

    /// Whether rows of `format` may stand for such elements. `u32` and structs stand for the bits of any.
    pub(super) fn is_in(self, format: Format) -> bool {
        [None, Some(Scalar::U32), self.format().scalar].contains(&format.scalar)
    }
}

/// A Rust type that tensors hold.
pub trait ElementType: bytemuck::Pod {
    /// Its description.
    const ELEMENT: Element;
}

macro_rules! element_types {
    ($($ty:ty: $element:ident),*) => {$(
        impl ElementType for $ty {
            const ELEMENT: Element = Element::$element;
        }
    )*};
}

element_types!(u8: U8, u32: U32, i32: I32, f32: F32);

/// The sides of a tensor, from the outermost to the innermost. It prints as `[height, width, channels]`,
/// after the batch if that is not 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The number of images.
    pub batch: u32,
    /// The lines of each image.
    pub height: u32,
    /// The pixels of each line.
    pub width: u32,
    /// The elements of each pixel. Filters take 1 to 4.
    pub channels: u32,
}

impl Shape {
    /// One image with interleaved channels.
    pub const fn image(width: u32, height: u32, channels: u32) -> Self {
        Self { batch: 1, height, width, channels }
    }

    /// One line of single elements.
    pub const fn vector(len: u32) -> Self {
        Self::image(len, 1, 1)
    }

    /// `batch` of these, each starting on the line after the last.
    pub const fn batch(self, batch: u32) -> Self {
        Self { batch, ..self }
    }

    /// A tensor of this shape.
    pub const fn of(self, element: Element) -> TensorType {
        TensorType { element, shape: self }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let batch = if self.batch == 1 { String::new() } else { format!("{}, ", self.batch) };
        write!(f, "[{batch}{}, {}, {}]", self.height, self.width, self.channels)
    }
}

/// An element type and a shape. A tensor spans at most 3.75 GiB, and a side is at most 2^30.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TensorType {
    /// The type of each element.
    pub element: Element,
    /// The sides.
    pub shape: Shape,
}

impl TensorType {
    /// The size of a line with no padding.
    pub fn line_bytes(self) -> u32 {
        self.shape.width.saturating_mul(self.shape.channels).saturating_mul(self.element.size_bytes())
    }

    /// The lines of all images.
    pub fn lines(self) -> u32 {
        self.shape.batch.saturating_mul(self.shape.height)
    }

    /// The size with no padding, or an error if it is past the limit.
    pub fn size_bytes(self) -> Result<u32> {
        self.span_bytes(self.line_bytes())
    }

    /// The bytes from the first element to the end of the last, with a line every `pitch_bytes`.
    pub fn span_bytes(self, pitch_bytes: u32) -> Result<u32> {
        let limit = |limit, unit, needed| {
            let advice = "split the tensor";
            if needed <= limit {
                Ok(())
            } else {
                Limit { limit, unit, advice }.check("tensor", &self.to_string(), needed)
            }
        };
        let Shape { batch, height, width, channels } = self.shape;
        limit(MAX_SIDE, "along a side", batch.max(height).max(width).max(channels).into())?;
        let (lines, line_bytes) = (u64::from(batch) * u64::from(height), self.line_bytes());
        limit(MAX_SIDE, "lines", lines)?;
        if pitch_bytes < line_bytes
            || (pitch_bytes > line_bytes && !pitch_bytes.is_multiple_of(self.element.size_bytes()))
        {
            let reason =
                format!("is {pitch_bytes} bytes, but {self} needs whole elements and at least {line_bytes}");
            return Err(Error::invalid("tensor", "pitch", reason));
        }
        let span = lines.saturating_sub(1) * u64::from(pitch_bytes) + u64::from(line_bytes);
        limit(MAX_BYTES, "bytes", span)?;
        Ok(if lines == 0 || line_bytes == 0 { 0 } else { span as u32 })
    }

    /// The quads of a line.
    pub fn line_quads(self) -> u32 {
        self.shape.width.div_ceil(4)
    }

    /// The quads of all lines.
    pub fn quads(self) -> u32 {
        self.line_quads().saturating_mul(self.lines())
    }

    /// The size of a quad, or an error if the tensor is too large or has not 1 to 4 channels.
    pub fn quad_words(self) -> Result<u32> {
        self.size_bytes()?;
        if !(1..=4).contains(&self.shape.channels) {
            return Err(Error::invalid("tensor", &self.to_string(), "needs 1 to 4 channels for this"));
        }
        Ok(self.shape.channels * self.element.size_bytes())
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.element.name(), self.shape)
    }
}
