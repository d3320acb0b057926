//! Packing the flagged rows to the front.

use gpu_core_exec::{Binding, Builder, Contributor, Kernel, Param, Result, Row, Rows, Shader};

use crate::{List, Scan, look_back::FEW_ROWS, look_back_kernel, spans::Tile};

/// A [`List`] of the flagged rows, in their order. A lazy flag is evaluated inside it, once for each row.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "odd");
/// let values = graph.upload("values", &[4u32, 7, 8, 9])?;
/// let is_odd = graph.map::<u32>("fn map(x: u32) -> bool { return x % 2 == 1; }").bind("x", values).lazy()?;
/// let odd = graph.add(Compaction::new(values, is_odd))?;
/// let odd = graph.export(odd.rows)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(odd)?, [7, 9]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct Compaction<T> {
    /// `None` for the row numbers.
    values: Option<Rows<T>>,
    flags: Rows<u32>,
    destination: Destination<T>,
}

#[derive(Clone, Debug)]
enum Destination<T> {
    Transient(u32),
    Start(Rows<T>),
    End(Rows<T>),
}

impl Compaction<u32> {
    /// Lists the numbers of the flagged rows.
    pub fn indices(flags: Rows<u32>) -> Self {
        Self { values: None, flags, destination: Destination::Transient(flags.capacity()) }
    }
}

impl<T: Row> Compaction<T> {
    /// Lists the flagged `values`. For flags packed as bits, see [`BitMask`](crate::BitMask).
    pub fn new(values: Rows<T>, flags: Rows<u32>) -> Self {
        Self { values: Some(values), flags, destination: Destination::Transient(flags.capacity()) }
    }

    /// Makes room for this many rows. By default all fit.
    pub fn capacity(self, capacity: u32) -> Self {
        Self { destination: Destination::Transient(capacity), ..self }
    }

    /// Writes the list to `output`, whose capacity becomes the list's.
    pub fn output(self, output: Rows<T>) -> Self {
        Self { destination: Destination::Start(output), ..self }
    }

    /// Writes after the rows that `list` has, and updates its count, which must be a stored row.
    ///
    /// The result covers the old rows too.
    pub fn append_to(self, list: Rows<T>) -> Self {
        Self { destination: Destination::End(list), ..self }
    }
}

impl<T: Row> Contributor for Compaction<T> {
    type Output = List<T>;

    fn name(&self) -> &str {
        "compaction"
    }

    fn contribute(self, graph: &mut Builder) -> Result<List<T>> {
        let values = match self.values {
            Some(values) => values.erase(),
            None => graph.row_numbers(self.flags.capacity())?.erase(),
        };
        let (output, kept_count) = match self.destination {
            Destination::Transient(capacity) => (graph.transient("kept", capacity)?, None),
            Destination::Start(output) => (output, None),
            Destination::End(list) => {
                let count = list
                    .len()
                    .count()
                    .ok_or_else(|| graph.invalid("list", "has no count to append at; use `with_count`"))?;
                (list, Some(count))
            }
        };
        let start = kept_count.map(|_| graph.count_of(output)).transpose()?;
        let room = output.without_count().erase();
        let required = compact(graph, self.flags, values, room, Binding::or(start, 0u32))?;
        let list = List::new(graph, output, required, None)?;
        if let Some(count) = kept_count {
            graph.copy(list.count.row(), count.row())?;
        }
        Ok(list)
    }
}

/// Writes the flagged `values` to `output` from row `start` on, as far as they fit, and gives the row after the last.
pub(crate) fn compact(
    graph: &mut Builder,
    flags: Rows<u32>,
    values: Rows,
    output: Rows,
    start: Binding,
) -> Result<Param<u32>> {
    let len = graph.common_len([("flags", flags.len()), ("values", values.len())])?.unwrap_or(values.len());
    let required = graph.transient::<u32>("required", 1)?;
    let (words, is_few) = (values.format().words(), len.capacity() <= FEW_ROWS);
    let context = graph.context().clone();
    let preloads = words == 1 && !graph.is_computed(values)? && context.tuning("p", 1) != 0;
    let tile = |threads: u32, items: u32| Tile {
        threads: context.tuning("t", threads).min(1 << graph.capabilities().max_threads().ilog2()),
        items: context.tuning("q", items),
        run: 4,
    };
    let (single, double) = (if is_few { tile(256, 4) } else { tile(512, 8) }, tile(256, 4));
    let aligned = [flags.erase(), values];
    let spans = graph.grid(len, double.rows(), 1 << 14, &aligned)?;
    // See `bits_row` in the shader.
    let bit_words =
        u64::from(len.capacity() / double.rows() + spans.groups() + 1) * u64::from(double.threads);

    let bits_fit = 4 * bit_words <= graph.capabilities().max_binding_bytes();
    let mut variants = [("single pass", true), ("two passes", bits_fit)];
    if context.tuning("two", u32::from(!is_few && !graph.overlaps(flags, values)?)) != 0 {
        variants.reverse();
    }
    let operation = format!("compaction of {words} words");
    let is_single = graph.choose(&operation, len.capacity(), &variants)? == "single pass";
    let tile = if is_single { single } else { double };
    let shader = Shader::bundled("select/compact.wgsl");
    let dispatch = |kernel: Kernel, pass: &str| {
        (tile.define(kernel).define("PASS", pass))
            .define("WORDS", words)
            .define("ROUND", context.tuning("r", 2u32))
            .define("MOVES", context.tuning("m", 4))
            .define("PRELOAD", preloads)
            .bind("flags", flags)
            .bind("values", values)
            .bind("output", output)
            .bind("start", start.clone())
            .bind("required", required)
            .dispatch()
    };
    if is_single {
        let grid = graph.grid(len, tile.rows(), context.tuning("g", u32::MAX), &aligned)?;
        dispatch(look_back_kernel(graph, "scatter", shader, &grid)?, "single")?;
        return Ok(required.first());
    }
    let bits = graph.transient::<u32>("bits", bit_words as u32)?;
    let totals = graph.transient::<u32>("span totals", spans.groups())?;
    dispatch(graph.kernel("count", &shader).grid(&spans).bind("bits", bits).bind("spans", totals), "count")?;
    let starts = graph.add(Scan::sum(totals))?.rows;
    dispatch(
        graph.kernel("scatter", shader).grid(&spans).bind("bits", bits).bind("spans", starts),
        "scatter",
    )?;
    Ok(required.first())
}
