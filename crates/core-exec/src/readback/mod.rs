//! Reading results back every frame, with no stall and no new buffer.

mod ticket;

use std::{
    collections::VecDeque,
    fmt,
    future::{Future, poll_fn},
    sync::{Arc, Mutex},
    task::{Poll, Waker},
};

use gpu_core_graph::Label;
pub use ticket::{Mapped, Ticket};
use wgpu::BufferUsages;

use crate::{Context, Error, Result, context::lock};

const DEFAULT_SLOTS: usize = 3;
const MAX_SLOTS: usize = 1024;

/// A fixed number of mappable buffers of one size, lent out as [`Ticket`]s. Clones share them.
///
/// Its futures work on any executor. Natively they poll the device themselves, woken by a timer
/// thread that starts at the first wait, so the caller need not.
///
/// ```
/// # use gpu_core_exec::{Context, ReadbackRing};
/// # let gpu = Context::request_blocking()?;
/// let results = gpu.upload("results", &[4u32, 2])?;
/// let ring = ReadbackRing::new(&gpu, "results", 8)?;
///
/// let mut encoder = gpu.device().create_command_encoder(&Default::default());
/// let mut ticket = ring.try_acquire()?.expect("no slot is in use");
/// ticket.copy(&mut encoder, &results, 0..8)?;
/// gpu.queue().submit([encoder.finish()]);
/// assert_eq!(ticket.read()?.rows::<u32>()?, [4, 2]);
/// # Ok::<(), gpu_core_exec::Error>(())
/// ```
#[derive(Clone)]
pub struct ReadbackRing {
    shared: Arc<Shared>,
}

struct Shared {
    context: Context,
    label: Label,
    buffers: Vec<wgpu::Buffer>,
    state: Arc<Mutex<State>>,
    #[cfg(not(target_arch = "wasm32"))]
    alarm: std::sync::OnceLock<std::sync::mpsc::Sender<Waker>>,
}

