//! Declaring work.

mod attachments;
mod commands;
mod estimate;
mod grid;
mod kernel;
mod map;
mod prepare;
mod raw;
mod render;
mod transfers;

pub(crate) use attachments::Attachments;
pub use attachments::{Depth, Target};
pub use commands::{
    Command, CommandBuffer, Commands, Dispatch, DispatchCommandBuffer, Draw, DrawCommandBuffer, DrawIndexed,
};
use gpu_core_graph::View;
pub use grid::Grid;
pub use kernel::Kernel;
pub use map::Map;
pub use raw::Raw;
pub(crate) use raw::{Prepare, Recorder};
pub use render::Render;

use crate::link::Linked;

/// What a node records.
#[allow(clippy::large_enum_variant, reason = "nearly every node is the large one")]
pub(crate) enum Work {
    Dispatch(Linked, Size<3>),
    Draw(Box<DrawWork>),
    Raw(Box<dyn Prepare>, Attachments),
    /// Nothing: the node only marks a result.
    Mark,
}

pub(crate) struct DrawWork {
    pub linked: Linked,
    pub attachments: Attachments,
    pub indices: Option<View>,
    /// Vertices or indices, and instances.
    pub size: Size<2>,
}

/// The size of a dispatch or a draw.
#[derive(Clone, Copy)]
pub(crate) enum Size<const N: usize> {
    Direct([u32; N]),
    Indirect(View),
}

/// The methods that name a shader's variant and bindings, for a builder with an `invocation`.
macro_rules! invocation_methods {
    ($lifetime:lifetime) => {
        /// Gives the shader's `name` a value: see [`Binding`](crate::Binding) for what that can be.
        pub fn bind(mut self, name: &$lifetime str, value: impl Into<crate::Binding>) -> Self {
            self.invocation.bind(name, value.into());
            self
        }

        /// Sets a variable or an `option` of the template.
        pub fn define(mut self, name: &'static str, value: impl Into<crate::Define>) -> Self {
            self.invocation.variant.defines.push((name, value.into()));
            self
        }

        /// Names it in errors, reports and debuggers.
        pub fn label(mut self, label: &$lifetime str) -> Self {
            self.label = label;
            self
        }
    };
}

use invocation_methods;

impl Work {
    pub fn linked(&self) -> Option<&Linked> {
        match self {
            Self::Dispatch(linked, _) => Some(linked),
            Self::Draw(draw) => Some(&draw.linked),
            Self::Raw(..) | Self::Mark => None,
        }
    }

    pub fn attachments(&self) -> Option<&Attachments> {
        match self {
            Self::Dispatch(..) | Self::Mark => None,
            Self::Draw(draw) => Some(&draw.attachments),
            Self::Raw(_, attachments) => Some(attachments),
        }
    }
}
