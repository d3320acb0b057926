//! Breadth-first search.

use gpu_primitives::{Binding, Builder, Contributor, INVALID, Kernel, Param, Result, Row, Rows, Shader};

use crate::steps::{delivered, fixed_len, given, row_count, word_map};

/// A node takes one more place in a queue for each so many edges.
const PART_EDGES: u32 = 1024;

/// On an H100, 1056 took 3% longer.
const MOST_GROUPS: u32 = 2112;

/// The hops that get a dispatch each, which costs about 2 µs even with nothing to do.
const WIDE_HOPS: u32 = 64;

/// Up to this many edges and start nodes, one workgroup searches a graph whose nodes fit its memory.
const FEW_EDGES: u32 = 1 << 14;

/// [`PART_EDGES`] for such a search: what a team follows at once.
const SMALL_PART_EDGES: u32 = 128;

/// Edges in compressed sparse rows: node `v` has `neighbours[offsets[v]..offsets[v + 1]]`.
#[derive(Clone, Debug)]
pub struct Adjacency {
    chunks: Vec<(Rows<u32>, Rows<u32>)>,
}

impl Adjacency {
    /// One more offset than there are nodes. Ranges are clamped to the neighbours, and unknown neighbours are ignored.
    ///
    /// If the offsets fall, so that ranges overlap, some edges may not be followed.
    pub fn new(offsets: Rows<u32>, neighbours: Rows<u32>) -> Self {
        Self::chunks([(offsets, neighbours)])
    }

    /// `(offsets, neighbours)` for each run of nodes. Offsets start afresh in each, and neighbours are global node numbers.
    pub fn chunks(chunks: impl IntoIterator<Item = (Rows<u32>, Rows<u32>)>) -> Self {
        Self { chunks: chunks.into_iter().collect() }
    }

    /// Each node's first edge and number of edges, and the neighbours: in one piece, since every hop binds them.
    fn tables(&self, graph: &mut Builder) -> Result<(Rows<[u32; 2]>, Rows<u32>)> {
        let (mut ranges, mut lists, mut base) = (Vec::new(), Vec::new(), 0);
        for &(offsets, neighbours) in &self.chunks {
            let Some(nodes) = fixed_len(graph, "offsets", offsets)?.checked_sub(1) else {
                return Err(graph.invalid("offsets", "is empty; it needs one row more than there are nodes"));
            };
            let offsets = graph.settle(offsets)?;
            let (firsts, ends) = (graph.slice(offsets, ..nodes)?, graph.slice(offsets, 1..)?);
            let edges = graph.count_of(neighbours)?;
            let map = graph.map(Shader::bundled("hierarchy/edge_range.wgsl")).label("edge range");
            ranges.push(
                map.bind("first", firsts).bind("end", ends).bind("edges", edges).bind("base", base).lazy()?,
            );
            lists.push(neighbours);
            base = row_count(graph, "neighbours", u64::from(base) + u64::from(neighbours.capacity()))?;
        }
        let ranges = if let [only] = *ranges { only } else { joined(graph, "ranges", &ranges)? };
        Ok((ranges, joined(graph, "neighbours", &lists)?))
    }
}

/// `parts` end to end, by their capacities. They are copied together unless they are one stored piece.
fn joined<T: Row>(graph: &mut Builder, label: &str, parts: &[Rows<T>]) -> Result<Rows<T>> {
    if let [only] = *parts
        && !graph.is_computed(only)?
        && graph.grid(only, 1, 1, &[only.erase()])?.pieces() == 1
    {
        return Ok(only.without_count());
    }
    let len = row_count(graph, label, parts.iter().map(|part| u64::from(part.capacity())).sum())?;
    let (whole, mut first) = (graph.transient(label, len)?, 0);
    for &part in parts {
        let target = graph.slice(whole, first..first + part.capacity())?;
        graph.copy(part, target)?;
        first += part.capacity();
    }
    Ok(whole)
}

/// Which way a [`GraphTraversal`] follows edges. Going against them needs the reverse adjacency.
#[derive(Clone, Debug, Default)]
pub enum Direction {
    /// Along the edges.
    #[default]
    Outgoing,
    /// Against them.
    Incoming(Adjacency),
    /// Either way, at each hop.
    Both(Adjacency),
}

