//! Resampling to another size.

use crate::{
    Builder, Element, Filter, FilterStep, Layout, Result, Rows, Shape, Tensor, TensorType, check_image,
    invalid,
    tiles::{Needs, Target, bytes_around},
};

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

    /// For each of `to` places, a source pixel and the next one's weight: a float's bits, or for `u8` 4096ths.
    ///
    /// The host works them out because they need `f64` to land on the pixels that OpenCV picks.
    fn samples(self, from: u32, to: u32, element: Element) -> Vec<[u32; 2]> {
        let (scale, last) = (1.0 / (f64::from(to) / f64::from(from)), f64::from(from - 1));
        let sample = |place: u32| {
            let place = f64::from(place);
            let at = if self.is_bilinear { (place + 0.5) * scale - 0.5 } else { (place * scale).floor() };
            let at = at.clamp(0.0, last);
            match element {
                Element::U8 => [at as u32, (4096.0 * at.fract()).round() as u32],
                _ => [at as u32, (at.fract() as f32).to_bits()],
            }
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
        Ok(FilterStep::lines(output, move |graph, image, target, finish| {
            let most = graph.capabilities().max_binding_bytes() / 8;
            graph.check_limit(
                "result",
                width.max(height).into(),
                most,
                "pixels along a side",
                "resize it in parts",
            )?;
            let columns = graph.upload("columns", &resize.samples(from.width, width, input.element))?;
            let lines = graph.upload("lines", &resize.samples(from.height, height, input.element))?;
            let (rows, pitch) = source_rows(graph, image)?;
            let row_words = rows.format().words();
            let source = bytes_around(rows, pitch, input, 2 * from.height.div_ceil(height) + 2, output);
            let held_words = 1 + 4 * if input.element == Element::U8 { 1 } else { from.channels };
            // On an H100, steps of 2 or tiles of 32 lines took 3 to 13% more time.
            let needs = Needs { held_words, rim: 0, step: 1, lines: 8 };
            let kernel = Target(target, finish)
                .tiles(graph, "image/resize.wgsl", source, needs)?
                .define("BILINEAR", is_bilinear);
            let kernel = kernel.define("ELEMENT", input.element.name()).define("CHANNELS", from.channels);
            let kernel = kernel.define("ROW_WORDS", row_words).bind("columns", columns).bind("lines", lines);
            kernel.bind("source_pitch", pitch).bind("source_height", from.height).dispatch().map(drop)
        }))
    }
}

/// The bytes of `image`, as words where it has them and else as quads, and the bytes from one line to the next.
fn source_rows(graph: &mut Builder, image: Tensor) -> Result<(Rows, u32)> {
    if let Some(memory) = image.memory() {
        return Ok(memory);
    }
    let (quads, words) = (image.quads(graph)?, image.ty().quad_words()?);
    let view = graph.view::<u32, _>(quads, Layout::new(quads.capacity() * words));
    Ok((view.map_or(quads, Rows::erase), 4 * words * image.ty().line_quads()))
}
