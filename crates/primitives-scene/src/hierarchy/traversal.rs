//! Breadth-first search.

use gpu_primitives::{Binding, Builder, Contributor, INVALID, Kernel, Param, Result, Row, Rows, Shader};

use crate::steps::{delivered, fixed_len, given, row_count, word_map};

/// A node takes one more place in a queue for each so many edges.
const PART_EDGES: u32 = 1024;

/// On an H100, 1056 took 3% longer.
const MOST_GROUPS: u32 = 2112;

/// The hops that get a dispatch each, which costs about 2 µs even with nothing to do.
const WIDE_HOPS: u32 = 64;

/// Up to this many nodes and edges, one workgroup takes every hop.
const LONE_SIZE: u64 = 4096;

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
/// Work follows the edges that are reached, and a node with many is shared out. Each of the first
/// 64 hops takes a dispatch. Later ones run in a single workgroup, which suits long, thin graphs.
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
        let search = Search::new(graph, &tables[skipped..], Binding::or(self.depth, self.max_depth))?;
        search.kernel(graph, "start", "hierarchy/start.wgsl").bind("starts", self.starts).dispatch()?;
        search.run(graph, self.max_depth)?;
        let mask = word_map(graph, "is_valid").bind("id", search.hops).lazy()?;
        Ok(Reached {
            mask: delivered(graph, mask, self.mask)?,
            hops: delivered(graph, search.hops, self.hops)?,
        })
    }
}

/// What `hierarchy/frontier.wgsl` binds.
struct Search<'a> {
    ways: &'a [(Rows<[u32; 2]>, Rows<u32>)],
    hops: Rows<u32>,
    queues: Rows<u32>,
    counters: Rows<u32>,
    edges: u32,
    depth: Binding,
}

impl<'a> Search<'a> {
    fn new(graph: &mut Builder, ways: &'a [(Rows<[u32; 2]>, Rows<u32>)], depth: Binding) -> Result<Self> {
        let edges = row_count(graph, "neighbours", ways.iter().map(|way| u64::from(way.1.capacity())).sum())?;
        let nodes = ways[0].0.capacity();
        let places = row_count(graph, "offsets", 2 * (u64::from(nodes) + u64::from(edges / PART_EDGES)))?;
        let (hops, counters) = (graph.transient("hops", nodes)?, graph.transient("counters", 8)?);
        graph.fill(hops, INVALID)?;
        graph.fill(counters, 0)?;
        Ok(Self { ways, hops, queues: graph.transient("queues", places)?, counters, edges, depth })
    }

    fn kernel<'g>(&self, graph: &'g mut Builder, label: &'g str, file: &str) -> Kernel<'g> {
        let mut kernel = graph.kernel(label, Shader::bundled(file)).define("WAYS", self.ways.len() as u32);
        for (way, name) in self.ways.iter().zip(["ranges0", "ranges1"]) {
            kernel = kernel.bind(name, way.0);
        }
        (kernel.define("PART_EDGES", PART_EDGES).bind("depth", self.depth.clone()))
            .bind("hops", self.hops)
            .bind("queues", self.queues)
            .bind("counters", self.counters)
    }

    fn run(&self, graph: &mut Builder, max_depth: u32) -> Result<()> {
        let max_depth = max_depth.min(self.hops.capacity());
        let size = u64::from(self.hops.capacity()) + u64::from(self.edges);
        let wide_hops = if size <= LONE_SIZE { 0 } else { WIDE_HOPS };
        let most_groups = graph.capabilities().limits.max_compute_workgroups_per_dimension.min(MOST_GROUPS);
        let groups = size.div_ceil(1024).min(most_groups.into()) as u32;
        // No one dispatch runs for long, and yet there are few.
        let lone_hops = (max_depth / 256).max(1024);
        let mut first = 0;
        while first < max_depth {
            let (entry, groups, threads, hops) = match first < wide_hops {
                true => ("wide", groups, 256, 1),
                false => ("lone", 1, graph.capabilities().max_threads().min(1024), lone_hops),
            };
            let end = first.saturating_add(hops).min(max_depth);
            let mut kernel = self.kernel(graph, entry, "hierarchy/hop.wgsl").entry(entry);
            for (way, name) in self.ways.iter().zip(["neighbours0", "neighbours1"]) {
                kernel = kernel.bind(name, way.1);
            }
            (kernel.define("THREADS", threads))
                .bind("first_hop", first)
                .bind("end_hop", end)
                .workgroups(groups, 1, 1)
                .dispatch()?;
            first = end;
        }
        Ok(())
    }
}
