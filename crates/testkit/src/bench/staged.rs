//! Running a case's graph as a stage of a pipeline.
//!
//! A case declares its graph and then asks for it to be timed, while a pipeline calls its stages to
//! declare. So the pipeline compiles on another thread, where its one stage lends the case its builder
//! and waits to have it back. Ports must be known before that, so the case is first rehearsed.

use std::{
    mem,
    sync::{Mutex, mpsc},
    thread::{self, JoinHandle},
};

use anyhow::{Context as _, Result, anyhow};
use gpu_pipeline::{
    Blueprint, Builder, Context, Element, Format, Frame, GpuCall, Graph, Input, Label, Parameters, Pipeline,
    Plan, Port, Row, Rows, Scalar, Settings, Shape, Stage, Tensor, TensorType, wgpu,
};

use super::{Bench, Timing};

const STAGE: &str = "case";
const OUTPUT: &str = "out";

/// Where a case's graphs come from and go to.
#[derive(Default)]
pub(super) struct Route {
    /// How many it has asked for. That tells them apart, in their labels.
    graphs: u32,
    phase: Phase,
}

#[derive(Default)]
enum Phase {
    #[default]
    Plain,
    /// With each input so far and its graph's label.
    Rehearsing(Vec<(Label, Feed)>),
    Rehearsed(Ports),
    Due(Ports),
    Lent(Result<Loan>),
}

type Feed = (wgpu::Buffer, TensorType);

/// What the rehearsal saw of the graph that was timed.
struct Ports {
    graph: Label,
    inputs: Vec<Feed>,
    has_output: bool,
}

/// A pipeline whose stage is waiting for its builder.
pub(super) struct Loan {
    inputs: Vec<Feed>,
    /// The ports that the case has yet to ask for.
    tensors: std::vec::IntoIter<Tensor>,
    back: mpsc::Sender<(Graph, Option<Rows>)>,
    compiling: JoinHandle<gpu_pipeline::Result<Pipeline>>,
}

impl Route {
    pub fn rehearsal() -> Self {
        Self { graphs: 0, phase: Phase::Rehearsing(Vec::new()) }
    }

    /// The route of the second run, if the rehearsal timed a graph.
    pub fn into_stage(self) -> Option<Self> {
        let Phase::Rehearsed(ports) = self.phase else { return None };
        Some(Self { graphs: 0, phase: Phase::Due(ports) })
    }

    /// Whether the stage has been timed.
    pub fn is_spent(&self) -> bool {
        matches!(self.phase, Phase::Plain)
    }

    pub fn graph(&mut self, gpu: &Context) -> Graph {
        self.graphs += 1;
        let label = if self.is_spent() { "bench".to_owned() } else { format!("bench {}", self.graphs) };
        let mut graph = Graph::new(gpu, &label);
        if let Phase::Due(ports) = &self.phase
            && ports.graph == *graph.label()
        {
            self.phase = Phase::Lent(Loan::new(&mut graph, ports));
        }
        graph
    }

    pub fn input<T: Row>(
        &mut self,
        graph: &mut Builder,
        label: &str,
        buffer: &wgpu::Buffer,
    ) -> Result<Rows<T>> {
        match &mut self.phase {
            Phase::Lent(Ok(loan)) if &**graph.label() == STAGE => {
                return Ok(loan.tensors.next().context("the case has one more input")?.words(graph)?);
            }
            Phase::Rehearsing(inputs) => {
                inputs.push((graph.label().clone(), (buffer.clone(), vector(T::format(), buffer.size()))))
            }
            _ => {}
        }
        Ok(graph.import(label, buffer)?)
    }

    /// Notes that `graph` is about to be timed, and returns its loan if it is a stage.
    pub fn measuring(&mut self, graph: &Graph, has_output: bool) -> Option<Result<Loan>> {
        match mem::take(&mut self.phase) {
            Phase::Lent(loan) => return Some(loan),
            Phase::Rehearsing(all) => {
                let inputs =
                    all.into_iter().filter(|(own, _)| own == graph.label()).map(|(_, feed)| feed).collect();
                self.phase = Phase::Rehearsed(Ports { graph: graph.label().clone(), inputs, has_output });
            }
            other => self.phase = other,
        }
        None
    }
}

