//! Whether a topology may run: its assets, its needs and its budgets.

use std::{collections::HashMap, sync::Arc};

use super::{
    Pipeline,
    flight::{Fate, fates},
};
use crate::{
    Error, Event, Label, Result, Settings, TensorType,
    assets::Asset,
    device::{Compiled, Key},
    topology::{Role, Slot, Topology, Unit},
};

/// What is known of the frames to come.
#[derive(Clone, Default)]
pub(super) struct Sample {
    /// `None` stands for every stream.
    pub stream: Option<u32>,
    /// The type and pitch of some inputs, by id.
    pub inputs: Vec<(u64, (TensorType, u32))>,
}

impl Pipeline {
    /// `topology` with its assets, if it passes every check that `sample` allows.
    pub(super) fn admit(&mut self, mut topology: Topology, sample: &Sample) -> Result<Arc<Topology>> {
        let mut assets = HashMap::new();
        for stage in topology.stages().map(|node| &node.stage) {
            self.settings.check_clock(stage.deadline.or(stage.period()).is_some(), &stage.name)?;
            let missing = stage.features - self.gpu.capabilities().features;
            if !missing.is_empty() {
                return Err(Error::invalid(&stage.name, format!("needs {missing}, which the device lacks")));
            }
            for (key, is_required) in stage.assets.values() {
                let asset = match assets.get(key).or(self.topology.assets.get(key)) {
                    Some(known) if Option::is_some(known) || !is_required => known.clone(),
                    _ => match self.load(key) {
                        Err(reason) if *is_required => {
                            return Err(Error::Asset {
                                stage: stage.name.clone(),
                                asset: key.clone(),
                                reason,
                            });
                        }
                        loaded => loaded.ok(),
                    },
                };
                assets.insert(key.clone(), asset);
            }
        }
        let asset_bytes = assets.values().flatten().map(|asset| asset.bytes().len() as u64);
        topology.fixed_bytes = topology
            .stages()
            .map(|node| node.stage.reserved_bytes)
            .chain(asset_bytes)
            .fold(0, u64::saturating_add);
        topology.assets = assets;
        let rehearsed = self.rehearse(&topology, sample);
        self.trim_cache(&topology);
        rehearsed.map(|()| Arc::new(topology))
    }

    fn load(&mut self, key: &Label) -> Result<Arc<Asset>, String> {
        let loader = self.settings.assets.as_ref().ok_or("`Settings::assets` has no loader".to_owned());
        let loaded = loader.and_then(|loader| loader.load(key).map_err(|error| error.to_string()));
        self.bus.emit(match &loaded {
            Ok(bytes) => Event::AssetLoaded { asset: key.clone(), size_bytes: bytes.len() as u64 },
            Err(reason) => Event::AssetMissing { asset: key.clone(), reason: reason.clone() },
        });
        loaded.map(|bytes| Arc::new(Asset::new(&bytes)))
    }

    /// Compiles and charges what a frame would, as far as the types are known without running a CPU stage.
    fn rehearse(&mut self, topology: &Topology, sample: &Sample) -> Result<()> {
        let tight = |ty: TensorType| (ty, ty.line_bytes());
        let sampled =
            |slot: &Slot| sample.inputs.iter().find(|(id, _)| *id == slot.key[0]).map(|(_, layout)| *layout);
        let mut layouts: Vec<_> =
            topology.slots.iter().map(|slot| sampled(slot).or(slot.port.exact().map(tight))).collect();
        let (settings, mut total) = (self.settings.clone(), topology.fixed_bytes);
        for &slot in topology.inputs.values() {
            total = total.saturating_add(
                layouts[slot].map_or(Ok(0), |(ty, _)| settings.slot_bytes(topology, slot, ty))?,
            );
        }
        for unit in &topology.units {
            let inputs: Vec<_> = unit.inputs.iter().map(|&slot| layouts[slot]).collect();
            let fates = fates(topology, unit, sample.stream, false, |_| Fate::Run);
            let active: Vec<_> = fates.iter().map(|fate| matches!(fate, Fate::Run)).collect();
            let compiled =
                if topology.is_gpu(unit) && inputs.iter().all(Option::is_some) && active.contains(&true) {
                    let key = Key {
                        signature: unit.signature.clone(),
                        active,
                        inputs,
                        to_texture: vec![false; unit.outputs.len()],
                    };
                    let compiled = self.compiled(topology, unit, key, None)?;
                    unit.outputs
                        .iter()
                        .zip(&compiled.outputs)
                        .for_each(|(&slot, output)| layouts[slot] = output.map(|(_, ty)| tight(ty)));
                    Some(compiled)
                } else {
                    None
                };
            total = total.saturating_add(
                settings.unit_bytes(topology, unit, compiled, |slot| Some(layouts[slot]?.0))?,
            );
        }
        settings.check_total(total)
    }

