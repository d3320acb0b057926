//! Image operators and the pipeline. A picture is the largest of 16:9 within `n` pixels, such as 1920 x 1080.
//!
//! The cases that start and end on the host report wall time for each frame, sustained.

use std::{rc::Rc, time::Instant};

use anyhow::Result;
use gpu_pipeline::{
    Blueprint, Element, Filter, Frame, Input, Output, Pipeline, Pointwise, Port, Settings, Shape, Stage,
    TensorType,
};
use gpu_primitives_image::{GaussianBlur, Nv12ToRgb, Resize};
use gpu_testkit::{
    bench::{Bench, Case, Outcome, Timing, median},
    random_u32,
};
use reference::Image;

#[path = "../../examples/edges/detector.rs"]
mod detector;
#[path = "../../../crates/primitives-image/tests/image/reference.rs"]
mod reference;

const FULL_HD: &[u32] = &[1920 * 1080];
const ULTRA_HD: &[u32] = &[3840 * 2160];
const LEVEL: f32 = 128.0;

pub(super) const CASES: &[Case] = &[
    Case { op: "edges_resident", log2_sizes: ULTRA_HD, run: |bench, n| edges_resident(bench, n, true) },
    Case {
        op: "edges_resident_unfused",
        log2_sizes: ULTRA_HD,
        run: |bench, n| edges_resident(bench, n, false),
    },
    Case {
        op: "edges_host_to_host",
        log2_sizes: FULL_HD,
        run: |bench, n| edges_on_host(bench, n, true, false),
    },
    Case {
        op: "edges_frame_by_frame",
        log2_sizes: FULL_HD,
        run: |bench, n| edges_on_host(bench, n, false, false),
    },
    Case {
        op: "edges_read_back_each_stage",
        log2_sizes: FULL_HD,
        run: |bench, n| edges_on_host(bench, n, true, true),
    },
    Case { op: "pointwise_fused", log2_sizes: &[26], run: |bench, n| pointwise(bench, n, true) },
    Case { op: "pointwise_unfused", log2_sizes: &[26], run: |bench, n| pointwise(bench, n, false) },
    Case { op: "blur_rgb", log2_sizes: ULTRA_HD, run: blur },
    Case { op: "resize_rgb", log2_sizes: ULTRA_HD, run: resize },
    Case { op: "nv12_to_rgb", log2_sizes: ULTRA_HD, run: nv12 },
];

fn picture(n: u32, channels: u32) -> Shape {
    let unit = (n / 144).isqrt().max(2) & !1;
    Shape::image(16 * unit, 9 * unit, channels)
}

fn noise(bench: &Bench, shape: Shape, seed: u64) -> Rc<Vec<u8>> {
    let len = shape.width * shape.height * shape.channels;
    bench.keep(&format!("noise {seed}"), || bytemuck::cast_slice(&random_u32(seed, len / 4)).to_vec())
}

