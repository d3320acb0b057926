//! Plain CPU twins of the primitives.

mod select;

pub use select::*;
