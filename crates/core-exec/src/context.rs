//! The caller's device, and what graphs on it share.

use std::{
    fmt,
    future::Future,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    pin::pin,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    task::{self, Poll, Waker},
};

use gpu_core_graph::Label;
use rustc_hash::FxHashMap;

use crate::{
    Autotuner, Capabilities, Error, Result,
    link::{Linkage, Program},
    wgsl::{Interface, Variant},
};

/// A device and its queue, with the shaders and pipelines that graphs on it share. Cheap to clone.
///
/// Pipelines live until the last clone, graph and plan are dropped, or [`Self::clear_cache`].
#[derive(Clone)]
pub struct Context {
    shared: Arc<Shared>,
    /// Each value, and whether it has been read.
    tuning: Arc<FxHashMap<String, (u32, Arc<AtomicBool>)>>,
    autotuner: Option<Autotuner>,
}

struct Shared {
    device: wgpu::Device,
    queue: wgpu::Queue,
    capabilities: Capabilities,
    interfaces: Mutex<FxHashMap<Variant, Arc<Interface>>>,
    programs: Mutex<FxHashMap<Linkage, Arc<Program>>>,
}

impl Context {
    /// Uses whatever `device` was created with. [`device_descriptor`](crate::device_descriptor) says what helps.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self::with_capabilities(device, queue, Capabilities::of(device))
    }

    /// Uses only `capabilities`, which `device` must have: to test a lesser device, or to avoid a driver's bug.
    pub fn with_capabilities(device: &wgpu::Device, queue: &wgpu::Queue, capabilities: Capabilities) -> Self {
        let (device, queue) = (device.clone(), queue.clone());
        let shared =
            Shared { device, queue, capabilities, interfaces: Mutex::default(), programs: Mutex::default() };
        #[allow(clippy::arc_with_non_send_sync, reason = "wgpu's types are not `Send` in a browser")]
        Self { shared: Arc::new(shared), tuning: Arc::default(), autotuner: None }
    }

    /// Opens the fastest adapter, for programs that have no device of their own.
    ///
    /// wgpu's environment variables, such as `WGPU_BACKEND`, apply. wgpu needs a backend feature for this.
    pub async fn request() -> Result<Self> {
        let refused = |message: String| Error::Device { what: "a GPU".into(), message };
        if wgpu::Instance::enabled_backend_features().is_empty() {
            return Err(refused("wgpu was built with no backend; enable the `backends` feature".into()));
        }
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle().with_env());
        let power_preference =
            wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = instance.request_adapter(&options).await.map_err(|error| refused(error.to_string()))?;
        let descriptor = crate::device_descriptor(&adapter);
        let (device, queue) =
            adapter.request_device(&descriptor).await.map_err(|error| refused(error.to_string()))?;
        Ok(Self::new(&device, &queue))
    }

    /// [`Self::request`], blocking.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn request_blocking() -> Result<Self> {
        pollster::block_on(Self::request())
    }

    /// The device.
    pub fn device(&self) -> &wgpu::Device {
        &self.shared.device
    }

    /// The queue. Only the conveniences that say so submit to it, such as [`Plan::submit`](crate::Plan::submit).
    pub fn queue(&self) -> &wgpu::Queue {
        &self.shared.queue
    }

    /// What kernels may use.
    pub fn capabilities(&self) -> &Capabilities {
        &self.shared.capabilities
    }

    /// A context that shares this one's pipelines, with one tuning constant replaced.
    ///
    /// For benchmarks and tests. The names are those that contributors pass to [`Self::tuning`], and are not stable.
    pub fn with_tuning(&self, name: &str, value: u32) -> Self {
        let mut tuned = self.clone();
        Arc::make_mut(&mut tuned.tuning).insert(name.to_owned(), (value, Arc::default()));
        tuned
    }

    /// The value of a tuning constant: `default`, unless [`Self::with_tuning`] replaced it.
    pub fn tuning(&self, name: &str, default: u32) -> u32 {
        let Some((value, is_read)) = self.tuning.get(name) else { return default };
        is_read.store(true, Ordering::Relaxed);
        *value
    }

    /// The names given to [`Self::with_tuning`] that nothing has asked [`Self::tuning`] for, sorted. They may be misspelt.
    pub fn unread_tuning(&self) -> Vec<&str> {
        let unread = self.tuning.iter().filter(|(_, (_, is_read))| !is_read.load(Ordering::Relaxed));
        let mut names: Vec<_> = unread.map(|(name, _)| name.as_str()).collect();
        names.sort_unstable();
        names
    }

    /// A context that shares this one's pipelines, whose graphs let `autotuner` [choose](crate::Builder::choose) their variants.
    pub fn with_autotuner(&self, autotuner: &Autotuner) -> Self {
        Self { autotuner: Some(autotuner.clone()), ..self.clone() }
    }

    /// The autotuner, if it was given one.
    pub fn autotuner(&self) -> Option<&Autotuner> {
        self.autotuner.as_ref()
    }

    /// The number of distinct linked shaders that graphs on this context have used.
    pub fn cached_programs(&self) -> usize {
        lock(&self.shared.programs).len()
    }

    /// Forgets the cached shaders and pipelines, as after reloading edited WGSL. Plans keep theirs.
    pub fn clear_cache(&self) {
        lock(&self.shared.interfaces).clear();
        lock(&self.shared.programs).clear();
    }

    pub(crate) fn interface(&self, node: &Label, variant: Variant) -> Result<Arc<Interface>> {
        if let Some(found) = lock(&self.shared.interfaces).get(&variant) {
            return Ok(found.clone());
        }
        let interface = Interface::reflect(&variant, self.capabilities())
            .map_err(|error| Error::Shader { node: node.clone(), error: Box::new(error) })?;
        Ok(lock(&self.shared.interfaces).entry(variant).or_insert(Arc::new(interface)).clone())
    }

    pub(crate) fn program(&self, linkage: Linkage) -> Arc<Program> {
        let mut programs = lock(&self.shared.programs);
        #[allow(clippy::arc_with_non_send_sync, reason = "wgpu's types are not `Send` in a browser")]
        programs.entry(linkage).or_insert_with_key(|linkage| Arc::new(Program::new(linkage.clone()))).clone()
    }

    /// [`wgpu::Device::poll`], but a device that the driver has lost is an error. wgpu itself panics then.
    ///
    /// A wait that times out gives [`wgpu::PollStatus::Poll`].
    pub fn poll(&self, poll_type: wgpu::PollType) -> Result<wgpu::PollStatus> {
        let message = match catch_unwind(AssertUnwindSafe(|| self.device().poll(poll_type))) {
            Ok(Ok(status)) => return Ok(status),
            Ok(Err(wgpu::PollError::Timeout)) => return Ok(wgpu::PollStatus::Poll),
            Ok(Err(error)) => error.to_string(),
            // Any other panic is that of somebody's callback.
            Err(panic) => match panic.downcast_ref::<String>() {
                Some(message) if message.starts_with("Error in Device::poll") => message.clone(),
                _ => resume_unwind(panic),
            },
        };
        Err(Error::Device { what: "a poll".into(), message })
    }

    /// Turns what the device reports during `create` into an error.
    ///
    /// A browser reports later: to the caller's error scope or uncaptured-error handler, or else in its console.
    pub fn catching<T>(&self, what: &str, create: impl FnOnce() -> T) -> Result<T> {
        // A scope that nobody awaits would swallow the error.
        if cfg!(target_arch = "wasm32") {
            return Ok(create());
        }
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scopes = [Internal, Validation, OutOfMemory].map(|filter| self.device().push_error_scope(filter));
        let mut result = Ok(create());
        for scope in scopes.into_iter().rev() {
            let reported = pin!(scope.pop()).poll(&mut task::Context::from_waker(Waker::noop()));
            if let (Poll::Ready(Some(error)), true) = (reported, result.is_ok()) {
                result = Err(Error::Device { what: what.into(), message: error.to_string() });
            }
        }
        result
    }
}

/// The caches hold only finished entries, so they are sound after a panic elsewhere.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("adapter", &self.device().adapter_info().name)
            .field("cached_programs", &self.cached_programs())
            .finish_non_exhaustive()
    }
}
