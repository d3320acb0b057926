//! Shaped operands, such as images, and chains of filters over them that fuse.
//!
//! A [`Tensor`] is rows with an element type and a shape. It has two forms, and converts between
//! them where it must. *Words* are memory as a program holds it: lines of elements, a pitch apart.
//! *Quads* are what filters work on: each row is four pixels, and each line starts a new quad.
//! With a width that is a multiple of 4 and no padding the two are the same memory.

mod filter;
mod shape;

pub use filter::{Chain, Filter, FilterStep, Pointwise};
pub use shape::{Element, ElementType, Shape, TensorType};

use crate::{Builder, Format, Layout, Nodes, Result, Row, Rows, Shader, Usage, Window};

/// Evaluates `$body` with `$quad` as a row type of `$words` words, one of those that a quad can have.
macro_rules! with_quad_type {
    ($words:expr, $quad:ident => $body:expr) => {
        with_quad_type!($words, $quad => $body; 1 2 3 4 8 12)
    };
    ($words:expr, $quad:ident => $body:expr; $($size:literal)*) => {
        match $words {
            $($size => { type $quad = [u32; $size]; $body })*
            _ => { type $quad = [u32; 16]; $body }
        }
    };
}

use with_quad_type;

/// Rows with an element type and a shape. [`Self::through`] filters it.
#[derive(Clone, Copy, Debug)]
pub struct Tensor {
    rows: Rows,
    ty: TensorType,
    /// `None` if the rows are quads.
    pitch_bytes: Option<u32>,
}

impl Tensor {
    /// The tensor whose lines lie end to end in `words`, which are rows as for [`Self::words`].
    pub fn new<T>(graph: &mut Builder, words: Rows<T>, ty: TensorType) -> Result<Self> {
        Self::with_pitch(graph, words, ty, ty.line_bytes())
    }

    /// The tensor with a line every `pitch_bytes` of `words`. For `u8` the pitch need not be whole words.
    pub fn with_pitch<T>(
        graph: &mut Builder,
        words: Rows<T>,
        ty: TensorType,
        pitch_bytes: u32,
    ) -> Result<Self> {
        let len = ty.span_bytes(pitch_bytes)?.div_ceil(4);
        let given = u64::from(words.capacity()) * u64::from(words.format().words());
        let reason = if !ty.element.is_in(words.format()) {
            format!("is {ty}, not rows of {}", words.format())
        } else if words.len().count().is_some() {
            "has a count, and a shape is fixed; take `without_count`, and pass the count on beside it".into()
        } else if given < len.into() {
            format!("has {given} words, but {ty} with a pitch of {pitch_bytes} needs {len}")
        } else {
            let is_wide = words.format().size_bytes != 4;
            let words =
                if is_wide { graph.regroup(words.erase(), ty.element.format())? } else { words.erase() };
            let rows = graph.slice(words, ..len)?;
            return Ok(Self { rows, ty, pitch_bytes: Some(pitch_bytes) });
        };
        Err(graph.invalid("tensor", reason))
    }

    /// A copy of `elements` on the device.
    pub fn upload<T: ElementType>(
        graph: &mut Builder,
        label: &str,
        elements: &[T],
        shape: Shape,
    ) -> Result<Self> {
        let ty = shape.of(T::ELEMENT);
        if ty.size_bytes()? as usize != size_of_val(elements) {
            return Err(graph.invalid(label, format!("has {} elements, which are not {ty}", elements.len())));
        }
        let words = graph.upload::<u32>(label, &bytemuck::pod_collect_to_vec(elements))?;
        Self::new(graph, words, ty)
    }

    /// Scratch quads, undefined until written.
    pub fn transient(graph: &mut Builder, label: &str, ty: TensorType) -> Result<Self> {
        let rows = graph.transient_of(label, Format::opaque(4 * ty.quad_words()?), ty.quads())?;
        Ok(Self { rows, ty, pitch_bytes: None })
    }

    /// The element type and the shape.
    pub fn ty(self) -> TensorType {
        self.ty
    }

    /// Starts a chain of filters.
    pub fn through(self, filter: impl Filter) -> Chain {
        Chain::new(self).then(filter)
    }

