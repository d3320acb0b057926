//! Dealing queries to threads.

use gpu_core_exec::{Builder, Kernel, Len, MAX_ROWS, Map, Result, Row, Rows, Shader};

use super::{
    BvhTree,
    forest::{Forest, repeated, widened},
};
use crate::{Gather, Sort};

/// About as many threads as a large GPU needs. Fewer queries are cut up, and more are sorted.
const BUSY_THREADS: u32 = 1 << 16;

/// A smaller tree stays in the nearest cache, so the order of its queries matters little.
const MIN_LEAVES_TO_SORT: u32 = 1 << 10;

/// A row of `queries` in `bvh/query.wgsl`.
type Query = [u32; 7];

/// What the second vector of a query is.
#[derive(Clone, Copy, Debug)]
pub(super) enum Second<const D: usize> {
    None,
    Maxima(Rows<[f32; D]>),
    Directions(Rows<[f32; D]>),
}

/// Shapes to look for in a tree.
#[derive(Clone, Copy, Debug)]
pub(super) struct Queries<const D: usize> {
    pub tree: BvhTree<D>,
    /// Points, minima, centres or origins.
    pub first: Rows<[f32; D]>,
    pub second: Second<D>,
    /// Radii or reaches; `None` for no limit.
    pub sizes: Option<Rows<f32>>,
    pub is_coherent: bool,
}

/// Queries as items of work, in the order that threads take them.
pub(super) struct Batch<const D: usize> {
    tree: BvhTree<D>,
    /// The length of the queries.
    pub len: Len,
    /// Each query is `2^levels` items.
    pub levels: u32,
    pub items: Rows<u32>,
    is_sorted: bool,
    /// The query of each of `items`.
    queries: Rows<Query>,
}

impl<const D: usize> Queries<D> {
    pub fn new(tree: BvhTree<D>, first: Rows<[f32; D]>, second: Second<D>) -> Self {
        Self { tree, first, second, sizes: None, is_coherent: false }
    }

    /// For kernels that write `outputs`. If `may_cut`, they can take a query in parts, and read it again.
    pub fn batch(&self, graph: &mut Builder, outputs: &[Rows], may_cut: bool) -> Result<Batch<D>> {
        let leaves = self.tree.check(graph)?;
        let len = self.check(graph, outputs)?;
        let capacity = len.capacity();
        let gatherable = (graph.capabilities().max_binding_bytes() / size_of::<Query>() as u64) as u32;
        let busy = graph.context().tuning("bvh.busy_threads", BUSY_THREADS);
        let parts = (busy.min(gatherable) / capacity.max(1)).min(leaves / 8);
        let levels = if may_cut { parts.max(1).ilog2() } else { 0 };
        let is_sorted =
            !self.is_coherent && (busy..=gatherable).contains(&capacity) && leaves >= MIN_LEAVES_TO_SORT;

        // A query that two kernels read must be the same in both.
        let is_reread = may_cut || is_sorted;
        let vectors = |graph: &mut Builder, rows| {
            let rows = if is_reread { graph.settle(rows)? } else { rows };
            widened::<D>(graph, rows)
        };
        let first = vectors(graph, self.first)?;
        let second = match self.second {
            Second::None => repeated(graph, [0.0f32; 3], capacity)?,
            Second::Maxima(rows) | Second::Directions(rows) => vectors(graph, rows)?,
        };
        let sizes = match self.sizes {
            Some(sizes) if is_reread => graph.settle(sizes)?.without_count().erase(),
            Some(sizes) => sizes.without_count().erase(),
            None => repeated(graph, f32::MAX, capacity)?,
        };
        let columns = graph.zip(&[first, second, sizes])?;

        let items = if is_sorted {
            let last = if matches!(self.second, Second::Maxima(_)) { second } else { first };
            let keys = Forest::single(graph, [first, last], len, capacity)?.keys::<u32>(graph, len)?;
            graph.add(Sort::indices(keys))?.values
        } else {
            let items = scaled(graph, len, 1 << levels, 0)?;
            graph.row_numbers(items)?
        };
        let queries = if is_sorted || levels > 0 {
            let owners = match is_sorted {
                true => items,
                false => item_map(graph, "query_of").over(items).bind("levels", levels).lazy()?,
            };
            let columns = graph.cast(columns)?;
            graph.add(Gather::new(columns, owners).lazy())?
        } else {
            item_map(graph, "joined").over(len).bind("columns", columns).lazy()?
        };
        Ok(Batch { tree: self.tree, len, levels, items, is_sorted, queries })
    }

    fn check(&self, graph: &Builder, outputs: &[Rows]) -> Result<Len> {
        let mut columns = vec![("positions", self.first.erase())];
        match self.second {
            Second::None => {}
            Second::Maxima(rows) => columns.push(("maxima", rows.erase())),
            Second::Directions(rows) => columns.push(("directions", rows.erase())),
        }
        columns.extend(self.sizes.map(|sizes| ("lengths", sizes.erase())));
        let len = graph.common_len(columns.iter().map(|&(name, rows)| (name, rows.len())))?;
        let tree = [self.tree.nodes.erase(), self.tree.ids.erase(), self.tree.required.row().erase()];
        graph.check_disjoint(
            &columns.iter().map(|&(_, rows)| rows).chain(tree).collect::<Vec<_>>(),
            outputs,
        )?;
        Ok(len.unwrap_or(self.first.len()))
    }
}

impl<const D: usize> Batch<D> {
    /// Starts a kernel that includes `bvh/query.wgsl`.
    pub fn kernel<'a>(&self, graph: &'a mut Builder, label: &'a str, file: &str) -> Kernel<'a> {
        (graph.kernel(label, Shader::bundled(file)).over(self.items))
            .bind("nodes", self.tree.nodes)
            .bind("ids", self.tree.ids)
            .bind("queries", self.queries)
            .bind("items", self.items)
    }

    /// `rows`, which have one for each item, in the order that threads take the items.
    pub fn arranged<T: Row>(&self, graph: &mut Builder, rows: Rows<T>) -> Result<Rows<T>> {
        if self.is_sorted { graph.add(Gather::new(rows, self.items).lazy()) } else { Ok(rows) }
    }
}

/// Starts a function of `bvh/items.wgsl`.
pub(super) fn item_map<'a, T: Row>(graph: &'a mut Builder, entry: &'a str) -> Map<'a, T> {
    graph.map(Shader::bundled("bvh/items.wgsl")).label(entry).entry(entry)
}

/// `factor` rows for each of `len`, and `extra` more.
pub(super) fn scaled(graph: &mut Builder, len: Len, factor: u32, extra: u32) -> Result<Len> {
    let capacity = u64::from(len.capacity()) * u64::from(factor) + u64::from(extra);
    graph.check_limit("results", capacity, MAX_ROWS.into(), "rows", "split the queries")?;
    match len.count() {
        None => Ok((capacity as u32).into()),
        Some(_) if (factor, extra) == (1, 0) => Ok(len),
        Some(_) => {
            let count = graph.count_of(len)?;
            let map = item_map(graph, "scaled").over(1).bind("count", count);
            Ok(Len::counted(map.bind("factor", factor).bind("extra", extra).lazy()?.first(), capacity as u32))
        }
    }
}
