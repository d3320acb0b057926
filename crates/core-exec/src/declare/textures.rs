//! Declaring textures.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    ops::Range,
};

use gpu_core_graph::{Aspect, Node, NodeKind, ResourceId, Storage, TextureShape, TextureView, Usage};
use wgpu::TextureDimension;

use super::{Backing, Physical, Supply, TextureInfo};
use crate::{Builder, Error, Result, Texture, link::Slot, nodes::Work};

impl Builder {
    /// The caller's `texture`. An encoding may [override](crate::Overrides) it with one like it.
    pub fn import_texture(&mut self, label: &str, texture: &wgpu::Texture) -> Result<Texture> {
        self.add_texture(label, Storage::Imported, TextureInfo::of(texture), Some(texture))
    }

    /// A texture that each encoding supplies in its [`Overrides`](crate::Overrides).
    pub fn input_texture(&mut self, label: &str, info: TextureInfo) -> Result<Texture> {
        self.add_texture(label, Storage::Imported, info, None)
    }

    /// A texture, such as a swapchain's, that each encoding supplies with a new [frame id](crate::Overrides::frame).
    pub fn frame_texture(&mut self, label: &str, info: TextureInfo) -> Result<Texture> {
        self.supplied_texture(label, info, Supply::Frame)
    }

    /// A video frame of this size, which each encoding [supplies](crate::Overrides::external) with a new frame id.
    ///
    /// Render nodes can sample it as a `texture_external`, and nothing else can use it.
    pub fn external_texture(&mut self, label: &str, width: u32, height: u32) -> Result<Texture> {
        let is_browser = self.context.device().adapter_info().backend == wgpu::Backend::BrowserWebGpu;
        if !is_browser && !self.capabilities().features.contains(wgpu::Features::EXTERNAL_TEXTURE) {
            return Err(Error::MissingFeature { what: format!("`{label}`"), feature: "EXTERNAL_TEXTURE" });
        }
        self.supplied_texture(
            label,
            TextureInfo::new_2d(width, height, wgpu::TextureFormat::Rgba8Unorm),
            Supply::External,
        )
    }

    fn supplied_texture(&mut self, label: &str, info: TextureInfo, supply: Supply) -> Result<Texture> {
        let texture = self.input_texture(label, info)?;
        let resource = self.texture_view(texture)?.0.texture;
        self.backings[resource.index()].supply = supply;
        Ok(texture)
    }

    fn is_external(&self, resource: ResourceId) -> bool {
        self.backings.get(resource.index()).is_some_and(|backing| backing.supply == Supply::External)
    }

    /// Refuses any use of an external texture but sampling it in a draw, and any other texture in its place.
    pub(crate) fn check_external_textures(&self, node: &Node, work: &Work) -> Result<()> {
        let refused =
            |resource: ResourceId, reason| Err(self.invalid(&self.core.resource(resource)?.label, reason));
        let mut external = node.uses.iter().filter(|used| self.is_external(used.region.resource()));
        if let Some(used) =
            external.find(|used| node.kind != NodeKind::Render || used.usage != Usage::Sampled)
        {
            return refused(
                used.region.resource(),
                "is an external texture, which only a render node can use, by sampling it",
            );
        }
        for ((_, entry), slot) in
            work.linked().iter().flat_map(|linked| linked.program.linkage.layout.iter().zip(&linked.slots))
        {
            if let Slot::Texture(view, _) = slot
                && self.is_external(view.texture) != (entry.ty == wgpu::BindingType::ExternalTexture)
            {
                return refused(
                    view.texture,
                    "must be bound to a `texture_external` if, and only if, it is from `external_texture`",
                );
            }
        }
        Ok(())
    }

    /// A scratch texture, undefined until a node writes or clears it in each encoding.
    pub fn transient_texture(&mut self, label: &str, info: TextureInfo) -> Result<Texture> {
        self.add_texture(label, Storage::Transient, info, None)
    }

