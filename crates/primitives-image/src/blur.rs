//! Gaussian blur.

use crate::{
    Builder, Element, Filter, FilterStep, Map, Result, Rows, Shader, Tensor, TensorType, check_image,
    invalid, lines_around,
    tiles::{MAX_RADIUS, Target},
};

/// A Gaussian blur over a square of odd size, as OpenCV's `GaussianBlur`, whose `u8` results it matches.
///
/// Borders are mirrored about the outermost pixel (`BORDER_REFLECT_101`), and each image of a batch
/// has its own. Sizes up to 9 take one kernel. Larger ones take two, and time in proportion to the size.
///
/// ```
/// # use gpu_primitives_image::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "soft");
/// let image = Tensor::upload(&mut graph, "image", &[0u8, 0, 200, 0], Shape::image(4, 1, 1))?;
/// let words = graph.add(image.through(GaussianBlur::new(3)))?.words::<u32>(&mut graph)?;
/// let words = graph.export(words)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(words)?[0].to_le_bytes(), [0, 50, 100, 100]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct GaussianBlur {
    size: u32,
    sigma: Option<f64>,
}

impl GaussianBlur {
    /// The largest size.
    pub const MAX_SIZE: u32 = 4095;

    /// `size` × `size` pixels, with the deviation that OpenCV derives from the size.
    pub fn new(size: u32) -> Self {
        Self { size, sigma: None }
    }

    /// Another deviation, in pixels. It must be positive.
    pub fn sigma(self, sigma: f64) -> Self {
        Self { sigma: Some(sigma), ..self }
    }

    /// The weights from the rim to the centre. With their mirror image they sum to 1.
    fn half_kernel(self) -> Vec<f64> {
        let weights = match (self.size, self.sigma) {
            (3, None) => vec![1.0, 2.0],
            (5, None) => vec![1.0, 4.0, 6.0],
            (7, None) => vec![2.0, 7.0, 14.0, 18.0],
            (9, None) => vec![4.0, 13.0, 30.0, 51.0, 60.0],
            (size, sigma) => {
                let sigma = sigma.unwrap_or(0.15 * f64::from(size) + 0.35);
                (0..=size / 2).rev().map(|x| (-0.5 * (f64::from(x) / sigma).powi(2)).exp()).collect()
            }
        };
        let total = 2.0 * weights.iter().sum::<f64>() - weights[weights.len() - 1];
        weights.iter().map(|weight| weight / total).collect()
    }

    /// The bits of the taps from the rim to the centre: floats, or for `u8` 256ths.
    fn taps(self, element: Element) -> Vec<u32> {
        let weights = self.half_kernel();
        if element == Element::F32 {
            return weights.iter().map(|&weight| (weight as f32).to_bits()).collect();
        }
        // Each tap takes on the rounding error of the one before, and the centre makes the sum exact.
        let mut error = 0.0;
        let round = |weight: &f64| {
            let exact = 256.0 * weight + error;
            error = exact - exact.round_ties_even();
            exact.round_ties_even() as u32
        };
        let mut taps: Vec<_> = weights[..weights.len() - 1].iter().map(round).collect();
        taps.push(256 - 2 * taps.iter().sum::<u32>());
        taps
    }
}

impl Filter for GaussianBlur {
    fn name(&self) -> &str {
        "blur"
    }

    fn step(&self, input: TensorType) -> Result<FilterStep> {
        check_image(self, input)?;
        if self.size.is_multiple_of(2) || self.size > Self::MAX_SIZE {
            let reason = format!("is {}, but must be odd and at most {}", self.size, Self::MAX_SIZE);
            return Err(invalid(self, "size", reason));
        }
        if let Some(sigma) = self.sigma.filter(|sigma| !(sigma.is_finite() && *sigma > 0.0)) {
            return Err(invalid(self, "sigma", format!("is {sigma}, but must be positive and finite")));
        }
        let (radius, taps) = (self.size / 2, self.taps(input.element));
        Ok(FilterStep::lines(input, move |graph, image, output, finish| {
            let target = Target(output, finish);
            let quads = match radius {
                0 => image.quads(graph)?,
                1..=MAX_RADIUS => return narrow(graph, &taps, image, target),
                _ => wide(graph, &taps, image)?,
            };
            target.copy(graph, quads, input)
        }))
    }
}

/// Blurs both ways in one kernel.
fn narrow(graph: &mut Builder, half: &[u32], image: Tensor, target: Target) -> Result<()> {
    let is_coarse = image.ty().element == Element::U8 && half.iter().all(|tap| tap.is_multiple_of(16));
    let tap = |k| half.iter().nth_back(k).map_or(0, |&tap| if is_coarse { tap / 16 } else { tap });
    let taps = graph.literal::<[u32; 5]>(std::array::from_fn(tap));
    let kernel = target.stencil(graph, "image/blur.wgsl", half.len() as u32 - 1, image)?;
    kernel.define("IS_COARSE", is_coarse).bind("taps", taps).dispatch().map(drop)
}

/// Blurs down into memory, and then across, lazily.
fn wide(graph: &mut Builder, half: &[u32], image: Tensor) -> Result<Rows> {
    let (ty, radius) = (image.ty(), half.len() as u32 - 1);
    let outwards: Vec<_> = half.iter().rev().map(|&tap| [tap]).collect();
    let taps = graph.upload("taps", &outwards)?.erase();
    // Each pixel is loaded many times, so it is not left lazy.
    let source = image.stored(graph)?.quads(graph)?;
    let down = pass(graph, ty, taps).label("down").define("DOWN", true);
    let sums = down.bind("source", lines_around(source, ty, radius)).store()?;
    pass(graph, ty, taps).label("across").bind("source", lines_around(sums, ty, 0)).lazy()
}

fn pass(graph: &mut Builder, ty: TensorType, taps: Rows) -> Map<'_, crate::Any> {
    let map = graph.map_any(Shader::bundled("image/blur_wide.wgsl")).over(ty.quads()).bind("taps", taps);
    let map = map.define("ELEMENT", ty.element.name()).define("CHANNELS", ty.shape.channels);
    map.bind("width", ty.shape.width).bind("height", ty.shape.height)
}
