//! A compiled graph.

mod barriers;
mod bound;
mod constants;
mod encode;
mod execution;
mod memory;
mod overrides;
mod preflight;
mod record;
mod resources;
mod results;
mod steps;

use std::{
    fmt,
    sync::{Arc, Weak},
};

use bound::Bound;
use constants::Constants;
use encode::Progress;
pub use execution::Execution;
use gpu_core_graph::{Label, Node, NodeId, Options, Schedule, TextureView};
use memory::Memory;
pub(crate) use memory::buffer_usages;
pub use overrides::Overrides;
pub use preflight::{Need, Preflight, PreflightNode};
pub use resources::{BufferRange, Resources, Values};
use steps::Steps;

use crate::{
    Builder, Context, Encoding, Error, Instruments, PendingTimings, Report, Result, Texture,
    builder::CountLimit, declare::Backing, graph::Uniforms, handles::OperandId, nodes::Work, observe::Timer,
    operand::Operand,
};

/// A compiled graph, with its memory and pipelines. Encode it as often as you like.
///
/// Encodings share the plan's transients, so submit them in the order that they were encoded.
/// Dropping the plan releases what it made, and never destroys an import.
pub struct Plan<P = ()> {
    frozen: Frozen,
    uniforms: Uniforms<P>,
    memory: Memory,
    constants: Constants,
    steps: Steps,
    /// The sets of import bindings seen lately, the latest first.
    bound: Vec<Bound>,
    /// The uniforms of the latest encoding, once there has been one.
    latest: Option<Vec<u32>>,
    /// The latest frame id that was accepted.
    latest_frame: Option<u64>,
    /// Whether the ping-pong buffers had traded places in the latest encoding.
    is_odd: bool,
    progress: Progress,
    /// Alive while an execution needs the transients.
    execution: Weak<()>,
    /// Whether the run that was begun last made GPU objects, until a report has said so.
    has_new_bindings: bool,
    instruments: Instruments,
    timer: Option<Timer>,
    encoding: Encoding,
    timings: Option<PendingTimings>,
}

/// What was declared.
struct Frozen {
    context: Context,
    label: Label,
    schedule: Arc<Schedule>,
    backings: Vec<Backing>,
    work: Vec<Work>,
    operands: Vec<Operand>,
    textures: Vec<TextureView>,
    count_limits: Vec<CountLimit>,
}

impl Frozen {
    fn operand(&self, id: OperandId) -> Result<&Operand> {
        let found = self.operands.get(id.index as usize).filter(|_| id.graph == self.schedule.graph().id());
        found.ok_or_else(|| Error::foreign(&self.label))
    }

    fn texture(&self, texture: Texture) -> Result<&TextureView> {
        let found =
            self.textures.get(texture.index as usize).filter(|_| texture.graph == self.schedule.graph().id());
        found.ok_or_else(|| Error::foreign(&self.label))
    }

    fn node(&self, id: NodeId) -> &Node {
        &self.schedule.graph().nodes()[id.index()]
    }

    fn resource(&self, id: gpu_core_graph::ResourceId) -> &gpu_core_graph::Resource {
        &self.schedule.graph().resources()[id.index()]
    }
}

impl<P> Plan<P> {
    pub(crate) fn new(builder: Builder, uniforms: Uniforms<P>, options: Options) -> Result<Self> {
        let Builder { context, label, core, backings, work, operands, textures, count_limits, .. } = builder;
        let frozen = Frozen {
            context,
            label,
            schedule: Arc::new(core.schedule(options)?),
            backings,
            work,
            operands,
            textures,
            count_limits,
        };
        let memory = Memory::new(&frozen)?;
        let mut constants = constants::Layout::new(&frozen.context);
        let steps = Steps::new(&frozen, &memory, &mut constants)?;
        let constants = constants.create(&frozen)?;
        let mut plan = Self {
            frozen,
            uniforms,
            memory,
            constants,
            steps,
            bound: Vec::new(),
            latest: None,
            latest_frame: None,
            is_odd: false,
            progress: Progress::Unstarted,
            execution: Weak::new(),
            has_new_bindings: false,
            instruments: Instruments::default(),
            timer: None,
            encoding: Encoding::default(),
            timings: None,
        };
        // A default that cannot serve may yet be overridden, so it is the encoding that reports it.
        match plan.bind(&Overrides::new(), false) {
            Err(
                Error::UnboundImport { .. } | Error::IncompatibleImport { .. } | Error::AliasedImports { .. },
            )
            | Ok(_) => Ok(plan),
            Err(error) => Err(error),
        }
    }

    /// The same plan, state and results, for encodings that are given a `Q`, which `convert` makes a `P` of.
    ///
    /// That lets plans of different parameters live in one list.
    pub fn map_parameters<Q>(self, convert: impl Fn(&Q) -> P + wgpu::WasmNotSendSync + 'static) -> Plan<Q>
    where
        P: 'static,
    {
        Plan {
            uniforms: self.uniforms.map(convert),
            frozen: self.frozen,
            memory: self.memory,
            constants: self.constants,
            steps: self.steps,
            bound: self.bound,
            latest: self.latest,
            latest_frame: self.latest_frame,
            is_odd: self.is_odd,
            progress: self.progress,
            execution: self.execution,
            has_new_bindings: self.has_new_bindings,
            instruments: self.instruments,
            timer: self.timer,
            encoding: self.encoding,
            timings: self.timings,
        }
    }

    /// The device and what graphs on it share.
    pub fn context(&self) -> &Context {
        &self.frozen.context
    }

    /// The order of the nodes, their dependencies, and where the transients lie. It prints as a table.
    pub fn schedule(&self) -> &Schedule {
        &self.frozen.schedule
    }

    /// The schedule and its memory, for people: as a table, a Graphviz graph, a trace or a web page.
    pub fn report(&self) -> Report {
        Report::new(&self.frozen.label, &self.frozen.schedule, self.context().device().adapter_info().name)
    }

    /// The linked WGSL of each distinct pipeline, after the label of the first node that uses it.
    pub fn shaders(&self) -> Vec<(Label, String)> {
        let mut seen = rustc_hash::FxHashSet::default();
        let shader = |node: &gpu_core_graph::NodeId| {
            let program = &self.frozen.work[node.index()].linked()?.program;
            let label = &self.schedule().graph().nodes()[node.index()].label;
            seen.insert(Arc::as_ptr(program)).then(|| (label.clone(), program.source()))
        };
        self.schedule().order().iter().filter_map(shader).collect()
    }

    /// The buffers that hold the transients. Their contents between encodings do not matter, and a test may overwrite them.
    pub fn scratch_buffers(&self) -> Vec<wgpu::Buffer> {
        self.memory.scratch_buffers(&self.frozen)
    }
}

impl<P> fmt::Debug for Plan<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("label", &self.frozen.label)
            .field("nodes", &self.steps.steps.len())
            .finish_non_exhaustive()
    }
}
