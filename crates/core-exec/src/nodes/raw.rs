//! Existing wgpu code as nodes.

use gpu_core_graph::{Cost, Node, NodeKind, Usage};
use wgpu::WasmNotSendSync;

use super::{Attachments, Depth, Target, Work};
use crate::{Builder, Nodes, Resources, Result, Rows, Texture, Values};

/// A node that your own code records, with uses that you declare. [`Builder::raw`] starts one.
///
/// It has two steps. `prepare` gets the wgpu objects behind the declared uses, and makes bind groups
/// and the like. It runs once for each set of import bindings, before anything is recorded. It
/// returns the closure that records, which runs at each encoding.
///
/// ```
/// # use gpu_core_exec::{Context, Graph, Usage};
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "clear");
/// let rows = graph.upload("rows", &[1u32, 2, 3])?;
/// graph.raw("clear").uses(rows, Usage::CopyDestination).copy(move |resources| {
///     let range = resources.buffer(rows)?;
///     Ok(move |encoder: &mut gpu_core_exec::wgpu::CommandEncoder, _: &gpu_core_exec::Values| {
///         encoder.clear_buffer(&range.buffer, range.offset_bytes, Some(range.size_bytes));
///     })
/// })?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(rows)?, [0, 0, 0]);
/// # Ok::<(), gpu_core_exec::Error>(())
/// ```
#[must_use = "a raw node does nothing until `compute`, `render` or `copy`"]
pub struct Raw<'a> {
    graph: &'a mut Builder,
    label: &'a str,
    buffers: Vec<(Rows, Usage)>,
    textures: Vec<(Texture, Usage)>,
    attachments: Attachments,
    has_side_effects: bool,
    cost: Option<Cost>,
}

macro_rules! callbacks {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {$(
        pub(crate) trait $name: Fn($($argument),*) $(-> $result)? + WasmNotSendSync {}
        impl<F: Fn($($argument),*) $(-> $result)? + WasmNotSendSync> $name for F {}
    )*};
}

callbacks! {
    Prepare(&Resources) -> Result<Recorder>;
    RecordCompute(&mut wgpu::ComputePass, &Values);
    RecordRender(&mut wgpu::RenderPass, &Values);
    RecordCopy(&mut wgpu::CommandEncoder, &Values);
}

pub(crate) enum Recorder {
    Compute(Box<dyn RecordCompute>),
    Render(Box<dyn RecordRender>),
    Copy(Box<dyn RecordCopy>),
}

impl Builder {
    /// Starts a node that your own code records.
    pub fn raw<'a>(&'a mut self, label: &'a str) -> Raw<'a> {
        Raw {
            graph: self,
            label,
            buffers: Vec::new(),
            textures: Vec::new(),
            attachments: Attachments::default(),
            has_side_effects: false,
            cost: None,
        }
    }
}

impl Raw<'_> {
    /// Declares a use of stored rows. Lazy rows that are read are stored first.
    pub fn uses<T>(mut self, rows: Rows<T>, usage: Usage) -> Self {
        self.buffers.push((rows.erase(), usage));
        self
    }

    /// Declares a use of a texture.
    pub fn uses_texture(mut self, texture: Texture, usage: Usage) -> Self {
        self.textures.push((texture, usage));
        self
    }

    /// Adds a colour attachment to the pass that [`Self::render`] gets. Blending is up to your pipelines.
    pub fn target(mut self, target: impl Into<Target>) -> Self {
        self.attachments.colors.push(target.into());
        self
    }

    /// Sets the depth attachment of the pass that [`Self::render`] gets. The test is up to your pipelines.
    pub fn depth(mut self, depth: impl Into<Depth>) -> Self {
        self.attachments.depth = Some(depth.into());
        self
    }

    /// Keeps the node even if the graph sees no use for what it writes.
    pub fn side_effects(self) -> Self {
        Self { has_side_effects: true, ..self }
    }

    /// Gives upper bounds for its work. Without them a budget takes it for free, and a strict preflight fails.
    pub fn estimate(self, cost: Cost) -> Self {
        Self { cost: Some(cost), ..self }
    }

    /// Adds a node that records into a compute pass, which it may share with its neighbours.
    pub fn compute<R>(
        self,
        prepare: impl Fn(&Resources) -> Result<R> + WasmNotSendSync + 'static,
    ) -> Result<Nodes>
    where
        R: Fn(&mut wgpu::ComputePass, &Values) + WasmNotSendSync + 'static,
    {
        self.add(NodeKind::Compute, move |resources: &Resources| {
            Ok(Recorder::Compute(Box::new(prepare(resources)?)))
        })
    }

    /// Adds a node that records into a render pass on the declared attachments.
    pub fn render<R>(
        self,
        prepare: impl Fn(&Resources) -> Result<R> + WasmNotSendSync + 'static,
    ) -> Result<Nodes>
    where
        R: Fn(&mut wgpu::RenderPass, &Values) + WasmNotSendSync + 'static,
    {
        self.add(NodeKind::Render, move |resources: &Resources| {
            Ok(Recorder::Render(Box::new(prepare(resources)?)))
        })
    }

    /// Adds a node that gets the bare encoder: for copies, clears, or passes on targets that the graph does not track.
    pub fn copy<R>(
        self,
        prepare: impl Fn(&Resources) -> Result<R> + WasmNotSendSync + 'static,
    ) -> Result<Nodes>
    where
        R: Fn(&mut wgpu::CommandEncoder, &Values) + WasmNotSendSync + 'static,
    {
        self.add(NodeKind::Copy, move |resources: &Resources| {
            Ok(Recorder::Copy(Box::new(prepare(resources)?)))
        })
    }

    fn add(self, kind: NodeKind, prepare: impl Prepare + 'static) -> Result<Nodes> {
        let Self { graph, label, buffers, textures, attachments, has_side_effects, cost } = self;
        let declare = |graph: &mut Builder| {
            let mut node = Node { has_side_effects, cost, ..Node::new(graph.scope_label().clone(), kind) };
            for (rows, usage) in buffers {
                let label = graph.known_rows(rows)?.label.clone();
                if graph.store(rows)?.id != rows.id || (usage.writes() && !graph.is_writable(rows.id)) {
                    return Err(graph.invalid(
                        &label,
                        "has no memory of its own for this use; declare rows from `store` or `transient`",
                    ));
                }
                let footprints = graph.footprints_of(rows, usage.writes());
                graph.protect_readers(&footprints)?;
                for stored in footprints {
                    node = node.with(label.clone(), stored.view, usage);
                }
            }
            for (texture, usage) in textures {
                let (view, _) = graph.texture_view(texture)?;
                node = node.with(graph.core.resource(view.texture)?.label.clone(), view, usage);
            }
            if kind == NodeKind::Render {
                attachments.declare(graph, &mut node, Default::default())?;
            } else if !attachments.is_empty() {
                return Err(graph.invalid("target", "is set, but only `render` opens a render pass"));
            }
            graph.push_node(node, Work::Raw(Box::new(prepare), attachments))
        };
        Ok(graph.track(|graph| graph.scope(label, declare))?.1)
    }
}
