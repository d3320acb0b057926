//! Running one unit of one flight, and taking its results.

use std::{sync::Arc, time::Duration};

use super::{Cell, Flight, Pipeline, flight::Fate};
use crate::{
    Call, Destination, Error, Event, GpuTimes, Job, NodeTiming, Overrides, PendingTimings, Port, Result,
    StageState,
    device::Key,
    error::guarded,
    frame::{texels, texture_pitch, texture_type},
    stage::{Body, Completion, Run, Task},
    topology::{Role, Unit},
    value::{Resident, TensorValue, Value},
    wgpu,
};

/// The slots that leave a graph with their values, and its timings if it is profiled.
type Recorded = (Vec<(usize, Value)>, Option<PendingTimings>);

impl Pipeline {
    pub(super) fn launch(&mut self, flight: &mut Flight, index: usize, fates: &[Fate]) {
        let (topology, now) = (flight.topology.clone(), self.settings.now());
        let unit = &topology.units[index];
        let node = &topology.nodes[unit.nodes[0]];
        flight.launched[index] = Some(now);
        if flight.begin(unit, fates) {
            if let (Some(period), Role::Stage) = (node.stage.period(), node.role) {
                let due =
                    self.streams.entry(flight.frame.stream).or_default().due.entry(node.id).or_insert(now);
                // A frame that is a little late keeps the rhythm, and a pause earns no burst.
                *due = if now.saturating_sub(*due) < period / 2 { *due } else { now }.saturating_add(period);
            }
            match (&node.stage.body, node.role) {
                (_, Role::Gather) => self.gather(flight, unit.nodes[0]),
                (Body::Cpu(run), _) => self.spawn(flight, index, run.clone()),
                _ => self.submit(flight, index),
            }
        }
        flight.release(&unit.inputs);
    }

    fn spawn(&mut self, flight: &mut Flight, index: usize, run: Arc<Run>) {
        let unit = &flight.topology.units[index];
        let (node, pool) = (&flight.topology.nodes[unit.nodes[0]], self.transfers.pool.clone());
        let inputs = node.inputs.iter().map(|&slot| flight.cells[slot].value().cloned()).collect();
        let call = Call::new(
            flight.frame,
            (flight.topology.clone(), unit.nodes[0]),
            flight.parameters.clone(),
            inputs,
            pool,
        );
        let result = Err(Error::in_stage(&node.stage.name, "the executor dropped its job"));
        let task = Task {
            call: Some(call),
            run,
            state: self
                .streams
                .entry(flight.frame.stream)
                .or_default()
                .states
                .entry(node.id)
                .or_default()
                .clone(),
            clock: self.settings.clock.clone(),
            completion: Some(Completion {
                place: flight.place(index),
                stage_id: node.id,
                result,
                times: Default::default(),
            }),
            report: (self.completions.0.clone(), self.signal.clone()),
        };
        *self.jobs.entry(node.id).or_default() += 1;
        // The GPU gets its work first, in case the job runs on this thread.
        self.transfers.flush();
        self.settings.executor.spawn(Job { task, priority: unit.priority });
    }

    pub(super) fn finish_job(&mut self, flight: &mut Flight, completion: Completion) {
        let topology = flight.topology.clone();
        let unit = &topology.units[completion.place.index];
        let node = &topology.nodes[unit.nodes[0]];
        let delivered = completion.result.and_then(|(outputs, edits)| {
            let ty = |slot: usize| Some(outputs[slot - node.outputs.start].as_ref()?.tensor()?.ty);
            flight.charged_bytes =
                flight.charged_bytes.saturating_add(self.settings.unit_bytes(&topology, unit, None, ty)?);
            self.settings.check_total(flight.charged_bytes)?;
            for (slot, output) in node.outputs.clone().zip(outputs) {
                flight.cells[slot] = Cell::Absent;
                output.map_or(Ok(()), |value| self.deliver(flight, slot, value))?;
            }
            Ok(edits)
        });
        let edits = match delivered {
            Ok(edits) => edits,
            Err(error) => return flight.fail(unit, error),
        };
        self.finish_unit(flight, unit, completion.times, Vec::new());
        for change in edits {
            let stage = &node.stage.name;
            if let Err(error) = self.edit(|blueprint| guarded(stage, || Ok(change(blueprint)))?) {
                self.bus.emit(Event::EditRefused { stage: stage.clone(), error });
            }
        }
    }

    fn submit(&mut self, flight: &mut Flight, index: usize) {
        let topology = flight.topology.clone();
        let (unit, mut encoder) = (&topology.units[index], self.transfers.take_encoder());
        let recorded = self.record(flight, unit, &mut encoder);
        self.transfers.put_encoder(encoder);
        let delivered = recorded.and_then(|(outputs, timings)| {
            outputs
                .into_iter()
                .try_for_each(|(slot, value)| self.deliver(flight, slot, value))
                .map(|()| timings)
        });
        match delivered {
            Ok(timings) => self.transfers.expect(flight.place(index), timings),
            Err(error) => flight.fail(unit, error),
        }
        self.transfers.flush();
    }