/// The type of a port that carries `size_bytes` of rows.
fn vector(row: Format, size_bytes: u64) -> TensorType {
    let element = match row.scalar {
        Some(Scalar::F32) => Element::F32,
        Some(Scalar::I32) => Element::I32,
        _ => Element::U32,
    };
    Shape::vector(u32::try_from(size_bytes / 4).unwrap_or(u32::MAX)).of(element)
}

fn type_of(rows: Rows) -> TensorType {
    vector(rows.format(), u64::from(rows.capacity()) * u64::from(rows.format().size_bytes))
}

fn port_names(inputs: &[Feed]) -> Vec<String> {
    (0..inputs.len()).map(|index| format!("in{index}")).collect()
}

impl Loan {
    /// Starts to compile a pipeline, and gives `graph` the builder of its stage.
    fn new(graph: &mut Graph, ports: &Ports) -> Result<Self> {
        let ((lend, lent), (back, returned)) = (mpsc::channel(), mpsc::channel::<(Graph, Option<Rows>)>());
        let (names, returned) = (port_names(&ports.inputs), Mutex::new(returned));
        let own_names = names.clone();
        let declare = move |call: &mut GpuCall| {
            let tensors = own_names.iter().map(|name| call.tensor(name)).collect::<Result<Vec<_>, _>>()?;
            let mut graph = Graph::<()>::new(call.context(), "stand-in");
            mem::swap::<Builder>(&mut graph, call);
            lend.send((graph, tensors)).map_err(|_| "it was declared twice")?;
            let (mut graph, output) = returned.lock().map_err(|_| "it panicked")?.recv()?;
            mem::swap::<Builder>(&mut graph, call);
            Ok(output.map_or(Ok(()), |rows| call.emit_rows(OUTPUT, rows.without_count(), type_of(rows)))?)
        };
        let stage =
            names.iter().fold(Stage::gpu(STAGE, declare), |stage, name| stage.input(name, Port::tensor()));
        let mut blueprint = Blueprint::new();
        let stage =
            blueprint.add(if ports.has_output { stage.output(OUTPUT, Port::tensor()) } else { stage })?;
        for (name, (_, ty)) in names.iter().zip(&ports.inputs) {
            let input = blueprint.input(name, *ty)?;
            blueprint.connect(input, stage.port(name))?;
        }
        if ports.has_output {
            blueprint.gpu_output(OUTPUT, stage)?;
        }
        let mut pipeline = Pipeline::new(graph.context(), blueprint, Settings::default())?;
        let compiling = thread::spawn(move || pipeline.start().map(|()| pipeline));
        let Ok((own, tensors)) = lent.recv() else {
            return Self::join(compiling).and(Err(anyhow!("the stage was not declared")));
        };
        *graph = own;
        Ok(Self { inputs: ports.inputs.clone(), tensors: tensors.into_iter(), back, compiling })
    }

    fn join(compiling: JoinHandle<gpu_pipeline::Result<Pipeline>>) -> Result<Pipeline> {
        Ok(compiling.join().map_err(|_| anyhow!("the pipeline panicked"))??)
    }

    /// Gives the builder back, and times a frame. The plan has the results of the last.
    pub fn time(self, bench: &Bench, graph: Graph, output: Option<Rows>) -> Result<(Timing, Plan)> {
        self.back.send((graph, output)).map_err(|_| anyhow!("the stage has stopped waiting"))?;
        let (mut pipeline, names) = (Self::join(self.compiling)?, port_names(&self.inputs));
        let mut frame = Frame::new();
        for (name, (buffer, ty)) in names.iter().zip(&self.inputs) {
            frame = frame.with(name, Input::buffer(buffer, *ty));
        }
        if let Some(rows) = output {
            frame = frame.writing(OUTPUT, &bench.gpu.zeroed::<u32>(OUTPUT, type_of(rows).shape.width)?);
        }
        let timing = bench.time(|encoder| Ok(pipeline.encode(encoder, &frame)?))?;
        let plan = pipeline.into_plans().pop().context("the pipeline has no graph")?;
        Ok((timing, plan.map_parameters(|()| Parameters::default())))
    }
}
