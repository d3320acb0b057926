//! A WGSL function applied to every row.

use std::{marker::PhantomData, sync::Arc};

use gpu_core_graph::Format;

use super::invocation_methods;
use crate::{
    Any, Builder, Error, Function, Len, Result, Row, Rows, Shader,
    operand::{Argument, Call, Invocation, Source},
    wgsl::{PortKind, Role, ValueType},
};

/// A WGSL function over rows, being bound. [`Builder::map`] starts one.
///
/// The function is called `map`. Each parameter is bound by name, to rows or to one value for all.
/// An unbound parameter called `row` gets the row number. The text may also hold types, constants
/// and helpers, and declare [tables, windows, params and functions](crate#kernels) to use.
///
/// A `bool` is stored as a `u32` 0 or 1, and any nonzero word loads as `true`.
///
/// ```
/// # use gpu_core_exec::{Context, Graph};
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<f32>::new(&gpu, "saxpy");
/// let x = graph.upload("x", &[1.0f32, 2.0, 3.0])?;
/// let a = graph.uniform("a", |a| *a);
/// let y = graph.map::<f32>("fn map(a: f32, x: f32, row: u32) -> f32 { return a * x + f32(row); }");
/// let y = y.bind("a", a).bind("x", x).lazy()?;
/// let y = graph.export(y)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&10.0)?;
/// assert_eq!(plan.read(y)?, [10.0, 21.0, 32.0]);
/// # Ok::<(), gpu_core_exec::Error>(())
/// ```
#[must_use = "a map does nothing until `lazy`, `store`, `store_in`, `before` or `function`"]
pub struct Map<'a, T> {
    graph: &'a mut Builder,
    invocation: Invocation<'a>,
    label: &'a str,
    over: Option<Len>,
    format: Option<Format>,
    result: PhantomData<T>,
}

impl Builder {
    /// Starts a map whose function returns `T`.
    pub fn map<T: Row>(&mut self, shader: impl Into<Shader>) -> Map<'_, T> {
        self.start_map(shader.into(), Some(T::format()))
    }

    /// Starts a map whose rows are whatever its function returns, with no padding.
    ///
    /// For several outputs, return a struct and store it in a [`Self::zip`] of them.
    pub fn map_any(&mut self, shader: impl Into<Shader>) -> Map<'_, Any> {
        self.start_map(shader.into(), None)
    }

    fn start_map<T>(&mut self, shader: Shader, format: Option<Format>) -> Map<'_, T> {
        let invocation = Invocation::new(shader, Role::Function);
        Map { graph: self, invocation, label: "map", over: None, format, result: PhantomData }
    }
}

/// A map with its bindings checked.
struct Resolved {
    call: Call,
    format: Format,
    over: Option<Len>,
}

