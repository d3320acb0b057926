//! FFTs, transposes, stencils and convolutions. A field is the largest square or cube within `n` rows.

use anyhow::Result;
use gpu_primitives_field::{
    Boundary, Complex, Convolution, Edges, Fft2d, FiniteDifference, FiniteDifference2d, FiniteDifference3d,
    Row, Rows, Strategy, Transpose,
};
use gpu_testkit::{
    bench::{Bench, Case, Outcome},
    random_f32,
};
use reference::{Operator, Sampled};

#[path = "../../../crates/primitives-field/tests/field/reference.rs"]
mod reference;

const LARGE: &[u32] = &[24];

macro_rules! stencil {
    ($op:literal, $operator:ident, $make:expr) => {
        Case { op: $op, log2_sizes: LARGE, run: |bench, n| stencil(bench, n, Operator::$operator, $make) }
    };
}

/// A square kernel of `$taps` a side. `Auto` should keep level with the best of the others.
macro_rules! convolution {
    ($kind:ident, $name:literal, $strategy:ident, $taps:literal) => {
        Case {
            op: concat!("convolve_", $name, "_", $taps),
            log2_sizes: LARGE,
            run: |bench, n| convolve(bench, square(n), Kernel::$kind, $taps, Strategy::$strategy),
        }
    };
}

pub(super) const CASES: &[Case] = &[
    Case { op: "fft2d", log2_sizes: &[22, 24], run: |bench, n| fft(bench, square(n), 1) },
    // 1920 x 1080 at its own size, which is 1% short of 2^21 points.
    Case { op: "fft2d_1080p", log2_sizes: &[21], run: |bench, n| fft(bench, widescreen(n), 1) },
    Case { op: "fft2d_tall", log2_sizes: LARGE, run: |bench, n| fft(bench, [37, n / 37], 1) },
    Case { op: "fft1d", log2_sizes: LARGE, run: |bench, n| fft(bench, [n, 1], 1) },
    Case { op: "fft1d_batch_1024", log2_sizes: LARGE, run: |bench, n| fft(bench, [1024, 1], n / 1024) },
    Case { op: "fft1d_batch_1021", log2_sizes: LARGE, run: |bench, n| fft(bench, [1021, 1], n / 1021) },
    Case { op: "transpose", log2_sizes: &[24, 26], run: |bench, n| transpose::<f32>(bench, square(n)) },
    Case {
        op: "transpose_complex",
        log2_sizes: LARGE,
        run: |bench, n| transpose::<Complex>(bench, square(n)),
    },
    Case { op: "transpose_thin", log2_sizes: LARGE, run: |bench, n| transpose::<f32>(bench, [n / 3, 3]) },
    stencil!("gradient2d", Gradient, FiniteDifference2d::gradient),
    stencil!("divergence2d", Divergence, FiniteDifference2d::divergence),
    stencil!("curl2d", Curl, FiniteDifference2d::curl),
    stencil!("laplacian2d", Laplacian, FiniteDifference2d::laplacian),
    stencil!("gradient3d", Gradient, FiniteDifference3d::gradient),
    stencil!("gradient3d_packed", Gradient, FiniteDifference3d::packed_gradient),
    stencil!("divergence3d", Divergence, FiniteDifference3d::divergence::<[f32; 4]>),
    stencil!("curl3d", Curl, FiniteDifference3d::<[f32; 4]>::curl),
    stencil!("curl3d_packed", Curl, FiniteDifference3d::<[f32; 3]>::curl),
    stencil!("laplacian3d", Laplacian, FiniteDifference3d::laplacian),
    convolution!(Full, "direct", Direct, 3),
    convolution!(Full, "direct", Direct, 7),
    convolution!(Full, "direct", Direct, 15),
    convolution!(Full, "direct", Direct, 23),
    convolution!(Full, "direct", Direct, 31),
    convolution!(Full, "fft", Fft, 15),
    convolution!(Full, "fft", Fft, 23),
    convolution!(Full, "fft", Fft, 31),
    convolution!(Full, "fft", Fft, 63),
    convolution!(Full, "fft", Fft, 127),
    convolution!(Full, "auto", Auto, 15),
    convolution!(Full, "auto", Auto, 23),
    convolution!(Full, "auto", Auto, 31),
    convolution!(Separable, "separable", Separable, 7),
    convolution!(Separable, "separable", Separable, 15),
    convolution!(Separable, "separable", Separable, 31),
    convolution!(Separable, "separable", Separable, 63),
    convolution!(Separable, "separable", Separable, 127),
    // A field of 17 columns, and one of 17 lines.
    Case {
        op: "convolve_separable_tall_15",
        log2_sizes: LARGE,
        run: |bench, n| convolve(bench, [17, n / 17], Kernel::Separable, 15, Strategy::Auto),
    },
    Case {
        op: "convolve_auto_flat_15",
        log2_sizes: LARGE,
        run: |bench, n| convolve(bench, [n / 17, 17], Kernel::Full, 15, Strategy::Auto),
    },
    convolution!(Separable, "separable_auto", Auto, 7),
    convolution!(Separable, "separable_auto", Auto, 15),
    convolution!(Separable, "separable_auto", Auto, 127),
];

