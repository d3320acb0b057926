//! Steps that several operations share.

use gpu_primitives::{
    Binding, Builder, Kernel, Len, MAX_ROWS, Map, Param, Result, Row, Rows, Shader, Sort, loads_ahead,
    look_back_kernel, max_look_back_groups,
};

/// Up to this many rows, [`append_kernel`] takes small tiles, so that they fill a large GPU.
const FEW_APPENDED_ROWS: u32 = 1 << 18;

/// Starts a map of the function `entry` of a bundled file.
pub(crate) fn function<'a, T: Row>(graph: &'a mut Builder, file: &str, entry: &'a str) -> Map<'a, T> {
    graph.map(Shader::bundled(&format!("{file}.wgsl"))).label(entry).entry(entry)
}

/// Starts a map of a function of `visibility/words.wgsl`.
pub(crate) fn word_map<'a>(graph: &'a mut Builder, entry: &'a str) -> Map<'a, u32> {
    function(graph, "visibility/words", entry)
}

/// `values[index]` for each index, or `otherwise` past their count.
pub(crate) fn lookup(
    graph: &mut Builder,
    values: Rows<u32>,
    indices: Rows<u32>,
    otherwise: impl Into<Binding>,
) -> Result<Rows<u32>> {
    word_map(graph, "lookup")
        .bind("values", values)
        .bind("index", indices)
        .bind("otherwise", otherwise)
        .lazy()
}

/// Whether `a > b`.
pub(crate) fn is_above(graph: &mut Builder, a: Param<u32>, b: impl Into<Binding>) -> Result<Param<u32>> {
    Ok(word_map(graph, "is_above").bind("a", a).bind("b", b).over(1).lazy()?.first())
}

/// The given `rows`, erased, for [`Builder::check_disjoint`].
pub(crate) fn given<T>(rows: impl IntoIterator<Item = Option<Rows<T>>>) -> Vec<Rows> {
    rows.into_iter().flatten().map(Rows::erase).collect()
}

/// `rows`, copied to the start of `output` if there is one.
pub(crate) fn delivered<T: Row>(
    graph: &mut Builder,
    rows: Rows<T>,
    output: Option<Rows<T>>,
) -> Result<Rows<T>> {
    let Some(output) = output else { return Ok(rows) };
    let output = graph.output("output", Some(output), rows)?;
    graph.copy(rows, output)
}

/// Refuses rows that have a count, and returns their number.
pub(crate) fn fixed_len<T>(graph: &Builder, operand: &str, rows: Rows<T>) -> Result<u32> {
    match rows.len().count() {
        Some(_) => Err(graph.invalid(operand, "has a count, but needs a fixed length; take `without_count`")),
        None => Ok(rows.capacity()),
    }
}

/// Refuses more rows than an operand can have.
pub(crate) fn row_count(graph: &Builder, operand: &str, rows: u64) -> Result<u32> {
    graph.check_limit(operand, rows, MAX_ROWS.into(), "rows", "split the work").map(|()| rows as u32)
}

/// Transients of these lengths in one buffer, so that a kernel binds them as one.
pub(crate) fn columns<const N: usize>(
    graph: &mut Builder,
    label: &str,
    lens: [u32; N],
) -> Result<[Rows<u32>; N]> {
    let len = row_count(graph, label, lens.map(u64::from).iter().sum())?;
    let whole = graph.transient(label, len)?;
    let (mut parts, mut first) = ([whole; N], 0);
    for (part, len) in parts.iter_mut().zip(lens) {
        *part = graph.slice(whole, first..first + len)?;
        first += len;
    }
    Ok(parts)
}

/// Clears `mask`, and writes 1 at each id that is flagged and fits it.
pub(crate) fn mark(
    graph: &mut Builder,
    ids: Rows<u32>,
    flags: impl Into<Binding>,
    mask: Rows<u32>,
) -> Result<()> {
    graph.fill(mask, 0)?;
    let kernel = graph.kernel("mark", Shader::bundled("visibility/mark.wgsl")).over(ids);
    kernel.bind("ids", ids).bind("flags", flags).bind("mask", mask.without_count()).dispatch().map(drop)
}

