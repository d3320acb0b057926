//! A builder, and how each encoding's parameters reach it.

use std::{
    fmt,
    ops::{Deref, DerefMut},
};

use gpu_core_graph::Options;
use wgpu::WasmNotSendSync;

use crate::{Builder, Context, Param, Plan, Result, Row, operand::Source};

trait Fill<P>: Fn(&P, &mut [u32]) + WasmNotSendSync {}
impl<P, F: Fn(&P, &mut [u32]) + WasmNotSendSync> Fill<P> for F {}

/// Turns one encoding's parameters into words.
pub(crate) struct Uniforms<P> {
    fills: Vec<Box<dyn Fill<P>>>,
    pub words: usize,
}

impl<P> Uniforms<P> {
    pub fn evaluate(&self, parameters: &P) -> Vec<u32> {
        let mut words = vec![0; self.words];
        self.fills.iter().for_each(|fill| fill(parameters, &mut words));
        words
    }

    pub fn map<Q>(self, convert: impl Fn(&Q) -> P + WasmNotSendSync + 'static) -> Uniforms<Q>
    where
        P: 'static,
    {
        let words = self.words;
        let fill = move |outer: &Q, words: &mut [u32]| words.copy_from_slice(&self.evaluate(&convert(outer)));
        Uniforms { fills: vec![Box::new(fill)], words }
    }
}

/// Resources and work, declared once. `P` is what each encoding is given.
///
/// Most methods are those of [`Builder`].
///
/// ```
/// # use gpu_core_exec::{Context, Graph};
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<u32>::new(&gpu, "prefix");
/// let (from, to) = (graph.upload("from", &[1u32, 2, 3])?, graph.persistent("to", 3)?);
/// let count = graph.uniform("count", |count| *count);
/// graph.fill(to, 9)?;
/// graph.copy(from.with_count(count), to)?;
///
/// let mut plan = graph.compile()?;
/// let mut encoder = gpu.device().create_command_encoder(&Default::default());
/// plan.encode(&mut encoder, &2)?;
/// gpu.queue().submit([encoder.finish()]);
/// assert_eq!(plan.read(to)?, [1, 2, 9]);
/// # Ok::<(), gpu_core_exec::Error>(())
/// ```
pub struct Graph<P = ()> {
    builder: Builder,
    uniforms: Uniforms<P>,
}

impl<P> Graph<P> {
    /// An empty graph, called `label` in errors and debuggers.
    pub fn new(context: &Context, label: &str) -> Self {
        Self { builder: Builder::new(context, label), uniforms: Uniforms { fills: Vec::new(), words: 0 } }
    }

    /// A value that `get` takes from the parameters of each encoding.
    pub fn uniform<T: Row>(
        &mut self,
        label: &str,
        get: impl Fn(&P) -> T + WasmNotSendSync + 'static,
    ) -> Param<T> {
        let first = self.uniforms.words;
        self.uniforms.words += size_of::<T>().div_ceil(4);
        self.uniforms.fills.push(Box::new(move |parameters: &P, words: &mut [u32]| {
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words[first..]);
            bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&get(parameters)));
        }));
        self.builder
            .push_rows::<T>(label.into(), T::format(), 1.into(), Source::Uniform(first as u32))
            .first()
    }

    /// A flag for [`Builder::when`], which `holds` decides from the parameters of each encoding.
    pub fn condition(
        &mut self,
        label: &str,
        holds: impl Fn(&P) -> bool + WasmNotSendSync + 'static,
    ) -> Param<u32> {
        self.uniform(label, move |parameters| holds(parameters).into())
    }

    /// Orders the work, and creates its memory and pipelines. If that fails, all of them are released.
    ///
    /// Pipelines that the [`Context`] does not have yet take most of the time. Natively they compile on
    /// several threads, which end before this returns.
    pub fn compile(self) -> Result<Plan<P>> {
        self.compile_with(Options::default())
    }

    /// [`Self::compile`], with other scheduling choices.
    pub fn compile_with(self, options: Options) -> Result<Plan<P>> {
        Plan::new(self.builder, self.uniforms, options)
    }
}

impl<P> Deref for Graph<P> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl<P> DerefMut for Graph<P> {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

impl<P> fmt::Debug for Graph<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("builder", &self.builder).finish_non_exhaustive()
    }
}
