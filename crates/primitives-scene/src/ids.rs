//! What a list calls its rows.

use gpu_primitives::{Builder, Len, Result, Rows};

use crate::steps::word_map;

/// The id of each row. A `u32` and a column convert to one.
#[derive(Clone, Copy, Debug)]
pub enum Ids {
    /// This number plus the row. The last must fit a `u32`.
    From(u32),
    /// One id for each row.
    Column(Rows<u32>),
}

impl From<u32> for Ids {
    fn from(first_index: u32) -> Self {
        Self::From(first_index)
    }
}

impl From<Rows<u32>> for Ids {
    fn from(column: Rows<u32>) -> Self {
        Self::Column(column)
    }
}

impl Ids {
    /// The ids of `len` rows, which a column must have too.
    pub(crate) fn rows(self, graph: &mut Builder, len: Len) -> Result<Rows<u32>> {
        match self {
            Self::From(first) => {
                let end = u64::from(first) + u64::from(len.capacity());
                graph.check_limit("ids", end, 1 << 32, "ids", "start them lower")?;
                word_map(graph, "offset").bind("first", first).over(len).lazy()
            }
            Self::Column(column) => graph.common_len([("rows", len), ("ids", column.len())]).map(|_| column),
        }
    }
}
