//! What comes out of a pipeline.

use std::{any::Any, fmt, sync::Arc};

use crate::{
    Error, FrameId, HostTensor, Result, TensorType, engine::Cell, topology::Topology, value::Value, wgpu,
};

/// How far a stage is with one frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StageState {
    /// It has not started.
    Pending,
    /// It is with the executor or the GPU.
    Running,
    /// It finished.
    Done,
    /// It failed, or a stage before it did.
    Failed,
    /// It had no input, or does not take the frame's stream.
    Skipped,
}

/// One frame's results, by output name. Dropping it hands their memory back to the pipeline.
///
/// A frame that failed is delivered too, with the results of the branches that did not.
pub struct Output {
    pub(crate) frame: FrameId,
    pub(crate) topology: Arc<Topology>,
    pub(crate) cells: Vec<Cell>,
    pub(crate) states: Vec<StageState>,
    pub(crate) errors: Vec<Error>,
}

impl Output {
    /// Which frame it is.
    pub fn frame(&self) -> FrameId {
        self.frame
    }

    /// The tensor of output `name`. The error is that of a stage before it, or [`Error::Absent`] if none emitted.
    pub fn tensor(&self, name: &str) -> Result<HostTensor<'_>> {
        self.get(name)?.host_tensor(name)
    }

    /// The host value of output `name`, with errors as for [`Self::tensor`].
    pub fn value<T: Any + Send + Sync>(&self, name: &str) -> Result<&T> {
        self.get(name)?.downcast(name)
    }

    /// The buffer of the [GPU output](crate::Blueprint::gpu_output) `name`, and the tensor at its start.
    ///
    /// Unless it is the caller's own, it is reused once this is dropped, so submit work on it before that.
    pub fn buffer(&self, name: &str) -> Result<(&wgpu::Buffer, TensorType)> {
        let found =
            self.get(name)?.tensor().and_then(|tensor| Some((&tensor.device.as_ref()?.buffer, tensor.ty)));
        found.ok_or_else(|| {
            Error::invalid(name, "is in no buffer; declare it with `gpu_output`, and give it no texture")
        })
    }

    /// Whether output `name` has a value in this frame.
    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_ok()
    }

    /// Why the frame failed. Empty if it did not.
    pub fn errors(&self) -> &[Error] {
        &self.errors
    }

    /// The frame, or its first error.
    pub fn ok(self) -> Result<Self> {
        self.errors.first().cloned().map_or(Ok(self), Err)
    }

    /// What became of `stage` in this frame. `None` if the frame's pipeline had no such stage.
    pub fn state(&self, stage: &str) -> Option<StageState> {
        self.topology.node_named(stage).map(|node| self.states[node])
    }

    fn get(&self, name: &str) -> Result<&Value> {
        let sinks = &self.topology.sinks;
        match &self.cells[*sinks.get(name).ok_or_else(|| Error::unknown("output", name, sinks.keys()))?] {
            Cell::Ready(value) => Ok(value),
            Cell::Failed(error) => Err(Error::clone(error)),
            Cell::Waiting | Cell::Absent => Err(Error::Absent { port: name.into() }),
        }
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output")
            .field("frame", &self.frame)
            .field("errors", &self.errors)
            .finish_non_exhaustive()
    }
}
