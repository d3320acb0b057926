//! Building a hash table.

use gpu_primitives::{Binding, Builder, Contributor, INVALID, Layout, Len, Result, Row, Rows, Shader};

use super::{
    HashTable, Ids, function, shared_len,
    table::{CROWDED_PROBES, Geometry},
};

/// The widest key.
const MAX_KEY_BYTES: u64 = 64;

/// A small table has this many times the room it needs, up to this many slots, so that few buckets are full.
/// On an H100 that builds 2^16 keys and joins with 2^12 in a quarter less time. Larger ones would leave the cache.
const SPARSE: [(u64, u64); 2] = [(4, 1 << 15), (2, 1 << 20)];

/// Builds a [`HashTable`] from keys to `u32` values at each encoding. Of a repeated key, the lowest row's value wins.
///
/// A key is any row of up to 64 bytes: a `u32`, a `u64`, or several columns [zipped](Builder::zip).
/// Keys are equal when their bits are, and none is reserved. The keys must fit one storage
/// binding, and so must the table: a word for each of twice the keys, rounded up to a power of two.
///
/// The hash function is fixed, so keys that were crafted to collide make it slow, though never wrong.
///
/// ```
/// # use gpu_primitives_table::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "orders");
/// let customers = graph.upload("customers", &[70u64, u64::MAX, 5])?;
/// let orders = graph.upload("orders", &[5u64, 6, 70, 5])?;
/// let table = graph.add(HashIndex::new(customers))?;
/// let joined = graph.add(HashJoin::inner(table, orders))?;
/// let (order, customer) = (graph.export(joined.left)?, graph.export(joined.right)?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(order)?, [0, 2, 3]);
/// assert_eq!(plan.read(customer)?, [2, 0, 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct HashIndex<K> {
    keys: Rows<K>,
    values: Ids,
    validity: Option<Rows<u32>>,
    limits: Limits,
}

#[derive(Clone, Copy, Debug, Default)]
struct Limits {
    capacity: Option<u32>,
    max_probes: Option<u32>,
}

/// The settings that both kinds of index have.
macro_rules! limit_methods {
    () => {
        /// The most distinct keys, a power of two. By default it is at least twice the rows, and nothing is dropped.
        ///
        /// With more keys than this the table is incomplete. Which keys it keeps is unspecified,
        /// but each has its right value, and building and lookups stay fast.
        pub fn capacity(mut self, capacity: u32) -> Self {
            self.limits.capacity = Some(capacity);
            self
        }

        /// Drops a row that finds no room in this many buckets of four slots, which makes the table incomplete.
        pub fn max_probes(mut self, max_probes: u32) -> Self {
            self.limits.max_probes = Some(max_probes);
            self
        }
    };
}

impl<K: Row> HashIndex<K> {
    /// Maps each key to its row number.
    pub fn new(keys: Rows<K>) -> Self {
        Self { keys, values: Ids::From(0), validity: None, limits: Limits::default() }
    }

    /// Maps each key to its row of `values` instead.
    pub fn values(self, values: Rows<u32>) -> Self {
        Self { values: Ids::Column(values), ..self }
    }

    /// Maps each key to `first_value` plus its row number instead.
    pub fn first_value(self, first_value: u32) -> Self {
        Self { values: Ids::From(first_value), ..self }
    }

    /// Leaves out the rows where `validity` is false, such as null keys.
    pub fn validity(self, validity: Rows<u32>) -> Self {
        Self { validity: Some(validity), ..self }
    }

    limit_methods!();
}

impl Limits {
    fn geometry(self, graph: &Builder, rows: u32) -> Result<Geometry> {
        if let Some(capacity) = self.capacity.filter(|capacity| !capacity.is_power_of_two()) {
            return Err(graph.invalid("capacity", format!("is {capacity}, which is not a power of two")));
        }
        if self.max_probes == Some(0) {
            return Err(graph.invalid("max_probes", "is 0; allow at least one"));
        }
        let roomy = (2 * u64::from(rows)).next_power_of_two();
        let most_slots = 1 << (graph.capabilities().max_binding_bytes() / 4).ilog2();
        let sparse = SPARSE.map(|(times, slots)| (times * roomy).min(slots).min(most_slots));
        let capacity = self.capacity.map_or(sparse.into_iter().fold(roomy, u64::max), u64::from);
        // The table is never more than half full of keys that count, which keeps every search short.
        let slots = capacity.max(roomy.min(2 * capacity)).max(4);
        let advice = "give a smaller `capacity`, or request a larger `max_storage_buffer_binding_size`";
        graph.check_limit(
            "keys",
            4 * slots,
            graph.capabilities().max_binding_bytes(),
            "bytes of slots",
            advice,
        )?;
        let buckets = (slots / 4) as u32;
        Ok(Geometry {
            capacity: capacity as u32,
            buckets,
            max_probes: self.max_probes.unwrap_or(buckets).min(buckets),
            row_bits: (rows + 1).ilog2() + 1,
        })
    }
}

impl<K: Row> Contributor for HashIndex<K> {
    type Output = HashTable<K>;

    fn name(&self) -> &str {
        "hash index"
    }

