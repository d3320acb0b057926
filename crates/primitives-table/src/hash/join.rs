//! Lists of matching rows.

use gpu_primitives::{Builder, Compaction, Contributor, List, Param, Result, Row, Rows};

use super::{HashIndexQuery, HashTable, Ids, Lookup, all_matches::all_matches, function, shared_len};

/// A bounded list of (left id, right value) for the left keys that match a [`HashTable`], in left row order.
///
/// A left row is paired with the first right row of its key, unless [`Self::all_matches`] is set.
/// Its id is its row number by default. The left side may be of any total size.
/// [`HashIndex`](crate::HashIndex) has an example.
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct HashJoin<K> {
    query: HashIndexQuery<K>,
    kind: Kind,
    pairs_all: bool,
    /// `None` leaves the numbering to a batch.
    left: Option<Ids>,
    capacity: u32,
    output: Option<[Rows<u32>; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Inner,
    LeftOuter,
    Semi,
    Anti,
}

/// The outputs of a [`HashJoin`]. Its counters are those of a [`List`].
#[derive(Clone, Copy, Debug)]
pub struct Joined {
    /// The left id of each pair.
    pub left: Rows<u32>,
    /// The right value of each pair, or [`INVALID`](gpu_primitives::INVALID) where nothing matched.
    pub right: Rows<u32>,
    /// How many pairs are stored.
    pub count: Param<u32>,
    /// How many were due, saturating.
    pub required: Param<u32>,
    /// 1 if some did not fit or the table is incomplete; otherwise 0.
    pub overflow: Param<u32>,
    /// The first match of every left row.
    pub lookup: Lookup,
}

impl<K: Row> HashJoin<K> {
    /// The left rows that match.
    pub fn inner(table: HashTable<K>, keys: Rows<K>) -> Self {
        Self::of_kind(Kind::Inner, table, keys)
    }

    /// Every left row, with `INVALID` on the right of those that match nothing.
    pub fn left_outer(table: HashTable<K>, keys: Rows<K>) -> Self {
        Self::of_kind(Kind::LeftOuter, table, keys)
    }

    /// The left rows that match, once each however many right rows they match.
    pub fn semi(table: HashTable<K>, keys: Rows<K>) -> Self {
        Self::of_kind(Kind::Semi, table, keys)
    }

    /// The left rows that match nothing.
    pub fn anti(table: HashTable<K>, keys: Rows<K>) -> Self {
        Self::of_kind(Kind::Anti, table, keys)
    }

    /// Pairs a left row with every right row of its key, in right row order. For inner and left outer joins.
    ///
    /// If a right key repeats, this sorts the right rows. A word for each left row must fit one storage binding. There
    /// can be more pairs than left rows, so set the [`capacity`](Self::capacity).
    pub fn all_matches(self) -> Self {
        Self { pairs_all: true, ..self }
    }

    /// Left rows where `validity` is false, such as null keys, match nothing.
    pub fn validity(self, validity: Rows<u32>) -> Self {
        Self { query: self.query.validity(validity), ..self }
    }

    /// Takes the left ids from a column.
    pub fn left_ids(self, ids: Rows<u32>) -> Self {
        Self { left: Some(Ids::Column(ids)), ..self }
    }

    /// Numbers the left rows from `first_left`.
    pub fn first_left(self, first_left: u32) -> Self {
        Self { left: Some(Ids::From(first_left)), ..self }
    }

    /// Also gives the probes and statistics of [`Joined::lookup`].
    pub fn statistics(self) -> Self {
        Self { query: self.query.statistics(), ..self }
    }

    /// Makes room for this many pairs: by default one for each left row. 0 only counts.
    pub fn capacity(self, capacity: u32) -> Self {
        Self { capacity, output: None, ..self }
    }

    /// Writes the pairs to two columns of one capacity, which becomes the list's.
    pub fn output(self, left: Rows<u32>, right: Rows<u32>) -> Self {
        Self { output: Some([left, right].map(Rows::without_count)), ..self }
    }

    fn of_kind(kind: Kind, table: HashTable<K>, keys: Rows<K>) -> Self {
        let query = HashIndexQuery::new(table, keys);
        Self { query, kind, pairs_all: false, left: None, capacity: keys.capacity(), output: None }
    }

    fn inputs(&self) -> Vec<Rows> {
        self.query.inputs().into_iter().chain(self.left.and_then(Ids::column).map(Rows::erase)).collect()
    }

    fn outputs(&self) -> impl Iterator<Item = Rows> + use<K> {
        self.output.into_iter().flatten().map(Rows::erase)
    }
}

impl<K: Row> Contributor for HashJoin<K> {
    type Output = Joined;

    fn name(&self) -> &str {
        "hash join"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Joined> {
        if self.pairs_all && matches!(self.kind, Kind::Semi | Kind::Anti) {
            return Err(graph.invalid("all_matches", "is set, but semi and anti joins list a left row once"));
        }
        graph.check_disjoint(&self.inputs(), &self.outputs().collect::<Vec<_>>())?;
        let (mut query, ids) = (self.query, self.left.unwrap_or(Ids::From(0)));
        let len = shared_len(graph, query.keys, &[("left_ids", ids.column()), ("validity", query.validity)])?;
        query.keys = query.keys.counted_like(len);
        let [left, right] = match self.output {
            Some(output) => output,
            None => [graph.transient("left", self.capacity)?, graph.transient("right", self.capacity)?],
        };
        let output = graph.zip(&[left.erase(), right.erase()])?;
        let output = graph.cast(output)?;

        let table = query.table;
        let lookup = graph.add(query)?;
        let required = if self.pairs_all {
            // With distinct keys the first matches are all, and far quicker. So one of the two gets no rows.
            let [few, many] = [false, true].map(|wanted| table.only_if_repeated(graph, lookup.rows, wanted));
            let few = first_matches(graph, self.kind, &table, few?, ids, output)?;
            let many = all_matches(graph, &table, many?, ids, self.kind == Kind::LeftOuter, output)?;
            function(graph, "sum_of").bind("first", few).bind("second", many).over(1).store()?.first()
        } else {
            first_matches(graph, self.kind, &table, lookup.rows, ids, output)?
        };
        let is_incomplete = table.is_incomplete(graph)?;
        let List { rows: left, count, required, overflow } =
            List::new(graph, left, required, Some(is_incomplete))?;
        Ok(Joined { left, right: right.with_count(required), count, required, overflow, lookup })
    }
}

/// Stores a pair for each left row that `kind` keeps, and returns how many were due.
fn first_matches<K>(
    graph: &mut Builder,
    kind: Kind,
    table: &HashTable<K>,
    found: Rows<u32>,
    ids: Ids,
    output: Rows<[u32; 2]>,
) -> Result<Param<u32>> {
    let is_kept = match kind {
        Kind::Inner | Kind::Semi => function::<u32>(graph, "is_found").bind("found", found).lazy()?,
        Kind::Anti => function(graph, "is_missing").bind("found", found).lazy()?,
        Kind::LeftOuter => {
            let one = graph.literal(1);
            graph.constant(one, found)?
        }
    };
    let (left, right) = (ids.all(graph, found.len())?, table.values.at(graph, found)?);
    let pairs = graph.zip(&[left, right].map(Rows::erase))?;
    let pairs = graph.cast::<[u32; 2], _>(pairs)?;
    Ok(graph.add(Compaction::new(pairs, is_kept).output(output))?.required)
}

/// A [`HashJoin`] for each batch of left rows, with its own capacity and counters. Nothing spills into a neighbour.
///
/// Left rows that were given no ids are numbered on through the batches, by their capacities.
///
/// ```
/// # use gpu_primitives_table::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "orders");
/// let customers = graph.upload("customers", &[70u32, 5])?;
/// let table = graph.add(HashIndex::new(customers))?;
/// let days = [graph.upload("monday", &[6u32, 5])?, graph.upload("tuesday", &[70u32, 9])?];
/// let joined = graph.add(BatchHashJoin::new(days.map(|orders| HashJoin::inner(table, orders))))?;
/// let (monday, tuesday) = (graph.export(joined[0].left)?, graph.export(joined[1].left)?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(monday)?, [1]);
/// assert_eq!(plan.read(tuesday)?, [2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct BatchHashJoin<K> {
    joins: Vec<HashJoin<K>>,
    first_left: u32,
}

impl<K: Row> BatchHashJoin<K> {
    /// Takes the join of each batch, as in `batches.map(|keys| HashJoin::inner(table, keys))`.
    pub fn new(joins: impl IntoIterator<Item = HashJoin<K>>) -> Self {
        Self { joins: joins.into_iter().collect(), first_left: 0 }
    }

    /// The number of the first batch's first row.
    pub fn first_left(self, first_left: u32) -> Self {
        Self { first_left, ..self }
    }
}

impl<K: Row> Contributor for BatchHashJoin<K> {
    /// One for each batch, empty or not.
    type Output = Vec<Joined>;

    fn name(&self) -> &str {
        "batch hash join"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Vec<Joined>> {
        let inputs: Vec<_> = self.joins.iter().flat_map(HashJoin::inputs).collect();
        graph.check_disjoint(&inputs, &self.joins.iter().flat_map(HashJoin::outputs).collect::<Vec<_>>())?;
        let mut next = self.first_left;
        let add = |join: HashJoin<K>| {
            let left = join.left.or(Some(Ids::From(next)));
            next = next.wrapping_add(join.query.keys.capacity());
            graph.add(HashJoin { left, ..join })
        };
        self.joins.into_iter().map(add).collect()
    }
}
