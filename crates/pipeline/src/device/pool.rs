//! Frame-sized memory, kept for later frames.

use std::{
    any::Any,
    collections::VecDeque,
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex, Weak},
};

use wgpu::{BufferUsages, WasmNotSendSync};

use crate::{Context, ReadbackRing, Result, lock, wgpu};

/// With small or ever-changing shapes, this bounds the search that the byte limit does not.
const MAX_IDLE: usize = 1024;

pub(crate) trait Pooled: Any + WasmNotSendSync {}
impl<T: Any + WasmNotSendSync> Pooled for T {}

/// Lends host and device memory by exact size. Clones share it.
#[derive(Clone)]
pub(crate) struct Pool {
    gpu: Context,
    shelf: Arc<Mutex<Shelf>>,
}

#[derive(Default)]
struct Shelf {
    /// With their sizes, the longest idle first.
    idle: VecDeque<(u64, Box<dyn Pooled>)>,
    idle_bytes: u64,
    limit_bytes: u64,
    allocations: u64,
}

/// Memory that goes back to its pool when it is dropped.
pub(crate) struct Lease<T: Pooled> {
    item: Option<Box<T>>,
    size_bytes: u64,
    shelf: Weak<Mutex<Shelf>>,
}

/// A buffer that is mapped for writing whenever it is idle.
pub(crate) struct Upload(pub wgpu::Buffer);

impl Pool {
    pub fn new(gpu: &Context, limit_bytes: u64) -> Self {
        Self { gpu: gpu.clone(), shelf: Arc::new(Mutex::new(Shelf { limit_bytes, ..Shelf::default() })) }
    }

    /// How often nothing idle would serve.
    pub fn allocations(&self) -> u64 {
        lock(&self.shelf).allocations
    }

    pub fn idle_bytes(&self) -> u64 {
        lock(&self.shelf).idle_bytes
    }

    pub fn host(&self, size_bytes: u32) -> Lease<Vec<u32>> {
        let Ok(lease) =
            self.lend(size_bytes, |size| Ok::<_, std::convert::Infallible>(vec![0; size as usize / 4]));
        lease
    }

    /// It may be dropped as soon as its last use is recorded, since later uses are recorded after that.
    pub fn device(&self, label: &str, size_bytes: u32) -> Result<Lease<wgpu::Buffer>> {
        Ok(self.lend(size_bytes, |size| self.gpu.zeroed::<u32>(label, (size / 4) as u32))?)
    }

    pub fn upload(&self, label: &str, size_bytes: u32) -> Result<Lease<Upload>> {
        let create = |size| {
            let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
            let descriptor =
                wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: true };
            self.gpu.catching(label, || Upload(self.gpu.device().create_buffer(&descriptor)))
        };
        Ok(self.lend(size_bytes, create)?)
    }

    /// A ring of one slot, since the caller may keep a result for as long as they like.
    pub fn readback(&self, label: &str, size_bytes: u32) -> Result<Lease<ReadbackRing>> {
        Ok(self.lend(size_bytes, |size| ReadbackRing::with_slots(&self.gpu, label, size, 1))?)
    }

    fn lend<T: Pooled, E>(
        &self,
        size_bytes: u32,
        create: impl FnOnce(u64) -> Result<T, E>,
    ) -> Result<Lease<T>, E> {
        let size_bytes = u64::from(size_bytes).next_multiple_of(4).max(4);
        let found = lock(&self.shelf).take(size_bytes);
        let item = found.map_or_else(|| create(size_bytes).map(Box::new), Ok)?;
        Ok(Lease { item: Some(item), size_bytes, shelf: Arc::downgrade(&self.shelf) })
    }
}

impl Shelf {
    /// The latest that was returned, so that graphs meet the same few buffers and keep their bind groups.
    fn take<T: Pooled>(&mut self, size_bytes: u64) -> Option<Box<T>> {
        let position =
            self.idle.iter().rposition(|(size, item)| *size == size_bytes && (&**item as &dyn Any).is::<T>());
        self.allocations += u64::from(position.is_none());
        let (_, item) = self.idle.remove(position?)?;
        self.idle_bytes -= size_bytes;
        (item as Box<dyn Any>).downcast().ok()
    }
}

impl<T: Pooled> Lease<T> {
    /// Frees memory that is not fit for another use.
    pub fn discard(mut self) {
        self.item = None;
    }
}

impl<T: Pooled> Deref for Lease<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.item.as_ref().expect("a lease holds its item until it is dropped")
    }
}

impl<T: Pooled> DerefMut for Lease<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.item.as_mut().expect("a lease holds its item until it is dropped")
    }
}

impl<T: Pooled> Drop for Lease<T> {
    fn drop(&mut self) {
        let (Some(item), Some(shelf)) = (self.item.take(), self.shelf.upgrade()) else { return };
        let mut shelf = lock(&shelf);
        shelf.idle.push_back((self.size_bytes, item));
        shelf.idle_bytes += self.size_bytes;
        while shelf.idle_bytes > shelf.limit_bytes || shelf.idle.len() > MAX_IDLE {
            shelf.idle_bytes -= shelf.idle.pop_front().map_or(0, |(size, _)| size);
        }
    }
}
