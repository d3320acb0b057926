//! The sort's kernels, and the scratch between them.

use gpu_core_exec::{Binding, Builder, Kernel, Layout, Result, Rows, Shader};

use super::{
    key::Comparison,
    shape::{Group, MANY_ROWS, Shape},
};

/// Up to this many chunks, each workgroup adds up the counts itself, which saves a dispatch a level.
const MAX_UNSCANNED_CHUNKS: u32 = 64;

/// Chunks grow once there would be more than this many: the best of 128 to 1024 for 2^24 pairs on an H100.
const CHUNK_GOAL: u32 = 512;

/// A chunk has at most this many tiles: see `chunk_rows` in `sort/lists.wgsl`.
const MAX_CHUNK_TILES: u32 = 8;

/// Keys, and perhaps a word of payload for each.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub keys: Rows,
    pub values: Option<Rows>,
}

impl Columns {
    pub fn transient(self, graph: &mut Builder, label: &str) -> Result<Self> {
        let mut like = |name: &str, rows: Rows| {
            graph.transient_like(&format!("{label} {name}"), rows, self.keys.capacity())
        };
        Ok(Self {
            keys: like("keys", self.keys)?,
            values: self.values.map(|values| like("values", values)).transpose()?,
        })
    }

    pub fn all(self) -> Vec<Rows> {
        [self.keys].into_iter().chain(self.values).collect()
    }
}

/// Whether kernels can bind `rows` as they lie.
pub(super) fn is_in_one_piece(graph: &Builder, rows: Rows) -> Result<bool> {
    Ok(graph.grid(rows.capacity(), u32::MAX, 1, &[rows])?.pieces() == 1)
}

/// Where jobs come from. A bucket may be in scratch or in the output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Input,
    SegmentBuckets,
    WholeBuckets,
}

/// One sort being added to a graph.
pub(super) struct Passes {
    pub comparison: Comparison,
    pub shape: Shape,
    capacity: u32,
    is_stable: bool,
    /// The width of each level's digit.
    digit_bits: Vec<u32>,
}

impl Passes {
    pub fn new(graph: &Builder, comparison: Comparison, input: Columns) -> Result<Self> {
        let capacity = input.keys.capacity();
        let (needed, limit) =
            (u64::from(capacity) * 4 * u64::from(comparison.words), graph.capabilities().max_binding_bytes());
        let advice = "sort fewer rows at a time, or request a larger `max_storage_buffer_binding_size`";
        graph.check_limit("keys", needed, limit, "bytes in one binding", advice)?;
        let is_stable = input.values.is_some() || !comparison.sees_all_bits();
        let shape = Shape::new(graph, comparison.words, is_stable, capacity);
        let digit_bits = shape.digit_bits(comparison.bits, capacity);
        Ok(Self { comparison, shape, capacity, is_stable, digit_bits })
    }

    /// The levels that the worst keys need. Those that the real keys do not need find no work.
    pub fn levels(&self) -> u32 {
        self.digit_bits.len() as u32
    }

    pub fn first_shift(&self) -> u32 {
        self.comparison.bits.saturating_sub(self.digit_bits[0])
    }

    /// A segment is larger than a job.
    fn max_segments(&self) -> u32 {
        (self.capacity / self.shape.finish.rows()).max(1)
    }

    fn max_chunks(&self) -> u32 {
        let tiles = self.capacity / self.shape.partition.rows();
        self.max_segments() + tiles.min((2 * CHUNK_GOAL).max(tiles / MAX_CHUNK_TILES))
    }

    fn map_start(&self) -> u32 {
        4 + 4 * self.max_segments()
    }

    pub fn segment_list(&self, graph: &mut Builder) -> Result<Rows<u32>> {
        graph.transient("segments", self.map_start() + self.max_chunks())
    }

    pub fn job_list(graph: &mut Builder, jobs: u32) -> Result<Rows<u32>> {
        graph.transient("jobs", jobs.saturating_add(1).saturating_mul(2))
    }

