//! Describing a stage.

mod cpu;
mod gpu;
mod parameters;

use std::{any::Any, sync::Arc, time::Duration};

pub use cpu::Call;
pub(crate) use cpu::{Completion, StateCell, Task};
pub use gpu::GpuCall;
use indexmap::IndexMap;
pub(crate) use parameters::Parameter;
pub use parameters::Parameters;
use wgpu::WasmNotSendSync;

use crate::{Error, Filter, Label, Pointwise, Port, Result, Row, Shader, Shape, StageResult, lock, wgpu};

/// Whether a CPU stage may work on several frames at once. Results leave in order either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Concurrency {
    /// One frame at a time, and each stream's in order.
    #[default]
    Ordered,
    /// Frames may overlap and pass each other. Those of one stream still take turns with its state.
    AsyncSafe,
}

/// Which frames a stage takes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Streams {
    /// Those of every stream, with separate state for each.
    #[default]
    Each,
    /// Those of these streams. It is skipped for others.
    Only(Vec<u32>),
    /// One from each of several streams at a time. Each such set starts a frame on a stream of its own,
    /// in which this stage and those after it run.
    Merged {
        /// The streams to merge.
        from: Vec<u32>,
        /// How their frames are put together.
        by: Merge,
        /// The stream of the results, which takes no frames from the caller or from another stage.
        into: u32,
    },
}

/// How frames of several streams are put together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    /// Frames of the same number, which the result keeps. A frame that can have no match is reported as dropped.
    Matched,
    /// Each new frame, with the latest of every other stream, once all have had one.
    Latest,
}

/// Whether a GPU stage's scratch memory is also other stages'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scratch {
    /// It joins its neighbours' graph, which fuses them and reuses memory between them.
    #[default]
    Shared,
    /// It gets a graph to itself, in which no memory is reused.
    Own,
}

pub(crate) trait Declare<T>: Fn(&mut GpuCall) -> StageResult<T> + WasmNotSendSync {}
impl<T, F: Fn(&mut GpuCall) -> StageResult<T> + WasmNotSendSync> Declare<T> for F {}

pub(crate) type Run = dyn Fn(&StateCell, &mut Call) -> StageResult + Send + Sync;

#[derive(Clone)]
pub(crate) enum Body {
    Cpu(Arc<Run>),
    Filter(Arc<dyn Declare<Box<dyn Filter>>>),
    Graph(Arc<dyn Declare<()>>),
}

/// A named step of a pipeline: its code, its ports, and what it asks for.
#[derive(Clone)]
#[must_use = "give it to `Blueprint::add`"]
pub struct Stage {
    pub(crate) name: Label,
    pub(crate) body: Body,
    pub(crate) inputs: IndexMap<Label, Port>,
    pub(crate) outputs: IndexMap<Label, Port>,
    pub(crate) params: IndexMap<Label, Parameter>,
    /// By the stage's name for each: its key, and whether it is required.
    pub(crate) assets: IndexMap<Label, (Label, bool)>,
    pub(crate) concurrency: Concurrency,
    pub(crate) streams: Streams,
    pub(crate) scratch: Scratch,
    pub(crate) features: wgpu::Features,
    pub(crate) reserved_bytes: u64,
    pub(crate) budget_bytes: Option<u64>,
    pub(crate) deadline: Option<Duration>,
    frame_rate: Option<f64>,
    pub(crate) priority: i32,
}

impl Stage {
    fn new(name: &str, body: Body) -> Self {
        Self {
            name: name.into(),
            body,
            inputs: IndexMap::new(),
            outputs: IndexMap::new(),
            params: IndexMap::new(),
            assets: IndexMap::new(),
            concurrency: Concurrency::default(),
            streams: Streams::default(),
            scratch: Scratch::default(),
            features: wgpu::Features::empty(),
            reserved_bytes: 0,
            budget_bytes: None,
            deadline: None,
            frame_rate: None,
            priority: 0,
        }
    }

    /// A [`Filter`], such as an image operator, from the port `in` to the port `out`.
    pub fn filter(name: &str, filter: impl Filter + Clone + WasmNotSendSync + 'static) -> Self {
        Self::filter_with(name, move |_| Ok(filter.clone()))
    }

