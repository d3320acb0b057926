//! One pass over the rows, into the accumulators of some groups.

use gpu_primitives::{Binding, Builder, Format, Kernel, Len, Result, Rows, Shader};

use super::statistic::{EXACT_SUM, Request};

/// Atomics on fewer accumulators than this queue up in the cache, so the workgroups share out copies of them.
const SPREAD_GROUPS: u32 = 1 << 17;

/// The threads of a workgroup, and the workgroups: as many as an H100 runs at once. Twice as many are 7% slower.
const LARGE_GRID: (u32, u32) = (1024, 132);
const SMALL_GRID: (u32, u32) = (256, 396);

/// The slots for rows that do not fit a window.
const STRAY_SLOTS: u32 = 32;

/// What a slot needs besides its accumulators if groups compete for it.
const CLAIM_WORDS: u32 = 2;

/// Up to this many passes that each hold their groups in workgroup memory beat one that does not, from
/// [`MANY_ROWS`] on. On an H100, 2^24 exact sums take 0.09 ms for each such pass, and 0.38 ms otherwise.
const MAX_RESIDENT_PASSES: u32 = 4;

/// From here on, further passes and a sample repay their dispatches. Tests lower it with `group.many_rows`.
const MANY_ROWS: u32 = 1 << 20;

/// See `table/group_totals.wgsl`.
const HEADER_WORDS: u32 = 32;

/// What says where each row goes.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub keys: Rows<u32>,
    pub mask: Option<Rows<u32>>,
    pub len: Len,
}

/// Where the accumulators of some requests lie in a group's words.
#[derive(Default)]
pub(super) struct Record {
    /// As the shader reads them.
    accumulators: Vec<String>,
    pub columns: Vec<Rows>,
    /// For each request.
    pub first_words: Vec<u32>,
    /// The number of each request that has an exact sum, and its values.
    exact_sums: Vec<(u32, Rows)>,
    words: u32,
    window_words: u32,
}

/// How a workgroup uses its memory: see `table/group_accumulate.wgsl`.
struct Slots {
    mode: &'static str,
    whole: u32,
    windows: u32,
}

impl Record {
    pub fn new(requests: &[Request]) -> Self {
        let mut record = Self::default();
        for (statistic, request) in (0..).zip(requests) {
            let column = request.values.map_or(0, |_| record.columns.len());
            record.columns.extend(request.values);
            record.first_words.push(record.words);
            if request.accumulators.contains(&EXACT_SUM) {
                record.exact_sums.extend(request.values.map(|values| (statistic, values)));
            }
            for accumulator in request.accumulators {
                let (kind, of, first, narrow) =
                    (accumulator.kind, request.wgsl_type, record.words, record.window_words);
                record.accumulators.push(format!("{kind}:{of}:{column}:{statistic}:{first}:{narrow}"));
                record.words += accumulator.words;
                record.window_words += accumulator.window_words;
            }
        }
        record
    }

    /// The most of `groups` that one pass should take.
    pub fn groups_in_a_pass(&self, graph: &Builder, groups: u32, len: Len) -> u32 {
        let passes = groups.div_ceil(slots_in(graph, self.words, 0).max(self.windows(graph, 0)));
        let is_resident = passes <= MAX_RESIDENT_PASSES && is_many(graph, len);
        self.room(graph).min(if is_resident { groups.div_ceil(passes) } else { groups })
    }

    pub fn plane_words(&self, totals: Rows<u32>) -> u32 {
        (totals.capacity() - HEADER_WORDS) / self.words
    }

