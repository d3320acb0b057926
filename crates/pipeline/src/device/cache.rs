//! The compiled graphs that a pipeline keeps.

use std::{collections::HashMap, sync::Arc};

use super::Compiled;
use crate::{Label, Parameters, Plan, Result, TensorType, wgpu};

/// All that decides a unit's graph.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Key {
    pub signature: Arc<[u64]>,
    /// Which of the unit's stages run.
    pub active: Vec<bool>,
    /// The type and pitch of each input that has a value.
    pub inputs: Vec<Option<(TensorType, u32)>>,
    /// Whether each output is laid out for a copy to a texture.
    pub to_texture: Vec<bool>,
}

/// One of a pipeline's compiled graphs.
#[derive(Clone, Copy)]
pub struct CompiledGraph<'a> {
    /// The stages in it.
    pub stages: &'a [Label],
    /// The graph, with its schedule, report and shaders.
    pub plan: &'a Plan<Parameters>,
}

/// Graphs with no state serve every stream, and the least recently used go first. A graph with state
/// belongs to one stream, and stays until another has taken over that state.
#[derive(Default)]
pub(crate) struct Cache {
    /// The most recently used last.
    entries: Vec<Entry>,
    /// The entry that has each stream's state of each stage.
    holders: HashMap<(u32, u64), u64>,
    pub compiles: u64,
}

struct Entry {
    id: u64,
    key: Key,
    /// The stream whose state it has.
    owner: Option<u32>,
    compiled: Compiled,
}

impl Cache {
    pub fn graphs(&self) -> impl Iterator<Item = CompiledGraph<'_>> {
        self.entries
            .iter()
            .rev()
            .map(|entry| CompiledGraph { stages: &entry.compiled.stages, plan: &entry.compiled.plan })
    }

    pub fn take_plans(&mut self) -> Vec<Plan<Parameters>> {
        self.entries.drain(..).rev().map(|entry| entry.compiled.plan).collect()
    }

    /// The graph for `key`, made by `compile` if there is none. With no `stream`, it is only to be looked at.
    pub fn get(
        &mut self,
        key: Key,
        stream: Option<u32>,
        compile: impl FnOnce(&Key) -> Result<Compiled>,
    ) -> Result<&Compiled> {
        let serves = |entry: &Entry| match (entry.owner, stream) {
            _ if entry.key != key => false,
            (Some(owner), Some(stream)) => owner == stream && self.held_by(entry).all(|holds| holds),
            (Some(_), None) => self.held_by(entry).all(|holds| holds),
            _ => true,
        };
        // A graph that has the stream's state goes before one that would have to take it over.
        let serving = self.entries.iter().enumerate().filter(|(_, entry)| serves(entry));
        let entry = match serving.max_by_key(|(_, entry)| entry.owner.is_some()).map(|(position, _)| position)
        {
            Some(position) => self.entries.remove(position),
            None => {
                let compiled = compile(&key)?;
                self.compiles += 1;
                Entry { id: self.compiles, key, owner: None, compiled }
            }
        };
        self.entries.push(entry);
        Ok(&self.entries[self.entries.len() - 1].compiled)
    }

    /// Has `record` encode the graph that [`Self::get`] gave last, after copies of the state that `stream` has left
    /// in other graphs. If that fails the state stays where it was, since the encoder may never be submitted.
    pub fn encode<T: Default>(
        &mut self,
        stream: u32,
        encoder: &mut wgpu::CommandEncoder,
        record: impl FnOnce(&mut Compiled, &mut wgpu::CommandEncoder) -> Result<T>,
    ) -> Result<T> {
        let Some((entry, others)) = self.entries.split_last_mut() else { return Ok(T::default()) };
        if entry.owner.is_some() || entry.compiled.stateful.is_empty() {
            return record(&mut entry.compiled, encoder);
        }
        let stages = entry.compiled.stateful.clone();
        let sources: Vec<_> = stages.iter().filter_map(|&stage| self.holders.get(&(stream, stage))).collect();
        // Where two have a stage's state, the one used later has the newer.
        let adopted = (others.iter().filter(|other| sources.contains(&&other.id)))
            .try_for_each(|earlier| Ok(entry.compiled.plan.adopt_state(encoder, &earlier.compiled.plan)?));
        let recorded = adopted.and_then(|()| record(&mut entry.compiled, encoder));
        if recorded.is_ok() {
            entry.owner = Some(stream);
            self.holders.extend(stages.into_iter().map(|stage| ((stream, stage), entry.id)));
            self.retain_state(|_, _| true);
        } else if !sources.is_empty() {
            // It may yet receive this stream's state, which no other stream must start from.
            self.entries.pop();
        }
        recorded
    }

    /// Forgets the state of each stream and stage that `keep` refuses.
    pub fn retain_state(&mut self, keep: impl Fn(u32, u64) -> bool) {
        self.holders.retain(|&(stream, stage), _| keep(stream, stage));
        let mut entries = std::mem::take(&mut self.entries);
        entries.retain(|entry| entry.owner.is_none() || self.held_by(entry).any(|holds| holds));
        self.entries = entries;
    }

    /// Drops the oldest graphs that have no state, until at most `count` of those remain, and all take at most `size_bytes`.
    pub fn trim(&mut self, count: usize, size_bytes: u64) {
        let mut spare = self.entries.iter().filter(|entry| entry.owner.is_none()).count();
        let mut total: u64 = self.entries.iter().map(|entry| entry.compiled.size_bytes).sum();
        self.entries.retain(|entry| {
            let goes = entry.owner.is_none() && (spare > count || total > size_bytes);
            if goes {
                (spare, total) = (spare - 1, total - entry.compiled.size_bytes);
            }
            !goes
        });
    }

    /// For each of its stages with state, whether `entry` has the latest.
    fn held_by(&self, entry: &Entry) -> impl Iterator<Item = bool> {
        let holder = |stage| self.holders.get(&(entry.owner?, stage));
        entry.compiled.stateful.iter().map(move |&stage| holder(stage) == Some(&entry.id))
    }
}
