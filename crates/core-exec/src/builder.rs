//! A graph under construction: its tables, its labels, and calls that fail without a trace.

use std::{fmt, sync::Arc};

use gpu_core_graph::{Label, Node, NodeId, Operation, ResourceId, TextureView};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{
    Capabilities, Context, Error, Result,
    conditions::Conditions,
    declare::Backing,
    error::Limit,
    handles::OperandId,
    nodes::Work,
    operand::{Operand, Source},
};

/// An operation that adds resources and nodes to a graph. Ours use this trait as yours would.
///
/// It returns its outputs, as transients unless it was given views to write. It never compiles,
/// submits, maps or waits.
///
/// ```
/// # use gpu_core_exec::{Builder, Context, Contributor, Graph, Result, Rows};
/// # let gpu = Context::request_blocking()?;
/// struct Squares(Rows<u32>);
///
/// impl Contributor for Squares {
///     type Output = Rows<u32>;
///
///     fn name(&self) -> &str {
///         "squares"
///     }
///
///     fn contribute(self, graph: &mut Builder) -> Result<Rows<u32>> {
///         graph.map("fn map(x: u32) -> u32 { return x * x; }").bind("x", self.0).store()
///     }
/// }
///
/// let mut graph = Graph::<()>::new(&gpu, "example");
/// let numbers = graph.row_numbers(4)?;
/// let squares = graph.add(Squares(numbers))?;
/// let squares = graph.export(squares)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(squares)?, [0, 1, 4, 9]);
/// # Ok::<(), gpu_core_exec::Error>(())
/// ```
pub trait Contributor {
    /// Handles to what it produces.
    type Output;

    /// The scope of its labels, as in `compaction/scatter`.
    fn name(&self) -> &str;

    /// Adds the work. Call it through [`Builder::add`], which undoes everything if it fails.
    fn contribute(self, graph: &mut Builder) -> Result<Self::Output>;
}

/// The nodes that one call added, for [`Builder::order`]. Large or chunked operands take several.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Nodes(SmallVec<[NodeId; 2]>);

impl Nodes {
    /// The nodes, in declaration order.
    pub fn ids(&self) -> &[NodeId] {
        &self.0
    }
}

/// All of a [`Graph`](crate::Graph) that does not depend on its parameter type. Contributors see this.
///
/// A graph means its nodes run in the order declared. A call that fails changes nothing.
pub struct Builder {
    pub(crate) context: Context,
    pub(crate) label: Label,
    pub(crate) core: gpu_core_graph::Graph,
    /// By resource index.
    pub(crate) backings: Vec<Backing>,
    /// By node index.
    pub(crate) work: Vec<Work>,
    pub(crate) operands: Vec<Operand>,
    pub(crate) textures: Vec<TextureView>,
    /// The lazy operands that may read each resource. Entries can be stale.
    pub(crate) readers: FxHashMap<ResourceId, Vec<OperandId>>,
    /// The latest snapshot of each GPU-resident count. Entries can be stale.
    pub(crate) snapshots: FxHashMap<OperandId, OperandId>,
    pub(crate) count_limits: Vec<CountLimit>,
    pub(crate) undo: Vec<Undo>,
    pub(crate) conditions: Conditions,
    /// What new nodes are a part of.
    operation: Option<Arc<Operation>>,
    pub(crate) slice_rows: Option<u32>,
    open_transactions: u32,
    scope: Option<Label>,
    label_uses: FxHashMap<Label, u32>,
}

/// A per-encode value, and a limit that it must not pass.
pub(crate) struct CountLimit {
    pub node: Label,
    pub count: Label,
    pub word: u32,
    pub limit: Limit,
}

impl CountLimit {
    pub fn check(&self, count: u32) -> Result<()> {
        self.limit.check(&self.node, &self.count, count.into())
    }
}

/// A change that truncating the tables does not undo.
pub(crate) enum Undo {
    Stored(OperandId, Source),
    Labelled(Label),
}

impl Builder {
    pub(crate) fn new(context: &Context, label: &str) -> Self {
        Self {
            context: context.clone(),
            label: label.into(),
            core: gpu_core_graph::Graph::new(),
            backings: Vec::new(),
            work: Vec::new(),
            operands: Vec::new(),
            textures: Vec::new(),
            readers: FxHashMap::default(),
            snapshots: FxHashMap::default(),
            count_limits: Vec::new(),
            undo: Vec::new(),
            conditions: Conditions::default(),
            operation: None,
            slice_rows: None,
            open_transactions: 0,
            scope: None,
            label_uses: FxHashMap::default(),
        }
    }

    /// The device and what graphs on it share.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The graph's name.
    pub fn label(&self) -> &Label {
        &self.label
    }

    /// What kernels may use.
    pub fn capabilities(&self) -> &Capabilities {
        self.context.capabilities()
    }

