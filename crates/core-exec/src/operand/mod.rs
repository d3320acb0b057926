//! The one model of what kernels read and write: where an operand's rows come from.

mod binding;
mod footprint;
mod invocation;
mod lazy;
mod length;

use std::{ops::Range, sync::Arc};

pub use binding::{Binding, Window};
pub(crate) use footprint::{Footprint, whole_quads};
use gpu_core_graph::{Chunks, Format, Label, View};
pub(crate) use invocation::{Argument, Invocation};

use crate::{
    Builder, Error, Len, MAX_ROW_BYTES, MAX_ROWS, Result, Rows, error::Limit, handles::OperandId,
    wgsl::Interface,
};

pub(crate) struct Operand {
    pub label: Label,
    pub format: Format,
    pub len: Len,
    pub source: Source,
    /// It stands for its sources as they were when it was declared, and cannot be written.
    pub is_lazy: bool,
    /// How many operands one load passes through.
    pub weight: u32,
    /// The count that this stands for: a lazy one that was exported, or a host value that may pass a slice's capacity.
    pub copy_of: Option<OperandId>,
}

#[derive(Clone)]
pub(crate) enum Source {
    Stored(Chunks),
    /// The same words in every row.
    Literal(Arc<[u32]>),
    /// The same in every row: each encoding's words from this one on.
    Uniform(u32),
    RowNumber,
    /// Row 0 of another operand, in every row.
    Repeat(OperandId),
    Part {
        of: OperandId,
        first_row: u32,
        first_word: u32,
    },
    /// Rows made of the words of several operands.
    Zip(Arc<[OperandId]>),
    Call(Arc<Call>),
}

/// A WGSL function over other operands.
pub(crate) struct Call {
    pub interface: Arc<Interface>,
    /// One for each port.
    pub arguments: Vec<Argument>,
    /// Makes this a transform: a stored value fills the open argument, and the result goes here.
    pub target: Option<OperandId>,
}

impl Builder {
    /// An operand whose id has been checked.
    pub(crate) fn operand(&self, id: OperandId) -> &Operand {
        &self.operands[id.index as usize]
    }

    /// Checks a handle that came from outside.
    pub(crate) fn known(&self, id: OperandId) -> Result<&Operand> {
        let found = self.operands.get(id.index as usize).filter(|_| id.graph == self.core.id());
        found.ok_or_else(|| Error::foreign(self.scope_label()))
    }

    pub(crate) fn known_rows<T>(&self, rows: Rows<T>) -> Result<&Operand> {
        let operand = self.known(rows.id)?;
        self.check_format(&operand.label, operand.format)?;
        self.check_len(&operand.label, rows.len)?;
        // `first` makes a parameter of any rows, even of none.
        if rows.capacity() > operand.len.capacity {
            self.check_has_row(operand)?;
        }
        // A handle that outlived a failed scope may name a later operand.
        if rows.capacity() > operand.len.capacity || rows.format != operand.format {
            return Err(Error::foreign(self.scope_label()));
        }
        Ok(operand)
    }

    pub(crate) fn check_len(&self, operand: &str, len: Len) -> Result<()> {
        if let Some(count) = len.count {
            let operand = self.known(count)?;
            self.check_has_row(operand)?;
            if !self.is_readable(count) {
                return Err(self.invalid(&operand.label, "is used as a count, but is an output transform"));
            }
        }
        let limit = Limit { limit: MAX_ROWS.into(), unit: "rows", advice: "split the work" };
        limit.check(self.scope_label(), operand, len.capacity.into())
    }

    pub(crate) fn check_has_row(&self, param: &Operand) -> Result<()> {
        match param.len.capacity {
            0 => Err(self.invalid(&param.label, "is used as a parameter, but has no rows")),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_format(&self, operand: &str, format: Format) -> Result<()> {
        let bytes = format.size_bytes;
        if bytes == 0 || !bytes.is_multiple_of(4) {
            return Err(self.invalid(
                operand,
                format!("has rows of {bytes} bytes; pack or pad them to whole 32-bit words"),
            ));
        }
        self.check_limit(
            operand,
            bytes.into(),
            MAX_ROW_BYTES.into(),
            "bytes in a row",
            "split it into columns",
        )
    }

    pub(crate) fn push_rows<T>(&mut self, label: Label, format: Format, len: Len, source: Source) -> Rows<T> {
        let id = OperandId { graph: self.core.id(), index: self.operands.len() as u32 };
        let mut weight = 1u32;
        source.for_each_input(|input| weight = weight.saturating_add(self.weight(input)));
        self.operands.push(Operand { label, format, len, source, is_lazy: false, weight, copy_of: None });
        Rows::new(id, len, format)
    }

    pub(crate) fn push_view<T>(&mut self, label: Label, view: View) -> Rows<T> {
        self.push_rows(label, view.format, view.len.into(), Source::Stored(view.into()))
    }

    pub(crate) fn weight(&self, id: OperandId) -> u32 {
        if self.chunks(id).is_some() { 1 } else { self.operand(id).weight }
    }

    pub(crate) fn chunks(&self, id: OperandId) -> Option<&Chunks> {
        match &self.operand(id).source {
            Source::Stored(chunks) => Some(chunks),
            _ => None,
        }
    }

    /// The view that holds `rows`, if they are stored in one.
    pub(crate) fn single_view(&self, id: OperandId, rows: Range<u32>) -> Option<View> {
        self.chunks(id)?.slice(rows.clone()).next().filter(|view| view.len as usize == rows.len())
    }

    pub(crate) fn is_readable(&self, id: OperandId) -> bool {
        match &self.operand(id).source {
            Source::Part { of, .. } | Source::Repeat(of) => self.is_readable(*of),
            Source::Zip(columns) => columns.iter().all(|&column| self.is_readable(column)),
            Source::Call(call) => call.target.is_none(),
            _ => true,
        }
    }

    pub(crate) fn is_writable(&self, id: OperandId) -> bool {
        let operand = self.operand(id);
        let accepts_stores = match &operand.source {
            Source::Stored(_) => true,
            Source::Part { of, .. } => {
                self.operand(*of).format.words() == operand.format.words() && self.is_writable(*of)
            }
            Source::Zip(columns) => columns.iter().all(|&column| self.is_writable(column)),
            Source::Call(call) => call.target.is_some(),
            _ => false,
        };
        accepts_stores && !operand.is_lazy
    }
}

impl Source {
    pub fn for_each_input(&self, mut visit: impl FnMut(OperandId)) {
        match self {
            Self::Part { of, .. } | Self::Repeat(of) => visit(*of),
            Self::Zip(columns) => columns.iter().copied().for_each(visit),
            Self::Call(call) => {
                call.arguments.iter().flat_map(Argument::operands).chain(call.target).for_each(visit)
            }
            Self::Stored(_) | Self::Literal(_) | Self::Uniform(_) | Self::RowNumber => {}
        }
    }
}

/// The words of `value`, padded with zeros.
pub(crate) fn words_of<T: bytemuck::Pod>(value: &T) -> Arc<[u32]> {
    bytemuck::pod_collect_to_vec(bytemuck::bytes_of(value)).into()
}
