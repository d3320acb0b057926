//! The levels of partitions, and the lists between them.

use gpu_core_exec::{Binding, Builder, Kernel, Layout, Result, Rows, Shader};

use super::{
    passes::{Columns, Passes, is_in_one_piece},
    shape::{Group, Shape},
};

/// Up to this many chunks, each workgroup adds up the counts itself, which saves a dispatch.
/// The second figure is for later levels, where a segment seldom has them all.
const MAX_UNSCANNED_CHUNKS: [u32; 2] = [64, 192];

/// Chunks grow once there would be more than this many: the best of 128 to 1024 for 2^24 pairs on an H100.
const CHUNK_GOAL: u32 = 512;

/// A chunk has at most this many tiles: see `chunk_rows` in `sort/lists.wgsl`.
const MAX_CHUNK_TILES: u32 = 8;

/// The buckets that are left to single workgroups.
#[derive(Clone, Copy)]
struct Jobs {
    all: Rows<u32>,
    /// Those that `sort/finish_spread.wgsl` passes on.
    hard: Option<Rows<u32>>,
}

impl Passes {
    /// The levels that the worst keys need. Those that the real keys do not need find no work.
    pub fn levels(&self) -> u32 {
        self.digit_bits.len() as u32
    }

    pub fn first_shift(&self) -> u32 {
        self.comparison.bits.saturating_sub(self.digit_bits[0])
    }

    /// Small buckets join into jobs of up to this many rows.
    fn joined_rows(&self) -> u32 {
        self.shape.finish.rows().min(if self.tries_spread { self.shape.spread.rows() } else { u32::MAX })
    }

    /// A segment is larger than a job.
    fn max_segments(&self) -> u32 {
        (self.capacity / self.shape.finish.rows()).max(1)
    }

    /// Jobs are leaves of the binary trees of the digits, whose inner nodes are too large to be jobs.
    /// The last level leaves none. Joining any buckets that fit makes no more, but for a few in the first level.
    fn max_jobs(&self, roots: u32) -> u32 {
        let depth = self.digit_bits.iter().rev().skip(1).sum();
        let widths = (0..depth).map(|bit| roots.saturating_mul(2u32.saturating_pow(bit)));
        widths
            .map(|width| width.min(self.capacity / self.joined_rows()))
            .fold(roots + (1 << self.digit_bits[0]), u32::saturating_add)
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

    /// Sorts the `segments` of `input`, or with none all of it, into `output`.
    pub fn partition_and_finish(
        &self,
        graph: &mut Builder,
        mut input: Columns,
        output: Columns,
        mut segments: Option<Rows<u32>>,
    ) -> Result<()> {
        let levels = self.levels();
        let scratch = input.transient(graph, "scratch")?;
        // The last level moves rows to the output.
        let destination = |level: u32| if (levels - level) % 2 == 1 { output } else { scratch };
        // Rows between segments must stay as they are, so segmented keys come stored.
        if segments.is_none() && (graph.is_computed(input.keys)? || !is_in_one_piece(graph, input.keys)?) {
            // Counting and moving must see the same keys. The second level's destination is free until then.
            let spare = if levels % 2 == 1 { scratch } else { output };
            input.keys = graph.copy(input.keys, spare.keys)?;
        }
        let most_jobs = self.max_jobs(if segments.is_some() { self.max_segments() } else { 1 });
        let all = Self::job_list(graph, most_jobs)?;
        let jobs =
            Jobs { all, hard: self.tries_spread.then(|| Self::job_list(graph, most_jobs)).transpose()? };
        for level in 0..levels {
            let to = destination(level);
            let next = graph.scope("level", |graph| self.level(graph, input, to, segments, jobs, level))?;
            (input, segments) = (Columns { keys: to.keys.without_count(), ..to }, Some(next));
        }
        if levels == 1 { Ok(()) } else { self.finish_buckets(graph, [scratch, output], jobs) }
    }

    /// Sorts the buckets into the output, from there or from scratch.
    fn finish_buckets(&self, graph: &mut Builder, columns: [Columns; 2], jobs: Jobs) -> Result<()> {
        let Shape { spread, finish, .. } = self.shape;
        if let Some(hard) = jobs.hard {
            (self.job_sorter(graph, "finish_spread", spread, columns, jobs.all)?)
                .define("BIN_BITS", spread.rows().ilog2())
                .define("IS_STABLE", self.is_stable)
                .bind("hard_jobs", hard)
                .dispatch()?;
        }
        let kernel = self.job_sorter(graph, "finish", finish, columns, jobs.hard.unwrap_or(jobs.all))?;
        let kernel = if jobs.hard.is_some() { kernel.max_groups(CHUNK_GOAL) } else { kernel };
        kernel.define("SOURCE", "either").dispatch().map(drop)
    }

    /// Returns the next level's segments.
    fn level(
        &self,
        graph: &mut Builder,
        from: Columns,
        to: Columns,
        segments: Option<Rows<u32>>,
        jobs: Jobs,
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
        // Workgroups with no work still take time to start, and deep levels seldom have any.
        let max_groups = (2 * CHUNK_GOAL) >> level.saturating_sub(1).min(2);

        let finds_digit = segments.is_none() && self.levels() > 2;
        let mut first_shift = Binding::from(self.first_shift());
        for &role in if finds_digit { &["guess", "check"][..] } else { &["count"] } {
            let chosen = match role {
                "guess" => Some(graph.transient::<u32>("guess", 1)?),
                "check" => Some(graph.slice(both, both.capacity() - 1..)?),
                _ => None,
            };
            let kernel = self.listed(graph, "count", count, job_rows, max_groups).define("ROLE", role);
            let kernel =
                if role == "check" { kernel.label("recount").max_groups(max_groups / 4) } else { kernel };
            (self.bind_segments(kernel, from.keys, segments, &first_shift).bind("chosen_shift", chosen))
                .bind("counts", counts)
                .bind("differences", differences)
                .bind("next", next)
                .bind("jobs", is_first.then_some(jobs.all))
                .bind("hard_jobs", jobs.hard.filter(|_| is_first))
                .dispatch()?;
            first_shift = chosen.map_or(first_shift, |chosen| chosen.first().into());
        }

        let is_scanned = self.capacity / partition.rows() > MAX_UNSCANNED_CHUNKS[usize::from(!is_first)];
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
        .define("JOINS_ANY", self.tries_spread)
        .define("IS_SCANNED", is_scanned)
        .bind("values", from.values)
        .bind("moved_keys", to.keys)
        .bind("moved_values", to.values)
        .bind("job_capacity", finish.rows())
        .bind("joined_rows", self.joined_rows())
        .bind("next_bits", self.digit_bits.get(level as usize + 1).copied().unwrap_or(0))
        .bind("moves_to_scratch", u32::from(moves_to_scratch))
        .bind("reads_output", u32::from(moves_to_scratch && !is_first))
        .bind("next", next)
        .bind("jobs", jobs.all)
        .dispatch()?;
        Ok(next)
    }
}
