//! The running pipeline: its state, and the calls that do not move frames.
//!
//! `intake` turns a frame into a flight, `schedule` picks which unit of which flight goes next,
//! `launch` runs it, and `driving` has the calls that send, wait and receive.

mod admission;
mod driving;
mod flight;
mod intake;
mod launch;
mod merge;
mod schedule;
mod signal;

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    sync::{
        Arc,
        mpsc::{Receiver, Sender, channel},
    },
    time::Duration,
};

use admission::Sample;
use flight::Flight;
pub(crate) use flight::{Cell, Place};
pub(crate) use signal::Signal;

use crate::{
    Blueprint, CompiledGraph, Context, DropReason, Error, Event, FrameId, Observer, Output, Parameters, Plan,
    Result, Row, Settings, StageState, TensorType,
    device::{Cache, Pool, Transfers},
    events::Bus,
    stage::{Completion, StateCell},
    topology::Topology,
};

/// Stages, and the frames that are on their way through them.
///
/// Every frame that is sent gives one [`Output`], in its stream's order, unless it is reported as
/// dropped. Work moves on during calls, so keep receiving while frames are out.
pub struct Pipeline {
    gpu: Context,
    settings: Settings,
    /// What the next frame is sent to.
    topology: Arc<Topology>,
    parameters: Parameters,
    is_started: bool,
    is_profiling: bool,
    /// Whether state may remain of stages that an edit removed.
    has_leftovers: bool,
    /// The latest frame that succeeded.
    sample: Sample,
    streams: BTreeMap<u32, Stream>,
    ended: HashSet<u32>,
    /// By the id of the gather.
    merges: HashMap<u64, merge::Gathered>,
    results: VecDeque<Output>,
    /// The shape and the states of the latest frame that finished.
    finished: Option<(Arc<Topology>, Vec<StageState>)>,
    flights: u64,
    /// How many jobs each CPU stage has with the executor.
    jobs: HashMap<u64, usize>,
    completions: (Sender<Completion>, Receiver<Completion>),
    /// When a stage that waits for its frame rate is next due.
    next_due: Option<Duration>,
    signal: Arc<Signal>,
    transfers: Transfers,
    cache: Cache,
    bus: Bus,
    statistics: Statistics,
}

#[derive(Default)]
struct Stream {
    /// In order. The first `started` are in flight, and the rest are the queue.
    flights: VecDeque<Flight>,
    started: usize,
    /// Its results that the caller has not received.
    undelivered: usize,
    next_number: u64,
    /// By stage id: its state, and when its frame rate next lets it run.
    states: HashMap<u64, Arc<StateCell>>,
    due: HashMap<u64, Duration>,
}

/// A pipeline's counters. They run on through edits and resets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Frames that were accepted, or started by a merge.
    pub sent: u64,
    /// Frames whose results were received.
    pub received: u64,
    /// Frames that gave no result.
    pub dropped: u64,
    /// Frames that finished with an error.
    pub failed: u64,
    /// Frames that a merge could not match.
    pub unmatched: u64,
    /// Stages that finished a frame after their deadline.
    pub missed_deadlines: u64,
    /// Frames that are waiting to start now.
    pub queued: usize,
    /// Frames that have started and have not been received now.
    pub in_flight: usize,
    /// Graphs that were compiled.
    pub compiles: u64,
    /// Host and device buffers that were allocated for frames. It stops growing in a steady stream.
    pub allocations: u64,
    /// The size of those that are idle now.
    pub idle_bytes: u64,
}

impl Pipeline {
    /// Checks `blueprint` whole. Nothing is loaded or compiled before [`Self::start`].
    pub fn new(gpu: &Context, blueprint: Blueprint, settings: Settings) -> Result<Self> {
        settings.check()?;
        let signal = Arc::<Signal>::default();
        Ok(Self {
            gpu: gpu.clone(),
            topology: Arc::new(Topology::new(blueprint)?),
            parameters: Parameters::default(),
            is_started: false,
            is_profiling: false,
            has_leftovers: false,
            sample: Sample::default(),
            streams: BTreeMap::new(),
            ended: HashSet::new(),
            merges: HashMap::new(),
            results: VecDeque::new(),
            finished: None,
            flights: 0,
            jobs: HashMap::new(),
            completions: channel(),
            next_due: None,
            transfers: Transfers::new(gpu, Pool::new(gpu, settings.staging_bytes), signal.clone()),
            signal,
            cache: Cache::default(),
            bus: Bus::default(),
            statistics: Statistics::default(),
            settings,
        })
    }

    /// Loads the assets, checks the stages' needs and the budgets, and compiles the graphs whose input
    /// types are declared. The first frame does this if you have not, with its own types.
    pub fn start(&mut self) -> Result<()> {
        self.prepare(&[])
    }

    /// [`Self::start`], which also compiles and checks for inputs of these types. It may be called again.
    pub fn prepare(&mut self, inputs: &[(&str, TensorType)]) -> Result<()> {
        let mut sample = Sample::default();
        for &(name, ty) in inputs {
            let slot = &self.topology.slots[self.topology.input_slot(name)?];
            slot.check(ty)?;
            sample.inputs.push((slot.key[0], (ty, ty.line_bytes())));
        }
        self.start_with(sample)
    }

