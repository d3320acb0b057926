//! Changing how colour is laid out.

use crate::{
    Element, Filter, FilterStep, Pointwise, Result, Shader, Shape, TensorType, check_image, invalid,
    lines_around, tiles::Target,
};

/// The channels of a pixel, in memory order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Color {
    /// One channel.
    Gray,
    /// Red, green, blue.
    Rgb,
    /// Blue, green, red.
    Bgr,
    /// Red, green, blue, alpha.
    Rgba,
    /// Blue, green, red, alpha.
    Bgra,
}

impl Color {
    /// The number of channels.
    pub fn channels(self) -> u32 {
        match self {
            Self::Gray => 1,
            Self::Rgb | Self::Bgr => 3,
            Self::Rgba | Self::Bgra => 4,
        }
    }

    fn is_blue_first(self) -> bool {
        matches!(self, Self::Bgr | Self::Bgra)
    }
}

/// Converts between any two [`Color`]s, as OpenCV's `cvtColor` does. Pointwise.
///
/// Gray is `0.299 R + 0.587 G + 0.114 B`. Alpha is kept, dropped, or added as 255 (1 for `f32`).
///
/// ```
/// # use gpu_primitives_image::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "swap");
/// let image = Tensor::upload(&mut graph, "image", &[10u8, 20, 30], Shape::image(1, 1, 3))?;
/// let words = graph.add(image.through(ConvertColor::new(Color::Bgr, Color::Rgba)))?.words::<u32>(&mut graph)?;
/// let words = graph.export(words)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(words)?[0].to_le_bytes(), [30, 20, 10, 255]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ConvertColor {
    from: Color,
    to: Color,
}

impl ConvertColor {
    /// The input must have the channels of `from`.
    pub fn new(from: Color, to: Color) -> Self {
        Self { from, to }
    }
}

impl Filter for ConvertColor {
    fn name(&self) -> &str {
        "convert color"
    }

    fn step(&self, input: TensorType) -> Result<FilterStep> {
        check_image(self, input)?;
        let Self { from, to } = *self;
        if input.shape.channels != from.channels() {
            return Err(invalid(
                self,
                "input",
                format!("is {input}, but {from:?} has {} channels", from.channels()),
            ));
        }
        let convert = Pointwise::pixels(Shader::bundled("image/color.wgsl"), to.channels());
        convert.define("SWAP", from.is_blue_first() != to.is_blue_first()).step(input)
    }
}

/// Converts NV12 video frames to RGB, by BT.601 with video range, as OpenCV's `COLOR_YUV2RGB_NV12` does.
///
/// The input is `u8` with one channel: the luma lines, and below them half as many of interleaved U
/// and V. The picture's width and height are even. Follow it with [`ConvertColor`] for another layout.
///
/// ```
/// # use gpu_primitives_image::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "video");
/// // Two lines of luma, white and black, and one of neutral U and V.
/// let image = Tensor::upload(&mut graph, "image", &[235u8, 235, 16, 16, 128, 128], Shape::image(2, 3, 1))?;
/// let words = graph.add(image.through(Nv12ToRgb))?.words::<u32>(&mut graph)?;
/// let words = graph.export(words)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(bytemuck::cast_slice::<u32, u8>(&plan.read(words)?), [[255; 6], [0; 6]].concat());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Nv12ToRgb;

impl Filter for Nv12ToRgb {
    fn name(&self) -> &str {
        "nv12 to rgb"
    }

    fn step(&self, input: TensorType) -> Result<FilterStep> {
        let Shape { width, height, channels, .. } = input.shape;
        if input.element != Element::U8
            || channels != 1
            || !width.is_multiple_of(2)
            || !height.is_multiple_of(3)
        {
            let needs = "one u8 channel, an even width, and 3 lines for every 2 of the picture";
            return Err(invalid(self, "input", format!("is {input}, but NV12 has {needs}")));
        }
        let height = height / 3 * 2;
        let output = Shape { height, channels: 3, ..input.shape }.of(Element::U8);
        Ok(FilterStep::lines(output, move |graph, image, target, finish| {
            let source = lines_around(image.quads(graph)?, input, height).ratio(3, 2);
            let map =
                graph.map_any(Shader::bundled("image/nv12.wgsl")).bind("source", source).over(output.quads());
            let quads = map.bind("line_quads", input.line_quads()).bind("height", height).lazy()?;
            Target(target, finish).copy(graph, quads, output)
        }))
    }
}
