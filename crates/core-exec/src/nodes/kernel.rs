//! Compute shaders as nodes.

use std::ops::Range;

use gpu_core_graph::{Cost, Format, Node, NodeId, NodeKind, Usage};
use smallvec::{SmallVec, smallvec};

use super::{Dispatch, Grid, Size, Work, invocation_methods};
use crate::{
    Builder, Len, Nodes, Param, Result, Rows, Shader,
    handles::OperandId,
    link::{Linker, Piece, Staging},
    operand::{Argument, Invocation},
    wgsl::{Interface, PortKind, Role},
};

/// A compute shader being bound. [`Builder::kernel`] starts one, and [`Self::dispatch`] adds it.
#[must_use = "a kernel does nothing until `dispatch`"]
pub struct Kernel<'a> {
    graph: &'a mut Builder,
    invocation: Invocation<'a>,
    label: &'a str,
    settings: Settings<'a>,
}

#[derive(Default)]
struct Settings<'a> {
    launch: Launch,
    max_groups: Option<u32>,
    in_place: bool,
    may_read_undefined: bool,
    /// Its name and variant.
    operation: Option<(&'a str, &'a str)>,
    estimate: Option<Revision<'a>>,
}

type Revision<'a> = Box<dyn FnOnce(&mut Cost) + 'a>;

#[derive(Default)]
enum Launch {
    #[default]
    Inferred,
    Over(Len),
    Grid(Grid),
    Workgroups([u32; 3]),
    Indirect(Param<Dispatch>),
}

impl Builder {
    /// Starts a compute shader. What it reads and writes comes from its [WGSL](crate#kernels).
    pub fn kernel<'a>(&'a mut self, label: &'a str, shader: impl Into<Shader>) -> Kernel<'a> {
        let invocation = Invocation::new(shader.into(), Role::Compute);
        Kernel { graph: self, invocation, label, settings: Settings::default() }
    }

    /// Stores each row of `from` in the same row of `to`, and returns those rows of `to`.
    pub fn copy<T>(&mut self, from: Rows<T>, to: Rows<T>) -> Result<Rows<T>> {
        self.copy_kernel(from.erase(), to.erase()).dispatch()?;
        Ok(Rows::new(to.id, self.snapshot(from.len), to.format))
    }

    /// Stores `value` in every row of `rows`.
    pub fn fill<T: crate::Row>(&mut self, rows: Rows<T>, value: T) -> Result<Rows<T>> {
        let value = self.literal(value);
        let words = rows.format.words();
        self.kernel("fill", Shader::bundled("core/copy.wgsl"))
            .define("WORDS", words)
            .bind("source", value)
            .bind("output", rows)
            .dispatch()?;
        Ok(rows)
    }

    pub(crate) fn copy_kernel(&mut self, from: Rows, to: Rows) -> Kernel<'_> {
        let kernel =
            self.kernel("copy", Shader::bundled("core/copy.wgsl")).define("WORDS", from.format.words());
        kernel.bind("source", from).bind("output", to).in_place()
    }
}

