//! Recording and submitting work, and finding out when it is done.

use std::{
    collections::VecDeque,
    future::Future,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    task::{self, Poll, Waker},
    time::Duration,
};

use super::{Lease, Pool, Staged};
use crate::{
    Context, Error, NodeTiming, PendingTimings, ReadbackRing, Result, TensorType, Ticket,
    engine::{Place, Signal},
    value::{HostMemory, Resident},
    wgpu,
};

/// The open encoder, and the submissions that are still running.
pub(crate) struct Transfers {
    gpu: Context,
    pub pool: Pool,
    signal: Arc<Signal>,
    open: Option<wgpu::CommandEncoder>,
    recorded: Batch,
    submitted: VecDeque<Submission>,
}

#[derive(Default)]
struct Batch {
    uploads: Vec<Staged>,
    /// Each with what its frame is told: the slot, or the unit.
    reads: Vec<(Place, Read)>,
    units: Vec<(Place, Option<PendingTimings>)>,
}

struct Read {
    ticket: Ticket,
    ring: Lease<ReadbackRing>,
    ty: TensorType,
    pitch_bytes: u32,
}

struct Submission {
    batch: Batch,
    index: Option<wgpu::SubmissionIndex>,
    progress: Arc<Progress>,
    error: Option<Error>,
}

#[derive(Default)]
struct Progress {
    callbacks: AtomicUsize,
    has_unmapped_upload: AtomicBool,
}

/// Counts a callback as made when wgpu makes it, or drops it.
struct Callback(Arc<Progress>, Arc<Signal>);

impl Callback {
    fn mapped(self, is_mapped: bool) {
        self.0.has_unmapped_upload.fetch_or(!is_mapped, SeqCst);
    }
}

impl Drop for Callback {
    fn drop(&mut self) {
        self.0.callbacks.fetch_sub(1, SeqCst);
        self.1.raise();
    }
}

/// What a finished submission brought a frame.
pub(crate) enum Arrival {
    Slot(Result<HostMemory>),
    Unit(Result<Vec<NodeTiming>>),
}

impl Transfers {
    pub fn new(gpu: &Context, pool: Pool, signal: Arc<Signal>) -> Self {
        Self {
            gpu: gpu.clone(),
            pool,
            signal,
            open: None,
            recorded: Batch::default(),
            submitted: VecDeque::new(),
        }
    }

