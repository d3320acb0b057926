//! What can go wrong.

use std::fmt;

use gpu_core_graph::Label;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refused call. Nothing was added to the graph or recorded in the encoder, so a corrected call works.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line covers its fields")]
pub enum Error {
    /// The graph's structure is wrong: a handle, a view, a hazard or the order.
    #[error(transparent)]
    Graph(#[from] gpu_core_graph::Error),

    /// The WGSL of `node` does not expand or validate.
    #[error("in `{node}`: {error}")]
    Shader { node: Label, error: Box<ShaderError> },

    /// The WGSL of `node` uses `name`, which was not bound.
    #[error("`{node}` uses `{name}`, but nothing is bound to it; add `.bind(\"{name}\", ..)`")]
    MissingBinding { node: Label, name: Label },

    /// `name` was bound, but is none of those that the WGSL of `node` `declared`.
    #[error("`{node}` has no binding called `{name}`; its WGSL declares {}", Names(declared))]
    UnknownBinding { node: Label, name: Label, declared: Vec<Label> },

    /// What was bound to `name` has the type or kind `found`, not the `expected` one.
    #[error("`{node}` declares `{name}` as {expected}, but it is bound to {found}")]
    BindingType { node: Label, name: Label, expected: String, found: String },

    /// `operand` has `found` rows, where `node` works on `expected`.
    #[error("`{node}` works on {expected} rows, but `{operand}` has {found}; slice the longer one")]
    LengthMismatch { node: Label, operand: Label, expected: u32, found: u32 },

    /// `operand` needs more than the device or the operation allows. `needed` and `limit` count `unit`.
    #[error("`{node}`: `{operand}` needs {needed} {unit}, but the limit is {limit}; {advice}")]
    Limit { node: Label, operand: Label, needed: u64, limit: u64, unit: &'static str, advice: &'static str },

    /// `node` cannot take `operand`, for `reason`.
    #[error("`{node}`: `{operand}` {reason}")]
    Invalid { node: Label, operand: Label, reason: String },

    /// An import with no default was not bound for this encoding.
    #[error("import `{resource}` has no default; give it in this encoding's `Overrides`")]
    UnboundImport { resource: Label },

    /// The buffer or texture given for an import does not meet its declaration.
    #[error("cannot bind import `{resource}`: {reason}")]
    IncompatibleImport { resource: Label, reason: String },

    /// Two imports are one resource, and the graph writes it through `written`.
    #[error(
        "imports `{written}` and `{other}` are the same resource, and the graph writes `{written}`; \
         import it once and take views of that handle"
    )]
    AliasedImports { written: Label, other: Label },

    /// wgpu refused `what`, with its own `message`.
    #[error("the device refused `{what}`: {message}")]
    Device { what: Label, message: String },

    /// `resource` cannot be read back, for `reason`.
    #[error("cannot read back `{resource}`: {reason}")]
    Readback { resource: Label, reason: String },

    /// The device lacks the wgpu `feature` that `what` needs.
    #[error("{what} needs the device feature {feature}; request it when creating the device")]
    MissingFeature { what: String, feature: &'static str },

    /// A frame texture was bound with a `frame` id that this encoding cannot take.
    #[error("`{resource}` is bound for frame {frame}, but {reason}")]
    Frame { resource: Label, frame: u64, reason: String },

    /// An unfinished execution holds the transients of `graph`.
    #[error("an execution of `{graph}` is under way and needs its transients; finish or drop it first")]
    Busy { graph: Label },

    /// A step was asked of an execution that has none left.
    #[error("this execution of `{graph}` has no step left; check `is_finished`, or start another")]
    Finished { graph: Label },

    /// These `nodes` have no work estimate, so the totals of a preflight would be too low.
    #[error("`{graph}` has nodes with no work estimate: {}; give each an `estimate`", Names(nodes))]
    MissingEstimates { graph: Label, nodes: Vec<Label> },

    /// An autotuner's profile was not used.
    #[error(transparent)]
    Profile(#[from] ProfileError),
}

/// Why an autotuner's profile was not used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line covers its fields")]
pub enum ProfileError {
    /// It does not parse, or holds impossible values.
    #[error("the profile is damaged: {reason}; measure again")]
    Damaged { reason: String },

    /// It has the version `found`, which is past the latest `supported`.
    #[error(
        "the profile has version {found}, but this release reads up to {supported}; upgrade, or measure again"
    )]
    Newer { found: u64, supported: u64 },

    /// It was measured on the adapter `found`, not on the `expected` one.
    #[error("the profile is of adapter {found:?}, not {expected:?}; measure again")]
    Foreign { found: String, expected: String },
}

impl Error {
    pub(crate) fn invalid(node: &str, operand: &str, reason: impl Into<String>) -> Self {
        Self::Invalid { node: node.into(), operand: operand.into(), reason: reason.into() }
    }

    pub(crate) fn foreign(user: &str) -> Self {
        gpu_core_graph::Error::ForeignHandle { user: user.into() }.into()
    }
}

/// A stated limit, and what to do on passing it.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub limit: u64,
    pub unit: &'static str,
    pub advice: &'static str,
}

impl Limit {
    pub fn check(self, node: &str, operand: &str, needed: u64) -> Result<()> {
        let Self { limit, unit, advice } = self;
        if needed <= limit {
            return Ok(());
        }
        Err(Error::Limit { node: node.into(), operand: operand.into(), needed, limit, unit, advice })
    }
}

/// wgpu's flags as a user would write them, from their `iter_names`. Their `Debug` shows how they are stored.
pub(crate) fn flag_names<T>(flags: impl Iterator<Item = (&'static str, T)>) -> String {
    flags.map(|(name, _)| name).collect::<Vec<_>>().join(" | ")
}

struct Names<'a>(&'a [Label]);

impl fmt::Display for Names<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("none");
        }
        let quoted: Vec<_> = self.0.iter().map(|name| format!("`{name}`")).collect();
        f.write_str(&quoted.join(", "))
    }
}

/// A mistake in a shader, at its place in the text that its author wrote.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct ShaderError {
    /// The shader's name, or that of a file it includes.
    pub file: String,
    /// Counted from 1. `None` if the mistake is in the shader as a whole.
    pub line: Option<usize>,
    /// The text of that line.
    pub excerpt: String,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for ShaderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}\n{line:>5} | {}", self.file, self.message, self.excerpt),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}
