//! Rows picked by index.

use gpu_core_exec::{Builder, Contributor, Result, Row, Rows, Shader};

/// `source[indices[i]]` for each `i`, or the fill where the index is past the source's rows. Indices may repeat.
///
/// The source must fit one storage binding. The indices may be of any size.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "prices");
/// let prices = graph.upload("prices", &[1.5f32, 2.0, 9.0])?;
/// let ordered = graph.upload("ordered", &[2, 0, 2, INVALID])?;
/// let paid = graph.add(Gather::new(prices, ordered).fill(-1.0))?;
/// let paid = graph.export(paid)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(paid)?, [9.0, 1.5, 9.0, -1.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct Gather<T> {
    source: Rows<T>,
    indices: Rows<u32>,
    fill: T,
    destination: Destination<T>,
}

#[derive(Clone, Debug)]
enum Destination<T> {
    Stored(Option<Rows<T>>),
    Lazy,
}

impl<T: Row> Gather<T> {
    /// Gathers, with a fill of zeros.
    pub fn new(source: Rows<T>, indices: Rows<u32>) -> Self {
        Self { source, indices, fill: T::zeroed(), destination: Destination::Stored(None) }
    }

    /// The row that an index out of range gives.
    pub fn fill(self, fill: T) -> Self {
        Self { fill, ..self }
    }

    /// Writes to the first rows of `output`.
    pub fn output(self, output: Rows<T>) -> Self {
        Self { destination: Destination::Stored(Some(output)), ..self }
    }

    /// Stores nothing: the rows are fetched inside whichever kernel reads them.
    pub fn lazy(self) -> Self {
        Self { destination: Destination::Lazy, ..self }
    }
}

impl<T: Row> Contributor for Gather<T> {
    type Output = Rows<T>;

    fn name(&self) -> &str {
        "gather"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Rows<T>> {
        let fill = graph.literal(self.fill);
        let map = graph
            .map_any(Shader::bundled("rows/gather.wgsl"))
            .label("fetch")
            .define("WORDS", T::format().words());
        let words = map.bind("source", self.source).bind("fill", fill).bind("index", self.indices).lazy()?;
        let rows = graph.cast(words)?;
        let Destination::Stored(output) = self.destination else { return Ok(rows) };
        let output = graph.output("rows", output, rows)?;
        graph.check_disjoint(&[self.source.erase(), self.indices.erase()], &[output.erase()])?;
        graph.copy(rows, output)
    }
}
