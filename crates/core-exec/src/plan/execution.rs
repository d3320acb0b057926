//! One run of a plan, spread over several submissions.

use std::sync::Arc;

use gpu_core_graph::{Budget, Pace, Step, StepPlan};

use super::{Overrides, Plan, Values};
use crate::{Error, Result, observe::Stopwatch};

/// A cursor through the steps of one run. [`Plan::start`] makes it, and dropping it cancels the run.
///
/// Transients carry its state from step to step, so the plan refuses other encodings until it has
/// finished or is dropped. After a cancellation, imports and persistent rows may be partly written,
/// and ping-pong buffers do not trade places.
///
/// ```
/// # use gpu_core_exec::{Budget, Context, Graph};
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "fill");
/// let rows = graph.persistent::<u32>("rows", 1 << 16)?;
/// graph.sliced(1 << 14, |graph| graph.fill(rows, 7))?;
///
/// let mut plan = graph.compile()?;
/// let mut execution = plan.start(&(), Budget::invocations(1 << 15))?;
/// assert_eq!(execution.plan().steps.len(), 2);
/// while !execution.is_finished() {
///     plan.submit_next(&mut execution)?; // or `encode_next`, once a frame
/// }
/// assert_eq!(plan.read(rows)?, [7; 1 << 16]);
/// # Ok::<(), gpu_core_exec::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping an execution cancels it"]
pub struct Execution {
    graph: u32,
    /// Keeps the plan busy, until the last step.
    claim: Option<Arc<()>>,
    pace: Pace,
    plan: StepPlan,
    encoded: usize,
    published: usize,
}

impl Execution {
    /// Its steps.
    pub fn plan(&self) -> &StepPlan {
        &self.plan
    }

    /// Its budget, publication and priority.
    pub fn pace(&self) -> Pace {
        self.pace
    }

    /// Whether every step has been encoded.
    pub fn is_finished(&self) -> bool {
        self.encoded == self.plan.steps.len()
    }

    /// Steps encoded over steps planned; 1 if there are none.
    pub fn progress(&self) -> f64 {
        self.share(self.encoded)
    }

    /// [`Self::progress`], as of the latest publishable step.
    pub fn published_progress(&self) -> f64 {
        self.share(self.published)
    }

    fn share(&self, steps: usize) -> f64 {
        if self.plan.steps.is_empty() { 1.0 } else { steps as f64 / self.plan.steps.len() as f64 }
    }
}

impl<P> Plan<P> {
    /// Plans a run in steps that each fit the budget of `pace`, and freezes its `parameters`. It records nothing.
    ///
    /// A step holds at least one node, so declare large work [`sliced`](crate::Builder::sliced).
    pub fn start(&mut self, parameters: &P, pace: impl Into<Pace>) -> Result<Execution> {
        self.start_with(parameters, &Overrides::new(), pace)
    }

    /// [`Self::start`], with other bindings for some imports in all steps.
    pub fn start_with(
        &mut self,
        parameters: &P,
        overrides: &Overrides,
        pace: impl Into<Pace>,
    ) -> Result<Execution> {
        let pace = pace.into();
        let plan = self.schedule().steps(pace)?;
        self.begin(parameters, overrides)?;
        let claim = (!plan.steps.is_empty()).then(Arc::default);
        self.execution = claim.as_ref().map(Arc::downgrade).unwrap_or_default();
        Ok(Execution { graph: self.schedule().graph().id(), claim, pace, plan, encoded: 0, published: 0 })
    }

    /// Records the next step and returns it, without the marks that a condition skipped. Submit the steps in order.
    pub fn encode_next(
        &mut self,
        execution: &mut Execution,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<Step> {
        let stopwatch = Stopwatch::start_if(true);
        let mut step = self.next_step(execution)?.clone();
        self.record(encoder, step.nodes.clone(), stopwatch);
        execution.encoded += 1;
        if step.is_publishable {
            execution.published = execution.encoded;
            // A step's marks are the last ones up to its end.
            let values =
                Values { frozen: &self.frozen, uniforms: self.latest.as_deref().unwrap_or_default() };
            let marked = self.schedule().order()[..step.nodes.end]
                .iter()
                .rev()
                .filter(|&&node| self.frozen.node(node).mark.is_some());
            let mut ran: Vec<_> = marked.take(step.marks.len()).map(|&node| values.allow(node)).collect();
            step.marks.retain(|_| ran.pop() == Some(true));
        }
        if execution.is_finished() {
            execution.claim = None;
        }
        Ok(step)
    }

    /// Encodes the next step into a new encoder, and submits that.
    pub fn submit_next(&mut self, execution: &mut Execution) -> Result<Step> {
        self.submitting(|plan, encoder| plan.encode_next(execution, encoder))
    }

    /// Plans the steps that are left anew, under `budget`: for a long run that follows a controller as it goes.
    pub fn rebudget(&self, execution: &mut Execution, budget: Budget) -> Result<()> {
        let pace = Pace { budget, ..execution.pace };
        let rest = self.schedule().steps_from(self.next_step(execution)?.nodes.start, pace)?;
        execution.plan.steps.splice(execution.encoded.., rest.steps);
        execution.pace = pace;
        Ok(())
    }

    fn next_step<'a>(&self, execution: &'a Execution) -> Result<&'a Step> {
        if execution.graph != self.schedule().graph().id() {
            return Err(Error::foreign(&self.frozen.label));
        }
        execution
            .plan
            .steps
            .get(execution.encoded)
            .ok_or_else(|| Error::Finished { graph: self.frozen.label.clone() })
    }
}