    /// [`Self::filter`], made for each compile by `make`, which can use parameters, assets and the input's type.
    pub fn filter_with<F: Filter + 'static>(
        name: &str,
        make: impl Fn(&mut GpuCall) -> StageResult<F> + WasmNotSendSync + 'static,
    ) -> Self {
        let boxed = move |call: &mut GpuCall| Ok(Box::new(make(call)?) as Box<dyn Filter>);
        Self::new(name, Body::Filter(Arc::new(boxed)))
            .input("in", Port::tensor())
            .output("out", Port::tensor())
    }

    /// A pointwise filter whose `param`s and `table`s are the stage's parameters and assets of the same names.
    pub fn pointwise(name: &str, pointwise: Pointwise) -> Self {
        Self::filter_with(name, move |call| {
            Ok(call
                .named_bindings()?
                .into_iter()
                .fold(pointwise.clone(), |all, (name, value)| all.bind(&name, value)))
        })
    }

    /// A [kernel](gpu_core_exec#kernels) over the words of its first output, which binds the stage's ports,
    /// parameters and assets by name. What an output port leaves open of its type is the first input's.
    pub fn wgsl(name: &str, shader: impl Into<Shader>) -> Self {
        let shader = shader.into();
        Self::gpu(name, move |call| Ok(call.dispatch(&shader, None)?))
    }

    /// [`Self::wgsl`] for plain WGSL, with the workgroups that it needs for its first output's shape.
    pub fn wgsl_with_workgroups(
        name: &str,
        shader: impl Into<Shader>,
        workgroups: impl Fn(Shape) -> [u32; 3] + Send + Sync + 'static,
    ) -> Self {
        let shader = shader.into();
        Self::gpu(name, move |call| Ok(call.dispatch(&shader, Some(&workgroups))?))
    }

    /// Any contributors and kernels. `declare` runs once for each new set of input types, so it may
    /// choose by size. Its `persistent` buffers are kept for each stream, through edits and new sizes.
    pub fn gpu(
        name: &str,
        declare: impl Fn(&mut GpuCall) -> StageResult + WasmNotSendSync + 'static,
    ) -> Self {
        Self::new(name, Body::Graph(Arc::new(declare)))
    }

    /// Host code, which runs on the pipeline's executor.
    pub fn cpu(name: &str, run: impl Fn(&mut Call) -> StageResult + Send + Sync + 'static) -> Self {
        Self::new(name, Body::Cpu(Arc::new(move |_, call| run(call))))
    }

    /// [`Self::cpu`], with a state for each stream that starts as what `initial` gives.
    pub fn stateful<S: Any + Send>(
        name: &str,
        initial: impl Fn() -> S + Send + Sync + 'static,
        run: impl Fn(&mut S, &mut Call) -> StageResult + Send + Sync + 'static,
    ) -> Self {
        let with_state = move |cell: &StateCell, call: &mut Call| {
            let mut state = lock(cell);
            run(
                state
                    .get_or_insert_with(|| Box::new(initial()))
                    .downcast_mut()
                    .ok_or("its state has another type")?,
                call,
            )
        };
        Self::new(name, Body::Cpu(Arc::new(with_state)))
    }

    /// Declares an input, or narrows the type of one that the stage has.
    pub fn input(mut self, name: &str, port: impl Into<Port>) -> Self {
        self.inputs.insert(name.into(), port.into());
        self
    }

    /// Declares an output, or narrows the type of one that the stage has.
    pub fn output(mut self, name: &str, port: impl Into<Port>) -> Self {
        self.outputs.insert(name.into(), port.into());
        self
    }

    /// Declares a value that [`Pipeline::set`](crate::Pipeline::set) changes without recompiling.
    pub fn param<T: Row + Send + Sync>(mut self, name: &str, initial: T) -> Self {
        self.params.insert(name.into(), Parameter::new(initial));
        self
    }

    /// Declares that the stage needs the loader's asset `key`, and calls it `name`. Stages share an asset.
    pub fn asset(mut self, name: &str, key: &str) -> Self {
        self.assets.insert(name.into(), (key.into(), true));
        self
    }

    /// [`Self::asset`], for one that it can do without.
    pub fn optional_asset(mut self, name: &str, key: &str) -> Self {
        self.assets.insert(name.into(), (key.into(), false));
        self
    }

    /// Whether a CPU stage's frames may overlap.
    pub fn concurrency(self, concurrency: Concurrency) -> Self {
        Self { concurrency, ..self }
    }

    /// Which frames it takes.
    pub fn streams(self, streams: Streams) -> Self {
        Self { streams, ..self }
    }

    /// Whether a GPU stage shares its scratch memory.
    pub fn scratch(self, scratch: Scratch) -> Self {
        Self { scratch, ..self }
    }

    /// Refuses to start on a device without `features`.
    pub fn needs_features(self, features: wgpu::Features) -> Self {
        Self { features, ..self }
    }

    /// Counts memory that the pipeline cannot see, such as a CPU stage's state, against the budgets.
    pub fn needs_bytes(self, reserved_bytes: u64) -> Self {
        Self { reserved_bytes, ..self }
    }

    /// The most memory for its scratch, state, assets, declared needs and outputs in flight.
    pub fn budget_bytes(self, budget_bytes: u64) -> Self {
        Self { budget_bytes: Some(budget_bytes), ..self }
    }

    /// Raises [`Event::DeadlineMissed`](crate::Event::DeadlineMissed) if it finishes a frame later than this after it was sent.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Takes at most this many frames a second from each stream. Frames wait for it, and then the
    /// [`Overflow`](crate::Overflow) policy applies.
    pub fn frame_rate(self, frames_a_second: f64) -> Self {
        Self { frame_rate: Some(frames_a_second), ..self }
    }

    /// Of the stages that are ready, the higher priority goes first, as do those that feed it. The default is 0.
    pub fn priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// The time between frames.
    pub(crate) fn period(&self) -> Option<Duration> {
        self.frame_rate.and_then(|rate| Duration::try_from_secs_f64(1.0 / rate).ok())
    }

    pub(crate) fn is_cpu(&self) -> bool {
        matches!(self.body, Body::Cpu(_))
    }

    /// The streams that it merges, how, and into which.
    pub(crate) fn merge(&self) -> Option<(&[u32], Merge, u32)> {
        if let Streams::Merged { from, by, into } = &self.streams { Some((from, *by, *into)) } else { None }
    }

    /// The position among the stage's input values of `port`, from `stream` if the stage merges.
    pub(crate) fn input_position(&self, port: &str, stream: Option<u32>) -> Result<usize> {
        let position = self
            .inputs
            .get_index_of(port)
            .ok_or_else(|| Error::unknown("input port", port, self.inputs.keys()))?;
        match (self.merge(), stream) {
            (None, None) => Ok(position),
            (Some((from, ..)), Some(stream)) if from.contains(&stream) => {
                Ok(position * from.len() + from.iter().take_while(|&&other| other != stream).count())
            }
            (Some((from, ..)), _) => {
                Err(Error::invalid(port, format!("is merged; ask for it from one of the streams {from:?}")))
            }
            (None, Some(_)) => {
                Err(Error::invalid(port, "is not merged, so it has one value and no stream to choose"))
            }
        }
    }

    /// The position of output `port`, which must accept `given`.
    pub(crate) fn output_position(&self, port: &str, given: Port) -> Result<usize> {
        let (position, _, declared) = self
            .outputs
            .get_full(port)
            .ok_or_else(|| Error::unknown("output port", port, self.outputs.keys()))?;
        given.check_feeds(&self.name, *declared, &format!("{}.{port}", self.name)).map(|()| position)
    }

    pub(crate) fn check(&self) -> Result<()> {
        [&self.name]
            .into_iter()
            .chain(self.inputs.keys())
            .chain(self.outputs.keys())
            .try_for_each(|name| check_name(name))?;
        let is_filter = matches!(self.body, Body::Filter(_));
        let is_distinct = |from: &[u32], into| {
            from.iter().chain([&into]).collect::<std::collections::HashSet<_>>().len() == from.len() + 1
        };
        let reason = match self.merge() {
            _ if !self.is_cpu()
                && !self.inputs.values().chain(self.outputs.values()).all(|port| port.is_tensor()) =>
            {
                "runs on the GPU, so its ports must carry tensors"
            }
            _ if is_filter && (self.inputs.len(), self.outputs.len()) != (1, 1) => {
                "is a filter, whose only ports are `in` and `out`"
            }
            _ if self.frame_rate.is_some() && self.period().is_none() => "needs a positive frame rate",
            _ if self.is_cpu() && self.scratch == Scratch::Own => {
                "runs on the CPU, and has no scratch to keep"
            }
            _ if !self.is_cpu() && self.concurrency == Concurrency::AsyncSafe => {
                "runs on the GPU, which takes frames in order"
            }
            Some(_) if is_filter || self.inputs.is_empty() => {
                "merges streams, which takes a CPU or `gpu` stage with inputs"
            }
            Some((from, _, into)) if from.is_empty() || !is_distinct(from, into) => {
                "must merge distinct streams into another"
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(&self.name, reason))
    }
}

/// Names are joined with these marks in endpoints and labels.
pub(crate) fn check_name(name: &str) -> Result<()> {
    match name.is_empty() || name.contains(['.', '/', '#', '~']) {
        true => Err(Error::invalid(
            name,
            "is not a name: one is not empty, and has none of `.`, `/`, `#` and `~`",
        )),
        false => Ok(()),
    }
}
