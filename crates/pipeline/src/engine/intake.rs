//! From the caller's frame to a flight.

use std::sync::Arc;

use wgpu::{BufferUsages, TextureUsages, WriteOnly};

use super::{Cell, Flight, Pipeline, Sample};
use crate::{
    Destination, Error, Frame, FrameId, Input, Port, Result, TensorType,
    device::{Copier, Pool, Staged},
    frame::{Bytes, Source, texels, texture_pitch, texture_type},
    topology::{Role, Slot},
    value::{HostMemory, Resident, TensorValue, Value},
    wgpu,
};

/// One input of a frame that has passed its checks.
pub(super) struct Checked<'f, 'a> {
    pub slot: usize,
    pub source: &'f Source<'a>,
    /// A tensor's type and pitch.
    pub layout: Option<(TensorType, u32)>,
}

impl Pipeline {
    /// Checks all that can be known of `frame` without running it, and starts the pipeline if need be.
    /// The flight is the next of its stream, and has no input yet.
    pub(super) fn check<'f, 'a>(&mut self, frame: &'f Frame<'a>) -> Result<(Flight, Vec<Checked<'f, 'a>>)> {
        let (topology, stream) = (self.topology.clone(), frame.stream);
        let mut checked = Vec::<Checked>::new();
        for (name, input) in &frame.inputs {
            let slot = topology.input_slot(name)?;
            if checked.iter().any(|earlier| earlier.slot == slot) {
                return Err(Error::invalid(name, "is given twice"));
            }
            checked.push(Checked {
                slot,
                source: &input.source,
                layout: check_input(input, &topology.slots[slot])?,
            });
        }
        for (name, &slot) in &topology.inputs {
            let port = topology.slots[slot].port;
            if !port.is_optional && checked.iter().all(|input| input.slot != slot) {
                return Err(Error::invalid(name, format!("is missing from the frame, and takes {port}")));
            }
        }
        let destinations = frame.destinations.iter().map(|(name, destination)| {
            let slot = *topology
                .sinks
                .get(*name)
                .ok_or_else(|| Error::unknown("output", name, topology.sinks.keys()))?;
            match destination {
                _ if frame.destinations.iter().filter(|(other, _)| other == name).count() > 1 => {
                    Err(Error::invalid(name, "has two destinations; declare a `gpu_output` for each"))
                }
                _ if topology.slots[slot]
                    .producer
                    .is_none_or(|node| topology.nodes[node].role != Role::Sink) =>
                {
                    Err(Error::invalid(name, "goes to the host; declare it with `gpu_output`"))
                }
                Destination::Buffer(buffer) => check_buffer(name, buffer, BufferUsages::STORAGE, 0),
                Destination::Texture(texture) => {
                    texture_type(name, texture, TextureUsages::COPY_DST).map(drop)
                }
            }
            .map(|()| (slot, destination.clone()))
        });
        let destinations = destinations.collect::<Result<_>>()?;
        if let Some(stage) = topology.merger_into(stream) {
            return Err(Error::invalid(
                stage,
                format!("merges into stream {stream}, which so takes no other frames"),
            ));
        }
        if self.ended.contains(&stream) {
            return Err(Error::Ended { stream });
        }
        let tensors = || checked.iter().filter_map(|input| Some((input.slot, input.layout?)));
        let inputs = tensors().map(|(slot, layout)| (topology.slots[slot].key[0], layout)).collect();
        let sample = Sample { stream: Some(stream), inputs };
        if !self.is_started {
            self.start_with(sample.clone())?;
        }
        self.flights += 1;
        let id = FrameId { stream, number: self.next_number(stream) };
        let mut flight = Flight::new(
            self.flights,
            id,
            self.settings.now(),
            self.topology.clone(),
            self.parameters.clone(),
        );
        (flight.sample, flight.destinations) = (Some(sample), destinations);
        for (slot, (ty, _)) in tensors() {
            flight.charged_bytes =
                flight.charged_bytes.saturating_add(self.settings.slot_bytes(&topology, slot, ty)?);
        }
        self.settings.check_total(flight.charged_bytes).map(|()| (flight, checked))
    }

