//! A plan for people to look at. Each format escapes labels in its own way, so they stay text.

mod dot;
mod html;
mod text;
mod trace;

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use gpu_core_graph::{Cost, Decider, Dependency, Label, Node, NodeId, Reason, Resource, Schedule};

use crate::{Error, Result, Timings};

/// A plan's schedule, dependencies and memory, and any GPU times that it is given.
///
/// `Display` prints a table. Bandwidth is a node's [estimate](crate::Cost) of bytes over its time, so
/// it is too high for a node whose count is below its capacity.
#[derive(Clone, Debug)]
pub struct Report {
    label: Label,
    adapter: String,
    schedule: Arc<Schedule>,
    /// By node index: the position in the schedule, unless it was dropped.
    positions: Vec<Option<usize>>,
    /// By position.
    durations: Vec<Option<Duration>>,
}

/// One scheduled node.
struct Line<'a> {
    position: usize,
    id: NodeId,
    node: &'a Node,
    duration: Option<Duration>,
}

impl Report {
    pub(crate) fn new(label: &Label, schedule: &Arc<Schedule>, adapter: String) -> Self {
        let mut positions = vec![None; schedule.graph().nodes().len()];
        schedule.order().iter().enumerate().for_each(|(position, id)| positions[id.index()] = Some(position));
        let durations = vec![None; schedule.order().len()];
        Self { label: label.clone(), adapter, schedule: schedule.clone(), positions, durations }
    }

    /// Adds the times of the nodes in `timings`, which must be of the same plan. For an execution, add each step's.
    pub fn with_timings(mut self, timings: &Timings) -> Result<Self> {
        if !Arc::ptr_eq(&self.schedule, &timings.schedule) {
            return Err(Error::invalid(&self.label, "timings", "are of another plan"));
        }
        for &(node, duration) in &timings.nodes {
            let position = self.position(node);
            self.durations[position] = duration;
        }
        Ok(self)
    }

    /// The sum of the nodes' GPU times, if any has one.
    pub fn gpu_time(&self) -> Option<Duration> {
        self.durations.iter().flatten().copied().reduce(Duration::saturating_add)
    }

    fn position(&self, node: NodeId) -> usize {
        self.positions[node.index()].unwrap_or_default()
    }

    fn lines(&self) -> impl Iterator<Item = Line<'_>> + Clone {
        let line = |(position, &id): (usize, &NodeId)| Line {
            position,
            id,
            node: &self.schedule.graph().nodes()[id.index()],
            duration: self.durations[position],
        };
        self.schedule.order().iter().enumerate().map(line)
    }

    fn dropped(&self) -> impl Iterator<Item = &Node> {
        self.schedule
            .graph()
            .nodes()
            .iter()
            .zip(&self.positions)
            .filter(|(_, position)| position.is_none())
            .map(|(node, _)| node)
    }

    fn total(&self) -> Cost {
        self.lines().filter_map(|line| line.node.cost).sum()
    }

    /// What kind of edge it is, and the resource behind it.
    fn reason(&self, edge: &Dependency) -> String {
        match edge.reason {
            Reason::Hazard(hazard, on) => {
                format!("{hazard} on {}", self.schedule.graph().resources()[on.index()].label)
            }
            Reason::Explicit => "explicit".into(),
        }
    }

    /// The residents of an allocation, each with the positions that need it. A result needs them all.
    fn residents(&self, allocation: usize) -> impl Iterator<Item = (&Resource, RangeInclusive<usize>)> {
        self.schedule.allocations()[allocation].residents.iter().map(|&id| {
            let resource = &self.schedule.graph().resources()[id.index()];
            let own =
                self.schedule.lifetime(id).filter(|_| resource.storage == gpu_core_graph::Storage::Transient);
            (resource, own.unwrap_or(0..=self.durations.len().saturating_sub(1)))
        })
    }
}

impl Line<'_> {
    fn gigabytes_per_second(&self) -> Option<f64> {
        let nanoseconds = self.duration.filter(|duration| !duration.is_zero())?.as_nanos();
        Some(self.node.cost?.bytes() as f64 / nanoseconds as f64)
    }

    /// Rows, bytes, time and bandwidth. Each is empty if it is not known.
    fn figures(&self) -> [String; 4] {
        [
            self.node.cost.map(|cost| cost.invocations.to_string()),
            self.node.cost.map(|cost| bytes(cost.bytes())),
            self.duration.map(time),
            self.gigabytes_per_second().map(|rate| format!("{rate:.*}", if rate < 10.0 { 2 } else { 0 })),
        ]
        .map(Option::unwrap_or_default)
    }

    /// Its variants, conditions and mark.
    fn notes(&self) -> Vec<String> {
        let operations = self.node.operation.iter().flat_map(|operation| operation.ancestry());
        let variants = operations.filter(|operation| operation.variant.is_some()).map(ToString::to_string);
        let conditions = self.node.conditions.iter().map(|condition| {
            let decider = if condition.decider == Decider::Cpu { "CPU" } else { "GPU" };
            format!("if {} > {} ({decider})", condition.label, condition.above)
        });
        let mark =
            self.node.mark.iter().map(|mark| format!("publishes {} ({:?})", mark.result, mark.completeness));
        variants.chain(conditions).chain(mark).collect()
    }
}

fn bytes(count: u64) -> String {
    match count.max(1).ilog2() / 10 {
        0 => format!("{count} B"),
        power => format!(
            "{:.1} {}iB",
            count as f64 / (1u64 << (10 * power)) as f64,
            b"KMGTPE"[power as usize - 1] as char
        ),
    }
}

fn time(duration: Duration) -> String {
    match duration.as_secs_f64() * 1e6 {
        microseconds @ ..1e4 => format!("{microseconds:.1} µs"),
        microseconds => format!("{:.1} ms", microseconds / 1e3),
    }
}

/// `text` on one line: control characters are spelt out, and `special` may replace any other.
fn escape(text: &str, special: impl Fn(char) -> Option<&'static str>) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut push = |c: char| match special(c) {
        Some(replacement) => escaped.push_str(replacement),
        None => escaped.push(c),
    };
    text.chars().for_each(|c| if c.is_control() { c.escape_default().for_each(&mut push) } else { push(c) });
    escaped
}
