//! One graph under test, with guarded operands and poisoned scratch.

use std::ops::{Deref, DerefMut};

use gpu_core_exec::{Context, Graph, Param, Plan, Row, Rows};

use crate::{Shape, guarded::Guarded};

/// Fills outputs, guards and scratch before a run. It is a NaN, and far past any index.
pub const POISON: u32 = 0xFFDE_ADBE;

/// A [`Graph`] whose operands have guard words around and between their rows.
///
/// Its methods panic where the library returns an error.
pub struct Harness<P = ()> {
    graph: Graph<P>,
    pub(crate) guarded: Vec<Guarded>,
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
            let words = &words[chunk.start as usize * row_words..chunk.end as usize * row_words];
            let label = format!("{role} {}", self.guarded.len());
            let guarded = Guarded::new(self.context(), label, words, row_words, shape, is_writable);
            parts.push(guarded.import(self));
            self.guarded.push(guarded);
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
    pub(crate) guarded: Vec<Guarded>,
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
        for guarded in &self.guarded {
            guarded.check(&context);
        }
        self
    }

    /// Gives the operands the contents of those of `other`, which must be laid out alike.
    #[track_caller]
    pub(crate) fn refill(&mut self, other: Harness<P>) {
        let sizes = |all: &[Guarded]| all.iter().map(Guarded::len).collect::<Vec<_>>();
        assert_eq!(sizes(&self.guarded), sizes(&other.guarded), "operand sizes must not depend on the data");
        for (own, other) in self.guarded.iter_mut().zip(other.guarded) {
            own.write(self.plan.context(), &other.written());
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
