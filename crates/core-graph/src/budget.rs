//! Caps on the work of one step, and a controller that fits them to a time.

use std::time::Duration;

use crate::{Cost, Error};

/// Caps on the work of one [step](crate::Step). Each must be positive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Invocations; for a kernel that loops over rows, the rows.
    pub invocations: u64,
    /// Nodes.
    pub nodes: Option<u64>,
    /// Dispatches, draws and copies.
    pub commands: Option<u64>,
    /// Bytes read.
    pub bytes_read: Option<u64>,
    /// Bytes written.
    pub bytes_written: Option<u64>,
}

impl Budget {
    /// Caps the invocations, and nothing else.
    pub fn invocations(invocations: u64) -> Self {
        Self { invocations, nodes: None, commands: None, bytes_read: None, bytes_written: None }
    }

    /// The largest share of any cap that `nodes` nodes of this total `cost` take.
    pub fn saturation(&self, nodes: usize, cost: &Cost) -> f64 {
        self.loads(nodes, cost).map(|(_, used, cap)| used as f64 / cap as f64).fold(0.0, f64::max)
    }

    /// (name, used, cap) for each cap that is set.
    pub(crate) fn loads(&self, nodes: usize, cost: &Cost) -> impl Iterator<Item = (&'static str, u64, u64)> {
        let all = [
            ("invocations", cost.invocations, Some(self.invocations)),
            ("nodes", nodes as u64, self.nodes),
            ("commands", cost.commands, self.commands),
            ("bytes_read", cost.bytes_read, self.bytes_read),
            ("bytes_written", cost.bytes_written, self.bytes_written),
        ];
        all.into_iter().filter_map(|(name, used, cap)| Some((name, used, cap?)))
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        self.loads(0, &Cost::default()).try_for_each(|(name, _, cap)| require(cap > 0, name, cap, "positive"))
    }

    fn scaled(&self, scale: f64) -> Self {
        let scaled = |cap: u64| ((cap as f64 * scale).round() as u64).max(1);
        Self {
            invocations: scaled(self.invocations),
            nodes: self.nodes.map(scaled),
            commands: self.commands.map(scaled),
            bytes_read: self.bytes_read.map(scaled),
            bytes_written: self.bytes_written.map(scaled),
        }
    }
}

fn require(
    holds: bool,
    setting: &'static str,
    found: impl std::fmt::Debug,
    expected: &'static str,
) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Setting { setting, found: format!("{found:?}"), expected }) }
}

/// A label for the caller's scheduler. It reorders nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Priority {
    /// Someone is waiting for it.
    Interactive,
    /// The default.
    #[default]
    Normal,
    /// It can take its time.
    Background,
}

impl Priority {
    /// The step time that suits it: 4, 8 or 16 ms.
    pub fn target(self) -> Duration {
        Duration::from_millis(4 << self as u32)
    }
}

/// How a [`BudgetController`] responds. A [`Priority`] or a target [`Duration`] converts to one with the defaults.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Response {
    /// The time that a step should take.
    pub target: Duration,
    /// The most that one observation may ask to multiply or divide the budget by. At least 1; 2 by default.
    pub max_factor: f64,
    /// How much of what an observation asks for is granted. In (0, 1]; 0.25 by default.
    pub rate: f64,
    /// The least scale. In (0, 1]; 0.125 by default.
    pub min_scale: f64,
    /// The greatest scale. At least 1; 4 by default.
    pub max_scale: f64,
}

impl From<Duration> for Response {
    fn from(target: Duration) -> Self {
        Self { target, max_factor: 2.0, rate: 0.25, min_scale: 0.125, max_scale: 4.0 }
    }
}

impl From<Priority> for Response {
    fn from(priority: Priority) -> Self {
        priority.target().into()
    }
}

/// Scales a budget so that steps take a target time. It never changes a plan that exists.
///
/// A step that took `d` asks for the factor `a = clamp(target × min(saturation, 1) / d, 1/F, F)`,
/// and the scale becomes `clamp(scale × (1 + (a − 1) × rate), min_scale, max_scale)`.
///
/// ```
/// # use {gpu_core_graph::{Budget, BudgetController, Cost, Priority}, std::time::Duration};
/// let mut controller = BudgetController::new(Budget::invocations(1000), Priority::Normal)?;
/// let cost = Cost { invocations: 1000, ..Cost::default() };
/// controller.observe(1, &cost, &controller.budget(), Duration::from_millis(16))?;
/// assert_eq!(controller.budget().invocations, 875);
/// # Ok::<(), gpu_core_graph::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BudgetController {
    initial: Budget,
    response: Response,
    scale: f64,
}

impl BudgetController {
    /// Starts at `initial`.
    pub fn new(initial: Budget, response: impl Into<Response>) -> Result<Self, Error> {
        let response = response.into();
        let Response { target, max_factor, rate, min_scale, max_scale } = response;
        let (up_to_1, from_1) = (|x: f64| x > 0.0 && x <= 1.0, |x: f64| x >= 1.0 && x.is_finite());
        initial.check()?;
        require(!target.is_zero(), "target", target, "positive")?;
        require(from_1(max_factor), "max_factor", max_factor, "finite and at least 1")?;
        require(up_to_1(rate), "rate", rate, "in (0, 1]")?;
        require(up_to_1(min_scale), "min_scale", min_scale, "in (0, 1]")?;
        require(from_1(max_scale), "max_scale", max_scale, "finite and at least 1")?;
        Ok(Self { initial, response, scale: 1.0 })
    }

    /// The initial budget, with each cap scaled, rounded and at least 1.
    pub fn budget(&self) -> Budget {
        self.initial.scaled(self.scale)
    }

    /// The present scale.
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// Learns from a step of `nodes` nodes and this `cost`, planned under `budget`, that took `duration`.
    pub fn observe(
        &mut self,
        nodes: usize,
        cost: &Cost,
        budget: &Budget,
        duration: Duration,
    ) -> Result<(), Error> {
        budget.check()?;
        require(!duration.is_zero(), "duration", duration, "positive")?;
        let Response { target, max_factor, rate, min_scale, max_scale } = self.response;
        let saturation = budget.saturation(nodes, cost);
        if saturation > 0.0 {
            let asked = target.as_secs_f64() * saturation.min(1.0) / duration.as_secs_f64();
            let factor = asked.clamp(1.0 / max_factor, max_factor);
            self.scale = (self.scale * (1.0 + (factor - 1.0) * rate)).clamp(min_scale, max_scale);
        }
        Ok(())
    }

    /// [`Self::observe`], for a step as it was planned.
    pub fn observe_step(&mut self, step: &crate::Step, duration: Duration) -> Result<(), Error> {
        self.observe(step.nodes.len(), &step.cost, &step.budget, duration)
    }

    /// Observes the slowest of one run's timed steps, so that the slowest comes to take the target time.
    ///
    /// Prefer it for work that is run again and again. Estimates assume the worst, so steps that find
    /// little to do would otherwise raise the budget for those that do not.
    pub fn observe_slowest(&mut self, steps: &[(crate::Step, Duration)]) -> Result<(), Error> {
        let slowest = steps.iter().max_by_key(|(_, duration)| *duration);
        slowest.map_or(Ok(()), |(step, duration)| self.observe_step(step, *duration))
    }

    /// Goes back to the initial budget.
    pub fn reset(&mut self) {
        self.scale = 1.0;
    }
}
