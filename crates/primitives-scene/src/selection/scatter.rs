//! Follow-up jobs, grouped by the chunk that they target.

use gpu_primitives::{Builder, Contributor, Dispatch, Kernel, Len, Result, Rows, Scan, Shader};

use crate::steps::{Buckets, delivered, function, gaps, given, lookup, row_count, word_map};

/// Up to this many chunks, jobs are placed by counting. More take a sort.
const FEW_CHUNKS: u32 = 127;

/// The jobs that a thread places at a time: the best of 8, 12 and 16 on an H100.
const ITEMS: u32 = 8;

/// With 528, an H100 took 20% longer.
const MOST_SPANS: u32 = 2112;

/// Up to this many jobs, one workgroup both counts and places them.
const FEW_JOBS: u32 = 4096;

/// A record for each source id, with some consecutive route words in it.
#[derive(Clone, Copy, Debug)]
pub struct Routes {
    /// All records' words.
    pub words: Rows<u32>,
    /// From one record to the next.
    pub stride_words: u32,
    /// Where in a record its routes start.
    pub first_word: u32,
    /// The routes in a record: at least 1.
    pub count: u32,
}

/// Groups jobs by chunk. Route `j` of source `s` makes the job `s × routes.count + j`, for the first chunk whose end exceeds its value.
///
/// Values at or past the last end are dropped, as are sources with no record. A repeated source
/// repeats its jobs. Within a chunk, jobs are ordered by list position and then by route.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "edges");
/// let ends_of_edges = graph.upload("ends of edges", &[5u32, 150, 120, 999])?;
/// let routes = Routes { words: ends_of_edges, stride_words: 2, first_word: 0, count: 2 };
/// let visible = graph.upload("visible", &[1u32, 0])?;
/// let grouped = graph.add(ChunkedIndexedScatter::new(visible, routes, &[100, 200]))?;
/// let (jobs, counts) = (graph.export(grouped.jobs)?, graph.export(grouped.counts)?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(jobs)?, [0, 2, 1]);
/// assert_eq!(plan.read(counts)?, [1, 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct ChunkedIndexedScatter {
    sources: Rows<u32>,
    routes: Routes,
    chunk_ends: Vec<u32>,
    workgroup_size: u32,
    output: Option<Rows<u32>>,
}

/// The outputs of a [`ChunkedIndexedScatter`].
#[derive(Clone, Copy, Debug)]
pub struct ChunkJobs {
    /// The jobs in chunk order, with their count.
    pub jobs: Rows<u32>,
    /// The jobs of each chunk.
    pub counts: Rows<u32>,
    /// Where each chunk's jobs start.
    pub offsets: Rows<u32>,
    /// For each chunk, at least enough workgroups for its jobs, folded into y past the device's limit. They are lazy.
    pub dispatches: Rows<Dispatch>,
}

impl ChunkedIndexedScatter {
    /// Routes a list of source ids. There must be at least one chunk, and their exclusive ends must increase.
    pub fn new(sources: Rows<u32>, routes: Routes, chunk_ends: &[u32]) -> Self {
        Self { sources, routes, chunk_ends: chunk_ends.to_vec(), workgroup_size: 256, output: None }
    }

    /// Sets the jobs that a workgroup of the dispatches takes: 256 by default.
    pub fn workgroup_size(self, workgroup_size: u32) -> Self {
        Self { workgroup_size, ..self }
    }

    /// Writes the jobs to `output`, which needs room for every route of a full list.
    pub fn output(self, output: Rows<u32>) -> Self {
        Self { output: Some(output), ..self }
    }
}

impl Contributor for ChunkedIndexedScatter {
    type Output = ChunkJobs;

    fn name(&self) -> &str {
        "chunked scatter"
    }

