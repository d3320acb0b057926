//! From a shader's arguments to the terms that stand for them in one piece of the work.

use std::{ops::Range, sync::Arc};

use gpu_core_graph::{Label, Node, View};
use smallvec::SmallVec;
use wgpu::ShaderStages;

use super::{
    Block, Linked, Slot, Staging,
    access::Access,
    linkage::{
        Interned, Length, Link, Linkage, Module, PieceWords, Place, RenderState, Term, TermId, TermKind, Word,
    },
    memory::Memory,
};
use crate::{
    Builder, Len, Result,
    handles::OperandId,
    operand::{Argument, Call, Source},
    wgsl::{Accessor, Interface, Port, PortKind},
};

/// The part of a kernel's work that one dispatch does.
#[derive(Clone)]
pub(crate) struct Piece<'a> {
    pub rows: Range<u32>,
    pub total: Len,
    pub groups: Range<u32>,
    /// The pieces before it, and the dispatches before this one.
    pub numbers: [u32; 2],
    /// The positions of its lists that this dispatch stores. The last part ends at `u32::MAX`.
    pub list_rows: Range<u32>,
    /// For each carry, what the piece before left, and where this one leaves its own.
    pub carries: &'a [(Option<OperandId>, Option<OperandId>)],
}

impl Piece<'_> {
    /// For a shader that is not cut into pieces.
    pub fn whole() -> Self {
        Self {
            rows: 0..0,
            total: 0.into(),
            groups: 0..0,
            numbers: [0; 2],
            list_rows: 0..u32::MAX,
            carries: &[],
        }
    }
}

/// Rows of an operand, how they are touched, and the term made for that.
type Lowered = (OperandId, Range<u32>, Access, TermId);

/// Links one dispatch or draw, and adds what it touches to its node.
pub(crate) struct Linker<'a> {
    pub(super) graph: &'a mut Builder,
    pub(super) staging: &'a mut Staging,
    pub(super) node: &'a mut Node,
    pub(super) stages: ShaderStages,
    pub(super) terms: Vec<Term>,
    pub(super) block: Block,
    pub(super) memories: SmallVec<[Memory; 4]>,
    pub(super) layout: Vec<(u32, wgpu::BindGroupLayoutEntry)>,
    pub(super) slots: SmallVec<[Slot; 4]>,
    lowered: SmallVec<[Lowered; 8]>,
}

impl<'a> Linker<'a> {
    pub fn new(graph: &'a mut Builder, staging: &'a mut Staging, node: &'a mut Node) -> Self {
        Self {
            graph,
            staging,
            node,
            stages: ShaderStages::COMPUTE,
            terms: Vec::new(),
            block: Block::default(),
            memories: SmallVec::new(),
            layout: Vec::new(),
            slots: SmallVec::new(),
            lowered: SmallVec::new(),
        }
    }

    pub fn link(
        mut self,
        interface: &Arc<Interface>,
        arguments: &[Argument],
        piece: &Piece,
        render: Option<RenderState>,
    ) -> Result<Linked> {
        if render.is_some() {
            self.stages = ShaderStages::VERTEX_FRAGMENT;
        }
        let mut carries = piece.carries.iter();
        let mut links = Vec::with_capacity(arguments.len());
        let mut next_binding = 0;
        for (port, argument) in interface.ports.iter().zip(arguments) {
            links.push(match &port.kind {
                PortKind::Plain { group, binding, resource } => {
                    next_binding = next_binding.max(if *group == 0 { binding.saturating_add(1) } else { 0 });
                    self.bind_plain(port, (*group, *binding), resource, argument)?;
                    Link::Nothing
                }
                PortKind::Tile(_) => self.piece(piece)?,
                PortKind::Carry => {
                    let (from, to) = carries.next().copied().unwrap_or_default();
                    let mut lower = |id: Option<_>, access| {
                        id.map(|id| self.lower(&port.name, id, 0..1, access)).transpose()
                    };
                    Link::Carry { from: lower(from, Access::UNIFORM)?, to: lower(to, Access::WRITE)? }
                }
                PortKind::Window
                    if matches!(argument, Argument::Window(_)) && interface.tile_rows().is_none() =>
                {
                    let reason =
                        "is a window, but the shader has no `tile` for it to follow; declare a `table`";
                    return Err(self.graph.invalid(&port.name, reason));
                }
                _ => self.port(
                    port,
                    argument,
                    &piece.rows,
                    &piece.list_rows,
                    Access::of(port, piece.rows.start),
                )?,
            });
        }
        self.match_samplers();
        let buffers = self.bind_memories(&mut next_binding)?;

        let constant_words = self.block.words.len() as u32;
        let mut immediates = Some(std::mem::take(&mut self.block)).filter(|block| !block.words.is_empty());
        let mut constants_binding = None;
        // Immediates spare each encoding a copy. But on an H200 they made each dispatch of a chain
        // 0.3 µs slower, and slower to encode, so blocks that never change go in a buffer.
        let most = self.graph.capabilities().immediate_words();
        if let Some(block) = immediates.take_if(|block| block.patches.is_empty() || block.words.len() > most)
        {
            self.push_slot((0, next_binding), super::plain::UNIFORM, Slot::Uniform(block));
            constants_binding = Some(next_binding);
        }
        let main = Module { interface: Interned(interface.clone()), links };
        let (terms, layout, render) = (self.terms, self.layout, render.map(Box::new));
        let guards_calls = cfg!(target_arch = "wasm32") && self.graph.capabilities().is_software;
        let linkage =
            Linkage { main, terms, buffers, constant_words, constants_binding, layout, render, guards_calls };
        Ok(Linked { program: self.graph.context.program(linkage), slots: self.slots, immediates })
    }