impl<'a> Kernel<'a> {
    invocation_methods!('a);

    /// Chooses among several `@compute` functions.
    pub fn entry(mut self, name: &str) -> Self {
        self.invocation.variant.entry = Some(name.into());
        self
    }

    /// Works on this many rows. By default it is the length that the `rows` inputs share.
    pub fn over(mut self, len: impl Into<Len>) -> Self {
        self.settings.launch = Launch::Over(len.into());
        self
    }

    /// Works on the pieces and workgroups of `grid`.
    pub fn grid(mut self, grid: &Grid) -> Self {
        self.settings.launch = Launch::Grid(grid.clone());
        self
    }

    /// Starts at most this many workgroups for a piece, so that each takes several tiles.
    pub fn max_groups(mut self, max_groups: u32) -> Self {
        self.settings.max_groups = Some(max_groups);
        self
    }

    /// Starts exactly these workgroups, for a shader that declares no `tile`.
    pub fn workgroups(mut self, x: u32, y: u32, z: u32) -> Self {
        self.settings.launch = Launch::Workgroups([x, y, z]);
        self
    }

    /// Starts the workgroups that `command` holds when the node runs, for a shader that declares no `tile`.
    ///
    /// wgpu starts none if a figure is past the device's limit. A `tile` and a counted length have no
    /// such limit, and cost about 5 µs less.
    pub fn indirect(mut self, command: Param<Dispatch>) -> Self {
        self.settings.launch = Launch::Indirect(command);
        self
    }

    /// Promises that the kernel loads a row only before it stores that row, so an output may be an input.
    pub fn in_place(mut self) -> Self {
        self.settings.in_place = true;
        self
    }

    /// Names it as one variant of an operation, which an [`Autotuner`](crate::Autotuner) then learns the time of.
    pub fn operation(mut self, name: &'a str, variant: &'a str) -> Self {
        self.settings.operation = Some((name, variant));
        self
    }

    /// Corrects its work estimate, which `change` gets for all pieces together.
    ///
    /// By default the invocations are the capacity of its rows, and it touches each bound byte once.
    pub fn estimate(mut self, change: impl FnOnce(&mut Cost) + 'a) -> Self {
        self.settings.estimate = Some(Box::new(change));
        self
    }

    pub(crate) fn may_read_undefined(mut self, may_read_undefined: bool) -> Self {
        self.settings.may_read_undefined = may_read_undefined;
        self
    }

    /// Checks the bindings and adds the kernel to the graph.
    pub fn dispatch(self) -> Result<Nodes> {
        let Self { graph, invocation, label, settings } = self;
        let added = graph.track(|graph| {
            graph.scope(label, |graph| Kernel { graph, invocation, label, settings }.dispatch_in_scope())
        });
        added.map(|((), nodes)| nodes)
    }

    /// Adds the kernel under the label of the present scope.
    pub(crate) fn dispatch_in_scope(self) -> Result<()> {
        let (graph, settings) = (self.graph, self.settings);
        if let Some((name, variant)) = settings.operation {
            graph.enter_operation(name, Some(variant), None);
        }
        let (interface, arguments) = self.invocation.resolve(graph)?;
        let over = match &settings.launch {
            Launch::Over(len) | Launch::Grid(Grid { len, .. }) => Some(*len),
            _ => None,
        };
        let len = graph.work_len(&interface, &arguments, over)?;
        let given = if let Launch::Grid(grid) = &settings.launch { Some(grid) } else { None };
        let mut staging =
            graph.prepare(&interface, &arguments, len.unwrap_or(0.into()), settings.in_place, given)?;
        let add = |graph: &mut Builder, staging: &mut Staging, suffix: Option<usize>, piece: &Piece, size| {
            let scope = graph.scope_label();
            let label = suffix.map_or(scope.clone(), |piece| format!("{scope}[{piece}]").into());
            let mut node = Node {
                may_read_undefined: settings.may_read_undefined,
                ..Node::new(label, NodeKind::Compute)
            };
            let linked = Linker::new(graph, staging, &mut node).link(&interface, &arguments, piece, None)?;
            if let Size::Indirect(command) = size {
                node = node.with("command", command, Usage::Indirect);
            }
            node.cost = Some(graph.dispatch_cost(&node, &interface, piece, size));
            graph.push_node(node, Work::Dispatch(linked, size))
        };
        let finish = |graph: &mut Builder, staging: Staging, pieces: &[NodeId]| {
            settings.estimate.map_or(Ok(()), |change| graph.revise_costs(pieces, change))?;
            staging.finish(graph)
        };

        let grid = match (settings.launch, interface.tile_rows(), len) {
            (Launch::Grid(grid), Some(tile_rows), _) if grid.tile_rows == tile_rows => grid,
            (Launch::Grid(grid), Some(tile_rows), _) => {
                return Err(graph.invalid(
                    "grid",
                    format!("has tiles of {} rows, but the shader's have {tile_rows}", grid.tile_rows),
                ));
            }
            (Launch::Inferred | Launch::Over(_), Some(tile_rows), Some(len)) => {
                graph.cut(len, tile_rows, settings.max_groups.unwrap_or(u32::MAX), u32::MAX, &arguments)
            }
            (Launch::Workgroups(groups), None, None) => {
                let (needed, limit) = (
                    groups.into_iter().max().unwrap_or(0),
                    graph.capabilities().limits.max_compute_workgroups_per_dimension,
                );
                let advice = "include `lib/each_row.wgsl` or declare a `tile`, which have no such limit";
                graph.check_limit(
                    "workgroups",
                    needed.into(),
                    limit.into(),
                    "workgroups along one axis",
                    advice,
                )?;
                let node = add(graph, &mut staging, None, &Piece::whole(), Size::Direct(groups))?;
                return finish(graph, staging, &[node]);
            }
            (Launch::Indirect(command), None, None) => {
                graph.check_has_row(graph.known(command.id)?)?;
                let command = graph.command_operand("command", command.row(), Usage::Indirect, &staging)?;
                let node = add(graph, &mut staging, None, &Piece::whole(), Size::Indirect(command))?;
                return finish(graph, staging, &[node]);
            }
            (Launch::Inferred, None, None) => {
                return Err(graph.invalid("workgroups", "is missing; say how many to start"));
            }
            (Launch::Inferred, Some(_), None) => {
                return Err(graph.invalid("over", "is missing, and no `rows` binding gives a length"));
            }
            (_, Some(_), _) => {
                return Err(
                    graph.invalid("workgroups", "cannot be set for a shader with a `tile`; use `over`")
                );
            }
            (_, None, _) => {
                return Err(graph.invalid(
                    "tile",
                    "is not declared, but work on rows needs one; include `lib/each_row.wgsl`",
                ));
            }
        };

        let sweeps = graph.list_sweeps(&interface, &arguments);
        let mut carries: SmallVec<[_; 2]> = SmallVec::new();
        let mut nodes: SmallVec<[_; 2]> = SmallVec::new();
        for (index, (rows, groups)) in grid.pieces.iter().enumerate() {
            graph.pass_carries(&interface, &mut carries, index + 1 < grid.pieces.len())?;
            for (sweep, list_rows) in sweeps.iter().enumerate() {
                let run = index * sweeps.len() + sweep;
                let suffix = (grid.pieces.len() * sweeps.len() > 1).then_some(run);
                let piece = Piece {
                    rows: rows.clone(),
                    total: grid.len,
                    groups: groups.clone(),
                    numbers: [index as u32, run as u32],
                    list_rows: list_rows.clone(),
                    carries: &carries,
                };
                nodes.push(add(
                    graph,
                    &mut staging,
                    suffix,
                    &piece,
                    Size::Direct([groups.end - groups.start, 1, 1]),
                )?);
            }
        }
        finish(graph, staging, &nodes)
    }
}

type Carries = SmallVec<[(Option<OperandId>, Option<OperandId>); 2]>;

impl Builder {
    /// Moves on to the next piece: it reads what the last one left, and leaves new values if `has_next`.
    fn pass_carries(&mut self, interface: &Interface, carries: &mut Carries, has_next: bool) -> Result<()> {
        for (position, port) in interface.ports.iter().filter(|port| port.kind == PortKind::Carry).enumerate()
        {
            let format = Format::opaque(4 * port.ty.packed_words());
            let to =
                has_next.then(|| self.transient_of(&port.name, format, 1)).transpose()?.map(|rows| rows.id);
            match carries.get_mut(position) {
                Some(carry) => *carry = (carry.1, to),
                None => carries.push((None, to)),
            }
        }
        Ok(())
    }