    fn contribute(self, graph: &mut Builder) -> Result<ChunkJobs> {
        let Routes { words, stride_words, first_word, count: routes } = self.routes;
        if routes == 0 || first_word.checked_add(routes).is_none_or(|end| end > stride_words) {
            let reason = format!(
                "has {routes} words from word {first_word}; a record of {stride_words} must hold them, and one at least"
            );
            return Err(graph.invalid("routes", reason));
        }
        if self.chunk_ends.is_empty() || !self.chunk_ends.is_sorted_by(|a, b| a < b) {
            return Err(graph.invalid("chunk_ends", "must have at least one end, and increase strictly"));
        }
        if self.workgroup_size == 0 {
            return Err(graph.invalid("workgroup_size", "must be at least 1"));
        }
        graph.check_disjoint(&[self.sources.erase(), words.erase()], &given([self.output]))?;
        let capacity = row_count(graph, "sources", u64::from(self.sources.capacity()) * u64::from(routes))?;
        let mut len = Len::from(capacity);
        if self.sources.len().count().is_some() {
            let sources = graph.count_of(self.sources)?;
            let count = word_map(graph, "product").bind("a", sources).bind("b", routes).over(1).lazy()?;
            len = Len::counted(count.first(), capacity);
        }
        let ends = graph.upload("chunk ends", &self.chunk_ends)?;
        let (sources, words) = (graph.settle(self.sources)?.without_count(), graph.settle(words)?);
        let jobs = function(graph, "visibility/routes", "job").define("ROUTES", routes).over(len);
        let jobs = jobs.bind("sources", sources).lazy()?;
        let routes = (function(graph, "visibility/routes", "route").define("ROUTES", routes).over(len))
            .bind("sources", sources)
            .bind("words", words)
            .bind("stride", stride_words)
            .bind("first_word", first_word)
            .lazy()?;
        let Buckets { values, offsets } = if ends.capacity() <= FEW_CHUNKS {
            let output = graph.output("jobs", self.output, capacity)?;
            place_by_counting(graph, routes, jobs, ends, output)?
        } else {
            let chunks = function(graph, "visibility/routes", "chunk").bind("route", routes);
            let chunks = chunks.bind("chunk_ends", ends).lazy()?;
            let sorted = Buckets::new(graph, chunks, jobs, ends.capacity())?;
            Buckets { values: delivered(graph, sorted.values, self.output)?, ..sorted }
        };
        let counts = gaps(graph, offsets)?;
        let most = graph.capabilities().limits.max_compute_workgroups_per_dimension;
        let dispatches =
            function(graph, "visibility/routes", "dispatch").bind("count", counts).bind("most", most);
        let dispatches = dispatches.bind("workgroup_size", self.workgroup_size).lazy()?;
        let offsets = graph.slice(offsets, ..ends.capacity())?;
        Ok(ChunkJobs { jobs: values, counts, offsets, dispatches })
    }
}

fn place_by_counting(
    graph: &mut Builder,
    routes: Rows<u32>,
    jobs: Rows<u32>,
    ends: Rows<u32>,
    output: Rows<u32>,
) -> Result<Buckets> {
    let chunks = ends.capacity();
    let spans = if routes.capacity() <= FEW_JOBS { 1 } else { MOST_SPANS };
    let grid = graph.grid(routes, 256 * ITEMS, spans, &[routes.erase(), jobs.erase()])?;
    let dispatch = |kernel: Kernel, entry: &str, tallies: Rows<u32>| {
        (kernel.entry(entry).grid(&grid).define("RADIX", if chunks < 32 { 32u32 } else { 128 }))
            .define("ITEMS", ITEMS)
            .bind("routes", routes)
            .bind("chunk_ends", ends)
            .bind("tallies", tallies)
            .dispatch()
    };
    // One chunk more, whose start is the total.
    let tallies = row_count(graph, "sources", u64::from(chunks + 1) * u64::from(grid.groups()))?;
    let (shader, tallies) =
        (Shader::bundled("visibility/route_jobs.wgsl"), graph.transient("tallies", tallies)?);
    let (mut entry, mut starts) = ("alone", tallies);
    if grid.groups() > 1 {
        dispatch(graph.kernel("count", &shader), "count", tallies)?;
        (entry, starts) = ("place_jobs", graph.add(Scan::sum(tallies))?.rows);
    }
    dispatch(graph.kernel("place", shader).bind("jobs", jobs).bind("output", output), entry, starts)?;
    let numbers = graph.row_numbers(chunks + 1)?;
    let firsts = word_map(graph, "product").bind("a", numbers).bind("b", grid.groups()).lazy()?;
    let offsets = lookup(graph, starts, firsts, 0u32)?;
    let total = graph.slice(starts, chunks * grid.groups()..)?.first();
    Ok(Buckets { values: output.with_count(total), offsets })
}