    pub fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        let encoder = self.take_encoder();
        self.put_encoder(encoder)
    }

    /// The open encoder, until [`Self::put_encoder`].
    pub fn take_encoder(&mut self) -> wgpu::CommandEncoder {
        self.open.take().unwrap_or_else(|| self.gpu.device().create_command_encoder(&Default::default()))
    }

    pub fn put_encoder(&mut self, encoder: wgpu::CommandEncoder) -> &mut wgpu::CommandEncoder {
        self.open.insert(encoder)
    }

    /// Records an upload of `staged`, which need not be full before it is submitted.
    pub fn upload(&mut self, name: &str, staged: Staged, pitch_bytes: u32) -> Result<Resident> {
        let target = self.pool.device(name, staged.buffer.0.size() as u32)?;
        self.encoder().copy_buffer_to_buffer(&staged.buffer.0, 0, &target, 0, target.size());
        self.recorded.uploads.push(staged);
        Ok(Resident::leased(target, pitch_bytes))
    }

    /// Records a readback, which arrives at the slot `place`.
    pub fn read(&mut self, name: &str, place: Place, source: &Resident, ty: TensorType) -> Result<()> {
        let (pitch_bytes, size_bytes) = (source.pitch_bytes, ty.span_bytes(source.pitch_bytes)?);
        let ring = self.pool.readback(name, size_bytes)?;
        let Some(mut ticket) = ring.try_acquire()? else {
            ring.discard();
            return self.read(name, place, source, ty);
        };
        ticket.copy(self.encoder(), &source.buffer, 0..u64::from(size_bytes).next_multiple_of(4))?;
        self.recorded.reads.push((place, Read { ticket, ring, ty, pitch_bytes }));
        Ok(())
    }

    /// Has the unit `place` arrive once what has been recorded is done.
    pub fn expect(&mut self, place: Place, timings: Option<PendingTimings>) {
        self.recorded.units.push((place, timings));
    }

    /// Submits what has been recorded.
    pub fn flush(&mut self) {
        let Some(encoder) = self.open.take() else { return };
        let (mut batch, progress) = (std::mem::take(&mut self.recorded), Arc::<Progress>::default());
        let callback = || {
            progress.callbacks.fetch_add(1, SeqCst);
            Callback(progress.clone(), self.signal.clone())
        };
        let submitted = self.gpu.catching("pipeline", || {
            // Most of the encoding happens here, so it goes before the wait for the uploads.
            let commands = encoder.finish();
            let copied = batch.uploads.iter_mut().map(Staged::finish).reduce(Result::and);
            // wgpu 30 returns the index, and wgpu 31 an `Option` of it.
            #[allow(clippy::useless_conversion, reason = "wgpu 30 returns no `Option`")]
            let index: Option<_> = Option::from(self.gpu.queue().submit([commands]));
            for upload in &batch.uploads {
                let callback = callback();
                upload
                    .buffer
                    .0
                    .map_async(wgpu::MapMode::Write, .., move |result| callback.mapped(result.is_ok()));
            }
            let callback = callback();
            self.gpu.queue().on_submitted_work_done(move || drop(callback));
            (index, copied.and_then(Result::err))
        });
        let (index, error) = submitted.unwrap_or_else(|error| (None, Some(error.into())));
        self.submitted.push_back(Submission { batch, index, progress, error });
    }

    pub fn is_running(&self) -> bool {
        !self.submitted.is_empty()
    }

    /// Runs the device's callbacks, after waiting for the oldest submission for up to `timeout`.
    pub fn poll(&mut self, timeout: Option<Duration>) {
        // A browser runs the callbacks itself.
        let Some(oldest) = self.submitted.front_mut().filter(|_| cfg!(not(target_arch = "wasm32"))) else {
            return;
        };
        let how = match timeout {
            Some(Duration::ZERO) => wgpu::PollType::Poll,
            _ => wgpu::PollType::Wait { submission_index: oldest.index.clone(), timeout },
        };
        if let Err(error) = self.gpu.poll(how) {
            oldest.error = Some(error.into());
        }
    }

    /// What the oldest submission brought, if it has finished.
    pub fn take_finished(&mut self) -> Option<Vec<(Place, Arrival)>> {
        let Submission { batch, progress, error, .. } = self.submitted.front()?;
        let is_done = progress.callbacks.load(SeqCst) == 0
            && batch.reads.iter().all(|(_, read)| read.ticket.is_ready())
            && batch.units.iter().flat_map(|(_, timings)| timings).all(PendingTimings::is_ready);
        if !is_done && error.is_none() {
            return None;
        }
        let Submission { batch, progress, mut error, .. } = self.submitted.pop_front()?;
        if progress.has_unmapped_upload.load(SeqCst) {
            error.get_or_insert(Error::invalid(
                "the device",
                "could not map an upload, as happens once it is lost",
            ));
        }
        if error.is_some() {
            batch.uploads.into_iter().for_each(|upload| upload.buffer.discard());
        }
        let outcome = || error.clone().map_or(Ok(()), Err);
        let reads = batch
            .reads
            .into_iter()
            .map(|(place, read)| (place, Arrival::Slot(outcome().and_then(|()| read.finish(&self.pool)))));
        let units = batch.units.into_iter().map(|(place, timings)| {
            let timings = timings.and_then(|timings| now(timings.read_async())?.ok());
            (
                place,
                Arrival::Unit(
                    outcome().map(|()| timings.iter().flat_map(|timings| timings.nodes()).collect()),
                ),
            )
        });
        Some(units.chain(reads).collect())
    }
}

impl Read {
    fn finish(self, pool: &Pool) -> Result<HostMemory> {
        let bytes = now(self.ticket.read_async())
            .ok_or_else(|| Error::invalid("the device", "did not finish a readback"))??;
        Ok(match self.pitch_bytes == self.ty.line_bytes() {
            true => HostMemory::Mapped { bytes, _ring: self.ring },
            false => HostMemory::packed(pool, &bytes, self.ty, self.pitch_bytes)?,
        })
    }
}

/// The output of a future that is ready.
fn now<T>(future: impl Future<Output = T>) -> Option<T> {
    match std::pin::pin!(future).poll(&mut task::Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}
