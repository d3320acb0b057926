//! Turning each row into several.

use gpu_core_exec::{Builder, Contributor, Len, Result, Rows};

use super::{derived_len, function, shader};
use crate::{List, Operator, Scan};

/// The entries that share a mark: see `aggregate/expand.wgsl`.
const SPACING: u32 = 32;

/// Up to this many lazy entries, searching all rows is quicker than a dispatch that leaves marks.
const UNMARKED_ENTRIES: u32 = 1 << 14;

/// For each row in order, `count` entries `[row, 0]`, `[row, 1]` and so on, as when a splat becomes its tiles.
///
/// The cost follows the rows and the entries, however uneven the counts. `required` saturates.
/// One word for each row must fit a storage binding.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "tiles");
/// let counts = graph.upload("counts", &[2u32, 0, 1])?;
/// let entries = graph.add(Expand::new(counts, 100))?.entries;
/// let entries = graph.export(entries.rows)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(entries)?, [[0, 0], [0, 1], [2, 0]]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct Expand {
    counts: Rows<u32>,
    capacity: u32,
    output: Option<Rows<[u32; 2]>>,
    is_lazy: bool,
}

/// The outputs of [`Expand`].
#[derive(Clone, Copy, Debug)]
pub struct Expanded {
    /// Each entry's row, and its number within that row.
    pub entries: List<[u32; 2]>,
    /// The first column of the entries.
    pub rows: Rows<u32>,
    /// The second column of the entries.
    pub ranks: Rows<u32>,
    /// For each row, the entries due before it, saturating.
    pub offsets: Rows<u32>,
}

impl Expand {
    /// Makes room for `capacity` entries.
    pub fn new(counts: Rows<u32>, capacity: u32) -> Self {
        Self { counts, capacity, output: None, is_lazy: false }
    }

    /// Leaves the entries [lazy](gpu_core_exec::Map::lazy), for one kernel to find as it needs them.
    /// It replaces any [`Self::output`].
    pub fn lazy(self) -> Self {
        Self { output: None, is_lazy: true, ..self }
    }

    /// Stores the entries in `output`, whose capacity becomes the list's.
    pub fn output(self, output: Rows<[u32; 2]>) -> Self {
        Self { capacity: output.capacity(), output: Some(output), is_lazy: false, ..self }
    }
}

impl Contributor for Expand {
    type Output = Expanded;

    fn name(&self) -> &str {
        "expand"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Expanded> {
        graph.check_disjoint(&[self.counts.erase()], self.output.map(Rows::erase).as_slice())?;
        let scanned = graph.add(Scan::new(self.counts, Operator::saturating_sum()))?;
        let (offsets, len) = (scanned.rows, Len::counted(scanned.total, self.capacity));
        let entries = if self.is_lazy {
            lazy_entries(graph, offsets, len)?
        } else {
            let entries = graph.output("entries", self.output, self.capacity)?;
            // On an H100, 256 threads were 2% slower for 2^26 entries, and 1024 no quicker.
            let threads = graph.capabilities().widest_workgroup(512);
            let kernel = graph.kernel("entries", shader("expand_tiles")).over(len).define("THREADS", threads);
            kernel.bind("offsets", offsets).bind("entries", entries).dispatch()?;
            entries
        };
        let entries = List::new(graph, entries, scanned.total, None)?;
        Ok(Expanded {
            entries,
            rows: graph.field(entries.rows, 0)?,
            ranks: graph.field(entries.rows, 4)?,
            offsets,
        })
    }
}

fn lazy_entries(graph: &mut Builder, offsets: Rows<u32>, len: Len) -> Result<Rows<[u32; 2]>> {
    let mut marks = None;
    if len.capacity() > UNMARKED_ENTRIES {
        let len = derived_len(graph, len, SPACING, 2)?;
        let map = function(graph, "expand", "mark");
        marks = Some(map.bind("offsets", offsets).over(len).store()?.without_count());
    }
    let map = function(graph, "expand", if marks.is_some() { "marked_entry" } else { "lone_entry" });
    let entries = map.bind("offsets", offsets).bind("marks", marks).over(len).lazy()?;
    graph.cast(entries)
}
