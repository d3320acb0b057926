//! Counting the rows in each bin.

use gpu_core_exec::{Binding, Builder, Contributor, Format, Param, Result, Rows};

use super::{function, shader};
use crate::{Number, Reduction};

/// Up to this many rows, one workgroup is quicker than clearing the counts in a dispatch of its own.
const LONE_ROWS: u32 = 1 << 14;

/// The rows that a thread loads at a time: the best of 4, 8 and 16 at 2^27 rows on an H100.
const ITEMS: u32 = 8;

/// Each workgroup adds all its bins to the output. On an H100, 264 were 2% slower with 256 bins, and level with 4096.
const MAX_GROUPS: u32 = 1056;

/// The edges of up to this many bins are searched in workgroup memory.
const GUIDED_BINS: u32 = 1024;

/// The closed interval that a [`Histogram`]'s equal bins cover. `[lo, hi]` and a [`Param`] convert to one.
#[derive(Clone, Copy, Debug)]
pub enum Domain<T> {
    /// `[lo, hi]`, which must be finite and in order.
    Literal([T; 2]),
    /// `[lo, hi]`, given at each encoding or GPU-resident. Unless they are finite and in order, nothing is counted.
    Param(Param<[T; 2]>),
    /// The [extent](Reduction::extent) of all rows, masked or not.
    Auto,
}

impl<T> From<[T; 2]> for Domain<T> {
    fn from(bounds: [T; 2]) -> Self {
        Self::Literal(bounds)
    }
}

impl<T> From<Param<[T; 2]>> for Domain<T> {
    fn from(bounds: Param<[T; 2]>) -> Self {
        Self::Param(bounds)
    }
}

/// The number of values in each bin. Masked-out, non-finite and out-of-range values are not counted.
///
/// The values may be of any size, and the counts must fit one storage binding.
///
/// ```
/// # use gpu_primitives::*;
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "grades");
/// let marks = graph.upload("marks", &[0.0f32, 49.0, 50.0, 100.0, 101.0])?;
/// let counts = graph.add(Histogram::new(marks, 4, [0.0, 100.0]))?;
/// let counts = graph.export(counts)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(counts)?, [1, 1, 1, 1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "give it to `Builder::add`"]
pub struct Histogram<T> {
    values: Rows<T>,
    bins: Bins<T>,
    mask: Option<Rows<u32>>,
    output: Option<Rows<u32>>,
}

#[derive(Clone, Debug)]
enum Bins<T> {
    Numbered(u32),
    Equal(u32, Domain<T>),
    LiteralEdges(Vec<T>),
    Edges(Rows<T>),
}

impl Histogram<u32> {
    /// Counts each number below `bins`.
    pub fn indices(indices: Rows<u32>, bins: u32) -> Self {
        Self::with(indices, Bins::Numbered(bins))
    }
}

impl<T: Number> Histogram<T> {
    /// Equal bins: `v` is in bin `floor((v − lo) × bins / (hi − lo))`, and `hi` in the last. If `lo == hi`, it is in bin 0.
    ///
    /// Integers are binned exactly. A float within 2^-20 of an edge, relative to its distance from
    /// `lo`, may go to either side.
    pub fn new(values: Rows<T>, bins: u32, domain: impl Into<Domain<T>>) -> Self {
        Self::with(values, Bins::Equal(bins, domain.into()))
    }

    /// Bin `i` holds `edges[i]` up to `edges[i + 1]`, and the last bin also holds the last edge.
    ///
    /// The edges must be finite and strictly increasing. Comparison is exact, and −0 equals +0.
    pub fn with_edges(values: Rows<T>, edges: &[T]) -> Self {
        Self::with(values, Bins::LiteralEdges(edges.to_vec()))
    }

    /// [`Self::with_edges`], for a fixed number of GPU-resident edges. Bad ones give all zeros.
    pub fn with_resident_edges(values: Rows<T>, edges: Rows<T>) -> Self {
        Self::with(values, Bins::Edges(edges))
    }

    /// Counts only the rows where `mask` is true.
    pub fn mask(self, mask: Rows<u32>) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Writes the counts to the first rows of `output`.
    pub fn output(self, output: Rows<u32>) -> Self {
        Self { output: Some(output), ..self }
    }