    /// The accumulators of `groups` groups, from `first_key` on.
    pub fn accumulate(
        &self,
        graph: &mut Builder,
        columns: Columns,
        first_key: u32,
        groups: u32,
    ) -> Result<Rows<u32>> {
        let Columns { keys, mask, len } = columns;
        let slots = self.slots(graph, groups);
        let (threads, max_groups) =
            if graph.capabilities().max_threads() >= 1024 { LARGE_GRID } else { SMALL_GRID };
        let spread = SPREAD_GROUPS.min(self.room(graph)).min(len.capacity() / 64);
        let copies = if slots.mode == "cached" { (spread / groups).max(1) } else { 1 };

        let totals = graph.transient("totals", HEADER_WORDS + copies * groups * self.words)?;
        graph.fill(totals, 0)?;
        if slots.mode != "direct" && is_many(graph, len) {
            for &(statistic, values) in &self.exact_sums {
                let bits = graph.field_of(values, 0, Format::opaque(4))?;
                (graph.kernel("sample", Shader::bundled("table/group_sample.wgsl")).over(len))
                    .bind("values", bits)
                    .bind("mask", Binding::or(mask, 1u32))
                    .bind("statistic", statistic)
                    .bind("totals", totals)
                    .dispatch()?;
            }
        }
        let values = (!self.columns.is_empty()).then(|| graph.zip(&self.columns)).transpose()?;
        self.kernel(graph, slots.mode, totals, groups)
            .define("SLOTS", slots.whole)
            .define("WINDOWS", slots.windows.max(1))
            .define("THREADS", threads)
            .bind("keys", keys)
            .bind("mask", Binding::or(mask, 1u32))
            .bind("values", values)
            .bind("first_key", first_key)
            .bind("copy_bits", (slots.whole / groups).clamp(1, 32).ilog2())
            .over(len)
            .max_groups(max_groups)
            .dispatch()?;
        if copies > 1 {
            self.kernel(graph, "fold", totals, groups).over((copies - 1) * groups).dispatch()?;
        }
        Ok(totals)
    }

    fn slots(&self, graph: &Builder, groups: u32) -> Slots {
        let (whole, windows) = (slots_in(graph, self.words, 0), self.windows(graph, 0));
        if groups <= whole {
            Slots { mode: "direct", whole, windows: 0 }
        } else if groups <= windows {
            Slots { mode: "windowed", whole: STRAY_SLOTS, windows }
        } else {
            Slots { mode: "cached", whole: STRAY_SLOTS, windows: self.windows(graph, CLAIM_WORDS) }
        }
    }

    /// The windows that fit in workgroup memory with `more_words` each, beside the strays' slots and two counters.
    fn windows(&self, graph: &Builder, more_words: u32) -> u32 {
        slots_in(graph, self.window_words + more_words, STRAY_SLOTS * (self.words + CLAIM_WORDS) + 8)
    }

    /// The groups that fit one binding.
    fn room(&self, graph: &Builder) -> u32 {
        ((graph.capabilities().max_binding_bytes() / 4) as u32 - HEADER_WORDS) / self.words
    }

    fn kernel<'a>(
        &self,
        graph: &'a mut Builder,
        mode: &'a str,
        totals: Rows<u32>,
        groups: u32,
    ) -> Kernel<'a> {
        graph
            .kernel(mode, Shader::bundled("table/group_accumulate.wgsl"))
            .define("MODE", mode)
            .define("ACCUMULATORS", &*self.accumulators.join(","))
            .define("WORDS", self.words)
            .define("WINDOW_WORDS", self.window_words)
            .define("COLUMNS", self.columns.len().max(1) as u32)
            .bind("groups", groups)
            .bind("plane_words", self.plane_words(totals))
            .bind("totals", totals)
    }
}

fn is_many(graph: &Builder, len: Len) -> bool {
    len.capacity() >= graph.context().tuning("group.many_rows", MANY_ROWS)
}

/// How many slots of `words` each fit in workgroup memory, beside `taken` words.
fn slots_in(graph: &Builder, words: u32, taken: u32) -> u32 {
    let memory_words = (graph.capabilities().limits.max_compute_workgroup_storage_size / 4).min(12 << 10);
    // Whole multiples of 32 keep the copies of a group in different banks.
    (memory_words.saturating_sub(taken) / words / 32 * 32).max(32)
}
