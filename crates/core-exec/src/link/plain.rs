//! Binds a shader's own `@group @binding` variables.

use gpu_core_graph::{Aspect, Region, Usage, Use, View};
use naga::{ImageClass, ScalarKind, StorageAccess};
use wgpu::{BindingType, SamplerBindingType, StorageTextureAccess, TextureSampleType, TextureViewDimension};

use super::{Block, Slot, access::Access, lower::Linker, memory::storage_binding};
use crate::{
    Result, Rows, Texture,
    handles::OperandId,
    operand::{Argument, Source},
    wgsl::{Plain, Port},
};

pub(super) const UNIFORM: BindingType = BindingType::Buffer {
    ty: wgpu::BufferBindingType::Uniform,
    has_dynamic_offset: false,
    min_binding_size: None,
};

impl Linker<'_> {
    pub(super) fn bind_plain(
        &mut self,
        port: &Port,
        at: (u32, u32),
        resource: &Plain,
        argument: &Argument,
    ) -> Result<()> {
        let (ty, slot) = match (resource, argument) {
            (&Plain::Storage { read_only, min_bytes, stride_bytes }, Argument::Whole(rows)) => {
                (storage_binding(read_only), self.storage(port, *rows, min_bytes, stride_bytes)?)
            }
            (Plain::Uniform, Argument::Param(id)) => (UNIFORM, self.uniform(port, *id)?),
            (Plain::Texture { dimension, class }, Argument::Texture(texture)) => {
                self.texture(port, *texture, *dimension, *class)?
            }
            (Plain::Sampler { comparison }, Argument::Sampler(sampler)) => {
                let ty =
                    if *comparison { SamplerBindingType::Comparison } else { SamplerBindingType::Filtering };
                (BindingType::Sampler(ty), Slot::Sampler(sampler.clone()))
            }
            _ => return Ok(()),
        };
        let groups = self.graph.capabilities().limits.max_bind_groups;
        self.graph.check_limit(
            &port.name,
            u64::from(at.0) + 1,
            groups.into(),
            "bind groups",
            "use a lower `@group`",
        )?;
        self.push_slot(at, ty, slot);
        Ok(())
    }

    /// wgpu refuses a filtering sampler beside a float texture that cannot be filtered.
    pub(super) fn match_samplers(&mut self) {
        let sample_types = self.layout.iter().filter_map(|(_, entry)| match entry.ty {
            BindingType::Texture { sample_type: TextureSampleType::Float { filterable }, .. } => {
                Some(filterable)
            }
            BindingType::ExternalTexture => Some(true),
            _ => None,
        });
        if sample_types.max() != Some(true) {
            for (_, entry) in &mut self.layout {
                if entry.ty == BindingType::Sampler(SamplerBindingType::Filtering) {
                    entry.ty = BindingType::Sampler(SamplerBindingType::NonFiltering);
                }
            }
        }
    }

    fn add_use(&mut self, port: &Port, region: impl Into<Region>, usage: Usage) {
        self.node.uses.push(Use { operand: port.name.clone(), region: region.into(), usage });
    }

    /// The GPU reads such a variable as it lies, so the rows must have WGSL's padding.
    fn check_layout(&self, port: &Port, id: OperandId) -> Result<()> {
        let format = self.graph.operand(id).format;
        if port.ty.places(format.words()).into_iter().eq(0..format.words()) {
            return Ok(());
        }
        Err(self.graph.mistyped(&port.name, port.ty.describe(), format!("{format} without WGSL's padding")))
    }

    /// Whether the buffer has `size_bytes` from the start of `view`, at an offset that can be bound.
    fn can_bind(&self, view: View, size_bytes: u64, alignment: u32) -> bool {
        let buffer_bytes = self.graph.core.resources()[view.buffer.index()].size_bytes;
        view.offset_bytes.is_multiple_of(alignment.into()) && view.offset_bytes + size_bytes <= buffer_bytes
    }

    fn storage(
        &mut self,
        port: &Port,
        rows: Rows,
        min_bytes: u32,
        stride_bytes: Option<u32>,
    ) -> Result<Slot> {
        if stride_bytes.is_some() {
            self.check_layout(port, rows.id)?;
        }
        let stride_bytes = stride_bytes.unwrap_or(rows.format.size_bytes);
        let size_bytes = u64::from(rows.capacity()) * u64::from(stride_bytes);
        if size_bytes < min_bytes.into() {
            let reason = format!(
                "needs at least {min_bytes} bytes, but is bound to {size_bytes}; a `table` can be empty"
            );
            return Err(self.graph.invalid(&port.name, reason));
        }
        let (access, capabilities) = (Access::of(port, 0), self.graph.capabilities());
        let direct = self.graph.single_view(rows.id, 0..rows.capacity()).filter(|&view| {
            view.stride_bytes == stride_bytes
                && size_bytes <= capabilities.max_binding_bytes()
                && self.can_bind(view, size_bytes, capabilities.limits.min_storage_buffer_offset_alignment)
                && (access.writes.is_some() || !self.staging.written.contains(&view.buffer))
        });
        let view = match direct {
            Some(view) => view,
            None => {
                let whole = (rows.id, 0..rows.capacity());
                self.staging.stage(
                    self.graph,
                    &port.name,
                    whole,
                    stride_bytes,
                    (access.reads, access.writes.is_some()),
                )?
            }
        };
        self.add_use(port, view, access.storage_usage());
        Ok(Slot::Buffer { resource: view.buffer, offset_bytes: view.offset_bytes, size_bytes })
    }

    fn uniform(&mut self, port: &Port, id: OperandId) -> Result<Slot> {
        let operand = self.graph.operand(id);
        let places = port.ty.places(operand.format.words());
        let mut block =
            Block { words: smallvec::smallvec![0; port.ty.size_bytes as usize / 4], patches: Vec::new() };
        match &operand.source {
            Source::Literal(words) => {
                places.iter().zip(words.iter()).for_each(|(&place, &word)| block.words[place as usize] = word)
            }
            Source::Uniform(first) => block.patches.extend(places.into_iter().zip(*first..)),
            _ => return self.resident_uniform(port, id),
        }
        Ok(Slot::Uniform(block))
    }

    fn resident_uniform(&mut self, port: &Port, id: OperandId) -> Result<Slot> {
        self.check_layout(port, id)?;
        let size_bytes = port.ty.size_bytes;
        let alignment = self.graph.capabilities().limits.min_uniform_buffer_offset_alignment;
        let direct = self.graph.single_view(id, 0..1).filter(|&view| {
            self.graph.allows(view.buffer, Usage::Uniform)
                && self.can_bind(view, size_bytes.into(), alignment)
                && !self.staging.written.contains(&view.buffer)
        });
        let view = match direct {
            Some(view) => view,
            None => self.staging.stage(self.graph, &port.name, (id, 0..1), size_bytes, (true, false))?,
        };
        self.add_use(port, view, Usage::Uniform);
        Ok(Slot::Buffer {
            resource: view.buffer,
            offset_bytes: view.offset_bytes,
            size_bytes: size_bytes.into(),
        })
    }

    fn texture(
        &mut self,
        port: &Port,
        texture: Texture,
        dimension: TextureViewDimension,
        class: ImageClass,
    ) -> Result<(BindingType, Slot)> {
        let (view, info) = self.graph.texture_view(texture)?;
        let aspect = match view.aspect {
            Aspect::All => None,
            Aspect::Depth => Some(wgpu::TextureAspect::DepthOnly),
            Aspect::Stencil => Some(wgpu::TextureAspect::StencilOnly),
        };
        let sampled = |sample_type| BindingType::Texture {
            sample_type,
            view_dimension: dimension,
            multisampled: info.samples > 1,
        };
        let ty = match (class, info.format.sample_type(aspect, Some(self.graph.capabilities().features))) {
            (ImageClass::External, _) => Some(BindingType::ExternalTexture),
            (ImageClass::Sampled { multi, .. } | ImageClass::Depth { multi }, _)
                if multi != (info.samples > 1) =>
            {
                None
            }
            (ImageClass::Depth { .. }, Some(TextureSampleType::Depth)) => {
                Some(sampled(TextureSampleType::Depth))
            }
            (ImageClass::Sampled { kind, multi }, Some(own)) => match (kind, own) {
                (ScalarKind::Float, TextureSampleType::Float { .. } | TextureSampleType::Depth) => {
                    let filterable = own == TextureSampleType::Float { filterable: true } && !multi;
                    Some(sampled(TextureSampleType::Float { filterable }))
                }
                (ScalarKind::Uint, TextureSampleType::Uint) | (ScalarKind::Sint, TextureSampleType::Sint) => {
                    Some(sampled(own))
                }
                _ => None,
            },
            // naga and wgpu give their formats the same names.
            (ImageClass::Storage { format, access }, _)
                if format!("{format:?}") == format!("{:?}", info.format) =>
            {
                let access = match access {
                    _ if access.contains(StorageAccess::ATOMIC) => StorageTextureAccess::Atomic,
                    StorageAccess::LOAD => StorageTextureAccess::ReadOnly,
                    StorageAccess::STORE => StorageTextureAccess::WriteOnly,
                    _ => StorageTextureAccess::ReadWrite,
                };
                Some(BindingType::StorageTexture { access, format: info.format, view_dimension: dimension })
                    .filter(|_| view.mips.len() == 1)
            }
            _ => None,
        };
        let has_layers = match dimension {
            TextureViewDimension::D2Array => true,
            TextureViewDimension::Cube => view.layers.len() == 6,
            TextureViewDimension::CubeArray => view.layers.len().is_multiple_of(6),
            _ => view.layers.len() == 1,
        };
        let Some(ty) =
            ty.filter(|_| has_layers && dimension.compatible_texture_dimension() == info.dimension)
        else {
            let (mips, layers, samples) = (view.mips.len(), view.layers.len(), info.samples);
            let found = format!(
                "a {:?} {:?} texture of {mips} mips, {layers} layers and {samples} samples",
                info.dimension, info.format
            );
            return Err(self.graph.mistyped(&port.name, format!("`{}`", port.ty.name), found));
        };
        let usage = match ty {
            BindingType::StorageTexture { access: StorageTextureAccess::ReadOnly, .. } => Usage::StorageRead,
            BindingType::StorageTexture { access: StorageTextureAccess::WriteOnly, .. } => {
                Usage::StorageWrite
            }
            BindingType::StorageTexture { .. } => Usage::StorageReadWrite,
            _ => Usage::Sampled,
        };
        self.add_use(port, view.clone(), usage);
        Ok((ty, Slot::Texture(view, dimension)))
    }
}
