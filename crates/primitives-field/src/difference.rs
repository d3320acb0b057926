//! Derivatives of sampled fields.

use gpu_primitives::{Builder, Contributor, Result, Row, Rows, Shader};

use crate::shape::{check_field, check_sides, neighbourhood, output_for};

/// The stencils at the first and the last sample of an axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Edges {
    /// With samples numbered inward, `f' = ±(−3f0 + 4f1 − f2) / 2h` and `f'' = (2f0 − 5f1 + 4f2 − f3) / h²`.
    #[default]
    OneSided,
    /// The central stencils, with the last sample next to the first.
    Periodic,
}

/// A 3D vector: `[f32; 3]`, or `[f32; 4]` whose last component is ignored when read and written as 0.
pub trait Vector3: Row + sealed::Sealed {}

impl Vector3 for [f32; 3] {}
impl Vector3 for [f32; 4] {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for [f32; 3] {}
    impl Sealed for [f32; 4] {}
}

/// [`FiniteDifference`] on a field of `[width, height]` samples.
pub type FiniteDifference2d<T> = FiniteDifference<2, T>;

/// [`FiniteDifference`] on a volume indexed `(z * height + y) * width + x`.
pub type FiniteDifference3d<T> = FiniteDifference<3, T>;

/// The gradient, divergence, curl or Laplacian of a field with `AXES` axes, as rows of `T`.
///
/// It is second-order accurate. Inside, `f' = (f[i+1] − f[i−1]) / 2h` and
/// `f'' = (f[i+1] − 2f[i] + f[i−1]) / h²`; see [`Edges`] for the rest. Each side needs at least 4
/// samples. A non-finite sample spoils exactly the results whose stencils hold it.
///
/// A lazy field is evaluated inside the stencil, and takes no memory. The field may be of any total
/// size, if four of its layers (rows in 2D, planes in 3D) fit one storage binding.
///
/// ```
/// # use gpu_primitives_field::{Context, FiniteDifference2d, Graph};
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "bowl");
/// let bowl = "fn map(row: u32) -> f32 { let p = 0.5 * vec2f(vec2u(row % 8, row / 8)); return dot(p, p); }";
/// let bowl = graph.map::<f32>(bowl).over(64).lazy()?;
/// let laplacian = graph.add(FiniteDifference2d::laplacian(bowl, [8, 8]).spacing([0.5, 0.5]))?;
/// let laplacian = graph.export(laplacian)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(laplacian)?, [4.0; 64]);
/// # Ok::<(), gpu_primitives_field::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct FiniteDifference<const AXES: usize, T> {
    operator: Operator,
    field: Rows,
    size: [u32; AXES],
    spacing: [f32; AXES],
    edges: Edges,
    output: Option<Rows<T>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Gradient,
    Divergence,
    Curl,
    Laplacian,
}

impl FiniteDifference2d<[f32; 2]> {
    /// `(∂f/∂x, ∂f/∂y)`.
    pub fn gradient(field: Rows<f32>, size: [u32; 2]) -> Self {
        Self::new(Operator::Gradient, field.erase(), size)
    }
}

impl FiniteDifference2d<f32> {
    /// `∂u/∂x + ∂v/∂y` of vectors `(u, v)`.
    pub fn divergence(field: Rows<[f32; 2]>, size: [u32; 2]) -> Self {
        Self::new(Operator::Divergence, field.erase(), size)
    }

    /// `∂v/∂x − ∂u/∂y` of vectors `(u, v)`.
    pub fn curl(field: Rows<[f32; 2]>, size: [u32; 2]) -> Self {
        Self::new(Operator::Curl, field.erase(), size)
    }
}

impl FiniteDifference3d<[f32; 4]> {
    /// `(∂f/∂x, ∂f/∂y, ∂f/∂z, 0)`.
    pub fn gradient(field: Rows<f32>, size: [u32; 3]) -> Self {
        Self::new(Operator::Gradient, field.erase(), size)
    }
}

impl FiniteDifference3d<[f32; 3]> {
    /// `(∂f/∂x, ∂f/∂y, ∂f/∂z)`, in 12 bytes.
    pub fn packed_gradient(field: Rows<f32>, size: [u32; 3]) -> Self {
        Self::new(Operator::Gradient, field.erase(), size)
    }
}

