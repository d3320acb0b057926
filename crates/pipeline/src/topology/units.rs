//! Cutting a topology into the units that run.

use std::{collections::BTreeSet, sync::Arc};

use indexmap::{IndexMap, IndexSet};

use super::{Role, Topology};
use crate::Scratch;

/// A CPU stage, a gather, or a run of GPU stages that is one graph.
#[derive(Clone, Default)]
pub(crate) struct Unit {
    pub nodes: Vec<usize>,
    /// The slots that come from outside it, and those that leave it.
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    pub priority: i32,
    /// Equal for units that compile to the same graph.
    pub signature: Arc<[u64]>,
}

impl Topology {
    /// GPU stages share a unit if they come after the same lone stages and have the same priority. So
    /// none waits for a stage that does not feed it, and units form no cycle.
    pub(super) fn cut(&mut self) {
        let mut priorities: Vec<_> = self.nodes.iter().map(|node| node.stage.priority).collect();
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let readers =
                self.slots[node.outputs.clone()].iter().flat_map(|slot| &slot.readers).map(|reader| reader.0);
            let fed = readers.chain((node.role == Role::Gather).then_some(index + 1));
            let fed = fed.filter(|&reader| self.nodes[reader].role != Role::Sink);
            priorities[index] = fed.map(|reader| priorities[reader]).fold(priorities[index], i32::max);
        }
        let (mut after, mut units) = (Vec::<BTreeSet<usize>>::new(), IndexMap::<_, Unit>::new());
        for (index, node) in self.nodes.iter().enumerate() {
            let stage = &node.stage;
            let producers: Vec<_> =
                node.inputs.iter().filter_map(|&slot| self.slots[slot].producer).collect();
            let mut lone: BTreeSet<_> =
                producers.iter().flat_map(|&producer| &after[producer]).copied().collect();
            let is_lone = stage.is_cpu()
                || stage.merge().is_some()
                || stage.scratch == Scratch::Own
                || stage.period().is_some();
            lone.extend(is_lone.then_some(index));
            if let (Role::Sink, Some(&producer)) = (node.role, producers.first()) {
                priorities[index] = priorities[producer];
            }
            let key = (lone.len(), !is_lone, std::cmp::Reverse(priorities[index]), lone.clone());
            let unit = units.entry(key).or_default();
            unit.nodes.push(index);
            unit.priority = priorities[index];
            after.push(lone);
        }
        units.sort_by(|a, _, b, _| (a.0, a.1, a.2).cmp(&(b.0, b.1, b.2)));
        self.units = units.into_values().map(|unit| self.bounded(unit)).collect();
    }

    /// `unit` with its inputs, outputs and signature.
    fn bounded(&self, unit: Unit) -> Unit {
        let is_inside = |node: usize| unit.nodes.binary_search(&node).is_ok();
        let (mut inputs, mut outputs, mut signature) = (IndexSet::new(), Vec::new(), Vec::new());
        for node in unit.nodes.iter().map(|&node| &self.nodes[node]) {
            signature.push(node.id);
            signature.extend(node.inputs.iter().flat_map(|&slot| self.slots[slot].key));
            inputs.extend(
                node.inputs.iter().filter(|&&slot| !self.slots[slot].producer.is_some_and(is_inside)),
            );
            for index in node.outputs.clone() {
                let slot = &self.slots[index];
                let leaves = slot.is_result || !slot.readers.iter().all(|reader| is_inside(reader.0));
                outputs.extend(leaves.then_some(index));
                signature.push(leaves.into());
            }
        }
        Unit { inputs: inputs.into_iter().collect(), outputs, signature: signature.into(), ..unit }
    }

    /// Whether `unit` is a graph.
    pub fn is_gpu(&self, unit: &Unit) -> bool {
        let node = &self.nodes[unit.nodes[0]];
        node.role != Role::Gather && !node.stage.is_cpu()
    }
}
