//! Hash indexes and joins.

use anyhow::Result;
use gpu_primitives_table::{
    BatchHashIndex, BatchHashJoin, Graph, HashIndex, HashIndexQuery, HashJoin, HashTable, INVALID, Rows,
};
use gpu_testkit::{
    bench::{Bench, Case, Outcome},
    random_word,
};

use super::{BOTH, LARGE};

pub(in super::super) const CASES: &[Case] = &[
    Case { op: "hash_build", log2_sizes: BOTH, run: |bench, n| build(bench, n, RANDOM) },
    Case { op: "hash_build_sequential", log2_sizes: LARGE, run: |bench, n| build(bench, n, SEQUENTIAL) },
    Case { op: "hash_build_strided", log2_sizes: LARGE, run: |bench, n| build(bench, n, STRIDED) },
    Case { op: "hash_build_repeated", log2_sizes: LARGE, run: |bench, n| build(bench, n, REPEATED) },
    Case { op: "hash_build_one_key", log2_sizes: LARGE, run: |bench, n| build(bench, n, ONE_KEY) },
    Case { op: "hash_join", log2_sizes: BOTH, run: |bench, n| join(bench, n, RANDOM, false) },
    Case { op: "hash_join_sequential", log2_sizes: LARGE, run: |bench, n| join(bench, n, SEQUENTIAL, false) },
    Case { op: "hash_join_strided", log2_sizes: LARGE, run: |bench, n| join(bench, n, STRIDED, false) },
    Case { op: "hash_join_repeated", log2_sizes: LARGE, run: |bench, n| join(bench, n, REPEATED, false) },
    Case { op: "hash_join_small", log2_sizes: LARGE, run: |bench, n| join(bench, n, SMALL, false) },
    Case { op: "hash_join_all_matches", log2_sizes: LARGE, run: |bench, n| join(bench, n, RANDOM, true) },
    Case {
        op: "hash_join_all_matches_of_4",
        log2_sizes: LARGE,
        run: |bench, n| join(bench, n, Keys { distinct: n.div_ceil(4), ..RANDOM }, true),
    },
    Case { op: "hash_build_batches", log2_sizes: LARGE, run: |bench, n| build_in(bench, n, RANDOM, Some(4)) },
    Case {
        op: "hash_build_batches_256",
        log2_sizes: LARGE,
        run: |bench, n| build_in(bench, n, RANDOM, Some(256)),
    },
    Case { op: "hash_join_batches", log2_sizes: LARGE, run: |bench, n| join_batches(bench, n, 4) },
    Case { op: "hash_join_batches_256", log2_sizes: LARGE, run: |bench, n| join_batches(bench, n, 256) },
    Case { op: "hash_query", log2_sizes: LARGE, run: query },
];

/// Row `i` has key `key(i % distinct)`, where `key` is one to one. So every answer is known without a table.
#[derive(Clone, Copy)]
struct Keys {
    key: fn(u32) -> u32,
    distinct: u32,
    /// Whether a join's right side has only the distinct keys.
    is_short: bool,
}

const RANDOM: Keys = Keys { key: scramble, distinct: u32::MAX, is_short: false };
const SEQUENTIAL: Keys = Keys { key: |i| i, ..RANDOM };
const STRIDED: Keys = Keys { key: |i| i.rotate_left(8), ..RANDOM };
const REPEATED: Keys = Keys { distinct: 16, ..RANDOM };
const SMALL: Keys = Keys { distinct: 4096, is_short: true, ..RANDOM };
const ONE_KEY: Keys = Keys { distinct: 1, ..RANDOM };

fn scramble(i: u32) -> u32 {
    [0x7FEB_352D, 0x846C_A68B, 1].into_iter().fold(i, |x, odd| (x ^ (x >> 15)).wrapping_mul(odd))
}

impl Keys {
    fn column(self, n: u32) -> Vec<u32> {
        (0..n).map(|row| (self.key)(row % self.distinct)).collect()
    }
}

