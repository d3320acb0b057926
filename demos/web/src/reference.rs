//! The CPU references of the crates' own tests.

#![allow(dead_code, reason = "the page uses only some of each")]

#[path = "../../../crates/primitives/tests/primitives/aggregate/reference.rs"]
pub mod aggregate;
#[path = "../../../crates/primitives/tests/primitives/bvh/reference.rs"]
pub mod bvh;
#[path = "../../../crates/primitives-field/tests/field/reference.rs"]
pub mod field;
#[path = "../../../crates/primitives-image/tests/image/reference.rs"]
pub mod image;
#[path = "../../../crates/primitives-scene/tests/scenes/reference.rs"]
pub mod scene;
#[path = "../../../crates/primitives/tests/primitives/select/reference.rs"]
pub mod select;
#[path = "../../../crates/primitives/tests/primitives/sort/reference.rs"]
pub mod sort;
#[path = "../../../crates/primitives-table/tests/table/reference.rs"]
pub mod table;
