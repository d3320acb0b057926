//! Histograms, searches, runs and segments.

mod histogram;
mod reference;
mod search;
mod segments;

use gpu_primitives::{Capabilities, Context, Graph, Result};

/// The message of the error that `declare` gives.
#[track_caller]
fn refusal<T>(declare: impl FnOnce(&mut Graph) -> Result<T>) -> String {
    let context: Context = gpu_testkit::noop(&Capabilities::baseline());
    declare(&mut Graph::new(&context, "test")).err().expect("it was accepted").to_string()
}
