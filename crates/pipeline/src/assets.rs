//! Data that stages need before the first frame.

use std::{
    collections::HashMap,
    io,
    path::{Component, Path, PathBuf},
    sync::{Arc, OnceLock},
};

use crate::{Context, Label, Result, wgpu};

/// Finds an asset's bytes by its key. Any function of this form is one.
pub trait AssetLoader: Send + Sync {
    /// The whole asset.
    fn load(&self, key: &str) -> io::Result<Vec<u8>>;
}

impl<F: Fn(&str) -> io::Result<Vec<u8>> + Send + Sync> AssetLoader for F {
    fn load(&self, key: &str) -> io::Result<Vec<u8>> {
        self(key)
    }
}

/// Loads each key as a relative path within this folder.
#[derive(Clone, Debug)]
pub struct Directory(pub PathBuf);

impl AssetLoader for Directory {
    fn load(&self, key: &str) -> io::Result<Vec<u8>> {
        if !Path::new(key).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "the key leads out of the folder"));
        }
        std::fs::read(self.0.join(key))
    }
}

/// By key. `None` is an optional asset that did not load.
pub(crate) type Assets = HashMap<Label, Option<Arc<Asset>>>;

pub(crate) struct Asset {
    words: Vec<u32>,
    size_bytes: usize,
    buffer: OnceLock<wgpu::Buffer>,
}

impl Asset {
    pub fn new(bytes: &[u8]) -> Self {
        Self { words: bytemuck::pod_collect_to_vec(bytes), size_bytes: bytes.len(), buffer: OnceLock::new() }
    }

    /// Aligned to 4 bytes.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.size_bytes]
    }

    /// The one copy on the device, padded with zeros to whole words.
    pub fn buffer(&self, gpu: &Context, key: &str) -> Result<&wgpu::Buffer> {
        if let Some(buffer) = self.buffer.get() {
            return Ok(buffer);
        }
        let buffer = gpu.upload(key, &self.words)?;
        Ok(self.buffer.get_or_init(|| buffer))
    }
}
