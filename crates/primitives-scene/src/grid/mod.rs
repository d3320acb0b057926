//! Uniform grids over points in two or three dimensions.

mod binning;
mod filter;
mod index;
mod query;

pub use binning::{GridAggregation, GridBinning};
pub use filter::{Filtered, PointSpatialFilter};
use gpu_primitives::{Any, Builder, Map, Param, Result, Rows, Shader};
pub use index::{GridCells, GridIndex};
pub use query::{GridCandidates, GridIndexQuery};

use crate::steps::row_count;

/// Equal cells over a closed box, in 2 or 3 dimensions. Cell `(x, y, z)` has the number `(z × height + y) × width + x`.
///
/// Each axis is binned as a float [`Histogram`](gpu_primitives::Histogram) is. A point that is not
/// finite, or is outside on any axis, is in no cell.
#[derive(Clone, Copy, Debug)]
pub struct SpatialGrid<const D: usize> {
    size: [u32; D],
    bounds: Bounds<D>,
}

#[derive(Clone, Copy, Debug)]
enum Bounds<const D: usize> {
    Literal([[f32; D]; 2]),
    Param(Param<[[f32; D]; 2]>),
}

impl<const D: usize> SpatialGrid<D> {
    /// `size` cells along each axis, at least 1, between finite corners that are in order.
    pub fn new(size: [u32; D], minima: [f32; D], maxima: [f32; D]) -> Self {
        Self { size, bounds: Bounds::Literal([minima, maxima]) }
    }

    /// A grid whose `[minima, maxima]` are given at each encoding or GPU-resident. Bad ones hold no point.
    pub fn with_bounds(size: [u32; D], bounds: Param<[[f32; D]; 2]>) -> Self {
        Self { size, bounds: Bounds::Param(bounds) }
    }

    /// The cells along each axis.
    pub fn size(&self) -> [u32; D] {
        self.size
    }

    /// The grid as it is now, for a `SpatialGrid` parameter of `lib/grid.wgsl`.
    pub fn param(&self, graph: &mut Builder) -> Result<Param<Any>> {
        self.cell_count(graph)?;
        let bounds = match self.bounds {
            Bounds::Param(bounds) => graph.constant(bounds, 1)?,
            Bounds::Literal([lo, hi]) => {
                if !(0..D).all(|k| lo[k].is_finite() && hi[k].is_finite() && lo[k] <= hi[k]) {
                    return Err(
                        graph.invalid("bounds", format!("must be finite and in order, not {lo:?} to {hi:?}"))
                    );
                }
                graph.literal([lo, hi]).row()
            }
        };
        let size = graph.literal(self.size).row();
        Ok(graph.zip(&[bounds.erase(), size.erase()])?.first())
    }

    /// Each point's cell number, or [`INVALID`](gpu_primitives::INVALID), as lazy rows.
    pub fn cells(&self, graph: &mut Builder, points: Rows<[f32; D]>) -> Result<Rows<u32>> {
        let grid = self.param(graph)?;
        let cells =
            grid_function::<D>(graph, "points", "cell").bind("point", points).bind("grid", grid).lazy()?;
        graph.cast(cells)
    }

    fn cell_count(&self, graph: &Builder) -> Result<u32> {
        check_dimensions::<D>(graph)?;
        match self.size.iter().fold(1u64, |cells, &side| cells.saturating_mul(side.into())) {
            0 => Err(graph.invalid("size", format!("is {:?}, but every axis needs a cell", self.size))),
            cells => row_count(graph, "size", cells),
        }
    }

    fn resident_bounds(&self) -> Option<Rows> {
        if let Bounds::Param(bounds) = self.bounds { Some(bounds.row().erase()) } else { None }
    }
}

fn check_dimensions<const D: usize>(graph: &Builder) -> Result<()> {
    match D {
        2 | 3 => Ok(()),
        _ => Err(graph.invalid("points", format!("has {D} dimensions, not 2 or 3"))),
    }
}

fn grid_function<'a, const D: usize>(graph: &'a mut Builder, file: &str, entry: &'a str) -> Map<'a, Any> {
    graph
        .map_any(Shader::bundled(&format!("grid/{file}.wgsl")))
        .label(entry)
        .entry(entry)
        .define("D", D as u32)
}

/// Boxes or balls, as the columns of a `Shape` in `grid/shape.wgsl`.
#[derive(Clone, Copy, Debug)]
struct Shapes<const D: usize> {
    low: Rows<[f32; D]>,
    high: Rows<[f32; D]>,
    radii: Option<Rows<f32>>,
}

impl<const D: usize> Shapes<D> {
    fn columns(self) -> impl Iterator<Item = Rows> {
        [self.low.erase(), self.high.erase()].into_iter().chain(self.radii.map(Rows::erase))
    }

    fn rows(self, graph: &mut Builder) -> Result<Rows> {
        let zero = graph.literal(0.0f32);
        let radii = self.radii.map_or_else(|| graph.constant(zero, self.low.capacity()), Ok)?;
        graph.zip(&[self.low.erase(), self.high.erase(), radii.erase()])
    }
}
