//! Changes to a scene, and the CPU's copy that they are checked against.

use std::collections::BTreeSet;

use bytemuck::Zeroable;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{SceneError, SceneRecord};

/// Changes that apply together or not at all, in the order of these fields. An id may occur once.
#[derive(Clone, Debug, Default)]
pub struct SceneMutation {
    /// The ids of live records.
    pub remove: Vec<u32>,
    /// Changes to live records.
    pub patch: Vec<ScenePatch>,
    /// New records, for the lowest free slots. They become active, whatever their flags.
    pub insert: Vec<SceneRecord>,
    /// Whether to close the holes afterwards, keeping the order of the slots.
    pub compact: bool,
}

/// New values for some fields of the record with this `id`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ScenePatch {
    /// The record to change.
    pub id: u32,
    /// The record stays active, whatever these are.
    pub flags: Option<u32>,
    /// Its new resource group.
    pub group: Option<u32>,
    /// Its new geometry.
    pub geometry: Option<u32>,
    /// The draw command that it now asks for.
    pub command_slot: Option<u32>,
    /// Its box's new minimum corner.
    pub box_min: Option<[f32; 3]>,
    /// Its box's new maximum corner.
    pub box_max: Option<[f32; 3]>,
    /// Its new column-major transform.
    pub transform: Option<[[f32; 4]; 4]>,
}

impl ScenePatch {
    fn applied_to(&self, old: SceneRecord) -> SceneRecord {
        let corner = |new: Option<[f32; 3]>, old: [f32; 4]| new.map_or(old, |[x, y, z]| [x, y, z, old[3]]);
        SceneRecord {
            flags: self.flags.unwrap_or(old.flags) | SceneRecord::ACTIVE,
            group: self.group.unwrap_or(old.group),
            geometry: self.geometry.unwrap_or(old.geometry),
            command_slot: self.command_slot.unwrap_or(old.command_slot),
            box_min: corner(self.box_min, old.box_min),
            box_max: corner(self.box_max, old.box_max),
            transform: self.transform.unwrap_or(old.transform),
            ..old
        }
    }
}

/// A record that compaction moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SceneMove {
    /// The record's id.
    pub id: u32,
    /// Its old slot.
    pub from: u32,
    /// Its new slot.
    pub to: u32,
}

/// What a [`SceneMutation`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SceneMutationReport {
    /// The insertions that fit, which are the first ones.
    pub inserted: usize,
    /// The insertions that did not.
    pub overflowed: usize,
    /// In slot order.
    pub moves: Vec<SceneMove>,
    /// The buffer writes: one for each run of changed slots, or two for all if they are scattered; and one if the state changed.
    pub writes: usize,
    /// The bytes in those.
    pub uploaded_bytes: u64,
}

/// The records up to the count.
#[derive(Debug, Default)]
pub(super) struct Slots {
    pub records: Vec<SceneRecord>,
    pub by_id: FxHashMap<u32, u32>,
    holes: BTreeSet<u32>,
}

impl Slots {
    /// The slots of new `records`, which it checks as it would their insertion, but does not copy.
    pub fn new(mut records: Vec<SceneRecord>) -> Result<Self, SceneError> {
        let mut by_id = FxHashMap::with_capacity_and_hasher(records.len(), Default::default());
        for (slot, record) in (0..).zip(&mut records) {
            if by_id.insert(record.id, slot).is_some() {
                return Err(SceneError::RepeatedId { id: record.id });
            }
            record.check()?;
            record.flags |= SceneRecord::ACTIVE;
        }
        Ok(Self { records, by_id, holes: BTreeSet::new() })
    }

    pub fn check(&self, mutation: &SceneMutation) -> Result<(), SceneError> {
        let mut seen = FxHashSet::default();
        seen.reserve(mutation.remove.len() + mutation.patch.len() + mutation.insert.len());
        let mut find =
            |id| if seen.insert(id) { Ok(self.get(id)) } else { Err(SceneError::RepeatedId { id }) };
        for &id in &mutation.remove {
            find(id)?.ok_or(SceneError::UnknownId { id })?;
        }
        for patch in &mutation.patch {
            patch.applied_to(*find(patch.id)?.ok_or(SceneError::UnknownId { id: patch.id })?).check()?;
        }
        mutation.insert.iter().try_for_each(|record| match find(record.id)? {
            Some(_) => Err(SceneError::LiveId { id: record.id }),
            None => record.check(),
        })
    }

    pub fn get(&self, id: u32) -> Option<&SceneRecord> {
        self.by_id.get(&id).map(|&slot| &self.records[slot as usize])
    }

    /// Applies a checked mutation, and returns the changed slots in order.
    pub fn apply(
        &mut self,
        mutation: &SceneMutation,
        capacity: u32,
        report: &mut SceneMutationReport,
    ) -> Vec<u32> {
        let mut changed = Vec::new();
        for slot in mutation.remove.iter().filter_map(|id| self.by_id.remove(id)) {
            self.records[slot as usize] = SceneRecord::zeroed();
            self.holes.insert(slot);
            changed.push(slot);
        }
        for patch in &mutation.patch {
            let slot = self.by_id[&patch.id];
            self.records[slot as usize] = patch.applied_to(self.records[slot as usize]);
            changed.push(slot);
        }
        report.inserted = mutation.insert.len().min(capacity as usize - self.by_id.len());
        report.overflowed = mutation.insert.len() - report.inserted;
        self.by_id.reserve(report.inserted);
        self.records.reserve(report.inserted.saturating_sub(self.holes.len()));
        for record in &mutation.insert[..report.inserted] {
            let slot = self.holes.pop_first().unwrap_or_else(|| {
                self.records.push(SceneRecord::zeroed());
                self.records.len() as u32 - 1
            });
            self.records[slot as usize] =
                SceneRecord { flags: record.flags | SceneRecord::ACTIVE, ..*record };
            self.by_id.insert(record.id, slot);
            changed.push(slot);
        }
        if mutation.compact {
            report.moves = self.compact();
            changed.extend(report.moves.iter().flat_map(|moved| [moved.from, moved.to]));
        }
        while self.records.pop_if(|record| !record.is_active()).is_some() {
            self.holes.pop_last();
        }
        changed.sort_unstable();
        changed.dedup();
        changed
    }

    fn compact(&mut self) -> Vec<SceneMove> {
        let Some(&first_hole) = self.holes.first() else { return Vec::new() };
        let later =
            (first_hole..).zip(&self.records[first_hole as usize..]).filter(|(_, record)| record.is_active());
        let moves: Vec<_> = later
            .zip(first_hole..)
            .map(|((from, record), to)| SceneMove { id: record.id, from, to })
            .collect();
        self.by_id.extend(moves.iter().map(|moved| (moved.id, moved.to)));
        self.records.retain(SceneRecord::is_active);
        self.holes.clear();
        moves
    }
}