impl FiniteDifference3d<f32> {
    /// `∂u/∂x + ∂v/∂y + ∂w/∂z` of vectors `(u, v, w)`.
    pub fn divergence<V: Vector3>(field: Rows<V>, size: [u32; 3]) -> Self {
        Self::new(Operator::Divergence, field.erase(), size)
    }
}

impl<V: Vector3> FiniteDifference3d<V> {
    /// `(∂w/∂y − ∂v/∂z, ∂u/∂z − ∂w/∂x, ∂v/∂x − ∂u/∂y)` of vectors `(u, v, w)`.
    pub fn curl(field: Rows<V>, size: [u32; 3]) -> Self {
        Self::new(Operator::Curl, field.erase(), size)
    }
}

impl<const AXES: usize> FiniteDifference<AXES, f32> {
    /// The sum of the second derivatives along each axis.
    pub fn laplacian(field: Rows<f32>, size: [u32; AXES]) -> Self {
        const { assert!(AXES == 2 || AXES == 3, "a field has 2 or 3 axes") };
        Self::new(Operator::Laplacian, field.erase(), size)
    }
}

impl<const AXES: usize, T> FiniteDifference<AXES, T> {
    fn new(operator: Operator, field: Rows, size: [u32; AXES]) -> Self {
        Self { operator, field, size, spacing: [1.0; AXES], edges: Edges::default(), output: None }
    }

    /// The distance between samples along each axis: finite and positive, and 1 by default.
    pub fn spacing(self, spacing: [f32; AXES]) -> Self {
        Self { spacing, ..self }
    }

    /// The stencils at the edges.
    pub fn edges(self, edges: Edges) -> Self {
        Self { edges, ..self }
    }

    /// Writes to the first rows of `output`.
    pub fn output(self, output: Rows<T>) -> Self {
        Self { output: Some(output), ..self }
    }
}

impl<const AXES: usize, T: Row> Contributor for FiniteDifference<AXES, T> {
    type Output = Rows<T>;

    fn name(&self) -> &str {
        match self.operator {
            Operator::Gradient => "gradient",
            Operator::Divergence => "divergence",
            Operator::Curl => "curl",
            Operator::Laplacian => "laplacian",
        }
    }

    fn contribute(self, graph: &mut Builder) -> Result<Rows<T>> {
        let Self { field, size, spacing, .. } = self;
        check_sides(graph, "field", &size, 4)?;
        check_field(graph, "field", field, &size)?;
        let inverse_spacing = spacing.map(f32::recip);
        if !inverse_spacing.iter().all(|inverse| inverse.is_finite() && *inverse > 0.0) {
            let reason = format!("is {spacing:?}, but each step and its inverse must be finite and positive");
            return Err(graph.invalid("spacing", reason));
        }
        let len = field.capacity();
        let output = output_for(graph, self.output, len, &[field])?;

        let layer = len / size[AXES - 1];
        // The layers that the last one needs. Those of the first are their mirror image.
        let for_last = match (self.edges, self.operator) {
            (Edges::Periodic, _) => 0..layer,
            (Edges::OneSided, Operator::Laplacian) => len - 4 * layer..len - 2 * layer,
            (Edges::OneSided, _) => len - 3 * layer..len - 2 * layer,
        };
        let for_first = graph.slice(field, len - for_last.end..len - for_last.start)?;
        let for_last = graph.slice(field, for_last)?;
        let (size, inverse_spacing) = (graph.literal(size), graph.literal(inverse_spacing));
        let vector_words = field.format().words().max(T::format().words());
        // On an H100, 4 layers beat 2 and 8, except for the operator with most loads for each byte moved.
        // A lazy field is compiled once for each load, so it keeps to 4.
        let is_dense = AXES == 3 && self.operator == Operator::Laplacian && !graph.is_computed(field)?;
        let layers = if is_dense { 8u32 } else { 4 };
        let field = neighbourhood(graph, field, layer, layer)?;
        graph
            .kernel("stencil", Shader::bundled("field/difference.wgsl"))
            .define("AXES", AXES as u32)
            .define("OPERATOR", self.name())
            .define("VECTOR", vector_words)
            .define("LAYERS", layers)
            .bind("field", field)
            .bind("for_first", for_first)
            .bind("for_last", for_last)
            .bind("output", output)
            .bind("size", size)
            .bind("inverse_spacing", inverse_spacing)
            .bind("is_periodic", u32::from(self.edges == Edges::Periodic))
            .dispatch()?;
        Ok(output)
    }
}
