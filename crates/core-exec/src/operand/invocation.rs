//! Matching what the caller binds by name to what a shader declares.

use std::{ops::Range, sync::Arc};

use gpu_core_graph::Label;

use super::{Binding, Source, Window, binding::Bound};
use crate::{
    Builder, Error, Len, Result, Rows, Shader, Texture,
    handles::OperandId,
    wgsl::{Interface, Plain, Port, PortKind, Role, Variant},
};

/// What a port was given, checked against its declaration.
#[derive(Clone, Debug)]
pub(crate) enum Argument {
    /// The port is not reached, is not bindable, or was given `None`.
    Nothing,
    /// A function's parameter that its caller supplies.
    Open,
    /// Each row of the work touches the row of the same number.
    Aligned(Rows),
    /// Every row of the work reads row 0.
    Param(OperandId),
    /// Any row of the work may touch any row.
    Whole(Rows),
    Window(Window),
    Function(OperandId),
    Texture(Texture),
    Sampler(wgpu::Sampler),
}

impl Argument {
    /// The operand, and its rows that `work` may touch.
    pub fn touched(&self, work: &Range<u32>) -> Option<(OperandId, Range<u32>)> {
        match self {
            Self::Aligned(rows) => Some((rows.id, work.clone())),
            Self::Param(id) | Self::Function(id) => Some((*id, 0..1)),
            Self::Whole(rows) => Some((rows.id, 0..rows.capacity())),
            Self::Window(window) => Some((window.rows.id, window.around(work))),
            Self::Nothing | Self::Open | Self::Texture(_) | Self::Sampler(_) => None,
        }
    }

    /// The count that `len_NAME()` reads.
    pub fn count(&self) -> Option<OperandId> {
        match self {
            Self::Whole(rows) | Self::Window(Window { rows, .. }) => rows.len.count,
            _ => None,
        }
    }

    pub fn operands(&self) -> impl Iterator<Item = OperandId> {
        self.touched(&(0..0)).map(|(id, _)| id).into_iter().chain(self.count())
    }
}

/// A shader and the bindings that its caller has named so far.
pub(crate) struct Invocation<'a> {
    pub variant: Variant,
    bindings: Vec<(&'a str, Binding)>,
}

impl<'a> Invocation<'a> {
    pub fn new(shader: Shader, role: Role) -> Self {
        Self { variant: Variant::new(shader, role), bindings: Vec::new() }
    }

    pub fn bind(&mut self, name: &'a str, binding: Binding) {
        self.bindings.push((name, binding));
    }

    /// The shader's interface, and an argument for each port. A function's unbound parameters are left open.
    pub fn resolve(self, graph: &mut Builder) -> Result<(Arc<Interface>, Vec<Argument>)> {
        let node = graph.scope_label().clone();
        let interface = graph.context.interface(&node, self.variant)?;
        let bindable = || interface.ports.iter().filter(|port| port.is_bindable());
        for (position, (name, _)) in self.bindings.iter().enumerate() {
            if !bindable().any(|port| &*port.name == *name) {
                let declared = bindable().map(|port| port.name.clone()).collect();
                return Err(Error::UnknownBinding { node, name: (*name).into(), declared });
            }
            if self.bindings[..position].iter().any(|(earlier, _)| earlier == name) {
                return Err(graph.invalid(name, "is bound twice"));
            }
        }
        let arguments = interface.ports.iter().map(|port| {
            match self.bindings.iter().find(|(name, _)| *name == &*port.name) {
                Some((_, Binding(bound))) => {
                    let argument = graph.check_binding(port, bound)?;
                    Ok(if port.used.is_empty() { Argument::Nothing } else { argument })
                }
                None if port.kind == PortKind::Argument => Ok(Argument::Open),
                None if port.used.is_empty() || !port.is_bindable() => Ok(Argument::Nothing),
                None => Err(Error::MissingBinding { node: node.clone(), name: port.name.clone() }),
            }
        });
        let arguments = arguments.collect::<Result<_>>()?;
        Ok((interface, arguments))
    }
}