/// `stages` from the input `in` to the output `out`.
fn pipeline(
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
fn resident(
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
    let input =
        (*bench.keep("input", || gpu.upload::<u32>("in", &bytemuck::pod_collect_to_vec(bytes)))).clone()?;
    let output = gpu.zeroed::<u32>("out", expected.len().div_ceil(4) as u32)?;
    let frame = Frame::new().with("in", Input::buffer(&input, ty)).writing("out", &output);
    let timing = bench.time(|encoder| Ok(pipeline.encode(encoder, &frame)?))?;
    let words = gpu.read::<u32>(&output)?;
    let mut pairs = bytemuck::cast_slice::<_, u8>(&words).iter().zip(&*expected);
    Ok(Outcome { timing, is_right: pairs.all(|(got, want)| got.abs_diff(*want) <= tolerance) })
}

fn expected_edges(shape: Shape, rgb: &[u8]) -> Vec<u8> {
    reference::edges(&Image::of_bytes(shape, rgb), LEVEL.into()).bytes()
}

fn edges_resident(bench: &Bench, n: u32, fusion: bool) -> Result<Outcome> {
    let shape = picture(n, 3);
    let rgb = noise(bench, shape, 1);
    resident(
        bench,
        (detector::stages(LEVEL), fusion),
        (&rgb, shape.of(Element::U8)),
        || expected_edges(shape, &rgb),
        0,
    )
}

/// A CPU stage that hands its input on, so that it is read back and uploaded again.
fn round_trip(name: &str) -> Stage {
    let copy = Stage::cpu(name, |call| Ok(call.forward("in", "out")?));
    copy.input("in", Port::tensor()).output("out", Port::tensor())
}

fn edges_on_host(bench: &Bench, n: u32, overlaps: bool, reads_back: bool) -> Result<Outcome> {
    let mut stages = Vec::from(detector::stages(LEVEL));
    for position in (1..stages.len()).rev().filter(|_| reads_back) {
        stages.insert(position, round_trip(&format!("host {position}")));
    }
    let tuned = |name, default: usize| bench.gpu.tuning(name, default as u32) as usize;
    let mut settings = Settings::default();
    settings.copy_threads = tuned("copy_threads", settings.copy_threads);
    settings.frames_in_flight = tuned("frames_in_flight", settings.frames_in_flight);
    let (mut pipeline, shape) = (pipeline(bench, stages, false, settings)?, picture(n, 3));
    if bench.is_dry_run() {
        return Ok(Outcome { timing: Timing::default(), is_right: true });
    }
    // Two pictures take turns, so that a stale result shows.
    let pictures = [1, 2].map(|seed| noise(bench, shape, seed));
    let expected = bench.keep("expected", || pictures.each_ref().map(|rgb| expected_edges(shape, rgb)));
    let frames = pictures.each_ref().map(|rgb| Frame::new().with("in", Input::elements(rgb, shape)));
    let (rounds, count) = if bench.gpu.capabilities().is_software { (1, 4) } else { (5, 100) };
    let (mut times, mut is_right) = (Vec::new(), true);
    // The first round warms up, and is the one that compares every byte. The others compare the last line.
    for round in 0..=rounds {
        let from = if round == 0 { 0 } else { expected[0].len() - shape.width as usize };
        let mut check = |output: Output| {
            is_right &=
                output.tensor("out")?.bytes[from..] == expected[output.frame().number as usize % 2][from..];
            anyhow::Ok(())
        };
        let (start, mut stream) = (Instant::now(), frames.iter().cycle().take(count));
        match overlaps {
            true => pipeline.run(stream.cloned(), check)?,
            false => stream.try_for_each(|frame| check(pipeline.process(frame)?))?,
        }
        times.push(start.elapsed().as_secs_f64() * 1e3 / count as f64);
    }
    Ok(Outcome { timing: Timing { gpu_ms: median(times.split_off(1)), ..Timing::default() }, is_right })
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

fn operator(
    bench: &Bench,
    shape: Shape,
    filter: impl Filter + Clone + Send + Sync + 'static,
    twin: impl FnOnce(&Image) -> Image,
) -> Result<Outcome> {
    let bytes = noise(bench, shape, 1);
    let expected = || twin(&Image::of_bytes(shape, &bytes)).bytes();
    resident(bench, ([Stage::filter("filter", filter)], true), (&bytes, shape.of(Element::U8)), expected, 1)
}

fn blur(bench: &Bench, n: u32) -> Result<Outcome> {
    operator(bench, picture(n, 3), GaussianBlur::new(5), |image| {
        reference::blur(image, &[1.0, 4.0, 6.0, 4.0, 1.0])
    })
}

/// To two thirds of each side.
fn resize(bench: &Bench, n: u32) -> Result<Outcome> {
    let shape = picture(n, 3);
    let (width, height) = (shape.width * 2 / 3, shape.height * 2 / 3);
    operator(bench, shape, Resize::bilinear(width, height), |image| {
        reference::resize(image, width, height, true)
    })
}

fn nv12(bench: &Bench, n: u32) -> Result<Outcome> {
    let shape = picture(n, 1);
    operator(bench, Shape { height: shape.height / 2 * 3, ..shape }, Nv12ToRgb, reference::nv12)
}
