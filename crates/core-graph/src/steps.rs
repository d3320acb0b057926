//! Cutting a schedule into steps that each fit a budget.

use std::ops::Range;

use crate::{Budget, Cost, Error, Mark, Priority, Schedule};

/// After which steps results may be shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Publication {
    /// The last one.
    #[default]
    Final,
    /// That, and one that ends after each node with a [`Mark`].
    Progressive,
}

/// How one run is spread over steps. A [`Budget`] converts to one with the defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    /// The caps on each step.
    pub budget: Budget,
    /// After which steps results may be shown.
    pub publication: Publication,
    /// A label for the caller's scheduler.
    pub priority: Priority,
}

impl From<Budget> for Pace {
    fn from(budget: Budget) -> Self {
        Self { budget, publication: Publication::default(), priority: Priority::default() }
    }
}

/// The nodes of one submission.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// Their positions in [`Schedule::order`].
    pub nodes: Range<usize>,
    /// Their total estimate.
    pub cost: Cost,
    /// The budget that it was planned under.
    pub budget: Budget,
    /// Whether it is one node that passes a cap alone.
    pub is_over_budget: bool,
    /// Whether results may be shown once its submission has finished.
    pub is_publishable: bool,
    /// The marks that it publishes: those since the last publishable step.
    pub marks: Vec<Mark>,
}

/// A run of a schedule, as steps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StepPlan {
    /// In order. An empty schedule has none.
    pub steps: Vec<Step>,
}

impl StepPlan {
    /// The estimate of all steps.
    pub fn total(&self) -> Cost {
        self.steps.iter().map(|step| step.cost).sum()
    }

    /// How many steps pass a cap.
    pub fn over_budget(&self) -> usize {
        self.steps.iter().filter(|step| step.is_over_budget).count()
    }
}

impl Schedule {
    /// Cuts the schedule into steps. It depends on nothing but its arguments.
    ///
    /// A step takes its first node, then more while no cap would be passed, and ends as soon as
    /// one is reached. Conditional nodes count as if they ran.
    pub fn steps(&self, pace: impl Into<Pace>) -> Result<StepPlan, Error> {
        self.steps_from(0, pace)
    }

    /// [`Self::steps`], for the nodes from position `first` on.
    pub fn steps_from(&self, first: usize, pace: impl Into<Pace>) -> Result<StepPlan, Error> {
        let Pace { budget, publication, .. } = pace.into();
        budget.check()?;
        let len = self.order().len();
        let node = |position: usize| &self.graph().nodes()[self.order()[position].index()];
        let passes = |nodes, cost: &Cost| budget.loads(nodes, cost).any(|(_, used, cap)| used > cap);
        let reaches = |nodes, cost: &Cost| budget.loads(nodes, cost).any(|(_, used, cap)| used >= cap);
        let is_progressive = publication == Publication::Progressive;

        let (mut steps, mut start) = (Vec::new(), first);
        while start < len {
            let (mut end, mut cost, mut is_marked) = (start, Cost::default(), false);
            while end < len && !is_marked && !reaches(end - start, &cost) {
                let with_next = cost + node(end).cost.unwrap_or_default();
                if end > start && passes(end + 1 - start, &with_next) {
                    break;
                }
                (cost, is_marked) = (with_next, is_progressive && node(end).mark.is_some());
                end += 1;
            }
            let is_publishable = is_marked || end == len;
            let published = match (is_publishable, is_progressive) {
                (false, _) => 0..0,
                (true, true) => start..end,
                (true, false) => 0..end,
            };
            let marks = published.filter_map(|position| node(position).mark.clone()).collect();
            let is_over_budget = passes(end - start, &cost);
            steps.push(Step { nodes: start..end, cost, budget, is_over_budget, is_publishable, marks });
            start = end;
        }
        Ok(StepPlan { steps })
    }
}
