//! Transforms of lengths with a large prime factor, as convolutions with a chirp.

use gpu_primitives::{Builder, Result, Rows};
use rustfft::{FftPlannerScalar, num_complex::Complex32};

use super::{Axis, Complex, Cyclic, fast_lens, root_of_unity};

pub(super) fn transform(
    graph: &mut Builder,
    axis: Axis,
    input: Rows<Complex>,
    output: Rows<Complex>,
) -> Result<()> {
    let (len, signals) = (u64::from(axis.len), u64::from(input.capacity() / axis.len));
    // The chirp is even, so its two ends may share a place.
    let cost = |&padded: &u64| {
        Cyclic::cost(graph, padded, signals).map_or(u64::MAX, |each| (each * padded as f64) as u64)
    };
    let padded = fast_lens(2 * len - 2).take(4).min_by_key(cost).unwrap_or(u64::MAX);
    let cyclic = Cyclic::new(graph, "padded input", padded, axis.stride, signals)?;

    let sign = if axis.is_inverse { -1.0 } else { 1.0 };
    let chirp: Vec<_> =
        (0..len).map(|j| root_of_unity(j * j, 2 * len)).map(|[re, im]| [re, sign * im]).collect();
    let response = graph.upload("response", &response(&chirp, &cyclic.order()))?;
    let chirp = graph.upload("chirp", &chirp)?;
    cyclic.convolve(graph, response, axis.scale(axis.len), &|kernel| {
        kernel.define("ENDS", "chirp").bind("input", input).bind("output", output).bind("chirp", chirp)
    })
}

/// The spectrum of what the signals are convolved with, at these `frequencies`. It is the same in every encoding.
fn response(chirp: &[Complex], frequencies: &[u32]) -> Vec<Complex> {
    let padded = frequencies.len();
    let value =
        |j: usize| chirp.get(j.min(padded - j)).map_or(Complex32::ZERO, |&[re, im]| Complex32::new(re, -im));
    let mut values: Vec<_> = (0..padded).map(value).collect();
    FftPlannerScalar::new().plan_fft_forward(padded).process(&mut values);
    frequencies.iter().map(|&k| [values[k as usize].re, values[k as usize].im]).collect()
}
