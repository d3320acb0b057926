//! Deciding what runs next, and when a frame is over.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use super::{Cell, Flight, Pipeline, Place, Stream, flight::Fate};
use crate::{
    Concurrency, DropReason, Event, Overflow,
    device::Arrival,
    topology::{Node, Role},
    value::Value,
};

/// Whether a node that has its inputs may start.
enum Turn {
    Now,
    At(Duration),
    /// Once other work has finished.
    Later,
}

impl Pipeline {
    /// Does all that can be done without waiting.
    pub(super) fn pump(&mut self) {
        self.transfers.poll(Some(Duration::ZERO));
        self.advance();
    }

    /// [`Self::pump`], with what the device has reported already.
    pub(super) fn advance(&mut self) {
        loop {
            self.collect();
            self.start_queued();
            let Some((place, fates)) = self.next_unit() else { break };
            self.with_flight(place, |pipeline, flight| pipeline.launch(flight, place.index, &fates));
        }
        self.transfers.flush();
        self.retire();
        self.tidy_merges();
        self.close_streams();
    }

    /// Lends the flight at `place` beside the pipeline. One that was reset is not there.
    fn with_flight(&mut self, place: Place, work: impl FnOnce(&mut Self, &mut Flight)) {
        let Some(stream) = self.streams.get_mut(&place.stream) else { return };
        let Ok(position) = stream.flights.binary_search_by_key(&place.serial, |flight| flight.serial) else {
            return;
        };
        if let Some(mut flight) = stream.flights.remove(position) {
            work(self, &mut flight);
            self.streams.entry(place.stream).or_default().flights.insert(position, flight);
        }
    }

    /// Takes in what the GPU and the executor have finished.
    fn collect(&mut self) {
        for (place, arrival) in
            std::iter::from_fn(|| self.transfers.take_finished()).flatten().collect::<Vec<_>>()
        {
            self.with_flight(place, |pipeline, flight| match arrival {
                Arrival::Unit(timings) => pipeline.finish_graph(flight, place.index, timings),
                Arrival::Slot(memory) => {
                    flight.reads -= 1;
                    match (memory, &mut flight.cells[place.index]) {
                        (Ok(memory), Cell::Ready(Value::Tensor(tensor))) => {
                            tensor.host = Some(Arc::new(memory))
                        }
                        (Err(error), Cell::Ready(_)) => flight.fail_slot(place.index, error),
                        _ => {}
                    }
                }
            });
        }
        while let Ok(completion) = self.completions.1.try_recv() {
            self.jobs.entry(completion.stage_id).and_modify(|jobs| *jobs -= 1);
            self.jobs.retain(|_, jobs| *jobs > 0);
            self.with_flight(completion.place, |pipeline, flight| pipeline.finish_job(flight, completion));
        }
    }

    /// Drops the queued frames that are late, and starts those that there is room for.
    fn start_queued(&mut self) {
        let mut late = Vec::new();
        for stream in self.streams.values_mut() {
            while let Some(flight) = stream.flights.get(stream.started) {
                if matches!(self.settings.overflow, Overflow::DropLate(age) if self.settings.now().saturating_sub(flight.sent) > age)
                {
                    late.extend(stream.flights.remove(stream.started).map(|flight| flight.frame));
                } else if stream.in_flight() < self.settings.frames_in_flight {
                    self.bus.emit(Event::FrameStarted { frame: flight.frame });
                    stream.started += 1;
                } else {
                    break;
                }
            }
        }
        late.into_iter().for_each(|frame| self.report_drop(frame, DropReason::Late));
    }

    /// Of the units that may start, that of the highest priority, and then of the oldest frame.
    fn next_unit(&mut self) -> Option<(Place, Vec<Fate>)> {
        let (mut best, mut next_due) = (None::<(_, Place, Vec<Fate>)>, None::<Duration>);
        for stream in self.streams.values() {
            for (position, flight) in stream.flights.iter().enumerate().take(stream.started) {
                for (index, unit) in flight.topology.units.iter().enumerate() {
                    let rank = (unit.priority, Reverse(flight.serial));
                    if flight.launched[index].is_some()
                        || best.as_ref().is_some_and(|(best, ..)| *best >= rank)
                    {
                        continue;
                    }
                    let Some(fates) = flight.fates(unit) else { continue };
                    let running = unit.nodes.iter().zip(&fates).filter(|(_, fate)| matches!(fate, Fate::Run));
                    let mut turns =
                        running.map(|(&node, _)| self.turn(stream, position, &flight.topology.nodes[node]));
                    match turns.find(|turn| !matches!(turn, Turn::Now)) {
                        None => best = Some((rank, flight.place(index), fates)),
                        Some(Turn::At(due)) => next_due = Some(next_due.map_or(due, |other| other.min(due))),
                        Some(_) => {}
                    }
                }
            }
        }
        self.next_due = next_due;
        best.map(|(_, place, fates)| (place, fates))
    }

