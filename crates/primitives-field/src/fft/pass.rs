//! Transforms of smooth lengths, in as few passes through device memory as workgroup memory allows.

use gpu_primitives::{Builder, Result, Rows, Shader};

use super::{
    Axis, Complex,
    factors::{MAX_RADIX, factorize},
    root_of_unity,
};

/// The entries in the fine table of the shader's `root`.
const FINE_ROOTS: u32 = 1024;

pub(super) fn transform(
    graph: &mut Builder,
    axis: Axis,
    input: Rows<Complex>,
    output: Option<Rows<Complex>>,
) -> Result<Rows<Complex>> {
    let min_lines = graph.context().tuning("fft.min_lines", 4);
    let room = room(graph, size_of::<f32>());
    let lens = if axis.len <= room / axis.stride.min(min_lines) {
        vec![axis.len]
    } else {
        factorize(axis.len, (room / min_lines).max(MAX_RADIX), |lens| lens[0])
    };
    let (mut values, mut done) = (input, 1);
    for len in lens {
        let target = graph.output("values", output.filter(|_| done * len == axis.len), input.capacity())?;
        Pass { axis, len, done }.add(graph, values, target)?;
        (values, done) = (target, done * len);
    }
    Ok(values)
}

/// How many values of `bytes` a workgroup can exchange, leaving room for the shader's padding.
fn room(graph: &Builder, bytes: usize) -> u32 {
    let capabilities = graph.capabilities();
    let fitting = capabilities.limits.max_compute_workgroup_storage_size / bytes as u32 / 7 * 6;
    fitting.min(capabilities.max_threads() * MAX_RADIX)
}

/// One stage of radix `len`, after stages whose radices multiply to `done`.
struct Pass {
    axis: Axis,
    len: u32,
    done: u32,
}

impl Pass {
    fn add(&self, graph: &mut Builder, input: Rows<Complex>, output: Rows<Complex>) -> Result<()> {
        let Self { axis, len, done } = *self;
        let (load_step, store_step) = (axis.len / len * axis.stride, done * axis.stride);
        let role = match (load_step, store_step, done) {
            (1, ..) => "whole",
            (_, 1, _) => "opening",
            (.., 1) => "strided",
            _ => "later",
        };
        let tuning = |name, default| graph.context().tuning(name, default);
        let wanted = match load_step {
            1 => tuning("fft.along", 2048) / len,
            _ => (tuning("fft.across", 4096) / len).max(tuning("fft.min_lines", 4)),
        };
        let lines = 1 << wanted.min(room(graph, size_of::<f32>()) / len).max(1).ilog2();
        // A thread holds as many butterflies of a stage as make up to MAX_RADIX values.
        let held = tuning("fft.held", 16);
        let threads_for = |radices: &[u32]| {
            let threads = radices.iter().map(|radix| (lines * len / radix).div_ceil(held / radix));
            threads.max().unwrap_or(1)
        };
        let radices = factorize(len, MAX_RADIX, threads_for);
        let threads = threads_for(&radices).next_multiple_of(32).min(graph.capabilities().max_threads());
        let is_split = lines * len > room(graph, size_of::<Complex>()) || tuning("fft.split", 0) == 1;
        let force_loop = tuning("fft.loops", 0) == 1;

        let grid = graph.grid(input.capacity() / len, lines, u32::MAX, &[])?;
        let twiddles = self.twiddles(&radices);
        let twiddles = (!twiddles.is_empty()).then(|| graph.upload("twiddles", &twiddles)).transpose()?;
        let radices: Vec<_> = radices.iter().map(u32::to_string).collect();
        let kernel = graph.kernel("pass", Shader::bundled("field/fft.wgsl"));
        (if axis.in_place { kernel } else { kernel.bind("input", input) })
            .define("IN_PLACE", axis.in_place)
            .define("ROLE", role)
            .define("RADICES", &*radices.join(" "))
            .define("LINES", lines)
            .define("THREADS", threads)
            .define("SPLIT", is_split)
            .define("LOOPS", force_loop || grid.groups() < grid.most_tiles())
            .bind("output", output)
            .bind("twiddles", twiddles)
            .bind("load_step", load_step)
            .bind("store_step", store_step)
            .bind("stride", axis.stride)
            .bind("direction", if axis.is_inverse { -1.0 } else { 1.0 })
            .bind("scale", axis.scale(len))
            .grid(&grid)
            .dispatch()
            .map(drop)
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
