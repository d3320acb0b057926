//! Adding a GPU stage to a graph.

use std::ops::{Deref, DerefMut};

use super::parameters::Uniform;
use crate::{
    Binding, Builder, Element, Error, Format, Label, Param, Result, Row, Rows, Shader, Shape, Stage, Tensor,
    TensorType, topology::Topology,
};

/// What a GPU stage sees while it is compiled. It is also the graph's [`Builder`].
///
/// Inputs and assets are shared with other stages and with the caller, so a stage that writes one is refused.
///
/// ```
/// # use gpu_pipeline::*;
/// let squares = Stage::gpu("squares", |call| {
///     let (x, ty) = (call.rows::<f32>("in")?, call.ty("in")?);
///     let output = call.output_rows::<f32>("out", ty)?;
///     call.map("fn map(x: f32) -> f32 { return x * x; }").bind("x", x).store_in(output)?;
///     Ok(())
/// });
/// Blueprint::new().add(squares.input("in", Port::of(Element::F32)).output("out", Port::of(Element::F32)))?;
/// # Ok::<(), Error>(())
/// ```
pub struct GpuCall<'a> {
    pub(crate) graph: &'a mut Builder,
    pub(crate) topology: &'a Topology,
    pub(crate) stage: &'a Stage,
    /// A filter is given only its input's type, since the input may never exist.
    pub(crate) inputs: Vec<Option<(TensorType, Option<Tensor>)>>,
    pub(crate) uniforms: Vec<Uniform>,
    pub(crate) outputs: Vec<Option<Tensor>>,
    /// The assets that it has asked for.
    pub(crate) assets: Vec<(Label, Tensor)>,
}

