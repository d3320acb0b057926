//! Why a scene was not made or changed.

/// A refused call on a [`Scene`](crate::Scene). Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line covers its fields")]
pub enum SceneError {
    /// The device or the graph refused something.
    #[error(transparent)]
    Device(#[from] gpu_primitives::Error),

    /// One mutation names `id` twice.
    #[error("id {id} occurs twice in one mutation")]
    RepeatedId { id: u32 },

    /// A removal or a patch names an `id` that the scene does not have.
    #[error("the scene has no record with id {id} to remove or patch")]
    UnknownId { id: u32 },

    /// An insertion has an `id` that the scene has already.
    #[error("the scene has a record with id {id} already; patch it instead")]
    LiveId { id: u32 },

    /// The record with this `id` is malformed, as `reason` says.
    #[error("record {id} {reason}")]
    BadRecord { id: u32, reason: &'static str },

    /// The scene has no copy of its records on the CPU.
    #[error("the scene's records were filled elsewhere, so it cannot be mutated")]
    Immutable,

    /// A `buffer` that was given cannot hold the scene.
    #[error("the scene's `{buffer}` {reason}")]
    BadBuffer { buffer: &'static str, reason: String },

    /// The batch with this number was refused, for the reason in `source`.
    #[error("batch {batch}: {source}")]
    Batch { batch: usize, source: Box<SceneError> },
}