/// Finds the nodes within some hops of the start nodes. Cycles, self-loops and repeats change nothing.
///
/// Work follows the edges that are reached, and a node with many is shared out. A graph of up to 1,024
/// nodes and 16,384 edges takes one dispatch. Otherwise each of the first 64 hops takes one, and later
/// ones run in a single workgroup, which suits long, thin graphs.
/// The neighbours, and eight bytes a node, must each fit a storage binding.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "dependencies");
/// let edges = Adjacency::new(graph.upload("offsets", &[0, 1, 2, 3, 3])?, graph.upload("neighbours", &[1, 2, 3])?);
/// let starts = graph.upload("starts", &[0u32])?;
/// let reached = graph.add(GraphTraversal::new(edges, starts).max_depth(2))?;
/// let hops = graph.export(reached.hops)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(hops)?, [0, 1, 2, INVALID]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct GraphTraversal {
    edges: Adjacency,
    starts: Rows<u32>,
    direction: Direction,
    max_depth: u32,
    depth: Option<Param<u32>>,
    mask: Option<Rows<u32>>,
    hops: Option<Rows<u32>>,
}

/// The outputs of a [`GraphTraversal`].
#[derive(Clone, Copy, Debug)]
pub struct Reached {
    /// Whether each node was reached. Without a given output it is lazy.
    pub mask: Rows<u32>,
    /// Each node's hops from the nearest start, or [`INVALID`].
    pub hops: Rows<u32>,
}

impl GraphTraversal {
    /// One hop along `edges`. Unknown start nodes are ignored.
    pub fn new(edges: Adjacency, starts: Rows<u32>) -> Self {
        Self {
            edges,
            starts,
            direction: Direction::Outgoing,
            max_depth: 1,
            depth: None,
            mask: None,
            hops: None,
        }
    }

    /// Sets the way to go.
    pub fn direction(self, direction: Direction) -> Self {
        Self { direction, ..self }
    }

    /// Goes at most this many hops. With 0, only the start nodes are reached.
    pub fn max_depth(self, max_depth: u32) -> Self {
        Self { max_depth, ..self }
    }

    /// Stops after `depth` hops, if that is less than [`Self::max_depth`].
    pub fn depth(self, depth: Param<u32>) -> Self {
        Self { depth: Some(depth), ..self }
    }

    /// Writes the mask to the first rows of `output`.
    pub fn output(self, output: Rows<u32>) -> Self {
        Self { mask: Some(output), ..self }
    }

    /// Writes the hops to the first rows of `output`.
    pub fn output_hops(self, output: Rows<u32>) -> Self {
        Self { hops: Some(output), ..self }
    }
}

impl Contributor for GraphTraversal {
    type Output = Reached;

    fn name(&self) -> &str {
        "graph traversal"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Reached> {
        let (ways, skipped) = match &self.direction {
            Direction::Outgoing => (vec![&self.edges], 0),
            Direction::Incoming(reverse) => (vec![&self.edges, reverse], 1),
            Direction::Both(reverse) => (vec![&self.edges, reverse], 0),
        };
        let mut inputs = given([Some(self.starts), self.depth.map(Param::row)]);
        inputs.extend(
            ways.iter().flat_map(|way| &way.chunks).flat_map(|chunk| [chunk.0.erase(), chunk.1.erase()]),
        );
        graph.check_disjoint(&inputs, &given([self.mask, self.hops]))?;
        let tables = ways.iter().map(|way| way.tables(graph)).collect::<Result<Vec<_>>>()?;
        graph.common_len(
            ["offsets", "reverse offsets"].into_iter().zip(tables.iter().map(|way| way.0.len())),
        )?;
        let depth = Binding::or(self.depth, self.max_depth);
        let hops = Search::new(graph, &tables[skipped..], depth)?.run(graph, self.starts, self.max_depth)?;
        let mask = word_map(graph, "is_valid").bind("id", hops).lazy()?;
        Ok(Reached { mask: delivered(graph, mask, self.mask)?, hops: delivered(graph, hops, self.hops)? })
    }
}

/// What every kernel of a search binds.
struct Search<'a> {
    ways: &'a [(Rows<[u32; 2]>, Rows<u32>)],
    hops: Rows<u32>,
    edges: u32,
    depth: Binding,
}

