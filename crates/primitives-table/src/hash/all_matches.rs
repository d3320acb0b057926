//! Pairing a left row with every right row of its key.

use gpu_primitives::{Builder, Expand, Map, Param, Result, Row, Rows, Shader, Sort};

use super::{HashTable, Ids};

/// Stores the pairs that fit in `output`, and returns how many were due.
///
/// `found` has the first right row of each left row's key. A stable sort by that same number puts
/// the right rows of a key in one run. If no two have one key, that is skipped, and `found` must be empty.
pub(super) fn all_matches<K: Row>(
    graph: &mut Builder,
    table: &HashTable<K>,
    found: Rows<u32>,
    ids: Ids,
    keeps_misses: bool,
    output: Rows<[u32; 2]>,
) -> Result<Param<u32>> {
    let keys = table.only_if_repeated(graph, table.keys, true)?;
    let validity = table.validity.map(|validity| validity.without_count().counted_like(keys));
    let firsts = table.find(graph, keys, validity, None, false)?.rows;
    let values = table.values.all(graph, firsts.len())?;
    let sorted = graph.add(Sort::pairs(firsts, values).key_bits(table.geometry.row_bits))?;
    let runs = graph.transient::<[u32; 2]>("runs", firsts.capacity())?;
    let (starts, ends) = (graph.field::<u32, _>(runs, 0)?, graph.field::<u32, _>(runs, 4)?);
    let note = graph.kernel("runs", Shader::bundled("table/join_runs.wgsl")).over(firsts);
    note.bind("firsts", sorted.keys.without_count()).bind("starts", starts).bind("ends", ends).dispatch()?;

    // Each left row fetches its run once, since that access is at random.
    let own = function::<[u32; 2]>(graph, "own_run").bind("runs", runs).bind("found", found);
    let own = own.bind("on_a_miss", u32::from(keeps_misses)).store()?;
    let (starts, lengths) = (graph.field::<u32, _>(own, 0)?, graph.field(own, 4)?);
    let expanded = graph.add(Expand::new(lengths, output.capacity()).lazy())?;
    let pairs = function::<[u32; 2]>(graph, "pair").bind("entry", expanded.entries.rows);
    let pairs = pairs.bind("starts", starts.without_count()).bind("values", sorted.values.without_count());
    let pairs = match ids {
        Ids::From(first) => pairs.bind("first_left", first),
        Ids::Column(ids) => {
            pairs.define("HAS_IDS", true).bind("left_ids", ids.without_count()).bind("first_left", 0u32)
        }
    };
    pairs.store_in(output)?;
    Ok(expanded.entries.required)
}

fn function<'a, T: Row>(graph: &'a mut Builder, entry: &'a str) -> Map<'a, T> {
    graph.map(Shader::bundled("table/join_pairs.wgsl")).label(entry).entry(entry)
}
