//! Finding the nearest leaves: along rays, and around points.

use bytemuck::{Pod, Zeroable};
use gpu_core_exec::{Builder, Contributor, Function, INVALID, Result, Rows};

use super::{
    BvhTree,
    batch::{Queries, Second, scaled},
};

/// A thread keeps its neighbours in registers.
const MAX_NEIGHBOURS: u64 = 64;

/// A leaf that a [`BvhRaycast`] or a [`BvhNearest`] found.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BvhHit {
    /// The leaf's id.
    pub id: u32,
    /// How far away it is; along a ray, in lengths of the direction.
    pub distance: f32,
}

impl BvhHit {
    /// What stands where nothing was found. A real hit may have this id, but never this distance.
    pub const NONE: Self = Self { id: INVALID, distance: f32::INFINITY };
}

#[derive(Clone, Debug)]
struct Search<const D: usize> {
    queries: Queries<D>,
    k: u32,
    leaf_test: Option<Function<f32>>,
    stops_at_first: bool,
    output: Option<Rows<BvhHit>>,
}

impl<const D: usize> Search<D> {
    fn new(queries: Queries<D>, k: u32) -> Self {
        Self { queries, k, leaf_test: None, stops_at_first: false, output: None }
    }

    fn run(self, graph: &mut Builder) -> Result<Rows<BvhHit>> {
        let batch = self.queries.batch(graph, self.output.map(Rows::erase).as_slice(), false)?;
        let len = scaled(graph, batch.len, self.k, 0)?;
        let hits = graph.output("hits", self.output, len)?;
        (batch.kernel(graph, "search", "bvh/nearest.wgsl"))
            .define("IS_RAY", matches!(self.queries.second, Second::Directions(_)))
            .define("K", self.k)
            .define("HAS_TEST", self.leaf_test.is_some())
            .define("DIMENSIONS", D as u32)
            .bind("leaf_test", self.leaf_test)
            .bind("stops_at_first", u32::from(self.stops_at_first))
            .bind("hits", hits.without_count())
            .dispatch()?;
        Ok(hits)
    }
}

/// The options that both searches have.
macro_rules! search_methods {
    () => {
        /// Ignores what is further away than each query's row of `limits`.
        pub fn within(mut self, limits: Rows<f32>) -> Self {
            self.0.queries.sizes = Some(limits);
            self
        }

        /// Says that neighbouring queries are near each other already, which saves sorting a large batch.
        pub fn coherent(mut self) -> Self {
            self.0.queries.is_coherent = true;
            self
        }

        /// Writes the hits to the first rows of `output`.
        pub fn output(self, output: Rows<BvhHit>) -> Self {
            Self(Search { output: Some(output), ..self.0 })
        }
    };
}

/// The first leaf along each ray, or [`BvhHit::NONE`]. The lower id wins a tie.
///
/// A ray is `origin + t × direction` for `t` from 0 up, and one that is not finite hits nothing. By
/// default it hits a leaf where it enters the box.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// const WALL: &str = r#"
///     {{ table("walls", "vec2f") }}
///     fn map(id: u32, ray: u32, origin: vec2f, direction: vec2f) -> f32 {
///         return (load_walls(id).x + 0.5 - origin.x) / direction.x;
///     }
/// "#;
/// let mut graph = Graph::<()>::new(&gpu, "corridor");
/// let minima = graph.upload("minima", &[[8.0f32, -1.0], [3.0, -1.0]])?;
/// let maxima = graph.upload("maxima", &[[9.0f32, 1.0], [4.0, 1.0]])?;
/// let tree = graph.add(Bvh::new(minima, maxima))?;
///
/// let (origin, direction) = (graph.literal([0.0, 0.0]).row(), graph.literal([1.0, 0.0]).row());
/// let wall = graph.map::<f32>(WALL).bind("walls", minima).function()?;
/// let hits = graph.add(BvhRaycast::new(tree, origin, direction).leaf_test(wall))?;
/// let hits = graph.export(hits)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(hits)?, [BvhHit { id: 1, distance: 3.5 }]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct BvhRaycast<const D: usize>(Search<D>);

impl<const D: usize> BvhRaycast<D> {
    /// Casts these rays.
    pub fn new(tree: BvhTree<D>, origins: Rows<[f32; D]>, directions: Rows<[f32; D]>) -> Self {
        Self(Search::new(Queries::new(tree, origins, Second::Directions(directions)), 1))
    }

    /// Decides hits with `fn(id: u32, ray: u32, origin: vecNf, direction: vecNf) -> f32`, where `ray` is the row.
    ///
    /// It returns `t`, which must not come before the leaf's box. A negative number or NaN is a miss.
    pub fn leaf_test(self, test: Function<f32>) -> Self {
        Self(Search { leaf_test: Some(test), ..self.0 })
    }

    /// Stops at any hit, which need not be the nearest: enough for shadows.
    pub fn any_hit(self) -> Self {
        Self(Search { stops_at_first: true, ..self.0 })
    }

    search_methods!();
}

impl<const D: usize> Contributor for BvhRaycast<D> {
    type Output = Rows<BvhHit>;

    fn name(&self) -> &str {
        "bvh raycast"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Rows<BvhHit>> {
        self.0.run(graph)
    }
}

/// The `k` nearest leaves to each point: `k` rows a point, by distance and then by id.
///
/// [`BvhHit::NONE`] fills the rest where there are fewer, and all rows of a point that is not finite.
/// By default the distance is Euclidean, to the leaf's box.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "neighbours");
/// let points = graph.upload("points", &[[0.0f32, 0.0], [9.0, 0.0], [2.0, 0.0]])?;
/// let tree = graph.add(Bvh::new(points, points))?;
/// let hits = graph.add(BvhNearest::new(tree, points, 2))?;
/// let hits = graph.export(hits)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(hits)?.iter().map(|hit| hit.id).collect::<Vec<_>>(), [0, 2, 1, 2, 2, 0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct BvhNearest<const D: usize>(Search<D>);

impl<const D: usize> BvhNearest<D> {
    /// Finds from 1 to 64 neighbours of each point.
    pub fn new(tree: BvhTree<D>, points: Rows<[f32; D]>, k: u32) -> Self {
        Self(Search::new(Queries::new(tree, points, Second::None), k))
    }

    /// Measures with `fn(id: u32, query: u32, point: vecNf) -> f32`, where `query` is the point's row.
    ///
    /// The distance must be at least that to the leaf's box. A negative number or NaN skips the leaf.
    pub fn leaf_test(self, test: Function<f32>) -> Self {
        Self(Search { leaf_test: Some(test), ..self.0 })
    }

    search_methods!();
}

impl<const D: usize> Contributor for BvhNearest<D> {
    type Output = Rows<BvhHit>;

    fn name(&self) -> &str {
        "bvh nearest"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Rows<BvhHit>> {
        if self.0.k == 0 {
            return Err(graph.invalid("k", "is 0; ask for at least one neighbour"));
        }
        graph.check_limit("k", self.0.k.into(), MAX_NEIGHBOURS, "neighbours", "use `BvhQuery::balls`")?;
        self.0.run(graph)
    }
}
