//! Counting, searching, and operations on runs and segments.

mod expand;
mod histogram;
mod runs;
mod search;
mod segmented_reduction;

pub use expand::{Expand, Expanded};
use gpu_core_exec::{Any, Builder, Len, Map, Result, Shader};
pub use histogram::{Domain, Histogram};
pub use runs::{RunLengthEncode, Runs};
pub use search::{Found, GallopingSearch, SearchSegment};
pub use segmented_reduction::SegmentedReduction;

fn shader(name: &str) -> Shader {
    Shader::bundled(&format!("aggregate/{name}.wgsl"))
}

/// Starts a map of the function `entry` of a file in `aggregate/`.
fn function<'a>(graph: &'a mut Builder, file: &str, entry: &'a str) -> Map<'a, Any> {
    graph.map_any(shader(file)).label(entry).entry(entry)
}

/// `len / divisor + added` rows, and no fewer than 0. A count carries over.
fn derived_len(graph: &mut Builder, len: Len, divisor: u32, added: i32) -> Result<Len> {
    let capacity = (len.capacity() / divisor).saturating_add_signed(added);
    if len.count().is_none() {
        return Ok(capacity.into());
    }
    let count = graph.count_of(len)?;
    let count = function(graph, "counts", "derived").bind("count", count).bind("divisor", divisor);
    let count = count.bind("added", added).over(1).lazy()?;
    Ok(Len::counted(graph.cast(count)?.first(), capacity))
}
