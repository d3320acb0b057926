//! Packing the flagged rows to the front.

use gpu_core_exec::{Binding, Builder, Contributor, Result, Row, Rows, Shader};

use crate::{List, look_back_kernel};

/// A [`List`] of the flagged rows, in their order. It takes one pass, and evaluates a lazy flag inside it.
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
        let len = graph
            .common_len([("flags", self.flags.len()), ("values", values.len())])?
            .unwrap_or(values.len());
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
        let required = graph.transient::<u32>("required", 1)?;

        let context = graph.context();
        let words = T::format().words();
        let (threads, items) = (context.tuning("threads", 256), context.tuning("items", 16));
        let preloads = words == 1 && !graph.is_computed(values)? && context.tuning("preload", 1) != 0;
        let (batch, staged) = (context.tuning("batch", 8), context.tuning("staged", 0) != 0);
        let grid = graph.grid(len, threads * items, u32::MAX, &[self.flags.erase(), values])?;
        look_back_kernel(graph, "scatter", Shader::bundled("select/compact.wgsl"), &grid)?
            .define("THREADS", threads)
            .define("ITEMS", items)
            .define("WORDS", words)
            .define("PRELOAD", preloads)
            .define("BATCH", batch)
            .define("STAGED", staged)
            .bind("flags", self.flags)
            .bind("values", values)
            .bind("output", output.without_count())
            .bind("start", start.map_or(Binding::from(0u32), Binding::from))
            .bind("required", required)
            .dispatch()?;

        let list = List::new(graph, output, required.first(), None)?;
        if let Some(count) = kept_count {
            graph.copy(list.count.row(), count.row())?;
        }
        Ok(list)
    }
}
