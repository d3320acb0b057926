//! Statistics of rows that share a key.

mod accumulate;
mod statistic;

use accumulate::{Columns, Record};
use gpu_primitives::{Builder, Contributor, Format, Result, Rows, Shader};
use statistic::Request;
pub use statistic::{Statistic, Statistics};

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

    let most_groups = record.groups_in_a_pass(graph, groups, len);
    if groups > most_groups {
        (keys, mask) = (graph.settle(keys)?, mask.map(|mask| graph.settle(mask)).transpose()?);
    }
    for first_key in (0..groups).step_by(most_groups as usize) {
        let part = most_groups.min(groups - first_key);
        let totals = record.accumulate(graph, Columns { keys, mask, len }, first_key, part)?;
        for (statistic, (request, &output)) in requests.iter().zip(&outputs).enumerate() {
            let output = graph.slice(output, first_key..first_key + part)?;
            let bits = graph.field_of(output, 0, Format::opaque(request.format.size_bytes))?;
            let finish =
                graph.map_any(Shader::bundled("table/group_finish.wgsl")).define("TYPE", request.wgsl_type);
            (finish.label(request.finish).entry(request.finish).bind("totals", totals))
                .bind("plane_words", record.plane_words(totals))
                .bind("statistic", statistic as u32)
                .bind("first_word", record.first_words[statistic])
                .store_in(bits)?;
        }
    }
    Ok(outputs)
}
