//! Resampling to another size.

use crate::{Filter, FilterStep, Result, Shader, Shape, TensorType, check_image, invalid, lines_around};

/// Each image at another width and height, as OpenCV's `resize`. It does not smooth before it shrinks.
///
/// ```
/// # use gpu_primitives_image::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "wider");
/// let image = Tensor::upload(&mut graph, "image", &[0u8, 100], Shape::image(2, 1, 1))?;
/// let words = graph.add(image.through(Resize::bilinear(4, 1)))?.words::<u32>(&mut graph)?;
/// let words = graph.export(words)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(words)?[0].to_le_bytes(), [0, 25, 75, 100]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Resize {
    width: u32,
    height: u32,
    is_bilinear: bool,
}

impl Resize {
    /// Pixel `x` is source pixel `floor(x × source width / width)`, as with `INTER_NEAREST`.
    pub fn nearest(width: u32, height: u32) -> Self {
        Self { width, height, is_bilinear: false }
    }

    /// Interpolates at pixel centres, and repeats the outermost pixels, as with `INTER_LINEAR`.
    pub fn bilinear(width: u32, height: u32) -> Self {
        Self { width, height, is_bilinear: true }
    }

    /// For each of `to` places, a source pixel and the bits of the next one's weight.
    ///
    /// The host works them out because they need `f64` to land on the pixels that OpenCV picks.
    fn samples(self, from: u32, to: u32) -> Vec<[u32; 2]> {
        let (scale, last) = (1.0 / (f64::from(to) / f64::from(from)), f64::from(from - 1));
        let sample = |place: u32| {
            let place = f64::from(place);
            let at = if self.is_bilinear { (place + 0.5) * scale - 0.5 } else { (place * scale).floor() };
            let at = at.clamp(0.0, last);
            [at as u32, (at.fract() as f32).to_bits()]
        };
        (0..to).map(sample).collect()
    }
}

impl Filter for Resize {
    fn name(&self) -> &str {
        "resize"
    }

    fn step(&self, input: TensorType) -> Result<FilterStep> {
        check_image(self, input)?;
        let (resize, from) = (*self, input.shape);
        let Self { width, height, is_bilinear } = resize;
        if [from.width, from.height, width, height].contains(&0) {
            return Err(invalid(
                self,
                "input",
                format!("is {input}, and the result {width} x {height}; neither may be empty"),
            ));
        }
        let output = Shape { width, height, ..from }.of(input.element);
        Ok(FilterStep::kernel(output, move |graph, image, quads| {
            let most = graph.capabilities().max_binding_bytes() / 8;
            graph.check_limit(
                "result",
                width.max(height).into(),
                most,
                "pixels along a side",
                "resize it in parts",
            )?;
            let columns = graph.upload("columns", &resize.samples(from.width, width))?;
            let lines = graph.upload("lines", &resize.samples(from.height, height))?;
            let source = lines_around(image.quads(graph)?, input, from.height.div_ceil(height) + 2);
            let map = graph.map_any(Shader::bundled("image/resize.wgsl")).define("BILINEAR", is_bilinear);
            let map = map.define("ELEMENT", input.element.name()).define("CHANNELS", from.channels);
            let map = map.bind("source", source.ratio(input.quads(), output.quads()));
            let map = map.bind("source_quads", input.line_quads()).bind("source_height", from.height);
            map.bind("columns", columns).bind("lines", lines).store_in(quads).map(drop)
        }))
    }
}