    pub(super) fn push_slot(&mut self, (group, binding): (u32, u32), ty: wgpu::BindingType, slot: Slot) {
        self.layout
            .push((group, wgpu::BindGroupLayoutEntry { binding, visibility: self.stages, ty, count: None }));
        self.slots.push(slot);
    }

    pub(super) fn word(&mut self, value: u32) -> Word {
        self.block.words.push(value);
        self.block.words.len() as Word - 1
    }

    fn piece(&mut self, piece: &Piece) -> Result<Link> {
        let [number, run] = piece.numbers;
        let words = self.word(piece.rows.start);
        self.block.words.extend([
            piece.rows.end,
            piece.groups.start,
            piece.groups.end - piece.groups.start,
            number << 1 | u32::from(piece.rows.end == piece.total.capacity),
        ]);
        let part = (piece.list_rows != (0..u32::MAX)).then(|| {
            let start = self.word(piece.list_rows.start);
            self.block.words.extend([piece.list_rows.end, run]);
            start
        });
        Ok(Link::Piece(PieceWords { piece: words, part, total: self.length(&"count".into(), piece.total)? }))
    }

    fn length(&mut self, name: &Label, len: Len) -> Result<Length> {
        self.graph.limit_count(len)?;
        let count = len.count.map(|count| self.lower(name, count, 0..1, Access::UNIFORM)).transpose()?;
        Ok(Length { capacity: self.word(len.capacity), count })
    }

    fn port(
        &mut self,
        port: &Port,
        argument: &Argument,
        work: &Range<u32>,
        list: &Range<u32>,
        access: Access,
    ) -> Result<Link> {
        let Some((id, mut rows)) = argument.touched(work) else { return Ok(Link::Nothing) };
        let len = match argument {
            Argument::Whole(rows) => rows.len,
            Argument::Window(window) => window.rows.len,
            Argument::Param(_) => return self.first(&port.name, id).map(Link::Direct),
            Argument::Function(_) => {
                let Source::Call(call) = self.graph.operand(id).source.clone() else {
                    return Ok(Link::Nothing);
                };
                let open: Vec<_> = port.arguments.iter().map(|ty| ty.packed_words()).collect();
                let kind = self.call(&port.name, &call, &rows, &open, port.ty.packed_words(), access)?;
                return Ok(Link::Direct(self.term(
                    port.ty.packed_words(),
                    Access { reads: false, ..access },
                    kind,
                )));
            }
            _ => return self.lower(&port.name, id, rows, access).map(Link::Direct),
        };
        if port.kind == PortKind::List {
            rows = list.start.min(rows.end)..list.end.min(rows.end);
        }
        let is_touched = (access.reads || access.writes.is_some()) && !rows.is_empty();
        let is_part = matches!(argument, Argument::Window(_)) || rows != (0..len.capacity);
        Ok(Link::Bounded {
            term: is_touched.then(|| self.lower(&port.name, id, rows.clone(), access)).transpose()?,
            first: is_part.then(|| self.word(rows.start)),
            rows: self.word(rows.end - rows.start),
            len: port.uses(Accessor::Len).then(|| self.length(&port.name, len)).transpose()?,
        })
    }

    fn term(&mut self, words: u32, access: Access, kind: TermKind) -> TermId {
        self.terms.push(Term {
            words,
            reads: access.reads,
            writes: access.writes.is_some(),
            reads_quads: access.reads_quads,
            writes_quads: access.writes_quads(),
            kind,
        });
        self.terms.len() - 1
    }