    /// Adds an operation, and returns its outputs.
    pub fn add<C: Contributor>(&mut self, contributor: C) -> Result<C::Output> {
        let name = contributor.name().to_owned();
        self.scope(&name, |graph| {
            graph.enter_operation(&name, None, None);
            contributor.contribute(graph)
        })
    }

    /// Runs `declare` with `name/` before every label. If it fails, all that it declared is undone.
    pub fn scope<T>(&mut self, name: &str, declare: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.transaction(|graph| {
            let inner = graph.unique_label(name);
            graph.within(inner, declare)
        })
    }

    /// Makes the nodes from here to the end of the scope part of a new operation, within the present one.
    pub(crate) fn enter_operation(&mut self, name: &str, variant: Option<&str>, size: Option<u64>) {
        let (name, variant, parent) = (name.into(), variant.map(Label::from), self.operation.take());
        self.operation = Some(Arc::new(Operation { name, variant, size, parent }));
    }

    pub(crate) fn within<T>(&mut self, scope: Label, declare: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.scope.replace(scope), self.operation.clone());
        let result = declare(self);
        (self.scope, self.operation) = outer;
        result
    }

    /// Runs `declare`, and also returns the nodes that it added.
    pub fn track<T>(&mut self, declare: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Nodes)> {
        let checkpoint = self.core.checkpoint();
        let value = self.transaction(declare)?;
        Ok((value, Nodes(self.core.nodes_since(checkpoint).collect())))
    }

    /// Runs all of `first` before any of `then`, whichever was declared earlier.
    ///
    /// Nodes that share data are ordered already. This is for effects that the graph cannot see.
    pub fn order(&mut self, first: &Nodes, then: &Nodes) -> Result<()> {
        self.transaction(|graph| {
            let mut pairs = first.0.iter().flat_map(|first| then.0.iter().map(move |then| (*first, *then)));
            Ok(pairs.try_for_each(|(first, then)| graph.core.add_dependency(first, then))?)
        })
    }

    /// The error for a bad `operand` of the operation being added. `reason` follows the operand's name.
    pub fn invalid(&self, operand: &str, reason: impl Into<String>) -> Error {
        Error::invalid(self.scope_label(), operand, reason)
    }

    /// Fails with [`Error::Limit`] if `operand` of the operation being added needs more than `limit`.
    pub fn check_limit(
        &self,
        operand: &str,
        needed: u64,
        limit: u64,
        unit: &'static str,
        advice: &'static str,
    ) -> Result<()> {
        Limit { limit, unit, advice }.check(self.scope_label(), operand, needed)
    }

    pub(crate) fn scope_label(&self) -> &Label {
        self.scope.as_ref().unwrap_or(&self.label)
    }

    /// `name` in the present scope, numbered if it has been used there.
    pub(crate) fn unique_label(&mut self, name: &str) -> Label {
        let label: Label = match &self.scope {
            Some(scope) => [scope, "/", name].concat().into(),
            None => name.into(),
        };
        let uses = self.label_uses.entry(label.clone()).or_default();
        *uses += 1;
        let unique = if *uses == 1 { label.clone() } else { format!("{label}#{uses}").into() };
        if self.open_transactions > 0 {
            self.undo.push(Undo::Labelled(label));
        }
        unique
    }

    pub(crate) fn push_node(&mut self, mut node: Node, mut work: Work) -> Result<NodeId> {
        self.check_external_textures(&node, &work)?;
        self.apply_conditions(&mut node, &mut work)?;
        node.operation = self.operation.clone();
        let id = self.core.add_node(node)?;
        self.work.push(work);
        Ok(id)
    }

    pub(crate) fn transaction<T>(&mut self, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let checkpoint = self.core.checkpoint();
        let (operands, textures) = (self.operands.len(), self.textures.len());
        let (count_limits, undo) = (self.count_limits.len(), self.undo.len());
        let conditions = self.conditions.checkpoint();
        let outer = self.open_transactions;
        self.open_transactions = outer + 1;
        let result = change(self);
        self.open_transactions = outer;
        if result.is_err() {
            for change in self.undo.split_off(undo).into_iter().rev() {
                match change {
                    Undo::Stored(id, source) => {
                        self.operands[id.index as usize].source = source;
                        self.watch(id);
                    }
                    Undo::Labelled(label) => *self.label_uses.entry(label).or_insert(1) -= 1,
                }
            }
            self.core.rewind(checkpoint);
            self.backings.truncate(self.core.resources().len());
            self.work.truncate(self.core.nodes().len());
            self.operands.truncate(operands);
            self.textures.truncate(textures);
            self.count_limits.truncate(count_limits);
            self.conditions.rewind(conditions, self.core.resources().len());
        }
        if self.open_transactions == 0 {
            self.undo.clear();
        }
        result
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("label", &self.label)
            .field("nodes", &self.work.len())
            .finish_non_exhaustive()
    }
}