    /// Binds what `chunks` in `sort/lists.wgsl` declares.
    pub fn bind_chunks<'a>(&self, kernel: Kernel<'a>, keys: Rows) -> Kernel<'a> {
        (kernel.bind("keys", keys).bind("map_start", self.map_start()))
            .bind("tile_rows", self.shape.partition.rows())
            .bind("chunk_goal", CHUNK_GOAL)
    }

    /// And what `segment_reader` does.
    fn bind_segments<'a>(
        &self,
        kernel: Kernel<'a>,
        keys: Rows,
        segments: Option<Rows<u32>>,
        first_shift: &Binding,
    ) -> Kernel<'a> {
        let kernel = self.bind_chunks(kernel, keys).define("IS_WHOLE", segments.is_none());
        match segments {
            Some(segments) => kernel.bind("segments", segments),
            None => kernel.bind("first_shift", first_shift.clone()),
        }
    }

    /// A kernel that starts a workgroup for every `job_rows` of the capacity, and finds its work in a list.
    fn listed<'a>(
        &self,
        graph: &'a mut Builder,
        label: &'a str,
        group: Group,
        job_rows: u32,
        max_groups: u32,
    ) -> Kernel<'a> {
        let kernel =
            graph.kernel(label, Shader::bundled(&format!("sort/{label}.wgsl"))).define("JOB_ROWS", job_rows);
        group.define(self.comparison.bind(kernel)).over(self.capacity).max_groups(max_groups)
    }

    fn finisher<'a>(
        &self,
        graph: &'a mut Builder,
        group: Group,
        job_rows: u32,
        from: Columns,
        to: Columns,
    ) -> Kernel<'a> {
        (self.listed(graph, "finish", group, job_rows, (1 << 22) / group.threads))
            .define("HAS_VALUES", from.values.is_some())
            .bind("keys", from.keys)
            .bind("values", from.values)
            .bind("sorted_keys", to.keys)
            .bind("sorted_values", to.values)
    }

    /// Sorts each run of as many rows as `group` holds.
    pub fn sort_runs(&self, graph: &mut Builder, group: Group, from: Columns, to: Columns) -> Result<()> {
        let kernel = self.finisher(graph, group, group.rows(), from, to).define("SOURCE", "runs");
        kernel.over(from.keys).dispatch().map(drop)
    }

    /// Sorts runs into scratch, and merges them all at once.
    pub fn merge(&self, graph: &mut Builder, from: Columns, to: Columns) -> Result<()> {
        let runs = from.transient(graph, "runs")?;
        self.sort_runs(graph, self.shape.finish, from, runs)?;
        let kernel = graph.kernel("merge", Shader::bundled("sort/merge.wgsl")).over(from.keys);
        (self.comparison.bind(kernel).define("RUN_ROWS", self.shape.finish.rows()))
            .bind("keys", runs.keys)
            .bind("values", runs.values)
            .bind("sorted_keys", to.keys)
            .bind("sorted_values", to.values)
            .dispatch()
            .map(drop)
    }

    /// Sorts the `jobs`.
    pub fn finish(
        &self,
        graph: &mut Builder,
        group: Group,
        from: Columns,
        to: Columns,
        jobs: Rows<u32>,
        source: Source,
    ) -> Result<()> {
        let jobs = graph.view::<[u32; 2], _>(jobs, Layout::new(jobs.capacity() / 2))?;
        let kernel = self.finisher(graph, group, group.rows() / 2, from, to).bind("jobs", jobs);
        // The network needs jobs whose keys differ in at most 27 bits, as they do in a small share of the range.
        let by_network = source == Source::WholeBuckets
            && self.comparison.words == 1
            && self.capacity / group.rows() >= 64;
        let kernel = kernel.define("SOURCE", if source == Source::Input { "listed" } else { "either" });
        kernel.define("BY_NETWORK", by_network).dispatch().map(drop)
    }

    /// Sorts the `segments` of `input`, or with none all of it, into `output`.
    pub fn partition_and_finish(
        &self,
        graph: &mut Builder,
        mut input: Columns,
        output: Columns,
        mut segments: Option<Rows<u32>>,
    ) -> Result<()> {
        let (levels, radix_bits) = (self.levels(), self.shape.partition.radix_bits);
        let scratch = input.transient(graph, "scratch")?;
        // The last level moves rows to the output.
        let destination = |level: u32| if (levels - level) % 2 == 1 { output } else { scratch };
        // Rows between segments must stay as they are, so segmented keys come stored.
        if segments.is_none() && (graph.is_computed(input.keys)? || !is_in_one_piece(graph, input.keys)?) {
            // Counting and moving must see the same keys. The second level's destination is free until then.
            let spare = if levels % 2 == 1 { scratch } else { output };
            input.keys = graph.copy(input.keys, spare.keys)?;
        }
        // A job's sibling in the tree of digits makes the two too large for one, and the tree has `radix_bits` levels.
        let jobs_a_level = self.max_segments().saturating_mul(radix_bits + 1);
        let first_jobs = if segments.is_some() { jobs_a_level } else { 1 << radix_bits };
        let jobs = Self::job_list(graph, first_jobs + jobs_a_level * levels.saturating_sub(2))?;
        let source = if segments.is_some() { Source::SegmentBuckets } else { Source::WholeBuckets };
        for level in 0..levels {
            let to = destination(level);
            let next = graph.scope("level", |graph| self.level(graph, input, to, segments, jobs, level))?;
            (input, segments) = (Columns { keys: to.keys.without_count(), ..to }, Some(next));
        }
        if levels == 1 {
            return Ok(());
        }
        self.finish(graph, self.shape.finish, scratch, output, jobs, source)
    }

    /// Returns the next level's segments.
    fn level(
        &self,
        graph: &mut Builder,
        from: Columns,
        to: Columns,
        segments: Option<Rows<u32>>,
        jobs: Rows<u32>,
        level: u32,
    ) -> Result<Rows<u32>> {
        let (Shape { count, partition, finish, .. }, chunks) = (self.shape, self.max_chunks() + 1);
        let (is_first, moves_to_scratch) = (level == 0, (self.levels() - level).is_multiple_of(2));
        let radix_bits = self.digit_bits[level as usize];
        let (count, partition, radix) =
            (Group { radix_bits, ..count }, Group { radix_bits, ..partition }, 1 << radix_bits);
        // These share a buffer, so that a level stays within eight bindings.
        let both = graph.transient::<u32>("counts", chunks * (radix + self.comparison.words) + 1)?;
        let counts = graph.slice(both, ..chunks * radix)?;
        let layout = Layout::new(chunks).offset(4 * u64::from(counts.capacity()));
        let differences = match self.comparison.words {
            1 => graph.view::<u32, _>(both, layout)?.erase(),
            _ => graph.view::<u64, _>(both, layout)?.erase(),
        };
        let next = self.segment_list(graph)?;
        let job_rows = partition.rows() / 2;
        // Workgroups of a level with no work still take time to start.
        let max_groups = 2 * CHUNK_GOAL;

        let mut first_shift = Binding::from(self.first_shift());
        let kernel = self.listed(graph, "count", count, job_rows, max_groups);
        (self
            .bind_segments(kernel, from.keys, segments, &first_shift)
            .bind("counts", counts)
            .bind("differences", differences))
        .bind("next", next)
        .bind("jobs", is_first.then_some(jobs))
        .dispatch()?;

        // On fewer rows, a wasted level costs less than asking whether it would be.
        if segments.is_none() && self.capacity > MANY_ROWS && self.levels() > 2 {
            let chosen = graph.slice(both, both.capacity() - 1..)?;
            let kernel = self
                .listed(graph, "count", count, job_rows, max_groups)
                .label("recount")
                .define("RECOUNTS", true);
            (self.bind_segments(kernel, from.keys, segments, &first_shift).bind("chosen_shift", chosen))
                .bind("counts", counts)
                .bind("differences", differences)
                .dispatch()?;
            first_shift = chosen.first().into();
        }

        let is_scanned = self.capacity / partition.rows() > MAX_UNSCANNED_CHUNKS;
        if is_scanned {
            let columns = graph.view::<[u32; 4], _>(counts, Layout::new(counts.capacity() / 4))?;
            let kernel =
                graph.kernel("scan counts", Shader::bundled("sort/scan_counts.wgsl")).over(radix / 4);
            let kernel =
                partition.define(kernel).define("KEY_WORDS", self.comparison.words).bind("counts", columns);
            self.bind_segments(kernel, from.keys, segments, &first_shift).dispatch()?;
        }

        let kernel = self.listed(graph, "partition", partition, job_rows, max_groups);
        (self
            .bind_segments(kernel, from.keys, segments, &first_shift)
            .bind("counts", counts)
            .bind("differences", differences))
        .define("HAS_VALUES", from.values.is_some())
        .define("IS_STABLE", self.is_stable)
        .define("AHEAD", self.shape.loads_ahead)
        .define("IS_SCANNED", is_scanned)
        .bind("values", from.values)
        .bind("moved_keys", to.keys)
        .bind("moved_values", to.values)
        .bind("job_capacity", finish.rows())
        .bind("next_bits", self.digit_bits.get(level as usize + 1).copied().unwrap_or(0))
        .bind("moves_to_scratch", u32::from(moves_to_scratch))
        .bind("next", next)
        .bind("jobs", jobs)
        .dispatch()?;
        Ok(next)
    }
}
