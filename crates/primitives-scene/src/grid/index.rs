//! Ids grouped by cell.

use gpu_primitives::{Any, Builder, Contributor, List, Param, Result, Rows};

use super::SpatialGrid;
use crate::{
    Ids,
    steps::{Buckets, Room, delivered, given, room_methods},
};

/// Groups the ids of points by cell, in row order within each. It is rebuilt in full at each encoding.
///
/// By default all ids fit. Search the result with [`GridIndexQuery`](crate::GridIndexQuery), or in
/// your own shader with `each_neighbour` of `lib/grid.wgsl`.
///
/// ```
/// # use gpu_primitives_scene::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "shops");
/// let shops = graph.upload("shops", &[[1.5f32, 0.5], [0.5, 0.5], [1.2, 0.2]])?;
/// let cells = graph.add(GridIndex::new(shops, SpatialGrid::new([2, 1], [0.0, 0.0], [2.0, 1.0])))?;
/// let here = graph.upload("here", &[[1.9f32, 0.9]])?;
/// let near = graph.add(GridIndexQuery::points(cells, here))?;
/// let (offsets, near) = (graph.export(cells.offsets)?, graph.export(near.ids.rows)?);
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(offsets)?, [0, 1, 3]);
/// assert_eq!(plan.read(near)?, [0, 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct GridIndex<const D: usize> {
    points: Rows<[f32; D]>,
    grid: SpatialGrid<D>,
    ids: Ids,
    room: Room,
    offsets: Option<Rows<u32>>,
}

/// The outputs of a [`GridIndex`].
#[derive(Clone, Copy, Debug)]
pub struct GridCells<const D: usize> {
    /// The grid, for a `SpatialGrid` parameter of `lib/grid.wgsl`.
    pub grid: Param<Any>,
    /// Cell `c` owns `offsets[c]..offsets[c + 1]` of the ids. They describe all points, so clamp them to a list that overflowed.
    pub offsets: Rows<u32>,
    /// The ids of the points that are in a cell.
    pub ids: List<u32>,
    pub(super) size: [u32; D],
}

impl<const D: usize> GridCells<D> {
    /// An index that another graph built, from its offsets and its ids.
    pub fn new(
        graph: &mut Builder,
        grid: SpatialGrid<D>,
        offsets: Rows<u32>,
        ids: Rows<u32>,
    ) -> Result<Self> {
        graph.scope("grid cells", |graph| {
            let cells = grid.cell_count(graph)?;
            graph.common_len([("cells + 1", (cells + 1).into()), ("offsets", offsets.len())])?;
            let required = graph.slice(offsets, cells..)?.first();
            Ok(Self {
                grid: grid.param(graph)?,
                offsets,
                ids: List::new(graph, ids, required, None)?,
                size: grid.size,
            })
        })
    }
}

impl<const D: usize> GridIndex<D> {
    /// Indexes `points` by their row numbers.
    pub fn new(points: Rows<[f32; D]>, grid: SpatialGrid<D>) -> Self {
        Self { points, grid, ids: Ids::From(0), room: Room::Transient(points.capacity()), offsets: None }
    }

    /// Stores these ids instead.
    pub fn ids(self, ids: impl Into<Ids>) -> Self {
        Self { ids: ids.into(), ..self }
    }

    room_methods!();

    /// Writes the offsets, one more than there are cells, to the first rows of `output`.
    pub fn output_offsets(self, output: Rows<u32>) -> Self {
        Self { offsets: Some(output), ..self }
    }
}

impl<const D: usize> Contributor for GridIndex<D> {
    type Output = GridCells<D>;

    fn name(&self) -> &str {
        "grid index"
    }

    fn contribute(self, graph: &mut Builder) -> Result<GridCells<D>> {
        let (cells, ids) = (self.grid.cells(graph, self.points)?, self.ids.rows(graph, self.points.len())?);
        let inputs = given([Some(self.points.erase()), Some(ids.erase()), self.grid.resident_bounds()]);
        graph.check_disjoint(&inputs, &given([self.room.given(), self.offsets]))?;
        let (count, limit) = (self.grid.cell_count(graph)?, graph.capabilities().max_binding_bytes());
        let bytes = 4 * (u64::from(count) + 1);
        graph.check_limit("size", bytes, limit, "bytes of offsets in one binding", "use fewer cells")?;
        let buckets = Buckets::new(graph, cells.counted_like(ids.len()), ids, count)?;
        let offsets = delivered(graph, buckets.offsets, self.offsets)?;
        let mut ids = graph.slice(buckets.values, ..self.room.capacity().min(ids.capacity()))?;
        if self.room.given().is_some() || self.room.capacity() > ids.capacity() {
            let list = self.room.rows(graph)?;
            graph.copy(ids, list)?;
            ids = list;
        }
        GridCells::new(graph, self.grid, offsets, ids)
    }
}