    /// Starts to copy those inputs of `frame` that go from host memory to the GPU, for [`Self::take_in`].
    #[cfg(not(target_arch = "wasm32"))]
    pub(super) fn stage<'a>(
        &mut self,
        frame: &Frame<'a>,
        copier: &mut Copier<'_, 'a>,
    ) -> Result<Vec<Option<Staged>>> {
        let (flight, inputs) = self.check(frame)?;
        let stage =
            |input: Checked<'_, 'a>| match (&flight.topology.slots[input.slot], input.source, input.layout) {
                (slot, Source::Bytes(bytes, _), Some((ty, pitch))) if slot.is_for_gpu => {
                    let span = ty.span_bytes(pitch)?;
                    Ok(Some(copier.start(
                        bytes,
                        span as usize,
                        self.transfers.pool.upload(&slot.name, span)?,
                    )))
                }
                _ => Ok(None),
            };
        inputs.into_iter().map(stage).collect()
    }

    /// Copies `input` to where its readers need it.
    pub(super) fn take_in<'a>(
        &mut self,
        flight: &mut Flight,
        input: &Checked<'_, 'a>,
        staged: Option<Staged>,
        copier: &mut Copier<'_, 'a>,
    ) -> Result<()> {
        let (topology, pool) = (flight.topology.clone(), self.transfers.pool.clone());
        let slot = &topology.slots[input.slot];
        let Some((ty, pitch)) = input.layout else {
            if let Source::Host(value, port) = input.source {
                flight.cells[input.slot] = Cell::Ready(Value::Host(value.clone(), *port));
            }
            return Ok(());
        };
        let (span, mut tensor) = (ty.span_bytes(pitch)?, TensorValue { ty, host: None, device: None });
        match input.source {
            Source::Bytes(bytes, _) => {
                if slot.is_for_gpu {
                    let staged = match staged {
                        Some(staged) => staged,
                        None => copier.copy(bytes, span as usize, pool.upload(&slot.name, span)?),
                    };
                    tensor.device = Some(self.transfers.upload(&slot.name, staged, pitch)?);
                }
                tensor.host = slot
                    .is_for_host
                    .then(|| HostMemory::packed(&pool, bytes.get(), ty, pitch).map(Arc::new))
                    .transpose()?;
            }
            Source::Fill(fill, _) if slot.is_for_host => {
                let mut words = pool.host(span);
                fill(WriteOnly::from_mut(&mut bytemuck::cast_slice_mut(&mut words)[..span as usize]));
                tensor.host = Some(Arc::new(HostMemory::Words(words)));
            }
            Source::Fill(fill, _) => {
                let to = pool.upload(&slot.name, span)?;
                let view = to.0.get_mapped_range_mut(..);
                fill(
                    view.map_err(|error| Error::invalid(&slot.name, error.to_string()))?
                        .slice(..span as usize),
                );
                tensor.device = Some(self.transfers.upload(&slot.name, Staged::filled(to), pitch)?);
            }
            _ => tensor.device = resident(input, &slot.name, &pool, self.transfers.encoder())?,
        }
        self.deliver(flight, input.slot, Value::Tensor(tensor))
    }

    /// Puts `value` in `slot`, and sends it across to the host or the GPU if a reader is there.
    pub(super) fn deliver(&mut self, flight: &mut Flight, index: usize, mut value: Value) -> Result<()> {
        let slot = &flight.topology.slots[index];
        if let Value::Tensor(tensor) = &mut value {
            slot.check(tensor.ty)?;
            match (tensor.on_host(), &tensor.device) {
                (Some(host), None) if slot.is_for_gpu => {
                    let (from, len) = (Bytes::Borrowed(host.bytes), host.bytes.len());
                    let to = self.transfers.pool.upload(&slot.name, len as u32)?;
                    let staged =
                        Copier::scoped(self.settings.copy_threads, |copier| copier.copy(&from, len, to));
                    tensor.device =
                        Some(self.transfers.upload(&slot.name, staged, tensor.ty.line_bytes())?);
                }
                (None, Some(resident)) if slot.is_for_host => {
                    self.transfers.read(&slot.name, flight.place(index), resident, tensor.ty)?;
                    flight.reads += 1;
                }
                _ => {}
            }
        }
        flight.cells[index] = Cell::Ready(value);
        flight.release(&[index]);
        Ok(())
    }
}