fn square(n: u32) -> [u32; 2] {
    [n.isqrt(); 2]
}

fn widescreen(n: u32) -> [u32; 2] {
    [16, 9].map(|side| side * (n / 144).isqrt().max(1))
}

fn random<T: Row>(len: u32) -> Vec<T> {
    bytemuck::pod_collect_to_vec(&random_f32(1, len * T::format().words()))
}

fn fft(bench: &Bench, size: [u32; 2], batch: u32) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (input, values) = bench.input(&mut graph, "field", || random(size[0] * size[1] * batch))?;
    bench.floor(2 * size_of_val(&values[..]) as u64);
    let output = graph.add(Fft2d::new(input, size).batch(batch))?;
    let output = graph.export(output)?;
    bench.measure(graph, |plan| {
        let want = bench.keep("expected", || reference::fft(&values, size, false));
        Ok(reference::rms_error(&plan.read(output)?, &want) < 1e-6)
    })
}

fn transpose<T: Row + PartialEq>(bench: &Bench, size: [u32; 2]) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (input, values) = bench.input(&mut graph, "matrix", || random::<T>(size[0] * size[1]))?;
    bench.floor(2 * size_of_val(&values[..]) as u64);
    let output = graph.add(Transpose::new(input, size))?;
    bench.measure_rows(graph, output, || reference::transpose(&values, size))
}

/// Compares every `step`-th value. A prime step meets every column and every edge.
fn is_close(got: &[f32], step: usize, tolerance: f64, want: impl Fn(usize) -> f64) -> bool {
    (0..got.len()).step_by(step).all(|at| (f64::from(got[at]) - want(at)).abs() <= tolerance)
}

fn stencil<const AXES: usize, I: Row, O: Row>(
    bench: &Bench,
    n: u32,
    operator: Operator,
    make: fn(Rows<I>, [u32; AXES]) -> FiniteDifference<AXES, O>,
) -> Result<Outcome> {
    let side = (4u32..).take_while(|side| side.pow(AXES as u32) <= n).last().unwrap_or(4);
    let mut graph = bench.graph();
    let (input, values) = bench.input(&mut graph, "field", || random::<I>(side.pow(AXES as u32)))?;
    bench.floor((values.len() * (size_of::<I>() + size_of::<O>())) as u64);
    let output = graph.add(make(input, [side; AXES]))?;
    let output = graph.export(output)?;
    let (values, words) = (bytemuck::cast_slice(&values), O::format().words() as usize);
    let field = Sampled { values, size: &[side; AXES], spacing: &[1.0; AXES], edges: Edges::OneSided };
    bench.measure(graph, |plan| {
        let want = |word| field.apply(operator, word / words, word % words);
        Ok(is_close(bytemuck::cast_slice(&plan.read(output)?), 101, 1e-5, want))
    })
}

enum Kernel {
    Full,
    Separable,
}

fn convolve(bench: &Bench, size: [u32; 2], kind: Kernel, taps: u32, strategy: Strategy) -> Result<Outcome> {
    let mut graph = bench.graph();
    let (field, values) = bench.input(&mut graph, "field", || random(size[0] * size[1]))?;
    bench.floor(2 * size_of_val(&values[..]) as u64);
    let (along_x, along_y) = (random_f32(2, taps), random_f32(3, taps));
    let kernel = reference::outer_product(&along_x, &along_y);
    let convolution = match kind {
        Kernel::Full => Convolution::new(field, size, graph.upload("kernel", &kernel)?, [taps; 2]),
        Kernel::Separable => {
            Convolution::separable(field, size, graph.upload("x", &along_x)?, graph.upload("y", &along_y)?)
        }
    };
    let output = graph.add(convolution.strategy(strategy))?;
    let output = graph.export(output)?;
    bench.measure(graph, |plan| {
        let want = |row| reference::convolve_at((&values, size), (&kernel, [taps; 2]), Boundary::Zero, row);
        Ok(is_close(&plan.read(output)?, if taps < 64 { 4099 } else { 40_009 }, 1e-5 * f64::from(taps), want))
    })
}