/// Bare kernels, which make an operation's scattered accesses. `key` decides where they go.
const BARE: &str = r#"
    {{ rows("keys", "u32") }}
    {{ rows("output", "u32") }}
    {{ atomics("slots") }}
    {{ table("buckets", "vec4u") }}
    {{ table("column", "u32") }}
    fn mixed(key: u32) -> u32 {
        let half = (key ^ (key >> 16u)) * 0x7FEB352Du;
        let whole = (half ^ (half >> 15u)) * 0x846CA68Bu;
        return whole ^ (whole >> 16u);
    }
    fn each_row(row: u32) {
        let key = load_keys(row);
        let hash = mixed(key);
        {% if JOB == "insert" %}
        if load_slots(hash % len_slots()) == 0u { atomic_compare_exchange_slots(hash % len_slots(), 0u, 1u); }
        {% elif JOB == "add" %}
        atomic_add_slots(key, 1u);
        {% else %}
        let bucket = load_buckets(hash % len_buckets());
        var found = bucket.x + bucket.y + bucket.z + bucket.w;
        if hash >> 31u == 0u {
            {% for k in range(LOADS) %}
            found += load_column(mixed(hash + found + {{ k }}u) % len_column());
            {% endfor %}
        }
        store_output(row, found);
        {% endif %}
    }
    {% include "lib/each_row.wgsl" %}
"#;

/// Clears `slots` words, and then each of the kept keys does `job` to one of them.
pub(super) fn bare_atomics(bench: &Bench, job: &str, slots: u32, keys: &[u32]) -> Result<()> {
    let mut graph = bench.graph();
    let ((keys, _), slots) =
        (bench.input(&mut graph, "keys", || keys.to_vec())?, graph.transient("slots", slots)?);
    graph.fill(slots, 0u32)?;
    graph.kernel("bare", BARE).define("JOB", job).bind("keys", keys).bind("slots", slots).dispatch()?;
    graph.export(slots)?;
    bench.bare(graph)
}

/// Each probe reads a bucket, and half of them then compare a key. For all matches of keys that repeat,
/// each right key does the same, and a hit also fetches its run and its first value.
fn bare_join(bench: &Bench, keys: &[u32], probes: &[u32], pairs_all: bool) -> Result<()> {
    let (mut graph, n) = (bench.graph(), keys.len() as u32);
    let buckets = bench.gpu.zeroed::<[u32; 4]>("buckets", n.div_ceil(2).next_power_of_two())?;
    let buckets = graph.import::<[u32; 4]>("buckets", &buckets)?;
    let (keys, _) = bench.input(&mut graph, "keys", || keys.to_vec())?;
    let (probes, _) = bench.input(&mut graph, "probes", || probes.to_vec())?;
    let passes: &[_] = if pairs_all { &[(probes, 3), (keys, 0)] } else { &[(probes, 1)] };
    for &(sought, loads) in passes {
        let output = graph.transient::<u32>("output", sought)?;
        let kernel = graph.kernel("bare", BARE).define("JOB", "find").define("LOADS", loads);
        kernel
            .bind("keys", sought)
            .bind("buckets", buckets)
            .bind("column", keys)
            .bind("output", output)
            .dispatch()?;
        graph.export(output)?;
    }
    bench.bare(graph)
}

fn batches(graph: &mut Graph, rows: Rows<u32>, count: u32) -> Result<Vec<Rows<u32>>> {
    let (n, part) = (rows.capacity(), rows.capacity().div_ceil(count));
    (0..count).map(|k| Ok(graph.slice(rows, n.min(k * part)..n.min((k + 1) * part))?)).collect()
}

fn build(bench: &Bench, n: u32, keys: Keys) -> Result<Outcome> {
    build_in(bench, n, keys, None)
}

