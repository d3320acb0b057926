//! Sorting many ranges of one column.

use gpu_core_exec::{Builder, Contributor, Result, Row, Rows, Shader};

use super::{
    Sort, SortKey, SortPath, Sorted,
    key::Order,
    passes::{Columns, Passes},
};

/// Applies a [`Sort`] to each of many ranges, with a number of dispatches that does not grow with theirs.
///
/// Segments may have any length, and there may be none. Output rows outside every segment are
/// untouched. Row numbers as values are those of the whole column. Values must be one word.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "rows of a ragged array");
/// let keys = graph.upload("keys", &[9u32, 4, 7, 3, 1])?;
/// let offsets = graph.upload("offsets", &[0u32, 3, 5])?;
/// let sorted = graph.add(SegmentedSort::new(Sort::keys(keys), Segments::Offsets(offsets)))?;
/// let sorted = graph.export(sorted.keys)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(sorted)?, [4, 7, 9, 1, 3]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct SegmentedSort<K, V = u32> {
    sort: Sort<K, V>,
    segments: Segments,
}

/// The ranges of a [`SegmentedSort`].
#[derive(Clone, Debug)]
pub enum Segments {
    /// Segment `i` is rows `offsets[i]..offsets[i + 1]`, cut off at the keys' count. The column may have a count too.
    ///
    /// Offsets that do not ascend give unspecified rows, within the outputs.
    Offsets(Rows<u32>),
    /// Ranges that the CPU knows. Inputs may overlap, and outputs may not.
    Listed(Vec<Segment>),
}

/// A range to sort, with its first row in each column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// Its number of rows.
    pub len: u32,
    /// Its first row in the keys.
    pub keys: u32,
    /// Its first row in the values.
    pub values: u32,
    /// Its first row in the sorted keys.
    pub output_keys: u32,
    /// Its first row in the sorted values.
    pub output_values: u32,
}

impl Segment {
    /// The same rows of every column.
    pub fn new(start: u32, len: u32) -> Self {
        Self { len, keys: start, values: start, output_keys: start, output_values: start }
    }
}

impl<K: SortKey, V: Row> SegmentedSort<K, V> {
    /// Takes the columns, the order and the outputs from `sort`.
    pub fn new(sort: Sort<K, V>, segments: Segments) -> Self {
        Self { sort, segments }
    }
}

impl<K: SortKey, V: Row> Contributor for SegmentedSort<K, V> {
    type Output = Sorted<K, V>;

