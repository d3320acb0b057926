//! Simple uploads and readbacks, which submit and wait on their own.

use std::ops::Range;

use wgpu::BufferUsages;

use crate::{Context, Error, Result, Row, error::Limit};

/// What a buffer that the caller can reach is good for.
pub(crate) const ANY_USE: BufferUsages = BufferUsages::STORAGE
    .union(BufferUsages::COPY_SRC)
    .union(BufferUsages::COPY_DST)
    .union(BufferUsages::UNIFORM)
    .union(BufferUsages::VERTEX)
    .union(BufferUsages::INDEX)
    .union(BufferUsages::INDIRECT);

impl Context {
    /// A new buffer that holds `rows`, with every usage but mapping.
    pub fn upload<T: Row>(&self, label: &str, rows: &[T]) -> Result<wgpu::Buffer> {
        let bytes = if size_of::<T>() == 0 { &[] } else { bytemuck::cast_slice(rows) };
        self.create_buffer(label, bytes.len() as u64, bytes)
    }

    /// A new buffer of `len` rows of zeros, with every usage but mapping.
    pub fn zeroed<T: Row>(&self, label: &str, len: u32) -> Result<wgpu::Buffer> {
        self.create_buffer(label, u64::from(len) * size_of::<T>() as u64, &[])
    }

    pub(crate) fn create_buffer(&self, label: &str, size_bytes: u64, start: &[u8]) -> Result<wgpu::Buffer> {
        let buffer = self.allocate(label, size_bytes, ANY_USE, !start.is_empty())?;
        if !start.is_empty() {
            let refused =
                |error: wgpu::MapRangeError| Error::Device { what: label.into(), message: error.to_string() };
            buffer.get_mapped_range_mut(..).map_err(refused)?.slice(..start.len()).copy_from_slice(start);
            buffer.unmap();
        }
        Ok(buffer)
    }

    pub(crate) fn allocate(
        &self,
        label: &str,
        size_bytes: u64,
        usage: BufferUsages,
        mapped_at_creation: bool,
    ) -> Result<wgpu::Buffer> {
        let limit = Limit {
            limit: self.device().limits().max_buffer_size,
            unit: "bytes in one buffer",
            advice: "use chunks",
        };
        limit.check("buffer", label, size_bytes)?;
        let size = size_bytes.next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT);
        self.catching(label, || {
            self.device().create_buffer(&wgpu::BufferDescriptor {
                label: Some(label),
                size,
                usage,
                mapped_at_creation,
            })
        })
    }

    /// The whole rows that `buffer` holds once all work submitted so far is done.
    pub async fn read_async<T: Row>(&self, buffer: &wgpu::Buffer) -> Result<Vec<T>> {
        let len = buffer.size().checked_div(size_of::<T>() as u64).unwrap_or(0) as usize;
        let mut rows = vec![T::zeroed(); len];
        if len > 0 {
            let to: &mut [u8] = bytemuck::cast_slice_mut(&mut rows);
            self.read_bytes("buffer", buffer, 0..buffer.size(), |bytes| {
                to.copy_from_slice(&bytes[..to.len()])
            })
            .await?;
        }
        Ok(rows)
    }

    /// [`Self::read_async`], blocking.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn read<T: Row>(&self, buffer: &wgpu::Buffer) -> Result<Vec<T>> {
        pollster::block_on(self.read_async(buffer))
    }

    /// The texels of mip 0, row by row and layer by layer with no padding, once all work submitted so far is done.
    pub async fn read_texture_async(&self, texture: &wgpu::Texture) -> Result<Vec<u8>> {
        let refused = |reason: String| Error::Readback { resource: "texture".into(), reason };
        let (format, size) = (texture.format(), texture.size());
        let Some(block_bytes) = format.block_copy_size(None).filter(|_| texture.sample_count() == 1) else {
            return Err(refused(format!(
                "{format:?} with {} samples cannot be copied",
                texture.sample_count()
            )));
        };
        if !texture.usage().contains(wgpu::TextureUsages::COPY_SRC) {
            return Err(refused("it lacks COPY_SRC".into()));
        }
        let (block_width, block_height) = format.block_dimensions();
        let (row_bytes, rows) = (size.width / block_width * block_bytes, size.height / block_height);
        let pitch = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let size_bytes = u64::from(pitch) * u64::from(rows) * u64::from(size.depth_or_array_layers);
        let copy = |encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer| {
            let layout = wgpu::TexelCopyBufferLayout {
                offset: 0,
                bytes_per_row: Some(pitch),
                rows_per_image: Some(rows),
            };
            encoder.copy_texture_to_buffer(
                texture.as_image_copy(),
                wgpu::TexelCopyBufferInfo { buffer, layout },
                size,
            );
        };
        let tighten = |bytes: &[u8]| {
            bytes.chunks(pitch as usize).map(|row| &row[..row_bytes as usize]).collect::<Vec<_>>().concat()
        };
        self.download("texture", size_bytes, copy, tighten).await
    }

    /// [`Self::read_texture_async`], blocking.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn read_texture(&self, texture: &wgpu::Texture) -> Result<Vec<u8>> {
        pollster::block_on(self.read_texture_async(texture))
    }

    pub(crate) async fn read_bytes<R>(
        &self,
        label: &str,
        buffer: &wgpu::Buffer,
        range: Range<u64>,
        take: impl FnOnce(&[u8]) -> R,
    ) -> Result<R> {
        if !buffer.usage().contains(BufferUsages::COPY_SRC) {
            return Err(Error::Readback { resource: label.into(), reason: "it lacks COPY_SRC".into() });
        }
        let size_bytes = range.end - range.start;
        self.download(
            label,
            size_bytes,
            |encoder, to| encoder.copy_buffer_to_buffer(buffer, range.start, to, 0, size_bytes),
            take,
        )
        .await
    }

    async fn download<R>(
        &self,
        label: &str,
        size_bytes: u64,
        copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
        take: impl FnOnce(&[u8]) -> R,
    ) -> Result<R> {
        let failed = |error: &dyn std::fmt::Display| Error::Readback {
            resource: label.into(),
            reason: error.to_string(),
        };
        let staging =
            self.allocate(label, size_bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST, false)?;
        let (sender, receiver) = futures_channel::oneshot::channel();
        self.catching(label, || {
            let mut encoder = self.device().create_command_encoder(&Default::default());
            copy(&mut encoder, &staging);
            self.queue().submit([encoder.finish()]);
            // Nobody is told if the future was dropped.
            staging.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
        })?;
        // Natively, callbacks run only while someone polls. A browser runs them itself.
        #[cfg(not(target_arch = "wasm32"))]
        self.poll(wgpu::PollType::wait_indefinitely()).map_err(|error| failed(&error))?;
        receiver.await.map_err(|error| failed(&error))?.map_err(|error| failed(&error))?;
        Ok(take(&staging.get_mapped_range(..).map_err(|error| failed(&error))?))
    }
}
