//! The points inside a shape.

use gpu_primitives::{Builder, Contributor, Gather, List, Param, Result, Rows};

use super::{Shapes, check_dimensions, grid_function};
use crate::steps::{delivered, given, mark};

/// A mask of the points in a closed box or ball.
///
/// Points that are not finite never match. Nor does anything match a shape that is not finite, a
/// reversed box or a negative radius. Distances cannot overflow.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<f32>::new(&gpu, "brush");
/// let points = graph.upload("points", &[[3.0f32, 4.0], [4.0, 4.0]])?;
/// let (centre, radius) = (graph.literal([0.0, 0.0]), graph.uniform("radius", |radius| *radius));
/// let inside = graph.add(PointSpatialFilter::in_ball(points, centre, radius))?;
/// let mask = graph.export(inside.mask)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&5.0)?;
/// assert_eq!(plan.read(mask)?, [1, 0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct PointSpatialFilter<const D: usize> {
    points: Rows<[f32; D]>,
    shape: Shapes<D>,
    candidates: Option<List<u32>>,
    output: Option<Rows<u32>>,
}

/// The outputs of a [`PointSpatialFilter`].
#[derive(Clone, Copy, Debug)]
pub struct Filtered {
    /// A flag for each point. With neither candidates nor a given output it is lazy.
    pub mask: Rows<u32>,
    /// 1 if the candidates overflowed, so that points may be missing.
    pub overflow: Param<u32>,
}

impl<const D: usize> PointSpatialFilter<D> {
    /// The points from `minima` to `maxima`.
    pub fn in_box(points: Rows<[f32; D]>, minima: Param<[f32; D]>, maxima: Param<[f32; D]>) -> Self {
        let shape = Shapes { low: minima.row(), high: maxima.row(), radii: None };
        Self { points, shape, candidates: None, output: None }
    }

    /// The points within `radius` of `centre`.
    pub fn in_ball(points: Rows<[f32; D]>, centre: Param<[f32; D]>, radius: Param<f32>) -> Self {
        let around = Self::in_box(points, centre, centre);
        Self { shape: Shapes { radii: Some(radius.row()), ..around.shape }, ..around }
    }

    /// Tests only these rows, and gives the rest 0. Rows out of range and repeated ones are harmless.
    ///
    /// The points must then fit one storage binding. [`List::new`] makes a list from rows and a count.
    pub fn candidates(self, candidates: List<u32>) -> Self {
        Self { candidates: Some(candidates), ..self }
    }

    /// Writes the mask to the first rows of `output`.
    pub fn output(self, output: Rows<u32>) -> Self {
        Self { output: Some(output), ..self }
    }

    fn test(&self, graph: &mut Builder, points: Rows<[f32; D]>) -> Result<Rows<u32>> {
        let shape = self.shape.rows(graph)?.first();
        let entry = if self.shape.radii.is_some() { "in_ball" } else { "in_box" };
        let flags =
            grid_function::<D>(graph, "points", entry).bind("point", points).bind("shape", shape).lazy()?;
        graph.cast(flags)
    }
}

impl<const D: usize> Contributor for PointSpatialFilter<D> {
    type Output = Filtered;

    fn name(&self) -> &str {
        "point filter"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Filtered> {
        check_dimensions::<D>(graph)?;
        let mut inputs = given([Some(self.points.erase()), self.candidates.map(|list| list.rows.erase())]);
        inputs.extend(self.shape.columns());
        graph.check_disjoint(&inputs, &given([self.output]))?;
        let Some(candidates) = self.candidates else {
            let mask = self.test(graph, self.points)?;
            return Ok(Filtered { mask: delivered(graph, mask, self.output)?, overflow: graph.literal(0) });
        };
        let points = graph.add(Gather::new(self.points, candidates.rows).fill([f32::NAN; D]).lazy())?;
        let (flags, mask) = (self.test(graph, points)?, graph.output("mask", self.output, self.points)?);
        mark(graph, candidates.rows, flags, mask)?;
        Ok(Filtered { mask, overflow: candidates.overflow })
    }
}
