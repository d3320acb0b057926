//! The image operators against CPU references, and against values from OpenCV.

mod opencv;
mod reference;

use gpu_primitives_image::{
    Chain, Color, ConvertColor, Element, Filter, GaussianBlur, Graph, Normalize, Nv12ToRgb, Pointwise,
    Resize, Shape, Sobel, Tensor, Threshold, bytemuck,
};
use gpu_testkit::{Device, Harness, check, devices, fastest, proptest::prelude::*, random_f32, random_u32};
use reference::Image;

const PADDING: u8 = 0xA5;

fn random(shape: Shape, element: Element) -> Image {
    let len = shape.batch * shape.height * shape.width * shape.channels;
    let values = match element {
        Element::U8 => random_u32(len.into(), len).iter().map(|word| f64::from(word >> 24)).collect(),
        _ => random_f32(len.into(), len).into_iter().map(f64::from).collect(),
    };
    Image { shape, element, values }
}

/// The words of `image` with `padding` elements after each line, and the pitch.
fn padded(image: &Image, padding: u32) -> (Vec<u32>, u32) {
    let line_bytes = image.shape.of(image.element).line_bytes();
    let gap = vec![PADDING; (padding * image.element.size_bytes()) as usize];
    let mut bytes = image.bytes().chunks(line_bytes.max(1) as usize).collect::<Vec<_>>().join(&gap[..]);
    bytes.resize(bytes.len().next_multiple_of(4), PADDING);
    (bytemuck::pod_collect_to_vec(&bytes), line_bytes + gap.len() as u32)
}

/// How the input and the output lie in memory.
#[derive(Clone, Debug)]
struct Layout {
    padding: u32,
    words: gpu_testkit::Shape,
    /// The most quads in a piece of the work.
    slice: u32,
}

fn layout(padding: u32) -> Layout {
    Layout { padding, words: gpu_testkit::Shape::packed(), slice: u32::MAX }
}

/// Checks that `filters` turn `input` into `want`, and leave the output's padding alone.
#[track_caller]
fn expect(
    device: &Device,
    input: &Image,
    layout: &Layout,
    filters: &[&dyn Filter],
    want: &Image,
    tolerance: f64,
) {
    let mut test = Harness::new(device);
    let (words, pitch) = padded(input, layout.padding);
    let words = test.input(&words, &layout.words);
    let source = Tensor::with_pitch(&mut test, words, input.shape.of(input.element), pitch).unwrap();
    let (blank, pitch) =
        padded(&Image { values: vec![77.0; want.values.len()], ..want.clone() }, layout.padding);
    let words = test.in_out(&blank, &layout.words);
    let output = Tensor::with_pitch(&mut test, words, want.shape.of(want.element), pitch).unwrap();
    let chain =
        filters.iter().fold(Chain::new(source), |chain, filter| chain.then_as(filter.name(), *filter));
    test.sliced(layout.slice, |graph| graph.add(chain.output(output)))
        .unwrap_or_else(|error| panic!("{error}"));

    let elements = |words: &[u32]| -> Vec<f64> {
        match want.element {
            Element::U8 => words.iter().flat_map(|word| word.to_le_bytes()).map(f64::from).collect(),
            _ => words.iter().map(|&word| f32::from_bits(word).into()).collect(),
        }
    };
    let (got, wanted) = (elements(&test.run().read(words)), elements(&padded(want, layout.padding).0));
    let names: Vec<_> = filters.iter().map(|filter| filter.name()).collect();
    assert_eq!(got.len(), wanted.len());
    if let Some(k) =
        got.iter().zip(&wanted).position(|(got, want)| !(0.0..=tolerance).contains(&(got - want).abs()))
    {
        let (ty, got, want) = (input.shape.of(input.element), got[k], wanted[k]);
        panic!("{names:?} on {ty}, {layout:?}, {device:?}: element {k} is {got}, not {want}");
    }
}

/// Tiny, around a tile's edges, and between.
///
/// A stencil has a pipeline for each remainder of the width, so a software adapter gets only `remainder`.
fn shapes(channels: u32, remainder: u32) -> impl Strategy<Value = Shape> {
    let quads = prop_oneof![1..8u32, 28..33u32, 118..123u32, 8..118u32];
    let remainders = if fastest().capabilities().is_software { remainder..remainder + 1 } else { 1..5 };
    (quads, remainders, prop_oneof![1..6u32, 6..24u32], 1..3u32)
        .prop_map(move |(quads, rest, h, batch)| Shape::image(4 * quads + rest, h, channels).batch(batch))
}

