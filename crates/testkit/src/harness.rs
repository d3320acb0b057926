//! One graph under test, with guarded operands and poisoned scratch.

use std::ops::{Deref, DerefMut};

use gpu_core_exec::{Context, Graph, Layout, Param, Plan, Row, Rows};

use crate::Shape;

/// Fills outputs, guards and scratch before a run. It is a NaN, and far past any index.
pub const POISON: u32 = 0xFFDE_ADBE;

const TRAILING_WORDS: usize = 8;

/// A [`Graph`] whose operands have guard words around and between their rows.
///
/// Its methods panic where the library returns an error.
pub struct Harness<P = ()> {
    graph: Graph<P>,
    guarded: Vec<Guarded>,
}

struct Guarded {
    label: String,
    buffer: wgpu::Buffer,
    /// Each word as it was uploaded, and whether it is part of an output row.
    words: Vec<(u32, bool)>,
}

impl Harness {
    /// An empty graph with no parameters.
    pub fn new(context: &Context) -> Self {
        Self::with_parameters(context)
    }

    /// Compiles the graph and runs it once.
    #[track_caller]
    pub fn run(self) -> Run {
        let mut run = self.compile();
        run.again(&());
        run
    }
}

impl<P> Harness<P> {
    /// An empty graph that each run gives a `P`.
    pub fn with_parameters(context: &Context) -> Self {
        Self { graph: Graph::new(context, "test"), guarded: Vec::new() }
    }

    /// Rows that a run must leave unchanged.
    #[track_caller]
    pub fn input<T: Row>(&mut self, rows: &[T], shape: &Shape) -> Rows<T> {
        self.operand("input", bytemuck::cast_slice(rows), shape, false)
    }

    /// Rows of [`POISON`] that a run may write.
    #[track_caller]
    pub fn output<T: Row>(&mut self, len: u32, shape: &Shape) -> Rows<T> {
        self.operand("output", &vec![POISON; len as usize * size_of::<T>() / 4], shape, true)
    }

    /// Rows that a run may overwrite.
    #[track_caller]
    pub fn in_out<T: Row>(&mut self, rows: &[T], shape: &Shape) -> Rows<T> {
        self.operand("in-out", bytemuck::cast_slice(rows), shape, true)
    }

    /// A GPU-resident value, such as a count.
    #[track_caller]
    pub fn resident<T: Row>(&mut self, value: T) -> Param<T> {
        self.input(&[value], &Shape::offset()).first()
    }

    /// Exports `param`, for [`Run::value`].
    #[track_caller]
    pub fn export_value<T>(&mut self, param: Param<T>) -> Param<T> {
        self.graph.export(param.row()).unwrap().first()
    }

    /// Compiles the graph.
    #[track_caller]
    pub fn compile(self) -> Run<P> {
        Run { plan: self.graph.compile().unwrap_or_else(|error| panic!("{error}")), guarded: self.guarded }
    }

    #[track_caller]
    fn operand<T: Row>(&mut self, role: &str, words: &[u32], shape: &Shape, is_writable: bool) -> Rows<T> {
        let row_words = size_of::<T>() / 4;
        let mut parts = Vec::new();
        for chunk in shape.chunks_of((words.len() / row_words) as u32) {
            let mut laid_out = vec![(POISON, false); shape.lead_words as usize];
            for row in
                words[chunk.start as usize * row_words..chunk.end as usize * row_words].chunks(row_words)
            {
                laid_out.extend(
                    row.iter()
                        .map(|&word| (word, is_writable))
                        .chain((0..shape.gap_words).map(|_| (POISON, false))),
                );
            }
            laid_out.extend([(POISON, false); TRAILING_WORDS]);
            let label = format!("{role} {}", self.guarded.len());
            let buffer = self
                .context()
                .upload(&label, &laid_out.iter().map(|(word, _)| *word).collect::<Vec<_>>())
                .unwrap();
            let whole = self.import::<u32>(&label, &buffer).unwrap();
            let layout = Layout::new(chunk.end - chunk.start).offset(4 * u64::from(shape.lead_words));
            parts.push(self.view(whole, layout.stride(4 * (row_words as u32 + shape.gap_words))).unwrap());
            self.guarded.push(Guarded { label, buffer, words: laid_out });
        }
        if let [only] = parts[..] { only } else { self.concat(&parts).unwrap() }
    }
}

impl<P> Deref for Harness<P> {
    type Target = Graph<P>;

    fn deref(&self) -> &Graph<P> {
        &self.graph
    }
}

impl<P> DerefMut for Harness<P> {
    fn deref_mut(&mut self) -> &mut Graph<P> {
        &mut self.graph
    }
}

/// A compiled [`Harness`].
pub struct Run<P = ()> {
    /// The plan, for what this type does not cover.
    pub plan: Plan<P>,
    guarded: Vec<Guarded>,
}

impl<P> Run<P> {
    /// Poisons the scratch, runs the graph, and checks that every guard and input is intact.
    #[track_caller]
    pub fn again(&mut self, parameters: &P) -> &mut Self {
        let context = self.plan.context().clone();
        for buffer in self.plan.scratch_buffers() {
            context.queue().write_buffer(
                &buffer,
                0,
                bytemuck::cast_slice(&vec![POISON; buffer.size() as usize / 4]),
            );
        }
        self.plan.submit(parameters).unwrap_or_else(|error| panic!("{error}"));
        for Guarded { label, buffer, words } in &self.guarded {
            let now = context.read::<u32>(buffer).unwrap();
            let changed =
                now.iter().zip(words).position(|(now, (was, may_change))| !may_change && now != was);
            assert!(
                changed.is_none(),
                "word {changed:?} of `{label}` is outside every output, but was written"
            );
        }
        self
    }

    /// Gives the operands the contents of those of `other`, which must be laid out alike.
    #[track_caller]
    pub(crate) fn refill(&mut self, other: Harness<P>) {
        let sizes = |all: &[Guarded]| all.iter().map(|guarded| guarded.words.len()).collect::<Vec<_>>();
        assert_eq!(sizes(&self.guarded), sizes(&other.guarded), "operand sizes must not depend on the data");
        for (own, Guarded { words, .. }) in self.guarded.iter_mut().zip(other.guarded) {
            let values: Vec<_> = words.iter().map(|(word, _)| *word).collect();
            self.plan.context().queue().write_buffer(&own.buffer, 0, bytemuck::cast_slice(&values));
            own.words = words;
        }
    }

    /// As many rows as their count says.
    #[track_caller]
    pub fn read<T: Row>(&self, rows: Rows<T>) -> Vec<T> {
        self.plan.read(rows).unwrap_or_else(|error| panic!("{error}"))
    }

    /// The value of an imported or [exported](Harness::export_value) parameter.
    #[track_caller]
    pub fn value<T: Row>(&self, param: Param<T>) -> T {
        self.read(param.row())[0]
    }
}
