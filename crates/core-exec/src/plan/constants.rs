//! The uniform blocks that do not travel as immediates.

use rustc_hash::FxHashMap;
use wgpu::{BufferSize, util::StagingBelt};

use super::Frozen;
use crate::{Context, Error, Result, link::Block};

/// Where a block lies: in which buffer, and at which bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct BlockPlace {
    is_per_encode: bool,
    offset_bytes: u64,
    size_bytes: u64,
}

/// Gives each distinct block its place.
pub(super) struct Layout<'a> {
    alignment: u64,
    places: FxHashMap<&'a Block, BlockPlace>,
    /// The bytes taken by fixed blocks, and by per-encode ones.
    used: [u64; 2],
}

impl<'a> Layout<'a> {
    pub fn new(context: &Context) -> Self {
        let alignment = context.capabilities().limits.min_uniform_buffer_offset_alignment.into();
        Self { alignment, places: FxHashMap::default(), used: [0; 2] }
    }

    pub fn place(&mut self, block: &'a Block) -> BlockPlace {
        *self.places.entry(block).or_insert_with(|| {
            let is_per_encode = !block.patches.is_empty();
            let used = &mut self.used[usize::from(is_per_encode)];
            let (offset_bytes, size_bytes) =
                (used.next_multiple_of(self.alignment), (4 * block.words.len() as u64).next_multiple_of(16));
            *used = offset_bytes + size_bytes;
            BlockPlace { is_per_encode, offset_bytes, size_bytes }
        })
    }

    pub fn create(self, frozen: &Frozen) -> Result<Constants> {
        let [mut fixed, staged] = self.used.map(|bytes| vec![0u32; bytes as usize / 4]);
        let mut per_encode = Vec::new();
        for (block, place) in self.places {
            let first = place.offset_bytes as usize / 4;
            match place.is_per_encode {
                true => per_encode.push((first, block.clone())),
                false => block.fill(&[], &mut fixed[first..]),
            }
        }
        let create = |words: &[u32]| {
            (!words.is_empty()).then(|| frozen.context.upload("constants", words)).transpose()
        };
        let belt = StagingBelt::new(frozen.context.device().clone(), self.used[1].max(4));
        Ok(Constants { buffers: [create(&fixed)?, create(&staged)?], per_encode, staged, belt })
    }
}

pub(super) struct Constants {
    /// The fixed blocks, and the per-encode ones.
    buffers: [Option<wgpu::Buffer>; 2],
    /// (first word, block)
    per_encode: Vec<(usize, Block)>,
    staged: Vec<u32>,
    belt: StagingBelt,
}

impl Constants {
    pub fn binding(&self, place: BlockPlace) -> Result<wgpu::BufferBinding<'_>> {
        let buffer = self.buffers[usize::from(place.is_per_encode)]
            .as_ref()
            .ok_or_else(|| Error::foreign("constants"))?;
        Ok(wgpu::BufferBinding {
            buffer,
            offset: place.offset_bytes,
            size: BufferSize::new(place.size_bytes),
        })
    }

    /// Records a copy of this encoding's blocks, so that each encoding in a submission sees its own.
    pub fn stage(&mut self, encoder: &mut wgpu::CommandEncoder, uniforms: &[u32]) {
        let (Some(buffer), Some(size)) = (&self.buffers[1], BufferSize::new(4 * self.staged.len() as u64))
        else {
            return;
        };
        self.per_encode.iter().for_each(|(first, block)| block.fill(uniforms, &mut self.staged[*first..]));
        self.belt.write_buffer(encoder, buffer, 0, size).copy_from_slice(bytemuck::cast_slice(&self.staged));
        self.belt.finish_and_recall_on_submit(encoder);
    }
}
