//! Placing logical resources in physical ones.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap, HashMap},
    ops::RangeInclusive,
};

use crate::{Graph, NodeId, ResourceId, Storage, TextureShape, Usages, order::Order};

/// A buffer takes a free one at most this many times its size. Otherwise a counter could occupy
/// the room that the next large transient needs.
const MAX_SLACK: u64 = 8;

/// Below this size, the slack does not matter.
const SMALL_BYTES: u64 = 512;

/// Writing a buffer that an earlier node used takes a barrier, which would split a wave. So a wave's
/// transients get buffers of their own, up to this much memory in a graph.
const OVERLAP_BYTES: u64 = 8 << 20;

/// What such a buffer counts as at least, since each takes time to create.
const OVERLAP_GRAIN_BYTES: u64 = 16 << 10;

/// One physical buffer or texture that the graph owns.
#[derive(Clone, Debug)]
pub struct Allocation {
    /// The logical resources placed in it, in order of first use.
    pub residents: Vec<ResourceId>,
    /// The largest resident's size.
    pub size_bytes: u64,
    /// The usages of all residents.
    pub usages: Usages,
}

/// What reuse saved, for buffers or for textures. Only resources in use are counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Imported resources.
    pub imported: usize,
    /// Their size.
    pub imported_bytes: u64,
    /// Exported, persistent and workspace resources, which never share memory.
    pub retained: usize,
    /// Their size.
    pub retained_bytes: u64,
    /// Transients, as declared.
    pub logical: usize,
    /// Their size.
    pub logical_bytes: u64,
    /// The allocations that hold the transients.
    pub physical: usize,
    /// Their size.
    pub physical_bytes: u64,
}

impl Statistics {
    /// Transient bytes that need no memory of their own.
    pub fn saved_bytes(&self) -> u64 {
        self.logical_bytes - self.physical_bytes
    }

    /// [`Self::saved_bytes`] as a percentage of the logical bytes, or 0 if there are none.
    pub fn saved_percent(&self) -> f64 {
        100.0 * self.saved_bytes() as f64 / self.logical_bytes.max(1) as f64
    }
}

/// How the schedule uses one logical resource.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placement {
    pub lifetime: Option<RangeInclusive<usize>>,
    pub usages: Usages,
    pub allocation: Option<usize>,
}

/// Sweeps the schedule, giving each transient the free allocation that fits it best.
pub(crate) fn place(graph: &Graph, order: &Order, reuse: bool) -> (Vec<Placement>, Vec<Allocation>) {
    let mut placements = lifetimes(graph, &order.nodes);
    let wave_start = |position: usize| {
        let wave = order.waves.get(order.waves.partition_point(|wave| wave.end <= position));
        wave.map_or(position, |wave| wave.start.min(position))
    };
    let mut overlap_bytes = OVERLAP_BYTES;
    let mut arrivals: Vec<_> = (graph.resources.iter().zip(&placements).enumerate())
        .filter_map(|(index, (resource, placement))| {
            let first = match (resource.storage, &placement.lifetime) {
                (Storage::Imported | Storage::Supplied, _)
                | (Storage::Transient | Storage::Workspace, None) => return None,
                (_, lifetime) => lifetime.as_ref().map_or(0, |lifetime| *lifetime.start()),
            };
            Some((first, Reverse(resource.size_bytes), index))
        })
        .collect();
    arrivals.sort_unstable();

    let mut allocations = Vec::<Allocation>::new();
    let mut free = HashMap::<Option<TextureShape>, BTreeSet<(u64, usize)>>::new();
    // (last use, allocation, its present resident)
    let mut busy = BinaryHeap::<Reverse<(usize, usize, usize)>>::new();
    for (first, Reverse(size_bytes), index) in arrivals {
        let start = wave_start(first);
        while let Some(&Reverse((last, allocation, resident))) = busy.peek()
            && last < start
        {
            busy.pop();
            let pool = free.entry(graph.resources[resident].texture).or_default();
            pool.insert((allocations[allocation].size_bytes, allocation));
        }
        let (resource, placement) = (&graph.resources[index], &mut placements[index]);
        let shares = reuse && resource.storage == Storage::Transient;
        let mut pool = free.get_mut(&resource.texture).filter(|pool| shares && !pool.is_empty());
        if pool.is_some()
            && first > start
            && let Some(left) = overlap_bytes.checked_sub(size_bytes.max(OVERLAP_GRAIN_BYTES))
        {
            (overlap_bytes, pool) = (left, None);
        }
        let chosen = pool.and_then(|pool| take_best_fit(pool, size_bytes)).unwrap_or_else(|| {
            allocations.push(Allocation { residents: Vec::new(), size_bytes, usages: Usages::default() });
            allocations.len() - 1
        });
        let allocation = &mut allocations[chosen];
        allocation.residents.push(graph.resource_id(index));
        allocation.size_bytes = allocation.size_bytes.max(size_bytes);
        allocation.usages = allocation.usages.union(placement.usages);
        placement.allocation = Some(chosen);
        if let Some(lifetime) = placement.lifetime.as_ref().filter(|_| shares) {
            busy.push(Reverse((*lifetime.end(), chosen, index)));
        }
    }
    (placements, allocations)
}

fn lifetimes(graph: &Graph, order: &[NodeId]) -> Vec<Placement> {
    let mut placements = vec![Placement::default(); graph.resources.len()];
    for (step, node) in order.iter().enumerate() {
        for used in &graph.nodes[node.index()].uses {
            let placement = &mut placements[used.region.resource().index()];
            let first = placement.lifetime.as_ref().map_or(step, |lifetime| *lifetime.start());
            placement.lifetime = Some(first..=step);
            placement.usages = placement.usages.union(used.usage);
        }
    }
    placements
}

/// The smallest allocation that is large enough, or else the largest, which then grows.
fn take_best_fit(pool: &mut BTreeSet<(u64, usize)>, size_bytes: u64) -> Option<usize> {
    let largest = size_bytes.max(SMALL_BYTES).saturating_mul(MAX_SLACK);
    let fitting = pool.range((size_bytes, 0)..=(largest, usize::MAX)).next();
    let found = *fitting.or_else(|| pool.range(..(size_bytes, 0)).next_back())?;
    pool.remove(&found);
    Some(found.1)
}

pub(crate) fn statistics(
    graph: &Graph,
    placements: &[Placement],
    allocations: &[Allocation],
    of_textures: bool,
) -> Statistics {
    let mut total = Statistics::default();
    for (resource, placement) in graph.resources.iter().zip(placements) {
        if resource.texture.is_some() == of_textures
            && (placement.lifetime.is_some() || placement.allocation.is_some())
        {
            let (count, bytes) = match resource.storage {
                Storage::Imported | Storage::Supplied => (&mut total.imported, &mut total.imported_bytes),
                Storage::Transient => (&mut total.logical, &mut total.logical_bytes),
                _ => (&mut total.retained, &mut total.retained_bytes),
            };
            *count += 1;
            *bytes = bytes.saturating_add(resource.size_bytes);
        }
    }
    for allocation in allocations {
        let resident = &graph.resources[allocation.residents[0].index()];
        if resident.texture.is_some() == of_textures && resident.storage == Storage::Transient {
            total.physical += 1;
            total.physical_bytes = total.physical_bytes.saturating_add(allocation.size_bytes);
        }
    }
    total
}
