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
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Error {
    #[error(transparent)]
    Gpu(#[from] gpu_core_exec::Error),

    #[error("there is no {kind} `{name}`; {}", choices(known))]
    Unknown { kind: &'static str, name: Label, known: Vec<Label> },

    #[error("cannot connect `{from}` to `{to}`: {reason}")]
    Connection { from: Label, to: Label, reason: Box<Error> },

    #[error("`{from}` gives {found}, but `{to}` takes {expected}")]
    Mismatch { from: Label, found: String, to: Label, expected: String },

    #[error("nothing is connected to `{port}`, which takes {expected}")]
    Unconnected { port: Label, expected: String },

    #[error("the stages form a cycle: {}", links.join(", "))]
    Cycle { links: Vec<String> },

    #[error("`{name}` {reason}")]
    Invalid { name: Label, reason: String },

    #[error("stage `{stage}` failed: {cause}")]
    Stage { stage: Label, cause: Arc<dyn std::error::Error + Send + Sync> },

    #[error("stage `{stage}` panicked: {message}")]
    Panic { stage: Label, message: String },

    #[error("stage `{stage}` needs the asset `{asset}`, which did not load: {reason}")]
    Asset { stage: Label, asset: Label, reason: String },

    #[error("{scope} needs at least {needed_bytes} bytes, but its budget is {budget_bytes}")]
    OverBudget { scope: String, needed_bytes: u64, budget_bytes: u64 },

    #[error("stream {stream} is full; receive a result first")]
    Full { stream: u32 },

    #[error(
        "stream {stream} is {frames} frames ahead of stream {behind}, which `{stage}` matches it with; send to that one, or end it"
    )]
    Ahead { stream: u32, behind: u32, frames: u64, stage: Label },

    #[error("stream {stream} has frames whose results were not received; receive those first")]
    Busy { stream: u32 },

    #[error("stream {stream} has ended; `reset` reopens it")]
    Ended { stream: u32 },

    #[error("the batch has {frames} frames, but `max_batch` is {limit}")]
    BatchTooLarge { frames: usize, limit: usize },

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
