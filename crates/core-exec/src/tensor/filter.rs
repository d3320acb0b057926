//! Operations from one tensor to another, and chains of them.

use super::{Element, Shape, Tensor, TensorType, with_quad_type};
use crate::{Any, Binding, Builder, Contributor, Define, Error, Function, Map, Result, Rows, Shader};

/// More pointwise steps than this after a kernel go into the next one, to keep each shader small.
const MAX_OUTPUT_TRANSFORMS: usize = 16;

/// The shader that calls a pointwise function.
const CALLER: &str = "image/pointwise.wgsl";

/// An operation from one tensor to another. It holds no operand, so one value serves any size.
pub trait Filter {
    /// The scope of its labels.
    fn name(&self) -> &str;

    /// What it does to a tensor of type `input`, or why it cannot take one.
    fn step(&self, input: TensorType) -> Result<FilterStep>;
}

/// A [`Filter`] whose input type is known.
pub struct FilterStep {
    output: TensorType,
    action: Action,
}

type Write = dyn FnOnce(&mut Builder, Tensor, Rows) -> Result<()>;
type WriteLines = dyn FnOnce(&mut Builder, Tensor, Tensor, Option<Function>) -> Result<()>;

enum Action {
    Pointwise(Pointwise, TensorType),
    Kernel(Box<Write>),
    Lines(Box<WriteLines>),
}

impl FilterStep {
    /// A step that `write` adds, given the input and the [quads](Tensor::quads) to store, which may be an
    /// output transform. It is not called if `output` is empty.
    pub fn kernel(
        output: TensorType,
        write: impl FnOnce(&mut Builder, Tensor, Rows) -> Result<()> + 'static,
    ) -> Self {
        Self { output, action: Action::Kernel(Box::new(write)) }
    }

    /// As [`Self::kernel`], for a kernel that can also store lines of words, which saves a pass where those are not quads.
    ///
    /// `write` gets the input, the tensor to store, and the pointwise steps after it. If that tensor has
    /// [`memory`](Tensor::memory), it fits one binding, its other bytes must be kept, and each quad goes through
    /// the function first, if there is one. Otherwise there is none, and `write` stores its [quads](Tensor::quads).
    pub fn lines(
        output: TensorType,
        write: impl FnOnce(&mut Builder, Tensor, Tensor, Option<Function>) -> Result<()> + 'static,
    ) -> Self {
        Self { output, action: Action::Lines(Box::new(write)) }
    }

    /// The type of its result.
    pub fn output(&self) -> TensorType {
        self.output
    }
}

/// A filter made of a WGSL function called `map`, which fuses with its neighbours in a [`Chain`].
///
/// A `u8` element is a `u32` in WGSL, and a result above 255 saturates. The text may declare
/// [params and tables](crate#kernels). The template variables `IN` and `OUT` name the element types,
/// and `IN_CHANNELS` and `OUT_CHANNELS` count the channels.
#[derive(Clone, Debug)]
pub struct Pointwise {
    shader: Shader,
    /// The channels of the result, if the function takes whole pixels.
    channels: Option<u32>,
    element: Option<Element>,
    bindings: Vec<(String, Binding)>,
    vectors: Vec<(String, [f32; 4])>,
    defines: Vec<(&'static str, Define)>,
}

impl Pointwise {
    /// `map` takes and returns one element, whatever the channel.
    pub fn elements(shader: impl Into<Shader>) -> Self {
        let (bindings, vectors, defines) = Default::default();
        Self { shader: shader.into(), channels: None, element: None, bindings, vectors, defines }
    }

    /// `map` takes a pixel, as a scalar or a vector, and returns one of `channels`.
    pub fn pixels(shader: impl Into<Shader>, channels: u32) -> Self {
        Self { channels: Some(channels), ..Self::elements(shader) }
    }

    /// The element type of the result. By default it is the input's.
    pub fn to(self, element: Element) -> Self {
        Self { element: Some(element), ..self }
    }

    /// Gives a `param` or `table` of the text its value.
    pub fn bind(mut self, name: &str, value: impl Into<Binding>) -> Self {
        self.bindings.push((name.into(), value.into()));
        self
    }

