//! Transforms of smooth lengths, in as few passes through device memory as workgroup memory allows.

use gpu_primitives::{Builder, Result, Rows, Shader};

use super::{
    Axis, Complex,
    factors::{MAX_RADIX, factorize, is_smooth},
    root_of_unity,
};
use crate::shape::is_one_piece;

/// The entries in the fine table of the shader's `root`.
const FINE_ROOTS: u32 = 1024;

/// The fewest strided lines in a workgroup, which make accesses of 32 bytes. On an H100, 8 would split the
/// columns of 2048 x 2048 into two passes, for 18% more time; on an H200, 2 took 33% more.
const MIN_LINES: u32 = 4;

/// The values that a workgroup takes if its lines allow. On an H100, 1024 and 4096 are within 4%.
const GROUP_VALUES: u32 = 2048;

const MAX_THREADS: u32 = 1024;

pub(super) fn transform(
    graph: &mut Builder,
    axis: Axis,
    input: Rows<Complex>,
    output: Option<Rows<Complex>>,
) -> Result<Rows<Complex>> {
    if is_single(graph, axis) {
        let output = graph.output("values", output, input.capacity())?;
        return Pass { axis, len: axis.len, done: 1, chirp: None }.add(graph, Some(input), output);
    }
    let lens = factorize(axis.len, (room(graph) / MIN_LINES).max(MAX_RADIX), |lens| lens[0]);
    let output = graph.output("values", output, input.capacity())?;
    let ends_in_place = can_work_in(graph, output)?;
    let (mut values, mut done) = (input, 1);
    for (passes_left, len) in (0..lens.len()).rev().zip(lens) {
        let is_output = passes_left <= usize::from(ends_in_place);
        let target = if is_output { output } else { graph.transient("values", input.capacity())? };
        let source = (passes_left > 0 || !ends_in_place).then_some(values);
        values = Pass { axis, len, done, chirp: None }.add(graph, source, target)?;
        done *= len;
    }
    Ok(values)
}

/// For an axis that [`is_single`], and values that it [`can_work_in`].
pub(super) fn transform_in_place(graph: &mut Builder, axis: Axis, values: Rows<Complex>) -> Result<()> {
    Pass { axis, len: axis.len, done: 1, chirp: None }.add(graph, None, values).map(drop)
}

/// What turns two transforms of a smooth length into one of any shorter length, up to half that and one.
#[derive(Clone, Copy)]
pub(super) struct Chirp {
    /// A value for each place of the shorter length.
    pub factors: Rows<Complex>,
    /// The spectrum of what the signals are convolved with.
    pub response: Rows<Complex>,
    /// For the results.
    pub scale: f32,
}

/// Bluestein's method in one pass, for a forward `padded` axis whose length is within [`room`].
pub(super) fn transform_with_chirp(
    graph: &mut Builder,
    padded: Axis,
    chirp: Chirp,
    input: Rows<Complex>,
    output: Rows<Complex>,
) -> Result<Rows<Complex>> {
    Pass { axis: padded, len: padded.len, done: 1, chirp: Some(chirp) }.add(graph, Some(input), output)
}

/// Whether one pass transforms `axis`.
pub(super) fn is_single(graph: &Builder, axis: Axis) -> bool {
    is_smooth(axis.len) && axis.len <= room(graph) / axis.stride.min(MIN_LINES)
}

/// Whether a pass can read `output` back as it lies. The last pass of an axis stores where it loaded, so
/// working in place saves a buffer, and its stores hit the cache.
pub(super) fn can_work_in(graph: &Builder, output: Rows<Complex>) -> Result<bool> {
    Ok(!graph.is_computed(output)? && is_one_piece(graph, output.erase())?)
}

/// How many values a workgroup can exchange, leaving room for the shader's padding.
pub(super) fn room(graph: &Builder) -> u32 {
    let capabilities = graph.capabilities();
    let fitting = capabilities.limits.max_compute_workgroup_storage_size / 4 / 7 * 6;
    fitting.min(capabilities.max_threads().min(MAX_THREADS) * MAX_RADIX)
}

