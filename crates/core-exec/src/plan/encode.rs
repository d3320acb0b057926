//! Checking one encoding, and then recording it into the caller's encoder.

use std::ops::Range;

use super::{Overrides, Plan, record::Recording};
use crate::{
    Encoding, Error, GpuTimes, Instruments, PendingTimings, Report, Result, Timings,
    observe::{Stopwatch, Timer},
};

impl<P> Plan<P> {
    /// Records the graph into `encoder`, for the caller to submit.
    ///
    /// Every check runs before the first command is recorded. Several encodings may share a
    /// submission, and each sees its own `parameters`. With bindings that it has seen lately, it
    /// creates no GPU objects.
    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, parameters: &P) -> Result<()> {
        self.encode_with(encoder, parameters, &Overrides::new())
    }

    /// [`Self::encode`], with other bindings for some imports in this encoding alone.
    pub fn encode_with(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        parameters: &P,
        overrides: &Overrides,
    ) -> Result<()> {
        let stopwatch = Stopwatch::start_if(true);
        self.begin(parameters, overrides)?;
        self.record(encoder, 0..self.steps.steps.len(), stopwatch);
        Ok(())
    }

    /// Encodes into a new encoder and submits that, for programs with nothing else to record.
    pub fn submit(&mut self, parameters: &P) -> Result<()> {
        self.submit_with(parameters, &Overrides::new())
    }

    /// [`Self::submit`], with other bindings for some imports.
    pub fn submit_with(&mut self, parameters: &P, overrides: &Overrides) -> Result<()> {
        self.submitting(|plan, encoder| plan.encode_with(encoder, parameters, overrides))
    }

    pub(super) fn submitting<T>(
        &mut self,
        encode: impl FnOnce(&mut Self, &mut wgpu::CommandEncoder) -> Result<T>,
    ) -> Result<T> {
        let (context, label) = (self.context().clone(), self.frozen.label.clone());
        let mut encoder =
            context.device().create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some(&label) });
        let encoded = encode(self, &mut encoder)?;
        context.catching(&label, || context.queue().submit([encoder.finish()])).map(|_| encoded)
    }

    /// Sets what later encodings measure and annotate. GPU times need the device's `TIMESTAMP_QUERY`.
    pub fn instrument(&mut self, instruments: impl Into<Instruments>) -> Result<()> {
        let instruments = instruments.into();
        if instruments.gpu_times != self.instruments.gpu_times {
            let timer = |spans| Timer::new(&self.frozen.context, &self.frozen.label, spans).map(Some);
            self.timer = match instruments.gpu_times {
                GpuTimes::Off => None,
                GpuTimes::Total => timer(1)?,
                GpuTimes::Nodes => timer(self.steps.steps.len())?,
            };
        }
        self.instruments = instruments;
        Ok(())
    }

    /// What the latest encoding or step recorded.
    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    /// The GPU times of the latest encoding or step, to read after submitting it.
    ///
    /// There are none unless they were [asked for](Self::instrument), or while those of 32 earlier
    /// encodings are still unread or running.
    pub fn take_timings(&mut self) -> Option<PendingTimings> {
        self.timings.take()
    }

    /// Submits the graph `runs` times, and reports each node's median GPU time. The report prints as a table.
    ///
    /// ```
    /// # use gpu_core_exec::{Context, Graph, wgpu::Features};
    /// # let gpu = Context::request_blocking()?;
    /// # if !gpu.capabilities().features.contains(Features::TIMESTAMP_QUERY) { return Ok(()) }
    /// let mut graph = Graph::<()>::new(&gpu, "clear");
    /// let rows = graph.persistent::<u32>("rows", 1 << 16)?;
    /// graph.fill(rows, 0)?;
    /// println!("{}", graph.compile()?.profile(&(), 5)?);
    /// # Ok::<(), gpu_core_exec::Error>(())
    /// ```
    #[cfg(not(target_arch = "wasm32"))]
    pub fn profile(&mut self, parameters: &P, runs: u32) -> Result<Report> {
        pollster::block_on(self.profile_async(parameters, &Overrides::new(), runs))
    }

    /// [`Self::profile`], with other bindings for some imports, and without blocking. `runs` is from 1 to 32.
    pub async fn profile_async(
        &mut self,
        parameters: &P,
        overrides: &Overrides,
        runs: u32,
    ) -> Result<Report> {
        if !(1..=32).contains(&runs) {
            return Err(Error::invalid(
                &self.frozen.label,
                "runs",
                format!("is {runs}, but must be from 1 to 32"),
            ));
        }
        let own = Timer::new(&self.frozen.context, &self.frozen.label, self.steps.steps.len())?;
        let before = (self.timer.replace(own), self.instruments);
        self.instruments.gpu_times = GpuTimes::Nodes;
        let pending: Result<Vec<_>> = (0..runs)
            .map(|_| self.submit_with(parameters, overrides).map(|()| self.take_timings()))
            .collect();
        (self.timer, self.instruments) = before;
        let mut all = Vec::new();
        for timings in pending?.into_iter().flatten() {
            all.push(timings.read_async().await?);
        }
        Timings::median(all).iter().try_fold(self.report(), Report::with_timings)
    }

    /// Lets go of the overrides of recent encodings, which the plan keeps for their bind groups and views.
    ///
    /// Call it before reconfiguring a surface whose images were frame textures, or to free large overrides.
    pub fn forget_bindings(&mut self) -> Result<()> {
        self.check_idle().map(|()| self.bound.clear())
    }

    fn check_idle(&self) -> Result<()> {
        match self.execution.strong_count() {
            0 => Ok(()),
            _ => Err(Error::Busy { graph: self.frozen.label.clone() }),
        }
    }

    /// Checks and freezes the parameters and bindings of one run. If it fails, nothing has changed.
    pub(super) fn begin(&mut self, parameters: &P, overrides: &Overrides) -> Result<()> {
        self.check_idle()?;
        let uniforms = self.uniforms.evaluate(parameters);
        self.frozen.count_limits.iter().try_for_each(|limit| limit.check(uniforms[limit.word as usize]))?;
        let frame = overrides.frame_after(&self.frozen, self.latest_frame)?;
        let swaps = self.memory.has_twins && self.progress == Progress::Finished;
        self.has_new_bindings = self.bind(overrides, self.is_odd != swaps)?;
        self.is_odd ^= swaps;
        (self.latest, self.latest_frame) = (Some(uniforms), frame);
        if self.progress == Progress::Finished {
            self.progress = Progress::Unstarted;
        }
        Ok(())
    }

    /// Records these positions of the schedule, for the run that was begun last.
    pub(super) fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        nodes: Range<usize>,
        stopwatch: Stopwatch,
    ) {
        let uniforms = self.latest.as_deref().unwrap_or_default();
        if nodes.start == 0 {
            self.constants.stage(self.frozen.context.device(), encoder, uniforms);
            // A kernel may have left its bookkeeping for a later one to tidy, which never ran.
            if self.progress == Progress::Midway {
                self.memory.workspaces(&self.frozen).for_each(|buffer| encoder.clear_buffer(buffer, 0, None));
            }
        }
        self.progress =
            if nodes.end == self.steps.steps.len() { Progress::Finished } else { Progress::Midway };
        self.timings = None;
        let mut encoding = std::mem::take(&mut self.encoding);
        encoding.conditions.clear();
        encoding.node_cpu_times.clear();
        encoding = Encoding {
            graph: Some(self.schedule().graph().id()),
            nodes,
            has_new_bindings: std::mem::take(&mut self.has_new_bindings),
            conditions: encoding.conditions,
            node_cpu_times: encoding.node_cpu_times,
            ..Encoding::default()
        };
        self.timings = Recording::run(self, encoder, &mut encoding);
        self.encoding = Encoding { cpu_time: stopwatch.elapsed(), ..encoding };
    }
}

/// How far the latest run has been recorded. Only a finished one makes ping-pong buffers trade places.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Unstarted,
    Midway,
    Finished,
}
