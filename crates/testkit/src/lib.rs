//! What the tests of a GPU primitive need.
//!
//! - [`rules::check`] puts a contributor through the rules for every operation, in one call.
//! - [`devices`] is a matrix of capabilities on one real adapter. A missing adapter fails the test.
//! - A [`Harness`] builds one graph with operands laid out in awkward ways, runs it on poisoned
//!   scratch, and checks the guard words around every operand.
//! - [`Run::feed_garbage`] runs that graph on malformed data.
//! - [`assert_same`] compares with a CPU reference, and [`check`] runs a seeded property test.
//!
//! ```
//! use gpu_testkit::{Harness, Shape, assert_same, devices};
//!
//! for device in devices() {
//!     let mut test = Harness::new(device);
//!     let input = test.input(&[1u32, 2, 3], &Shape::strided());
//!     let output = test.output::<u32>(3, &Shape::chunks(&[1, 1]));
//!     test.map("fn map(x: u32) -> u32 { return 2 * x; }").bind("x", input).store_in(output).unwrap();
//!     assert_same(&test.run().read(output), &[2, 4, 6], device);
//! }
//! ```

pub mod bench;
mod compare;
mod data;
mod devices;
mod garbage;
mod guarded;
mod harness;
pub mod rules;
pub mod shaders;
mod shape;

pub use anyhow;
pub use compare::{assert_close, assert_same, check};
pub use data::{random_f32, random_u32, random_word};
pub use devices::{Device, devices, fastest, noop};
pub use harness::{Harness, POISON, Run};
pub use proptest;
pub use shape::Shape;
