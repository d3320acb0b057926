//! What can go wrong.

use std::sync::Arc;

use gpu_core_exec::Label;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a stage's own code returns. Any error converts with `?`.
pub type StageResult<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A refused call, which changed nothing, or the reason that a frame failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line covers its fields")]
pub enum Error {
    /// The graph or the device refused something.
    #[error(transparent)]
    Gpu(#[from] gpu_core_exec::Error),

    /// Nothing of this `kind` is called `name`. `known` lists the names that exist.
    #[error("there is no {kind} `{name}`; {}", choices(known))]
    Unknown { kind: &'static str, name: Label, known: Vec<Label> },

    /// Two ports cannot be connected, for `reason`.
    #[error("cannot connect `{from}` to `{to}`: {reason}")]
    Connection { from: Label, to: Label, reason: Box<Error> },

    /// What `from` gives is not what `to` takes.
    #[error("`{from}` gives {found}, but `{to}` takes {expected}")]
    Mismatch { from: Label, found: String, to: Label, expected: String },

    /// A required input has no connection.
    #[error("nothing is connected to `{port}`, which takes {expected}")]
    Unconnected { port: Label, expected: String },

    /// The stages form a cycle, through these `links`.
    #[error("the stages form a cycle: {}", links.join(", "))]
    Cycle { links: Vec<String> },

    /// What is called `name` is malformed or misused, as `reason` says.
    #[error("`{name}` {reason}")]
    Invalid { name: Label, reason: String },

    /// A stage's own code returned the error `cause`.
    #[error("stage `{stage}` failed: {cause}")]
    Stage { stage: Label, cause: Arc<dyn std::error::Error + Send + Sync> },

    /// A stage's own code panicked.
    #[error("stage `{stage}` panicked: {message}")]
    Panic { stage: Label, message: String },

    /// A required asset did not load.
    #[error("stage `{stage}` needs the asset `{asset}`, which did not load: {reason}")]
    Asset { stage: Label, asset: Label, reason: String },

    /// `scope`, a stage or the pipeline, needs more memory than its budget.
    #[error("{scope} needs at least {needed_bytes} bytes, but its budget is {budget_bytes}")]
    OverBudget { scope: String, needed_bytes: u64, budget_bytes: u64 },

    /// The stream's queue is full, under back-pressure.
    #[error("stream {stream} is full; receive a result first")]
    Full { stream: u32 },

    /// `stream` has run as far ahead of `behind` as `Settings::match_window` allows.
    #[error(
        "stream {stream} is {frames} frames ahead of stream {behind}, which `{stage}` matches it with; send to that one, or end it"
    )]
    Ahead { stream: u32, behind: u32, frames: u64, stage: Label },

    /// The call needs a stream with no results outstanding.
    #[error("stream {stream} has frames whose results were not received; receive those first")]
    Busy { stream: u32 },

    /// A frame was sent to a stream that has ended.
    #[error("stream {stream} has ended; `reset` reopens it")]
    Ended { stream: u32 },

    /// A batch has more frames than `Settings::max_batch`.
    #[error("the batch has {frames} frames, but `max_batch` is {limit}")]
    BatchTooLarge { frames: usize, limit: usize },

    /// `port` was read, but has no value in this frame.
    #[error("`{port}` has no value in this frame")]
    Absent { port: Label },
}

impl Error {
    pub(crate) fn invalid(name: &str, reason: impl Into<String>) -> Self {
        Self::Invalid { name: name.into(), reason: reason.into() }
    }

    pub(crate) fn unknown<'a>(
        kind: &'static str,
        name: &str,
        known: impl IntoIterator<Item = &'a Label>,
    ) -> Self {
        Self::Unknown { kind, name: name.into(), known: known.into_iter().cloned().collect() }
    }

    pub(crate) fn in_stage(
        stage: &Label,
        cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        Self::Stage { stage: stage.clone(), cause: cause.into().into() }
    }
}

fn choices(known: &[Label]) -> String {
    match known {
        [] => "there are none".into(),
        _ => format!("choose from `{}`", known.join("`, `")),
    }
}

/// Runs a stage's own code, and turns an error or a panic into an error that names the stage.
pub(crate) fn guarded<T>(stage: &Label, code: impl FnOnce() -> StageResult<T>) -> Result<T> {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(code)) {
        Ok(result) => result.map_err(|cause| Error::in_stage(stage, cause)),
        Err(payload) => {
            let text = payload
                .downcast_ref::<&str>()
                .copied()
                .or(payload.downcast_ref::<String>().map(|text| &**text));
            Err(Error::Panic { stage: stage.clone(), message: text.unwrap_or("no message").into() })
        }
    }
}