    /// The rows of four pixels. Pixels past the end of a line are unspecified.
    pub fn quads(self, graph: &mut Builder) -> Result<Rows> {
        let (size, line_quads) = (self.ty.quad_words()?, self.ty.line_quads());
        let Some(pitch) = self.pitch_bytes else { return Ok(self.rows) };
        if self.ty.quads() == 0 {
            return Ok(Self::transient(graph, "empty", self.ty)?.rows);
        }
        if let Some(quads) = self.quads_in_place(graph) {
            return Ok(quads);
        }
        let margin = pitch.abs_diff(4 * size * line_quads) / 4 + size + 2;
        let source = Window::new(self.rows, margin, margin).ratio(pitch, 4 * line_quads);
        let map =
            graph.map_any(Shader::bundled("image/to_quads.wgsl")).label("to quads").over(self.ty.quads());
        let map = map.define("WORDS", size).define("ALIGNED", pitch.is_multiple_of(4));
        map.bind("source", source).bind("line_quads", line_quads).bind("pitch", pitch).lazy()
    }

    /// The elements with no padding between lines, as rows of `T`, which must divide them evenly.
    ///
    /// `T` is the element type or a vector of it, `u32` or a vector of that for the bits of any, or a struct.
    /// So `u8` comes four to a `u32`, and the last word's spare bytes are unspecified.
    pub fn words<T: Row>(self, graph: &mut Builder) -> Result<Rows<T>> {
        let len = self.ty.size_bytes()?.div_ceil(4);
        graph.check_format("tensor", T::format())?;
        if !self.ty.element.is_in(T::format()) || !len.is_multiple_of(T::format().words()) {
            return Err(graph.invalid("tensor", format!("is {}, not rows of {}", self.ty, T::format())));
        }
        let words = self.packed(graph)?;
        graph.regroup(words, T::format()).map(Rows::retype)
    }

    fn packed(self, graph: &mut Builder) -> Result<Rows> {
        let (pitch, len) = (self.ty.line_bytes(), self.ty.size_bytes()?.div_ceil(4));
        if self.pitch_bytes == Some(pitch) {
            return Ok(self.rows);
        }
        let quads = self.stored(graph)?.rows;
        let is_contiguous = self.ty.shape.width.is_multiple_of(4) || self.ty.lines() <= 1;
        match is_contiguous.then(|| graph.view::<u32, _>(quads, Layout::new(len))) {
            Some(Ok(words)) => Ok(words.erase()),
            _ => self.word_map(graph, quads, pitch, None)?.lazy().map(Rows::erase),
        }
    }

    /// Has the nodes that write this tensor write to a buffer that each encoding supplies, which saves a copy.
    ///
    /// It returns the handle for [`Overrides`](crate::Overrides), or `None` unless the tensor has no padding
    /// and is all of a transient that only shaders have used. Compiling fails unless all of it is written.
    pub fn redirect(self, graph: &mut Builder) -> Result<Option<Rows>> {
        graph.known_rows(self.rows)?;
        let is_tight = self
            .pitch_bytes
            .map_or(self.ty.shape.width.is_multiple_of(4), |pitch| pitch == self.ty.line_bytes());
        let view = graph.single_view(self.rows.id, 0..self.rows.capacity());
        let Some(view) = view.filter(|view| is_tight && view.is_packed()) else { return Ok(None) };
        let uses = graph.core.nodes().iter().flat_map(|node| &node.uses);
        let is_for_shaders = uses.filter(|used| used.region.resource() == view.buffer).all(|used| {
            matches!(used.usage, Usage::StorageRead | Usage::StorageWrite | Usage::StorageReadWrite)
        });
        let is_whole = view.extent() == (0..graph.core.resource(view.buffer)?.size_bytes);
        let is_supplied = is_for_shaders && is_whole && graph.core.supply(view.buffer)?;
        Ok(is_supplied.then(|| graph.push_view(graph.operand(self.rows.id).label.clone(), view)))
    }

    /// Whether one of `nodes` writes to the memory that this tensor is read from.
    pub fn is_written_by(self, graph: &Builder, nodes: &Nodes) -> Result<bool> {
        graph.known_rows(self.rows)?;
        let own = graph.footprints_of(self.rows, false);
        let nodes = nodes.ids().iter().map(|&id| graph.core.node(id)).collect::<Result<Vec<_>, _>>()?;
        let mut writes = nodes.iter().flat_map(|node| &node.uses).filter(|used| used.usage.writes());
        Ok(writes.any(|used| own.iter().any(|own| used.region.overlaps(&own.view.into()))))
    }

