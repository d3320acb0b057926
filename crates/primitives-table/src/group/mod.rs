//! Statistics of rows that share a key.

mod statistic;

use gpu_primitives::{Binding, Builder, Contributor, Format, Kernel, Len, Result, Rows, Shader};
use statistic::Request;
pub use statistic::{Statistic, Statistics};

/// Atomics on fewer accumulators than this queue up in the cache, so the workgroups share out copies of them.
const SPREAD_GROUPS: u32 = 1 << 17;

/// The threads of a kernel whose workgroups each hold all groups. On an H200, twice as many are 9% slower.
const RESIDENT_THREADS: u32 = 264 * 1024;

/// The slots in which a tile's hot groups meet: one for each thread.
const CACHE_SLOTS: u32 = 256;

/// Up to this many passes that each hold their groups in workgroup memory beat one that does not, from
/// [`MANY_ROWS`] on. On an H100, 2^24 exact sums take 0.09 ms for each such pass, and 0.5 ms otherwise.
const MAX_RESIDENT_PASSES: u32 = 4;
const MANY_ROWS: u32 = 1 << 20;

/// [`Statistic`]s for each of `groups` groups, from a key between 0 and `groups` in each row.
///
/// Rows with a larger key are ignored. All statistics share each pass over the rows, which may be of any
/// total size. There are several passes if that lets the groups stay in workgroup memory, or if their
/// accumulators pass one storage binding.
/// For keys that are not dense, look them up in a [`HashIndex`](crate::HashIndex) first.
///
/// ```
/// # use gpu_primitives_table::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "sales");
/// let shop = graph.upload("shop", &[1u32, 0, 1, 1])?;
/// let price = graph.upload("price", &[2.0f32, 5.0, f32::NAN, 4.0])?;
/// let wanted = (Statistic::count(), Statistic::mean(price));
/// let (count, mean) = graph.add(GroupAggregation::new(shop, 2, wanted))?;
/// let (count, mean) = (graph.export(count)?, graph.export(mean)?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(count)?, [1, 3]);
/// assert_eq!(plan.read(mean)?, [5.0, 3.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct GroupAggregation<S> {
    keys: Rows<u32>,
    groups: u32,
    statistics: S,
    mask: Option<Rows<u32>>,
}

impl<S: Statistics> GroupAggregation<S> {
    /// One statistic or a tuple of them, over at least one group.
    pub fn new(keys: Rows<u32>, groups: u32, statistics: S) -> Self {
        Self { keys, groups, statistics, mask: None }
    }

    /// Only the rows where `mask` is true take part.
    pub fn mask(self, mask: Rows<u32>) -> Self {
        Self { mask: Some(mask), ..self }
    }
}

impl<S: Statistics> Contributor for GroupAggregation<S> {
    type Output = S::Output;

    fn name(&self) -> &str {
        "group aggregation"
    }

    fn contribute(self, graph: &mut Builder) -> Result<S::Output> {
        let mut columns = aggregate(graph, self.keys, self.mask, self.groups, &self.statistics.requests())?;
        columns.reverse();
        S::outputs(graph, &mut columns)
    }
}

/// Where the accumulators of some requests lie in a group's words.
#[derive(Default)]
struct Record {
    /// As the shader reads them.
    accumulators: Vec<String>,
    columns: Vec<Rows>,
    /// For each request.
    first_words: Vec<u32>,
    words: u32,
}

impl Record {
    fn new(requests: &[Request]) -> Self {
        let mut record = Self::default();
        for request in requests {
            let column = request.values.map_or(0, |_| record.columns.len());
            record.columns.extend(request.values);
            record.first_words.push(record.words);
            for (kind, words) in request.accumulators {
                record.accumulators.push(format!("{kind}:{}:{column}:{}", request.wgsl_type, record.words));
                record.words += words;
            }
        }
        record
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
            .define("COLUMNS", self.columns.len().max(1) as u32)
            .bind("groups", groups)
            .bind("plane_words", totals.capacity() / self.words)
            .bind("totals", totals)
    }
}

