//! What a raw node's callbacks are given.

use gpu_core_graph::{Aspect, Node, Region, ResourceId, TextureView, View};

use super::{
    Frozen,
    memory::{Memory, Selection},
};
use crate::{
    Context, Error, Param, Result, Row, Rows, Texture,
    declare::Physical,
    operand::{Operand, Source},
};

/// Where some rows lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BufferRange {
    /// The buffer.
    pub buffer: wgpu::Buffer,
    /// Where row 0 starts. It is 0 for a whole transient or import.
    pub offset_bytes: u64,
    /// From the first byte of the first row to the last byte of the last.
    pub size_bytes: u64,
    /// From one row to the next.
    pub stride_bytes: u32,
}

impl BufferRange {
    pub(super) fn new(buffer: &wgpu::Buffer, view: View) -> Self {
        let extent = view.extent();
        Self {
            buffer: buffer.clone(),
            offset_bytes: extent.start,
            size_bytes: extent.end - extent.start,
            stride_bytes: view.stride_bytes,
        }
    }

    /// The range as a bind group's entry. wgpu needs it to be aligned, and not empty.
    pub fn binding(&self) -> wgpu::BindingResource<'_> {
        let size = wgpu::BufferSize::new(self.size_bytes);
        wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &self.buffer,
            offset: self.offset_bytes,
            size,
        })
    }
}

/// The wgpu objects behind the uses that a [raw node](crate::Raw) declared.
pub struct Resources<'a> {
    pub(super) frozen: &'a Frozen,
    pub(super) memory: &'a Memory,
    pub(super) selection: &'a Selection,
    pub(super) node: &'a Node,
}

impl Resources<'_> {
    /// The device.
    pub fn context(&self) -> &Context {
        &self.frozen.context
    }

    /// Where `rows` lie. They must be in one piece, and within a declared use.
    pub fn buffer<T>(&self, rows: Rows<T>) -> Result<BufferRange> {
        let view = self.frozen.single_view(rows)?;
        let is_declared = self.node.uses.iter().any(|used| {
            let Region::Buffer(declared) = &used.region else { return false };
            declared.buffer == view.buffer
                && declared.extent().start <= view.extent().start
                && view.extent().end <= declared.extent().end
        });
        let buffer = self.physical(view.buffer).filter(|_| is_declared).and_then(Physical::buffer);
        buffer.map(|buffer| BufferRange::new(buffer, view)).ok_or_else(|| self.undeclared(view.buffer))
    }

    /// The whole texture behind `texture`, which must be declared.
    pub fn texture(&self, texture: Texture) -> Result<wgpu::Texture> {
        self.declared(texture, |physical| physical.texture().cloned())
    }

    /// The external texture behind `texture`, which must be declared.
    pub fn external_texture(&self, texture: Texture) -> Result<wgpu::ExternalTexture> {
        self.declared(texture, |physical| {
            if let Physical::External(found, _) = physical { Some(found.clone()) } else { None }
        })
    }

    fn declared<T>(&self, texture: Texture, kind: fn(&Physical) -> Option<T>) -> Result<T> {
        let view = self.frozen.texture(texture)?;
        let is_declared = self.node.uses.iter().any(|used| used.region == Region::Texture(view.clone()));
        self.physical(view.texture)
            .filter(|_| is_declared)
            .and_then(kind)
            .ok_or_else(|| self.undeclared(view.texture))
    }

    /// A view of the subresources of `texture`, which must be declared.
    pub fn view(&self, texture: Texture) -> Result<wgpu::TextureView> {
        Ok(create_view(&self.texture(texture)?, self.frozen.texture(texture)?, None))
    }

    fn physical(&self, resource: ResourceId) -> Option<&Physical> {
        self.memory.at(self.memory.place(resource)?, &self.selection.imports, self.selection.is_odd)
    }

    fn undeclared(&self, resource: ResourceId) -> Error {
        Error::invalid(
            &self.node.label,
            &self.frozen.resource(resource).label,
            "is not among the node's declared uses",
        )
    }
}

pub(super) fn create_view(
    texture: &wgpu::Texture,
    view: &TextureView,
    dimension: Option<wgpu::TextureViewDimension>,
) -> wgpu::TextureView {
    let is_one_layer = view.layers.len() == 1 && texture.dimension() == wgpu::TextureDimension::D2;
    texture.create_view(&wgpu::TextureViewDescriptor {
        dimension: dimension.or(is_one_layer.then_some(wgpu::TextureViewDimension::D2)),
        aspect: match view.aspect {
            Aspect::All => wgpu::TextureAspect::All,
            Aspect::Depth => wgpu::TextureAspect::DepthOnly,
            Aspect::Stencil => wgpu::TextureAspect::StencilOnly,
        },
        base_mip_level: view.mips.start,
        mip_level_count: Some(view.mips.len() as u32),
        base_array_layer: view.layers.start,
        array_layer_count: Some(view.layers.len() as u32),
        ..Default::default()
    })
}

/// The literals and uniforms of one encoding.
pub struct Values<'a> {
    pub(super) frozen: &'a Frozen,
    pub(super) uniforms: &'a [u32],
}

impl Values<'_> {
    /// The value of `param`, or `None` if it is GPU-resident or of another graph.
    pub fn get<T: Row>(&self, param: Param<T>) -> Option<T> {
        let words = self.words(self.frozen.operand(param.id).ok()?)?;
        bytemuck::cast_slice(words).get(..size_of::<T>()).map(bytemuck::pod_read_unaligned)
    }

    /// Words that start with those of `operand`.
    pub(super) fn words<'a>(&'a self, operand: &'a Operand) -> Option<&'a [u32]> {
        match &operand.source {
            Source::Literal(words) => Some(words),
            Source::Uniform(first) => self.uniforms.get(*first as usize..),
            _ => None,
        }
    }
}
