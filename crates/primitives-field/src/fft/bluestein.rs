//! Transforms of lengths with a large prime factor, as convolutions with a chirp.

use gpu_primitives::{Builder, Map, Result, Rows, Shader};

use super::{Axis, Complex, check_fits, fast_lens, pass, product, root_of_unity};

pub(super) fn transform(
    graph: &mut Builder,
    axis: Axis,
    input: Rows<Complex>,
    output: Option<Rows<Complex>>,
) -> Result<Rows<Complex>> {
    let (len, signals) = (u64::from(axis.len), input.capacity() / axis.len);
    // The chirp is even, so its two ends may share a place.
    let padded = fast_lens(2 * len - 2).next().unwrap_or(u64::MAX);
    let is_one_pass = padded <= pass::room(graph).into();
    if !is_one_pass {
        check_fits(graph, "padded input", padded.saturating_mul(signals.into()))?;
    }
    let padded = padded as u32;

    let sign = if axis.is_inverse { -1.0 } else { 1.0 };
    let chirp = (0..len).map(|j| root_of_unity(j * j, 2 * len)).map(|[re, im]| [re, sign * im]);
    let chirp = graph.upload("chirp", &chirp.collect::<Vec<_>>())?;
    let forward = Axis { len: padded, is_inverse: false, ..axis };

    let response = step(graph, "response", chirp, padded).over(padded).lazy()?;
    let response = pass::transform(graph, Axis { stride: 1, ..forward }, response, None)?;

    let (output, scale) = (graph.output("values", output, input.capacity())?, axis.scale(axis.len));
    if is_one_pass {
        let chirp = pass::Chirp { factors: chirp, response, scale };
        return pass::transform_with_chirp(graph, forward, chirp, input, output);
    }

    let spread = step(graph, "spread", chirp, padded).bind("values", input).bind("stride", axis.stride);
    let spread = spread.over(signals * padded).lazy()?;
    let spectra = pass::transform(graph, forward, spread, None)?;
    let spectra = product(graph, spectra, axis.stride, response)?;
    let convolved = pass::transform(graph, Axis { is_inverse: true, ..forward }, spectra, None)?;

    step(graph, "collect", chirp, padded)
        .bind("values", convolved)
        .bind("stride", axis.stride)
        .bind("scale", scale)
        .store_in(output)
}

fn step<'a>(graph: &'a mut Builder, name: &'a str, chirp: Rows<Complex>, padded: u32) -> Map<'a, Complex> {
    let map = graph.map(Shader::bundled("field/chirp.wgsl")).entry(name).label(name);
    map.bind("chirp", chirp).bind("padded", padded)
}
