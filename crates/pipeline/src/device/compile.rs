//! Turning a run of GPU stages into one graph.

use std::collections::HashMap;

use gpu_core_exec::core_graph::Storage;

use super::Key;
use crate::{
    Builder, Chain, Context, Error, GpuCall, GpuTimes, Graph, Label, Options, Parameters, Plan, Result, Rows,
    Scratch, Tensor, TensorType,
    error::guarded,
    frame::texture_pitch,
    stage::Body,
    topology::{Node, Role, Topology, Unit},
};

/// A unit's graph for one [`Key`].
pub(crate) struct Compiled {
    pub plan: Plan<Parameters>,
    pub stages: Vec<Label>,
    /// The import behind each of the unit's inputs and outputs that has a value.
    pub inputs: Vec<Option<Rows>>,
    pub outputs: Vec<Option<(Rows, TensorType)>>,
    /// The memory that the plan owns, and how much of that each stage declared, by the stage's id.
    pub size_bytes: u64,
    pub stage_bytes: HashMap<u64, u64>,
    /// The ids of the stages that keep state in it.
    pub stateful: Vec<u64>,
    /// What the plan is set to time.
    pub times: GpuTimes,
}

/// What a slot holds while the graph is built.
enum Held {
    Tensor(Tensor),
    /// Filters that are not in the graph yet, because the one reader of the slot will extend them.
    Chain(Chain),
}

struct Compiler<'a> {
    graph: Graph<Parameters>,
    topology: &'a Topology,
    unit: &'a Unit,
    key: &'a Key,
    has_fusion: bool,
    held: HashMap<usize, Held>,
    outputs: Vec<Option<(Rows, TensorType)>>,
}

impl Compiled {
    pub fn new(gpu: &Context, topology: &Topology, unit: &Unit, key: &Key, has_fusion: bool) -> Result<Self> {
        let active: Vec<_> = unit
            .nodes
            .iter()
            .zip(&key.active)
            .filter_map(|(&node, &is_active)| is_active.then_some(node))
            .collect();
        let stages = topology.stage_names(active.iter().copied());
        let (graph, outputs) = (Graph::new(gpu, &stages.join(", ")), vec![None; unit.outputs.len()]);
        let mut compiler = Compiler { graph, topology, unit, key, has_fusion, held: HashMap::new(), outputs };
        let inputs = unit.inputs.iter().zip(&key.inputs).map(|(&slot, input)| {
            let Some((ty, pitch_bytes)) = *input else { return Ok(None) };
            let (words, tensor) = import(&mut compiler.graph, &topology.slots[slot].name, ty, pitch_bytes)?;
            compiler.held.insert(slot, Held::Tensor(tensor));
            Ok(Some(words))
        });
        let inputs = inputs.collect::<Result<_>>()?;
        let nodes = || active.iter().map(|&node| &topology.nodes[node]);
        nodes().try_for_each(|node| compiler.add(node))?;

        let reuse_transients = nodes().all(|node| node.stage.scratch == Scratch::Shared);
        let plan = compiler.graph.compile_with(Options { reuse_transients })?;
        let schedule = plan.schedule();
        let ids: HashMap<_, _> =
            nodes().filter(|node| node.role == Role::Stage).map(|node| (&*node.label, node.id)).collect();
        let (mut stage_bytes, mut stateful) = (HashMap::new(), Vec::new());
        for (id, resource) in schedule.graph().resource_ids().zip(schedule.graph().resources()) {
            let Some(&stage) =
                ids.get(scope_of(&resource.label)).filter(|_| schedule.allocation_of(id).is_some())
            else {
                continue;
            };
            *stage_bytes.entry(stage).or_default() += resource.size_bytes;
            stateful.extend((resource.storage == Storage::Persistent).then_some(stage));
        }
        let size_bytes = schedule.allocations().iter().map(|allocation| allocation.size_bytes).sum();
        Ok(Self {
            plan,
            stages,
            inputs,
            outputs: compiler.outputs,
            size_bytes,
            stage_bytes,
            stateful,
            times: GpuTimes::Off,
        })
    }
}

