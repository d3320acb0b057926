//! The linker: gives a shader the accessors for what was bound to it.
//!
//! `lower` turns operands into a [`Linkage`], which holds no size or offset and so can key the
//! pipeline cache. `emit` turns that into WGSL.

mod access;
mod buffers;
mod emit;
mod linkage;
mod lower;
mod memory;
mod plain;
mod program;
mod quads;
mod spans;
mod staging;

use std::sync::Arc;

use gpu_core_graph::{ResourceId, TextureView};
pub(crate) use linkage::{Linkage, RenderState};
pub(crate) use lower::{Linker, Piece};
pub(crate) use program::{Pipeline, Program, compile_all};
use smallvec::SmallVec;
pub(crate) use staging::Staging;

/// A program and what one run of it binds.
pub(crate) struct Linked {
    pub program: Arc<Program>,
    /// One for each entry of the program's layout.
    pub slots: SmallVec<[Slot; 4]>,
    /// The linker's constants, if they travel as immediates. Only those with per-encode words do.
    pub immediates: Option<Block>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    Buffer { resource: ResourceId, offset_bytes: u64, size_bytes: u64 },
    Uniform(Block),
    Texture(TextureView, wgpu::TextureViewDimension),
    Sampler(wgpu::Sampler),
}

/// Words that the CPU gives a shader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Block {
    pub words: SmallVec<[u32; 8]>,
    /// (word here, word of the encoding's uniforms)
    pub patches: Vec<(u32, u32)>,
}

impl Block {
    /// Writes the block as one encoding sees it.
    pub fn fill(&self, uniforms: &[u32], to: &mut [u32]) {
        to[..self.words.len()].copy_from_slice(&self.words);
        self.patches.iter().for_each(|&(here, there)| to[here as usize] = uniforms[there as usize]);
    }
}
