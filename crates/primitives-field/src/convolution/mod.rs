//! Convolution of a field with a kernel, by whichever method is cheapest.

mod direct;
mod separable;
mod spectral;

use gpu_primitives::{Builder, Contributor, Result, Rows, Shader};

use crate::shape::{check_field, check_sides, checked_len, output_for};

/// The shaders add a field's and a kernel's coordinates as `i32`.
const MAX_SIDE: u32 = 1 << 29;

/// What a [`Convolution`] reads outside its field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Boundary {
    /// Zero.
    #[default]
    Zero,
    /// The field, repeated.
    Wrap,
    /// The nearest sample.
    Clamp,
}

/// How a [`Convolution`] is computed. For finite input it changes only the rounding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Whichever of the others costs least at these sizes, among those that fit the device.
    #[default]
    Auto,
    /// One sum over the whole kernel for each sample.
    Direct,
    /// By one factor, then by the other. It needs a [separable](Convolution::separable) kernel.
    Separable,
    /// A product of spectra. One non-finite value may spoil every result, and errors are relative to
    /// the field's largest values. The field must fit one storage binding, and for a kernel too large
    /// for workgroup memory so must the overlapping blocks that it is cut into.
    Fft,
}

/// True convolution, not correlation: `out(x, y) = Σ kernel(i, j) · field(x − i + cx, y − j + cy)`.
///
/// The centre `(cx, cy)` is half the kernel's size, rounded down. The output has the field's size, and
/// is not normalised. The kernel may have even sides, and may be larger than the field.
///
/// Except by [`Strategy::Fft`], the field may be of any total size, if twice as many of its rows as the
/// kernel has, and two more, fit one storage binding.
///
/// ```
/// # use gpu_primitives_field::{Boundary, Context, Convolution, Graph};
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "smear");
/// let field = graph.upload("field", &[1.0f32, 0.0, 0.0, 0.0])?;
/// let kernel = graph.upload("kernel", &[1.0f32, 2.0, 3.0])?;
/// let smeared = graph.add(Convolution::new(field, [4, 1], kernel, [3, 1]).boundary(Boundary::Wrap))?;
/// let smeared = graph.export(smeared)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(smeared)?, [2.0, 3.0, 0.0, 1.0]);
/// # Ok::<(), gpu_primitives_field::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct Convolution {
    field: Rows<f32>,
    weights: Weights,
    shape: Shape,
    strategy: Strategy,
    output: Option<Rows<f32>>,
}

#[derive(Clone, Copy, Debug)]
enum Weights {
    Full(Rows<f32>),
    Separable([Rows<f32>; 2]),
}

/// All of a convolution but its operands.
#[derive(Clone, Copy, Debug)]
struct Shape {
    size: [u32; 2],
    kernel_size: [u32; 2],
    boundary: Boundary,
}

impl Convolution {
    /// Convolves a `field` of `size` with a `kernel` of `kernel_size`. Both are `[width, height]`, and row-major.
    pub fn new(field: Rows<f32>, size: [u32; 2], kernel: Rows<f32>, kernel_size: [u32; 2]) -> Self {
        Self::with_weights(field, size, Weights::Full(kernel), kernel_size)
    }

    /// Convolves with `kernel(i, j) = along_x[i] · along_y[j]`.
    pub fn separable(field: Rows<f32>, size: [u32; 2], along_x: Rows<f32>, along_y: Rows<f32>) -> Self {
        let factors = [along_x, along_y];
        Self::with_weights(field, size, Weights::Separable(factors), factors.map(Rows::capacity))
    }

    fn with_weights(field: Rows<f32>, size: [u32; 2], weights: Weights, kernel_size: [u32; 2]) -> Self {
        let shape = Shape { size, kernel_size, boundary: Boundary::default() };
        Self { field, weights, shape, strategy: Strategy::default(), output: None }
    }

    /// What is read outside the field.
    pub fn boundary(self, boundary: Boundary) -> Self {
        Self { shape: Shape { boundary, ..self.shape }, ..self }
    }

    /// How it is computed.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    /// Writes to the first rows of `output`.
    pub fn output(self, output: Rows<f32>) -> Self {
        Self { output: Some(output), ..self }
    }

    /// Checks the operands, and lists them.
    fn inputs(&self, graph: &Builder) -> Result<Vec<Rows>> {
        let Shape { size, kernel_size, .. } = self.shape;
        let mut inputs = vec![("field", self.field, size)];
        match self.weights {
            Weights::Full(kernel) => inputs.push(("kernel", kernel, kernel_size)),
            Weights::Separable([x, y]) => {
                inputs.extend([("along_x", x, [x.capacity(), 1]), ("along_y", y, [1, y.capacity()])]);
            }
        }
        let check = |(name, rows, sides): (&str, Rows<f32>, [u32; 2])| {
            check_sides(graph, name, &sides, 1)?;
            let longest = sides[0].max(sides[1]).into();
            graph.check_limit(name, longest, MAX_SIDE.into(), "samples along a side", "split the work")?;
            check_field(graph, name, rows, &sides).map(|()| rows.erase())
        };
        inputs.into_iter().map(check).collect()
    }

    fn cheapest(&self, graph: &Builder) -> Strategy {
        let is_separable = matches!(self.weights, Weights::Separable(_));
        let costs = [
            (Strategy::Direct, Some(direct::cost(self.shape))),
            (Strategy::Separable, is_separable.then(|| separable::cost(graph, self.shape))),
            (Strategy::Fft, spectral::cost(graph, self.shape)),
        ];
        let possible = costs.into_iter().filter_map(|(strategy, cost)| Some((strategy, cost?)));
        possible.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(Strategy::Direct, |(strategy, _)| strategy)
    }

    fn full_kernel(&self, graph: &mut Builder) -> Result<Rows<f32>> {
        match self.weights {
            Weights::Full(kernel) => Ok(kernel),
            Weights::Separable([along_x, along_y]) => {
                let len = checked_len(graph, "kernel", &self.shape.kernel_size)?;
                let map = graph.map(Shader::bundled("field/outer_product.wgsl")).label("kernel");
                map.bind("along_x", along_x).bind("along_y", along_y).over(len).lazy()
            }
        }
    }
}

impl Contributor for Convolution {
    type Output = Rows<f32>;

    fn name(&self) -> &str {
        "convolution"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Rows<f32>> {
        let Self { field, shape, .. } = self;
        let inputs = self.inputs(graph)?;
        let output = output_for(graph, self.output, field.capacity(), &inputs)?;
        let strategy = if self.strategy == Strategy::Auto { self.cheapest(graph) } else { self.strategy };
        match (strategy, self.weights) {
            (Strategy::Separable, Weights::Full(_)) => {
                let reason =
                    "is `Separable`, but the kernel is not; give its factors to `Convolution::separable`";
                return Err(graph.invalid("strategy", reason));
            }
            (Strategy::Separable, Weights::Separable(factors)) => {
                separable::convolve(graph, shape, field, factors, output)?;
            }
            (Strategy::Fft, _) => {
                let kernel = self.full_kernel(graph)?;
                spectral::convolve(graph, shape, field, kernel, output)?;
            }
            _ => {
                let kernel = self.full_kernel(graph)?;
                direct::convolve(graph, "direct", shape, field, kernel, output)?;
            }
        }
        Ok(output)
    }
}

impl Boundary {
    /// Its name in the shaders.
    fn name(self) -> &'static str {
        match self {
            Self::Zero => "zero",
            Self::Wrap => "wrap",
            Self::Clamp => "clamp",
        }
    }
}
