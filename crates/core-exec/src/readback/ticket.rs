//! One slot of a ring, from its copy to its bytes.

use std::{
    fmt,
    ops::{Deref, Range},
    sync::{Arc, Mutex, Weak},
};

use wgpu::BufferUsages;

use super::{ReadbackRing, State, Transfer, change};
use crate::{BufferRange, Result, Row, context::lock};

/// Ends a transfer when wgpu calls back, or when it drops the callback with an unsubmitted encoder.
struct Settle {
    state: Weak<Mutex<State>>,
    slot: usize,
    outcome: Transfer,
}

impl Settle {
    fn with(mut self, is_mapped: bool) {
        self.outcome = if is_mapped {
            Transfer::Mapped
        } else {
            Transfer::Failed("mapping failed, as it does once the device is lost")
        };
    }
}

impl Drop for Settle {
    fn drop(&mut self) {
        if let Some(state) = self.state.upgrade() {
            change(&state, |state| state.slots[self.slot].transfer = self.outcome);
        }
    }
}

/// One slot of a [`ReadbackRing`], for one copy and one read.
///
/// Dropping it cancels. The slot is free at once if nothing was encoded, and otherwise once the GPU is
/// done with it or the encoder is dropped.
#[must_use = "dropping a ticket cancels its read"]
pub struct Ticket {
    ring: ReadbackRing,
    slot: usize,
    /// `Some` once it is encoded.
    size_bytes: Option<u64>,
}

impl Ticket {
    pub(super) fn new(ring: ReadbackRing, slot: usize) -> Self {
        Self { ring, slot, size_bytes: None }
    }

    /// Records a copy of these bytes of `source`. Both ends of the range must be multiples of 4.
    pub fn copy(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        source: &wgpu::Buffer,
        bytes: Range<u64>,
    ) -> Result<()> {
        if !source.usage().contains(BufferUsages::COPY_SRC) {
            return Err(self.ring.failure("the source lacks COPY_SRC"));
        }
        if bytes.start > bytes.end || bytes.end > source.size() || !bytes.start.is_multiple_of(4) {
            let reason = format!("bytes {bytes:?} are not whole words within the source's {}", source.size());
            return Err(self.ring.failure(reason));
        }
        self.mark_encoded(encoder, bytes.end - bytes.start)?;
        encoder.copy_buffer_to_buffer(source, bytes.start, self.buffer(), 0, bytes.end - bytes.start);
        Ok(())
    }

    /// [`Self::copy`], of what [`Plan::buffer`](crate::Plan::buffer) gives. Strided rows keep their gaps.
    pub fn copy_range(&mut self, encoder: &mut wgpu::CommandEncoder, range: &BufferRange) -> Result<()> {
        self.copy(
            encoder,
            &range.buffer,
            range.offset_bytes..range.offset_bytes.saturating_add(range.size_bytes),
        )
    }