impl<'a> Search<'a> {
    fn new(graph: &mut Builder, ways: &'a [(Rows<[u32; 2]>, Rows<u32>)], depth: Binding) -> Result<Self> {
        let edges = row_count(graph, "neighbours", ways.iter().map(|way| u64::from(way.1.capacity())).sum())?;
        Ok(Self { ways, hops: graph.transient("hops", ways[0].0.capacity())?, edges, depth })
    }

    fn kernel<'g>(&self, graph: &'g mut Builder, label: &'g str, file: &str) -> Kernel<'g> {
        let mut kernel = graph.kernel(label, Shader::bundled(file)).define("WAYS", self.ways.len() as u32);
        for (way, name) in self.ways.iter().zip(["ranges0", "ranges1"]) {
            kernel = kernel.bind(name, way.0);
        }
        kernel.bind("depth", self.depth.clone())
    }

    /// Starts an entry point of `hierarchy/hop.wgsl` that stops before `end_hop`.
    fn hops<'g>(&self, graph: &'g mut Builder, entry: &'g str, threads: u32, end_hop: u32) -> Kernel<'g> {
        let mut kernel = self.kernel(graph, entry, "hierarchy/hop.wgsl").entry(entry);
        for (way, name) in self.ways.iter().zip(["neighbours0", "neighbours1"]) {
            kernel = kernel.bind(name, way.1);
        }
        kernel.define("THREADS", threads).bind("end_hop", end_hop)
    }

    /// Each node's hops.
    fn run(&self, graph: &mut Builder, starts: Rows<u32>, max_depth: u32) -> Result<Rows<u32>> {
        let (nodes, limits) = (self.hops.capacity(), &graph.capabilities().limits);
        // A node takes three words, which leaves a quarter for the rest.
        let small_nodes = limits.max_compute_workgroup_storage_size.min(48 << 10) / 16;
        if nodes > small_nodes || self.edges.max(starts.capacity()) > FEW_EDGES {
            return self.run_in_steps(graph, starts, max_depth.min(nodes)).map(|()| self.hops);
        }
        // The best of 256, 512 and 1024 on an H200.
        let threads = graph.capabilities().widest_workgroup(512);
        (self.hops(graph, "whole", threads, max_depth.min(nodes)).define("SMALL_NODES", small_nodes))
            .define("PART_EDGES", SMALL_PART_EDGES)
            .define("SPARE_PLACES", FEW_EDGES / SMALL_PART_EDGES)
            .bind("nodes", nodes)
            .bind("starts", starts)
            .bind("found_hops", self.hops)
            .workgroups(1, 1, 1)
            .dispatch()?;
        Ok(self.hops)
    }

    fn run_in_steps(&self, graph: &mut Builder, starts: Rows<u32>, max_depth: u32) -> Result<()> {
        let (nodes, edges) = (u64::from(self.hops.capacity()), u64::from(self.edges));
        let places = row_count(graph, "offsets", 2 * (nodes + u64::from(self.edges / PART_EDGES)))?;
        let (queues, counters) = (graph.transient::<u32>("queues", places)?, graph.transient("counters", 8)?);
        graph.fill(self.hops, INVALID)?;
        graph.fill(counters, 0u32)?;
        let dispatch = |kernel: Kernel| {
            let kernel = kernel.define("PART_EDGES", PART_EDGES).bind("hops", self.hops);
            kernel.bind("queues", queues).bind("counters", counters).dispatch()
        };
        dispatch(self.kernel(graph, "start", "hierarchy/start.wgsl").bind("starts", starts))?;

        let most_groups = graph.capabilities().limits.max_compute_workgroups_per_dimension.min(MOST_GROUPS);
        let groups = (nodes + edges).div_ceil(1024).min(most_groups.into()) as u32;
        // No one dispatch runs for long, and yet there are few.
        let lone_hops = (max_depth / 256).max(1024);
        let mut first = 0;
        while first < max_depth {
            let (entry, groups, threads, hops) = match first < WIDE_HOPS {
                true => ("wide", groups, 256, 1),
                false => ("lone", 1, graph.capabilities().widest_workgroup(1024), lone_hops),
            };
            let end = first.saturating_add(hops).min(max_depth);
            dispatch(
                self.hops(graph, entry, threads, end).bind("first_hop", first).workgroups(groups, 1, 1),
            )?;
            first = end;
        }
        Ok(())
    }
}