/// One stage of radix `len`, after stages whose radices multiply to `done`.
struct Pass {
    axis: Axis,
    len: u32,
    done: u32,
    chirp: Option<Chirp>,
}

impl Pass {
    /// Returns `output`, which is the input too if there is no other.
    fn add(
        &self,
        graph: &mut Builder,
        input: Option<Rows<Complex>>,
        output: Rows<Complex>,
    ) -> Result<Rows<Complex>> {
        let Self { axis, len, done, chirp } = *self;
        let (load_step, store_step) = (axis.len / len * axis.stride, done * axis.stride);
        let role = match (load_step, store_step, done) {
            (1, ..) => "whole",
            (_, 1, _) => "opening",
            (.., 1) => "strided",
            _ => "later",
        };
        let wanted = (GROUP_VALUES / len).max(if load_step == 1 { 1 } else { MIN_LINES });
        let lines = 1 << wanted.min(room(graph) / len).max(1).ilog2();
        // A thread holds as many butterflies of a stage as make up to MAX_RADIX values.
        let threads_for = |radices: &[u32]| {
            let threads = radices.iter().map(|radix| (lines * len / radix).div_ceil(MAX_RADIX / radix));
            threads.max().unwrap_or(1)
        };
        let radices = factorize(len, MAX_RADIX, threads_for);
        let threads = threads_for(&radices)
            .next_multiple_of(32)
            .min(graph.capabilities().max_threads().min(MAX_THREADS));

        let line_len = chirp.map_or(len, |chirp| chirp.factors.capacity());
        let grid = graph.grid(output.capacity() / line_len, lines, u32::MAX, &[])?;
        let mut twiddles = self.twiddles(&radices);
        if chirp.is_some() {
            twiddles.extend(self.twiddles(&radices.iter().rev().copied().collect::<Vec<_>>()));
        }
        let twiddles = (!twiddles.is_empty()).then(|| graph.upload("twiddles", &twiddles)).transpose()?;
        let radices: Vec<_> = radices.iter().map(u32::to_string).collect();
        let kernel = graph.kernel("pass", Shader::bundled("field/fft.wgsl"));
        (if input.is_some() { kernel.bind("input", input) } else { kernel })
            .define("IN_PLACE", input.is_none())
            .define("ROLE", role)
            .define("CHIRP", chirp.is_some())
            .define("RADICES", &*radices.join(" "))
            .define("LINES", lines)
            .define("THREADS", threads)
            .define("LOOPS", grid.groups() < grid.most_tiles())
            .bind("output", output)
            .bind("twiddles", twiddles)
            .bind("chirp", chirp.map(|chirp| chirp.factors))
            .bind("response", chirp.map(|chirp| chirp.response))
            .bind("load_step", load_step)
            .bind("store_step", store_step)
            .bind("stride", axis.stride)
            .bind("direction", if axis.is_inverse { -1.0 } else { 1.0 })
            .bind("scale", chirp.map_or(axis.scale(len), |chirp| chirp.scale / len as f32))
            .grid(&grid)
            .dispatch()?;
        Ok(output)
    }

    /// The table that the shader describes.
    fn twiddles(&self, radices: &[u32]) -> Vec<Complex> {
        let (mut table, mut staged) = (Vec::new(), 1);
        let mut push = |count: u32, step: u32, of: u32| {
            table.extend((0..count).map(|k| root_of_unity(u64::from(k) * u64::from(step), of.into())));
        };
        for &radix in radices {
            for power in [1, 2, 4, 8].into_iter().filter(|&power| power < radix && staged > 1) {
                push(staged, power, staged * radix);
            }
            staged *= radix;
        }
        if self.done > 1 {
            let whole = self.done * self.len;
            push(FINE_ROOTS, 1, whole);
            push(whole.div_ceil(FINE_ROOTS), FINE_ROOTS, whole);
        }
        table
    }
}