    /// Gives a `vec4f` `param` a value that is the same in every encoding.
    pub fn bind_vector(mut self, name: &str, value: [f32; 4]) -> Self {
        self.vectors.push((name.into(), value));
        self
    }

    /// Sets a variable or an `option` of the template.
    pub fn define(mut self, name: &'static str, value: impl Into<Define>) -> Self {
        self.defines.push((name, value.into()));
        self
    }

    fn map<'a>(&'a self, graph: &'a mut Builder, from: TensorType, to: TensorType) -> Map<'a, Any> {
        let shader = Shader::bundled(CALLER).with(self.shader.clone());
        let vectors: Vec<_> =
            self.vectors.iter().map(|(name, value)| (name, graph.literal(*value))).collect();
        let map = graph.map_any(shader).entry("quad_map").define("BODY", self.shader.name());
        let map = vectors.into_iter().fold(map, |map, (name, value)| map.bind(name, value));
        let map = map.define("IN", from.element.name()).define("IN_CHANNELS", from.shape.channels);
        let map = map.define("OUT", to.element.name()).define("OUT_CHANNELS", to.shape.channels);
        let map = map.define("PER_PIXEL", self.channels.is_some());
        let map = self.defines.iter().fold(map, |map, (name, value)| map.define(name, value.clone()));
        self.bindings.iter().fold(map, |map, (name, value)| map.bind(name, value.clone()))
    }

    /// A mistake in the call of `map` lies in its signature, and not in the line that calls it.
    fn explain(&self, error: Error, from: TensorType, to: TensorType) -> Error {
        let node = match &error {
            Error::Shader { node, error } if error.file == CALLER => node,
            _ => return error,
        };
        let [takes, gives] = [from, to].map(|ty| {
            let scalar = if ty.element == Element::U8 { "u32" } else { ty.element.name() };
            let is_vector = self.channels.is_some() && ty.shape.channels > 1;
            if is_vector { format!("vec{}<{scalar}>", ty.shape.channels) } else { scalar.into() }
        });
        let reason = format!(
            "must be `fn map(x: {takes}) -> {gives}` to make {to} of {from}; \
             declare other values as `param`s, and set another result type with `to`"
        );
        Error::invalid(node, "map", reason)
    }
}

impl Filter for Pointwise {
    fn name(&self) -> &str {
        "pointwise"
    }

    fn step(&self, input: TensorType) -> Result<FilterStep> {
        let shape = Shape { channels: self.channels.unwrap_or(input.shape.channels), ..input.shape };
        let output = shape.of(self.element.unwrap_or(input.element));
        Ok(FilterStep { output, action: Action::Pointwise(self.clone(), input) })
    }
}

/// Filters applied one after the other, in as few kernels as there are steps that are not pointwise.
///
/// A pointwise step becomes an output transform of the kernel before it, or else a lazy operand of
/// whatever reads it. Each step still rounds to its own element type.
///
/// ```
/// # use gpu_core_exec::{Context, Graph, tensor::{Pointwise, Shape, Tensor}};
/// # let gpu = Context::request_blocking()?;
/// let mut graph = Graph::<()>::new(&gpu, "levels");
/// let image = Tensor::upload(&mut graph, "image", &[0u8, 100, 200, 250], Shape::image(2, 2, 1))?;
/// let double = Pointwise::elements("fn map(x: u32) -> u32 { return 2 * x; }");
/// let invert = Pointwise::elements("fn map(x: u32) -> u32 { return 255 - x; }");
/// let words = graph.add(image.through(double).then(invert))?.words::<u32>(&mut graph)?;
/// let words = graph.export(words)?;
///
/// let mut plan = graph.compile()?;
/// plan.submit(&())?;
/// assert_eq!(plan.read(words)?[0].to_le_bytes(), [255, 55, 0, 0]);
/// # Ok::<(), gpu_core_exec::Error>(())
/// ```
#[must_use = "give it to `Builder::add`"]
pub struct Chain {
    input: Tensor,
    /// The first refusal, if there was one.
    steps: Result<Vec<(String, FilterStep)>>,
    output: Option<Tensor>,
}

impl Chain {
    /// No filter yet.
    pub fn new(input: Tensor) -> Self {
        Self { input, steps: Ok(Vec::new()), output: None }
    }

