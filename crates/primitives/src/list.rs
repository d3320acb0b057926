//! Outputs whose length the GPU decides.

use gpu_core_exec::{Binding, Builder, Param, Result, Rows, Shader};

/// A bounded list: the first results that fit its capacity.
///
/// To put a counter in a buffer of yours, such as an indirect command, [`Builder::copy`] its [`Param::row`].
#[derive(Clone, Copy, Debug)]
pub struct List<T> {
    /// The stored results. They carry their count into the next operation.
    pub rows: Rows<T>,
    /// How many are stored. It never passes the capacity, so it can drive an indirect command.
    pub count: Param<u32>,
    /// How many results were due.
    pub required: Param<u32>,
    /// 1 if some did not fit, or if a structure that they came from was incomplete; otherwise 0.
    pub overflow: Param<u32>,
}

impl<T> List<T> {
    /// For contributors: the list in `rows`, once a node has written `required`. The other counters are lazy.
    pub fn new(
        graph: &mut Builder,
        rows: Rows<T>,
        required: Param<u32>,
        is_incomplete: Option<Param<u32>>,
    ) -> Result<Self> {
        let rows = rows.with_count(required);
        let overflow = graph.map::<u32>(Shader::bundled("select/overflow.wgsl")).label("overflow").over(1);
        let overflow = overflow
            .bind("required", required)
            .bind("capacity", rows.capacity())
            .bind("is_incomplete", Binding::from(is_incomplete));
        let overflow = overflow.lazy()?.first();
        Ok(Self { rows, count: graph.count_of(rows)?, required, overflow })
    }
}
