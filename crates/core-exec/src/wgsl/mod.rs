//! From a user's template to what it declares, reads and writes.

mod check;
mod namespace;
mod port;
mod reflect;
mod shader;
mod template;
mod value_type;

pub use check::{CheckedVariant, check_variants, for_browser};
pub(crate) use namespace::{add_prefix, called_names, split_directives, without_array_aliases};
pub(crate) use port::{Accessor, Plain, Port, PortKind};
pub(crate) use reflect::{Entry, Interface};
pub use shader::{Define, Shader};
pub(crate) use shader::{Role, Variant};
pub(crate) use value_type::{ValueType, word, words_type};
