//! A blueprint, checked whole and laid out as nodes and slots.

mod units;

use std::{collections::HashMap, ops::Range, sync::Arc};

use indexmap::{IndexMap, IndexSet};
pub(crate) use units::Unit;

use crate::{
    Blueprint, Endpoint, Error, Label, Port, Result, Stage, Streams, TensorType,
    assets::{Asset, Assets},
    blueprint::{Entry, broken},
};

/// One shape of a pipeline. Each frame keeps the one that it was sent to.
#[derive(Clone, Default)]
pub(crate) struct Topology {
    pub blueprint: Blueprint,
    /// Each after those that feed it.
    pub nodes: Vec<Node>,
    pub slots: Vec<Slot>,
    /// Each after those that feed it.
    pub units: Vec<Unit>,
    /// The slot of each input and output, by name.
    pub inputs: IndexMap<Label, usize>,
    pub sinks: IndexMap<Label, usize>,
    pub by_id: HashMap<u64, usize>,
    pub assets: Assets,
    /// The assets' size, and the stages' declared needs.
    pub fixed_bytes: u64,
}

#[derive(Clone)]
pub(crate) struct Node {
    pub id: u64,
    pub label: Label,
    pub stage: Arc<Stage>,
    pub role: Role,
    /// A slot for each input port, or for a merging stage one for each port and stream.
    pub inputs: Vec<usize>,
    pub outputs: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Stage,
    /// Collects one stream's inputs for the merging stage that is the next node.
    Gather,
    /// Gives a GPU output a slot of its own, which a frame may lay in the caller's memory.
    Sink,
}

/// Where a frame holds one port's value.
#[derive(Clone)]
pub(crate) struct Slot {
    pub name: Label,
    /// The same in every topology: the id of its owner, and its position there.
    pub key: [u64; 2],
    pub port: Port,
    pub producer: Option<usize>,
    /// The nodes that read it, each with the name and type of its port.
    pub readers: Vec<(usize, Label, Port)>,
    pub is_for_host: bool,
    pub is_for_gpu: bool,
    pub is_result: bool,
}

/// Tells a gather's id from its stage's.
const GATHER: u64 = 1 << 63;

impl Topology {
    pub fn new(blueprint: Blueprint) -> Result<Self> {
        let mut topology = Self::default();
        for (name, &(id, port)) in &blueprint.inputs {
            topology.inputs.insert(name.clone(), topology.slots.len());
            topology.slots.push(Slot::new(name.clone(), [id, 0], port, None));
        }
        let mut named: HashMap<_, _> = topology.inputs.clone().into_iter().collect();
        let find = |named: &HashMap<Label, usize>, from: &Endpoint, to: &str| {
            let (source, _) = blueprint.source(from).map_err(|reason| broken(from, to, reason))?;
            Ok::<_, Error>(named[&*source.to_string()])
        };
        let mut merged_streams = HashMap::new();
        for position in stage_order(&blueprint)? {
            let Entry { id, label, stage, sources } = &blueprint.stages[position];
            let mut inputs = Vec::new();
            for (name, port) in &stage.inputs {
                let to = format!("{}.{name}", stage.name);
                let unconnected =
                    || Error::Unconnected { port: to.as_str().into(), expected: port.to_string() };
                inputs.push(find(&named, sources.get(name).ok_or_else(unconnected)?, &to)?);
            }
            if let Some((from, _, into)) = stage.merge() {
                if let Some(other) = merged_streams.insert(into, &stage.name) {
                    return Err(Error::invalid(
                        &stage.name,
                        format!("merges into stream {into}, as `{other}` does"),
                    ));
                }
                topology.push(id | GATHER, label, stage, Role::Gather, inputs.clone())?;
                let lanes = inputs.iter().flat_map(|&source| from.iter().map(move |_| source));
                let first = topology.slots.len();
                for (lane, source) in (0..).zip(lanes) {
                    let Slot { name, port, .. } = topology.slots[source].clone();
                    topology.slots.push(Slot::new(name, [id | GATHER, lane], port, None));
                }
                inputs = (first..topology.slots.len()).collect();
            }
            let outputs = topology.push(*id, label, stage, Role::Stage, inputs)?;
            named.extend(outputs.map(|slot| (topology.slots[slot].name.clone(), slot)));
        }
        for (name, sink) in &blueprint.outputs {
            let mut slot = find(&named, &sink.source, name)?;
            if sink.is_on_gpu {
                let stage =
                    Stage::gpu(name, |_| Ok(())).input("in", Port::tensor()).output("out", Port::tensor());
                slot = topology.push(sink.id, name, &Arc::new(stage), Role::Sink, vec![slot])?.start;
            }
            topology.slots[slot].is_result = true;
            topology.slots[slot].is_for_host |= !sink.is_on_gpu;
            topology.sinks.insert(name.clone(), slot);
        }
        topology.cut();
        Ok(Self { blueprint, ..topology })
    }

