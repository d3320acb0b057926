//! Every operation against its CPU reference, in one binary so that devices and pipelines are shared.

mod grid;
mod hierarchy;
mod picking;
mod reference;
mod scene;
mod selection;

use gpu_primitives_scene::{Capabilities, Graph, List, Result};
use gpu_testkit::rules::{Rules, Trial};

/// For operations made of maps and of primitives that have tests of their own.
fn streaming_rules() -> Rules {
    Rules::new().composed()
}

/// The same, for those that access an operand at random.
fn table_rules() -> Rules {
    streaming_rules().most_rows(3001).random_access()
}

#[track_caller]
fn expect_list(trial: &mut Trial, list: List<u32>, due: Vec<u32>) {
    // One column, since each lazy counter would be a pipeline of its own.
    let counters = [list.count, list.required, list.overflow].map(|counter| counter.row().erase());
    let counters = trial.zip(&counters).and_then(|counters| trial.cast(counters)).unwrap();
    let (required, capacity) = (due.len() as u32, list.rows.capacity());
    trial.expect(counters, vec![[required.min(capacity), required, u32::from(required > capacity)]]);
    trial.expect(list.rows, due.into_iter().take(capacity as usize).collect());
}

/// Checks that `declare` fails with a message that has `part` in it.
#[track_caller]
fn assert_refused<T>(part: &str, declare: impl FnOnce(&mut Graph) -> Result<T>) {
    let context = gpu_testkit::noop(&Capabilities::baseline());
    let message = declare(&mut Graph::new(&context, "test")).err().expect("it was accepted").to_string();
    assert!(message.contains(part), "{message}");
}
