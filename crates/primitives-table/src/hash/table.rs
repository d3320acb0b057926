//! A built hash table.

use bytemuck::{Pod, Zeroable};
use gpu_primitives::{Binding, Builder, Kernel, Layout, Param, Plan, Result, Row, Rows, Shader};

use super::{Ids, function, query::tally, shared_len};

/// How many buckets a search reads in a table that was given more keys than its capacity.
pub(super) const CROWDED_PROBES: u32 = 16;

/// Searches of a table that stays in the cache are short, so fewer workgroups take more of them each.
/// On an H100 that is 4 to 10% faster for few keys, and 3% slower for 2^24.
const CACHED_BUCKETS: u32 = 1 << 18;
const CACHED_GROUPS: u32 = 4224;

/// What a [`HashIndex`](crate::HashIndex) builds, for any number of lookups and joins.
///
/// To build it once and probe it in every frame, [`export`](Self::export) it from one graph and
/// [`import`](Self::import) it into another.
#[derive(Clone, Copy, Debug)]
pub struct HashTable<K> {
    pub(super) geometry: Geometry,
    pub(super) keys: Rows<K>,
    pub(super) values: Ids,
    pub(super) validity: Option<Rows<u32>>,
    pub(super) buckets: Rows<[u32; 4]>,
    /// One row: see `table/hash_insert.wgsl`.
    pub(super) state: Rows<[u32; 4]>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Geometry {
    pub capacity: u32,
    pub buckets: u32,
    pub max_probes: u32,
    /// The bits of a slot that hold its row.
    pub row_bits: u32,
}

impl Geometry {
    /// Binds what `table/hash.wgsl` declares, but for the probe limit.
    pub fn bind<'a, K: Row>(self, kernel: Kernel<'a>, keys: Rows<K>) -> Kernel<'a> {
        (kernel.define("WORDS", K::format().words()).bind("stored_keys", keys.without_count()))
            .bind("row_mask", u32::MAX >> (32 - self.row_bits))
            .bind("bucket_mask", self.buckets - 1)
    }
}

/// What became of the rows of a [`HashTable`]. The first four sum to their number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct IndexStatistics {
    /// The keys in the table.
    pub distinct: u32,
    /// Rows whose key an earlier row holds.
    pub duplicates: u32,
    /// Rows whose key found no room.
    pub dropped: u32,
    /// Rows that the validity mask left out.
    pub excluded: u32,
    /// The buckets that finding every row's key reads, saturating. It may differ between runs.
    pub total_probes: u32,
    /// The most for one row.
    pub longest_probe: u32,
}

/// For each key, the table's row or `INVALID`; and the buckets read, if that was asked for.
pub(super) struct Matches {
    pub rows: Rows<u32>,
    pub probes: Option<Rows<u32>>,
}

impl<K: Row> HashTable<K> {
    /// 1 if a key was dropped, otherwise 0. Joins pass it on as their `overflow`.
    pub fn is_incomplete(&self, graph: &mut Builder) -> Result<Param<u32>> {
        let map = function(graph, "is_incomplete").bind("state", self.state);
        Ok(map.bind("capacity", self.geometry.capacity).lazy()?.first())
    }

    /// Adds a pass that looks up every row of the table.
    pub fn statistics(&self, graph: &mut Builder) -> Result<Param<IndexStatistics>> {
        graph.scope("index statistics", |graph| {
            let Matches { rows, probes } = self.find(graph, self.keys, self.validity, None, true)?;
            let held = function(graph, "held_tally").bind("found", rows).bind("probes", probes).lazy()?;
            let lost = function(graph, "lost_tally").bind("found", rows);
            let lost = lost.bind("validity", Binding::or(self.validity, 1u32)).lazy()?;
            let (held, lost) = (tally::<[u32; 4]>(graph, held)?.row(), tally::<[u32; 4]>(graph, lost)?.row());
            let pairs = [(held, 0), (lost, 0), (held, 8)]
                .map(|(tally, at)| graph.field::<[u32; 2], _>(tally, at).map(Rows::erase));
            let all = graph.zip(&pairs.into_iter().collect::<Result<Vec<_>>>()?)?;
            Ok(graph.cast(all)?.first())
        })
    }

