//! Putting frames of several streams together.
//!
//! A frame leaves its values at the merge and goes on, so no frame ever waits for another stream's.

use std::{collections::BTreeMap, sync::Arc};

use super::{Cell, Flight, Pipeline};
use crate::{DropReason, Error, FrameId, Merge, Result, Stage, StageState};

/// For each stream of a merge, the values of its input ports.
type Set = Vec<Option<Vec<Cell>>>;

/// What a merging stage holds.
pub(super) struct Gathered {
    stage: Arc<Stage>,
    /// The incomplete sets by frame number, or for `Latest` the one set under 0.
    sets: BTreeMap<u64, Set>,
}

impl Pipeline {
    /// Leaves the inputs of the gather `index`, and starts a merged frame if that completes a set.
    pub(super) fn gather(&mut self, flight: &mut Flight, index: usize) {
        flight.states[index] = StageState::Done;
        let (node, merging) = (&flight.topology.nodes[index], &flight.topology.nodes[index + 1]);
        let Some((from, by, into)) = node.stage.merge() else { return };
        let gathered = self
            .merges
            .entry(node.id)
            .or_insert_with(|| Gathered { stage: node.stage.clone(), sets: BTreeMap::new() });
        let number = if by == Merge::Matched { flight.frame.number } else { 0 };
        let set = gathered.sets.entry(number).or_insert_with(|| vec![None; from.len()]);
        for (_, lane) in from.iter().zip(&mut *set).filter(|(stream, _)| **stream == flight.frame.stream) {
            *lane = Some(node.inputs.iter().map(|&slot| flight.cells[slot].clone()).collect());
        }
        let Some(lanes) = set.iter().cloned().collect::<Option<Vec<_>>>() else { return };
        if by == Merge::Matched {
            gathered.sets.remove(&number);
        }
        self.flights += 1;
        let frame = FrameId {
            stream: into,
            number: if by == Merge::Matched { number } else { self.next_number(into) },
        };
        let mut merged =
            Flight::new(self.flights, frame, flight.sent, flight.topology.clone(), flight.parameters.clone());
        for (position, &slot) in merging.inputs.iter().enumerate() {
            merged.cells[slot] = lanes[position % from.len()][position / from.len()].clone();
        }
        self.enqueue(merged);
    }

    /// Refuses a frame of `stream` that would be too far ahead of one that it is matched with.
    pub(super) fn check_lead(&self, stream: u32) -> Result<()> {
        for stage in self.topology.stages().map(|node| &node.stage) {
            let Some((from, Merge::Matched, _)) = stage.merge().filter(|(from, ..)| from.contains(&stream))
            else {
                continue;
            };
            // The caller can do nothing about a stream that has ended, or that a merge feeds.
            for &behind in
                from.iter().filter(|id| !self.ended.contains(id) && self.topology.merger_into(**id).is_none())
            {
                let frames = self.next_number(stream).saturating_sub(self.next_number(behind));
                if frames >= self.settings.match_window {
                    return Err(Error::Ahead { stream, behind, frames, stage: stage.name.clone() });
                }
            }
        }
        Ok(())
    }

    /// The number of the first frame of `stream` that may yet reach a merge.
    fn first_open(&self, stream: u32) -> u64 {
        match self.streams.get(&stream).and_then(|stream| stream.flights.front()) {
            Some(flight) => flight.frame.number,
            None if self.ended.contains(&stream) => u64::MAX,
            None => self.next_number(stream),
        }
    }

    /// Gives up the sets that can no longer be completed, and ends a merged stream after its sources.
    pub(super) fn tidy_merges(&mut self) {
        let topology = self.topology.clone();
        for (from, _, into) in topology.stages().filter_map(|node| node.stage.merge()) {
            if from.iter().all(|&id| self.first_open(id) == u64::MAX) && self.ended.insert(into) {
                self.streams.entry(into).or_default();
            }
        }
        // Streams that the caller feeds stay within this. One that a merge feeds may fall silent.
        let held = self.settings.frames_in_flight.saturating_add(self.settings.queue) as u64;
        let most = self.settings.match_window.saturating_add(held);
        let mut merges = std::mem::take(&mut self.merges);
        for Gathered { stage, sets } in merges.values_mut() {
            let Some((from, Merge::Matched, _)) = stage.merge() else { continue };
            let mut left = sets.len() as u64;
            sets.retain(|&number, set| {
                let is_dead = left > most
                    || from
                        .iter()
                        .zip(&*set)
                        .any(|(&id, lane)| lane.is_none() && self.first_open(id) > number);
                left -= 1;
                if is_dead {
                    self.report_unmatched(from, number, set);
                }
                !is_dead
            });
        }
        self.merges = merges;
    }

    /// Forgets the merges whose gathers `is_live` refuses.
    pub(super) fn retain_merges(&mut self, is_live: impl Fn(u64) -> bool) {
        for (id, gathered) in std::mem::take(&mut self.merges) {
            if is_live(id) {
                self.merges.insert(id, gathered);
            } else if let Some((from, Merge::Matched, _)) = gathered.stage.merge() {
                gathered.sets.iter().for_each(|(&number, set)| self.report_unmatched(from, number, set));
            }
        }
    }

    fn report_unmatched(&mut self, from: &[u32], number: u64, set: &Set) {
        for (&stream, _) in from.iter().zip(set).filter(|(_, lane)| lane.is_some()) {
            self.report_drop(FrameId { stream, number }, DropReason::Unmatched);
        }
    }
}
