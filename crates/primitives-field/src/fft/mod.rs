//! Discrete Fourier transforms of any length.

mod bluestein;
mod cyclic;
mod factors;
mod pass;
mod stockham;

pub(crate) use cyclic::Cyclic;
pub(crate) use factors::fast_lens;
use gpu_primitives::{Builder, Contributor, Result, Rows};

use crate::shape::{check_field, check_sides, output_for};

/// A complex number: the real part, then the imaginary part.
pub type Complex = [f32; 2];

/// [`Fft`] of signals.
pub type Fft1d = Fft<1>;

/// [`Fft`] along every row and every column of row-major fields.
pub type Fft2d = Fft<2>;

/// The discrete Fourier transform along each of `AXES` axes, in natural order.
///
/// Forward, it is `X[k] = Σ x[j] · exp(−2πi·jk/N)`, unscaled. The [inverse](Self::inverse) has a
/// positive exponent, and divides by the number of values. The relative RMS error is below 1e-5. A
/// non-finite value spoils only its own signal or field.
///
/// Every length takes O(N log N). One with a prime factor above 31 goes through transforms of twice
/// the length or a little more. The whole batch must fit one storage binding, and at that longer length
/// if workgroup memory cannot hold one such transform: from 1,538 values on, with default limits.
///
/// ```
/// # use gpu_primitives_field::{Context, Fft1d, Graph};
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "spectrum");
/// let signal = graph.upload("signal", &[[0.0f32, 0.0], [1.0, 0.0], [0.0, 0.0], [0.0, 0.0]])?;
/// let spectrum = graph.add(Fft1d::new(signal, 4))?;
/// let spectrum = graph.export(spectrum)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(spectrum)?, [[1.0, 0.0], [0.0, -1.0], [-1.0, 0.0], [0.0, 1.0]]);
/// # Ok::<(), gpu_primitives_field::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct Fft<const AXES: usize> {
    input: Rows<Complex>,
    size: [u32; AXES],
    batch: u32,
    is_inverse: bool,
    output: Option<Rows<Complex>>,
}

impl Fft1d {
    /// The forward transform of a signal of `len` values, which must be at least 1.
    pub fn new(input: Rows<Complex>, len: u32) -> Self {
        Self { input, size: [len], batch: 1, is_inverse: false, output: None }
    }
}

impl Fft2d {
    /// The forward transform of a field whose `size` is `[width, height]`, each at least 1.
    pub fn new(input: Rows<Complex>, size: [u32; 2]) -> Self {
        Self { input, size, batch: 1, is_inverse: false, output: None }
    }
}

impl<const AXES: usize> Fft<AXES> {
    /// Transforms this many consecutive signals or fields. An empty batch does nothing.
    pub fn batch(self, batch: u32) -> Self {
        Self { batch, ..self }
    }

    /// Undoes the forward transform.
    pub fn inverse(self) -> Self {
        Self { is_inverse: true, ..self }
    }

    /// Writes to the first rows of `output`.
    pub fn output(self, output: Rows<Complex>) -> Self {
        Self { output: Some(output), ..self }
    }
}

impl<const AXES: usize> Contributor for Fft<AXES> {
    type Output = Rows<Complex>;

    fn name(&self) -> &str {
        if self.is_inverse { "inverse fft" } else { "fft" }
    }

    fn contribute(self, graph: &mut Builder) -> Result<Rows<Complex>> {
        check_sides(graph, "input", &self.size, 1)?;
        check_field(graph, "input", self.input, &[&self.size[..], &[self.batch]].concat())?;
        let len = self.input.capacity();
        check_fits(graph, "input", len.into())?;
        let output = output_for(graph, self.output, len, &[self.input.erase()])?;
        if len == 0 || self.size == [1; AXES] {
            return graph.copy(self.input, output);
        }
        let axis = |len, stride| Axis { len, stride, is_inverse: self.is_inverse };
        match self.size[..] {
            [width, height] if width > 1 && height > 1 => {
                let (rows, columns) = (axis(width, 1), axis(height, width));
                if stockham::can_work_in(graph, output)? && stockham::is_single(graph, columns) {
                    rows.transform(graph, self.input, output)?;
                    stockham::transform_in_place(graph, columns, output)?;
                } else {
                    let halfway = graph.transient("halfway", len)?;
                    rows.transform(graph, self.input, halfway)?;
                    columns.transform(graph, halfway, output)?;
                }
            }
            _ => {
                axis(len / self.batch, 1).transform(graph, self.input, output)?;
            }
        }
        Ok(output)
    }
}

/// Transforms of `len` values that lie `stride` apart.
#[derive(Clone, Copy)]
struct Axis {
    len: u32,
    stride: u32,
    is_inverse: bool,
}

impl Axis {
    fn is_smooth(self) -> bool {
        factors::is_smooth(self.len, factors::MAX_RADIX)
    }

    /// Transforms all of `input`.
    fn transform(self, graph: &mut Builder, input: Rows<Complex>, output: Rows<Complex>) -> Result<()> {
        if self.is_smooth() {
            stockham::transform(graph, self, input, output)
        } else {
            graph.scope("bluestein", |graph| bluestein::transform(graph, self, input, output))
        }
    }

    fn scale(self, len: u32) -> f32 {
        if self.is_inverse { (1.0 / f64::from(len)) as f32 } else { 1.0 }
    }
}

/// The most values that a transform can take.
pub(crate) fn most_values(graph: &Builder) -> u64 {
    graph.capabilities().max_binding_bytes() / size_of::<Complex>() as u64
}

/// Refuses a transform of `len` values that one binding cannot hold.
fn check_fits(graph: &Builder, operand: &str, len: u64) -> Result<()> {
    let advice = "transform less at a time, or request a larger `max_storage_buffer_binding_size`";
    graph.check_limit(operand, len, most_values(graph), "complex values in one binding", advice)
}

/// `exp(−2πi · turns / of)`. WGSL's own `sin` and `cos` may be off by 2^-11.
fn root_of_unity(turns: u64, of: u64) -> Complex {
    let (sin, cos) = (-std::f64::consts::TAU * (turns % of) as f64 / of as f64).sin_cos();
    [cos as f32, sin as f32]
}