impl GpuCall<'_> {
    /// The type of input `port`.
    pub fn ty(&self, port: &str) -> Result<TensorType> {
        self.find(port, None).map(|(ty, _)| ty)
    }

    /// Whether the [optional](crate::Port::optional) input `port` has a value.
    pub fn has(&self, port: &str) -> bool {
        self.find(port, None).is_ok()
    }

    /// The tensor at input `port`.
    pub fn tensor(&self, port: &str) -> Result<Tensor> {
        self.tensor_at(port, None)
    }

    /// [`Self::tensor`] from one of the streams that the stage merges.
    pub fn tensor_from(&self, port: &str, stream: u32) -> Result<Tensor> {
        self.tensor_at(port, Some(stream))
    }

    /// The tensor at input `port`, as [rows](Tensor::words) of its elements, of vectors of them or of a struct.
    pub fn rows<T: Row>(&mut self, port: &str) -> Result<Rows<T>> {
        Ok(self.tensor(port)?.words(self.graph)?)
    }

    /// The parameter `name`.
    pub fn param<T: Row + Send + Sync>(&self, name: &str) -> Result<Param<T>> {
        let (handle, _) = &self.uniforms[self.stage.param_position::<T>(name)?];
        handle.downcast_ref().copied().ok_or_else(|| Error::Absent { port: name.into() })
    }

    /// The asset `name` as rows, for reading only. `None` if it is optional and did not load.
    pub fn asset<T: Row>(&mut self, name: &str) -> Result<Option<Rows<T>>> {
        let Some(asset) = self.topology.asset(self.stage, name)? else { return Ok(None) };
        let buffer = asset.buffer(self.graph.context(), name)?;
        let rows = self.graph.import(name, buffer)?;
        let ty = Shape::vector((buffer.size() / 4) as u32).of(Element::U32);
        let bits = self.graph.field_of(rows, 0, Format::opaque(T::format().size_bytes))?;
        self.assets.push((name.into(), Tensor::new(self.graph, bits, ty)?));
        Ok(Some(rows))
    }

    /// Gives output `port` its tensor. Every output needs one.
    ///
    /// One that leaves the graph is written straight to where it goes if it is all of a transient, and is otherwise copied.
    pub fn emit(&mut self, port: &str, tensor: Tensor) -> Result<()> {
        let position = self.stage.output_position(port, tensor.ty().into())?;
        self.outputs[position] = Some(tensor);
        Ok(())
    }

    /// [`Self::emit`] of the [tensor](Tensor::new) that is all of `words`.
    pub fn emit_rows<T>(&mut self, port: &str, words: Rows<T>, ty: TensorType) -> Result<()> {
        let tensor = Tensor::new(self.graph, words, ty)?;
        let given = u64::from(words.capacity()) * u64::from(words.format().size_bytes);
        if given > u64::from(ty.size_bytes()?.next_multiple_of(4)) {
            let reason = format!(
                "is given {given} bytes, which are more than {ty}; give it their shape, or `slice` them"
            );
            return Err(Error::invalid(port, reason));
        }
        self.emit(port, tensor)
    }

    /// Rows to write output `port` to, as for [`Self::rows`]. All of them must be written.
    pub fn output_rows<T: Row>(&mut self, port: &str, ty: TensorType) -> Result<Rows<T>> {
        let words = self.output_words(port, ty)?;
        Ok(Tensor::new(self.graph, words, ty)?.words(self.graph)?)
    }

    fn output_words(&mut self, port: &str, ty: TensorType) -> Result<Rows> {
        let words = self.graph.transient_of(port, ty.element.format(), ty.size_bytes()?.div_ceil(4))?;
        self.emit_rows(port, words, ty).map(|()| words)
    }

    fn find(&self, port: &str, stream: Option<u32>) -> Result<(TensorType, Option<Tensor>)> {
        self.inputs[self.stage.input_position(port, stream)?]
            .ok_or_else(|| Error::Absent { port: port.into() })
    }

    fn tensor_at(&self, port: &str, stream: Option<u32>) -> Result<Tensor> {
        let (_, tensor) = self.find(port, stream)?;
        tensor
            .ok_or_else(|| Error::invalid(port, "of a filter may be fused away; use `ty`, or a `Stage::gpu`"))
    }

    /// The parameters and assets, by name. An asset is words of any type.
    pub(crate) fn named_bindings(&mut self) -> Result<Vec<(Label, Binding)>> {
        let stage = self.stage;
        let params = stage.params.keys().zip(&self.uniforms);
        let mut all: Vec<_> = params.map(|(name, (_, binding))| (name.clone(), binding.clone())).collect();
        for name in stage.assets.keys() {
            all.push((name.clone(), self.asset::<[u32; 1]>(name)?.into()));
        }
        Ok(all)
    }

    /// Adds `shader`, with everything that the stage declares bound by name.
    pub(crate) fn dispatch(
        &mut self,
        shader: &Shader,
        workgroups: Option<&dyn Fn(Shape) -> [u32; 3]>,
    ) -> Result<()> {
        let (stage, mut bindings) = (self.stage, self.named_bindings()?);
        for port in stage.inputs.keys() {
            let words = match self.tensor(port) {
                Err(Error::Absent { .. }) => None,
                tensor => {
                    let (ty, words) = (tensor.clone()?.ty(), tensor?.words::<u32>(self.graph)?);
                    Some(self.graph.field_of(words, 0, ty.element.format())?)
                }
            };
            bindings.push((port.clone(), words.into()));
        }
        let (like, mut first) = (self.inputs.iter().flatten().next().map(|(ty, _)| *ty), None);
        for (port, declared) in &stage.outputs {
            let ty = declared.exact().or(like.map(|like| declared.or(like)));
            let ty = ty.ok_or_else(|| {
                Error::invalid(port, "needs a full type, since the stage has no input to take it from")
            })?;
            let words = self.output_words(port, ty)?;
            first.get_or_insert((ty.shape, words.len()));
            bindings.push((port.clone(), words.into()));
        }
        let (shape, len) = first.ok_or_else(|| Error::invalid(&stage.name, "needs an output"))?;
        if self.outputs.iter().flatten().all(|tensor| tensor.ty().size_bytes() == Ok(0)) {
            // There is nothing to write, and plain WGSL cannot bind an empty array.
            return Ok(());
        }
        let kernel = self.graph.kernel("kernel", shader);
        let kernel = bindings.iter().fold(kernel, |kernel, (name, value)| kernel.bind(name, value.clone()));
        match workgroups.map(|workgroups| workgroups(shape)) {
            Some([x, y, z]) => kernel.workgroups(x, y, z).dispatch()?,
            None => kernel.over(len).dispatch()?,
        };
        Ok(())
    }
}

impl Deref for GpuCall<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        self.graph
    }
}

impl DerefMut for GpuCall<'_> {
    fn deref_mut(&mut self) -> &mut Builder {
        self.graph
    }
}
