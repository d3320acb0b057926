//! Sending frames, and receiving their results.

use std::task::Poll;

use super::{Cell, Pipeline, intake::resident};
use crate::{
    DropReason, Error, Frame, FrameId, Output, Overflow, Result,
    device::{Copier, Staged},
    frame::Source,
    value::{TensorValue, Value},
    wgpu,
};

impl Pipeline {
    /// Queues `frame`, and never waits. Inline CPU stages run within the call.
    ///
    /// Only receiving a result makes room in a stream, so on [`Error::Full`], receive one and send again.
    pub fn send(&mut self, frame: &Frame) -> Result<FrameId> {
        self.pump();
        Copier::scoped(self.settings.copy_threads, |copier| self.send_now(frame, Vec::new(), copier))
    }

    /// The next result that is ready, without waiting.
    pub fn try_receive(&mut self) -> Option<Output> {
        self.pump();
        self.take_result(None)
    }

    /// The next result of any stream, or `None` if no frame is out. It works on any executor, and in a browser.
    pub async fn receive_async(&mut self) -> Option<Output> {
        self.result_async(None).await
    }

    /// Sends `frame` and waits for its result. Its stream must have no other frame out.
    pub async fn process_async(&mut self, frame: &Frame<'_>) -> Result<Output> {
        self.check_idle(frame.stream)?;
        let stream = self.send(frame)?.stream;
        self.result_async(Some(stream)).await.ok_or_else(|| self.stalled(stream))
    }

    /// Ends `stream`: it takes no more frames, and those that it has drain. Its state is then freed.
    pub fn end(&mut self, stream: u32) {
        if self.ended.insert(stream) {
            self.streams.entry(stream).or_default();
        }
        self.pump();
    }

    /// Records one frame into the caller's encoder, to submit with their own work.
    ///
    /// Every stage must run on the GPU, every input must be a buffer or a texture, and every output
    /// needs a [destination](Frame::writing). The frame passes no queue and gives no [`Output`]. Submit
    /// encodings in order, and before the next frame is sent.
    ///
    /// If a pipeline of several graphs fails in a later one, the earlier ones have been recorded. Submit
    /// the encoder all the same if they keep state.
    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, frame: &Frame) -> Result<()> {
        self.check_idle(frame.stream)?;
        let (mut flight, inputs) = self.check(frame)?;
        let topology = flight.topology.clone();
        let on_host =
            inputs.iter().filter(|input| !matches!(input.source, Source::Buffer(..) | Source::Texture(_)));
        let waiting = topology.stages().filter(|node| {
            node.stage.is_cpu() || node.stage.merge().is_some() || node.stage.period().is_some()
        });
        let homeless = topology.sinks.iter().filter(|(_, slot)| flight.destination(**slot).is_none());
        let obstacles = on_host.map(|input| (&topology.slots[input.slot].name, "is on the host"));
        let obstacles = obstacles
            .chain(waiting.map(|node| (&node.stage.name, "runs on the CPU, merges or has a frame rate")));
        if let Some((name, reason)) =
            obstacles.chain(homeless.map(|(name, _)| (name, "has no destination"))).next()
        {
            return Err(Error::invalid(name, format!("{reason}, so the frame cannot be encoded; send it")));
        }
        for input in &inputs {
            let device = resident(input, &topology.slots[input.slot].name, &self.transfers.pool, encoder)?;
            let tensor = input.layout.map(|(ty, _)| TensorValue { ty, host: None, device });
            flight.cells[input.slot] =
                tensor.map_or(Cell::Absent, |tensor| Cell::Ready(Value::Tensor(tensor)));
        }
        for unit in &topology.units {
            if flight.fates(unit).is_some_and(|fates| flight.begin(unit, &fates)) {
                let (outputs, _) = self.record(&mut flight, unit, encoder)?;
                outputs.into_iter().for_each(|(slot, value)| flight.cells[slot] = Cell::Ready(value));
            }
        }
        Ok(())
    }

    /// `staged` has the copies that have started already, by input.
    fn send_now<'a>(
        &mut self,
        frame: &Frame<'a>,
        staged: Vec<Option<Staged>>,
        copier: &mut Copier<'_, 'a>,
    ) -> Result<FrameId> {
        let ((mut flight, inputs), stream) = (self.check(frame)?, frame.stream);
        self.check_lead(stream)?;
        let is_full = !self.can_start(stream)
            && self.streams.get(&stream).is_some_and(|own| own.queued() >= self.settings.queue);
        if is_full && self.settings.overflow != Overflow::KeepLatest {
            return Err(Error::Full { stream });
        }
        let mut staged = staged.into_iter();
        inputs
            .iter()
            .try_for_each(|input| self.take_in(&mut flight, input, staged.next().flatten(), copier))?;
        let oldest = self
            .streams
            .get_mut(&stream)
            .filter(|_| is_full)
            .and_then(|stream| stream.flights.remove(stream.started));
        oldest.into_iter().for_each(|oldest| self.report_drop(oldest.frame, DropReason::Replaced));
        let id = flight.frame;
        self.enqueue(flight);
        self.advance();
        Ok(id)
    }

    fn check_idle(&self, stream: u32) -> Result<()> {
        if self.streams.get(&stream).is_some_and(|own| own.out() > 0) {
            Err(Error::Busy { stream })
        } else {
            Ok(())
        }
    }

    /// Why a frame of `stream` cannot finish: a merge waits for room in a stream whose results nobody takes.
    fn stalled(&self, stream: u32) -> Error {
        Error::Full { stream: self.results.front().map_or(stream, |output| output.frame.stream) }
    }

    /// The oldest result of `stream`, or of any.
    fn take_result(&mut self, stream: Option<u32>) -> Option<Output> {
        let position = self
            .results
            .iter()
            .position(|output| stream.is_none_or(|stream| output.frame.stream == stream))?;
        let output = self.results.remove(position)?;
        self.statistics.received += 1;
        self.streams.entry(output.frame.stream).or_default().undelivered -= 1;
        // The room that this makes may be what a queued frame or a merge waits for.
        self.advance();
        Some(output)
    }

    /// Whether anything will happen with no help from the caller.
    fn is_working(&self) -> bool {
        self.transfers.is_running() || !self.jobs.is_empty() || self.next_due.is_some()
    }

    async fn result_async(&mut self, stream: Option<u32>) -> Option<Output> {
        std::future::poll_fn(|task| {
            self.signal.lower(Some(task.waker()));
            self.pump();
            let output = self.take_result(stream);
            if output.is_some() || !self.is_working() {
                return Poll::Ready(output);
            }
            // Neither a clock nor a native device calls back unless it is looked at.
            #[cfg(not(target_arch = "wasm32"))]
            if self.transfers.is_running() || self.next_due.is_some() {
                self.signal.raise_soon();
            }
            #[cfg(target_arch = "wasm32")]
            if self.next_due.is_some() {
                self.signal.raise();
            }
            Poll::Pending
        })
        .await
    }
}