/// Starts a bundled file that includes `visibility/append.wgsl`. Its operands that go row by row are `aligned`.
pub(crate) fn append_kernel<'a>(
    graph: &'a mut Builder,
    file: &str,
    len: Len,
    aligned: &[Rows],
) -> Result<Kernel<'a>> {
    // Its rows are wider than a scan's, so loading ahead pays sooner.
    let is_ahead = loads_ahead(graph, len.capacity().saturating_mul(2));
    // On an H100, 9 rows a thread were level with 12, and 128 or 512 threads slower.
    let items: u32 = if is_ahead || len.capacity() > FEW_APPENDED_ROWS { 12 } else { 3 };
    let grid = graph.grid(len, 256 * items, max_look_back_groups(is_ahead), aligned)?;
    let kernel = look_back_kernel(graph, "append", Shader::bundled(&format!("{file}.wgsl")), &grid)?;
    Ok(kernel.define("ITEMS", items).define("LOADS_AHEAD", is_ahead))
}

/// The differences of neighbouring `offsets`, lazily.
pub(crate) fn gaps(graph: &mut Builder, offsets: Rows<u32>) -> Result<Rows<u32>> {
    let (firsts, ends) = (graph.slice(offsets, ..offsets.capacity() - 1)?, graph.slice(offsets, 1..)?);
    word_map(graph, "difference").bind("a", ends).bind("b", firsts).lazy()
}

/// Values grouped by a key, in their order within each group.
pub(crate) struct Buckets {
    /// Those that are in a bucket come first.
    pub values: Rows<u32>,
    /// One more than there are buckets.
    pub offsets: Rows<u32>,
}

impl Buckets {
    /// Keys from `buckets` up are in none.
    pub fn new(graph: &mut Builder, keys: Rows<u32>, values: Rows<u32>, buckets: u32) -> Result<Self> {
        let keys = word_map(graph, "capped").bind("value", keys).bind("most", buckets).lazy()?;
        let sorted = graph.add(Sort::pairs(keys, values).key_bits(buckets.max(1).ilog2() + 1))?;
        let found = word_map(graph, "values_below").bind("values", sorted.keys).over(buckets + 1).lazy()?;
        let offsets = graph.transient("offsets", buckets + 1)?;
        let kernel = graph.kernel("search", Shader::bundled("visibility/store_singly.wgsl"));
        kernel.bind("source", found).bind("output", offsets).dispatch()?;
        let total = graph.slice(offsets, buckets..)?.first();
        Ok(Self { values: sorted.values.with_count(total), offsets })
    }
}

/// Where a bounded list goes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Room {
    Transient(u32),
    Given(Rows<u32>),
}

impl Room {
    pub fn capacity(self) -> u32 {
        match self {
            Self::Transient(capacity) => capacity,
            Self::Given(rows) => rows.capacity(),
        }
    }

    pub fn given(self) -> Option<Rows<u32>> {
        if let Self::Given(rows) = self { Some(rows.without_count()) } else { None }
    }

    pub fn rows(self, graph: &mut Builder) -> Result<Rows<u32>> {
        graph.output("list", self.given(), self.capacity())
    }
}

/// The methods that say where a list goes, for an operation with a `room`.
macro_rules! room_methods {
    () => {
        /// Makes room for this many rows in the list.
        pub fn capacity(self, capacity: u32) -> Self {
            Self { room: $crate::steps::Room::Transient(capacity), ..self }
        }

        /// Writes the list to `output`, whose capacity becomes the list's.
        pub fn output(self, output: gpu_primitives::Rows<u32>) -> Self {
            Self { room: $crate::steps::Room::Given(output), ..self }
        }
    };
}

pub(crate) use room_methods;
