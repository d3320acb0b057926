//! Which nodes matter, and whether they read only what was written.

use crate::{Error, Graph, Region, TextureView, ranges::RangeSet};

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

/// Fails at the first live node that reads undefined contents.
pub(crate) fn check_initialized(graph: &Graph, live: &[bool]) -> Result<(), Error> {
    let mut written = vec![RangeSet::default(); graph.resources.len()];
    for (node, _) in graph.nodes.iter().zip(live).filter(|(_, live)| **live) {
        let undefined_at_first = node
            .uses
            .iter()
            .filter(|used| !graph.resources[used.region.resource().index()].storage.is_initialized());
        for used in undefined_at_first.clone().filter(|used| used.usage.reads() && !node.may_read_undefined) {
            let resource = used.region.resource().index();
            let mut gap = None;
            used.region.for_each_range(|range| gap = gap.take().or(written[resource].first_gap(&range)));
            if let Some(gap) = gap {
                return Err(Error::ReadBeforeWrite {
                    node: node.label.clone(),
                    resource: graph.resources[resource].label.clone(),
                    part: match used.region {
                        Region::Buffer(_) => format!("bytes {gap:?}"),
                        Region::Texture(_) => TextureView::describe(gap.start),
                    },
                });
            }
        }
        for used in undefined_at_first.filter(|used| used.usage.writes()) {
            used.region.for_each_range(|range| written[used.region.resource().index()].insert(range));
        }
    }
    Ok(())
}
