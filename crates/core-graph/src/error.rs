//! What can be wrong with a graph.

use std::{fmt, ops::Range};

use crate::{Label, Usage};

/// A mistake in a graph. Each names who made it and the way out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line covers its fields")]
pub enum Error {
    /// `user` was given a handle that another graph made.
    #[error("`{user}` was given a handle from another graph; use handles only with the graph that made them")]
    ForeignHandle { user: Label },

    /// A buffer or texture cannot be declared as asked.
    #[error("cannot declare `{resource}`: {reason}")]
    InvalidResource { resource: Label, reason: String },

    /// A view does not fit `resource`, or is malformed.
    #[error("invalid view of `{resource}`: {reason}")]
    InvalidView { resource: Label, reason: String },

    /// `usage` is a buffer's and `resource` is a texture, or the other way round.
    #[error("node `{node}` uses `{resource}` as {usage:?}, which does not apply to that kind of resource")]
    WrongUsage { node: Label, resource: Label, usage: Usage },

    /// Two uses by one `node` overlap in `resource`, and `written` is a write.
    #[error(
        "node `{node}` writes `{written}`, which overlaps `{other}` in `{resource}`; \
         give them disjoint ranges or separate resources"
    )]
    Overlap { node: Label, resource: Label, written: Label, other: Label },

    /// `node` reads a `part` of a transient that no earlier node writes.
    #[error(
        "node `{node}` reads {part} of transient `{resource}` before any node writes there; \
         fill it first, or import it"
    )]
    ReadBeforeWrite { node: Label, resource: Label, part: String },

    /// `node` reads a `part` of a transient that is written only under a `condition` that it does not share.
    #[error(
        "node `{node}` reads {part} of transient `{resource}`, which is written only under condition \
         `{condition}`; read it under that condition, or fill it first"
    )]
    ConditionalRead { node: Label, resource: Label, part: String, condition: Label },

    /// `resource` goes to the caller, and a run may leave these `bytes` of it as they were.
    #[error("`{resource}` is an output, but no node is sure to write its bytes {bytes:?}; fill it first")]
    Unwritten { resource: Label, bytes: Range<u64> },

    /// A `setting` has the value `found`, which is not as `expected`.
    #[error("`{setting}` is {found}, but must be {expected}")]
    Setting { setting: &'static str, found: String, expected: &'static str },

    /// The dependencies form a cycle, of these `steps`.
    #[error("dependency cycle: {}; remove one of the explicit dependencies", Cycle(steps))]
    Cycle { steps: Vec<CycleStep> },
}

/// One edge of a dependency cycle. The last step leads back to the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CycleStep {
    /// The node that has to run before the next step's.
    pub node: Label,
    /// The resource that orders them, or `None` for an explicit dependency.
    pub via: Option<Label>,
}

struct Cycle<'a>(&'a [CycleStep]);

impl fmt::Display for Cycle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(first) = self.0.first() else { return Ok(()) };
        write!(f, "`{}`", first.node)?;
        for (step, next) in self.0.iter().zip(self.0.iter().cycle().skip(1)) {
            match &step.via {
                Some(resource) => write!(f, " -> `{}` (via `{resource}`)", next.node)?,
                None => write!(f, " -> `{}` (explicit)", next.node)?,
            }
        }
        Ok(())
    }
}
