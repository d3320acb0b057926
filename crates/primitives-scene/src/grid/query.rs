//! The ids in the cells that shapes touch.

use gpu_primitives::{
    Any, Builder, Contributor, Expand, List, Map, Mask, Operator, Result, Rows, Scan, Shader,
};

use super::{GridCells, Shapes, grid_function};
use crate::steps::{Room, given, lookup, mark, room_methods, row_count};

/// At most this many workgroups copy the ids. On an H200, 1056 to 4224 were level, and 16,000 slower.
const MOST_SHARES: u32 = 2112;

/// Candidates from a [`GridIndex`](crate::GridIndex): all ids in the cells that each query chooses, with no test on the points.
///
/// A point chooses its own cell, and a box or a ball each cell that it touches. Rounding may add or
/// drop a barely touched cell, but never one with a point that [`PointSpatialFilter`](crate::PointSpatialFilter)
/// accepts. A query that is not finite, a reversed box and a negative radius match nothing.
///
/// The cost follows the rows of cells that are touched and the ids in them. By default the list
/// holds as many ids as the index, which is enough for any one query. For one query, give a
/// [`Param::row`](gpu_primitives::Param::row). [`GridIndex`](crate::GridIndex) has an example.
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct GridIndexQuery<const D: usize> {
    index: GridCells<D>,
    shapes: Shapes<D>,
    /// `KIND` of `grid/query.wgsl`.
    kind: &'static str,
    room: Room,
    mask: Option<Rows<u32>>,
    max_strips: Option<u32>,
}

/// The outputs of a [`GridIndexQuery`].
#[derive(Clone, Copy, Debug)]
pub struct GridCandidates {
    /// The ids, by query and then in index order. It also overflows if the index did, or if strips were left out.
    pub ids: List<u32>,
    /// Query `q` owns `offsets[q]..offsets[q + 1]` of the ids. Clamp them to a list that overflowed.
    ///
    /// There is one more than the queries' capacity, and those past their count repeat the total.
    pub offsets: Rows<u32>,
}

impl<const D: usize> GridIndexQuery<D> {
    /// The ids in each point's cell.
    pub fn points(index: GridCells<D>, points: Rows<[f32; D]>) -> Self {
        Self::new(index, "point", Shapes { low: points, high: points, radii: None })
    }

    /// The ids in the cells that each box touches.
    pub fn boxes(index: GridCells<D>, minima: Rows<[f32; D]>, maxima: Rows<[f32; D]>) -> Self {
        Self::new(index, "box", Shapes { low: minima, high: maxima, radii: None })
    }

    /// The ids in the cells that each ball touches.
    pub fn balls(index: GridCells<D>, centres: Rows<[f32; D]>, radii: Rows<f32>) -> Self {
        Self::new(index, "ball", Shapes { low: centres, high: centres, radii: Some(radii) })
    }

    room_methods!();

    /// Clears `mask`, and writes 1 at every candidate id that fits it, even those cut from the list.
    ///
    /// This costs a few passes over the index.
    pub fn mask(self, mask: Rows<u32>) -> Self {
        Self { mask: Some(mask.without_count()), ..self }
    }

    /// Makes room for this many strips, the rows of cells along x that the queries' bounding boxes touch.
    ///
    /// Each takes 12 bytes of scratch. The default is 2^20 and 16 more for each query, as far as a
    /// binding holds them, and always enough for one query. Strips past it are left out, and set `overflow`.
    pub fn max_strips(self, max_strips: u32) -> Self {
        Self { max_strips: Some(max_strips), ..self }
    }

    fn new(index: GridCells<D>, kind: &'static str, shapes: Shapes<D>) -> Self {
        let room = Room::Transient(index.ids.rows.capacity());
        Self { index, shapes, kind, room, mask: None, max_strips: None }
    }

    fn step<'a>(&self, graph: &'a mut Builder, entry: &'a str) -> Map<'a, Any> {
        grid_function::<D>(graph, "query", entry).define("KIND", self.kind)
    }

    fn strip_capacity(&self, graph: &Builder) -> u32 {
        let queries = self.shapes.low.capacity();
        let of_one: u32 = if self.kind == "point" { 1 } else { self.index.size[1..].iter().product() };
        let usual =
            (16 * u64::from(queries) + (1 << 20)).min(graph.capabilities().max_binding_bytes() / 4) as u32;
        self.max_strips.unwrap_or(usual.max(of_one)).min(of_one.saturating_mul(queries))
    }
}

impl<const D: usize> Contributor for GridIndexQuery<D> {
    type Output = GridCandidates;

    fn name(&self) -> &str {
        "grid query"
    }

    fn contribute(self, graph: &mut Builder) -> Result<GridCandidates> {
        let GridCells { grid, offsets, ids, .. } = self.index;
        let inputs: Vec<_> = self.shapes.columns().chain([offsets.erase(), ids.rows.erase()]).collect();
        graph.check_disjoint(&inputs, &given([self.room.given(), self.mask]))?;
        let shapes = self.shapes.rows(graph)?;

        let spans = self.step(graph, "span").bind("shape", shapes).bind("grid", grid).store()?;
        let strips = self.step(graph, "strips").bind("span", spans).lazy()?;
        let expand = Expand::new(graph.cast(strips)?, self.strip_capacity(graph));
        let strips = graph.add(expand)?;
        let tasks = strips.entries.rows;
        let [firsts, counts] =
            [graph.transient::<u32>("first slots", tasks)?, graph.transient("slot counts", tasks)?];
        let slots = graph.zip(&[firsts.erase(), counts.erase()])?;
        (self.step(graph, "slots").bind("task", tasks).bind("grid", grid))
            .bind("spans", spans.without_count())
            .bind("offsets", offsets)
            .bind("ids", ids.rows)
            .store_in(slots)?;

        let starts = graph.add(Scan::new(counts, Operator::saturating_sum()))?;
        let is_incomplete = graph.add(Mask::or([ids.overflow.row(), strips.entries.overflow.row()]))?.first();
        let output = self.room.rows(graph)?;
        let list = List::new(graph, output, starts.total, Some(is_incomplete))?;
        let work = row_count(graph, "capacity", u64::from(output.capacity()) + u64::from(tasks.capacity()))?;
        let shares = work.div_ceil(1024).min(MOST_SHARES);
        (graph.kernel("copy", Shader::bundled("grid/copy_strips.wgsl")).over(shares))
            .bind("starts", starts.rows)
            .bind("first_slots", firsts)
            .bind("ids", ids.rows)
            .bind("count", list.count)
            .bind("output", output)
            .dispatch()?;

        if let Some(mask) = self.mask {
            let steps = graph.transient("steps", ids.rows.len())?;
            graph.fill(steps, 0u32)?;
            let kernel = graph.kernel("cover", Shader::bundled("grid/cover.wgsl")).bind("steps", steps);
            kernel.bind("firsts", firsts).bind("counts", counts).dispatch()?;
            let covers = graph.add(Scan::sum(steps).inclusive())?.rows;
            mark(graph, ids.rows, covers, mask)?;
        }
        let queries = graph.row_numbers(shapes.capacity() + 1)?;
        let first_strips = lookup(graph, strips.offsets, queries, u32::MAX)?;
        Ok(GridCandidates { ids: list, offsets: lookup(graph, starts.rows, first_strips, list.required)? })
    }
}