    /// Makes the table a result of its graph, for [`Self::import`].
    pub fn export(&self, graph: &mut Builder) -> Result<Self> {
        graph.scope("export table", |graph| {
            let count = self.keys.len().count().map(|_| graph.count_of(self.keys)).transpose()?;
            self.moved(graph, count, &Export)
        })
    }

    /// The exported table of `plan` as an input of another graph, with no copy.
    ///
    /// It holds whatever `plan` built last, so submit that first.
    pub fn import<P>(&self, plan: &Plan<P>, graph: &mut Builder) -> Result<Self> {
        graph.scope("hash table", |graph| self.moved(graph, self.keys.len().count(), plan))
    }

    fn moved(&self, graph: &mut Builder, count: Option<Param<u32>>, way: &impl Move) -> Result<Self> {
        let count = count.map(|count| way.rows(graph, count.row())).transpose()?.map(Rows::first);
        let mut column = |rows| way.column(graph, rows, count);
        let values = match self.values {
            Ids::Column(values) => Ids::Column(column(values)?),
            numbered => numbered,
        };
        Ok(Self {
            geometry: self.geometry,
            values,
            validity: self.validity.map(column).transpose()?,
            keys: way.column(graph, self.keys, count)?,
            buckets: way.rows(graph, self.buckets)?,
            state: way.rows(graph, self.state)?,
        })
    }

    /// All of `rows` if whether two rows of the table have one key is as `wanted`, and otherwise none.
    pub(super) fn only_if_repeated<T>(
        &self,
        graph: &mut Builder,
        rows: Rows<T>,
        wanted: bool,
    ) -> Result<Rows<T>> {
        let count = graph.count_of(rows)?;
        let map =
            function(graph, if wanted { "if_repeated" } else { "if_distinct" }).bind("state", self.state);
        Ok(rows.without_count().with_count(map.bind("count", count).lazy()?.first()))
    }

    pub(super) fn find(
        &self,
        graph: &mut Builder,
        keys: Rows<K>,
        validity: Option<Rows<u32>>,
        max_probes: Option<u32>,
        counts_probes: bool,
    ) -> Result<Matches> {
        let len = shared_len(graph, keys, &[("validity", validity)])?;
        let max_probes = max_probes.unwrap_or(self.geometry.max_probes).min(self.geometry.buckets);
        let limit = function::<u32>(graph, "probe_limit").bind("state", self.state);
        let limit = limit.bind("capacity", self.geometry.capacity).bind("max_probes", max_probes);
        let limit = limit.bind("crowded_probes", CROWDED_PROBES).lazy()?.first();
        let rows = graph.transient("matches", len)?;
        let probes = counts_probes.then(|| graph.transient("probes", len)).transpose()?;
        let groups = if self.geometry.buckets <= CACHED_BUCKETS { CACHED_GROUPS } else { u32::MAX };
        let find = graph.kernel("find", Shader::bundled("table/hash_find.wgsl")).max_groups(groups);
        (self.geometry.bind(find, self.keys).bind("max_probes", limit).bind("buckets", self.buckets))
            .bind("keys", keys)
            .bind("validity", Binding::or(validity, 1u32))
            .bind("matches", rows)
            .bind("probes", probes)
            .over(len)
            .dispatch()?;
        Ok(Matches { rows, probes })
    }
}

/// A way to take a table's rows out of a graph, or into one.
trait Move {
    fn rows<T: Row>(&self, graph: &mut Builder, rows: Rows<T>) -> Result<Rows<T>>;

    fn column<T: Row>(
        &self,
        graph: &mut Builder,
        rows: Rows<T>,
        count: Option<Param<u32>>,
    ) -> Result<Rows<T>> {
        let rows = self.rows(graph, rows.without_count())?;
        Ok(count.map_or(rows, |count| rows.with_count(count)))
    }
}

struct Export;

impl Move for Export {
    fn rows<T: Row>(&self, graph: &mut Builder, rows: Rows<T>) -> Result<Rows<T>> {
        graph.export(rows)
    }
}

impl<P> Move for Plan<P> {
    fn rows<T: Row>(&self, graph: &mut Builder, rows: Rows<T>) -> Result<Rows<T>> {
        if rows.capacity() == 0 {
            return graph.upload("part", &[]);
        }
        let range = self.buffer(rows)?;
        let words = graph.import::<u32>("part", &range.buffer)?;
        graph.view(words, Layout::new(rows.capacity()).offset(range.offset_bytes))
    }
}