    /// Appends `filter`.
    pub fn then(self, filter: impl Filter) -> Self {
        self.then_as(filter.name(), &filter)
    }

    /// Appends `filter`, with `name` as the scope of its labels.
    pub fn then_as(self, name: &str, filter: &dyn Filter) -> Self {
        let step = self.ty().and_then(|input| {
            input.quad_words()?;
            let step = filter.step(input)?;
            step.output.quad_words().map(|_| step)
        });
        let steps = self.steps.and_then(|mut steps| {
            steps.push((name.to_owned(), step?));
            Ok(steps)
        });
        Self { steps, ..self }
    }

    /// Writes the result to `output`. Its padding is kept, so a padded output should hold defined bytes.
    pub fn output(self, output: Tensor) -> Self {
        Self { output: Some(output), ..self }
    }

    /// The type of the result, or the error of the first filter that refused its input.
    pub fn ty(&self) -> Result<TensorType> {
        let steps = self.steps.as_ref().map_err(Clone::clone)?;
        Ok(steps.last().map_or(self.input.ty, |(_, step)| step.output))
    }

    /// Lines that are not whole quads go through scratch. Pointwise steps between unpadded tensors
    /// ignore lines, so they can be one chain over all whole quads and one over the pixels that are left.
    fn without_lines(&self, graph: &mut Builder) -> Option<Vec<Self>> {
        let (input, output, steps) = (self.input, self.output?, self.steps.as_ref().ok()?);
        let pixels = input.ty.shape.width.checked_mul(input.ty.lines())?;
        if steps.is_empty() || pixels < 4 || input.ty.shape.width.is_multiple_of(4) {
            return None;
        }
        let whole = pixels / 4 * 4;
        let part = |run: std::ops::Range<u32>| {
            let input = input.run(graph, run.clone())?;
            let chain =
                steps.iter().try_fold(Self::new(input), |chain, (name, step)| match &step.action {
                    Action::Pointwise(pointwise, _) => Some(chain.then_as(name, pointwise)),
                    _ => None,
                })?;
            Some(chain.output(output.run(graph, run)?))
        };
        [0..whole, whole..pixels].into_iter().filter(|run| !run.is_empty()).map(part).collect()
    }
}

impl Contributor for Chain {
    type Output = Tensor;

    fn name(&self) -> &str {
        "filters"
    }