    /// Makes a transient texture a result, which [`Plan::texture`](crate::Plan::texture) reaches.
    pub fn export_texture(&mut self, texture: Texture) -> Result<Texture> {
        self.core.export(self.texture_view(texture)?.0.texture)?;
        Ok(texture)
    }

    /// Some subresources of the texture behind `texture`, numbered as in the whole of it.
    pub fn subresources(
        &mut self,
        texture: Texture,
        aspect: Aspect,
        mips: Range<u32>,
        layers: Range<u32>,
    ) -> Result<Texture> {
        let (whole, info) = self.texture_view(texture)?;
        let view = TextureView { texture: whole.texture, aspect, mips, layers };
        self.core.check_texture_view(&view)?;
        if self.is_external(view.texture) {
            return Err(self.invalid(
                &self.core.resource(view.texture)?.label,
                "is an external texture, which has no subresources",
            ));
        }
        let has_aspect = match aspect {
            Aspect::All => true,
            Aspect::Depth => info.format.has_depth_aspect(),
            Aspect::Stencil => info.format.has_stencil_aspect(),
        };
        if !has_aspect {
            let label = &self.core.resource(view.texture)?.label;
            return Err(self.invalid(label, format!("is {:?}, which has no {aspect:?} aspect", info.format)));
        }
        // The one aspect of a format is all of it.
        let aspect = if info.format.is_combined_depth_stencil_format() { aspect } else { Aspect::All };
        Ok(self.push_texture(TextureView { aspect, ..view }))
    }

    /// The description of the whole texture behind `texture`.
    pub fn texture_info(&self, texture: Texture) -> Result<TextureInfo> {
        Ok(self.texture_view(texture)?.1)
    }

    pub(crate) fn texture_view(&self, texture: Texture) -> Result<(TextureView, TextureInfo)> {
        let view = self.textures.get(texture.index as usize).filter(|_| texture.graph == self.core.id());
        let found = view.and_then(|view| Some((view.clone(), self.backings[view.texture.index()].texture?)));
        found.ok_or_else(|| Error::foreign(self.scope_label()))
    }

    fn add_texture(
        &mut self,
        label: &str,
        storage: Storage,
        info: TextureInfo,
        default: Option<&wgpu::Texture>,
    ) -> Result<Texture> {
        let limits = &self.capabilities().limits;
        let (flat, deep) = (limits.max_texture_dimension_2d, limits.max_texture_dimension_3d);
        let largest = match info.dimension {
            TextureDimension::D1 => [limits.max_texture_dimension_1d, 1, 1],
            TextureDimension::D2 => [flat, flat, limits.max_texture_array_layers],
            TextureDimension::D3 => [deep; 3],
        };
        for (side, limit) in
            [info.size.width, info.size.height, info.size.depth_or_array_layers].into_iter().zip(largest)
        {
            if side == 0 {
                return Err(self.invalid(label, "has a side of 0 texels"));
            }
            self.check_limit(
                label,
                side.into(),
                limit.into(),
                "texels along a side",
                "use a smaller texture",
            )?;
        }
        let most_mips = info.size.max_mips(info.dimension);
        self.check_limit(label, info.mips.into(), most_mips.into(), "mip levels", "its size allows no more")?;
        let class = BuildHasherDefault::<DefaultHasher>::default().hash_one(info);
        let shape = TextureShape { mips: info.mips, layers: info.layers(), class };
        self.transaction(|graph| {
            let label = graph.unique_label(label);
            let view = graph.core.add_texture(label, storage, shape, info.size_bytes())?;
            graph.backings.push(Backing {
                default: default.cloned().map(Physical::Texture),
                texture: Some(info),
                ..Backing::default()
            });
            Ok(graph.push_texture(view))
        })
    }

    fn push_texture(&mut self, view: TextureView) -> Texture {
        self.textures.push(view);
        Texture { graph: self.core.id(), index: self.textures.len() as u32 - 1 }
    }
}