fn edge_filters() -> (ConvertColor, GaussianBlur, Sobel, Threshold) {
    let gray = ConvertColor::new(Color::Rgb, Color::Gray);
    (gray, GaussianBlur::new(5), Sobel::new().to_f32(), Threshold::new(100.0).to_u8())
}

#[test]
fn the_fused_edge_chain_is_exact_at_any_size_and_pitch() {
    let (gray, blur, sobel, threshold) = edge_filters();
    let run = |device, shape, layout: &Layout| {
        let input = random(shape, Element::U8);
        expect(
            device,
            &input,
            layout,
            &[&gray, &blur, &sobel, &threshold],
            &reference::edges(&input, 100.0),
            0.0,
        );
    };
    check(16, (shapes(3, 1), 0..4u32), |(shape, padding)| run(fastest(), shape, &layout(padding)));
    for device in devices().into_iter().filter(|device| device.name == "cramped") {
        // This takes several bindings and buffers.
        run(device, Shape::image(301, 160, 3).batch(2), &layout(2));
    }
    for words in
        [gpu_testkit::Shape::strided(), gpu_testkit::Shape::offset(), gpu_testkit::Shape::chunks(&[50, 0, 7])]
    {
        run(fastest(), Shape::image(24, 13, 3), &Layout { words, ..layout(0) });
    }
}

#[test]
fn the_edge_chain_is_two_kernels_and_one_intermediate_at_any_width() {
    for width in [8, 7] {
        let mut graph =
            Graph::<()>::new(&gpu_testkit::noop(&gpu_primitives_image::Capabilities::baseline()), "edges");
        let image =
            Tensor::upload(&mut graph, "image", &vec![0u8; 24 * width as usize], Shape::image(width, 8, 3))
                .unwrap();
        let (gray, blur, sobel, threshold) = edge_filters();
        let edges = graph.add(image.through(gray).then(blur).then(sobel).then(threshold)).unwrap();
        let words = edges.words::<u32>(&mut graph).unwrap();
        graph.export(words).unwrap();
        let plan = graph.compile().unwrap();
        assert_eq!(plan.schedule().order().len(), 2);
        assert_eq!(plan.schedule().buffer_statistics().logical_bytes, 64);
    }
}

#[test]
fn blur_matches_the_reference() {
    let bell = |size: i32, sigma: f64| -> Vec<f64> {
        (-size / 2..=size / 2).map(|x| (-0.5 * (f64::from(x) / sigma).powi(2)).exp()).collect()
    };
    let cases = [
        (Element::U8, 3, GaussianBlur::new(3), vec![1.0, 2.0, 1.0], 0.0),
        (Element::U8, 1, GaussianBlur::new(7), vec![2.0, 7.0, 14.0, 18.0, 14.0, 7.0, 2.0], 0.0),
        (Element::U8, 4, GaussianBlur::new(1), vec![1.0], 0.0),
        // Like OpenCV's, the taps are rounded to 256ths.
        (Element::U8, 3, GaussianBlur::new(13), bell(13, 2.3), 2.0),
        (Element::F32, 4, GaussianBlur::new(9).sigma(1.5), bell(9, 1.5), 1e-5),
        (Element::F32, 1, GaussianBlur::new(31).sigma(4.0), bell(31, 4.0), 1e-5),
    ];
    for (element, channels, blur, weights, tolerance) in cases {
        check(6, shapes(channels, (channels + 1) % 3 + 1), |shape| {
            let input = random(shape, element);
            expect(devices()[0], &input, &layout(0), &[&blur], &reference::blur(&input, &weights), tolerance);
        });
    }
}

#[test]
fn a_blur_reflects_as_often_as_a_tiny_image_needs() {
    let weights = [4.0, 13.0, 30.0, 51.0, 60.0, 51.0, 30.0, 13.0, 4.0];
    for (width, height) in [(1, 2), (2, 3), (3, 4), (4, 1), (5, 5)] {
        let input = random(Shape::image(width, height, 1).batch(2), Element::U8);
        expect(
            devices()[0],
            &input,
            &layout(0),
            &[&GaussianBlur::new(9)],
            &reference::blur(&input, &weights),
            0.0,
        );
    }
}

#[test]
fn pieces_that_end_within_lines_store_each_byte() {
    let input = random(Shape::image(50, 30, 1).batch(2), Element::U8);
    let (blurred, resized) =
        (reference::blur(&input, &[1.0, 2.0, 1.0]), reference::resize(&input, 13, 7, false));
    let run = |filter: &dyn Filter, want: &Image, slice, tolerance| {
        expect(devices()[0], &input, &Layout { slice, ..layout(0) }, &[filter], want, tolerance);
    };
    run(&GaussianBlur::new(3), &blurred, 75, 0.0);
    run(&Resize::nearest(13, 7), &resized, 5, 0.0);
    run(&Nv12ToRgb, &reference::nv12(&input), 75, 1.0);
}