impl<'a, T> Map<'a, T> {
    invocation_methods!('a);

    /// Calls the function of this name instead of `map`.
    pub fn entry(mut self, name: &str) -> Self {
        self.invocation.variant.entry = Some(name.into());
        self
    }

    /// Works on this many rows. By default it is the length that the bound rows share.
    pub fn over(self, len: impl Into<Len>) -> Self {
        Self { over: Some(len.into()), ..self }
    }

    /// Rows that are computed inside whichever kernel reads them, and take no memory.
    ///
    /// They mean their sources as they are now. The graph stores them if a source is overwritten
    /// before they are read, or if a reader would need too many bindings.
    pub fn lazy(self) -> Result<Rows<T>> {
        self.finish(None, |graph, resolved| {
            let rows = resolved.into_rows(graph, None)?;
            graph.watch(rows.id);
            Ok(rows.retype())
        })
    }

    /// Stores the results in a new transient.
    pub fn store(self) -> Result<Rows<T>> {
        self.finish(None, |graph, resolved| {
            let rows = resolved.into_rows(graph, None)?;
            let stored = graph.transient_like("rows", rows, rows.len)?;
            graph.copy_kernel(rows, stored).dispatch_in_scope()?;
            Ok(stored.retype())
        })
    }

    /// Stores the results in the first rows of `output`, and returns those. It may be one of the bound rows.
    pub fn store_in(self, output: Rows<T>) -> Result<Rows<T>> {
        self.finish(Some(output.format), |graph, resolved| {
            graph.known_rows(output)?;
            let rows = resolved.into_rows(graph, Some(output.len))?;
            graph.copy_kernel(rows, output.erase()).dispatch_in_scope()?;
            Ok(Rows::new(output.id, rows.len, output.format))
        })
    }

    /// An output transform: a row stored in the returned rows goes through the function and into `target`.
    ///
    /// The stored value fills the one parameter that is left unbound. What is bound is read when a row is stored.
    ///
    /// ```
    /// # use gpu_core_exec::{Context, Graph};
    /// # let gpu = Context::request_blocking()?;
    /// let mut graph = Graph::<()>::new(&gpu, "halves");
    /// let (numbers, halves) = (graph.row_numbers(3)?, graph.persistent::<f32>("halves", 3)?);
    /// let halving = graph.map("fn map(v: u32) -> f32 { return f32(v) / 2; }").before::<u32>(halves)?;
    /// graph.copy(numbers, halving)?;
    ///
    /// let mut plan = graph.compile()?;
    /// plan.submit(&())?;
    /// assert_eq!(plan.read(halves)?, [0.0, 0.5, 1.0]);
    /// # Ok::<(), gpu_core_exec::Error>(())
    /// ```
    pub fn before<U: Row>(self, target: Rows<T>) -> Result<Rows<U>> {
        self.finish(Some(target.format), |graph, Resolved { mut call, over, .. }| {
            graph.known_rows(target)?;
            graph.check_format("value", U::format())?;
            if !graph.is_writable(target.id) {
                return Err(graph.invalid("target", "is lazy or constant; give stored rows"));
            }
            let len = over.unwrap_or(target.len);
            graph.check_room(&"target".into(), target.len, len.capacity)?;
            number_rows(graph, &mut call, len)?;
            graph.work_len(&call.interface, &call.arguments, Some(len))?;
            match open_ports(&call).collect::<Vec<_>>()[..] {
                [(_, ty)] if ty.accepts(U::format()) => {}
                [(name, ty)] => {
                    return Err(graph.mistyped(
                        name,
                        ty.describe(),
                        format!("the stored rows, of {}", U::format()),
                    ));
                }
                _ => {
                    return Err(graph.invalid(
                        "map",
                        "must leave exactly one parameter unbound, for the value being stored",
                    ));
                }
            }
            call.target = Some(target.id);
            Ok(graph.push_rows(graph.scope_label().clone(), U::format(), len, Source::Call(Arc::new(call))))
        })
    }

    /// The function itself, for a kernel's `function` declaration. The kernel supplies the unbound parameters.
    ///
    /// What is bound is read when that kernel runs.
    pub fn function(self) -> Result<Function<T>> {
        self.finish(None, |graph, Resolved { call, format, over }| {
            let mut ports = call.interface.ports.iter().zip(&call.arguments);
            if let Some((port, _)) =
                ports.find(|(_, argument)| matches!(argument, Argument::Aligned(_) | Argument::Window(_)))
            {
                return Err(graph
                    .invalid(&port.name, "is bound to rows, but a function has no row; declare a `table`"));
            }
            if over.is_some() {
                return Err(graph.invalid("over", "is set, but a function has no rows"));
            }
            let id = graph
                .push_rows::<T>(graph.scope_label().clone(), format, 1.into(), Source::Call(Arc::new(call)))
                .id;
            Ok(Function { id, result: PhantomData })
        })
    }

    fn finish<R>(
        self,
        format: Option<Format>,
        then: impl FnOnce(&mut Builder, Resolved) -> Result<R>,
    ) -> Result<R> {
        self.graph.scope(self.label, |graph| {
            let (interface, arguments) = self.invocation.resolve(graph)?;
            let result = interface.result().cloned().unwrap_or_default();
            let format = format.or(self.format).unwrap_or(result.packed_format());
            graph.check_format("return", format)?;
            if !result.accepts(format) {
                return Err(graph.mistyped("return", result.describe(), format!("rows of {format}")));
            }
            graph.store_unwieldy(&arguments)?;
            graph.store_deep(&arguments)?;
            then(
                graph,
                Resolved { call: Call { interface, arguments, target: None }, format, over: self.over },
            )
        })
    }
}

impl Resolved {
    fn into_rows(self, graph: &mut Builder, fallback: Option<Len>) -> Result<Rows> {
        let mut call = self.call;
        if let Some((name, _)) = open_ports(&call).find(|(name, _)| *name != "row") {
            return Err(Error::MissingBinding { node: graph.scope_label().clone(), name: name.into() });
        }
        let len = graph.work_len(&call.interface, &call.arguments, self.over)?.or(fallback);
        let len = len.ok_or_else(|| graph.invalid("over", "is missing, and no bound rows give a length"))?;
        number_rows(graph, &mut call, len)?;
        let len = graph.snapshot(len);
        Ok(graph.push_rows(graph.scope_label().clone(), self.format, len, Source::Call(Arc::new(call))))
    }
}

fn open_ports(call: &Call) -> impl Iterator<Item = (&str, &ValueType)> {
    let ports = call.interface.ports.iter().zip(&call.arguments);
    ports.filter(|(_, argument)| matches!(argument, Argument::Open)).map(|(port, _)| (&*port.name, &port.ty))
}

/// Fills an unbound parameter called `row`.
fn number_rows(graph: &mut Builder, call: &mut Call, len: Len) -> Result<()> {
    for (port, argument) in call.interface.ports.iter().zip(&mut call.arguments) {
        if &*port.name == "row" && port.kind == PortKind::Argument && matches!(argument, Argument::Open) {
            if !port.ty.accepts(Format::U32) {
                return Err(graph.mistyped("row", port.ty.describe(), "the row number, a `u32`".into()));
            }
            *argument = Argument::Aligned(graph.row_numbers(len.capacity)?.erase());
        }
    }
    Ok(())
}