impl Builder {
    fn check_binding(&mut self, port: &Port, bound: &Bound) -> Result<Argument> {
        use PortKind as Kind;
        let plain = if let Kind::Plain { resource, .. } = &port.kind { Some(resource) } else { None };
        let is_storage = matches!(plain, Some(Plain::Storage { .. }));
        let takes_param =
            matches!(port.kind, Kind::Rows | Kind::Argument | Kind::Param) || plain == Some(&Plain::Uniform);
        let argument = match (bound, &port.kind) {
            (Bound::Literal(format, words), _) => {
                let literal = self.push_rows::<u32>(
                    port.name.clone(),
                    *format,
                    1.into(),
                    Source::Literal(words.clone()),
                );
                return self.check_binding(port, &Bound::Param(literal.id));
            }
            (Bound::Nothing, _) if plain.is_none() => Argument::Nothing,
            (Bound::Rows(rows), Kind::Rows | Kind::Argument) => Argument::Aligned(*rows),
            (Bound::Rows(rows), Kind::Table | Kind::Atomics | Kind::List | Kind::Window) => {
                Argument::Whole(*rows)
            }
            (Bound::Rows(rows), _) if is_storage => Argument::Whole(*rows),
            (Bound::Param(id), _) if takes_param && !port.writes() => Argument::Param(*id),
            (Bound::Param(id), _) if is_storage => {
                Argument::Whole(Rows::new(*id, 1.into(), self.known(*id)?.format))
            }
            (Bound::Window(window), Kind::Window) if !window.has_ratio() => {
                return Err(self.invalid(&port.name, "has a ratio with a 0 in it"));
            }
            (Bound::Window(window), Kind::Window) => Argument::Window(*window),
            (Bound::Function(id), Kind::Function) => Argument::Function(*id),
            (Bound::Texture(texture), _) if matches!(plain, Some(Plain::Texture { .. })) => {
                Argument::Texture(*texture)
            }
            (Bound::Sampler(sampler), _) if matches!(plain, Some(Plain::Sampler { .. })) => {
                Argument::Sampler(sampler.clone())
            }
            _ => return Err(self.mistyped(&port.name, port.describe_kind().into(), bound.describe().into())),
        };
        match &argument {
            Argument::Aligned(rows) | Argument::Whole(rows) | Argument::Window(Window { rows, .. }) => {
                self.known_rows(*rows)?;
                self.check_access(port, rows.id)?;
            }
            Argument::Param(id) => {
                self.check_has_row(self.known(*id)?)?;
                self.check_access(port, *id)?;
            }
            Argument::Function(id) => self.check_function(port, *id)?,
            _ => {}
        }
        Ok(argument)
    }

    fn check_access(&self, port: &Port, id: OperandId) -> Result<()> {
        let operand = self.operand(id);
        self.check_format(&port.name, operand.format)?;
        // Any rows can fill a storage variable that is not an array.
        let is_untyped =
            matches!(port.kind, PortKind::Plain { resource: Plain::Storage { stride_bytes: None, .. }, .. });
        if !is_untyped && !port.ty.accepts(operand.format) {
            return Err(self.mistyped(
                &port.name,
                port.ty.describe(),
                format!("`{}`, of {}", operand.label, operand.format),
            ));
        }
        let reason = if port.writes() && !self.is_writable(id) {
            "is written, but is bound to lazy or constant rows; bind stored ones"
        } else if (port.reads() || matches!(port.kind, PortKind::Plain { .. })) && !self.is_readable(id) {
            "is read, but is bound to an output transform; bind its target"
        } else if port.kind == PortKind::Atomics && self.chunks(id).is_none() {
            "is atomic, and needs stored rows"
        } else {
            return Ok(());
        };
        Err(self.invalid(&port.name, reason))
    }

    fn check_function(&self, port: &Port, id: OperandId) -> Result<()> {
        let Source::Call(call) = &self.known(id)?.source else {
            return Err(Error::foreign(self.scope_label()));
        };
        let ports = call.interface.ports.iter().zip(&call.arguments);
        let open = ports.filter(|(_, argument)| matches!(argument, Argument::Open)).map(|(port, _)| &port.ty);
        let given: Vec<_> = open.chain(call.interface.result()).collect();
        let wanted: Vec<_> = port.arguments.iter().chain([&port.ty]).collect();
        if given.len() == wanted.len()
            && given.iter().zip(&wanted).all(|(given, ty)| given.accepts(ty.packed_format()))
        {
            return Ok(());
        }
        let [wanted, given] = [wanted, given].map(|types| {
            let mut names: Vec<_> = types.iter().map(|ty| ty.describe()).collect();
            let result = names.pop().unwrap_or_default();
            format!("a function from ({}) to {result}", names.join(", "))
        });
        Err(self.mistyped(&port.name, wanted, given))
    }

    pub(crate) fn mistyped(&self, name: &str, expected: String, found: String) -> Error {
        Error::BindingType { node: self.scope_label().clone(), name: name.into(), expected, found }
    }

    /// The length of the work: `over`, or else what the row-aligned inputs agree on, or else the outputs'.
    pub(crate) fn work_len(
        &self,
        interface: &Interface,
        arguments: &[Argument],
        over: Option<Len>,
    ) -> Result<Option<Len>> {
        let aligned = interface.ports.iter().zip(arguments).filter_map(|(port, argument)| match argument {
            Argument::Aligned(rows) => Some((port, rows.len)),
            _ => None,
        });
        let len = match over {
            Some(over) => self.check_len("over", over).map(|()| Some(over))?,
            None => {
                let has_inputs = aligned.clone().any(|(port, _)| port.reads());
                let deciding = aligned.clone().filter(|(port, _)| port.reads() == has_inputs);
                self.common_len(deciding.map(|(port, len)| (&*port.name, len)))?
            }
        };
        for (port, own) in aligned {
            self.check_room(&port.name, own, len.map_or(0, Len::capacity))?;
        }
        Ok(len)
    }

    pub(crate) fn check_room(&self, operand: &Label, own: Len, needed: u32) -> Result<()> {
        if own.capacity >= needed {
            return Ok(());
        }
        let node = self.scope_label().clone();
        Err(Error::LengthMismatch { node, operand: operand.clone(), expected: needed, found: own.capacity })
    }
}
