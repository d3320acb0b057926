//! Convolution with a kernel that is a product of two factors.

use gpu_primitives::{Builder, Result, Rows};

use super::{Shape, direct};

/// The outputs that a thread of the shader sums at a time, and the lines of a block.
const RUN: u32 = 16;

/// A workgroup of `field/separable.wgsl`, which applies both factors.
#[derive(Clone, Copy)]
struct Strip {
    /// One for each column of a block and its rim.
    threads: u32,
    /// The columns of a block.
    wide: u32,
}

impl Strip {
    /// The cheapest that fits the device, with its cost.
    fn of(graph: &Builder, shape: Shape) -> Option<(Self, f64)> {
        let (capabilities, [taps_x, taps_y]) = (graph.capabilities(), shape.kernel_size);
        let fits = |&threads: &u32| {
            let words = u64::from(RUN * (threads + 1)) + u64::from(taps_x) + u64::from(taps_y) + 8;
            threads <= capabilities.max_threads()
                && 4 * words <= capabilities.limits.max_compute_workgroup_storage_size.into()
        };
        let rim = (taps_x - 1).next_multiple_of(RUN);
        let threads = [64, 128, 224, 480].into_iter().filter(fits).filter(|&threads| threads > rim);
        let strips = threads.map(|threads| Self { threads, wide: threads - rim });
        strips.map(|strip| (strip, strip.cost(shape))).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Fitted to the `convolve_separable_*` benchmarks on an H100.
    fn cost(self, Shape { size: [width, height], kernel_size, .. }: Shape) -> f64 {
        let [taps_x, taps_y] = kernel_size.map(f64::from);
        let outputs = f64::from(width.next_multiple_of(self.wide)) * f64::from(height.next_multiple_of(RUN));
        // A workgroup that has a multiprocessor to itself leaves it idle at each barrier.
        let crowding = if self.threads > 256 { 1.25 } else { 1.0 };
        let each =
            (2.0 + 0.048 * (taps_x + taps_y)) * crowding * f64::from(self.threads) / f64::from(self.wide);
        2e6 + outputs.max(f64::from(RUN) * 65536.0) * each.max(3.1)
    }
}

/// How one factor is applied alone: by a strip, or else directly.
fn alone(graph: &Builder, factor: Shape) -> (Option<Strip>, f64) {
    let direct = direct::cost(factor);
    Strip::of(graph, factor)
        .filter(|&(_, cost)| cost < direct)
        .map_or((None, direct), |(strip, cost)| (Some(strip), cost))
}

/// The strip that applies both factors, unless two passes are cheaper; and the expected time in picoseconds.
fn together(graph: &Builder, shape: Shape) -> (Option<Strip>, f64) {
    let apart: f64 = factors(shape).map(|factor| alone(graph, factor).1).iter().sum();
    Strip::of(graph, shape)
        .filter(|&(_, cost)| cost < apart)
        .map_or((None, apart), |(strip, cost)| (Some(strip), cost))
}

/// The expected time in picoseconds.
pub(super) fn cost(graph: &Builder, shape: Shape) -> f64 {
    together(graph, shape).1
}

pub(super) fn convolve(
    graph: &mut Builder,
    shape: Shape,
    field: Rows<f32>,
    [along_x, along_y]: [Rows<f32>; 2],
    output: Rows<f32>,
) -> Result<()> {
    let add = |graph: &mut Builder, label, strip: Strip, shape: Shape, from, [x, y]: [Rows<f32>; 2], to| {
        direct::blocks(graph, label, "field/separable.wgsl", shape, from, to)?
            .define("TAPS_X", shape.kernel_size[0])
            .define("TAPS_Y", shape.kernel_size[1])
            .define("THREADS", strip.threads)
            .bind("along_x", x)
            .bind("along_y", y)
            .dispatch()
            .map(drop)
    };
    if let (Some(strip), _) = together(graph, shape) {
        return add(graph, "separable", strip, shape, field, [along_x, along_y], output);
    }
    let ([rows, columns], halfway) = (factors(shape), graph.transient("halfway", field.capacity())?);
    let one = graph.literal(1.0);
    let one = graph.constant(one, 1)?;
    match alone(graph, rows).0 {
        Some(strip) => add(graph, "rows", strip, rows, field, [along_x, one], halfway)?,
        None => direct::convolve(graph, "rows", rows, field, along_x, halfway)?,
    }
    match alone(graph, columns).0 {
        Some(strip) => add(graph, "columns", strip, columns, halfway, [one, along_y], output),
        None => direct::convolve(graph, "columns", columns, halfway, along_y, output),
    }
}

/// The shape of each pass alone.
fn factors(shape: Shape) -> [Shape; 2] {
    let [width, height] = shape.kernel_size;
    [[width, 1], [1, height]].map(|kernel_size| Shape { kernel_size, ..shape })
}