    fn name(&self) -> &str {
        "segmented sort"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Sorted<K, V>> {
        let Self { sort, segments } = self;
        let values = sort.checked_values(graph)?;
        graph.check_limit(
            "values",
            size_of::<V>() as u64,
            4,
            "bytes in a row",
            "sort `Sort::indices`, and gather with those",
        )?;
        let input = Columns { keys: sort.keys.erase(), values: values.map(Rows::erase) };
        let (keys, values_len) = (sort.keys.len(), values.map_or(0.into(), Rows::len));
        let (sorted_keys, sorted_values) = match (&segments, sort.output_keys, sort.output_values) {
            // A listed segment says where it goes, so an output may be shorter or longer than its input.
            (Segments::Listed(_), given_keys, given_values) => (
                given_keys.map_or_else(|| graph.transient("keys", keys), Ok)?,
                given_values.map_or_else(|| graph.transient("values", values_len), Ok)?,
            ),
            (_, given_keys, given_values) => {
                (graph.output("keys", given_keys, keys)?, graph.output("values", given_values, values_len)?)
            }
        };
        let output = Columns { keys: sorted_keys.erase(), values: values.map(|_| sorted_values.erase()) };
        match segments {
            Segments::Offsets(offsets) => {
                graph
                    .common_len([("keys", keys)].into_iter().chain(values.map(|_| ("values", values_len))))?;
                graph.check_disjoint(&[offsets.erase()], &output.all())?;
                let (starts, ends) = ranges_of(graph, offsets)?;
                sort_ranges::<K>(graph, sort.order, input, output, starts, ends)?;
            }
            Segments::Listed(list) => sort_listed::<K>(graph, sort.order, input, output, list)?,
        }
        Ok(Sorted { keys: sorted_keys, values: sorted_values, path: SortPath::Segmented })
    }
}

fn ranges_of(graph: &mut Builder, offsets: Rows<u32>) -> Result<(Rows<u32>, Rows<u32>)> {
    let (all, segments) = (graph.store(offsets)?.without_count(), offsets.capacity().saturating_sub(1));
    let (starts, ends) = (graph.slice(all, ..segments)?, graph.slice(all, offsets.capacity() - segments..)?);
    if offsets.len().count().is_none() {
        return Ok((starts, ends));
    }
    let count = graph.count_of(offsets)?;
    let one_fewer =
        graph.map::<u32>(Shader::bundled("sort/one_fewer.wgsl")).bind("count", count).over(1).lazy()?;
    Ok((starts.with_count(one_fewer.first()), ends))
}

fn sort_listed<K: SortKey>(
    graph: &mut Builder,
    order: Order,
    input: Columns,
    output: Columns,
    mut list: Vec<Segment>,
) -> Result<()> {
    type Column = (&'static str, Option<Rows>, fn(&Segment) -> u32);
    let columns: [Column; 4] = [
        ("keys", Some(input.keys), |segment| segment.keys),
        ("values", input.values, |segment| segment.values),
        ("output_keys", Some(output.keys), |segment| segment.output_keys),
        ("output_values", output.values, |segment| segment.output_values),
    ];
    let columns = || columns.iter().filter_map(|&(name, rows, start)| Some((name, rows?, start)));
    for (name, rows, start) in columns() {
        let end =
            list.iter().map(|segment| u64::from(start(segment)) + u64::from(segment.len)).max().unwrap_or(0);
        graph.check_limit(
            name,
            end,
            rows.capacity().into(),
            "rows",
            "keep every segment within its column",
        )?;
    }
    list.retain(|segment| segment.len > 0);
    for (name, _, start) in columns().filter(|(name, ..)| name.starts_with("output")) {
        list.sort_by_key(start);
        if let Some(pair) = list.windows(2).find(|pair| start(&pair[0]) + pair[0].len > start(&pair[1])) {
            return Err(
                graph.invalid(name, format!("has two segments that both cover row {}", start(&pair[1])))
            );
        }
    }
    let upload = |graph: &mut Builder, name, value: &mut dyn FnMut(&Segment) -> u32| {
        graph.upload(name, &list.iter().map(value).collect::<Vec<_>>())
    };
    if columns().all(|(_, _, start)| list.iter().all(|segment| start(segment) == segment.keys)) {
        let (starts, ends) = (
            upload(graph, "starts", &mut |segment| segment.keys)?,
            upload(graph, "ends", &mut |segment| segment.keys + segment.len)?,
        );
        return sort_ranges::<K>(graph, order, input, output, starts, ends);
    }

    // The segments move between columns, so they are sorted end to end in scratch. Their outputs are disjoint, so the sum fits.
    let mut total = 0;
    let ends = upload(graph, "ends", &mut |segment| {
        total += segment.len;
        total
    })?;
    let mut packed = Vec::new();
    let mut repacks = Vec::new();
    for (name, rows, start) in columns() {
        let mut packed_end = 0;
        let shifts = upload(graph, "shifts", &mut |segment| {
            packed_end += segment.len;
            (start(segment) + segment.len).wrapping_sub(packed_end)
        })?;
        packed.push(graph.transient_like(name, rows, total)?);
        repacks.push((rows, shifts));
    }
    let repack = |graph: &mut Builder, positions: std::ops::Range<usize>, unpacks: bool| {
        positions.into_iter().try_for_each(|position| {
            let ((rows, shifts), label) = (repacks[position], if unpacks { "unpack" } else { "pack" });
            let kernel = graph
                .kernel(label, Shader::bundled("sort/repack.wgsl"))
                .define("WORDS", rows.format().words())
                .define("UNPACKS", unpacks);
            kernel
                .bind("packed", packed[position])
                .bind("placed", rows)
                .bind("ends", ends)
                .bind("shifts", shifts)
                .dispatch()
                .map(drop)
        })
    };
    let half = packed.len() / 2;
    let [input, output] = [0, half]
        .map(|first| Columns { keys: packed[first], values: (half == 2).then(|| packed[first + 1]) });
    repack(graph, 0..half, false)?;
    let zero = graph.upload("start", &[0u32])?;
    let offsets = graph.concat(&[zero, ends])?;
    let (starts, ends) = ranges_of(graph, offsets)?;
    sort_ranges::<K>(graph, order, input, output, starts, ends)?;
    repack(graph, half..2 * half, true)
}

fn sort_ranges<K: SortKey>(
    graph: &mut Builder,
    order: Order,
    mut input: Columns,
    output: Columns,
    starts: Rows<u32>,
    ends: Rows<u32>,
) -> Result<()> {
    let (comparison, capacity) = (order.link::<K>(graph)?, input.keys.capacity());
    let passes = Passes::new(graph, comparison, input, false)?;
    input.keys = graph.settle(input.keys)?;
    let (small, large) = (passes.shape.small, passes.shape.finish);
    // A listed job has more than 16 rows, or more than a small one.
    let small_jobs = Passes::job_list(graph, starts.capacity().min(capacity / 16))?;
    let jobs = Passes::job_list(graph, starts.capacity().min(capacity / small.rows()))?;
    let segments = passes.segment_list(graph)?;
    let headers =
        [small_jobs, jobs, segments].into_iter().map(|list| graph.slice(list, ..2).map(Rows::erase));
    let headers = headers.collect::<Result<Vec<_>>>()?;
    let headers = graph.zip(&headers).and_then(|headers| graph.cast::<[u32; 3], _>(headers))?;
    graph.fill(headers, [0; 3])?;

    let list =
        graph.kernel("list", Shader::bundled("sort/segments.wgsl")).bind("starts", starts).bind("ends", ends);
    (passes.bind_chunks(passes.comparison.bind(list), input.keys).bind("first_shift", passes.first_shift()))
        .bind("small_capacity", small.rows())
        .bind("job_capacity", large.rows())
        .bind("small_jobs", small_jobs)
        .bind("jobs", jobs)
        .bind("next", segments)
        .dispatch()?;
    let tiny = graph.kernel("tiny", Shader::bundled("sort/segments.wgsl")).define("SORTS_TINY", true);
    (passes.comparison.bind(tiny).bind("starts", starts).bind("ends", ends))
        .bind("keys", input.keys)
        .bind("values", input.values)
        .bind("sorted_keys", output.keys)
        .bind("sorted_values", output.values)
        .dispatch()?;
    passes.finish(graph, small, input, output, small_jobs)?;
    if capacity > small.rows() {
        passes.finish(graph, large, input, output, jobs)?;
    }
    if capacity > large.rows() {
        // The listed segments lie within the count, which would take a ninth binding.
        input.keys = input.keys.without_count();
        passes.partition_and_finish(graph, input, output, Some(segments))?;
    }
    Ok(())
}