fn build_in(bench: &Bench, n: u32, keys: Keys, batch_count: Option<u32>) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (rows, host_keys) = bench.input(&mut graph, "keys", || keys.column(n))?;
    let table = match batch_count.map(|count| batches(&mut graph, rows, count)) {
        Some(batches) => graph.add(BatchHashIndex::new(batches?))?,
        None => graph.add(HashIndex::new(rows))?,
    };
    let table = table.export(&mut graph)?;
    bare_atomics(bench, "insert", (2 * n).next_power_of_two(), &host_keys)?;
    bench.measure(graph, |built| {
        let mut graph = bench.graph();
        let (table, (rows, _)) =
            (table.import(built, &mut graph)?, bench.input(&mut graph, "keys", || keys.column(n))?);
        let values = graph.add(HashIndexQuery::new(table, rows))?.values;
        let values = graph.export(values)?;
        let mut plan = graph.compile()?;
        plan.submit(&())?;
        Ok(plan.read(values)?.into_iter().eq((0..n).map(|row| row % keys.distinct)))
    })
}

/// `n` probes in random order, of which half hit, and a table that is built beforehand.
struct Probing {
    graph: Graph,
    table: HashTable<u32>,
    probes: Rows<u32>,
}

/// The row whose key a probe seeks, of `distinct` rows and as many that are absent.
fn sought(probe: u32, distinct: u32) -> u32 {
    random_word(2, probe) % (2 * distinct)
}

fn probing(bench: &Bench, n: u32, keys: Keys, pairs_all: bool) -> Result<Probing> {
    let mut builder = bench.graph();
    let right_rows = if keys.is_short { keys.distinct.min(n) } else { n };
    let (rows, host_keys) = bench.input(&mut builder, "keys", || keys.column(right_rows))?;
    let table = builder.add(HashIndex::new(rows))?.export(&mut builder)?;
    let mut built = builder.compile()?;
    built.submit(&())?;

    let mut graph = bench.graph();
    let (probes, host_probes) = bench.input(&mut graph, "probes", || {
        (0..n).map(|row| (keys.key)(sought(row, keys.distinct.min(n)))).collect()
    })?;
    bare_join(bench, &host_keys, &host_probes, pairs_all && keys.distinct < n)?;
    Ok(Probing { table: table.import(&built, &mut graph)?, graph, probes })
}

fn query(bench: &Bench, n: u32) -> Result<Outcome> {
    let Probing { mut graph, table, probes } = probing(bench, n, RANDOM, false)?;
    let values = graph.add(HashIndexQuery::new(table, probes))?.values;
    bench.measure_rows(graph, values, || {
        (0..n).map(|row| sought(row, n)).map(|row| if row < n { row } else { INVALID }).collect()
    })
}

fn join_batches(bench: &Bench, n: u32, count: u32) -> Result<Outcome> {
    let Probing { mut graph, table, probes } = probing(bench, n, RANDOM, false)?;
    let joins = batches(&mut graph, probes, count)?.into_iter().map(|part| HashJoin::inner(table, part));
    let mut pairs = Vec::new();
    for joined in graph.add(BatchHashJoin::new(joins))? {
        pairs.push((graph.export(joined.left)?, graph.export(joined.right)?));
    }
    bench.measure(graph, |plan| {
        let mut found = Vec::new();
        for (left, right) in pairs {
            found.extend(plan.read(left)?.into_iter().zip(plan.read(right)?));
        }
        Ok(found.into_iter().eq((0..n).map(|row| (row, sought(row, n))).filter(|&(_, right)| right < n)))
    })
}

fn join(bench: &Bench, n: u32, keys: Keys, pairs_all: bool) -> Result<Outcome> {
    let Probing { mut graph, table, probes } = probing(bench, n, keys, pairs_all)?;
    let (join, distinct) = (HashJoin::inner(table, probes), keys.distinct.min(n));
    let most = if pairs_all { n.div_ceil(distinct) } else { 1 };
    let joined =
        graph.add(if pairs_all { join.all_matches().capacity(n.max(n / 8 * 5 * most)) } else { join })?;
    let (left, right) = (graph.export(joined.left)?, graph.export(joined.right)?);
    bench.measure(graph, |plan| {
        let hits = (0..n).map(|row| (row, sought(row, distinct))).filter(|&(_, first)| first < distinct);
        let due = hits.flat_map(|(row, first)| {
            (first..n).step_by(distinct as usize).take(most as usize).map(move |right| (row, right))
        });
        let (left, right) = (plan.read(left)?, plan.read(right)?);
        Ok(left.len() == right.len() && left.into_iter().zip(right).eq(due))
    })
}
