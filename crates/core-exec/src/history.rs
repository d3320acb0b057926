//! Last frame's texture or buffer beside this frame's.

use crate::{Context, Overrides, Result, Row, Rows, Texture, TextureInfo};

/// Two resources of one description, in the roles `previous` and `current`. They start as zeros.
///
/// Bind them to two imports at each encoding, and [`advance`](Self::advance) after one that succeeded.
/// Nothing is ever copied or cleared. For rows that only the graph needs, see
/// [`Builder::ping_pong`](crate::Builder::ping_pong).
///
/// ```
/// # use gpu_core_exec::{BufferHistory, Context, Graph, Overrides};
/// # let gpu = Context::request_blocking()?;
/// let mut history = BufferHistory::new::<u32>(&gpu, "age", 1)?;
/// let mut graph = Graph::<()>::new(&gpu, "ageing");
/// let (previous, current) = (graph.input::<u32>("previous", 1)?, graph.input::<u32>("current", 1)?);
/// graph.map("fn map(age: u32) -> u32 { return age + 1; }").bind("age", previous).store_in(current)?;
///
/// let mut plan = graph.compile()?;
/// for _ in 0..3 {
///     plan.submit_with(&(), &history.bind(Overrides::new(), previous, current))?;
///     history.advance();
/// }
/// assert_eq!(gpu.read::<u32>(history.previous())?, [3]);
/// # Ok::<(), gpu_core_exec::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct History<R> {
    pair: [R; 2],
    is_swapped: bool,
}

/// Two textures that trade places.
pub type TextureHistory = History<wgpu::Texture>;

/// Two buffers that trade places.
pub type BufferHistory = History<wgpu::Buffer>;

impl<R> History<R> {
    fn create(label: &str, create: impl Fn(&str) -> Result<R>) -> Result<Self> {
        Ok(Self { pair: [create(&format!("{label} 0"))?, create(&format!("{label} 1"))?], is_swapped: false })
    }

    /// What the last encoding wrote.
    pub fn previous(&self) -> &R {
        &self.pair[usize::from(self.is_swapped)]
    }

    /// What the next encoding writes.
    pub fn current(&self) -> &R {
        &self.pair[usize::from(!self.is_swapped)]
    }

    /// Swaps the roles.
    pub fn advance(&mut self) {
        self.is_swapped = !self.is_swapped;
    }

    /// Restores the first roles.
    pub fn reset(&mut self) {
        self.is_swapped = false;
    }
}

impl TextureHistory {
    /// Creates both textures.
    pub fn new(
        context: &Context,
        label: &str,
        info: TextureInfo,
        usage: wgpu::TextureUsages,
    ) -> Result<Self> {
        Self::create(label, |label| {
            context.catching(label, || context.device().create_texture(&info.descriptor(label, usage)))
        })
    }

    /// Adds both to `overrides`. The encoding fails unless the handles are of two ordinary imports.
    pub fn bind(&self, overrides: Overrides, previous: Texture, current: Texture) -> Overrides {
        overrides.texture(previous, self.previous()).texture(current, self.current()).keep_last_two_apart()
    }
}

impl BufferHistory {
    /// Creates both buffers, with `len` rows each and every usage but mapping.
    pub fn new<T: Row>(context: &Context, label: &str, len: u32) -> Result<Self> {
        Self::create(label, |label| context.zeroed::<T>(label, len))
    }

    /// Adds both to `overrides`. The encoding fails unless the rows are of two imports.
    pub fn bind<T>(&self, overrides: Overrides, previous: Rows<T>, current: Rows<T>) -> Overrides {
        overrides.buffer(previous, self.previous()).buffer(current, self.current()).keep_last_two_apart()
    }
}