/// The label of the stage that `label` is within.
fn scope_of(label: &str) -> &str {
    let mut scopes = label.split('/').map(|scope| scope.split_once('#').map_or(scope, |(name, _)| name));
    match (scopes.next(), scopes.next(), scopes.next()) {
        (Some("filters"), Some(stage), Some(_)) | (Some(stage), ..) => stage,
        _ => label,
    }
}

fn import(graph: &mut Builder, name: &str, ty: TensorType, pitch_bytes: u32) -> Result<(Rows, Tensor)> {
    let words = graph.input_of(name, ty.element.format(), ty.span_bytes(pitch_bytes)?.div_ceil(4))?;
    Ok((words, Tensor::with_pitch(graph, words, ty, pitch_bytes)?))
}

impl Compiler<'_> {
    fn add(&mut self, node: &Node) -> Result<()> {
        let (topology, stage) = (self.topology, &*node.stage);
        let params = stage.params.iter().enumerate();
        let uniforms = params
            .map(|(position, (name, param))| param.uniform(&mut self.graph, name, (node.id, position)))
            .collect();
        match (&stage.body, node.role) {
            (_, Role::Sink)
                if self.position(node.outputs.start).is_some_and(|at| self.outputs[at].is_some()) =>
            {
                Ok(())
            }
            (_, Role::Sink) => {
                let chain = self.take_chain(node.inputs[0])?;
                self.produce(node, node.outputs.start, chain)
            }
            (Body::Filter(make), _) => {
                let chain = self.take_chain(node.inputs[0])?;
                let (inputs, outputs, assets) = (vec![Some((chain.ty()?, None))], vec![None], Vec::new());
                let mut call =
                    GpuCall { graph: &mut self.graph, topology, stage, inputs, uniforms, outputs, assets };
                let chain = guarded(&stage.name, || {
                    let chain = chain.then_as(&node.label, &*make(&mut call)?);
                    let source = &topology.slots[node.inputs[0]].name;
                    chain.ty().map_err(|error| format!("it cannot take `{source}`: {error}"))?;
                    Ok(chain)
                })?;
                self.produce(node, node.outputs.start, chain)
            }
            (Body::Graph(declare), _) => {
                let tensor = |slot| {
                    if let Some(&Held::Tensor(tensor)) = self.held.get(slot) { Some(tensor) } else { None }
                };
                let inputs = node
                    .inputs
                    .iter()
                    .map(|slot| tensor(slot).map(|tensor| (tensor.ty(), Some(tensor))))
                    .collect();
                let (declared, nodes) = self.graph.track(|graph| {
                    graph.scope(&node.label, |graph| {
                        let (outputs, assets) = (vec![None; node.outputs.len()], Vec::new());
                        let mut call = GpuCall { graph, topology, stage, inputs, uniforms, outputs, assets };
                        Ok(guarded(&stage.name, || declare(&mut call)).map(|()| (call.outputs, call.assets)))
                    })
                })?;
                let (outputs, assets) = declared?;
                let inputs = node
                    .inputs
                    .iter()
                    .filter_map(|slot| Some((topology.slots[*slot].name.clone(), tensor(slot)?)));
                for (name, shared) in inputs.chain(assets) {
                    if shared.is_written_by(&self.graph, &nodes)? {
                        let reason =
                            format!("it writes `{name}`, which it may only read; write to an output instead");
                        return Err(Error::in_stage(&stage.name, reason));
                    }
                }
                node.outputs.clone().zip(outputs).try_for_each(|(slot, tensor)| self.emit(node, slot, tensor))
            }
            (Body::Cpu(_), _) => Ok(()),
        }
    }

    /// Makes what a stage emitted the value of `slot`.
    fn emit(&mut self, node: &Node, slot: usize, tensor: Option<Tensor>) -> Result<()> {
        let place = &self.topology.slots[slot];
        let missing = || Error::in_stage(&node.stage.name, format!("it gave `{}` no tensor", place.name));
        let tensor = tensor.ok_or_else(missing)?;
        if let Some(exit) = self.exit(slot)
            && let Some(words) = tensor.redirect(&mut self.graph)?
        {
            self.leave(exit, words, tensor.ty());
            self.held.insert(slot, Held::Tensor(tensor));
            return place.check(tensor.ty());
        }
        self.produce(node, slot, Chain::new(tensor))
    }

    /// Which of the unit's outputs `slot` is.
    fn position(&self, slot: usize) -> Option<usize> {
        self.unit.outputs.iter().position(|&output| output == slot)
    }

    /// The output of the unit that is `slot` with no padding: itself, or a sink's that goes to a buffer.
    fn exit(&self, slot: usize) -> Option<usize> {
        let readers = self.topology.slots[slot].readers.iter().map(|reader| &self.topology.nodes[reader.0]);
        let sinks = readers.filter(|reader| reader.role == Role::Sink).map(|sink| sink.outputs.start);
        [slot]
            .into_iter()
            .chain(sinks)
            .find(|&slot| self.position(slot).is_some_and(|at| !self.key.to_texture[at]))
    }

    fn take_chain(&mut self, slot: usize) -> Result<Chain> {
        match self.held.remove(&slot) {
            Some(Held::Chain(chain)) => Ok(chain),
            Some(Held::Tensor(tensor)) => {
                self.held.insert(slot, Held::Tensor(tensor));
                Ok(Chain::new(tensor))
            }
            None => Err(Error::Absent { port: self.topology.slots[slot].name.clone() }),
        }
    }

    /// Makes the result of `chain` the value of `slot`, an output of `node`.
    fn produce(&mut self, node: &Node, slot: usize, mut chain: Chain) -> Result<()> {
        let (ty, place) = (chain.ty()?, &self.topology.slots[slot]);
        place.check(ty)?;
        let position = self.position(slot);
        if let (None, [(reader, ..)]) = (position, &place.readers[..]) {
            let reader = &self.topology.nodes[*reader];
            if reader.role == Role::Sink || (self.has_fusion && matches!(reader.stage.body, Body::Filter(_)))
            {
                self.held.insert(slot, Held::Chain(chain));
                return Ok(());
            }
        }
        if let Some(position) = position {
            let pitch_bytes = if self.key.to_texture[position] { texture_pitch(ty) } else { ty.line_bytes() };
            let (words, output) = import(&mut self.graph, &place.name, ty, pitch_bytes)?;
            self.leave(slot, words, ty);
            chain = chain.output(output);
        }
        let must_store = !self.has_fusion && position.is_none() && matches!(node.stage.body, Body::Filter(_));
        let added = guarded(&node.stage.name, || {
            let added = self.graph.add(chain);
            Ok(added.and_then(|tensor| if must_store { tensor.stored(&mut self.graph) } else { Ok(tensor) }))
        });
        let tensor = added?.map_err(|error| self.blame(node, error))?;
        self.held.insert(slot, Held::Tensor(tensor));
        Ok(())
    }

    fn leave(&mut self, slot: usize, words: Rows, ty: TensorType) {
        let outputs = self.unit.outputs.iter().zip(&mut self.outputs);
        outputs.filter(|(output, _)| **output == slot).for_each(|(_, output)| *output = Some((words, ty)));
    }

    /// A chain is added by its `last` stage. The label that its error quotes first says which stage is at fault.
    fn blame(&self, last: &Node, error: gpu_core_exec::Error) -> Error {
        let text = error.to_string();
        let mut scopes = text.split('`').nth(1).unwrap_or_default().rsplit('/');
        let nodes = || self.unit.nodes.iter().map(|&node| &self.topology.nodes[node]);
        let culprit = scopes.find_map(|scope| nodes().find(|node| &*node.label == scope));
        Error::in_stage(&culprit.unwrap_or(last).stage.name, error)
    }
}
