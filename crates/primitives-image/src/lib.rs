//! Colour conversion, blur, Sobel, resize, threshold and normalisation for wgpu.
//!
//! Each operator is a [`Filter`]. Put them in a [`Chain`] on a graph, or make them stages of a
//! `gpu-pipeline`. They take interleaved `u8` or `f32` images of 1 to 4 channels, at any width, pitch
//! and batch size, and follow OpenCV's conventions. This crate re-exports all of `gpu-primitives`.
//!
//! ```
//! use gpu_primitives_image::*;
//!
//! # let gpu = Context::request_blocking()?;
//! let mut graph = Graph::<()>::new(&gpu, "edges");
//! let half_white: Vec<u8> = (0..8 * 2 * 3).map(|k| if k % 24 < 12 { 0 } else { 255 }).collect();
//! let image = Tensor::upload(&mut graph, "image", &half_white, Shape::image(8, 2, 3))?;
//! let edges = image
//!     .through(ConvertColor::new(Color::Rgb, Color::Gray))
//!     .then(GaussianBlur::new(3))
//!     .then(Sobel::new())
//!     .then(Threshold::new(128.0));
//! let words = graph.add(edges)?.words::<u32>(&mut graph)?;
//! let words = graph.export(words)?;
//!
//! let mut plan = graph.compile()?; // two kernels
//! plan.submit(&())?;
//! assert_eq!(bytemuck::cast_slice::<u32, u8>(&plan.read(words)?)[..8], [0, 0, 255, 255, 255, 255, 0, 0]);
//! # Ok::<(), Error>(())
//! ```

mod blur;
mod color;
mod levels;
mod resize;
mod sobel;
mod tiles;

pub use blur::GaussianBlur;
pub use color::{Color, ConvertColor, Nv12ToRgb};
#[doc(no_inline)]
pub use gpu_primitives::{tensor::*, *};
pub use levels::{Normalize, Threshold};
pub use resize::Resize;
pub use sobel::Sobel;

fn invalid(filter: &dyn Filter, operand: &str, reason: String) -> Error {
    Error::Invalid { node: filter.name().into(), operand: operand.into(), reason }
}

/// Refuses elements other than `u8` and `f32`.
fn check_image(filter: &dyn Filter, input: TensorType) -> Result<()> {
    match input.element {
        Element::U8 | Element::F32 => input.quad_words().map(drop),
        _ => Err(invalid(filter, "input", format!("is {input}, but an image is of u8 or f32"))),
    }
}

/// `quads`, of type `ty`, for work that reads up to `lines` above and below the line in the same place.
fn lines_around(quads: Rows, ty: TensorType, lines: u32) -> Window {
    let margin = (lines.min(ty.shape.height) + 1).saturating_mul(ty.line_quads());
    Window::new(quads, margin, margin)
}
