//! Gradient magnitude.

use crate::{Element, Filter, FilterStep, Result, TensorType, check_image, tiles::Target};

/// `sqrt(x² + y²)` of the 3 × 3 Sobel derivatives, for each channel, with borders as in [`GaussianBlur`](crate::GaussianBlur).
///
/// A `u8` result is rounded, and saturates at 255.
///
/// ```
/// # use gpu_primitives_image::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "edges");
/// let image = Tensor::upload(&mut graph, "image", &[0u8, 0, 10, 10], Shape::image(4, 1, 1))?;
/// let words = graph.add(image.through(Sobel::new()))?.words::<u32>(&mut graph)?;
/// let words = graph.export(words)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(words)?[0].to_le_bytes(), [0, 40, 40, 0]);
/// # Ok::<(), Error>(())
/// ```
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
        Ok(FilterStep::lines(input.shape.of(element), move |graph, image, output, finish| {
            Target(output, finish)
                .stencil(graph, "image/sobel.wgsl", 1, image)?
                .define("OUT", element.name())
                .dispatch()
                .map(drop)
        }))
    }
}
