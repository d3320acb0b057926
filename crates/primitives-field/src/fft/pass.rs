//! One pass of a transform through device memory.

use gpu_primitives::{Builder, Kernel, Result, Shader};

use super::{
    Complex,
    factors::{MAX_RADIX, USUAL_RADIX, factorize, is_smooth},
    root_of_unity,
};

/// The entries in the fine table of the shader's `root`.
const FINE_ROOTS: u32 = 1024;

/// The fewest strided lines in a workgroup, which make accesses of 32 bytes. On an H100, 8 would split the
/// columns of 2048 x 2048 into two passes, for 18% more time; on an H200, 2 took 33% more.
pub(super) const MIN_LINES: u32 = 4;

/// The values that a workgroup takes if its lines allow. On an H100, 1024 and 4096 are within 4%.
const GROUP_VALUES: u32 = 2048;

const MAX_THREADS: u32 = 1024;

/// How many values a workgroup can exchange, leaving room for the shader's padding.
pub(super) fn room(graph: &Builder) -> u32 {
    let capabilities = graph.capabilities();
    let fitting = capabilities.limits.max_compute_workgroup_storage_size / 4 / 7 * 6;
    fitting.min(capabilities.max_threads().min(MAX_THREADS) * USUAL_RADIX)
}

/// The longest line whose values are `step` apart that a pass takes at full speed.
pub(super) fn longest(graph: &Builder, step: u32) -> u32 {
    (room(graph) / step.min(MIN_LINES)).max(MAX_RADIX)
}

/// The fewest passes over strided lines that transform `len` values, with lengths as even as can be.
pub(super) fn strided_lens(graph: &Builder, len: u32) -> Vec<u32> {
    factorize(len, longest(graph, MIN_LINES), |lens| lens[0])
}

/// Transforms of `lines` lines of `len` values, after passes whose lengths multiply to `done`.
pub(super) struct Pass {
    pub len: u32,
    pub done: u32,
    pub lines: u32,
    /// The lines that a workgroup should take at least: 1 if they are contiguous.
    pub fewest_lines: u32,
    /// Whether it transforms them a second time.
    pub returns: bool,
}

impl Pass {
    /// Adds the bundled `shader`, which includes `field/fft_pass.wgsl`, with its own bindings from `bind`.
    pub fn add(&self, graph: &mut Builder, shader: &str, bind: impl FnOnce(Kernel) -> Kernel) -> Result<()> {
        let len = self.len;
        let wanted = (GROUP_VALUES / len).max(self.fewest_lines);
        let lines = 1 << wanted.min(room(graph) / len).max(1).ilog2();
        // A thread holds as many butterflies of a stage as make up to `most` values.
        let most = if is_smooth(len, USUAL_RADIX) { USUAL_RADIX } else { MAX_RADIX };
        let threads_for = |radices: &[u32]| {
            let threads = radices.iter().map(|radix| (lines * len / radix).div_ceil(most / radix));
            threads.max().unwrap_or(1)
        };
        let radices = factorize(len, most, threads_for);
        let threads = threads_for(&radices)
            .next_multiple_of(32)
            .min(graph.capabilities().max_threads().min(MAX_THREADS));

        let twiddles = self.twiddles(&radices);
        let twiddles = (!twiddles.is_empty()).then(|| graph.upload("twiddles", &twiddles)).transpose()?;
        let radices: Vec<_> = radices.iter().map(u32::to_string).collect();
        // A loop over tiles doubled the time on an H100, so more dispatches are better.
        let most_lines =
            graph.capabilities().limits.max_compute_workgroups_per_dimension.saturating_mul(lines);
        let slice = graph.slice_rows().unwrap_or(u32::MAX).min(most_lines);
        let grid = graph.sliced(slice, |graph| graph.grid(self.lines, lines, u32::MAX, &[]))?;
        bind(graph.kernel("pass", Shader::bundled(shader)))
            .define("IS_LATER", self.done > 1)
            .define("RADICES", &*radices.join(" "))
            .define("LINES", lines)
            .define("THREADS", threads)
            .define("LOOPS", grid.groups() < self.lines.div_ceil(lines))
            .bind("twiddles", twiddles)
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
        let back = radices.iter().rev().filter(|_| self.returns);
        for &radix in radices.iter().chain(back) {
            for power in [1, 2, 4, 8, 16].into_iter().filter(|&power| power < radix && staged > 1) {
                push(staged, power, staged * radix);
            }
            staged = if staged * radix < self.len { staged * radix } else { 1 };
        }
        if self.done > 1 {
            let whole = self.done * self.len;
            push(FINE_ROOTS, 1, whole);
            push(whole.div_ceil(FINE_ROOTS), FINE_ROOTS, whole);
        }
        table
    }
}
