//! The ids in the cells that shapes touch.

use gpu_primitives::{
    Any, Builder, Contributor, Expand, List, Map, Mask, Operator, Param, Result, Rows, Scan, Scanned, Shader,
};

use super::{GridCells, Shapes, grid_function};
use crate::steps::{Room, columns, given, is_above, lookup, mark, room_methods, row_count};

/// At most this many workgroups copy the ids. On an H200, 1056 to 4224 were level, and 16,000 slower.
const MOST_SHARES: u32 = 2112;

/// Up to this many queries, with room for up to this many strips, take one dispatch.
const FEW_QUERIES: u32 = 128;
const FEW_STRIPS: u32 = 1 << 14;

/// At most this many threads take those. With twice as many, an H100 was no faster.
const MOST_THREADS: u32 = 132 << 10;

/// Candidates from a [`GridIndex`](crate::GridIndex): all ids in the cells that each query chooses, with no test on the points.
///
/// A point chooses its own cell, and a box or a ball each cell that it touches. Rounding may add or
/// drop a barely touched cell, but never one with a point that [`PointSpatialFilter`](crate::PointSpatialFilter)
/// accepts. A query that is not finite, a reversed box and a negative radius match nothing.
///
/// The cost follows the rows of cells that are touched and the ids in them. Up to 128 queries take one
/// dispatch, if they have room for at most 16,384 [strips](Self::max_strips). By default the list holds
/// as many ids as the index, which is enough for any one query. For one query, give a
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

    /// Copies the ids of `spans` to `output` in one dispatch.
    fn copy_few(&self, graph: &mut Builder, spans: Rows, output: Rows<u32>) -> Result<Strips> {
        let (GridCells { grid, offsets, ids, .. }, room) = (self.index, self.strip_capacity(graph));
        let [first_strips, firsts, counts, starts, due, total] =
            columns(graph, "strips", [spans.capacity(), room, room, room, 1, 1])?;
        let placed = graph.zip(&[firsts, counts, starts].map(Rows::erase))?;
        let totals = graph.zip(&[due, total].map(Rows::erase))?;
        let threads = graph.capabilities().widest_workgroup(1024);
        let shares = output.capacity().div_ceil(4 * threads).clamp(1, MOST_THREADS / threads);
        let kernel = graph.kernel("copy", Shader::bundled("grid/few_queries.wgsl")).over(shares);
        (kernel.define("D", D as u32).define("KIND", self.kind).define("THREADS", threads))
            .define("MOST_QUERIES", FEW_QUERIES)
            .bind("spans", spans)
            .bind("shared_grid", grid)
            .bind("offsets", offsets)
            .bind("id_count", ids.count)
            .bind("ids", ids.rows)
            .bind("first_strips", first_strips)
            .bind("placed", placed)
            .bind("totals", totals)
            .bind("output", output)
            .dispatch()?;
        let [firsts, counts, starts] = [firsts, counts, starts].map(|rows| rows.with_count(due.first()));
        let overflow = is_above(graph, due.first(), room)?;
        Ok(Strips { first_strips, firsts, counts, starts, total: total.first(), overflow })
    }

    /// Copies the ids of any number of `spans` to `output`.
    fn copy_many(&self, graph: &mut Builder, spans: Rows, output: Rows<u32>) -> Result<Strips> {
        let (GridCells { grid, offsets, ids, .. }, spans) = (self.index, graph.store(spans)?);
        let strips = self.step(graph, "strips").bind("span", spans).lazy()?;
        let expand = Expand::new(graph.cast(strips)?, self.strip_capacity(graph)).lazy();
        let strips = graph.add(expand)?;
        let List { rows: tasks, overflow, .. } = strips.entries;
        let [firsts, counts] =
            [graph.transient::<u32>("first slots", tasks)?, graph.transient("slot counts", tasks)?];
        let slots = graph.zip(&[firsts.erase(), counts.erase()])?;
        (self.step(graph, "slots").bind("task", tasks).bind("grid", grid))
            .bind("spans", spans.without_count())
            .bind("offsets", offsets)
            .bind("id_count", ids.count)
            .store_in(slots)?;
        let Scanned { rows: starts, total } = graph.add(Scan::new(counts, Operator::saturating_sum()))?;
        let count = graph.count_of(output.with_count(total))?;
        let work = row_count(graph, "capacity", u64::from(output.capacity()) + u64::from(tasks.capacity()))?;
        let shares = work.div_ceil(1024).min(MOST_SHARES);
        (graph.kernel("copy", Shader::bundled("grid/copy_strips.wgsl")).over(shares))
            .bind("starts", starts)
            .bind("first_slots", firsts)
            .bind("ids", ids.rows)
            .bind("count", count)
            .bind("output", output)
            .dispatch()?;
        Ok(Strips { first_strips: strips.offsets, firsts, counts, starts, total, overflow })
    }
}

/// The strips that the queries touch.
struct Strips {
    /// Each query's first strip.
    first_strips: Rows<u32>,
    /// Each strip's first slot in the index.
    firsts: Rows<u32>,
    /// Its number of slots.
    counts: Rows<u32>,
    /// The exclusive scan of those, and their total.
    starts: Rows<u32>,
    total: Param<u32>,
    /// 1 if some were left out.
    overflow: Param<u32>,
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
        let (shapes, output) = (self.shapes.rows(graph)?, self.room.rows(graph)?);
        let spans = self.step(graph, "span").bind("shape", shapes).bind("grid", grid).lazy()?;
        let strips = match shapes.capacity() <= FEW_QUERIES && self.strip_capacity(graph) <= FEW_STRIPS {
            true => self.copy_few(graph, spans, output)?,
            false => self.copy_many(graph, spans, output)?,
        };
        let Strips { firsts, counts, starts, .. } = strips;
        let is_incomplete = graph.add(Mask::or([ids.overflow.row(), strips.overflow.row()]))?.first();
        let list = List::new(graph, output, strips.total, Some(is_incomplete))?;

        if let Some(mask) = self.mask {
            let steps = graph.transient("steps", ids.rows.len())?;
            graph.fill(steps, 0u32)?;
            let kernel = graph.kernel("cover", Shader::bundled("grid/cover.wgsl")).bind("steps", steps);
            kernel.bind("firsts", firsts).bind("counts", counts).dispatch()?;
            let covers = graph.add(Scan::sum(steps).inclusive())?.rows;
            mark(graph, ids.rows, covers, mask)?;
        }
        let queries = graph.row_numbers(shapes.capacity() + 1)?;
        let first_strips = lookup(graph, strips.first_strips, queries, u32::MAX)?;
        Ok(GridCandidates { ids: list, offsets: lookup(graph, starts, first_strips, list.required)? })
    }
}
