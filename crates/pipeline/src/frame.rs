//! What goes into a pipeline.

use std::{any::Any, fmt, sync::Arc};

use wgpu::{TextureFormat, TextureUsages, WriteOnly};

use crate::{Element, ElementType, Error, Port, Result, Shape, TensorType, wgpu};

/// A frame's stream, and its number there. Numbers start at 0, and a dropped frame keeps its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FrameId {
    /// The stream that it was sent on, or merged into.
    pub stream: u32,
    /// Its place in that stream.
    pub number: u64,
}

impl fmt::Display for FrameId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "frame {} of stream {}", self.number, self.stream)
    }
}

/// A value for each input of a pipeline. Sending it copies host memory, so it can be reused at once.
#[derive(Clone, Default)]
pub struct Frame<'a> {
    pub(crate) stream: u32,
    pub(crate) inputs: Vec<(&'a str, Input<'a>)>,
    pub(crate) destinations: Vec<(&'a str, Destination)>,
}

impl<'a> Frame<'a> {
    /// A frame of stream 0, with no inputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts it on another stream. A stream opens with its first frame.
    pub fn stream(self, stream: u32) -> Self {
        Self { stream, ..self }
    }

    /// Gives the input called `name` its value.
    pub fn with(mut self, name: &'a str, input: Input<'a>) -> Self {
        self.inputs.push((name, input));
        self
    }

    /// Has the [GPU output](crate::Blueprint::gpu_output) called `name` written to the caller's buffer or texture.
    pub fn writing(mut self, name: &'a str, destination: impl Into<Destination>) -> Self {
        self.destinations.push((name, destination.into()));
        self
    }
}

/// The caller's GPU memory for an output.
#[derive(Clone, Debug)]
pub enum Destination {
    /// A `STORAGE` buffer, written from its start with no padding between lines. The spare bytes of
    /// the last word are unspecified.
    Buffer(wgpu::Buffer),
    /// A `COPY_DST` texture of the result's type; see [`Input::texture`].
    Texture(wgpu::Texture),
}

impl From<&wgpu::Buffer> for Destination {
    fn from(buffer: &wgpu::Buffer) -> Self {
        Self::Buffer(buffer.clone())
    }
}

impl From<&wgpu::Texture> for Destination {
    fn from(texture: &wgpu::Texture) -> Self {
        Self::Texture(texture.clone())
    }
}

/// The value of one input in one frame.
#[derive(Clone)]
pub struct Input<'a> {
    pub(crate) source: Source<'a>,
    pub(crate) pitch_bytes: Option<u32>,
}

#[derive(Clone)]
pub(crate) enum Source<'a> {
    Bytes(Bytes<'a>, TensorType),
    Fill(&'a dyn Fn(WriteOnly<'_, [u8]>), TensorType),
    Buffer(wgpu::Buffer, TensorType),
    Texture(wgpu::Texture),
    Host(Arc<dyn Any + Send + Sync>, Port),
}

#[derive(Clone)]
pub(crate) enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Shared(Arc<dyn AsRef<[u8]> + Send + Sync>),
}

impl Bytes<'_> {
    pub fn get(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Shared(owner) => (**owner).as_ref(),
        }
    }
}

impl<'a> Input<'a> {
    fn of(source: Source<'a>) -> Self {
        Self { source, pitch_bytes: None }
    }

    /// A tensor in a host slice.
    pub fn elements<T: ElementType>(elements: &'a [T], shape: Shape) -> Self {
        Self::of(Source::Bytes(Bytes::Borrowed(bytemuck::cast_slice(elements)), shape.of(T::ELEMENT)))
    }

    /// A tensor in bytes that the frame owns, such as a `Vec<u8>` from a decoder.
    pub fn owned(bytes: impl AsRef<[u8]> + Send + Sync + 'static, ty: TensorType) -> Self {
        Self::of(Source::Bytes(Bytes::Shared(Arc::new(bytes)), ty))
    }

    /// A tensor that `fill` writes straight into mapped memory while the frame is sent, which saves a
    /// copy. Bytes that it leaves alone hold those of an earlier frame.
    pub fn fill(ty: TensorType, fill: &'a dyn Fn(WriteOnly<'_, [u8]>)) -> Self {
        Self::of(Source::Fill(fill, ty))
    }

    /// A tensor at the start of a `STORAGE` buffer, which must not change until the frame's result is ready.
    ///
    /// A stage that merges this very input reads it for as long as it holds the frame, which may be longer.
    pub fn buffer(buffer: &wgpu::Buffer, ty: TensorType) -> Self {
        Self::of(Source::Buffer(buffer.clone(), ty))
    }

    /// Mip 0 of a `COPY_SRC` texture as it is when the frame is sent, with its layers as the batch.
    ///
    /// Formats of 1, 2 or 4 channels of 8 bits give `u8` in memory order, and those of 32 bits their own type.
    pub fn texture(texture: &wgpu::Texture) -> Self {
        Self::of(Source::Texture(texture.clone()))
    }

    /// A host value, for a [`Port::host`].
    pub fn value<T: Any + Send + Sync>(value: T) -> Self {
        Self::of(Source::Host(Arc::new(value), Port::host::<T>()))
    }

    /// Says that the lines of a slice or a buffer start every `pitch_bytes`.
    pub fn pitch(self, pitch_bytes: u32) -> Self {
        Self { pitch_bytes: Some(pitch_bytes), ..self }
    }
}

/// The tensor that `texture`, bound to `name`, holds.
pub(crate) fn texture_type(name: &str, texture: &wgpu::Texture, usage: TextureUsages) -> Result<TensorType> {
    use TextureFormat::*;
    let format = texture.format();
    let element = match format.remove_srgb_suffix() {
        R8Unorm | R8Uint | Rg8Unorm | Rg8Uint | Rgba8Unorm | Rgba8Uint | Bgra8Unorm => Element::U8,
        R32Uint | Rg32Uint | Rgba32Uint => Element::U32,
        R32Sint | Rg32Sint | Rgba32Sint => Element::I32,
        R32Float | Rg32Float | Rgba32Float => Element::F32,
        _ => {
            return Err(Error::invalid(
                name,
                format!("is a {format:?} texture, whose texels are not of u8, u32, i32 or f32"),
            ));
        }
    };
    if !texture.usage().contains(usage) || texture.sample_count() > 1 {
        return Err(Error::invalid(name, format!("needs a texture with one sample and {usage:?}")));
    }
    let shape = Shape::image(texture.width(), texture.height(), format.components().into());
    Ok(shape.batch(texture.depth_or_array_layers()).of(element))
}

/// The pitch of a tensor that is copied to or from a texture.
pub(crate) fn texture_pitch(ty: TensorType) -> u32 {
    ty.line_bytes().next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)
}

/// A tensor of type `ty` in `buffer`, as one end of a texture copy.
pub(crate) fn texels(buffer: &wgpu::Buffer, ty: TensorType) -> wgpu::TexelCopyBufferInfo<'_> {
    let (bytes_per_row, rows_per_image) = (Some(texture_pitch(ty)), Some(ty.shape.height));
    wgpu::TexelCopyBufferInfo {
        buffer,
        layout: wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row, rows_per_image },
    }
}