#[test]
fn a_resize_fuses_with_the_steps_around_it_and_gives_words() {
    let (input, to_gray) =
        (random(Shape::image(11, 6, 3), Element::U8), ConvertColor::new(Color::Rgba, Color::Gray));
    let mut test = Harness::new(devices()[0]);
    let image = Tensor::upload(&mut test, "image", &input.bytes(), input.shape).unwrap();
    let chain = image.through(ConvertColor::new(Color::Rgb, Color::Bgr)).then(Resize::nearest(7, 5));
    let chain = chain.then(ConvertColor::new(Color::Bgr, Color::Rgba)).then(to_gray);
    let (result, nodes) = test.track(|graph| graph.add(chain)?.words::<u32>(graph)).unwrap();
    assert_eq!(nodes.ids().len(), 1);
    let words = test.export(result).unwrap();
    let want = reference::convert(&reference::resize(&input, 7, 5, false), Color::Rgb, Color::Gray);
    assert_eq!(bytemuck::cast_slice::<u32, u8>(&test.run().read(words))[..35], want.bytes());
}

#[test]
fn sobel_matches_the_reference() {
    for (element, channels, tolerance) in [(Element::U8, 4, 0.0), (Element::F32, 3, 1e-5)] {
        check(8, shapes(channels, channels), |shape| {
            let mut input = random(shape, element);
            // Full-range bytes would saturate nearly everywhere.
            input.values.iter_mut().filter(|_| element == Element::U8).for_each(|value| *value %= 90.0);
            expect(
                devices()[0],
                &input,
                &layout(1),
                &[&Sobel::new()],
                &reference::sobel(&input, element),
                tolerance,
            );
        });
    }
}

#[test]
fn resize_matches_the_reference() {
    for (element, channels, is_bilinear, tolerance) in [
        (Element::U8, 3, true, 1.0),
        (Element::U8, 2, false, 0.0),
        (Element::F32, 1, true, 1e-5),
        (Element::F32, 4, false, 0.0),
    ] {
        let run = |device, shape, width, height| {
            let input = random(shape, element);
            let resize = if is_bilinear { Resize::bilinear } else { Resize::nearest }(width, height);
            let want = reference::resize(&input, width, height, is_bilinear);
            expect(device, &input, &layout(1), &[&resize], &want, tolerance);
        };
        check(8, (shapes(channels, 1), 1..90u32, 1..70u32), |(shape, w, h)| run(devices()[0], shape, w, h));
        for device in devices().into_iter().filter(|device| device.name == "cramped" && channels == 1) {
            run(device, Shape::image(99, 250, 1).batch(2), 150, 90);
            run(device, Shape::image(99, 250, 1).batch(2), 30, 610);
        }
    }
}

#[test]
fn colours_convert_between_all_layouts() {
    use Color::*;
    // One chain passes through each kind of conversion, and the steps that lose something come last.
    for (element, tolerance, path) in [
        (Element::U8, 0.0, &[Rgba, Bgra, Rgba][..]),
        (Element::U8, 0.0, &[Rgba, Bgr, Rgb, Bgra]),
        (Element::U8, 0.0, &[Bgra, Gray, Gray, Rgb]),
        (Element::F32, 1e-6, &[Rgb, Bgr, Gray, Rgba]),
    ] {
        let input = random(Shape::image(13, 5, path[0].channels()), element);
        let want =
            path.windows(2).fold(input.clone(), |image, pair| reference::convert(&image, pair[0], pair[1]));
        let steps: Vec<_> = path.windows(2).map(|pair| ConvertColor::new(pair[0], pair[1])).collect();
        let filters: Vec<_> = steps.iter().map(|step| step as &dyn Filter).collect();
        expect(devices()[0], &input, &layout(0), &filters, &want, tolerance);
    }
}

#[test]
fn nv12_matches_the_reference() {
    check(8, (1..40u32, 1..20u32, 1..4u32), |(width, height, batch)| {
        let input = random(Shape::image(2 * width, 3 * height, 1).batch(batch), Element::U8);
        expect(devices()[0], &input, &layout(3), &[&Nv12ToRgb], &reference::nv12(&input), 1.0);
    });
}