    fn start_with(&mut self, sample: Sample) -> Result<()> {
        self.topology = self.admit(Topology::clone(&self.topology), &sample)?;
        self.sample = sample;
        if !std::mem::replace(&mut self.is_started, true) {
            self.bus.emit(Event::Started);
        }
        Ok(())
    }

    /// Adds, removes, replaces or rewires stages, for the frames that are sent from now on.
    ///
    /// The result is checked whole, as at the start, with the input types of the latest good frame; declare
    /// an input again to have its type forgotten. If that or `change` fails, nothing changes. Stages that
    /// stay keep their state and parameters.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Blueprint) -> Result<T>) -> Result<T> {
        let mut blueprint = self.topology.blueprint.clone();
        let value = change(&mut blueprint)?;
        let topology = Topology::new(blueprint)?;
        self.topology =
            if self.is_started { self.admit(topology, &self.sample.clone())? } else { Arc::new(topology) };
        self.parameters.retain(|id| self.topology.by_id.contains_key(&id));
        self.has_leftovers = true;
        self.bus.emit(Event::Edited);
        Ok(value)
    }

    /// Changes the parameter `"stage.name"` for the frames that are sent from now on. Nothing is recompiled.
    pub fn set<T: Row + Send + Sync>(&mut self, parameter: &str, value: T) -> Result<()> {
        let (stage, name) = parameter
            .split_once('.')
            .ok_or_else(|| Error::invalid(parameter, "is not of the form `stage.name`"))?;
        let entry = self.topology.blueprint.entry(stage)?;
        self.parameters.set(entry.id, &entry.stage, name, value)
    }

    /// Drops every frame that has not been received, clears all stages' state, and reopens all streams at
    /// frame 0. The stages, parameters, assets and stateless graphs stay.
    pub fn reset(&mut self) {
        let results = std::mem::take(&mut self.results).into_iter().map(|output| output.frame);
        let flights = std::mem::take(&mut self.streams).into_values().flat_map(|stream| stream.flights);
        results
            .chain(flights.map(|flight| flight.frame))
            .for_each(|frame| self.report_drop(frame, DropReason::Reset));
        self.ended.clear();
        self.retain_merges(|_| false);
        self.cache.retain_state(|_, _| false);
        (self.finished, self.next_due) = (None, None);
        self.bus.emit(Event::Reset);
    }

    /// Subscribes to the events from now on, with room for `capacity` that have not been read.
    pub fn observe(&mut self, capacity: u16) -> Observer {
        self.bus.subscribe(capacity)
    }

    /// Turns [`Event::Timing`] on or off. While it is on, a graph's nodes do not overlap.
    pub fn set_profiling(&mut self, is_on: bool) {
        self.is_profiling = is_on;
    }

    /// How far `stage` is with the oldest frame in flight, or else what became of it in the latest frame.
    pub fn state(&self, stage: &str) -> Result<StageState> {
        let id = self.topology.blueprint.entry(stage)?.id;
        let flights =
            self.streams.values().filter_map(|stream| stream.flights.front().filter(|_| stream.started > 0));
        let oldest =
            flights.min_by_key(|flight| flight.serial).map(|flight| (&flight.topology, &flight.states));
        let found = oldest.or(self.finished.as_ref().map(|(topology, states)| (topology, states)));
        Ok(found
            .and_then(|(topology, states)| Some(states[*topology.by_id.get(&id)?]))
            .unwrap_or(StageState::Pending))
    }

    /// The stages and connections that the next frame will meet.
    pub fn blueprint(&self) -> &Blueprint {
        &self.topology.blueprint
    }

    /// The compiled graphs that it holds, the most recently used first.
    pub fn graphs(&self) -> impl Iterator<Item = CompiledGraph<'_>> {
        self.cache.graphs()
    }

    /// Stops the pipeline, and keeps the plans of its [graphs](Self::graphs), with the state and exports in them.
    pub fn into_plans(mut self) -> Vec<Plan<Parameters>> {
        self.cache.take_plans()
    }

    /// The counters, as they are now.
    pub fn statistics(&self) -> Statistics {
        let (streams, pool) = (self.streams.values(), &self.transfers.pool);
        Statistics {
            queued: streams.clone().map(Stream::queued).sum(),
            in_flight: streams.map(Stream::in_flight).sum(),
            compiles: self.cache.compiles,
            allocations: pool.allocations(),
            idle_bytes: pool.idle_bytes(),
            ..self.statistics
        }
    }

    fn next_number(&self, stream: u32) -> u64 {
        self.streams.get(&stream).map_or(0, |stream| stream.next_number)
    }

    fn report_drop(&mut self, frame: FrameId, reason: DropReason) {
        let Statistics { dropped, unmatched, .. } = &mut self.statistics;
        *(if reason == DropReason::Unmatched { unmatched } else { dropped }) += 1;
        self.bus.emit(Event::Dropped { frame, reason });
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.bus.emit(Event::Stopped);
    }
}

impl Stream {
    fn queued(&self) -> usize {
        self.flights.len() - self.started
    }

    fn in_flight(&self) -> usize {
        self.started + self.undelivered
    }

    /// The frames that were sent and have not been received.
    fn out(&self) -> usize {
        self.flights.len() + self.undelivered
    }
}
