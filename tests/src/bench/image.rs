//! Image operators, through the pipeline. A picture is the largest of 16:9 within `n` pixels, such as 1920 x 1080.
//!
//! The cases that start and end on the host report wall time for each frame, sustained.

use std::{rc::Rc, time::Instant};

use anyhow::Result;
use gpu_pipeline::{Element, Filter, Frame, Input, Output, Port, Settings, Shape, Stage};
use gpu_primitives_image::{
    Color, ConvertColor, GaussianBlur, Normalize, Nv12ToRgb, Resize, Sobel, Threshold,
};
use gpu_testkit::{
    bench::{Bench, Case, Outcome, Timing, median},
    random_u32,
};
use reference::Image;

use super::pipeline::{pipeline, resident};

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
    Case { op: "blur_gray", log2_sizes: ULTRA_HD, run: |bench, n| blur(bench, picture(n, 1), 5) },
    Case { op: "blur_rgb", log2_sizes: ULTRA_HD, run: |bench, n| blur(bench, picture(n, 3), 5) },
    Case {
        op: "blur_rgb_odd_width",
        log2_sizes: ULTRA_HD,
        run: |bench, n| blur(bench, odd(picture(n, 3)), 5),
    },
    Case {
        op: "blur_gray_odd_width",
        log2_sizes: ULTRA_HD,
        run: |bench, n| blur(bench, odd(picture(n, 1)), 5),
    },
    Case {
        op: "blur_rgb_narrow",
        log2_sizes: ULTRA_HD,
        run: |bench, n| blur(bench, Shape::image(61, n / 61, 3), 5),
    },
    Case { op: "blur_rgba_9", log2_sizes: ULTRA_HD, run: |bench, n| blur(bench, picture(n, 4), 9) },
    Case { op: "blur_rgb_21", log2_sizes: ULTRA_HD, run: |bench, n| blur(bench, picture(n, 3), 21) },
    Case { op: "sobel_gray", log2_sizes: ULTRA_HD, run: sobel },
    Case { op: "resize_rgb", log2_sizes: ULTRA_HD, run: |bench, n| resize(bench, n, true) },
    Case { op: "resize_nearest_rgb", log2_sizes: ULTRA_HD, run: |bench, n| resize(bench, n, false) },
    Case { op: "rgb_to_gray", log2_sizes: ULTRA_HD, run: |bench, n| gray(bench, picture(n, 3)) },
    Case {
        op: "rgb_to_gray_odd_width",
        log2_sizes: ULTRA_HD,
        run: |bench, n| gray(bench, odd(picture(n, 3))),
    },
    Case { op: "threshold_gray", log2_sizes: ULTRA_HD, run: threshold },
    Case { op: "normalize_rgb", log2_sizes: ULTRA_HD, run: normalize },
    Case { op: "nv12_to_rgb", log2_sizes: ULTRA_HD, run: nv12 },
];

fn picture(n: u32, channels: u32) -> Shape {
    let unit = (n / 144).isqrt().max(2) & !1;
    Shape::image(16 * unit, 9 * unit, channels)
}

/// A little narrower, so that its lines start within words.
fn odd(shape: Shape) -> Shape {
    Shape { width: shape.width - 1, ..shape }
}

fn noise(bench: &Bench, shape: Shape, seed: u64) -> Rc<Vec<u8>> {
    let len = shape.width * shape.height * shape.channels;
    bench.keep(&format!("noise {seed}"), || {
        bytemuck::cast_slice(&random_u32(seed, len.div_ceil(4)))[..len as usize].to_vec()
    })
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

/// With OpenCV's weights: its tables for a side of 5 or 9, and otherwise from its default sigma.
fn blur(bench: &Bench, shape: Shape, side: u32) -> Result<Outcome> {
    let (radius, sigma) = (f64::from(side / 2), 0.3 * (f64::from(side - 1) / 2.0 - 1.0) + 0.8);
    let weights = match side {
        5 => vec![1.0, 4.0, 6.0, 4.0, 1.0],
        9 => vec![4.0, 13.0, 30.0, 51.0, 60.0, 51.0, 30.0, 13.0, 4.0],
        _ => (0..side).map(|k| (-0.5 * ((f64::from(k) - radius) / sigma).powi(2)).exp()).collect(),
    };
    // Those from a sigma are rounded to 256ths, as OpenCV's are, which can cost a second level.
    let (bytes, stage) = (noise(bench, shape, 1), Stage::filter("blur", GaussianBlur::new(side)));
    let expected = || reference::blur(&Image::of_bytes(shape, &bytes), &weights).bytes();
    resident(bench, ([stage], true), (&bytes, shape.of(Element::U8)), expected, if side <= 9 { 0 } else { 2 })
}

fn sobel(bench: &Bench, n: u32) -> Result<Outcome> {
    operator(bench, picture(n, 1), Sobel::new(), |image| reference::sobel(image, Element::U8))
}

/// To two thirds of each side.
fn resize(bench: &Bench, n: u32, is_bilinear: bool) -> Result<Outcome> {
    let shape = picture(n, 3);
    let (width, height) = (shape.width * 2 / 3, shape.height * 2 / 3);
    let filter = if is_bilinear { Resize::bilinear(width, height) } else { Resize::nearest(width, height) };
    let outcome =
        operator(bench, shape, filter, |image| reference::resize(image, width, height, is_bilinear));
    if !is_bilinear {
        // It needs only the lines that it keeps.
        bench.floor(3 * u64::from(shape.width + width) * u64::from(height));
    }
    outcome
}

fn gray(bench: &Bench, shape: Shape) -> Result<Outcome> {
    let filter = ConvertColor::new(Color::Rgb, Color::Gray);
    operator(bench, shape, filter, |image| reference::convert(image, Color::Rgb, Color::Gray))
}

fn threshold(bench: &Bench, n: u32) -> Result<Outcome> {
    let twin = |image: &Image| reference::threshold(image, LEVEL.into(), [0.0, 255.0], Element::U8);
    let (shape, stage) = (picture(n, 1), Stage::filter_with("threshold", |_| Ok(Threshold::new(LEVEL))));
    let bytes = noise(bench, shape, 1);
    resident(
        bench,
        ([stage], true),
        (&bytes, shape.of(Element::U8)),
        || twin(&Image::of_bytes(shape, &bytes)).bytes(),
        0,
    )
}

/// By a power of two, so that the floats are exact.
fn normalize(bench: &Bench, n: u32) -> Result<Outcome> {
    let twin = |image: &Image| reference::normalize(image, 1.0 / 256.0, &[0.0; 3], &[1.0; 3]);
    operator(bench, picture(n, 3), Normalize::new().scale(1.0 / 256.0), twin)
}

fn nv12(bench: &Bench, n: u32) -> Result<Outcome> {
    let shape = picture(n, 1);
    operator(bench, Shape { height: shape.height / 2 * 3, ..shape }, Nv12ToRgb, reference::nv12)
}
