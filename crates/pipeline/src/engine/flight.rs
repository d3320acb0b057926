//! One frame on its way through one topology.

use std::{sync::Arc, time::Duration};

use super::Sample;
use crate::{
    Destination, Error, FrameId, Output, Parameters, StageState,
    topology::{Node, Topology, Unit},
    value::Value,
};

/// A slot or a unit of a flight.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub stream: u32,
    pub serial: u64,
    pub index: usize,
}

/// What a slot holds.
#[derive(Clone)]
pub(crate) enum Cell {
    Waiting,
    Absent,
    Failed(Arc<Error>),
    Ready(Value),
}

impl Cell {
    pub fn value(&self) -> Option<&Value> {
        if let Self::Ready(value) = self { Some(value) } else { None }
    }
}

/// What a node is to do in a flight.
#[derive(Clone)]
pub(super) enum Fate {
    Run,
    Skip,
    Fail(Arc<Error>),
}

pub(super) struct Flight {
    /// Unique in the pipeline, and ascending in the order sent.
    pub serial: u64,
    pub frame: FrameId,
    pub sent: Duration,
    /// Its input types. `None` if a merge started it, and not the caller.
    pub sample: Option<Sample>,
    pub topology: Arc<Topology>,
    pub parameters: Parameters,
    /// By slot.
    pub cells: Vec<Cell>,
    pub destinations: Vec<(usize, Destination)>,
    /// By node.
    pub states: Vec<StageState>,
    /// When each unit was launched.
    pub launched: Vec<Option<Duration>>,
    /// The readbacks that have not arrived.
    pub reads: usize,
    /// The memory of its inputs, and of the units so far, against the budget.
    pub charged_bytes: u64,
    pub errors: Vec<Error>,
}

impl Flight {
    /// With no inputs.
    pub fn new(
        serial: u64,
        frame: FrameId,
        sent: Duration,
        topology: Arc<Topology>,
        parameters: Parameters,
    ) -> Self {
        let cells =
            topology.slots.iter().map(|slot| slot.producer.map_or(Cell::Absent, |_| Cell::Waiting)).collect();
        Self {
            serial,
            frame,
            sent,
            sample: None,
            parameters,
            cells,
            destinations: Vec::new(),
            states: vec![StageState::Pending; topology.nodes.len()],
            launched: vec![None; topology.units.len()],
            reads: 0,
            charged_bytes: topology.fixed_bytes,
            errors: Vec::new(),
            topology,
        }
    }

    pub fn place(&self, index: usize) -> Place {
        Place { stream: self.frame.stream, serial: self.serial, index }
    }

    pub fn destination(&self, slot: usize) -> Option<&Destination> {
        self.destinations.iter().find(|(own, _)| *own == slot).map(|(_, destination)| destination)
    }

    pub fn is_done(&self) -> bool {
        self.reads == 0
            && !self.states.iter().any(|state| matches!(state, StageState::Pending | StageState::Running))
    }

    /// Whether the node with this id, if the flight has one, has yet to start.
    pub fn awaits(&self, id: u64) -> bool {
        self.topology.by_id.get(&id).is_some_and(|&node| self.states[node] == StageState::Pending)
    }

    /// The fate of each node of `unit`, once its inputs are all where it reads them.
    pub fn fates(&self, unit: &Unit) -> Option<Vec<Fate>> {
        let topology = &self.topology;
        let is_on_host = topology.nodes[unit.nodes[0]].stage.is_cpu();
        let is_settled = |&slot: &usize| match &self.cells[slot] {
            Cell::Waiting => false,
            Cell::Ready(value) => !is_on_host || value.is_on_host(),
            Cell::Absent | Cell::Failed(_) => true,
        };
        let outside = |slot: usize| match &self.cells[slot] {
            Cell::Ready(_) => Fate::Run,
            Cell::Failed(error) => Fate::Fail(error.clone()),
            Cell::Waiting | Cell::Absent => Fate::Skip,
        };
        let is_ready = unit.inputs.iter().all(is_settled);
        is_ready.then(|| fates(topology, unit, Some(self.frame.stream), self.sample.is_none(), outside))
    }

