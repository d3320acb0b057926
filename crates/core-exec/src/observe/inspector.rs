//! Histories of times and counters, for a caller's own overlay or log.

use std::{collections::VecDeque, time::Duration};

use gpu_core_graph::{Label, NodeId, Statistics};
use rustc_hash::FxHashMap;

use super::{Encoding, Timings, percentile};
use crate::{Capabilities, Error, Plan, Result};

const DEFAULT_HISTORY: usize = 120;

/// Collects what it is handed about any number of plans. It never touches the device.
///
/// ```
/// # use gpu_core_exec::{Context, Graph, Inspector};
/// # let gpu = Context::request_blocking()?;
/// let mut plan = Graph::<()>::new(&gpu, "frame").compile()?;
/// let mut inspector = Inspector::new();
/// let frame = inspector.register("frame", &plan);
/// for visible in [10.0, 30.0, 20.0] {
///     plan.submit(&())?;
///     inspector.record(&frame, plan.encoding())?;
///     inspector.count(&frame, "visible", visible)?;
/// }
/// let graphs = inspector.snapshot();
/// assert_eq!((graphs[0].encodings, graphs[0].counters[0].1.p50), (3, 20.0));
/// # Ok::<(), gpu_core_exec::Error>(())
/// ```
#[derive(Debug)]
pub struct Inspector {
    history_len: usize,
    registrations: u64,
    entries: Vec<Entry>,
}

/// Names one graph of an [`Inspector`], until that is removed or its id is registered again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registration {
    id: Label,
    graph: u32,
    serial: u64,
}

#[derive(Debug)]
struct Entry {
    registration: Registration,
    /// All but the histories.
    fixed: GraphSnapshot,
    whole: Track,
    /// In schedule order, each with the position of its group.
    nodes: Vec<(Option<usize>, Track)>,
    positions: FxHashMap<NodeId, usize>,
    groups: Vec<(Label, Track)>,
    counters: Vec<(Label, VecDeque<f64>)>,
}

/// CPU times, and GPU times.
type Track = [VecDeque<Duration>; 2];
const CPU: usize = 0;
const GPU: usize = 1;

/// The samples that a history holds. Percentile `p` is sorted sample number `ceil(p × count)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary<T> {
    /// How many there are.
    pub count: usize,
    /// The newest.
    pub latest: T,
    /// The median.
    pub p50: T,
    /// The 95th percentile.
    pub p95: T,
}

/// The histories of a graph, a node or a group. Each is absent until it has a sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    /// Of encoding it.
    pub cpu: Option<Summary<Duration>>,
    /// Of running it.
    pub gpu: Option<Summary<Duration>>,
}

/// One graph of an [`Inspector`], at one moment.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GraphSnapshot {
    /// What it was registered as.
    pub id: Label,
    /// Its buffers.
    pub buffers: Statistics,
    /// Its textures.
    pub textures: Statistics,
    /// What its kernels could use.
    pub capabilities: Capabilities,
    /// How many encodings were recorded.
    pub encodings: u64,
    /// How many reads of timings failed.
    pub failed_timing_reads: u64,
    /// The whole graph's times.
    pub times: Times,
    /// In schedule order.
    pub nodes: Vec<NodeSnapshot>,
    /// The sums over each group's nodes, in order of their first node.
    pub groups: Vec<(Label, Times)>,
    /// In the order first seen.
    pub counters: Vec<(Label, Summary<f64>)>,
}

/// One node of a [`GraphSnapshot`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeSnapshot {
    /// Its label.
    pub label: Label,
    /// The group that it was put in.
    pub group: Option<Label>,
    /// Its times.
    pub times: Times,
}

impl Default for Inspector {
    fn default() -> Self {
        Self::new()
    }
}

impl Inspector {
    /// Keeps the latest 120 samples of each history.
    pub fn new() -> Self {
        Self { history_len: DEFAULT_HISTORY, registrations: 0, entries: Vec::new() }
    }

    /// Keeps the latest `len` samples, which must be at least 1.
    pub fn with_history(len: usize) -> Result<Self> {
        match len {
            0 => Err(Error::invalid("inspector", "len", "is 0, but a history needs at least one sample")),
            _ => Ok(Self { history_len: len, ..Self::new() }),
        }
    }

    /// Starts afresh under `id`. An earlier registration of it can no longer write or remove anything.
    pub fn register<P>(&mut self, id: &str, plan: &Plan<P>) -> Registration {
        self.register_grouped(id, plan, |_| None)
    }

    /// [`Self::register`], also summing the nodes for whose labels `group` gives the same name.
    pub fn register_grouped<P>(
        &mut self,
        id: &str,
        plan: &Plan<P>,
        group: impl Fn(&str) -> Option<&str>,
    ) -> Registration {
        let schedule = plan.schedule();
        self.registrations += 1;
        let registration =
            Registration { id: id.into(), graph: schedule.graph().id(), serial: self.registrations };
        let (mut groups, mut group_positions) = (Vec::<(Label, Track)>::new(), FxHashMap::default());
        let (mut nodes, mut tracks) = (Vec::new(), Vec::new());
        for id in schedule.order() {
            let label = &schedule.graph().nodes()[id.index()].label;
            let position = group(label).map(|name| {
                *group_positions.entry(name).or_insert_with(|| {
                    groups.push((name.into(), Track::default()));
                    groups.len() - 1
                })
            });
            let group = position.map(|position| groups[position].0.clone());
            nodes.push(NodeSnapshot { label: label.clone(), group, times: Times::default() });
            tracks.push((position, Track::default()));
        }
        let fixed = GraphSnapshot {
            id: id.into(),
            buffers: schedule.buffer_statistics(),
            textures: schedule.texture_statistics(),
            capabilities: plan.context().capabilities().clone(),
            encodings: 0,
            failed_timing_reads: 0,
            times: Times::default(),
            nodes,
            groups: Vec::new(),
            counters: Vec::new(),
        };
        self.entries.retain(|entry| *entry.registration.id != *id);
        self.entries.push(Entry {
            registration: registration.clone(),
            fixed,
            whole: Track::default(),
            nodes: tracks,
            positions: schedule.order().iter().copied().zip(0..).collect(),
            groups,
            counters: Vec::new(),
        });
        registration
    }