    /// Records the running stages of `unit`.
    pub(super) fn record(
        &mut self,
        flight: &mut Flight,
        unit: &Unit,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<Recorded> {
        let recorded = self.record_untrimmed(flight, unit, encoder);
        self.trim_cache(&flight.topology);
        recorded
    }

    fn record_untrimmed(
        &mut self,
        flight: &mut Flight,
        unit: &Unit,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<Recorded> {
        let (topology, settings, pool) =
            (flight.topology.clone(), self.settings.clone(), self.transfers.pool.clone());
        let input = |&slot: &usize| {
            flight.cells[slot].value()?.tensor().and_then(|tensor| Some((tensor.ty, tensor.device.as_ref()?)))
        };
        let inputs: Vec<_> = unit.inputs.iter().map(input).collect();
        let key = Key {
            signature: unit.signature.clone(),
            active: unit.nodes.iter().map(|&node| flight.states[node] == StageState::Running).collect(),
            inputs: inputs
                .iter()
                .map(|input| input.map(|(ty, resident)| (ty, resident.pitch_bytes)))
                .collect(),
            to_texture: unit
                .outputs
                .iter()
                .map(|&slot| matches!(flight.destination(slot), Some(Destination::Texture(_))))
                .collect(),
        };
        let compiled = self.compiled(&topology, unit, key, Some(flight.frame.stream))?;
        let outputs: Vec<_> = unit
            .outputs
            .iter()
            .zip(&compiled.outputs)
            .filter_map(|(&slot, output)| Some((slot, (*output)?)))
            .collect();
        let ty = |slot| outputs.iter().find(|(own, _)| *own == slot).map(|(_, (_, ty))| *ty);
        let charged_bytes =
            flight.charged_bytes.saturating_add(settings.unit_bytes(&topology, unit, Some(compiled), ty)?);
        settings.check_total(charged_bytes)?;

        let bound = compiled.inputs.iter().zip(&inputs).filter_map(|(words, input)| words.zip(*input));
        let mut overrides =
            bound.fold(Overrides::new(), |all, (words, (_, resident))| all.buffer(words, &resident.buffer));
        let mut values = Vec::new();
        for (slot, (words, ty)) in outputs {
            let name = &topology.slots[slot].name;
            let leased =
                |pitch| Ok::<_, Error>(Resident::leased(pool.device(name, ty.span_bytes(pitch)?)?, pitch));
            let resident = match flight.destination(slot) {
                None => leased(ty.line_bytes())?,
                Some(Destination::Buffer(buffer)) => {
                    Resident { buffer: buffer.clone(), pitch_bytes: ty.line_bytes(), _lease: None }
                }
                Some(Destination::Texture(texture)) => {
                    let wanted = texture_type(name, texture, wgpu::TextureUsages::COPY_DST)?;
                    Port::from(ty).check_feeds(name, wanted.into(), "its texture")?;
                    leased(texture_pitch(ty))?
                }
            };
            overrides = overrides.buffer(words, &resident.buffer);
            values.push((slot, TensorValue { ty, host: None, device: Some(resident) }));
        }

        let is_timed =
            self.is_profiling && self.gpu.capabilities().features.contains(wgpu::Features::TIMESTAMP_QUERY);
        let times = if is_timed { GpuTimes::Nodes } else { GpuTimes::Off };
        let timings = self.cache.encode(flight.frame.stream, encoder, |compiled, encoder| {
            if std::mem::replace(&mut compiled.times, times) != times {
                compiled.plan.instrument(times)?;
            }
            compiled.plan.encode_with(encoder, &flight.parameters, &overrides)?;
            Ok(compiled.plan.take_timings())
        })?;
        flight.charged_bytes = charged_bytes;
        for (slot, tensor) in &mut values {
            if let Some(Destination::Texture(texture)) = flight.destination(*slot)
                && let Some(resident) = tensor.device.take()
            {
                encoder.copy_buffer_to_texture(
                    texels(&resident.buffer, tensor.ty),
                    texture.as_image_copy(),
                    texture.size(),
                );
            }
        }
        Ok((values.into_iter().map(|(slot, tensor)| (slot, Value::Tensor(tensor))).collect(), timings))
    }

    pub(super) fn finish_graph(
        &mut self,
        flight: &mut Flight,
        index: usize,
        timings: Result<Vec<NodeTiming>>,
    ) {
        let topology = flight.topology.clone();
        let (unit, times) =
            (&topology.units[index], [flight.launched[index].unwrap_or_default(), self.settings.now()]);
        match timings {
            Ok(nodes) => self.finish_unit(flight, unit, times, nodes),
            Err(error) => flight.fail(unit, error),
        }
    }

    /// Marks the running stages of `unit` as done, and reports on their times.
    fn finish_unit(
        &mut self,
        flight: &mut Flight,
        unit: &Unit,
        [start, end]: [Duration; 2],
        nodes: Vec<NodeTiming>,
    ) {
        let (frame, latency) = (flight.frame, end.saturating_sub(flight.sent));
        let running: Vec<_> =
            unit.nodes.iter().copied().filter(|&node| flight.states[node] == StageState::Running).collect();
        for &node in &running {
            flight.states[node] = StageState::Done;
            let stage = &flight.topology.nodes[node].stage;
            if let Some(deadline) = stage.deadline.filter(|&deadline| latency > deadline) {
                self.statistics.missed_deadlines += 1;
                self.bus.emit(Event::DeadlineMissed { frame, stage: stage.name.clone(), deadline, latency });
            }
        }
        if self.is_profiling {
            let stages = flight.topology.stage_names(running);
            self.bus.emit(Event::Timing { frame, stages, elapsed: end.saturating_sub(start), nodes });
        }
    }
}
