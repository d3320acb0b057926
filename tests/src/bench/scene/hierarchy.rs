//! Trees and graphs.

use anyhow::{Result, ensure};
use gpu_primitives_scene::*;
use gpu_testkit::{
    bench::{Bench, Outcome},
    random_word,
};

use super::{bare, bytes, coins, measure_stream, part_size, reference};

/// Tests the far end of every edge, and claims it if it is new. `order` lists the nodes as a search meets them.
const BARE_TRAVERSAL: &str = r#"
    {{ table("order", "u32") }} {{ table("offsets", "u32") }} {{ table("neighbours", "u32") }} {{ atomics("hops") }}
    fn fetch(row: u32) -> vec2u {
        {% if option("IS_HUB", [false, true]) %}
        let next = load_neighbours(min(row, load_offsets(row)));
        {% else %}
        let next = load_neighbours(load_offsets(load_order(row / {{ DEGREE }}u)) + row % {{ DEGREE }}u);
        {% endif %}
        return vec2u(next, load_hops(next));
    }
    fn put(row: u32, next: vec2u) { if next.y == 0xFFFFFFFFu { atomic_min_hops(next.x, row); } }"#;

/// Reads each node and its parent, since a node follows one link on average.
const BARE_ANCESTORS: &str = r#"
    {{ table("parents", "u32") }} {{ table("visibility", "u32") }}
    fn map(row: u32) -> u32 {
        let parent = load_parents(row);
        return load_visibility(row) + load_visibility(parent) + load_parents(parent);
    }"#;

/// A round of pointer doubling.
const BARE_DOUBLING: &str =
    r#"{{ table("links", "u32") }} fn map(link: u32) -> u32 { return load_links(link); }"#;

/// Sixteen children a parent, or if ragged that many on average.
pub fn layout(bench: &Bench, n: u32, is_ragged: bool) -> Result<Outcome> {
    let (mut graph, size) = (bench.graph(), part_size(bench, 16));
    let families = n.div_ceil(size);
    let (parents, host_parents) = bench.input(&mut graph, "parents", || coins(1, families))?;
    let (children, host) = bench.input(&mut graph, "children", || coins(2, size * families))?;
    let offset = |parent| size * parent + if is_ragged { random_word(3, parent) % (size + 1) } else { 0 };
    let (offsets, host_offsets) =
        bench.input(&mut graph, "offsets", || (0..=families).map(offset).collect())?;
    let (layout, read) = match is_ragged {
        true => (HierarchyLayout::with_offsets(parents, children, offsets), bytes(&host_offsets)),
        false => (HierarchyLayout::new(parents, children, size), 0),
    };
    let choices = RowHeights { expanded_child: 4, ..Default::default() };
    let laid_out = graph.add(layout.heights(choices))?;
    measure_stream(bench, graph, read + bytes(&host_parents) + bytes(&host), laid_out.offsets, || {
        reference::offsets(reference::heights(&host_parents, &host, &host_offsets, choices))[..host.len()]
            .to_vec()
    })
}

/// Twelve hops over eight random edges a node, or two over a hub with an edge to every node.
pub fn traversal(bench: &Bench, n: u32, is_hub: bool) -> Result<Outcome> {
    ensure!(is_hub || n <= 1 << 23, "this case takes at most 2^23 nodes, since the CPU must search them too");
    let (mut graph, depth) = (bench.graph(), if is_hub { 2 } else { 12 });
    let degree = part_size(bench, 8);
    let offset = |node: u32| if is_hub { node.min(1) * n } else { degree * node };
    let (offsets, host_offsets) = bench.input(&mut graph, "offsets", || (0..=n).map(offset).collect())?;
    let neighbour = |edge| if is_hub { edge } else { random_word(1, edge) % n };
    let (neighbours, host) =
        bench.input(&mut graph, "neighbours", || (0..offset(n)).map(neighbour).collect())?;
    let starts = graph.upload("starts", &[0])?;
    let reached =
        graph.add(GraphTraversal::new(Adjacency::new(offsets, neighbours), starts).max_depth(depth))?;
    let expected = bench.keep("expected", || reference::hops(&[(&host_offsets, &host)], &[0], depth));

    let mut other = bench.graph();
    let (order, _) = bench.input(&mut other, "order", || {
        let mut order = reference::rows_where(n as usize, |node| !is_hub && expected[node] < depth);
        order.sort_by_cached_key(|&node| (expected[node as usize], random_word(2, node)));
        order
    })?;
    let offsets = bench.input(&mut other, "offsets", Vec::<u32>::new)?.0;
    let (neighbours, hops) =
        (bench.input(&mut other, "neighbours", Vec::<u32>::new)?.0, other.transient("hops", n)?);
    other.fill(hops, INVALID)?;
    let edges = if is_hub { n } else { degree * order.capacity() };
    let kernel = bare::kernel(&mut other, BARE_TRAVERSAL)
        .define("IS_HUB", is_hub)
        .define("DEGREE", degree)
        .over(edges)
        .bind("order", order);
    kernel.bind("offsets", offsets).bind("neighbours", neighbours).bind("hops", hops).dispatch()?;
    other.export(hops)?;
    bench.bare(other)?;
    bench.measure_rows(graph, reached.hops, || expected.to_vec())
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

    let mut other = bench.graph();
    let mut links = bench.input(&mut other, "parents", Vec::<u32>::new)?.0;
    if is_chain {
        for _ in 0..n.next_power_of_two().ilog2().max(1) {
            links = other.map(BARE_DOUBLING).bind("links", links).bind("link", links).store()?;
        }
    } else {
        let visibility = bench.input(&mut other, "visibility", Vec::<u32>::new)?.0;
        links = other
            .map(BARE_ANCESTORS)
            .bind("parents", links)
            .bind("visibility", visibility)
            .over(n)
            .store()?;
    }
    other.export(links)?;
    bench.bare(other)?;
    let project =
        |node| reference::project(node, &host, |row| host_visibility[row] != 0, 32).unwrap_or(INVALID);
    bench.measure_rows(graph, found, || {
        if is_chain { vec![0; n as usize] } else { (0..n).map(project).collect() }
    })
}
