//! Telling observers what happens.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc::{Receiver, SyncSender, TrySendError, sync_channel},
    },
    time::Duration,
};

use crate::{Error, FrameId, Label, NodeTiming};

/// Why a frame, or its part in a merge, was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DropReason {
    /// A newer frame took its place, under [`Overflow::KeepLatest`](crate::Overflow::KeepLatest).
    Replaced,
    /// It waited too long, under [`Overflow::DropLate`](crate::Overflow::DropLate).
    Late,
    /// The pipeline was reset before its result was received.
    Reset,
    /// Another stream has no frame of its number for a [`Merge::Matched`](crate::Merge::Matched). Its own result is still delivered.
    Unmatched,
}

/// Something that happened in a pipeline.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line covers its fields")]
pub enum Event {
    /// The assets are loaded and the checks passed.
    Started,
    /// The pipeline was dropped.
    Stopped,
    /// The pipeline was reset.
    Reset,
    /// Frames sent from now on take a new shape.
    Edited,
    /// A dynamic stage asked for a bad edit, which changed nothing.
    EditRefused { stage: Label, error: Error },
    /// A stream that was ended has delivered its last result.
    StreamEnded { stream: u32 },
    /// A graph was compiled for these stages.
    Compiled { stages: Vec<Label> },
    /// An asset was loaded.
    AssetLoaded { asset: Label, size_bytes: u64 },
    /// An asset, required or not, did not load.
    AssetMissing { asset: Label, reason: String },
    /// A frame left the queue.
    FrameStarted { frame: FrameId },
    /// A frame's result is ready, this long after it was sent.
    FrameDone { frame: FrameId, latency: Duration, has_failed: bool },
    /// A frame was given up.
    Dropped { frame: FrameId, reason: DropReason },
    /// A stage finished this long after its frame was sent, which is past its deadline.
    DeadlineMissed { frame: FrameId, stage: Label, deadline: Duration, latency: Duration },
    /// While profiling: how long a CPU stage ran, or how long a graph took from recording until it was
    /// seen to be done. `nodes` has a graph's times on the GPU, if the device has timestamps.
    Timing { frame: FrameId, stages: Vec<Label>, elapsed: Duration, nodes: Vec<NodeTiming> },
    /// A frame failed, for this reason and perhaps others.
    Failed { frame: FrameId, error: Error },
}

/// One subscriber's bounded queue of events, which any thread may read.
///
/// When it is full, new events are counted as [missed](Self::missed) and the pipeline goes on.
#[derive(Debug)]
pub struct Observer {
    events: Receiver<Event>,
    missed: Arc<AtomicU64>,
}

impl Observer {
    /// The events that are waiting, oldest first.
    pub fn pending(&self) -> impl Iterator<Item = Event> + '_ {
        self.events.try_iter()
    }

    /// Waits for the next event. `None` once the pipeline is gone.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn wait(&self) -> Option<Event> {
        self.events.recv().ok()
    }

    /// The number of events that found the queue full.
    pub fn missed(&self) -> u64 {
        self.missed.load(Relaxed)
    }
}

#[derive(Default)]
pub(crate) struct Bus {
    observers: Vec<(SyncSender<Event>, Arc<AtomicU64>)>,
}

impl Bus {
    pub fn subscribe(&mut self, capacity: u16) -> Observer {
        let ((sender, events), missed) = (sync_channel(capacity.max(1).into()), Arc::<AtomicU64>::default());
        self.observers.push((sender, missed.clone()));
        Observer { events, missed }
    }

    pub fn emit(&mut self, event: Event) {
        self.observers.retain(|(sender, missed)| match sender.try_send(event.clone()) {
            Err(TrySendError::Disconnected(_)) => false,
            sent => {
                missed.fetch_add(sent.is_err().into(), Relaxed);
                true
            }
        });
    }
}
