//! Pointwise changes of level.

use crate::{
    Binding, Element, Filter, FilterStep, Pointwise, Result, Shader, TensorType, check_image, invalid,
};

/// The high value where an element is above a level, and 0 elsewhere, as OpenCV's `THRESH_BINARY`. Pointwise.
///
/// The high value is 255 for `u8` and 1 for `f32`. Each channel is compared alone, and NaN is not above.
///
/// ```
/// # use gpu_primitives_image::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "bright");
/// let image = Tensor::upload(&mut graph, "image", &[0u8, 100, 101, 250], Shape::image(4, 1, 1))?;
/// let words = graph.add(image.through(Threshold::new(100.0)))?.words::<u32>(&mut graph)?;
/// let words = graph.export(words)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(words)?[0].to_le_bytes(), [0, 0, 255, 255]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Threshold {
    level: Binding,
    high: Option<f32>,
    is_inverted: bool,
    is_mask: bool,
}

impl Threshold {
    /// `level` is an `f32`, or a [`Param<f32>`](crate::Param) to change it without recompiling.
    pub fn new(level: impl Into<Binding>) -> Self {
        Self { level: level.into(), high: None, is_inverted: false, is_mask: false }
    }

    /// Another high value. For `u8` it is rounded and saturated.
    pub fn high(self, high: f32) -> Self {
        Self { high: Some(high), ..self }
    }

    /// Gives 0 above the level, and the high value elsewhere.
    pub fn inverted(self) -> Self {
        Self { is_inverted: true, ..self }
    }

    /// Gives `u8`, whatever the input.
    pub fn to_u8(self) -> Self {
        Self { is_mask: true, ..self }
    }
}

impl Filter for Threshold {
    fn name(&self) -> &str {
        "threshold"
    }

    fn step(&self, input: TensorType) -> Result<FilterStep> {
        check_image(self, input)?;
        let element = if self.is_mask { Element::U8 } else { input.element };
        let mut values: [Binding; 2] = match element {
            Element::U8 => [u32::from(self.high.unwrap_or(255.0).round_ties_even() as u8), 0].map(Into::into),
            _ => [self.high.unwrap_or(1.0), 0.0].map(Into::into),
        };
        values.rotate_left(self.is_inverted.into());
        let [above, otherwise] = values;
        let compare = Pointwise::elements(Shader::bundled("image/threshold.wgsl")).to(element);
        compare
            .bind("level", self.level.clone())
            .bind("above", above)
            .bind("otherwise", otherwise)
            .step(input)
    }
}

/// `(value × scale − mean) / deviation` as `f32`, with a mean and a deviation for each channel. Pointwise.
///
/// By default it only scales: `u8` by 1/255, and `f32` by 1.
///
/// ```
/// # use gpu_primitives_image::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "standardize");
/// let image = Tensor::upload(&mut graph, "image", &[0u8, 64, 128, 192], Shape::image(4, 1, 1))?;
/// let normalize = Normalize::new().scale(1.0 / 256.0).standardize(&[0.5], &[0.25]);
/// let values = graph.add(image.through(normalize))?.words::<f32>(&mut graph)?;
/// let values = graph.export(values)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(values)?, [-2.0, -1.0, 0.0, 1.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Normalize {
    scale: Option<f32>,
    statistics: Option<(Vec<f32>, Vec<f32>)>,
}

impl Normalize {
    /// Scales to the range from 0 to 1.
    pub fn new() -> Self {
        Self::default()
    }

    /// Another scale.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// The means and deviations of the scaled values: one of each for every channel.
    pub fn standardize(self, means: &[f32], deviations: &[f32]) -> Self {
        Self { statistics: Some((means.into(), deviations.into())), ..self }
    }
}

impl Filter for Normalize {
    fn name(&self) -> &str {
        "normalize"
    }

    fn step(&self, input: TensorType) -> Result<FilterStep> {
        check_image(self, input)?;
        let channels = input.shape.channels;
        let scale = self.scale.unwrap_or(if input.element == Element::U8 { 1.0 / 255.0 } else { 1.0 });
        let (mut gain, mut bias) = ([scale; 4], [0.0; 4]);
        if let Some((means, deviations)) = &self.statistics {
            if [means.len(), deviations.len()] != [channels as usize; 2] {
                let given = format!("{} means and {} deviations", means.len(), deviations.len());
                return Err(invalid(self, "input", format!("is {input}, but there are {given}")));
            }
            for (channel, (mean, deviation)) in means.iter().zip(deviations).enumerate() {
                (gain[channel], bias[channel]) = (scale / deviation, -mean / deviation);
            }
        }
        if !gain.iter().chain(&bias).all(|value| value.is_finite()) {
            return Err(invalid(
                self,
                "scale",
                "and the statistics must be finite, with no deviation of 0".into(),
            ));
        }
        let normalize = Pointwise::pixels(Shader::bundled("image/normalize.wgsl"), channels).to(Element::F32);
        normalize.bind_vector("gain", gain).bind_vector("bias", bias).step(input)
    }
}
