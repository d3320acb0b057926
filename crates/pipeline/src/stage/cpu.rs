//! Running a CPU stage on one frame.

use std::{
    any::Any,
    sync::{Arc, Mutex, mpsc::Sender},
    time::Duration,
};

use super::Run;
use crate::{
    Blueprint, ElementType, Error, FrameId, HostTensor, Parameters, Port, Result, Row, Shape, Stage,
    TensorType,
    device::{Lease, Pool},
    engine::{Place, Signal},
    error::guarded,
    topology::Topology,
    value::{HostMemory, TensorValue, Value},
};

/// A stage's state for one stream.
pub(crate) type StateCell = Mutex<Option<Box<dyn Any + Send>>>;

pub(crate) type Edit = Box<dyn FnOnce(&mut Blueprint) -> Result<()> + Send>;

/// What a CPU stage sees of one frame.
///
/// An output that it does not fill has no value in this frame, and the stages that need it are skipped.
pub struct Call {
    frame: FrameId,
    topology: Arc<Topology>,
    node: usize,
    parameters: Parameters,
    inputs: Vec<Option<Value>>,
    pool: Pool,
    outputs: Vec<Option<Emitted>>,
    edits: Vec<Edit>,
}

enum Emitted {
    Value(Value),
    Words(TensorType, Lease<Vec<u32>>),
}

impl Call {
    pub(crate) fn new(
        frame: FrameId,
        (topology, node): (Arc<Topology>, usize),
        parameters: Parameters,
        inputs: Vec<Option<Value>>,
        pool: Pool,
    ) -> Self {
        let outputs = topology.nodes[node].outputs.clone().map(|_| None).collect();
        Self { frame, topology, node, parameters, inputs, pool, outputs, edits: Vec::new() }
    }

    /// Which frame it is.
    pub fn frame(&self) -> FrameId {
        self.frame
    }

    /// Whether the [optional](Port::optional) input `port` has a value.
    pub fn has(&self, port: &str) -> bool {
        self.input(port, None).is_ok()
    }

    /// The tensor at input `port`.
    pub fn tensor(&self, port: &str) -> Result<HostTensor<'_>> {
        self.input(port, None)?.host_tensor(port)
    }

    /// The host value at input `port`.
    pub fn value<T: Any + Send + Sync>(&self, port: &str) -> Result<&T> {
        self.input(port, None)?.downcast(port)
    }

    /// [`Self::tensor`] from one of the streams that the stage merges.
    pub fn tensor_from(&self, port: &str, stream: u32) -> Result<HostTensor<'_>> {
        self.input(port, Some(stream))?.host_tensor(port)
    }

    /// [`Self::value`] from one of the streams that the stage merges.
    pub fn value_from<T: Any + Send + Sync>(&self, port: &str, stream: u32) -> Result<&T> {
        self.input(port, Some(stream))?.downcast(port)
    }

    /// The parameter `name`, as it was when the frame was sent.
    pub fn param<T: Row + Send + Sync>(&self, name: &str) -> Result<T> {
        self.parameters.get(self.topology.nodes[self.node].id, self.stage(), name)
    }

    /// The bytes of the asset `name`, aligned to 4. `None` if it is optional and did not load.
    pub fn asset(&self, name: &str) -> Result<Option<&[u8]>> {
        Ok(self.topology.asset(self.stage(), name)?.map(|asset| asset.bytes()))
    }

    /// Gives output `port` a host value.
    pub fn emit<T: Any + Send + Sync>(&mut self, port: &str, value: T) -> Result<()> {
        self.put(port, Value::Host(Arc::new(value), Port::host::<T>()))
    }

    /// Gives output `port` a tensor that `fill` writes, in reused memory that starts as zeros. `fill` can read the inputs.
    pub fn emit_tensor<T: ElementType>(
        &mut self,
        port: &str,
        shape: Shape,
        fill: impl FnOnce(&Self, &mut [T]) -> Result<()>,
    ) -> Result<()> {
        let ty = shape.of(T::ELEMENT);
        let (position, size_bytes) = (self.stage().output_position(port, ty.into())?, ty.size_bytes()?);
        let mut words = self.pool.host(size_bytes);
        words.fill(0);
        fill(self, &mut bytemuck::cast_slice_mut(&mut words)[..size_bytes as usize / size_of::<T>()])?;
        self.outputs[position] = Some(Emitted::Words(ty, words));
        Ok(())
    }

    /// Gives output `to` the value of input `from`, with no copy.
    pub fn forward(&mut self, from: &str, to: &str) -> Result<()> {
        self.put(to, self.input(from, None)?.clone())
    }

    /// Asks for an [edit](crate::Pipeline::edit) once this call has succeeded. It applies to the frames
    /// sent after that. A bad one changes nothing, and raises [`Event::EditRefused`](crate::Event::EditRefused).
    pub fn edit(&mut self, change: impl FnOnce(&mut Blueprint) -> Result<()> + Send + 'static) {
        self.edits.push(Box::new(change));
    }

    fn stage(&self) -> &Stage {
        &self.topology.nodes[self.node].stage
    }

    fn input(&self, port: &str, stream: Option<u32>) -> Result<&Value> {
        self.inputs[self.stage().input_position(port, stream)?]
            .as_ref()
            .ok_or_else(|| Error::Absent { port: port.into() })
    }

    fn put(&mut self, port: &str, value: Value) -> Result<()> {
        let position = self.stage().output_position(port, value.port())?;
        self.outputs[position] = Some(Emitted::Value(value));
        Ok(())
    }
}

impl Emitted {
    fn into_value(self) -> Value {
        match self {
            Self::Value(value) => value,
            Self::Words(ty, words) => Value::Tensor(TensorValue {
                ty,
                host: Some(Arc::new(HostMemory::Words(words))),
                device: None,
            }),
        }
    }
}

/// How a CPU stage ended.
pub(crate) struct Completion {
    pub place: Place,
    pub stage_id: u64,
    /// A value or none for each output, and the edits that it asks for.
    pub result: Result<(Vec<Option<Value>>, Vec<Edit>)>,
    /// When it started and ended.
    pub times: [Duration; 2],
}

/// A call that has yet to run. It reports when it is dropped, whether it ran or not.
pub(crate) struct Task {
    pub call: Option<Call>,
    pub run: Arc<Run>,
    pub state: Arc<StateCell>,
    pub clock: Option<Arc<dyn Fn() -> Duration + Send + Sync>>,
    pub completion: Option<Completion>,
    pub report: (Sender<Completion>, Arc<Signal>),
}

impl Task {
    pub fn run(mut self) {
        let (Some(mut call), Some(completion)) = (self.call.take(), &mut self.completion) else { return };
        let now = || self.clock.as_ref().map_or(Duration::ZERO, |clock| clock());
        let (name, start) = (call.stage().name.clone(), now());
        let result = guarded(&name, || (self.run)(&self.state, &mut call));
        let Call { outputs, edits, .. } = call;
        completion.result = result
            .map(|()| (outputs.into_iter().map(|output| output.map(Emitted::into_value)).collect(), edits));
        completion.times = [start, now()];
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        // Nobody is told if the pipeline is gone.
        if let Some(completion) = self.completion.take() {
            drop(self.report.0.send(completion));
        }
        self.report.1.raise();
    }
}
