//! Scans and reductions of raw items, with any operator.
//!
//! Each workgroup takes an unbroken span of tiles, so the grouping is fixed and floats repeat.

use gpu_core_exec::{Builder, Grid, Kernel, Result, Rows, Shader};

use crate::operator::Monoid;

/// Up to this many tiles, one workgroup is quicker than a second dispatch.
const LONE_TILES: u32 = 2;

/// More spans even out the last wave of workgroups, and this many totals still fit one tile.
const MAX_SPANS: u32 = 4096;

/// The workgroups that take tiles in turn. On an H100, 264 and 4096 were both 2% slower at 2^27 rows.
const MAX_INTERLEAVED: u32 = 1056;

/// A thread takes rows of up to this many words four at a time.
pub(crate) const MAX_RUN_WORDS: u32 = 4;

/// The shape of a tile of `scan/tile.wgsl`.
#[derive(Clone, Copy)]
pub(crate) struct Tile {
    pub threads: u32,
    /// The runs that a thread takes.
    pub items: u32,
    /// The neighbouring rows in a run: 1 or 4.
    pub run: u32,
}

impl Tile {
    /// For rows of `words`: about `thread_words` a thread, with room in workgroup memory for `tiles` at once.
    pub fn fitting(graph: &Builder, words: u32, threads: u32, thread_words: u32, tiles: u32) -> Self {
        let run = if words <= MAX_RUN_WORDS { 4 } else { 1 };
        let items = thread_words / (run * words);
        let item_bytes = 4 * if words == 3 { 4 } else { words };
        let room = (graph.capabilities().limits.max_compute_workgroup_storage_size - 64) / item_bytes;
        // The workgroup scan takes up to 9/8 of an item for each thread.
        let for_scan = |threads: u32| {
            graph
                .capabilities()
                .subgroup_sizes
                .as_ref()
                .map_or(threads * 9 / 8, |sizes| threads / sizes.start())
        };
        let mut threads = graph.capabilities().widest_workgroup(threads);
        while tiles * threads + for_scan(threads) > room {
            threads /= 2;
        }
        let items = items.min((room - for_scan(threads)) / (tiles * threads)).max(1);
        Self { threads, items: (items - 1) | 1, run }
    }

    pub fn rows(self) -> u32 {
        self.threads * self.items * self.run
    }

    pub fn define(self, kernel: Kernel<'_>) -> Kernel<'_> {
        kernel.define("THREADS", self.threads).define("ITEMS", self.items).define("RUN", self.run)
    }
}

/// Rows to combine: values, or with `is_segmented` values that each end in a flag word.
#[derive(Clone, Copy)]
pub(crate) struct Items<'a> {
    pub rows: Rows,
    pub monoid: &'a Monoid,
    pub is_segmented: bool,
    /// Only the total is wanted, and the operator commutes.
    pub is_unordered: bool,
}

impl Items<'_> {
    fn tile(&self, graph: &Builder) -> Tile {
        // 1024 × 12 was the best of ten shapes for a sum of 2^27 rows on an H100.
        let (threads, thread_words) = if self.is_unordered { (1024, 12) } else { (256, 28) };
        let words = self.rows.format().words();
        Tile::fitting(graph, words, threads, thread_words, 1)
    }

    fn grid(&self, graph: &Builder, is_alone: bool, output: Option<Rows>) -> Result<Grid> {
        let tile_rows = self.tile(graph).rows();
        let is_alone = is_alone || self.rows.capacity() <= LONE_TILES * tile_rows;
        let most = if self.is_unordered { MAX_INTERLEAVED } else { MAX_SPANS };
        let max_groups = if is_alone { 1 } else { most };
        graph.grid(self.rows, tile_rows, max_groups, &[self.rows, output.unwrap_or(self.rows)])
    }

    fn kernel<'a>(&self, graph: &'a mut Builder, label: &'a str, file: &str, grid: &Grid) -> Kernel<'a> {
        let tile = self.tile(graph);
        let kernel = graph.kernel(label, Shader::bundled(file)).grid(grid).define("IS_ALONE", is_alone(grid));
        tile.define(self.monoid.bind(kernel, self.is_segmented)).bind("items", self.rows)
    }

    fn reduce_spans(&self, graph: &mut Builder, grid: &Grid, totals: Rows) -> Result<()> {
        let kernel = self
            .kernel(graph, "reduce", "reduce/spans.wgsl", grid)
            .bind("totals", totals)
            .define("INTERLEAVED", self.is_unordered);
        kernel.define("COMMUTES", self.monoid.commutes && !self.is_segmented).dispatch().map(drop)
    }

    /// The total of each workgroup's span.
    fn span_totals(&self, graph: &mut Builder, grid: &Grid) -> Result<Self> {
        let rows = graph.transient_like("span totals", self.rows, grid.groups())?;
        self.reduce_spans(graph, grid, rows)?;
        Ok(Self { rows, ..*self })
    }

    /// Writes the total to the one row of `output`.
    pub fn reduce(mut self, graph: &mut Builder, output: Rows) -> Result<()> {
        let mut grid = self.grid(graph, false, None)?;
        if !is_alone(&grid) {
            self = self.span_totals(graph, &grid)?;
            grid = self.grid(graph, true, None)?;
        }
        self.reduce_spans(graph, &grid, output)
    }

    /// Writes the prefixes to `output`, which may be the values, and the last segment's total to `total`.
    pub fn scan(self, graph: &mut Builder, is_inclusive: bool, output: Rows, total: Rows) -> Result<()> {
        let grid = self.grid(graph, false, Some(output))?;
        let (name, operand) = if is_alone(&grid) {
            ("total", total)
        } else {
            let totals = self.span_totals(graph, &grid)?;
            let ends = graph.transient_like("span ends", total, grid.groups())?;
            totals.scan_spans(graph, &totals.grid(graph, true, Some(ends))?, true, ends, ("total", total))?;
            ("span_ends", ends)
        };
        self.scan_spans(graph, &grid, is_inclusive, output, (name, operand))
    }

    fn scan_spans(
        &self,
        graph: &mut Builder,
        grid: &Grid,
        is_inclusive: bool,
        output: Rows,
        (name, operand): (&str, Rows),
    ) -> Result<()> {
        let kernel = self.kernel(graph, "scan", "scan/spans.wgsl", grid).define("INCLUSIVE", is_inclusive);
        kernel.bind("output", output).bind(name, operand).in_place().dispatch().map(drop)
    }

    /// Whether [`Self::scan`] would load each row in two kernels.
    pub fn is_read_twice(&self, graph: &Builder, output: Rows) -> Result<bool> {
        Ok(!is_alone(&self.grid(graph, false, Some(output))?))
    }
}

/// With one workgroup for each piece, a carry joins them.
fn is_alone(grid: &Grid) -> bool {
    grid.groups() as usize == grid.pieces()
}