#[derive(Default)]
struct State {
    slots: Vec<Slot>,
    /// Those who wait for a slot, by number of arrival.
    queue: VecDeque<u64>,
    arrivals: u64,
    wakers: Vec<Waker>,
    is_closed: bool,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    has_ticket: bool,
    transfer: Transfer,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Transfer {
    #[default]
    Idle,
    Pending,
    Mapped,
    Failed(&'static str),
}

/// Changes the state, and then lets everyone who waits look again.
fn change(state: &Mutex<State>, change: impl FnOnce(&mut State)) {
    let wakers = {
        let mut state = lock(state);
        change(&mut state);
        std::mem::take(&mut state.wakers)
    };
    wakers.into_iter().for_each(Waker::wake);
}

impl ReadbackRing {
    /// Three slots of `size_bytes`, a positive multiple of 4.
    pub fn new(context: &Context, label: &str, size_bytes: u64) -> Result<Self> {
        Self::with_slots(context, label, size_bytes, DEFAULT_SLOTS)
    }

    /// From 1 to 1,024 slots: one for each read that may be in flight.
    pub fn with_slots(context: &Context, label: &str, size_bytes: u64, slots: usize) -> Result<Self> {
        if size_bytes == 0 || !size_bytes.is_multiple_of(4) {
            return Err(Error::invalid(
                label,
                "size_bytes",
                format!("is {size_bytes}, but must be a positive multiple of 4"),
            ));
        }
        if !(1..=MAX_SLOTS).contains(&slots) {
            return Err(Error::invalid(
                label,
                "slots",
                format!("is {slots}, but must be from 1 to {MAX_SLOTS}"),
            ));
        }
        let create =
            |_| context.allocate(label, size_bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST, false);
        let shared = Shared {
            context: context.clone(),
            label: label.into(),
            buffers: (0..slots).map(create).collect::<Result<_>>()?,
            state: Arc::new(Mutex::new(State { slots: vec![Slot::default(); slots], ..State::default() })),
            #[cfg(not(target_arch = "wasm32"))]
            alarm: Default::default(),
        };
        #[allow(clippy::arc_with_non_send_sync, reason = "wgpu's types are not `Send` in a browser")]
        Ok(Self { shared: Arc::new(shared) })
    }

    /// A ticket, or `None` if every slot is in use or promised to an earlier [`Self::acquire`].
    pub fn try_acquire(&self) -> Result<Option<Ticket>> {
        let take = || self.take(&mut lock(&self.shared.state), None);
        let slot = take().or_else(|| {
            self.pump();
            take()
        });
        Ok(slot.transpose()?.map(|slot| self.ticket(slot)))
    }

    /// A ticket, once a slot is free. Calls are served in order, and dropping the future gives up its place.
    pub fn acquire(&self) -> impl Future<Output = Result<Ticket>> + use<> {
        let mut state = lock(&self.shared.state);
        state.arrivals += 1;
        let place = Place { ring: self.clone(), number: state.arrivals };
        state.queue.push_back(place.number);
        async move {
            let slot = place.ring.until(|state| place.ring.take(state, Some(place.number))).await?;
            Ok(place.ring.ticket(slot))
        }
    }

    /// Fails all who wait for a ticket, and all who ask later. Tickets that are out can still be read.
    pub fn close(&self) {
        change(&self.shared.state, |state| state.is_closed = true);
    }

    /// `None` if the one with this place in the queue has to wait.
    fn take(&self, state: &mut State, place: Option<u64>) -> Option<Result<(usize, Transfer)>> {
        if state.is_closed {
            return Some(Err(self.failure("the ring is closed")));
        }
        let free = state.slots.iter().position(|slot| !slot.has_ticket && slot.transfer != Transfer::Pending);
        let index = free.filter(|_| state.queue.front().copied() == place)?;
        let before =
            std::mem::replace(&mut state.slots[index], Slot { has_ticket: true, transfer: Transfer::Idle });
        Some(Ok((index, before.transfer)))
    }

    fn ticket(&self, (slot, before): (usize, Transfer)) -> Ticket {
        if before != Transfer::Idle {
            // wgpu wants this after a failed mapping too, and may then object that nothing is mapped.
            drop(self.shared.context.catching(&self.shared.label, || self.shared.buffers[slot].unmap()));
        }
        Ticket::new(self.clone(), slot)
    }

    fn failure(&self, reason: impl Into<String>) -> Error {
        Error::Readback { resource: self.shared.label.clone(), reason: reason.into() }
    }

    /// Runs the callbacks that are due, and returns whether the GPU is idle. A browser runs them itself.
    fn pump(&self) -> bool {
        if cfg!(target_arch = "wasm32") {
            return false;
        }
        let status = self.shared.context.poll(wgpu::PollType::Poll);
        if status.is_err() {
            // No callback will come.
            change(&self.shared.state, |state| {
                let pending = state.slots.iter_mut().filter(|slot| slot.transfer == Transfer::Pending);
                pending.for_each(|slot| slot.transfer = Transfer::Failed("the device is lost"));
            });
        }
        status.is_ok_and(|status| status.is_queue_empty())
    }

    async fn until<T>(&self, mut check: impl FnMut(&mut State) -> Option<T>) -> T {
        poll_fn(|task| {
            self.pump();
            let mut state = lock(&self.shared.state);
            if let Some(found) = check(&mut state) {
                return Poll::Ready(found);
            }
            if !state.wakers.iter().any(|waker| waker.will_wake(task.waker())) {
                state.wakers.push(task.waker().clone());
            }
            #[cfg(not(target_arch = "wasm32"))]
            if state.slots.iter().any(|slot| slot.transfer == Transfer::Pending) {
                drop(state);
                self.wake_soon(task.waker());
            }
            Poll::Pending
        })
        .await
    }

    /// The thread ends with the ring. If none can start, the task just polls again.
    #[cfg(not(target_arch = "wasm32"))]
    fn wake_soon(&self, waker: &Waker) {
        let alarm = self.shared.alarm.get_or_init(|| {
            let (sender, receiver) = std::sync::mpsc::channel::<Waker>();
            drop(std::thread::Builder::new().name("readback timer".into()).spawn(move || {
                while let Ok(first) = receiver.recv() {
                    std::thread::sleep(POLL_PERIOD);
                    let due: Vec<_> = receiver.try_iter().collect();
                    [first].into_iter().chain(due).for_each(Waker::wake);
                }
            }));
            sender
        });
        alarm.send(waker.clone()).unwrap_or_else(|unsent| unsent.0.wake());
    }
}

#[cfg(not(target_arch = "wasm32"))]
const POLL_PERIOD: std::time::Duration = std::time::Duration::from_micros(100);

/// A place in the queue for a slot.
struct Place {
    ring: ReadbackRing,
    number: u64,
}

impl Drop for Place {
    fn drop(&mut self) {
        change(&self.ring.shared.state, |state| state.queue.retain(|&number| number != self.number));
    }
}

impl fmt::Debug for ReadbackRing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadbackRing")
            .field("label", &self.shared.label)
            .field("slots", &self.shared.buffers.len())
            .finish_non_exhaustive()
    }
}
