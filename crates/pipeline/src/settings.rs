//! How a pipeline runs.

use std::{sync::Arc, time::Duration};

use crate::{AssetLoader, Error, Executor, Inline, Result};

/// What happens to a stream's frames when they come faster than they go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overflow {
    /// A full queue refuses the frame. Nothing is lost.
    #[default]
    BackPressure,
    /// A full queue drops its oldest frame to take the new one.
    KeepLatest,
    /// A frame that has waited in the queue for longer than this is dropped. A full queue still refuses.
    DropLate(Duration),
}

/// How a pipeline runs. Change some fields, and take the rest from `Settings::default()`.
#[derive(Clone)]
pub struct Settings {
    /// The frames of each stream that may have started and not yet been received. At least 1; 3 by default.
    pub frames_in_flight: usize,
    /// The frames of each stream that may wait to start. 2 by default.
    pub queue: usize,
    /// What a full queue does.
    pub overflow: Overflow,
    /// The most frames in [`Pipeline::process_batch`](crate::Pipeline::process_batch). 64 by default.
    pub max_batch: usize,
    /// How many frames a stream may run ahead of one that it is [matched](crate::Merge::Matched) with. 8 by default.
    pub match_window: u64,
    /// The most idle memory that is kept for later frames' uploads, results and intermediates. 1 GiB by default.
    pub staging_bytes: u64,
    /// The threads that share the copy of a large frame, the caller's included except in
    /// [`Pipeline::run`](crate::Pipeline::run). By default half the cores, up to 4.
    pub copy_threads: usize,
    /// The input shapes whose compiled graphs are kept, for each run of GPU stages. At least 1; 8 by default.
    pub cached_shapes: usize,
    /// The most memory that the pipeline may need for one stream: graphs, frames in flight, assets and declared needs.
    pub budget_bytes: Option<u64>,
    /// Whether pointwise stages fuse with their neighbours. On by default; off, each stage's result is stored.
    pub fusion: bool,
    /// Where CPU stages run. [`Inline`] by default.
    pub executor: Arc<dyn Executor>,
    /// Where assets come from. None by default.
    pub assets: Option<Arc<dyn AssetLoader>>,
    /// The time since any fixed moment. A browser has none by default, and needs one for deadlines,
    /// frame rates and [`Overflow::DropLate`].
    pub clock: Option<Arc<dyn Fn() -> Duration + Send + Sync>>,
}

impl Default for Settings {
    fn default() -> Self {
        let start = cfg!(not(target_arch = "wasm32")).then(std::time::Instant::now);
        Self {
            frames_in_flight: 3,
            queue: 2,
            overflow: Overflow::default(),
            max_batch: 64,
            match_window: 8,
            staging_bytes: 1 << 30,
            // With an H100, 4 fill the bus, and 8 or 12 only make a single frame slower.
            copy_threads: std::thread::available_parallelism()
                .map_or(1, |cores| (cores.get() / 2).clamp(1, 4)),
            cached_shapes: 8,
            budget_bytes: None,
            fusion: true,
            executor: Arc::new(Inline),
            assets: None,
            clock: start.map(|start| Arc::new(move || start.elapsed()) as _),
        }
    }
}

impl Settings {
    pub(crate) fn check(&self) -> Result<()> {
        let zero = [
            ("frames_in_flight", self.frames_in_flight == 0),
            ("max_batch", self.max_batch == 0),
            ("match_window", self.match_window == 0),
            ("copy_threads", self.copy_threads == 0),
            ("cached_shapes", self.cached_shapes == 0),
            ("queue", self.queue == 0 && self.overflow != Overflow::BackPressure),
        ];
        if let Some((name, _)) = zero.iter().find(|(_, is_zero)| *is_zero) {
            return Err(Error::invalid(name, "is 0, but must be at least 1"));
        }
        self.check_clock(matches!(self.overflow, Overflow::DropLate(_)), "overflow")
    }

    pub(crate) fn check_clock(&self, is_needed: bool, user: &str) -> Result<()> {
        match self.clock {
            None if is_needed => Err(Error::invalid(user, "needs the time; set `Settings::clock`")),
            _ => Ok(()),
        }
    }

    pub(crate) fn now(&self) -> Duration {
        self.clock.as_ref().map_or(Duration::ZERO, |clock| clock())
    }
}