    /// Forgets a graph, and returns whether `registration` still named it.
    pub fn remove(&mut self, registration: &Registration) -> bool {
        let before = self.entries.len();
        self.entries.retain(|entry| entry.registration != *registration);
        self.entries.len() < before
    }

    /// Counts an encoding of the registered plan, and keeps its CPU times.
    pub fn record(&mut self, registration: &Registration, encoding: &Encoding) -> Result<()> {
        let len = self.history_len;
        let entry = self.entry(registration, encoding.graph)?;
        entry.fixed.encodings += 1;
        entry.add(CPU, len, encoding.cpu_time, encoding.node_cpu_times.iter().copied());
        Ok(())
    }

    /// Keeps the GPU times of an encoding, or counts a read that failed. It takes them, so each counts once.
    pub fn record_timings(&mut self, registration: &Registration, timings: Result<Timings>) -> Result<()> {
        let len = self.history_len;
        let graph = timings.as_ref().map_or(registration.graph, |timings| timings.schedule.graph().id());
        let entry = self.entry(registration, Some(graph))?;
        match timings {
            Ok(timings) => entry.add(
                GPU,
                len,
                timings.total(),
                timings.nodes.iter().filter_map(|&(id, duration)| Some((id, duration?))),
            ),
            Err(_) => entry.fixed.failed_timing_reads += 1,
        }
        Ok(())
    }

    /// Adds a sample to the counter `name`, which must not be empty. `value` must be finite and not negative.
    pub fn count(&mut self, registration: &Registration, name: &str, value: f64) -> Result<()> {
        if name.is_empty() || !value.is_finite() || value < 0.0 {
            let reason =
                format!("is {value}, but a counter needs a name and a finite value that is not negative");
            return Err(Error::invalid(&registration.id, name, reason));
        }
        let len = self.history_len;
        let counters = &mut self.entry(registration, Some(registration.graph))?.counters;
        let position = counters.iter().position(|(own, _)| **own == *name).unwrap_or_else(|| {
            counters.push((name.into(), VecDeque::new()));
            counters.len() - 1
        });
        push(&mut counters[position].1, len, value);
        Ok(())
    }

    /// Every graph as it is now, in order of registration.
    pub fn snapshot(&self) -> Vec<GraphSnapshot> {
        let times = |track: &Track| Times {
            cpu: summary(&track[CPU], Ord::cmp),
            gpu: summary(&track[GPU], Ord::cmp),
        };
        let snapshot = |entry: &Entry| {
            let counters = entry
                .counters
                .iter()
                .filter_map(|(name, samples)| Some((name.clone(), summary(samples, f64::total_cmp)?)));
            let mut graph = GraphSnapshot {
                times: times(&entry.whole),
                groups: entry.groups.iter().map(|(name, track)| (name.clone(), times(track))).collect(),
                counters: counters.collect(),
                ..entry.fixed.clone()
            };
            graph.nodes.iter_mut().zip(&entry.nodes).for_each(|(node, (_, track))| node.times = times(track));
            graph
        };
        self.entries.iter().map(snapshot).collect()
    }

    fn entry(&mut self, registration: &Registration, graph: Option<u32>) -> Result<&mut Entry> {
        let refused = |reason| Error::invalid("inspector", &registration.id, reason);
        if graph != Some(registration.graph) {
            return Err(refused("was given a report that no encoding of its plan made"));
        }
        let found = self.entries.iter_mut().find(|entry| entry.registration == *registration);
        found.ok_or_else(|| refused("was removed or registered again; use the new registration"))
    }
}

impl Entry {
    fn add(
        &mut self,
        clock: usize,
        len: usize,
        whole: Option<Duration>,
        nodes: impl Iterator<Item = (NodeId, Duration)>,
    ) {
        whole.into_iter().for_each(|whole| push(&mut self.whole[clock], len, whole));
        let mut sums = vec![None::<Duration>; self.groups.len()];
        for (position, duration) in
            nodes.filter_map(|(id, duration)| Some((*self.positions.get(&id)?, duration)))
        {
            let (group, track) = &mut self.nodes[position];
            push(&mut track[clock], len, duration);
            if let Some(group) = *group {
                sums[group] = Some(sums[group].unwrap_or_default().saturating_add(duration));
            }
        }
        for ((_, track), sum) in self.groups.iter_mut().zip(sums) {
            sum.into_iter().for_each(|sum| push(&mut track[clock], len, sum));
        }
    }
}

fn push<T>(samples: &mut VecDeque<T>, len: usize, sample: T) {
    if samples.len() == len {
        samples.pop_front();
    }
    samples.push_back(sample);
}

fn summary<T: Copy>(samples: &VecDeque<T>, compare: fn(&T, &T) -> std::cmp::Ordering) -> Option<Summary<T>> {
    let mut sorted: Vec<_> = samples.iter().copied().collect();
    sorted.sort_unstable_by(compare);
    Some(Summary {
        count: sorted.len(),
        latest: *samples.back()?,
        p50: percentile(&sorted, 50)?,
        p95: percentile(&sorted, 95)?,
    })
}
