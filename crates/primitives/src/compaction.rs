//! Packing the flagged rows to the front.

use gpu_core_exec::{Binding, Builder, Contributor, Param, Result, Row, Rows, Shader};

use crate::{List, loads_ahead, look_back_kernel, max_look_back_groups};

const THREADS: u32 = 256;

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
    let (words, is_ahead) = (values.format().words(), loads_ahead(graph, len.capacity()));
    // Loading values before their flags are known saves a wait, or a second read if the flags come from them.
    let preloads =
        words == 1 && !graph.is_computed(values)? && (!is_ahead || graph.overlaps(flags, values)?);
    let is_roomy = graph.capabilities().limits.max_compute_workgroup_storage_size >= 32 << 10;
    // Each was the best of several shapes on an H100, at 2^20 or at 2^27 rows.
    let (quads, round): (u32, u32) = match (is_ahead, preloads) {
        (true, true) => (6, 2),
        (true, false) if !graph.is_computed(flags)? => (8, 2),
        (false, true) if is_roomy => (4, 4),
        _ => (4, 2),
    };
    let grid =
        graph.grid(len, 4 * THREADS * quads, max_look_back_groups(is_ahead), &[flags.erase(), values])?;
    let kernel = look_back_kernel(graph, "scatter", Shader::bundled("select/compact.wgsl"), &grid)?;
    (kernel.define("THREADS", THREADS).define("QUADS", quads).define("ROUND", round))
        .define("WORDS", words)
        .define("PRELOAD", preloads)
        .define("LOADS_AHEAD", is_ahead)
        .bind("flags", flags)
        .bind("values", values)
        .bind("output", output)
        .bind("start", start)
        .bind("required", required)
        .dispatch()?;
    Ok(required.first())
}
