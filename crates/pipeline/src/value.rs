//! What a port holds in one frame.

use std::{any::Any, sync::Arc};

use crate::{
    ElementType, Error, Mapped, Port, ReadbackRing, Result, TensorType,
    device::{Lease, Pool},
    wgpu,
};

#[derive(Clone)]
pub(crate) enum Value {
    /// With the port type that it has.
    Host(Arc<dyn Any + Send + Sync>, Port),
    Tensor(TensorValue),
}

/// A tensor, in each of the places that it has reached.
#[derive(Clone)]
pub(crate) struct TensorValue {
    pub ty: TensorType,
    pub host: Option<Arc<HostMemory>>,
    pub device: Option<Resident>,
}

/// Lines with no padding, and perhaps spare bytes after the last.
pub(crate) enum HostMemory {
    Words(Lease<Vec<u32>>),
    // The mapping must go before its ring returns to the pool.
    Mapped { bytes: Mapped, _ring: Lease<ReadbackRing> },
}

#[derive(Clone)]
pub(crate) struct Resident {
    pub buffer: wgpu::Buffer,
    pub pitch_bytes: u32,
    /// `None` for the caller's buffer.
    pub _lease: Option<Arc<Lease<wgpu::Buffer>>>,
}

impl HostMemory {
    /// A copy of the lines that lie every `pitch_bytes` of `bytes`.
    pub fn packed(pool: &Pool, bytes: &[u8], ty: TensorType, pitch_bytes: u32) -> Result<Self> {
        let (size_bytes, line_bytes) = (ty.size_bytes()?, ty.line_bytes().max(1) as usize);
        let mut words = pool.host(size_bytes);
        let lines =
            bytemuck::cast_slice_mut::<_, u8>(&mut words)[..size_bytes as usize].chunks_mut(line_bytes);
        lines
            .zip(bytes.chunks(pitch_bytes.max(1) as usize))
            .for_each(|(to, from)| to.copy_from_slice(&from[..line_bytes]));
        Ok(Self::Words(words))
    }
}

impl Resident {
    pub fn leased(lease: Lease<wgpu::Buffer>, pitch_bytes: u32) -> Self {
        Self { buffer: wgpu::Buffer::clone(&lease), pitch_bytes, _lease: Some(Arc::new(lease)) }
    }
}

impl Value {
    pub fn port(&self) -> Port {
        match self {
            Self::Host(_, port) => *port,
            Self::Tensor(tensor) => tensor.ty.into(),
        }
    }

    pub fn tensor(&self) -> Option<&TensorValue> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    pub fn is_on_host(&self) -> bool {
        self.tensor().is_none_or(|tensor| tensor.host.is_some())
    }

    /// `name` is the port's, for errors.
    pub fn host_tensor(&self, name: &str) -> Result<HostTensor<'_>> {
        self.port().check_feeds(name, Port::tensor(), "tensor()")?;
        let found = self.tensor().and_then(TensorValue::on_host);
        found.ok_or_else(|| {
            Error::invalid(name, "stayed on the GPU; use `buffer`, or declare it with `Blueprint::output`")
        })
    }

    pub fn downcast<T: Any + Send + Sync>(&self, name: &str) -> Result<&T> {
        self.port().check_feeds(name, Port::host::<T>(), "value()")?;
        let found = if let Self::Host(value, _) = self { value.downcast_ref() } else { None };
        found.ok_or_else(|| Error::Absent { port: name.into() })
    }
}

impl TensorValue {
    pub fn on_host(&self) -> Option<HostTensor<'_>> {
        let all: &[u8] = match &**self.host.as_ref()? {
            HostMemory::Words(words) => bytemuck::cast_slice(words),
            HostMemory::Mapped { bytes, .. } => bytes,
        };
        Some(HostTensor { ty: self.ty, bytes: all.get(..self.ty.size_bytes().ok()? as usize)? })
    }
}

/// A tensor that the host can read, with no padding. One that came from the GPU lies in mapped memory.
#[derive(Clone, Copy, Debug)]
pub struct HostTensor<'a> {
    /// The element type and the shape.
    pub ty: TensorType,
    /// The elements.
    pub bytes: &'a [u8],
}

impl<'a> HostTensor<'a> {
    /// The elements, in place. `T` must be their type.
    pub fn elements<T: ElementType>(self) -> Result<&'a [T]> {
        Port::from(self.ty).check_feeds("the tensor", Port::of(T::ELEMENT), "elements()")?;
        if self.bytes.is_empty() {
            return Ok(&[]);
        }
        bytemuck::try_cast_slice(self.bytes)
            .map_err(|_| Error::invalid("the tensor", "is misaligned; use `copy_to`"))
    }

    /// Fills `elements`, which must be of the tensor's type and size.
    pub fn copy_to<T: ElementType>(self, elements: &mut [T]) -> Result<()> {
        Port::from(self.ty).check_feeds("the tensor", Port::of(T::ELEMENT), "copy_to()")?;
        if size_of_val(elements) != self.bytes.len() {
            return Err(Error::invalid(
                "the slice",
                format!("has {} elements, which are not {}", elements.len(), self.ty),
            ));
        }
        bytemuck::cast_slice_mut(elements).copy_from_slice(self.bytes);
        Ok(())
    }
}