    fn contribute(self, graph: &mut Builder) -> Result<Tensor> {
        let ty = self.ty()?;
        if let Some(output) = self.output {
            if output.ty != ty {
                return Err(graph.invalid("output", format!("is {}, but the result is {ty}", output.ty)));
            }
            graph.check_disjoint(&[self.input.rows], &[output.rows])?;
        }
        if ty.size_bytes()? == 0 {
            let words = graph.upload::<u32>("empty", &[])?;
            return self.output.map_or_else(|| Tensor::new(graph, words, ty), Ok);
        }
        if let Some((parts, output)) = self.without_lines(graph).zip(self.output) {
            return parts.into_iter().try_for_each(|part| part.contribute(graph).map(drop)).map(|()| output);
        }
        let (mut current, mut steps) = (self.input, self.steps?.into_iter().peekable());
        while let Some((name, FilterStep { output: to, action })) = steps.next() {
            if let Action::Pointwise(pointwise, from) = &action {
                let rows = graph.scope(&name, |graph| {
                    let quads = current.quads(graph)?;
                    let rows = pointwise.map(graph, *from, to).bind("quad_words", quads).lazy();
                    rows.map_err(|error| pointwise.explain(error, *from, to))
                })?;
                current = Tensor { rows, ty: to, pitch_bytes: None };
                continue;
            }
            let is_pointwise =
                |(_, step): &(String, FilterStep)| matches!(step.action, Action::Pointwise(..));
            let after: Vec<_> =
                (0..MAX_OUTPUT_TRANSFORMS).map_while(|_| steps.next_if(is_pointwise)).collect();
            let (made, to) = (to, after.last().map_or(to, |(_, step)| step.output));
            let (is_last, input) = (steps.peek().is_none(), current);
            let given = self.output.filter(|_| is_last);
            let in_place = given.and_then(|output| output.quads_in_place(graph));
            let is_stored = graph.scope(&name, |graph| {
                let takes_lines = is_last && in_place.is_none() && matches!(action, Action::Lines(_));
                let lines = if takes_lines { lines_for(graph, given, to)? } else { None };
                let (target, finish);
                if let Some(lines) = lines {
                    let compose = |earlier, step| function(graph, made, earlier, step);
                    (current, target, finish) = (lines, lines, after.iter().try_fold(None, compose)?);
                } else {
                    let rows = in_place
                        .map_or_else(|| Tensor::transient(graph, "quads", to).map(|quads| quads.rows), Ok)?;
                    current = Tensor { rows, ty: to, pitch_bytes: None };
                    let rows =
                        after.iter().rev().try_fold(rows, |rows, step| transform(graph, step, rows))?;
                    (target, finish) = (Tensor { rows, ty: made, pitch_bytes: None }, None);
                }
                match action {
                    Action::Kernel(write) => write(graph, input, target.rows)?,
                    Action::Lines(write) => write(graph, input, target, finish)?,
                    Action::Pointwise(..) => {}
                }
                Ok(lines.is_some() || in_place.is_some())
            })?;
            if let Some(output) = given.filter(|_| is_stored) {
                return Ok(output);
            }
        }
        self.output.map_or(Ok(current), |output| current.copy_to(graph, output).map(|()| output))
    }
}

/// Rows whose stores go through a pointwise step into `target`.
fn transform(graph: &mut Builder, (name, step): &(String, FilterStep), target: Rows) -> Result<Rows> {
    let Action::Pointwise(pointwise, from) = &step.action else { return Ok(target) };
    let map = pointwise.map(graph, *from, step.output).label(name);
    let rows = with_quad_type!(from.quad_words()?, Quad => map.before::<Quad>(target).map(Rows::erase));
    rows.map_err(|error| pointwise.explain(error, *from, step.output))
}

/// The words that the last kernel of a chain stores, if they are better than quads: `given`, or a transient of type `ty`.
fn lines_for(graph: &mut Builder, given: Option<Tensor>, ty: TensorType) -> Result<Option<Tensor>> {
    let tensor = match given {
        Some(given) => given,
        None if ty.shape.width.is_multiple_of(4) => return Ok(None),
        None => {
            let words = graph.transient::<u32>("words", ty.size_bytes()?.div_ceil(4))?;
            Tensor::new(graph, words, ty)?
        }
    };
    let Some((words, _)) = tensor.memory() else { return Ok(None) };
    graph.known_rows(words)?;
    let is_packed = graph.single_view(words.id, 0..words.capacity()).is_some_and(|view| view.is_packed());
    Ok((is_packed && graph.reach(words.id, 0) >= words.capacity()).then_some(tensor))
}

/// A pointwise step after the `earlier` ones, as a function of a quad of type `first`.
fn function(
    graph: &mut Builder,
    first: TensorType,
    earlier: Option<Function>,
    (name, step): &(String, FilterStep),
) -> Result<Option<Function>> {
    let Action::Pointwise(pointwise, from) = &step.action else { return Ok(earlier) };
    let mut map = pointwise.map(graph, *from, step.output).label(name);
    if let Some(earlier) = earlier {
        map = map
            .entry("quad_map_later")
            .define("HAS_EARLIER", true)
            .define("FIRST_WORDS", first.quad_words()?);
        map = map.bind("quad_earlier", earlier);
    }
    map.function().map(Some).map_err(|error| pointwise.explain(error, *from, step.output))
}

impl Tensor {
    /// The words that hold it, and the bytes from one line to the next; or `None` if it is held as quads.
    pub fn memory(self) -> Option<(Rows, u32)> {
        self.pitch_bytes.map(|pitch| (self.rows, pitch))
    }
}