    /// The slot's buffer, to [override](crate::Overrides) an import that the graph
    /// [transfers](crate::Builder::transfer) into, or for a copy of your own. Then call [`Self::mark_encoded`].
    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.ring.shared.buffers[self.slot]
    }

    /// Says that the first `size_bytes` of [`Self::buffer`] hold the data once `encoder` has run.
    pub fn mark_encoded(&mut self, encoder: &wgpu::CommandEncoder, size_bytes: u64) -> Result<()> {
        if self.size_bytes.is_some() {
            return Err(self.ring.failure("the ticket is already encoded; acquire one for each copy"));
        }
        if size_bytes > self.buffer().size() || !size_bytes.is_multiple_of(4) {
            let reason =
                format!("{size_bytes} bytes are not whole words within a slot's {}", self.buffer().size());
            return Err(self.ring.failure(reason));
        }
        self.size_bytes = Some(size_bytes);
        let state = &self.ring.shared.state;
        change(state, |state| state.slots[self.slot].transfer = Transfer::Pending);
        let outcome = Transfer::Failed("its encoder was dropped without being submitted");
        let settle = Settle { state: Arc::downgrade(state), slot: self.slot, outcome };
        encoder.map_buffer_on_submit(
            self.buffer(),
            wgpu::MapMode::Read,
            ..size_bytes.max(4),
            move |result| settle.with(result.is_ok()),
        );
        Ok(())
    }

    /// Whether reading would return at once, with the data or with an error. It never blocks.
    pub fn is_ready(&self) -> bool {
        let is_settled = || self.settled(&lock(&self.ring.shared.state)).is_some();
        is_settled() || {
            self.ring.pump();
            is_settled()
        }
    }

    /// The bytes, once the encoder has been submitted and has run. The slot is free when they are dropped.
    ///
    /// It fails if nothing was encoded, if the encoder is dropped, or if the device is lost.
    pub async fn read_async(self) -> Result<Mapped> {
        let transfer = self.ring.until(|state| self.settled(state)).await;
        self.finish(transfer)
    }

    /// [`Self::read_async`], blocking. It gives up if the GPU idles for 2 s with the copy still not submitted.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn read(self) -> Result<Mapped> {
        use std::time::{Duration, Instant};

        use super::POLL_PERIOD;
        let start = Instant::now();
        let mut last_busy = start;
        loop {
            let is_idle = self.ring.pump();
            let settled = self.settled(&lock(&self.ring.shared.state));
            match settled {
                Some(transfer) => return self.finish(transfer),
                None if !is_idle => last_busy = Instant::now(),
                None if last_busy.elapsed() > Duration::from_secs(2) => {
                    return Err(self.ring.failure("its encoder has not been submitted"));
                }
                None => {}
            }
            // A sleep overshoots by more than a small copy takes.
            if start.elapsed() < 2 * POLL_PERIOD {
                std::thread::yield_now()
            } else {
                std::thread::sleep(POLL_PERIOD)
            }
        }
    }

    fn settled(&self, state: &State) -> Option<Transfer> {
        Some(state.slots[self.slot].transfer).filter(|&transfer| transfer != Transfer::Pending)
    }

    fn finish(self, transfer: Transfer) -> Result<Mapped> {
        match (transfer, self.size_bytes) {
            (Transfer::Mapped, Some(size_bytes)) => {
                let view = self.buffer().get_mapped_range(..size_bytes.max(4));
                let view = view.map_err(|error| self.ring.failure(error.to_string()))?;
                Ok(Mapped { view, len: size_bytes as usize, ticket: self })
            }
            (Transfer::Failed(reason), _) => Err(self.ring.failure(reason)),
            _ => Err(self.ring.failure("the ticket was never encoded; call `copy` or `mark_encoded` first")),
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        change(&self.ring.shared.state, |state| state.slots[self.slot].has_ticket = false);
    }
}

/// The bytes of a [`Ticket`], lent in place. `to_vec` gives owned ones. Dropping it frees the slot.
pub struct Mapped {
    // It must go before the ticket, which lets the buffer be unmapped.
    view: wgpu::BufferView,
    len: usize,
    ticket: Ticket,
}

impl Mapped {
    /// The bytes as rows, with no copy.
    pub fn rows<T: Row>(&self) -> Result<&[T]> {
        bytemuck::try_cast_slice(self).map_err(|_| {
            self.ticket.ring.failure(format!(
                "{} bytes are not whole, aligned rows of {}; use `copy_to`",
                self.len,
                size_of::<T>()
            ))
        })
    }

    /// Fills `rows`, which must be of the same size in bytes.
    pub fn copy_to<T: Row>(&self, rows: &mut [T]) -> Result<()> {
        let (has, room) = (self.len, size_of_val(rows));
        match bytemuck::try_cast_slice_mut::<T, u8>(rows) {
            Ok(bytes) if has == room => {
                bytes.copy_from_slice(self);
                Ok(())
            }
            _ => Err(self.ticket.ring.failure(format!("it has {has} bytes, but the slice takes {room}"))),
        }
    }
}

impl Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.view[..self.len]
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ticket")
            .field("ring", &self.ring)
            .field("slot", &self.slot)
            .field("size_bytes", &self.size_bytes)
            .finish()
    }
}

impl fmt::Debug for Mapped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mapped").field(&self.ticket).finish()
    }
}