    fn contribute(self, graph: &mut Builder) -> Result<HashTable<K>> {
        let len =
            shared_len(graph, self.keys, &[("values", self.values.column()), ("validity", self.validity)])?;
        let key_bytes = size_of::<K>() as u64;
        graph.check_limit("keys", key_bytes, MAX_KEY_BYTES, "bytes in a row", "use a narrower key")?;
        let (needed, limit) =
            (key_bytes * u64::from(len.capacity()), graph.capabilities().max_binding_bytes());
        let advice = "index the smaller side, or request a larger `max_storage_buffer_binding_size`";
        graph.check_limit("keys", needed, limit, "bytes in one binding", advice)?;
        let geometry = self.limits.geometry(graph, len.capacity())?;

        let keys = own_copy(graph, "keys", self.keys, len)?;
        let values = match self.values {
            Ids::Column(values) => Ids::Column(own_copy(graph, "values", values, len)?),
            numbered => numbered,
        };
        let validity =
            self.validity.map(|validity| own_copy(graph, "validity", validity, len)).transpose()?;
        let (buckets, state) = (graph.transient("buckets", geometry.buckets)?, graph.transient("state", 1)?);
        let (buckets, state) = (graph.fill(buckets, [INVALID; 4])?, graph.fill(state, [0u32, 0, 0, 1])?);
        let slots = graph.view::<u32, _>(buckets, Layout::new(4 * geometry.buckets))?;
        let counters = graph.view::<u32, _>(state, Layout::new(4))?;

        geometry
            .bind(graph.kernel("insert", Shader::bundled("table/hash_insert.wgsl")), keys)
            .bind("max_probes", geometry.max_probes)
            .bind("crowded_probes", CROWDED_PROBES)
            .bind("capacity", geometry.capacity)
            .bind("validity", Binding::or(validity, 1u32))
            .bind("slots", slots)
            .bind("state", counters)
            .over(keys)
            .dispatch()?;
        if geometry.capacity < len.capacity() {
            let trim = graph.kernel("trim", Shader::bundled("table/hash_trim.wgsl")).in_place();
            trim.bind("slots", slots)
                .bind("state", counters)
                .bind("capacity", geometry.capacity)
                .dispatch()?;
        }
        Ok(HashTable { geometry, keys, values, validity, buckets, state })
    }
}

/// Lookups read these long after the build, so they must be packed and out of the caller's reach.
fn own_copy<T: Row>(graph: &mut Builder, label: &str, rows: Rows<T>, len: Len) -> Result<Rows<T>> {
    let copy = graph.transient(label, len.capacity())?;
    graph.copy(rows.counted_like(len), copy)
}

/// One [`HashIndex`] over batches of keys, in which the earliest included row of all wins a repeated key.
///
/// By default a key's value is its row number, counted through all batches.
///
/// ```
/// # use gpu_primitives_table::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "customers");
/// let batches = [graph.upload("old", &[70u32, 5])?, graph.upload("new", &[5u32, 8])?];
/// let table = graph.add(BatchHashIndex::new(batches).bases([100, 200]))?;
/// let wanted = graph.upload("wanted", &[8u32, 5])?;
/// let lookup = graph.add(HashIndexQuery::new(table, wanted))?;
/// let values = graph.export(lookup.values)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(values)?, [201, 101]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct BatchHashIndex<K> {
    batches: Vec<Rows<K>>,
    bases: Option<Vec<u32>>,
    values: Option<Rows<u32>>,
    validity: Option<Rows<u32>>,
    limits: Limits,
}

impl<K: Row> BatchHashIndex<K> {
    /// Indexes `batches`, which have fixed lengths and may be empty.
    pub fn new(batches: impl IntoIterator<Item = Rows<K>>) -> Self {
        let batches = batches.into_iter().collect();
        Self { batches, bases: None, values: None, validity: None, limits: Limits::default() }
    }

    /// Maps each key to its batch's base plus its row within the batch. Empty batches need a base too.
    pub fn bases(self, bases: impl IntoIterator<Item = u32>) -> Self {
        Self { bases: Some(bases.into_iter().collect()), ..self }
    }

    /// Maps each key to its row of `values`, which run through all batches.
    pub fn values(self, values: Rows<u32>) -> Self {
        Self { values: Some(values), ..self }
    }

    /// Leaves out the rows where `validity`, which runs through all batches, is false.
    pub fn validity(self, validity: Rows<u32>) -> Self {
        Self { validity: Some(validity), ..self }
    }

    limit_methods!();
}

impl<K: Row> Contributor for BatchHashIndex<K> {
    type Output = HashTable<K>;

    fn name(&self) -> &str {
        "batch hash index"
    }

    fn contribute(self, graph: &mut Builder) -> Result<HashTable<K>> {
        let keys = graph.concat(&self.batches)?;
        let values = match (self.bases, self.values) {
            (Some(_), Some(_)) => {
                return Err(graph.invalid("bases", "cannot be given together with `values`"));
            }
            (Some(bases), None) if bases.len() != self.batches.len() => {
                let reason = format!("has {} entries for {} batches", bases.len(), self.batches.len());
                return Err(graph.invalid("bases", reason));
            }
            (Some(bases), None) => {
                let starts = self
                    .batches
                    .iter()
                    .scan(0, |end, batch| Some(std::mem::replace(end, *end + batch.capacity())));
                let chunks: Vec<_> = starts.zip(bases).map(<[u32; 2]>::from).collect();
                let chunks = graph.upload("bases", &chunks)?;
                Ids::Column(function(graph, "chunk_value").bind("chunks", chunks).over(keys).lazy()?)
            }
            (None, values) => values.map_or(Ids::From(0), Ids::Column),
        };
        HashIndex { keys, values, validity: self.validity, limits: self.limits }.contribute(graph)
    }
}
