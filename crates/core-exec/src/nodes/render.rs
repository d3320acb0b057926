//! Draws as nodes.

use gpu_core_graph::{Node, NodeKind, Usage};

use super::{Attachments, Depth, Draw, DrawIndexed, DrawWork, Size, Target, Work, invocation_methods};
use crate::{
    Builder, Len, Nodes, Param, Result, Rows, Shader,
    link::{Linker, Piece},
    operand::Invocation,
    wgsl::Role,
};

/// A draw being set up. [`Builder::render`] starts one, and each `draw` method adds it.
///
/// The shader has one `@vertex` function and at most one `@fragment` function. It fetches its
/// vertices from [tables](crate#kernels), which may be lazy. For vertex buffers, stencil tests or
/// many draws in one pass, use a [raw node](crate::Raw).
///
/// ```
/// # use gpu_core_exec::{Context, Graph, Target, TextureInfo, wgpu};
/// # let gpu = Context::request_blocking()?;
/// const TRIANGLE: &str = r#"{{ table("corners", "vec2f") }}
///     @vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
///         return vec4f(load_corners(i), 0, 1);
///     }
///     @fragment fn fragment() -> @location(0) vec4f { return vec4f(1, 0, 0, 1); }"#;
/// let mut graph = Graph::<()>::new(&gpu, "triangle");
/// let corners = graph.upload("corners", &[[-1.0f32, -1.0], [3.0, -1.0], [-1.0, 3.0]])?;
/// let picture = graph.transient_texture("picture", TextureInfo::new_2d(1, 1, wgpu::TextureFormat::Rgba8Unorm))?;
/// let target = Target::new(picture).clear(wgpu::Color::BLACK);
/// graph.render(TRIANGLE).target(target).bind("corners", corners).draw(corners, 1)?;
/// graph.export_texture(picture)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(gpu.read_texture(&plan.texture(picture)?)?, [255, 0, 0, 255]);
/// # Ok::<(), gpu_core_exec::Error>(())
/// ```
#[must_use = "a render node does nothing until one of the `draw` methods"]
pub struct Render<'a> {
    graph: &'a mut Builder,
    invocation: Invocation<'a>,
    label: &'a str,
    attachments: Attachments,
    primitive: wgpu::PrimitiveState,
}

/// Where the size of a draw comes from.
enum Counts {
    Lens(Len, Len),
    Command(Rows),
}

impl Builder {
    /// Starts a draw, in a render pass of its own.
    pub fn render(&mut self, shader: impl Into<Shader>) -> Render<'_> {
        let invocation = Invocation::new(shader.into(), Role::Render);
        Render {
            graph: self,
            invocation,
            label: "render",
            attachments: Attachments::default(),
            primitive: Default::default(),
        }
    }
}

impl<'a> Render<'a> {
    invocation_methods!('a);

    /// Adds the colour attachment for the next `@location`.
    pub fn target(mut self, target: impl Into<Target>) -> Self {
        self.attachments.colors.push(target.into());
        self
    }

    /// Sets the depth attachment.
    pub fn depth(mut self, depth: impl Into<Depth>) -> Self {
        self.attachments.depth = Some(depth.into());
        self
    }

    /// Sets the topology and culling. The default is a list of triangles, none culled.
    pub fn primitive(self, primitive: wgpu::PrimitiveState) -> Self {
        Self { primitive, ..self }
    }

    /// Draws `instances` of `vertices`. If either has a count, the draw is indirect and follows it.
    pub fn draw(self, vertices: impl Into<Len>, instances: impl Into<Len>) -> Result<Nodes> {
        self.add(None, Counts::Lens(vertices.into(), instances.into()))
    }

    /// Draws `instances` of the vertices that `indices` name. Either may have a count.
    pub fn draw_indexed(self, indices: Rows<u32>, instances: impl Into<Len>) -> Result<Nodes> {
        self.add(Some(indices), Counts::Lens(indices.len, instances.into()))
    }

    /// Draws what `command` holds when the node runs.
    pub fn draw_indirect(self, command: Param<Draw>) -> Result<Nodes> {
        self.add(None, Counts::Command(command.row().erase()))
    }

    /// Draws the part of `indices` that `command` holds when the node runs.
    pub fn draw_indexed_indirect(self, indices: Rows<u32>, command: Param<DrawIndexed>) -> Result<Nodes> {
        self.add(Some(indices), Counts::Command(command.row().erase()))
    }

    fn add(self, indices: Option<Rows<u32>>, counts: Counts) -> Result<Nodes> {
        let Self { graph, invocation, label, attachments, primitive } = self;
        let declare = |graph: &mut Builder| {
            let (interface, arguments) = invocation.resolve(graph)?;
            if let Some(port) = interface.ports.iter().find(|port| port.writes()) {
                return Err(graph.invalid(
                    &port.name,
                    "is writable, but a draw can only read its bindings; use a raw node",
                ));
            }
            let mut staging = graph.prepare(&interface, &arguments, 0.into(), false, None)?;
            let mut node = Node::new(graph.scope_label().clone(), NodeKind::Render);
            let state = attachments.declare(graph, &mut node, primitive)?;
            let counts = if indices.is_some_and(|indices| indices.capacity() == 0) {
                Counts::Lens(0.into(), 0.into())
            } else {
                counts
            };
            // Only the GPU knows the size of an indirect draw.
            let vertices = match counts {
                Counts::Lens(vertices, instances) => {
                    u64::from(vertices.capacity) * u64::from(instances.capacity)
                }
                Counts::Command(_) => indices.map_or(0, |indices| indices.capacity().into()),
            };
            let size = match counts {
                Counts::Lens(
                    Len { capacity: vertices, count: None },
                    Len { capacity: instances, count: None },
                ) => Size::Direct([vertices, instances]),
                counts => {
                    let command = counts.into_command(graph)?;
                    let command = graph.command_operand("command", command, Usage::Indirect, &staging)?;
                    node = node.with("command", command, Usage::Indirect);
                    Size::Indirect(command)
                }
            };
            let indices = indices.filter(|indices| indices.capacity() > 0);
            let indices = indices
                .map(|indices| graph.command_operand("indices", indices, Usage::Index, &staging))
                .transpose()?;
            if let Some(indices) = indices {
                node = node.with("indices", indices, Usage::Index);
            }
            let linked = Linker::new(graph, &mut staging, &mut node).link(
                &interface,
                &arguments,
                &Piece::whole(),
                Some(state),
            )?;
            node.cost = Some(graph.command_cost(&node, vertices));
            graph.push_node(node, Work::Draw(Box::new(DrawWork { linked, attachments, indices, size })))
        };
        Ok(graph.track(|graph| graph.scope(label, declare))?.1)
    }
}

impl Counts {
    fn into_command(self, graph: &mut Builder) -> Result<Rows> {
        match self {
            Self::Command(command) => graph.check_has_row(graph.known(command.id)?).map(|()| command),
            // Both kinds of draw start with these two words, and the rest are 0.
            Self::Lens(vertices, instances) => {
                let (vertices, instances, rest) =
                    (graph.count_of(vertices)?, graph.count_of(instances)?, graph.literal([0u32; 3]));
                graph.zip(&[vertices.row().erase(), instances.row().erase(), rest.row().erase()])
            }
        }
    }
}