    /// The positions of a kernel's lists, in runs that one binding can hold. Each piece runs once for each.
    ///
    /// A list of many small chunks is written to scratch, so that the runs do not multiply the pieces.
    fn list_sweeps(&self, interface: &Interface, arguments: &[Argument]) -> SmallVec<[Range<u32>; 1]> {
        let lists = interface.ports.iter().zip(arguments).filter_map(|(port, argument)| match argument {
            Argument::Whole(rows) if port.kind == PortKind::List => Some(*rows),
            _ => None,
        });
        let Some(capacity) = lists.clone().map(Rows::capacity).max().filter(|&capacity| capacity > 0) else {
            return smallvec![0..u32::MAX];
        };
        let widest = lists
            .clone()
            .flat_map(|rows| self.footprints_of(rows, true))
            .map(|stored| stored.view.format.size_bytes)
            .max();
        let packable =
            (self.capabilities().max_binding_bytes() / u64::from(widest.unwrap_or(4))).max(1) as u32;
        let (mut sweeps, mut start) = (SmallVec::new(), 0u32);
        while start < capacity {
            let unfinished = lists.clone().filter(|rows| start < rows.capacity());
            let reach = unfinished.map(|rows| self.reach(rows.id, start)).min().unwrap_or(u32::MAX);
            let is_long = reach >= capacity || reach - start >= packable.min(capacity) / 4;
            let end = if is_long { reach } else { start.saturating_add(packable) }.clamp(start + 1, capacity);
            sweeps.push(start..if end < capacity { end } else { u32::MAX });
            start = end;
        }
        sweeps
    }
}
