//! Pointwise stages, and what the image cases share. `--pipeline` makes a stage of every other case.

use anyhow::Result;
use gpu_pipeline::{
    Blueprint, Element, Frame, Input, Pipeline, Pointwise, Port, Settings, Shape, Stage, TensorType,
};
use gpu_testkit::{
    bench::{Bench, Case, Outcome, Timing},
    random_u32,
};

pub(super) const CASES: &[Case] = &[
    Case { op: "pointwise_fused", log2_sizes: &[26], run: |bench, n| pointwise(bench, n, true) },
    Case { op: "pointwise_unfused", log2_sizes: &[26], run: |bench, n| pointwise(bench, n, false) },
];

/// `stages` from the input `in` to the output `out`.
pub(super) fn pipeline(
    bench: &Bench,
    stages: impl IntoIterator<Item = Stage>,
    is_resident: bool,
    settings: Settings,
) -> Result<Pipeline> {
    let mut blueprint = Blueprint::new();
    let input = blueprint.input("in", Port::tensor())?;
    let last = blueprint.chain(input, stages)?;
    if is_resident { blueprint.gpu_output("out", last) } else { blueprint.output("out", last) }?;
    Ok(Pipeline::new(&bench.gpu, blueprint, settings)?)
}

/// Times `stages` from one of the caller's buffers to another, which must then be within `tolerance` of `expected`.
pub(super) fn resident(
    bench: &Bench,
    (stages, fusion): (impl IntoIterator<Item = Stage>, bool),
    (bytes, ty): (&[u8], TensorType),
    expected: impl FnOnce() -> Vec<u8>,
    tolerance: u8,
) -> Result<Outcome> {
    let mut pipeline = pipeline(bench, stages, true, Settings { fusion, ..Settings::default() })?;
    if bench.is_dry_run() {
        pipeline.prepare(&[("in", ty)])?;
        pipeline.graphs().for_each(|graph| bench.collect(graph.plan));
        return Ok(Outcome { timing: Timing::default(), is_right: true });
    }
    let (gpu, expected) = (&bench.gpu, bench.keep("expected", expected));
    bench.floor((bytes.len() + expected.len()) as u64);
    let input =
        (*bench.keep("input", || gpu.upload::<u32>("in", &bytemuck::pod_collect_to_vec(bytes)))).clone()?;
    let output = gpu.zeroed::<u32>("out", expected.len().div_ceil(4) as u32)?;
    let frame = Frame::new().with("in", Input::buffer(&input, ty)).writing("out", &output);
    let timing = bench.time(|encoder| Ok(pipeline.encode(encoder, &frame)?))?;
    let words = gpu.read::<u32>(&output)?;
    let mut pairs = bytemuck::cast_slice::<_, u8>(&words).iter().zip(&*expected);
    Ok(Outcome { timing, is_right: pairs.all(|(got, want)| got.abs_diff(*want) <= tolerance) })
}

fn pointwise(bench: &Bench, n: u32, fusion: bool) -> Result<Outcome> {
    let stage = |(name, body)| {
        Stage::pointwise(name, Pointwise::elements(format!("fn map(x: u32) -> u32 {{ return {body}; }}")))
    };
    let stages = [("scale", "3u * x"), ("shift", "x + 7u"), ("fold", "x ^ (x >> 9u)")].map(stage);
    let words = bench.keep("words", || random_u32(1, n));
    let expected = || {
        words
            .iter()
            .map(|x| x.wrapping_mul(3).wrapping_add(7))
            .flat_map(|x| (x ^ (x >> 9)).to_le_bytes())
            .collect()
    };
    resident(
        bench,
        (stages, fusion),
        (bytemuck::cast_slice(&words), Shape::vector(n).of(Element::U32)),
        expected,
        0,
    )
}