fn aggregate(
    graph: &mut Builder,
    mut keys: Rows<u32>,
    mut mask: Option<Rows<u32>>,
    groups: u32,
    requests: &[Request],
) -> Result<Vec<Rows>> {
    if groups == 0 {
        return Err(graph.invalid("groups", "is 0; give at least one group"));
    }
    let record = Record::new(requests);
    let named = [("keys", keys.erase())].into_iter().chain(mask.map(|mask| ("mask", mask.erase())));
    let named: Vec<_> = named.chain(record.columns.iter().map(|&column| ("values", column))).collect();
    let len = graph.common_len(named.iter().map(|(name, rows)| (*name, rows.len())))?.unwrap_or(keys.len());
    let outputs = requests.iter().map(|request| match request.output {
        Some(output) => graph.slice(output.without_count(), ..groups),
        None => graph.transient_of("statistic", request.format, groups),
    });
    let outputs = outputs.collect::<Result<Vec<_>>>()?;
    graph.check_disjoint(&named.iter().map(|(_, rows)| *rows).collect::<Vec<_>>(), &outputs)?;

    let mut most_groups = (graph.capabilities().max_binding_bytes() / 4) as u32 / record.words;
    let passes = groups.div_ceil(resident_slots(graph, record.words));
    if passes <= MAX_RESIDENT_PASSES && len.capacity() >= graph.context().tuning("group.many_rows", MANY_ROWS)
    {
        most_groups = most_groups.min(groups.div_ceil(passes));
    }
    if groups > most_groups {
        (keys, mask) = (graph.settle(keys)?, mask.map(|mask| graph.settle(mask)).transpose()?);
    }
    for first_key in (0..groups).step_by(most_groups as usize) {
        let part = most_groups.min(groups - first_key);
        let totals = accumulate(graph, &record, (keys, mask, len), first_key, part)?;
        for ((request, &first_word), &output) in requests.iter().zip(&record.first_words).zip(&outputs) {
            let output = graph.slice(output, first_key..first_key + part)?;
            let bits = graph.field_of(output, 0, Format::opaque(request.format.size_bytes))?;
            let finish =
                graph.map_any(Shader::bundled("table/group_finish.wgsl")).define("TYPE", request.wgsl_type);
            let finish = finish.label(request.finish).entry(request.finish).bind("totals", totals);
            finish
                .bind("plane_words", totals.capacity() / record.words)
                .bind("first_word", first_word)
                .store_in(bits)?;
        }
    }
    Ok(outputs)
}

/// How many groups of `words` each fit in workgroup memory.
fn resident_slots(graph: &Builder, words: u32) -> u32 {
    let memory_words = (graph.capabilities().limits.max_compute_workgroup_storage_size / 4).min(12 << 10);
    // Whole multiples of 32 keep the copies of a group in different banks.
    (memory_words / words / 32 * 32).max(32)
}

/// The accumulators of `groups` groups, from `first_key` on.
fn accumulate(
    graph: &mut Builder,
    record: &Record,
    (keys, mask, len): (Rows<u32>, Option<Rows<u32>>, Len),
    first_key: u32,
    groups: u32,
) -> Result<Rows<u32>> {
    let capabilities = graph.capabilities();
    let slots_of = |words| resident_slots(graph, words);
    let (mode, slots, threads, max_groups, copies) = if groups > slots_of(record.words) {
        let room = (capabilities.max_binding_bytes() / 4) as u32 / record.words;
        let copies = (SPREAD_GROUPS.min(room).min(len.capacity() / 64) / groups).max(1);
        ("cached", slots_of(record.words + 1).min(CACHE_SLOTS), CACHE_SLOTS, u32::MAX, copies)
    } else {
        let threads = if capabilities.max_threads() >= 1024 { 1024 } else { 256 };
        ("direct", slots_of(record.words), threads, RESIDENT_THREADS / threads, 1)
    };

    let totals = graph.transient("totals", copies * groups * record.words)?;
    graph.fill(totals, 0)?;
    let values = (!record.columns.is_empty()).then(|| graph.zip(&record.columns)).transpose()?;
    record
        .kernel(graph, mode, totals, groups)
        .define("SLOTS", slots)
        .define("THREADS", threads)
        .bind("keys", keys)
        .bind("mask", Binding::or(mask, 1u32))
        .bind("values", values)
        .bind("first_key", first_key)
        .bind("copy_bits", (slots / groups).clamp(1, 32).ilog2())
        .over(len)
        .max_groups(max_groups)
        .dispatch()?;
    if copies > 1 {
        record.kernel(graph, "fold", totals, groups).over((copies - 1) * groups).dispatch()?;
    }
    Ok(totals)
}
