//! The levels of partitions, and the lists between them.

use gpu_core_exec::{Binding, Builder, Kernel, Layout, Result, Rows};

use super::{
    passes::{Columns, Passes, is_in_one_piece},
    shape::{Group, Shape},
};

/// The chunks whose counts are also kept as one total: see `sort/counts.wgsl`.
const BLOCK_CHUNKS: u32 = 32;

/// Chunks grow once there would be more than this many: the best of 128 to 1024 for 2^24 pairs on an H100.
const CHUNK_GOAL: u32 = 512;

/// A chunk has at most this many tiles: see `chunk_rows` in `sort/lists.wgsl`.
const MAX_CHUNK_TILES: u32 = 8;

/// Few jobs are hard, and workgroups that find none still take time to start.
const HARD_JOB_GROUPS: u32 = 256;

/// The buckets that are left to single workgroups.
#[derive(Clone, Copy)]
struct Jobs {
    all: Rows<u32>,
    /// Those that `sort/finish_spread.wgsl` passes on.
    hard: Option<Rows<u32>>,
}

/// The segments that a level partitions.
enum Source {
    /// All the keys, by the digit at this bit.
    Whole {
        shift: Binding,
    },
    Listed(Rows<u32>),
}

/// What counting leaves for a partition. It is one buffer, so that a level stays within eight bindings.
#[derive(Clone, Copy)]
struct Counts {
    /// Each chunk's counts, and then the block totals of each level.
    digits: Rows<u32>,
    differences: Rows,
    extents: Rows,
    /// The first digit's place, and the least key's digit.
    checked: Rows<u32>,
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
        self.shape.finish.rows().min(self.spread.map_or(u32::MAX, Group::rows))
    }

    /// A segment is larger than a job.
    fn max_segments(&self) -> u32 {
        (self.capacity / self.shape.finish.rows()).max(1)
    }

    /// The most jobs from `roots` segments. The last level leaves none.
    fn max_jobs(&self, roots: u32) -> u32 {
        let full_jobs = self.capacity / self.joined_rows();
        if self.spread.is_some() {
            // Any buckets that fit are joined, so two neighbours overfill a job, but for a few in the first level.
            return (self.levels() - 1) * (2 * full_jobs + self.max_segments()) + (1 << self.digit_bits[0]);
        }
        // Jobs are leaves of the binary trees of the digits, whose inner nodes are too large to be jobs.
        let depth = self.digit_bits.iter().rev().skip(1).sum();
        let widths = (0..depth).map(|bit| roots.saturating_mul(2u32.saturating_pow(bit)));
        widths.map(|width| width.min(full_jobs)).fold(roots, u32::saturating_add)
    }

    fn max_chunks(&self) -> u32 {
        let tiles = self.capacity / self.shape.partition.rows();
        self.max_segments() + tiles.min((2 * CHUNK_GOAL).max(tiles / MAX_CHUNK_TILES))
    }

    /// The word at which a level's block totals start, and those of the level before it end.
    fn blocks_start(&self, level: u32) -> u32 {
        (self.max_chunks() + level * self.max_chunks().div_ceil(BLOCK_CHUNKS))
            << self.shape.partition.radix_bits
    }

    fn counts(&self, graph: &mut Builder) -> Result<Counts> {
        let (chunks, digits) = (self.max_chunks(), self.blocks_start(self.levels()));
        let all = graph.transient::<u32>("counts", digits + 3 * chunks * self.comparison.words + 2)?;
        let layout = Layout::new(3 * chunks).offset(4 * u64::from(digits));
        let keys = match self.comparison.words {
            1 => graph.view::<u32, _>(all, layout)?.erase(),
            _ => graph.view::<u64, _>(all, layout)?.erase(),
        };
        Ok(Counts {
            digits: graph.slice(all, ..digits)?,
            differences: graph.slice(keys, ..chunks)?,
            extents: graph.slice(keys, chunks..)?,
            checked: graph.slice(all, all.capacity() - 2..)?,
        })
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

    /// And what `segment_reader` and `sort/counts.wgsl` do.
    fn bind_level<'a>(&self, kernel: Kernel<'a>, keys: Rows, source: &Source, counts: Counts) -> Kernel<'a> {
        let kernel = (self.bind_chunks(kernel, keys).define("BLOCK_CHUNKS", BLOCK_CHUNKS))
            .bind("differences", counts.differences);
        match source {
            Source::Listed(segments) => kernel.define("IS_WHOLE", false).bind("segments", *segments),
            Source::Whole { shift } => kernel.define("IS_WHOLE", true).bind("first_shift", shift.clone()),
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
        let jobs = Jobs { all, hard: self.spread.map(|_| Self::job_list(graph, most_jobs)).transpose()? };
        let counts = self.counts(graph)?;
        if segments.is_some() {
            let blocks = graph.slice(counts.digits, self.blocks_start(0)..)?;
            graph.fill(blocks, 0)?;
        }
        for level in 0..levels {
            let to = destination(level);
            let next = graph
                .scope("level", |graph| self.level(graph, [input, to], segments, jobs, counts, level))?;
            (input, segments) = (Columns { keys: to.keys.without_count(), ..to }, Some(next));
        }
        if levels == 1 { Ok(()) } else { self.finish_buckets(graph, [scratch, output], jobs) }
    }

    /// Sorts the buckets into the output, from there or from scratch.
    fn finish_buckets(&self, graph: &mut Builder, columns: [Columns; 2], jobs: Jobs) -> Result<()> {
        if let Some((spread, hard)) = self.spread.zip(jobs.hard) {
            (self.job_sorter(graph, "finish_spread", spread, columns, jobs.all)?)
                .define("BIN_BITS", spread.rows().ilog2())
                .define("IS_STABLE", self.is_stable)
                .bind("hard_jobs", hard)
                .dispatch()?;
        }
        let kernel =
            self.job_sorter(graph, "finish", self.shape.finish, columns, jobs.hard.unwrap_or(jobs.all))?;
        let kernel = if jobs.hard.is_some() { kernel.max_groups(HARD_JOB_GROUPS) } else { kernel };
        kernel.define("SOURCE", "either").dispatch().map(drop)
    }

    /// Returns the next level's segments.
    fn level(
        &self,
        graph: &mut Builder,
        [from, to]: [Columns; 2],
        segments: Option<Rows<u32>>,
        jobs: Jobs,
        counts: Counts,
        level: u32,
    ) -> Result<Rows<u32>> {
        let Shape { count, partition, finish, .. } = self.shape;
        let (is_first, moves_to_scratch) = (level == 0, (self.levels() - level).is_multiple_of(2));
        let radix_bits = self.digit_bits[level as usize];
        let (count, partition) = (Group { radix_bits, ..count }, Group { radix_bits, ..partition });
        let next = self.segment_list(graph)?;
        let job_rows = partition.rows() / 2;
        // Workgroups with no work still take time to start, and deep levels seldom have any.
        let max_groups = (2 * CHUNK_GOAL) >> level.saturating_sub(1).min(2);

        let by_chunk = graph.slice(counts.digits, ..self.blocks_start(0))?;
        let blocks = graph.slice(counts.digits, self.blocks_start(level)..)?;
        let mut source = segments.map_or(Source::Whole { shift: self.first_shift().into() }, Source::Listed);
        for &role in if segments.is_none() { &["guess", "check"][..] } else { &["count"] } {
            let chosen = match role {
                "guess" => Some(graph.transient::<u32>("guess", 2)?),
                "check" => Some(counts.checked),
                _ => None,
            };
            let kernel = self.listed(graph, "count", count, job_rows, max_groups).define("ROLE", role);
            let kernel =
                if role == "check" { kernel.label("recount").max_groups(max_groups / 4) } else { kernel };
            (self
                .bind_level(kernel, from.keys, &source, counts)
                .bind("chosen", chosen)
                .bind("extents", chosen.map(|_| counts.extents)))
            .bind("counts", by_chunk)
            .bind("blocks", blocks)
            .bind("next", next)
            .bind("jobs", is_first.then_some(jobs.all))
            .bind("hard_jobs", jobs.hard.filter(|_| is_first))
            .dispatch()?;
            source = chosen.map_or(source, |chosen| Source::Whole { shift: chosen.first().into() });
        }

        let first_digit = match segments {
            Some(_) => Binding::from(0u32),
            None => graph.slice(counts.checked, 1..)?.first().into(),
        };
        let kernel = self.listed(graph, "partition", partition, job_rows, self.shape.partition_groups);
        self.bind_level(kernel, from.keys, &source, counts)
            .bind("counts", counts.digits)
            .bind("first_digit", first_digit)
            .bind("first_block", self.blocks_start(level) >> radix_bits)
            .define("HAS_VALUES", from.values.is_some())
            .define("IS_STABLE", self.is_stable)
            .define("AHEAD", self.shape.loads_ahead)
            .define("JOINS_ANY", self.spread.is_some())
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
