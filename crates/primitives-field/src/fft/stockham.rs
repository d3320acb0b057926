//! Transforms of smooth lengths, in as few passes through device memory as workgroup memory allows.

use gpu_primitives::{Builder, Result, Rows};

use super::{
    Axis, Complex,
    pass::{MIN_LINES, Pass, longest, strided_lens},
};
use crate::shape::is_one_piece;

pub(super) fn transform(
    graph: &mut Builder,
    axis: Axis,
    input: Rows<Complex>,
    output: Rows<Complex>,
) -> Result<()> {
    if is_single(graph, axis) {
        return stage(graph, axis, axis.len, 1, Some(input), output);
    }
    let lens = strided_lens(graph, axis.len);
    let ends_in_place = can_work_in(graph, output)?;
    let (mut values, mut done) = (input, 1);
    for (passes_left, len) in (0..lens.len()).rev().zip(lens) {
        let is_output = passes_left <= usize::from(ends_in_place);
        let target = if is_output { output } else { graph.transient("values", input.capacity())? };
        stage(graph, axis, len, done, (passes_left > 0 || !ends_in_place).then_some(values), target)?;
        (values, done) = (target, done * len);
    }
    Ok(())
}

/// For an axis that [`is_single`], and values that it [`can_work_in`].
pub(super) fn transform_in_place(graph: &mut Builder, axis: Axis, values: Rows<Complex>) -> Result<()> {
    stage(graph, axis, axis.len, 1, None, values)
}

/// Whether one pass transforms `axis`.
pub(super) fn is_single(graph: &Builder, axis: Axis) -> bool {
    axis.is_smooth() && axis.len <= longest(graph, axis.stride)
}

/// Whether a pass can read `output` back as it lies. The last pass of an axis stores where it loaded, so
/// working in place saves a buffer, and its stores hit the cache.
pub(super) fn can_work_in(graph: &Builder, output: Rows<Complex>) -> Result<bool> {
    Ok(!graph.is_computed(output)? && is_one_piece(graph, output.erase())?)
}

/// One stage of radix `len`, after stages whose radices multiply to `done`. With no `input` it works in place.
fn stage(
    graph: &mut Builder,
    axis: Axis,
    len: u32,
    done: u32,
    input: Option<Rows<Complex>>,
    output: Rows<Complex>,
) -> Result<()> {
    let (load_step, store_step) = (axis.len / len * axis.stride, done * axis.stride);
    let role = match (load_step, store_step) {
        (1, _) => "whole",
        (_, 1) => "opening",
        _ => "strided",
    };
    let fewest_lines = if load_step > 1 { MIN_LINES } else { 1 };
    let pass = Pass { len, done, lines: output.capacity() / len, fewest_lines, returns: false };
    pass.add(graph, "field/fft.wgsl", |kernel| {
        (if input.is_some() { kernel.bind("input", input) } else { kernel })
            .define("IN_PLACE", input.is_none())
            .define("ROLE", role)
            .bind("output", output)
            .bind("load_step", load_step)
            .bind("store_step", store_step)
            .bind("stride", axis.stride)
            .bind("direction", if axis.is_inverse { -1.0 } else { 1.0 })
            .bind("scale", axis.scale(len))
    })
}