    /// Gives each node of `unit` its fate, and returns whether any runs.
    pub fn begin(&mut self, unit: &Unit, fates: &[Fate]) -> bool {
        for (&node, fate) in unit.nodes.iter().zip(fates) {
            match fate {
                Fate::Run => self.states[node] = StageState::Running,
                Fate::Skip => self.abandon(node, None),
                Fate::Fail(error) => self.abandon(node, Some(error)),
            }
        }
        fates.iter().any(|fate| matches!(fate, Fate::Run))
    }

    /// Ends `node` without a result: skipped, or failed with `error`.
    fn abandon(&mut self, node: usize, error: Option<&Arc<Error>>) {
        self.states[node] = if error.is_some() { StageState::Failed } else { StageState::Skipped };
        self.cells[self.topology.nodes[node].outputs.clone()]
            .fill(error.cloned().map_or(Cell::Absent, Cell::Failed));
    }

    /// Fails the frame, and those of `unit`'s nodes that were running.
    pub fn fail(&mut self, unit: &Unit, error: Error) {
        let shared = Arc::new(error.clone());
        self.errors.push(error);
        for &node in &unit.nodes {
            if self.states[node] == StageState::Running {
                self.abandon(node, Some(&shared));
            }
        }
    }

    /// Fails the frame, and whatever has yet to read `slot`.
    pub fn fail_slot(&mut self, slot: usize, error: Error) {
        self.cells[slot] = Cell::Failed(Arc::new(error.clone()));
        self.errors.push(error);
    }

    /// Lets go of what no later node reads of `slots`, so that the next frame can use the memory.
    pub fn release(&mut self, slots: &[usize]) {
        for &index in slots {
            let (slot, nodes) = (&self.topology.slots[index], &self.topology.nodes);
            let Cell::Ready(value) = &mut self.cells[index] else { continue };
            let mut readers = slot
                .readers
                .iter()
                .map(|reader| reader.0)
                .filter(|&node| self.states[node] == StageState::Pending);
            if !slot.is_result && readers.clone().next().is_none() {
                self.cells[index] = Cell::Absent;
            } else if let Value::Tensor(tensor) = value
                && slot.is_for_host
                && readers.all(|node| nodes[node].stage.is_cpu())
            {
                tensor.device = None;
            }
        }
    }

    pub fn into_output(self) -> Output {
        let Self { frame, topology, cells, states, errors, .. } = self;
        Output { frame, topology, cells, states, errors }
    }
}

/// The fate of each node of `unit` in a frame of `stream`, or of any. `outside` gives that of an input's reader.
pub(super) fn fates(
    topology: &Topology,
    unit: &Unit,
    stream: Option<u32>,
    is_merged: bool,
    outside: impl Fn(usize) -> Fate,
) -> Vec<Fate> {
    let mut fates = Vec::with_capacity(unit.nodes.len());
    for node in unit.nodes.iter().map(|&node| &topology.nodes[node]) {
        let source = |slot: usize| {
            let inside =
                topology.slots[slot].producer.and_then(|producer| unit.nodes.binary_search(&producer).ok());
            inside.map_or_else(|| outside(slot), |position| Fate::clone(&fates[position]))
        };
        let is_taken =
            stream.is_none_or(|stream| node.takes(stream)) && !(is_merged && node.inputs.is_empty());
        fates.push(if is_taken { fate(node, source) } else { Fate::Skip });
    }
    fates
}

fn fate(node: &Node, source: impl Fn(usize) -> Fate) -> Fate {
    let (mut has_any, mut lacks_any, ports) = (node.inputs.is_empty(), false, &node.stage.inputs);
    for (position, &slot) in node.inputs.iter().enumerate() {
        match source(slot) {
            Fate::Run => has_any = true,
            Fate::Skip => lacks_any |= !ports[position * ports.len() / node.inputs.len()].is_optional,
            failure => return failure,
        }
    }
    if has_any && !lacks_any { Fate::Run } else { Fate::Skip }
}