    /// The same tensor as quads in memory.
    pub fn stored(self, graph: &mut Builder) -> Result<Self> {
        let quads = self.quads(graph)?;
        if !graph.is_computed(quads)? {
            return Ok(Self { rows: quads, pitch_bytes: None, ..self });
        }
        let stored = Self::transient(graph, "quads", self.ty)?;
        graph.copy(quads, stored.rows).map(|_| stored)
    }

    /// Some pixels as one line, if there is no padding. The first must start a quad.
    fn run(self, graph: &mut Builder, pixels: std::ops::Range<u32>) -> Option<Self> {
        self.pitch_bytes.filter(|&pitch| pitch == self.ty.line_bytes())?;
        let words = graph.slice(self.rows, pixels.start / 4 * self.ty.quad_words().ok()?..).ok()?;
        let shape = Shape::image(pixels.len() as u32, 1, self.ty.shape.channels);
        Self::new(graph, words, shape.of(self.ty.element)).ok()
    }

    /// The quads, if storing one stores to this tensor.
    fn quads_in_place(self, graph: &mut Builder) -> Option<Rows> {
        let Some(pitch) = self.pitch_bytes else { return Some(self.rows) };
        graph.known_rows(self.rows).ok()?;
        let is_same = pitch == self.ty.line_bytes() && self.ty.shape.width.is_multiple_of(4);
        // Lazy, chunked and strided words have no such view.
        graph.single_view(self.rows.id, 0..self.rows.capacity()).filter(|view| view.is_packed())?;
        let (size, layout) = (self.ty.quad_words().ok().filter(|_| is_same)?, Layout::new(self.ty.quads()));
        with_quad_type!(size, Quad => graph.view::<Quad, _>(self.rows, layout).ok().map(Rows::erase))
    }

    /// Stores this tensor in `output`, of the same type, and leaves its padding as it is.
    fn copy_to(self, graph: &mut Builder, output: Self) -> Result<()> {
        let (line_bytes, Shape { width, channels, .. }) = (self.ty.line_bytes(), self.ty.shape);
        if channels > 4 {
            // Both are words, for which a line of wide pixels is a longer line of narrow ones.
            let ty = Shape { width: width * channels, channels: 1, ..self.ty.shape }.of(self.ty.element);
            return Self { ty, ..self }.copy_to(graph, Self { ty, ..output });
        }
        let is_whole = output.pitch_bytes == Some(line_bytes) && self.ty.size_bytes()?.is_multiple_of(4);
        let (from, to) = if is_whole && self.pitch_bytes == output.pitch_bytes {
            (self.rows, output.rows)
        } else if let Some(quads) = output.quads_in_place(graph) {
            (self.quads(graph)?, quads)
        } else {
            let (quads, pitch) = (self.stored(graph)?.rows, output.pitch_bytes.unwrap_or(line_bytes));
            let words = graph.cast::<u32, _>(output.rows)?;
            let map = self.word_map(graph, quads, pitch, (!is_whole).then_some(words))?;
            return map.store_in(words).map(drop);
        };
        graph.copy(from, to).map(drop)
    }

    fn word_map(
        self,
        graph: &mut Builder,
        quads: Rows,
        pitch: u32,
        old: Option<Rows<u32>>,
    ) -> Result<crate::Map<'_, u32>> {
        let (size, line_quads, line_bytes) =
            (self.ty.quad_words()?, self.ty.line_quads(), self.ty.line_bytes());
        let margin = (pitch / (4 * size)).abs_diff(line_quads) + 3;
        let source = Window::new(quads, margin, margin).ratio(4 * line_quads.max(1), pitch.max(1));
        let map = graph.map(Shader::bundled("image/to_words.wgsl")).label("to words");
        let map = map.define("WORDS", size).define("ALIGNED", (pitch | line_bytes).is_multiple_of(4));
        let map = map.over(self.ty.span_bytes(pitch)?.div_ceil(4)).bind("source", source).bind("old", old);
        let map = map.bind("line_quads", line_quads).bind("line_bytes", line_bytes);
        Ok(map.bind("pitch", pitch).bind("lines", self.ty.lines()))
    }
}
