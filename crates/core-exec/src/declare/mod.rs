//! Declaring buffers, textures and the operands derived from them.

mod buffers;
mod derived;
mod texture_info;
mod textures;

pub use buffers::{Layout, PingPong};
use gpu_core_graph::{Format, ResourceId};
pub use texture_info::TextureInfo;

/// A wgpu resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Physical {
    Buffer(wgpu::Buffer),
    Texture(wgpu::Texture),
    /// With its width and height, which wgpu does not tell.
    External(wgpu::ExternalTexture, [u32; 2]),
}

/// What compiling needs to know of a resource, beyond what scheduling does.
#[derive(Default)]
pub(crate) struct Backing {
    /// An import's default binding.
    pub default: Option<Physical>,
    /// A buffer's rows, as they were declared.
    pub format: Option<Format>,
    pub texture: Option<TextureInfo>,
    /// The persistent buffer that this one trades memory with at each encoding.
    pub twin: Option<ResourceId>,
    pub supply: Supply,
}

/// How an import gets its binding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Supply {
    #[default]
    Ordinary,
    /// With a frame id.
    Frame,
    /// With a frame id, as an external texture.
    External,
}

impl Physical {
    pub fn buffer(&self) -> Option<&wgpu::Buffer> {
        if let Self::Buffer(buffer) = self { Some(buffer) } else { None }
    }

    pub fn texture(&self) -> Option<&wgpu::Texture> {
        if let Self::Texture(texture) = self { Some(texture) } else { None }
    }
}
