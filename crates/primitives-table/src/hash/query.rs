//! Looking keys up, row by row.

use bytemuck::{Pod, Zeroable};
use gpu_primitives::{Builder, Contributor, Operator, Param, Reduction, Result, Row, Rows};

use super::{HashTable, function, table::Matches};

/// Looks up each key in a [`HashTable`]: the row-aligned left join. The keys may be of any total size.
///
/// ```
/// # use gpu_primitives_table::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "prices");
/// let (items, prices) = (graph.upload("items", &[70u32, 5])?, graph.upload("prices", &[12, 30])?);
/// let table = graph.add(HashIndex::new(items).values(prices))?;
/// let basket = graph.upload("basket", &[5u32, 6, 70])?;
/// let lookup = graph.add(HashIndexQuery::new(table, basket))?;
/// let (values, found) = (graph.export(lookup.values)?, graph.export(lookup.found)?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(values)?, [30, INVALID, 12]);
/// assert_eq!(plan.read(found)?, [1, 0, 1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct HashIndexQuery<K> {
    pub(super) table: HashTable<K>,
    pub(super) keys: Rows<K>,
    pub(super) validity: Option<Rows<u32>>,
    max_probes: Option<u32>,
    has_statistics: bool,
    output: Option<[Rows<u32>; 2]>,
}

/// The outputs of a [`HashIndexQuery`]. The columns are lazy, unless they were given outputs.
#[derive(Clone, Copy, Debug)]
pub struct Lookup {
    /// Each key's value, or [`INVALID`](gpu_primitives::INVALID) on a miss.
    pub values: Rows<u32>,
    /// 1 where the key was found. Only this tells a stored `INVALID` from a miss.
    pub found: Rows<u32>,
    /// The buckets read for each key, if statistics were asked for. They may differ between runs.
    pub probes: Option<Rows<u32>>,
    /// The totals, if they were asked for.
    pub statistics: Option<Param<QueryStatistics>>,
    /// The lowest row of the table that has each key.
    pub(super) rows: Rows<u32>,
}

/// The totals of a [`Lookup`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct QueryStatistics {
    /// The keys that were found.
    pub found: u32,
    /// The others, invalid ones included.
    pub missing: u32,
    /// The buckets read, saturating.
    pub total_probes: u32,
    /// The most for one key.
    pub longest_probe: u32,
}

impl<K: Row> HashIndexQuery<K> {
    /// Looks up `keys`.
    pub fn new(table: HashTable<K>, keys: Rows<K>) -> Self {
        Self { table, keys, validity: None, max_probes: None, has_statistics: false, output: None }
    }

    /// Keys where `validity` is false, such as nulls, match nothing.
    pub fn validity(self, validity: Rows<u32>) -> Self {
        Self { validity: Some(validity), ..self }
    }

    /// Takes a key for missing after this many buckets. By default the limit is the index's, and no key is missed.
    pub fn max_probes(self, max_probes: u32) -> Self {
        Self { max_probes: Some(max_probes), ..self }
    }

    /// Also gives [`Lookup::probes`] and [`Lookup::statistics`].
    pub fn statistics(self) -> Self {
        Self { has_statistics: true, ..self }
    }

    /// Writes to the first rows of these columns.
    pub fn output(self, values: Rows<u32>, found: Rows<u32>) -> Self {
        Self { output: Some([values, found]), ..self }
    }

    pub(super) fn inputs(&self) -> Vec<Rows> {
        [self.keys.erase()].into_iter().chain(self.validity.map(Rows::erase)).collect()
    }
}

impl<K: Row> Contributor for HashIndexQuery<K> {
    type Output = Lookup;

    fn name(&self) -> &str {
        "hash query"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Lookup> {
        if self.max_probes == Some(0) {
            return Err(graph.invalid("max_probes", "is 0; allow at least one"));
        }
        let Matches { rows, probes } =
            self.table.find(graph, self.keys, self.validity, self.max_probes, self.has_statistics)?;
        let mut values = self.table.values.at(graph, rows)?;
        let mut found = function(graph, "is_found").bind("found", rows).lazy()?;
        if let Some(output) = self.output {
            graph.check_disjoint(&self.inputs(), &output.map(Rows::erase))?;
            (values, found) = (graph.copy(values, output[0])?, graph.copy(found, output[1])?);
        }
        let statistics = probes.map(|probes| {
            let items = function(graph, "query_tally").bind("found", rows).bind("probes", probes).lazy()?;
            tally(graph, items)
        });
        Ok(Lookup { values, found, probes, statistics: statistics.transpose()?, rows })
    }
}

/// Sums the fields of `items`, and takes the maximum of the last.
pub(super) fn tally<T: Row>(graph: &mut Builder, items: Rows<T>) -> Result<Param<T>> {
    let sum = Operator::saturating_sum;
    let operator = Operator::each_word([sum(), sum(), sum(), Operator::max()]);
    let words = graph.cast::<[u32; 4], _>(items)?;
    let total = graph.add(Reduction::new(words, operator))?.value;
    Ok(graph.cast::<T, _>(total.row())?.first())
}
