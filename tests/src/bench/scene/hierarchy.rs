//! Trees and graphs.

use anyhow::Result;
use gpu_primitives_scene::*;
use gpu_testkit::{
    bench::{Bench, Outcome},
    random_word,
};

use super::{coins, reference};

/// Sixteen children a parent.
pub fn layout(bench: &Bench, n: u32) -> Result<Outcome> {
    let (mut graph, families) = (bench.graph(), n.div_ceil(16));
    let (parents, host_parents) = bench.input(&mut graph, "parents", || coins(1, families))?;
    let (children, host) = bench.input(&mut graph, "children", || coins(2, 16 * families))?;
    let choices = RowHeights { expanded_child: 4, ..Default::default() };
    let laid_out = graph.add(HierarchyLayout::new(parents, children, 16).heights(choices))?;
    bench.measure_rows(graph, laid_out.offsets, || {
        let heights = reference::heights(
            &host_parents,
            &host,
            &reference::offsets(vec![16; families as usize]),
            choices,
        );
        reference::offsets(heights)[..host.len()].to_vec()
    })
}

/// Twelve hops over eight random edges a node, or two over a hub with an edge to every node.
pub fn traversal(bench: &Bench, n: u32, is_hub: bool) -> Result<Outcome> {
    let (mut graph, depth) = (bench.graph(), if is_hub { 2 } else { 12 });
    let offset = |node: u32| if is_hub { node.min(1) * n } else { 8 * node };
    let (offsets, host_offsets) = bench.input(&mut graph, "offsets", || (0..=n).map(offset).collect())?;
    let neighbour = |edge| if is_hub { edge } else { random_word(1, edge) % n };
    let (neighbours, host) =
        bench.input(&mut graph, "neighbours", || (0..offset(n)).map(neighbour).collect())?;
    let starts = graph.upload("starts", &[0])?;
    let reached =
        graph.add(GraphTraversal::new(Adjacency::new(offsets, neighbours), starts).max_depth(depth))?;
    bench.measure_rows(graph, reached.hops, || reference::hops(&[(&host_offsets, &host)], &[0], depth))
}

/// A tree of four children a node with half of them hidden, or one chain with only its root visible.
pub fn ancestors(bench: &Bench, n: u32, is_chain: bool) -> Result<Outcome> {
    let mut graph = bench.graph();
    let parent =
        |row: u32| row.checked_sub(1).map_or(INVALID, |before| if is_chain { before } else { before / 4 });
    let (parents, host) = bench.input(&mut graph, "parents", || (0..n).map(parent).collect())?;
    let make = || if is_chain { (0..n).map(|row| u32::from(row == 0)).collect() } else { coins(1, n) };
    let (visibility, host_visibility) = bench.input(&mut graph, "visibility", make)?;
    let found =
        graph.add(AncestorProjection::new(parents, visibility).max_depth(if is_chain { n } else { 32 }))?;
    let project =
        |node| reference::project(node, &host, |row| host_visibility[row] != 0, 32).unwrap_or(INVALID);
    bench.measure_rows(graph, found, || {
        if is_chain { vec![0; n as usize] } else { (0..n).map(project).collect() }
    })
}