#[cfg(not(target_arch = "wasm32"))]
impl Pipeline {
    /// Sends `frame` and waits for its result. Its stream must have no other frame out.
    ///
    /// A frame that fails is still `Ok`: its [`Output`] has the errors and the other branches' results.
    pub fn process(&mut self, frame: &Frame) -> Result<Output> {
        self.check_idle(frame.stream)?;
        let stream = self.send(frame)?.stream;
        self.wait_for(Some(stream)).ok_or_else(|| self.stalled(stream))
    }

    /// Runs up to [`max_batch`](crate::Settings::max_batch) frames, overlapped, and returns their results
    /// in the order given, followed by those of any merges. No other frame may be out. If one frame is
    /// malformed, none is sent.
    pub fn process_batch(&mut self, frames: &[Frame]) -> Result<Vec<Output>> {
        use std::collections::HashMap;
        if frames.len() > self.settings.max_batch {
            return Err(Error::BatchTooLarge { frames: frames.len(), limit: self.settings.max_batch });
        }
        self.streams.keys().try_for_each(|&stream| self.check_idle(stream))?;
        let (mut next, mut positions) = (HashMap::new(), HashMap::new());
        for (position, frame) in frames.iter().enumerate() {
            let id = next.entry(frame.stream).or_insert(self.check(frame)?.0.frame);
            positions.insert(*id, position);
            id.number += 1;
        }
        let mut outputs = Vec::with_capacity(frames.len());
        self.run(frames.iter().cloned(), |output| {
            outputs.push(output);
            Ok::<_, Error>(())
        })?;
        outputs.sort_by_key(|output| positions.get(&output.frame).copied().unwrap_or(usize::MAX));
        Ok(outputs)
    }

    /// Streams `frames` through the pipeline, and gives `each` every result until none is left.
    ///
    /// It sends a frame only when that can start, so none is dropped. This is the fastest way to stream
    /// large frames: other threads copy each one while this thread hands out results and records the
    /// frame's commands. After an error from `each`, the frame that was taken last may not have been sent; those
    /// that were can still be received.
    pub fn run<'a, E: From<Error>>(
        &mut self,
        frames: impl IntoIterator<Item = Frame<'a>>,
        mut each: impl FnMut(Output) -> Result<(), E>,
    ) -> Result<(), E> {
        Copier::scoped(self.settings.copy_threads, |copier| {
            for frame in frames {
                while !self.can_start(frame.stream)
                    && let Some(output) = self.receive()
                {
                    each(output)?;
                }
                let staged = self.stage(&frame, copier)?;
                std::iter::from_fn(|| self.try_receive()).try_for_each(&mut each)?;
                self.send_now(&frame, staged, copier)?;
            }
            std::iter::from_fn(|| self.receive()).try_for_each(each)
        })
    }

    /// The next result of any stream, once it is ready, or `None` if no frame is out.
    pub fn receive(&mut self) -> Option<Output> {
        self.wait_for(None)
    }

    /// Ends every open stream, and waits for all the results that have not been received.
    pub fn finish(&mut self) -> Vec<Output> {
        let topology = self.topology.clone();
        let sources = topology.stages().filter_map(|node| node.stage.merge()).flat_map(|(from, ..)| from);
        let open: Vec<_> = self
            .streams
            .keys()
            .chain(sources)
            .copied()
            .filter(|&id| topology.merger_into(id).is_none())
            .collect();
        open.into_iter().for_each(|stream| self.end(stream));
        std::iter::from_fn(|| self.receive()).collect()
    }

    /// The next result of `stream` or of any, or `None` once nothing more will happen.
    fn wait_for(&mut self, stream: Option<u32>) -> Option<Output> {
        use super::Signal;
        loop {
            self.signal.lower(None);
            self.advance();
            let output = self.take_result(stream);
            if output.is_some() || !self.is_working() {
                return output;
            }
            // The clock is the caller's, so it is read again at least this often.
            let until_due =
                self.next_due.map(|due| due.saturating_sub(self.settings.now()).min(50 * Signal::TICK));
            match self.transfers.is_running() {
                true => self
                    .transfers
                    .poll((!self.jobs.is_empty() || until_due.is_some()).then_some(Signal::TICK)),
                false => self.signal.wait(until_due.unwrap_or(std::time::Duration::from_secs(1))),
            }
        }
    }
}
