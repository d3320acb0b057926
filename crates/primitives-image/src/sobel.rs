//! Gradient magnitude.

use crate::{Element, Filter, FilterStep, Result, TensorType, check_image, stencil::stencil};

/// `sqrt(x² + y²)` of the 3 × 3 Sobel derivatives, for each channel, with borders as in [`GaussianBlur`](crate::GaussianBlur).
///
/// A `u8` result is rounded, and saturates at 255.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sobel {
    is_float: bool,
}

impl Sobel {
    /// Gives the element type of its input.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives `f32`, neither rounded nor saturated, as OpenCV's `magnitude` of two `CV_32F` derivatives does.
    pub fn to_f32(self) -> Self {
        Self { is_float: true }
    }
}

impl Filter for Sobel {
    fn name(&self) -> &str {
        "sobel"
    }

    fn step(&self, input: TensorType) -> Result<FilterStep> {
        check_image(self, input)?;
        let element = if self.is_float { Element::F32 } else { input.element };
        Ok(FilterStep::kernel(input.shape.of(element), move |graph, image, output| {
            stencil(graph, "image/sobel.wgsl", 1, image, output)?
                .define("OUT", element.name())
                .dispatch()
                .map(drop)
        }))
    }
}
