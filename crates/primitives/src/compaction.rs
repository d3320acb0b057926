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
    mapping: Option<Mapping>,
}

/// A `MAPPING` of `select/compact.wgsl`, and the rows that it goes to.
type Mapping = (&'static str, Rows<u32>);

#[derive(Clone, Debug)]
enum Destination<T> {
    Transient(u32),
    Start(Rows<T>),
    End(Rows<T>),
}

impl Compaction<u32> {
    /// Lists the numbers of the flagged rows.
    pub fn indices(flags: Rows<u32>) -> Self {
        Self { values: None, flags, destination: Destination::Transient(flags.capacity()), mapping: None }
    }
}

impl<T: Row> Compaction<T> {
    /// Lists the flagged `values`. For flags packed as bits, see [`BitMask`](crate::BitMask).
    pub fn new(values: Rows<T>, flags: Rows<u32>) -> Self {
        Self {
            values: Some(values),
            flags,
            destination: Destination::Transient(flags.capacity()),
            mapping: None,
        }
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

    /// Also writes where each row goes if it is kept, whether or not it fits: [`FlagOffsets`](crate::FlagOffsets)
    /// in the same pass. They go to the first rows of `output`, and replace any [`Self::segment_indices`].
    pub fn offsets(self, output: Rows<u32>) -> Self {
        Self { mapping: Some(("offsets", output)), ..self }
    }

    /// Like [`Self::offsets`], but a row that is not kept gets the position before: that of the last kept row.
    ///
    /// Before position 0 comes [`INVALID`](crate::INVALID).
    pub fn segment_indices(self, output: Rows<u32>) -> Self {
        Self { mapping: Some(("segments", output)), ..self }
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
        let required = compact(graph, Kept::Flagged(self.flags), values, room, start, self.mapping)?;
        let list = List::new(graph, output, required, None)?;
        if let Some(count) = kept_count {
            graph.copy(list.count.row(), count.row())?;
        }
        Ok(list)
    }
}

/// The rows that a compaction keeps.
#[derive(Clone, Copy)]
pub(crate) enum Kept {
    Flagged(Rows<u32>),
    /// Row 0, and those whose value differs from these, which lag a row. Each is listed after its number.
    RunStarts(Rows),
}

/// Writes the kept `values` to `output` from row `start` on, as far as they fit, and gives the row after the last.
pub(crate) fn compact(
    graph: &mut Builder,
    kept: Kept,
    values: Rows,
    output: Rows,
    start: Option<Param<u32>>,
    mapping: Option<Mapping>,
) -> Result<Param<u32>> {
    let (flags, earlier) = match kept {
        Kept::Flagged(flags) => (flags.erase(), None),
        Kept::RunStarts(earlier) => (values, Some(earlier)),
    };
    let len = graph.common_len([("flags", flags.len()), ("values", values.len())])?.unwrap_or(values.len());
    let required = graph.transient::<u32>("required", 1)?;
    let (words, is_ahead) = (values.format().words(), loads_ahead(graph, len.capacity()));
    // Loading values before their flags are known saves a wait, or a second read if the flags come from them.
    // Runs would have to pack row numbers too, and with that much workgroup memory were 19% slower on an H100.
    let preloads = words == 1
        && earlier.is_none()
        && !graph.is_computed(values)?
        && (!is_ahead || graph.overlaps(flags, values)?);
    let is_roomy = graph.capabilities().limits.max_compute_workgroup_storage_size >= 32 << 10;
    // Each was the best of several shapes on an H100, at 2^20 or at 2^27 rows.
    let (quads, round): (u32, u32) = match (is_ahead, preloads) {
        (true, _) if earlier.is_some() => (if words == 1 { 8 } else { 4 }, 2),
        (true, _) if graph.capabilities().subgroup_sizes.is_none() => (4, 2),
        (true, true) => (6, 2),
        (true, false) if !graph.is_computed(flags)? => (8, 2),
        (false, true) if is_roomy => (4, 4),
        _ => (4, 2),
    };
    let mapped = mapping.map(|(_, rows)| graph.output("mapping", Some(rows), len)).transpose()?;
    let aligned: Vec<_> = [flags, values].into_iter().chain(earlier).chain(mapped.map(Rows::erase)).collect();
    let grid = graph.grid(len, 4 * THREADS * quads, max_look_back_groups(is_ahead), &aligned)?;
    let kernel = look_back_kernel(graph, "scatter", Shader::bundled("select/compact.wgsl"), &grid)?;
    let kernel = match earlier {
        None => kernel.bind("flags", flags),
        Some(earlier) => kernel.define("RUNS", true).bind("earlier_keys", earlier),
    };
    (kernel.define("THREADS", THREADS).define("QUADS", quads).define("ROUND", round))
        .define("WORDS", words)
        .define("PRELOAD", preloads)
        .define("LOADS_AHEAD", is_ahead)
        .define("MAPPING", mapping.map_or("none", |(kind, _)| kind))
        .bind("values", values)
        .bind("output", output)
        .bind("mapping", mapped)
        .bind("start", Binding::or(start, 0u32))
        .bind("required", required)
        .dispatch()?;
    Ok(required.first())
}
