//! The uniform blocks that do not travel as immediates.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use wgpu::{BufferSize, BufferUsages};

use super::Frozen;
use crate::{Context, Error, Result, context::lock, link::Block};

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
        Ok(Constants {
            buffers: [create(&fixed)?, create(&staged)?],
            per_encode,
            staged,
            idle: Arc::default(),
        })
    }
}

pub(super) struct Constants {
    /// The fixed blocks, and the per-encode ones.
    buffers: [Option<wgpu::Buffer>; 2],
    /// (first word, block)
    per_encode: Vec<(usize, Block)>,
    staged: Vec<u32>,
    /// Mapped staging buffers. wgpu's `StagingBelt` would do, but it panics once the device is lost.
    idle: Arc<Mutex<Vec<wgpu::Buffer>>>,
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
    pub fn stage(&mut self, device: &wgpu::Device, encoder: &mut wgpu::CommandEncoder, uniforms: &[u32]) {
        let Some(buffer) = &self.buffers[1] else { return };
        self.per_encode.iter().for_each(|(first, block)| block.fill(uniforms, &mut self.staged[*first..]));
        let (size, usage) = (buffer.size(), BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC);
        let descriptor =
            wgpu::BufferDescriptor { label: Some("constants"), size, usage, mapped_at_creation: true };
        let idle = lock(&self.idle).pop();
        let staging = idle.unwrap_or_else(|| device.create_buffer(&descriptor));
        // If the device is lost nothing runs, and if it is out of memory the copy fails the submission.
        if let Ok(mut view) = staging.get_mapped_range_mut(..) {
            view.copy_from_slice(bytemuck::cast_slice(&self.staged));
            drop(view);
            staging.unmap();
        }
        encoder.copy_buffer_to_buffer(&staging, 0, buffer, 0, size);
        let (idle, mapped) = (Arc::downgrade(&self.idle), staging.clone());
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Write, .., move |result| {
            result.ok().and(idle.upgrade()).inspect(|idle| lock(idle).push(mapped));
        });
    }
}
