//! Pointwise stages and the main primitives, through the pipeline. Compare `pipeline_scan` with `scan`, and so on.

use anyhow::Result;
use gpu_pipeline::{
    Blueprint, Element, Frame, GpuCall, Input, Pipeline, Pointwise, Port, Settings, Shape, Stage, TensorType,
};
use gpu_primitives::{Histogram, Reduction, Rows, Scan, Sort};
use gpu_testkit::{
    bench::{Bench, Case, Outcome, Timing},
    random_u32,
};

const BOTH: &[u32] = &[16, 26];

pub(super) const CASES: &[Case] = &[
    Case { op: "pointwise_fused", log2_sizes: &[26], run: |bench, n| pointwise(bench, n, true) },
    Case { op: "pointwise_unfused", log2_sizes: &[26], run: |bench, n| pointwise(bench, n, false) },
    Case { op: "pipeline_reduce", log2_sizes: BOTH, run: reduce },
    Case { op: "pipeline_scan", log2_sizes: BOTH, run: scan },
    Case { op: "pipeline_histogram", log2_sizes: BOTH, run: histogram },
    Case { op: "pipeline_sort_keys", log2_sizes: BOTH, run: sort },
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

type Declare = fn(&mut GpuCall, Rows<u32>, Rows<u32>) -> gpu_primitives::Result<()>;

/// One stage from `n` random words to `len` words, which `declare` writes.
fn primitive(
    bench: &Bench,
    [n, len]: [u32; 2],
    declare: Declare,
    twin: fn(&[u32]) -> Vec<u32>,
) -> Result<Outcome> {
    let ty = |len| Shape::vector(len).of(Element::U32);
    let stage = Stage::gpu("primitive", move |call| {
        let (input, output) = (call.rows("in")?, call.output_rows("out", ty(len))?);
        Ok(declare(call, input, output)?)
    });
    let stage = stage.input("in", Port::of(Element::U32)).output("out", Port::of(Element::U32));
    let words = bench.keep("words", || random_u32(1, n));
    let expected = || bytemuck::pod_collect_to_vec(&twin(&words));
    resident(bench, ([stage], true), (bytemuck::cast_slice(&words), ty(n)), expected, 0)
}

fn reduce(bench: &Bench, n: u32) -> Result<Outcome> {
    let declare: Declare = |call, input, output| call.add(Reduction::sum(input).output(output)).map(drop);
    primitive(bench, [n, 1], declare, |words| vec![words.iter().copied().fold(0, u32::wrapping_add)])
}

fn scan(bench: &Bench, n: u32) -> Result<Outcome> {
    let declare: Declare = |call, input, output| call.add(Scan::sum(input).output(output)).map(drop);
    primitive(bench, [n, n], declare, |words| {
        words
            .iter()
            .scan(0, |sum: &mut u32, &word| Some(std::mem::replace(sum, sum.wrapping_add(word))))
            .collect()
    })
}

fn histogram(bench: &Bench, n: u32) -> Result<Outcome> {
    let declare: Declare =
        |call, input, output| call.add(Histogram::new(input, 256, [0, u32::MAX]).output(output)).map(drop);
    primitive(bench, [n, 256], declare, |words| {
        let mut bins = vec![0; 256];
        words.iter().for_each(|word| bins[(word >> 24) as usize] += 1);
        bins
    })
}

fn sort(bench: &Bench, n: u32) -> Result<Outcome> {
    let declare: Declare = |call, input, output| call.add(Sort::keys(input).output_keys(output)).map(drop);
    primitive(bench, [n, n], declare, |words| {
        let mut sorted = words.to_vec();
        sorted.sort_unstable();
        sorted
    })
}
