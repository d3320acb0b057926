//! Why a scene was not made or changed.

/// A refused call on a [`Scene`](crate::Scene). Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum SceneError {
    #[error(transparent)]
    Device(#[from] gpu_primitives::Error),

    #[error("id {id} occurs twice in one mutation")]
    RepeatedId { id: u32 },

    #[error("the scene has no record with id {id} to remove or patch")]
    UnknownId { id: u32 },

    #[error("the scene has a record with id {id} already; patch it instead")]
    LiveId { id: u32 },

    #[error("record {id} {reason}")]
    BadRecord { id: u32, reason: &'static str },

    #[error("the scene's records were filled elsewhere, so it cannot be mutated")]
    Immutable,

    #[error("the scene's `{buffer}` {reason}")]
    BadBuffer { buffer: &'static str, reason: String },

    #[error("batch {batch}: {source}")]
    Batch { batch: usize, source: Box<SceneError> },
}
