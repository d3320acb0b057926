//! What a port carries.

use std::{
    any::{Any, TypeId, type_name},
    fmt,
};

use crate::{Element, Error, Result, Shape, TensorType};

/// The type of a port: a tensor, as far as that is known in advance, or a host value.
///
/// What is declared is checked when ports are connected, and the rest when a frame's types are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    kind: Kind,
    pub(crate) is_optional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Tensor(Option<Element>, Option<Shape>),
    Host(TypeId, &'static str),
}

impl Port {
    /// Any tensor.
    pub fn tensor() -> Self {
        Self { kind: Kind::Tensor(None, None), is_optional: false }
    }

    /// A tensor of these elements, in any shape. A [`TensorType`] converts to a port of one shape.
    pub fn of(element: Element) -> Self {
        Self { kind: Kind::Tensor(Some(element), None), is_optional: false }
    }

    /// A value that stays on the host, for CPU stages.
    pub fn host<T: Any + Send + Sync>() -> Self {
        Self { kind: Kind::Host(TypeId::of::<T>(), type_name::<T>()), is_optional: false }
    }

    /// An input that a frame may leave empty. A stage runs if it has its other inputs, and at least one.
    pub fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    pub(crate) fn is_tensor(self) -> bool {
        matches!(self.kind, Kind::Tensor(..))
    }

    /// The type, if all of it is declared.
    pub(crate) fn exact(self) -> Option<TensorType> {
        let Kind::Tensor(element, shape) = self.kind else { return None };
        Some(shape?.of(element?))
    }

    /// The type, with what is not declared taken from `like`.
    pub(crate) fn or(self, like: TensorType) -> TensorType {
        let Kind::Tensor(element, shape) = self.kind else { return like };
        shape.unwrap_or(like.shape).of(element.unwrap_or(like.element))
    }

    /// Checks that this port, called `from`, may feed `other`, called `to`.
    pub(crate) fn check_feeds(self, from: &str, other: Self, to: &str) -> Result<()> {
        fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
            a.zip(b).is_none_or(|(a, b)| a == b)
        }
        match (self.kind, other.kind) {
            (Kind::Tensor(element, shape), Kind::Tensor(wanted, wanted_shape))
                if agree(element, wanted) && agree(shape, wanted_shape) =>
            {
                Ok(())
            }
            (Kind::Host(own, _), Kind::Host(wanted, _)) if own == wanted => Ok(()),
            _ => Err(Error::Mismatch {
                from: from.into(),
                found: self.to_string(),
                to: to.into(),
                expected: other.to_string(),
            }),
        }
    }
}

impl From<TensorType> for Port {
    fn from(ty: TensorType) -> Self {
        Self { kind: Kind::Tensor(Some(ty.element), Some(ty.shape)), is_optional: false }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Tensor(Some(element), Some(shape)) => shape.of(element).fmt(f),
            Kind::Tensor(Some(element), _) => write!(f, "a tensor of {}", element.name()),
            Kind::Tensor(..) => f.write_str("a tensor"),
            Kind::Host(_, name) => write!(f, "a host `{name}`"),
        }
    }
}