#[test]
fn levels_match_the_reference() {
    let run = |input: &Image, filter: &dyn Filter, want: Image, tolerance| {
        expect(devices()[0], input, &layout(0), &[filter], &want, tolerance);
    };
    let (bytes, floats) =
        (random(Shape::image(64, 9, 3), Element::U8), random(Shape::image(8, 9, 1), Element::F32));
    run(&bytes, &Threshold::new(128.0), reference::threshold(&bytes, 128.0, [0.0, 255.0], Element::U8), 0.0);
    let inverted = Threshold::new(-1.0).high(9.4).inverted();
    run(&bytes, &inverted, reference::threshold(&bytes, -1.0, [9.0, 0.0], Element::U8), 0.0);
    run(&floats, &Threshold::new(0.25), reference::threshold(&floats, 0.25, [0.0, 1.0], Element::F32), 0.0);
    let standardize = Normalize::new().standardize(&[0.5, 0.25, 0.0], &[0.25, 2.0, 1.0]);
    run(
        &bytes,
        &standardize,
        reference::normalize(&bytes, 1.0 / 255.0, &[0.5, 0.25, 0.0], &[0.25, 2.0, 1.0]),
        1e-6,
    );
    run(&floats, &Normalize::new().scale(3.0), reference::normalize(&floats, 3.0, &[0.0], &[1.0]), 1e-6);
}

#[test]
fn fusion_keeps_each_steps_saturation() {
    let input = random(Shape::image(9, 7, 1), Element::U8);
    let triple = Pointwise::elements("fn map(x: u32) -> u32 { return 3 * x; }");
    let halve = Pointwise::elements("fn map(x: u32) -> u32 { return x / 2; }");
    let values = input.values.iter().map(|value| ((3.0 * value).min(255.0) / 2.0).floor()).collect();
    expect(devices()[0], &input, &layout(0), &[&triple, &halve], &Image { values, ..input.clone() }, 0.0);
}

#[test]
fn empty_images_are_legal() {
    for shape in [Shape::image(0, 3, 1), Shape::image(3, 0, 1), Shape::image(3, 3, 1).batch(0)] {
        let input = random(shape, Element::U8);
        expect(devices()[0], &input, &layout(0), &[&GaussianBlur::new(3), &Sobel::new()], &input, 0.0);
    }
}

#[test]
fn mistakes_are_refused_by_name() {
    let gray = Shape::image(5, 4, 1);
    let cases: [(&dyn Filter, _, &str); 10] = [
        (&GaussianBlur::new(4), gray.of(Element::U8), "`size` is 4"),
        (&GaussianBlur::new(u32::MAX), gray.of(Element::U8), "at most 4095"),
        (&GaussianBlur::new(3).sigma(f64::NAN), gray.of(Element::U8), "`sigma` is NaN"),
        (&Sobel::new(), gray.of(Element::I32), "an image is of u8 or f32"),
        (&Sobel::new(), Shape::image(2, 2, 5).of(Element::U8), "1 to 4 channels"),
        (&ConvertColor::new(Color::Rgb, Color::Gray), gray.of(Element::U8), "Rgb has 3 channels"),
        (&Nv12ToRgb, gray.of(Element::U8), "an even width"),
        (&Resize::nearest(0, 3), gray.of(Element::U8), "neither may be empty"),
        (&Resize::nearest(1 << 20, 1 << 20), gray.of(Element::U8), "but the limit is"),
        (&Normalize::new().standardize(&[0.0], &[0.0]), gray.of(Element::U8), "no deviation of 0"),
    ];
    let mut graph = Graph::<()>::new(fastest(), "mistakes");
    let words = graph.upload("words", &[0u32; 20]).unwrap();
    for (filter, ty, expected) in cases {
        let image = Tensor::new(&mut graph, words, ty).unwrap();
        let error = graph.add(Chain::new(image).then_as("bad", filter)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let mut with_pitch = |pitch| Tensor::with_pitch(&mut graph, words, gray.of(Element::U8), pitch);
    assert!(with_pitch(4).unwrap_err().to_string().contains("at least 5"));
    assert!(with_pitch(99).unwrap_err().to_string().contains("has 20 words"));
    let image = with_pitch(5).unwrap();
    assert!(graph.add(image.through(Sobel::new()).output(image)).is_err());
}

#[test]
fn a_stencil_follows_the_rules() {
    gpu_testkit::rules::check(|trial| {
        let shape = Shape::image(4, trial.capacity(), 1);
        let host = trial.random(shape.height);
        let (input, output) = (trial.table(&host), trial.output::<u32>(shape.height));
        let [from, to] = [input, output].map(|words| Tensor::new(trial, words, shape.of(Element::U8)));
        trial.add(from?.through(GaussianBlur::new(3)).output(to?))?;
        let want = reference::blur(&Image::of_bytes(shape, bytemuck::cast_slice(&host)), &[1.0, 2.0, 1.0]);
        trial.expect_in(output, bytemuck::pod_collect_to_vec(&want.bytes()));
        Ok(())
    });
}