    /// Adds a node, and returns the slots of its outputs.
    fn push(
        &mut self,
        id: u64,
        label: &Label,
        stage: &Arc<Stage>,
        role: Role,
        inputs: Vec<usize>,
    ) -> Result<Range<usize>> {
        let (node, first) = (self.nodes.len(), self.slots.len());
        for (position, &slot) in inputs.iter().enumerate() {
            let lanes = inputs.len() / stage.inputs.len();
            let Some((name, &port)) = stage.inputs.get_index(position / lanes) else { continue };
            let (to, slot) = (format!("{}.{name}", stage.name), &mut self.slots[slot]);
            slot.port.check_feeds(&slot.name, port, &to)?;
            slot.readers.push((node, to.into(), port));
            *(if stage.is_cpu() { &mut slot.is_for_host } else { &mut slot.is_for_gpu }) = true;
        }
        for (position, (name, &port)) in (0..).zip(&stage.outputs).filter(|_| role != Role::Gather) {
            self.slots.push(Slot::new(
                format!("{}.{name}", stage.name).into(),
                [id, position],
                port,
                Some(node),
            ));
        }
        self.by_id.insert(id, node);
        let outputs = first..self.slots.len();
        self.nodes.push(Node {
            id,
            label: label.clone(),
            stage: stage.clone(),
            role,
            inputs,
            outputs: outputs.clone(),
        });
        Ok(outputs)
    }

    pub fn input_slot(&self, name: &str) -> Result<usize> {
        self.inputs.get(name).copied().ok_or_else(|| Error::unknown("input", name, self.inputs.keys()))
    }

    /// The name of the stage that merges into `stream`.
    pub fn merger_into(&self, stream: u32) -> Option<&Label> {
        let merges_there = |stage: &&Arc<Stage>| stage.merge().is_some_and(|(.., into)| into == stream);
        self.stages().map(|node| &node.stage).find(merges_there).map(|stage| &stage.name)
    }

    pub fn node_named(&self, stage: &str) -> Option<usize> {
        self.by_id.get(&self.blueprint.stages.get(stage)?.id).copied()
    }

    /// The nodes that are the caller's stages.
    pub fn stages(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.role == Role::Stage)
    }

    pub fn stage_names(&self, nodes: impl IntoIterator<Item = usize>) -> Vec<Label> {
        let nodes = nodes.into_iter().map(|node| &self.nodes[node]);
        nodes.filter(|node| node.role == Role::Stage).map(|node| node.stage.name.clone()).collect()
    }

    /// The asset that `stage` calls `name`.
    pub fn asset(&self, stage: &Stage, name: &str) -> Result<Option<&Arc<Asset>>> {
        let (key, _) =
            stage.assets.get(name).ok_or_else(|| Error::unknown("asset", name, stage.assets.keys()))?;
        Ok(self.assets.get(key).and_then(Option::as_ref))
    }
}

impl Node {
    /// Whether it has work in frames of `stream`, given its inputs.
    pub fn takes(&self, stream: u32) -> bool {
        match (&self.stage.streams, self.role) {
            (Streams::Only(ids), _) | (Streams::Merged { from: ids, .. }, Role::Gather) => {
                ids.contains(&stream)
            }
            _ => true,
        }
    }
}

impl Slot {
    fn new(name: Label, key: [u64; 2], port: Port, producer: Option<usize>) -> Self {
        Self {
            name,
            key,
            port,
            producer,
            readers: Vec::new(),
            is_for_host: false,
            is_for_gpu: false,
            is_result: false,
        }
    }

    /// Checks a tensor that the slot is to hold against its own port and those that it feeds.
    pub fn check(&self, ty: TensorType) -> Result<()> {
        let ports = self.readers.iter().map(|(_, name, port)| (name, port));
        let mut ports = [(&self.name, &self.port)].into_iter().chain(ports);
        ports.try_for_each(|(name, port)| Port::from(ty).check_feeds(&self.name, *port, name))
    }
}

/// The positions of the stages, each after those that feed it and otherwise as added.
fn stage_order(blueprint: &Blueprint) -> Result<Vec<usize>> {
    let (mut order, mut path) = (IndexSet::new(), IndexMap::<usize, usize>::new());
    for root in 0..blueprint.stages.len() {
        // Each stage on the way, and how many of its sources have been followed.
        path.extend((!order.contains(&root)).then_some((root, 0)));
        while let Some((&stage, followed)) = path.last_mut() {
            *followed += 1;
            let Some((_, source)) = blueprint.stages[stage].sources.get_index(*followed - 1) else {
                order.insert(stage);
                path.pop();
                continue;
            };
            let Some(producer) = blueprint.producer(source).filter(|producer| !order.contains(producer))
            else {
                continue;
            };
            if let Some(start) = path.get_index_of(&producer) {
                let link = |(&stage, &followed): (&usize, &usize)| {
                    let entry = &blueprint.stages[stage];
                    let (port, source) = entry.sources.get_index(followed - 1)?;
                    Some(format!("`{source}` -> `{}.{port}`", entry.stage.name))
                };
                return Err(Error::Cycle { links: path[start..].iter().rev().filter_map(link).collect() });
            }
            path.insert(producer, 0);
        }
    }
    Ok(order.into_iter().collect())
}
