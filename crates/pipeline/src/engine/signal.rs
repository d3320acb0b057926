//! Waking whoever waits for the pipeline.

use std::{
    sync::{Condvar, Mutex},
    task::Waker,
};

use crate::lock;

/// Raised when a job or a submission finishes.
#[derive(Default)]
pub(crate) struct Signal {
    state: Mutex<State>,
    raised: Condvar,
    #[cfg(not(target_arch = "wasm32"))]
    ticker: std::sync::OnceLock<std::sync::mpsc::SyncSender<()>>,
}

#[derive(Default)]
struct State {
    is_raised: bool,
    /// Notifying is a system call even when no thread waits.
    is_waited_for: bool,
    waker: Option<Waker>,
}

impl Signal {
    pub fn raise(&self) {
        let before =
            std::mem::replace(&mut *lock(&self.state), State { is_raised: true, ..State::default() });
        if before.is_waited_for && !before.is_raised {
            self.raised.notify_all();
        }
        before.waker.into_iter().for_each(Waker::wake);
    }

    /// Call it before looking for finished work, so that none that finishes later is missed.
    pub fn lower(&self, waker: Option<&Waker>) {
        *lock(&self.state) = State { waker: waker.cloned(), ..State::default() };
    }
}

#[cfg(not(target_arch = "wasm32"))]
impl Signal {
    /// How long a wait lasts when there is also something to watch that raises no signal.
    pub const TICK: std::time::Duration = std::time::Duration::from_micros(200);

    pub fn wait(&self, timeout: std::time::Duration) {
        let mut state = lock(&self.state);
        state.is_waited_for = true;
        drop(self.raised.wait_timeout_while(state, timeout, |state| !state.is_raised));
    }

    /// Raises it after a tick, from a thread that ends with it, or at once if no thread can start.
    pub fn raise_soon(self: &std::sync::Arc<Self>) {
        let start = || {
            let ((sender, requests), signal) =
                (std::sync::mpsc::sync_channel(1), std::sync::Arc::downgrade(self));
            let tick = move |()| {
                std::thread::sleep(Self::TICK);
                signal.upgrade().inspect(|signal| signal.raise());
            };
            drop(
                std::thread::Builder::new()
                    .name("pipeline timer".into())
                    .spawn(move || requests.iter().for_each(tick)),
            );
            sender
        };
        if self.ticker.get_or_init(start).try_send(()) == Err(std::sync::mpsc::TrySendError::Disconnected(()))
        {
            self.raise();
        }
    }
}