    fn first(&mut self, name: &Label, id: OperandId) -> Result<TermId> {
        let of = self.lower(name, id, 0..1, Access::UNIFORM)?;
        Ok(match self.terms[of].kind {
            TermKind::Constant(_) | TermKind::First(_) => of,
            _ => self.term(self.terms[of].words, Access::READ, TermKind::First(of)),
        })
    }

    /// A term that is right for `rows` of `id`, by the operand's own row numbers.
    fn lower(&mut self, name: &Label, id: OperandId, rows: Range<u32>, access: Access) -> Result<TermId> {
        if let Some(found) =
            self.lowered.iter().find(|found| (found.0, &found.1, found.2) == (id, &rows, access))
        {
            return Ok(found.3);
        }
        let operand = self.graph.operand(id);
        let words = operand.format.words();
        let first_word = self.block.words.len() as Word;
        let kind = match &operand.source {
            _ if rows.is_empty() => TermKind::Nothing,
            Source::Stored(_) => {
                let view = self.bindable_view(name, id, &rows, access)?;
                let (term, base) = (self.terms.len(), self.word(0));
                self.memories.push(Memory {
                    term,
                    name: name.clone(),
                    operand: id,
                    view,
                    first_row: rows.start,
                    access,
                });
                // `bind_memories` fills in the rest.
                TermKind::Memory(Place { base, ..Place::default() })
            }
            Source::Literal(values) => {
                self.block.words.extend_from_slice(values);
                TermKind::Constant(first_word)
            }
            Source::Uniform(from) => {
                self.block.words.extend((0..words).map(|_| 0));
                self.block.patches.extend((0..words).map(|word| (first_word + word, from + word)));
                TermKind::Constant(first_word)
            }
            Source::RowNumber => TermKind::RowNumber,
            &Source::Repeat(of) => return self.first(name, of),
            &Source::Part { of, first_row, first_word } => TermKind::Part {
                of: self.lower(
                    name,
                    of,
                    rows.start + first_row..rows.end + first_row,
                    access.shifted(first_row),
                )?,
                first_row: (first_row > 0).then(|| self.word(first_row)),
                first_word,
            },
            Source::Zip(columns) => {
                let columns = columns.clone();
                TermKind::Zip(
                    columns
                        .iter()
                        .map(|&column| self.lower(name, column, rows.clone(), access))
                        .collect::<Result<_>>()?,
                )
            }
            Source::Call(call) => {
                let result_words =
                    call.target.map_or(words, |target| self.graph.operand(target).format.words());
                self.call(name, &call.clone(), &rows, &[words], result_words, access)?
            }
        };
        let term = self.term(words, access, kind);
        self.lowered.push((id, rows, access, term));
        Ok(term)
    }

    /// `open` has the sizes of the values that fill the open arguments.
    fn call(
        &mut self,
        name: &Label,
        call: &Call,
        rows: &Range<u32>,
        open: &[u32],
        result_words: u32,
        access: Access,
    ) -> Result<TermKind> {
        let mut open = open.iter();
        let links = call.interface.ports.iter().zip(&call.arguments).map(|(port, argument)| match argument {
            Argument::Open => Ok(open.next().map_or(Link::Nothing, |&words| Link::Open(words))),
            _ => self.port(port, argument, rows, rows, access.within_call(port)),
        });
        let module =
            Module { interface: Interned(call.interface.clone()), links: links.collect::<Result<_>>()? };
        let target = call.target.map(|target| self.lower(name, target, rows.clone(), access)).transpose()?;
        Ok(TermKind::Call { module, result_words, target })
    }

    fn bindable_view(
        &mut self,
        name: &Label,
        id: OperandId,
        rows: &Range<u32>,
        access: Access,
    ) -> Result<View> {
        let direct = self.graph.single_view(id, rows.clone()).filter(|&view| {
            let would_be_writable = access.is_uniform && self.staging.written.contains(&view.buffer);
            self.graph.rows_in_one_binding(view) == view.len && !would_be_writable
        });
        direct.map_or_else(|| self.packed_copy(name, id, rows.clone(), access), Ok)
    }

    pub(super) fn packed_copy(
        &mut self,
        name: &Label,
        id: OperandId,
        rows: Range<u32>,
        access: Access,
    ) -> Result<View> {
        let packed = self.graph.operand(id).format.size_bytes;
        self.staging.stage(
            self.graph,
            name,
            (id, rows),
            packed,
            (access.needs_contents(), access.writes.is_some()),
        )
    }
}