    pub(super) fn compiled(
        &mut self,
        topology: &Topology,
        unit: &Unit,
        key: Key,
        stream: Option<u32>,
    ) -> Result<&Compiled> {
        self.cache.get(key, stream, |key| {
            let compiled = Compiled::new(&self.gpu, topology, unit, key, self.settings.fusion)?;
            self.bus.emit(Event::Compiled { stages: compiled.stages.clone() });
            Ok(compiled)
        })
    }

    pub(super) fn trim_cache(&mut self, topology: &Topology) {
        let graphs = |topology: &Topology| topology.units.iter().filter(|unit| topology.is_gpu(unit)).count();
        let count = self.settings.cached_shapes.saturating_mul(graphs(topology).max(graphs(&self.topology)));
        self.cache.trim(count, self.settings.budget_bytes.unwrap_or(u64::MAX));
    }
}

impl Settings {
    /// The memory that a stream's frames may hold in `slot`: a copy for each place that it passes through.
    pub(super) fn slot_bytes(&self, topology: &Topology, slot: usize, ty: TensorType) -> Result<u64> {
        let slot = &topology.slots[slot];
        let copies = match slot.producer {
            Some(node) if !topology.nodes[node].stage.is_cpu() => 1 + u64::from(slot.is_for_host),
            producer => u64::from(producer.is_some() || slot.is_for_host) + 2 * u64::from(slot.is_for_gpu),
        };
        let frames =
            self.frames_in_flight.saturating_add(if slot.producer.is_none() { self.queue } else { 0 });
        Ok((copies * u64::from(ty.size_bytes()?)).saturating_mul(frames as u64))
    }

    /// The memory of `unit`'s graph and outputs, if each of its stages is within its own budget.
    pub(super) fn unit_bytes(
        &self,
        topology: &Topology,
        unit: &Unit,
        compiled: Option<&Compiled>,
        ty: impl Fn(usize) -> Option<TensorType>,
    ) -> Result<u64> {
        let mut total = compiled.map_or(0, |compiled| compiled.size_bytes);
        for node in unit.nodes.iter().map(|&node| &topology.nodes[node]) {
            let mut outputs = 0u64;
            for slot in node.outputs.clone().filter(|slot| unit.outputs.contains(slot)) {
                outputs =
                    outputs.saturating_add(ty(slot).map_or(Ok(0), |ty| self.slot_bytes(topology, slot, ty))?);
            }
            total = total.saturating_add(outputs);
            let (stage, Some(budget_bytes), Role::Stage) = (&node.stage, node.stage.budget_bytes, node.role)
            else {
                continue;
            };
            let assets = stage
                .assets
                .values()
                .filter_map(|(key, _)| Some(topology.assets.get(key)?.as_ref()?.bytes().len() as u64));
            let scratch = compiled.and_then(|compiled| compiled.stage_bytes.get(&node.id).copied());
            let needed_bytes =
                assets.chain(scratch).chain([outputs]).fold(stage.reserved_bytes, u64::saturating_add);
            if needed_bytes > budget_bytes {
                return Err(Error::OverBudget {
                    scope: format!("stage `{}`", stage.name),
                    needed_bytes,
                    budget_bytes,
                });
            }
        }
        Ok(total)
    }

    pub(super) fn check_total(&self, needed_bytes: u64) -> Result<()> {
        let exceeded = self.budget_bytes.filter(|&budget_bytes| needed_bytes > budget_bytes);
        exceeded.map_or(Ok(()), |budget_bytes| {
            Err(Error::OverBudget { scope: "the pipeline".into(), needed_bytes, budget_bytes })
        })
    }
}
