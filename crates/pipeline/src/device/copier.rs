//! Copying frames into mapped memory on several threads, since one is slower than the bus.

use std::{
    ops::Range,
    sync::mpsc::{Receiver, Sender, channel},
    thread::Scope,
};

use crate::{Error, Result, frame::Bytes, wgpu};

/// A thread's share is at least this. A smaller one takes less time than waking the thread.
const MIN_SHARE_BYTES: usize = 512 << 10;

/// Threads that start at the first large copy, and last as long as the frames that they borrow.
pub(crate) struct Copier<'scope, 'frames> {
    scope: &'scope Scope<'scope, 'frames>,
    threads: usize,
    lanes: Vec<Lane<'frames>>,
}

type Lane<'frames> = (Sender<Share<'frames>>, Receiver<Result<(), String>>);

struct Share<'frames> {
    from: Bytes<'frames>,
    to: wgpu::Buffer,
    range: Range<usize>,
}

impl Share<'_> {
    fn copy(self) -> Result<(), String> {
        let Range { start, end } = self.range;
        let view = self.to.get_mapped_range_mut(start as u64..end.next_multiple_of(4) as u64);
        view.map_err(|error| error.to_string())?
            .slice(..end - start)
            .copy_from_slice(&self.from.get()[start..end]);
        Ok(())
    }
}

impl<'frames> Copier<'_, 'frames> {
    /// Runs `work` with a copier of up to `threads`, this one included.
    pub fn scoped<R>(threads: usize, work: impl FnOnce(&mut Copier<'_, 'frames>) -> R) -> R {
        std::thread::scope(|scope| work(&mut Copier { scope, threads, lanes: Vec::new() }))
    }

    /// Copies the first `len` bytes of `from` to the start of `to`, which is mapped.
    pub fn copy(&mut self, name: &str, from: &Bytes<'frames>, len: usize, to: &wgpu::Buffer) -> Result<()> {
        let wanted = (len / MIN_SHARE_BYTES).clamp(1, self.threads);
        while self.lanes.len() + 1 < wanted
            && let Some(lane) = self.spawn()
        {
            self.lanes.push(lane);
        }
        let size = len.div_ceil(wanted.min(self.lanes.len() + 1)).next_multiple_of(4096).max(1);
        let share =
            |start: usize| Share { from: from.clone(), to: to.clone(), range: start..len.min(start + size) };
        let mut shares = (0..len).step_by(size).map(share);
        let own = shares.next();
        // A lane that has ended shows when it is waited for.
        let busy = shares.zip(&self.lanes).map(|(share, (send, _))| drop(send.send(share))).count();
        let mut outcome = own.map_or(Ok(()), Share::copy);
        for (_, done) in &self.lanes[..busy] {
            outcome = outcome.and(done.recv().unwrap_or_else(|error| Err(error.to_string())));
        }
        outcome.map_err(|reason| Error::invalid(name, format!("could not be uploaded: {reason}")))
    }

    #[cfg(not(target_arch = "wasm32"))]
    fn spawn(&self) -> Option<Lane<'frames>> {
        let ((send, shares), (report, done)) = (channel::<Share>(), channel());
        let work = move || drop(shares.into_iter().try_for_each(|share| report.send(share.copy())));
        std::thread::Builder::new().name("pipeline copier".into()).spawn_scoped(self.scope, work).ok()?;
        Some((send, done))
    }

    #[cfg(target_arch = "wasm32")]
    fn spawn(&self) -> Option<Lane<'frames>> {
        let _ = (self.scope, channel::<()>);
        None
    }
}
