//! FFT, convolution, finite differences and transpose for wgpu, in portable WGSL.
//!
//! Each is a [`Contributor`]: give it to [`Builder::add`], and pass its output on. This crate
//! re-exports all of `gpu-primitives`, whose rules hold here too.
//!
//! A field is a column of [`Rows`] in row-major order, with x running fastest, and its size is given
//! as `[width, height]` or `[width, height, depth]`. That size is fixed when the graph is built, so
//! rows with a count are refused. Every operation works out of place.

mod convolution;
mod difference;
mod fft;
mod shape;
mod transpose;

pub use convolution::{Boundary, Convolution, Strategy};
pub use difference::{Edges, FiniteDifference, FiniteDifference2d, FiniteDifference3d, Vector3};
pub use fft::{Complex, Fft, Fft1d, Fft2d};
#[doc(no_inline)]
pub use gpu_primitives::*;
pub use transpose::Transpose;