    fn with(values: Rows<T>, bins: Bins<T>) -> Self {
        Self { values, bins, mask: None, output: None }
    }
}

impl<T: Number> Contributor for Histogram<T> {
    /// A count for each bin.
    type Output = Rows<u32>;

    fn name(&self) -> &str {
        "histogram"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Rows<u32>> {
        let mask_len = self.mask.map(|mask| ("mask", mask.len()));
        graph.common_len([("values", self.values.len())].into_iter().chain(mask_len))?;
        let mut inputs: Vec<_> =
            [self.values.erase()].into_iter().chain(self.mask.map(Rows::erase)).collect();
        let mask = Binding::or(self.mask, 1u32);
        let mut guide = None;
        let (indices, bins) = match self.bins {
            Bins::Numbered(0) | Bins::Equal(0, _) => return Err(graph.invalid("bins", "must be at least 1")),
            Bins::Numbered(bins) => {
                let masked = function(graph, "counts", "masked_bin").bind("bin", self.values);
                (masked.bind("mask", mask).lazy()?, bins)
            }
            Bins::Equal(bins, domain) => {
                if let Domain::Param(bounds) = domain {
                    inputs.push(bounds.row().erase());
                }
                (equal_bins(graph, self.values, mask, bins, domain)?, bins)
            }
            Bins::LiteralEdges(edges) => {
                let is_bad = |at: usize| !is_finite(edges[at]) || (at > 0 && edges[at - 1] >= edges[at]);
                if let Some(at) = (0..edges.len()).find(|&at| is_bad(at)) {
                    let reason = format!("must be finite and increase, but edge {at} is {:?}", edges[at]);
                    return Err(graph.invalid("edges", reason));
                }
                let edges = graph.upload("edges", &edges)?;
                edge_bins(graph, self.values, self.mask, edges, true, &mut guide)?
            }
            Bins::Edges(edges) => {
                inputs.push(edges.erase());
                edge_bins(graph, self.values, self.mask, edges, false, &mut guide)?
            }
        };
        let counts = graph.output("counts", self.output, bins)?;
        graph.check_disjoint(&inputs, &[counts.erase()])?;
        count(graph, indices, guide, counts).map(|()| counts)
    }
}

fn is_float<T: Number>() -> bool {
    T::WGSL == "f32"
}

fn is_finite<T: Number>(value: T) -> bool {
    !is_float::<T>() || bytemuck::cast::<T, f32>(value).is_finite()
}

fn equal_bins<T: Number>(
    graph: &mut Builder,
    mut values: Rows<T>,
    mask: Binding,
    bins: u32,
    domain: Domain<T>,
) -> Result<Rows> {
    let mut shift = None;
    let bounds = match domain {
        Domain::Literal([lo, hi]) => {
            if !is_finite(lo) || !is_finite(hi) || lo > hi {
                return Err(
                    graph.invalid("domain", format!("must be finite and in order, not {lo:?} to {hi:?}"))
                );
            }
            let width = u64::from(bytemuck::cast::<T, u32>(hi).wrapping_sub(bytemuck::cast(lo)));
            let fits = |shift: &u32| (width..=width + 1).contains(&(u64::from(bins) << shift));
            shift = (0..32).find(fits).filter(|_| !is_float::<T>());
            graph.literal([lo, hi])
        }
        Domain::Param(bounds) => bounds,
        Domain::Auto => {
            // A second evaluation might round past the extent of the first.
            values = graph.settle(values)?;
            graph.add(Reduction::extent(values))?.value
        }
    };
    let entry = match shift {
        Some(_) => "shifted_bin",
        None if is_float::<T>() => "float_bin",
        None if bins <= 1 << 16 => "integer_bin",
        None => "fine_integer_bin",
    };
    let (bits, bounds) = (graph.field_of(values, 0, Format::U32)?, graph.cast::<[u32; 2], _>(bounds.row())?);
    let mut map = function(graph, "equal_bins", entry).define("TYPE", T::WGSL);
    if let Some(shift) = shift {
        map = map.bind("shift", shift);
    }
    map.bind("bits", bits).bind("mask", mask).bind("domain", bounds.first()).bind("bins", bins).lazy()
}

/// Edges to search in workgroup memory, and whether any is bad.
type Guide<T> = (Rows<T>, Binding);

fn edge_bins<T: Number>(
    graph: &mut Builder,
    values: Rows<T>,
    mask: Option<Rows<u32>>,
    edges: Rows<T>,
    are_checked: bool,
    guide: &mut Option<Guide<T>>,
) -> Result<(Rows, u32)> {
    if edges.capacity() < 2 || edges.len().count().is_some() {
        return Err(graph.invalid("edges", "must have a fixed length of at least 2"));
    }
    let edges = graph.store(edges)?;
    let mut has_bad_edge = Binding::from(0u32);
    if !are_checked {
        let flags = function(graph, "edge_bins", "is_bad_edge").define("TYPE", T::WGSL);
        let flags = flags.bind("edges", edges).over(edges).lazy()?;
        let flags = graph.cast::<u32, _>(flags)?;
        has_bad_edge = graph.add(Reduction::sum(flags))?.value.into();
    }
    let bits = graph.field_of(values, 0, Format::U32)?;
    if edges.capacity() - 1 <= GUIDED_BINS {
        *guide = Some((edges, has_bad_edge));
        let all = graph.literal(1u32);
        let mask = mask.map_or_else(|| graph.constant(all, values.capacity()), Ok)?;
        return Ok((graph.zip(&[bits, mask.erase()])?, edges.capacity() - 1));
    }
    let map = function(graph, "edge_bins", "edge_bin").define("TYPE", T::WGSL).bind("edges", edges);
    let map = map.bind("bits", bits).bind("mask", Binding::or(mask, 1u32));
    let indices = map.bind("has_bad_edge", has_bad_edge).lazy()?;
    Ok((indices, edges.capacity() - 1))
}

/// With a `guide`, `indices` are the items of `aggregate/edge_guide.wgsl` for those edges.
fn count<T: Number>(
    graph: &mut Builder,
    indices: Rows,
    guide: Option<Guide<T>>,
    counts: Rows<u32>,
) -> Result<()> {
    let bins = counts.capacity();
    let room = graph.capabilities().limits.max_compute_workgroup_storage_size / 4;
    let is_cached = bins > room;
    // Few sizes, so that pipelines are shared.
    let slots = match bins {
        _ if is_cached => (room / 2).min(2048),
        ..=256 if guide.is_some() => 256,
        ..=GUIDED_BINS => GUIDED_BINS,
        _ if bins <= 4096 => room.min(4096),
        _ => room,
    };
    // Each workgroup builds the guide, so there are fewer of them: on an H100, 28% quicker at 2^24 rows.
    let (threads, most_groups) = if guide.is_some() { (512, MAX_GROUPS / 2) } else { (1024, MAX_GROUPS) };
    // On an H100, 1024 cells were 4% slower, and 4096 were 3% slower on an H200.
    let cell_bits: u32 = if 2 * slots + 2048 < room { 11 } else { 10 };
    let threads = graph.capabilities().widest_workgroup(threads);
    // Small workgroups need more loads in flight for each thread, unless they search.
    let items = if threads < 512 && guide.is_none() { 2 * ITEMS } else { ITEMS };
    let is_short = indices.capacity() <= LONE_ROWS && !is_cached;
    let groups = if is_short { 1 } else { most_groups };
    let grid = graph.grid(indices, threads * items, groups, &[indices])?;
    let is_alone = grid.groups() == 1 && !is_cached;
    if !is_alone {
        graph.fill(counts, 0)?;
    }
    let kernel = graph.kernel("count", shader("count")).grid(&grid);
    let kernel = match guide {
        Some((edges, has_bad_edge)) => {
            (kernel.define("IS_GUIDED", true).define("TYPE", T::WGSL).define("CELL_BITS", cell_bits))
                .bind("edges", edges)
                .bind("has_bad_edge", has_bad_edge)
        }
        None => kernel,
    };
    (kernel.define("THREADS", threads).define("ITEMS", items).define("SLOTS", slots))
        .define("IS_CACHED", is_cached)
        .define("IS_ALONE", is_alone)
        .bind("items", indices)
        .bind("counts", counts)
        .dispatch()
        .map(drop)
}
