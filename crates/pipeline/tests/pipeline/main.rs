//! The pipeline, through its public API. Time is a clock that the tests set.

mod blueprints;
mod constraints;
mod edits;
mod graphs;
mod streams;
mod stress;

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use gpu_pipeline::*;
use gpu_testkit::{devices, fastest};

fn number() -> Port {
    Port::host::<u32>()
}

/// A CPU stage from one number to another, or to none.
fn host(name: &str, apply: impl Fn(u32) -> Option<u32> + Send + Sync + 'static) -> Stage {
    let run =
        move |call: &mut Call| Ok(apply(*call.value("in")?).map_or(Ok(()), |value| call.emit("out", value))?);
    Stage::cpu(name, run).input("in", number()).output("out", number())
}

/// A GPU stage that adds its parameter `k` to each `u32`.
fn add(name: &str, k: u32) -> Stage {
    let shader = r#"{{ param("k", "u32") }} fn map(x: u32) -> u32 { return x + k(); }"#;
    Stage::pointwise(name, Pointwise::elements(shader)).param("k", k)
}

/// A CPU stage that passes a tensor on if `keep` says so.
fn gate(name: &str, keep: impl Fn(&mut Call) -> StageResult<bool> + Send + Sync + 'static) -> Stage {
    let run = move |call: &mut Call| {
        if keep(call)? { Ok(call.forward("in", "out")?) } else { Ok(()) }
    };
    Stage::cpu(name, run).input("in", Port::tensor()).output("out", Port::tensor())
}

/// `stages` from the input `x` to the output `y`.
fn line(input: impl Into<Port>, stages: impl IntoIterator<Item = Stage>) -> Blueprint {
    let mut blueprint = Blueprint::new();
    blueprint.input("x", input).unwrap();
    let last = blueprint.chain("x", stages).unwrap();
    blueprint.output("y", last).unwrap();
    blueprint
}

fn open(blueprint: Blueprint) -> Pipeline {
    open_with(blueprint, Settings::default())
}

fn open_with(blueprint: Blueprint, settings: Settings) -> Pipeline {
    Pipeline::new(fastest(), blueprint, settings).unwrap()
}

fn value(x: u32) -> Frame<'static> {
    Frame::new().with("x", Input::value(x))
}

fn words(x: &[u32]) -> Frame<'_> {
    Frame::new().with("x", Input::elements(x, Shape::vector(x.len() as u32)))
}

fn read(output: &Output, name: &str) -> Vec<u32> {
    output
        .tensor(name)
        .and_then(HostTensor::elements::<u32>)
        .unwrap_or_else(|error| panic!("{error}"))
        .to_vec()
}

fn y(output: &Output) -> u32 {
    *output.value("y").unwrap()
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, parts: &[&str]) {
    let text = result.err().expect("it was not refused").to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} lacks one of {parts:?}");
}

/// Holds jobs until the test runs them.
#[derive(Default)]
struct Held(Mutex<Vec<Job>>);

impl Executor for Held {
    fn spawn(&self, job: Job) {
        self.0.lock().unwrap().push(job);
    }
}

impl Held {
    fn take(&self) -> Vec<Job> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

fn held() -> (Arc<Held>, Settings) {
    let held = Arc::<Held>::default();
    (held.clone(), Settings { executor: held, ..Settings::default() })
}

/// Milliseconds, and settings whose clock reads them.
fn clock() -> (Arc<AtomicU64>, Settings) {
    let now = Arc::<AtomicU64>::default();
    (
        now.clone(),
        Settings {
            clock: Some(Arc::new(move || Duration::from_millis(now.load(SeqCst)))),
            ..Settings::default()
        },
    )
}

fn drops(observer: &Observer) -> Vec<(u32, u64, DropReason)> {
    let dropped = |event| match event {
        Event::Dropped { frame, reason } => Some((frame.stream, frame.number, reason)),
        _ => None,
    };
    observer.pending().filter_map(dropped).collect()
}

#[test]
fn a_pipeline_and_its_results_can_move_between_threads() {
    fn is_send<T: Send>() {}
    is_send::<(Pipeline, Output, Observer, Blueprint)>();
}
