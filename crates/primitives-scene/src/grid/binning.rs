//! A result for each cell.

use gpu_primitives::{Builder, Contributor, Histogram, Result, Rows};
use gpu_primitives_table::{GroupAggregation, Statistics};

use super::SpatialGrid;
use crate::steps::given;

/// The number of points in each cell.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "heat map");
/// let points = graph.upload("points", &[[0.5f32, 0.5], [1.5, 0.5], [1.5, 0.2], [9.0, 0.0]])?;
/// let grid = SpatialGrid::new([2, 1], [0.0, 0.0], [2.0, 1.0]);
/// let counts = graph.add(GridBinning::new(points, grid))?;
/// let counts = graph.export(counts)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(counts)?, [1, 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct GridBinning<const D: usize> {
    points: Rows<[f32; D]>,
    grid: SpatialGrid<D>,
    mask: Option<Rows<u32>>,
    output: Option<Rows<u32>>,
}

impl<const D: usize> GridBinning<D> {
    /// Counts `points`.
    pub fn new(points: Rows<[f32; D]>, grid: SpatialGrid<D>) -> Self {
        Self { points, grid, mask: None, output: None }
    }

    /// Counts only the points where `mask` is true.
    pub fn mask(self, mask: Rows<u32>) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Writes the counts to the first rows of `output`.
    pub fn output(self, output: Rows<u32>) -> Self {
        Self { output: Some(output), ..self }
    }
}

impl<const D: usize> Contributor for GridBinning<D> {
    /// A count for each cell.
    type Output = Rows<u32>;

    fn name(&self) -> &str {
        "grid binning"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Rows<u32>> {
        let (cells, count) = (self.grid.cells(graph, self.points)?, self.grid.cell_count(graph)?);
        let output = graph.output("counts", self.output, count)?;
        graph.check_disjoint(
            &given([Some(self.points.erase()), self.grid.resident_bounds()]),
            &[output.erase()],
        )?;
        let histogram = Histogram::indices(cells, count).output(output);
        graph.add(self.mask.into_iter().fold(histogram, Histogram::mask))
    }
}

/// [`Statistic`](crate::Statistic)s of the weights in each cell: a [`GroupAggregation`] keyed by cell number.
///
/// NaN weights are skipped. An empty cell has the sum +0, and NaN for its minimum, maximum and mean.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "rainfall");
/// let gauges = graph.upload("gauges", &[[0.5f32, 0.5], [1.5, 0.5], [1.5, 0.2]])?;
/// let rain = graph.upload("rain", &[1.0f32, 2.0, 4.0])?;
/// let grid = SpatialGrid::new([2, 1], [0.0, 0.0], [2.0, 1.0]);
/// let means = graph.add(GridAggregation::new(gauges, grid, Statistic::mean(rain)))?;
/// let means = graph.export(means)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(means)?, [1.0, 3.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct GridAggregation<const D: usize, S> {
    points: Rows<[f32; D]>,
    grid: SpatialGrid<D>,
    statistics: S,
    mask: Option<Rows<u32>>,
}

impl<const D: usize, S: Statistics> GridAggregation<D, S> {
    /// One statistic or a tuple of them, each of a column with a row for every point.
    pub fn new(points: Rows<[f32; D]>, grid: SpatialGrid<D>, statistics: S) -> Self {
        Self { points, grid, statistics, mask: None }
    }

    /// Only the points where `mask` is true take part.
    pub fn mask(self, mask: Rows<u32>) -> Self {
        Self { mask: Some(mask), ..self }
    }
}

impl<const D: usize, S: Statistics> Contributor for GridAggregation<D, S> {
    type Output = S::Output;

    fn name(&self) -> &str {
        "grid aggregation"
    }

    fn contribute(self, graph: &mut Builder) -> Result<S::Output> {
        let cells = self.grid.cells(graph, self.points)?;
        let groups = GroupAggregation::new(cells, self.grid.cell_count(graph)?, self.statistics);
        graph.add(self.mask.into_iter().fold(groups, GroupAggregation::mask))
    }
}
