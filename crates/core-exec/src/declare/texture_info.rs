//! A texture's description, in a form that both supported versions of wgpu accept.

use std::any::Any;

use wgpu::{Extent3d, TextureDimension, TextureFormat, TextureUsages, TextureViewDimension};

/// A texture, but for its label and usages, which the graph infers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureInfo {
    /// The size of mip 0, and the number of layers.
    pub size: Extent3d,
    /// The texel format.
    pub format: TextureFormat,
    /// 1D, 2D or 3D.
    pub dimension: TextureDimension,
    /// The number of mip levels.
    pub mips: u32,
    /// The number of samples in a texel.
    pub samples: u32,
}

impl TextureInfo {
    /// One layer, one mip and one sample.
    pub fn new_2d(width: u32, height: u32, format: TextureFormat) -> Self {
        let size = Extent3d { width, height, depth_or_array_layers: 1 };
        Self { size, format, dimension: TextureDimension::D2, mips: 1, samples: 1 }
    }

    /// Describes an existing texture.
    pub fn of(texture: &wgpu::Texture) -> Self {
        Self {
            size: texture.size(),
            format: texture.format(),
            dimension: texture.dimension(),
            mips: texture.mip_level_count(),
            samples: texture.sample_count(),
        }
    }

    /// The number of array layers.
    pub fn layers(&self) -> u32 {
        if self.dimension == TextureDimension::D2 { self.size.depth_or_array_layers } else { 1 }
    }

    /// About how much memory it takes.
    pub fn size_bytes(&self) -> u64 {
        self.subresource_bytes(0..self.mips.min(32), self.layers())
    }

    pub(crate) fn subresource_bytes(&self, mips: std::ops::Range<u32>, layers: u32) -> u64 {
        let level =
            |mip| self.format.theoretical_memory_footprint(self.size.mip_level_size(mip, self.dimension));
        let layer_bytes = mips.map(level).fold(0, u64::saturating_add) / u64::from(self.layers().max(1));
        layer_bytes.saturating_mul(u64::from(layers) * u64::from(self.samples))
    }

    /// The descriptor of such a texture.
    pub fn descriptor<'a>(&self, label: &'a str, usage: TextureUsages) -> wgpu::TextureDescriptor<'a> {
        let Self { size, format, dimension, mips: mip_level_count, samples: sample_count } = *self;
        macro_rules! literal {
            ($ty:ident $(, $extra:ident)?) => {
                &$ty { label: None, size, mip_level_count, sample_count, dimension, format, usage, view_formats: &[], $($extra: None)? }
            };
        }
        let both: [&dyn Any; 2] = [literal!(In30), literal!(In31, texture_binding_view_dimension)];
        let real = both[usize::from(IS_31)].downcast_ref::<Real>().expect("`IS_31` chose this alias");
        wgpu::TextureDescriptor { label: Some(label), ..real.clone() }
    }
}

// wgpu 31 added a field to `TextureDescriptor`, which has no constructor, so no one literal suits
// both versions. Each literal above names an alias: wgpu's struct if it has those fields, and a
// stand-in otherwise.

type Real = wgpu::TextureDescriptor<'static>;
type In30 = <Is<{ !IS_31 }> as Choose<StandIn30>>::Type;
type In31 = <Is<IS_31> as Choose<StandIn31>>::Type;

/// Where wgpu has a type of this name, which 31 introduced, its import hides ours.
#[allow(dead_code, unused_imports, reason = "each version uses one of the two")]
const IS_31: bool = {
    struct TextureComponentSwizzle;
    {
        use wgpu::*;
        size_of::<TextureComponentSwizzle>() > 0
    }
};

struct Is<const REAL: bool>;

trait Choose<StandIn> {
    type Type;
}

impl<StandIn> Choose<StandIn> for Is<true> {
    type Type = Real;
}

impl<StandIn> Choose<StandIn> for Is<false> {
    type Type = StandIn;
}

macro_rules! stand_in {
    ($name:ident $(, $extra:ident)?) => {
        #[allow(dead_code, reason = "it is only ever constructed")]
        struct $name {
            label: Option<()>,
            size: Extent3d,
            mip_level_count: u32,
            sample_count: u32,
            dimension: TextureDimension,
            format: TextureFormat,
            usage: TextureUsages,
            view_formats: &'static [TextureFormat],
            $($extra: Option<TextureViewDimension>,)?
        }
    };
}

stand_in!(StandIn30);
stand_in!(StandIn31, texture_binding_view_dimension);