    fn turn(&self, stream: &Stream, position: usize, node: &Node) -> Turn {
        let is_ordered = node.role == Role::Gather || node.stage.concurrency == Concurrency::Ordered;
        let is_behind = self.jobs.contains_key(&node.id)
            || stream.flights.range(..position).any(|earlier| earlier.awaits(node.id));
        let lacks_room =
            node.role == Role::Gather && node.stage.merge().is_some_and(|(.., into)| !self.can_start(into));
        match stream.due.get(&node.id) {
            _ if lacks_room || (is_ordered && is_behind) => Turn::Later,
            Some(&due) if due > self.settings.now() => Turn::At(due),
            _ => Turn::Now,
        }
    }

    /// Whether a new frame of `stream` would start at once.
    pub(super) fn can_start(&self, stream: u32) -> bool {
        self.streams.get(&stream).is_none_or(|stream| stream.out() < self.settings.frames_in_flight)
    }

    /// Adds `flight` to the end of its stream.
    pub(super) fn enqueue(&mut self, flight: Flight) {
        let (frame, can_start) = (flight.frame, self.can_start(flight.frame.stream));
        let stream = self.streams.entry(frame.stream).or_default();
        stream.next_number = frame.number + 1;
        stream.flights.push_back(flight);
        self.statistics.sent += 1;
        if can_start && stream.queued() == 1 {
            stream.started += 1;
            self.bus.emit(Event::FrameStarted { frame });
        }
    }

    /// Turns the finished flights at the front of each stream into results.
    fn retire(&mut self) {
        for stream in self.streams.values_mut() {
            while stream.started > 0
                && stream.flights.front().is_some_and(Flight::is_done)
                && let Some(mut flight) = stream.flights.pop_front()
            {
                (stream.started, stream.undelivered) = (stream.started - 1, stream.undelivered + 1);
                let (frame, has_failed) = (flight.frame, !flight.errors.is_empty());
                flight
                    .errors
                    .iter()
                    .for_each(|error| self.bus.emit(Event::Failed { frame, error: error.clone() }));
                self.bus.emit(Event::FrameDone {
                    frame,
                    latency: self.settings.now().saturating_sub(flight.sent),
                    has_failed,
                });
                self.statistics.failed += u64::from(has_failed);
                if let Some(sample) = flight.sample.take().filter(|_| !has_failed) {
                    self.sample = sample;
                }
                self.finished = Some((flight.topology.clone(), flight.states.clone()));
                self.results.push_back(flight.into_output());
            }
        }
    }

    /// Frees the state of streams that have drained after their end, and of stages that no frame will meet again.
    pub(super) fn close_streams(&mut self) {
        let over = self.streams.iter().filter(|(id, stream)| stream.out() == 0 && self.ended.contains(id));
        for id in over.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.streams.remove(&id);
            self.cache.retain_state(|stream, _| stream != id);
            self.bus.emit(Event::StreamEnded { stream: id });
        }
        if !self.has_leftovers {
            return;
        }
        let flights = self.streams.values().flat_map(|stream| &stream.flights);
        let older: Vec<_> = flights
            .map(|flight| flight.topology.clone())
            .filter(|old| !Arc::ptr_eq(old, &self.topology))
            .collect();
        let current = self.topology.clone();
        let is_live =
            |id: u64| older.iter().chain([&current]).any(|topology| topology.by_id.contains_key(&id));
        for stream in self.streams.values_mut() {
            stream.states.retain(|&id, _| is_live(id));
            stream.due.retain(|&id, _| is_live(id));
        }
        self.cache.retain_state(|_, id| is_live(id));
        self.retain_merges(is_live);
        self.has_leftovers = !older.is_empty();
    }
}
