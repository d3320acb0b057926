//! Copying frames into mapped memory on several threads, since one is slower than the bus.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc::{Receiver, Sender, TryRecvError, channel},
    },
    thread::Scope,
    time::{Duration, Instant},
};

use super::{Lease, Upload};
use crate::{Error, Result, frame::Bytes, wgpu};

/// A thread is used for each of these. Less takes less time than waking the thread.
const BYTES_PER_THREAD: usize = 512 << 10;

/// Threads take this much at a time, so one that starts late or runs slowly holds nobody up.
const SHARE_BYTES: usize = 128 << 10;

/// How long a thread looks for a message before it sleeps. It spans the gap between two frames of a stream.
const SPIN: Duration = Duration::from_micros(200);

/// Threads that start at the first large copy, and last as long as the frames that they borrow.
pub(crate) struct Copier<'scope, 'frames> {
    scope: &'scope Scope<'scope, 'frames>,
    threads: usize,
    lanes: Vec<Sender<Arc<Job<'frames>>>>,
}

struct Job<'frames> {
    from: Bytes<'frames>,
    to: wgpu::Buffer,
    len: usize,
    next_share: AtomicUsize,
    report: Sender<Result<(), String>>,
}

/// A mapped buffer that threads may still be filling. Dropping it waits for them.
pub(crate) struct Staged {
    // Fields drop in order, and the buffer must not return to its pool before the copy ends.
    shares: Option<Shares>,
    pub buffer: Lease<Upload>,
}

/// The reports of a job, and how many are due.
struct Shares(Receiver<Result<(), String>>, usize);

impl Job<'_> {
    fn work(&self) {
        let starts = std::iter::repeat_with(|| self.next_share.fetch_add(1, Relaxed) * SHARE_BYTES);
        for start in starts.take_while(|&start| start < self.len) {
            drop(self.report.send(self.copy(start, self.len.min(start + SHARE_BYTES))));
        }
    }

    fn copy(&self, start: usize, end: usize) -> Result<(), String> {
        let view = self.to.get_mapped_range_mut(start as u64..end.next_multiple_of(4) as u64);
        view.map_err(|error| error.to_string())?
            .slice(..end - start)
            .copy_from_slice(&self.from.get()[start..end]);
        Ok(())
    }
}

impl Shares {
    fn wait(&mut self) -> Result<(), String> {
        let report = |_| receive(&self.0).unwrap_or_else(|| Err("a copying thread panicked".into()));
        let due = std::mem::take(&mut self.1);
        (0..due).map(report).reduce(Result::and).unwrap_or(Ok(()))
    }
}

impl Drop for Shares {
    fn drop(&mut self) {
        drop(self.wait());
    }
}

impl Staged {
    /// `buffer`, which is full already.
    pub fn filled(buffer: Lease<Upload>) -> Self {
        Self { shares: None, buffer }
    }

    /// Waits until the buffer is full, and unmaps it.
    pub fn finish(&mut self) -> Result<()> {
        let outcome = self.shares.take().map_or(Ok(()), |mut shares| shares.wait());
        self.buffer.0.unmap();
        outcome.map_err(|reason| Error::invalid("a frame", format!("could not be uploaded: {reason}")))
    }
}

impl<'frames> Copier<'_, 'frames> {
    /// Runs `work` with a copier that has up to `threads` on each copy.
    pub fn scoped<R>(threads: usize, work: impl FnOnce(&mut Copier<'_, 'frames>) -> R) -> R {
        std::thread::scope(|scope| work(&mut Copier { scope, threads, lanes: Vec::new() }))
    }

    /// Copies the first `len` bytes of `from` to the start of `to`, with this thread as one of those that do it.
    pub fn copy(&mut self, from: &Bytes<'frames>, len: usize, to: Lease<Upload>) -> Staged {
        self.share(from, len, to, true)
    }

    /// [`Self::copy`], which leaves a large copy to other threads and returns at once.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn start(&mut self, from: &Bytes<'frames>, len: usize, to: Lease<Upload>) -> Staged {
        self.share(from, len, to, false)
    }

    fn share(&mut self, from: &Bytes<'frames>, len: usize, buffer: Lease<Upload>, joins: bool) -> Staged {
        let threads = (len / BYTES_PER_THREAD).clamp(1, self.threads);
        let joins = joins || threads == 1;
        let (report, reports) = channel();
        let job =
            Arc::new(Job { from: from.clone(), to: buffer.0.clone(), len, next_share: 0.into(), report });
        let helpers = (0..threads - usize::from(joins))
            .filter(|&lane| self.lane(lane).is_some_and(|lane| lane.send(job.clone()).is_ok()))
            .count();
        if joins || helpers == 0 {
            job.work();
        }
        Staged { shares: Some(Shares(reports, len.div_ceil(SHARE_BYTES))), buffer }
    }

    fn lane(&mut self, index: usize) -> Option<&Sender<Arc<Job<'frames>>>> {
        if index == self.lanes.len() {
            self.lanes.extend(self.spawn());
        }
        self.lanes.get(index)
    }

    #[cfg(not(target_arch = "wasm32"))]
    fn spawn(&self) -> Option<Sender<Arc<Job<'frames>>>> {
        let (send, jobs) = channel::<Arc<Job>>();
        let work = move || std::iter::from_fn(|| receive(&jobs)).for_each(|job| job.work());
        std::thread::Builder::new().name("pipeline copier".into()).spawn_scoped(self.scope, work).ok()?;
        Some(send)
    }

    #[cfg(target_arch = "wasm32")]
    fn spawn(&self) -> Option<Sender<Arc<Job<'frames>>>> {
        let _ = self.scope;
        None
    }
}

/// The next message, or `None` once there will be no more. If one is there, it needs no clock, which a browser lacks.
fn receive<T>(messages: &Receiver<T>) -> Option<T> {
    let mut since = None;
    loop {
        match messages.try_recv() {
            Err(TryRecvError::Empty) if since.get_or_insert_with(Instant::now).elapsed() < SPIN => {
                std::thread::yield_now();
            }
            Err(TryRecvError::Empty) => return messages.recv().ok(),
            result => return result.ok(),
        }
    }
}
