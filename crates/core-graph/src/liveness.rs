//! Which nodes matter, and whether they read only what was written.

use std::ops::Range;

use crate::{Condition, Error, Graph, Region, Storage, TextureView, ranges::RangeSet};

/// Marks the nodes that lead to a result.
///
/// A write never hides an earlier one, since a node may write only part of what it declares.
pub(crate) fn live_nodes(graph: &Graph) -> Vec<bool> {
    let mut live: Vec<bool> = graph.nodes.iter().map(|node| node.has_side_effects).collect();
    for (predecessor, _) in &graph.explicit {
        live[predecessor.index()] = true;
    }
    let mut read_later = vec![RangeSet::default(); graph.resources.len()];
    for (node, live) in graph.nodes.iter().zip(&mut live).rev() {
        for used in node.uses.iter().filter(|used| used.usage.writes()) {
            let resource = used.region.resource().index();
            let is_result = graph.resources[resource].storage.is_result();
            used.region.for_each_range(|range| *live |= is_result || read_later[resource].intersects(&range));
        }
        for used in node.uses.iter().filter(|used| *live && used.usage.reads()) {
            used.region.for_each_range(|range| read_later[used.region.resource().index()].insert(range));
        }
    }
    live
}

/// The parts of a resource that have been written.
#[derive(Clone, Default)]
struct Written<'a> {
    always: RangeSet,
    /// For each list of conditions, what was written under it.
    sometimes: Vec<(&'a [Condition], RangeSet)>,
}

impl<'a> Written<'a> {
    fn insert(&mut self, range: Range<u64>, conditions: &'a [Condition]) {
        if conditions.is_empty() {
            return self.always.insert(range);
        }
        if self.first_gap(range.clone(), conditions).is_none() {
            return;
        }
        if self.sometimes.last().is_none_or(|(latest, _)| *latest != conditions) {
            self.sometimes.push((conditions, RangeSet::default()));
        }
        if let Some((_, latest)) = self.sometimes.last_mut() {
            latest.insert(range);
        }
    }

    /// The first run of `range` that may be unwritten when `known` hold.
    fn first_gap(&self, mut range: Range<u64>, known: &[Condition]) -> Option<Range<u64>> {
        let certain = self.sometimes.iter().filter(|(own, _)| own.iter().all(|own| own.follows_from(known)));
        loop {
            let mut gap = self.always.first_gap(&range)?;
            for (_, set) in certain.clone() {
                let own = set.first_gap(&(gap.start..range.end))?;
                gap = own.start..if own.start < gap.end { own.end.min(gap.end) } else { own.end };
            }
            if gap.start == range.start {
                return Some(gap);
            }
            range.start = gap.start;
        }
    }

    /// A condition that does not follow from `known`, under which some of `gap` is written.
    fn blame(&self, gap: &Range<u64>, known: &[Condition]) -> Option<&Condition> {
        let writers = self.sometimes.iter().filter(|(_, set)| set.intersects(gap));
        writers.flat_map(|(own, _)| *own).find(|own| !own.follows_from(known))
    }
}

/// Fails at the first live node that may read undefined contents, or if the caller would be left with some.
pub(crate) fn check_initialized(graph: &Graph, live: &[bool]) -> Result<(), Error> {
    let mut written = vec![Written::default(); graph.resources.len()];
    for (node, _) in graph.nodes.iter().zip(live).filter(|(_, live)| **live) {
        let undefined_at_first = node
            .uses
            .iter()
            .filter(|used| !graph.resources[used.region.resource().index()].storage.is_initialized());
        for used in undefined_at_first.clone().filter(|used| used.usage.reads() && !node.may_read_undefined) {
            let (index, known) = (used.region.resource().index(), &node.conditions[..]);
            let mut gap = None;
            used.region
                .for_each_range(|range| gap = gap.take().or_else(|| written[index].first_gap(range, known)));
            let Some(gap) = gap else { continue };
            let part = match used.region {
                Region::Buffer(_) => format!("bytes {gap:?}"),
                Region::Texture(_) => TextureView::describe(gap.start),
            };
            let (node, resource) = (node.label.clone(), graph.resources[index].label.clone());
            return Err(match written[index].blame(&gap, known) {
                Some(cause) => {
                    Error::ConditionalRead { node, resource, part, condition: cause.label.clone() }
                }
                None => Error::ReadBeforeWrite { node, resource, part },
            });
        }
        for used in undefined_at_first.filter(|used| used.usage.writes()) {
            let written = &mut written[used.region.resource().index()];
            // The gap after the last row counts, so that rows written in several pieces join up.
            let gap = match used.region {
                Region::Buffer(view) => view.stride_bytes - view.format.size_bytes,
                Region::Texture(_) => 0,
            };
            used.region.for_each_range(|range| {
                written.insert(range.start..range.end + u64::from(gap), &node.conditions)
            });
        }
    }
    for (resource, written) in graph.resources.iter().zip(&written) {
        if let (Storage::Supplied, None) = (resource.storage, resource.texture)
            && let Some(bytes) = Some(0..resource.size_bytes).filter(|all| !all.is_empty())
            && let Some(bytes) = written.first_gap(bytes, &[])
        {
            return Err(Error::Unwritten { resource: resource.label.clone(), bytes });
        }
    }
    Ok(())
}
