//! Batching the barriers of each wave, so that its nodes overlap.
//!
//! wgpu puts a barrier before a dispatch that changes a buffer's state or writes it again, and every
//! barrier waits for all earlier work. But a buffer's first use in a pass has its barrier before the
//! pass, and any number of buffers can be made readable in one.

use gpu_core_graph::{NodeKind, Region, Usage};
use rustc_hash::FxHashMap;

use super::{
    Frozen,
    memory::{Memory, Place},
    steps::Step,
};
use crate::nodes::Work;

/// A new pass costs about 8 µs on an H100, and a barrier 2.
const BARRIERS_PER_PASS: usize = 4;

/// What comes before the first node of a wave.
pub(super) enum Lead {
    NewPass,
    MakeReadable(Vec<Place>),
}

/// Follows the state of each buffer through each pass, and gives the waves their leads. They never change a result.
pub(super) fn lead_waves(frozen: &Frozen, memory: &Memory, steps: &mut [Step]) {
    let mut waves = frozen.schedule.waves().iter().peekable();
    // For each buffer that the open pass has used, whether it is writable now.
    let mut in_pass = FxHashMap::<Place, bool>::default();
    let accesses = |step: &Step| {
        let uses = &frozen.node(step.node).uses;
        uses.iter().filter(|used| matches!(used.region, Region::Buffer(_))).filter_map(move |used| {
            let resource = used.region.resource();
            let is_writable =
                uses.iter().any(|other| other.usage.writes() && other.region.resource() == resource);
            Some((memory.place(resource)?, is_writable, used.usage))
        })
    };
    for position in 0..frozen.schedule.waves().last().map_or(0, |wave| wave.end) {
        if let Some(wave) = waves.next_if(|wave| wave.start == position) {
            let rewrites = |step: &&Step| {
                accesses(step).any(|(place, is_writable, _)| is_writable && in_pass.contains_key(&place))
            };
            let lead = if steps[wave.start + 1..wave.end].iter().filter(rewrites).count() > BARRIERS_PER_PASS
            {
                in_pass.clear();
                Some(Lead::NewPass)
            } else {
                let stale = |&(place, is_writable, usage): &(Place, bool, Usage)| {
                    !is_writable && usage == Usage::StorageRead && in_pass.get(&place) == Some(&true)
                };
                let needed =
                    steps[wave.start + 1..wave.end].iter().flat_map(accesses).any(|access| stale(&access));
                let places =
                    steps[wave.clone()].iter().flat_map(accesses).filter(stale).map(|(place, ..)| place);
                needed.then(|| Lead::MakeReadable(places.collect()))
            };
            steps[position].lead = lead.map(Box::new);
        }
        match (&frozen.work[steps[position].node.index()], steps[position].kind) {
            (Work::Mark, _) => {}
            (_, NodeKind::Compute) => {
                in_pass.extend(accesses(&steps[position]).map(|(place, is_writable, _)| (place, is_writable)))
            }
            _ => in_pass.clear(),
        }
    }
}