/// Where the GPU has `input`, if it is the caller's buffer or texture. A texture is copied by `encoder`.
pub(super) fn resident(
    input: &Checked,
    name: &str,
    pool: &Pool,
    encoder: &mut wgpu::CommandEncoder,
) -> Result<Option<Resident>> {
    Ok(match (input.source, input.layout) {
        (Source::Buffer(buffer, _), Some((_, pitch_bytes))) => {
            Some(Resident { buffer: buffer.clone(), pitch_bytes, _lease: None })
        }
        (Source::Texture(texture), Some((ty, pitch_bytes))) => {
            let buffer = pool.device(name, ty.span_bytes(pitch_bytes)?)?;
            encoder.copy_texture_to_buffer(texture.as_image_copy(), texels(&buffer, ty), texture.size());
            Some(Resident::leased(buffer, pitch_bytes))
        }
        _ => None,
    })
}

/// The type and pitch of `input`, if it is a tensor.
fn check_input(input: &Input, slot: &Slot) -> Result<Option<(TensorType, u32)>> {
    let name = &slot.name;
    let (ty, pitch) = match (&input.source, input.pitch_bytes) {
        (Source::Bytes(_, ty) | Source::Buffer(_, ty), pitch) => (*ty, pitch.unwrap_or(ty.line_bytes())),
        (_, Some(_)) => {
            return Err(Error::invalid(name, "has a pitch, which only a slice or a buffer takes"));
        }
        (Source::Fill(_, ty), None) => (*ty, ty.line_bytes()),
        (Source::Texture(texture), None) => {
            texture_type(name, texture, TextureUsages::COPY_SRC).map(|ty| (ty, texture_pitch(ty)))?
        }
        (Source::Host(_, port), None) => {
            return port.check_feeds("the frame", slot.port, name).map(|()| None);
        }
    };
    Port::from(ty).check_feeds("the frame", slot.port, name)?;
    slot.check(ty)?;
    let span = u64::from(ty.span_bytes(pitch)?);
    match &input.source {
        // The last line may come with its padding or without.
        Source::Bytes(bytes, _)
            if !(span..=u64::from(ty.lines()) * u64::from(pitch)).contains(&(bytes.get().len() as u64)) =>
        {
            Err(Error::invalid(
                name,
                format!("has {} bytes, but {ty} with a pitch of {pitch} takes {span}", bytes.get().len()),
            ))
        }
        Source::Buffer(buffer, _) => {
            let mut usage = BufferUsages::empty();
            usage.set(BufferUsages::STORAGE, slot.is_for_gpu);
            usage.set(BufferUsages::COPY_SRC, slot.is_for_host);
            check_buffer(name, buffer, usage, span)
        }
        _ => Ok(()),
    }
    .map(|()| Some((ty, pitch)))
}

fn check_buffer(name: &str, buffer: &wgpu::Buffer, usage: BufferUsages, size_bytes: u64) -> Result<()> {
    let (missing, needed) = (usage - buffer.usage(), size_bytes.next_multiple_of(4));
    match buffer.size() {
        _ if !missing.is_empty() => {
            let names: Vec<_> = missing.iter_names().map(|(name, _)| name).collect();
            Err(Error::invalid(name, format!("is a buffer that lacks the usage {}", names.join(" | "))))
        }
        size if size < needed => {
            Err(Error::invalid(name, format!("is a buffer of {size} bytes, but needs {needed}")))
        }
        _ => Ok(()),
    }
}
