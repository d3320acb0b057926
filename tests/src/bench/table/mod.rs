//! The operations on tables.

pub(super) mod bytes;
pub(super) mod group;
pub(super) mod hash;
pub(super) mod layout;
pub(super) mod lz;

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../../../crates/primitives-table/tests/table/reference.rs"]
mod reference;

const BOTH: &[u32] = &[20, 24];
const LARGE: &[u32] = &[24];
