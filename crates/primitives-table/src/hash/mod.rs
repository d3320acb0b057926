//! Hash indexes, and lookups and joins against them.

mod all_matches;
mod index;
mod join;
mod query;
mod table;

use gpu_primitives::{Builder, Len, Map, Result, Row, Rows, Shader};
pub use index::{BatchHashIndex, HashIndex};
pub use join::{BatchHashJoin, HashJoin, Joined};
pub use query::{HashIndexQuery, Lookup, QueryStatistics};
pub use table::{HashTable, IndexStatistics};

/// Starts the function `entry` of `table/hash_rows.wgsl`.
fn function<'a, T: Row>(graph: &'a mut Builder, entry: &'a str) -> Map<'a, T> {
    graph.map(Shader::bundled("table/hash_rows.wgsl")).label(entry).entry(entry)
}

/// The length that `keys` share with those of `columns` that are given.
fn shared_len<K>(graph: &Builder, keys: Rows<K>, columns: &[(&str, Option<Rows<u32>>)]) -> Result<Len> {
    let given = columns.iter().filter_map(|&(name, rows)| Some((name, rows?.len())));
    Ok(graph.common_len([("keys", keys.len())].into_iter().chain(given))?.unwrap_or(keys.len()))
}

/// A `u32` for each row of one side: the values of an index, or the ids of a join's left rows.
#[derive(Clone, Copy, Debug)]
enum Ids {
    /// This plus the row number.
    From(u32),
    Column(Rows<u32>),
}

impl Ids {
    fn column(self) -> Option<Rows<u32>> {
        if let Self::Column(column) = self { Some(column) } else { None }
    }

    /// The ids of the first `len` rows, lazily.
    fn all(self, graph: &mut Builder, len: Len) -> Result<Rows<u32>> {
        let rows = graph.row_numbers(len)?;
        self.column()
            .map_or_else(|| self.at(graph, rows), |column| Ok(column.without_count().counted_like(len)))
    }

    /// The id of each of `rows`, lazily. `INVALID` stays so.
    fn at(self, graph: &mut Builder, rows: Rows<u32>) -> Result<Rows<u32>> {
        let map = match self {
            Self::From(first) => function(graph, "numbered").bind("first", first),
            Self::Column(column) => function(graph, "listed").bind("values", column.without_count()),
        };
        map.bind("found", rows).lazy()
    }
}
