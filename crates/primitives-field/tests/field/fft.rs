use gpu_primitives_field::{Complex, Context, Fft1d, Fft2d};
use gpu_testkit::{Harness, Shape, assert_close, assert_same, check, rules::Rules};

use crate::{assert_refused, cases, device, dry_graph, random, reference};

/// A tenth of the promised error.
const TOLERANCE: f64 = 1e-6;

/// Checks both directions, which share their pipelines.
fn compare(name: &str, size: [u32; 2], batch: u32) {
    compare_on(device(name), name, size, batch);
}

fn compare_on(context: &Context, name: &str, size: [u32; 2], batch: u32) {
    let values = random::<Complex>(1, size[0] * size[1] * batch);
    let mut test = Harness::new(context);
    let input = test.input(&values, &Shape::packed());
    let outputs = [false, true].map(|is_inverse| {
        let output = test.output(values.len() as u32, &Shape::packed());
        let fft = Fft2d::new(input, size).batch(batch).output(output);
        (is_inverse, test.add(if is_inverse { fft.inverse() } else { fft }).unwrap())
    });
    let run = test.run();
    for (is_inverse, output) in outputs {
        let error = reference::rms_error(&run.read(output), &reference::fft(&values, size, is_inverse));
        assert!(error < TOLERANCE, "the error is {error} in {:?}", (name, size, batch, is_inverse));
    }
}

#[test]
fn follows_the_rules() {
    Rules::new().random_access().check(|trial| {
        let batch = trial.capacity() / 3;
        let values = random::<Complex>(trial.random(1)[0].into(), 3 * batch);
        let (input, output) = (trial.table(&values), trial.output(3 * batch + 2));
        let written = trial.add(Fft1d::new(input, 3).batch(batch).output(output))?;
        let (got, spare) = (trial.watch(written), trial.slice(output, 3 * batch..)?);
        trial.expect_in(spare, Vec::new());
        trial.verify(move |seen| {
            assert!(
                reference::rms_error(seen.rows(got), &reference::fft(&values, [3, 1], false)) < TOLERANCE
            );
        });
        Ok(())
    });
}

#[test]
fn every_butterfly_matches_rustfft() {
    for len in [13 * 11, 14 * 15, 12 * 10 * 9, 25 * 17, 31] {
        compare("cramped", [len, 1], 7);
    }
}

#[test]
fn a_transform_that_fills_workgroup_memory_matches_rustfft() {
    compare("baseline", [2048, 1], 3);
}

#[test]
fn transforms_of_several_passes_match_rustfft() {
    compare("baseline", [4096, 1], 3);
    compare("baseline", [5, 1024], 2);
}

#[test]
fn little_workgroup_memory_makes_three_passes_that_match_rustfft() {
    let gpu = device("baseline");
    let mut capabilities = gpu.capabilities().clone();
    capabilities.limits.max_compute_workgroup_storage_size = 512;
    let context = Context::with_capabilities(gpu.device(), gpu.queue(), capabilities);
    compare_on(&context, "512 bytes", [10 * 9 * 13, 1], 2);
    // A prime, whose convolution takes three passes each way.
    compare_on(&context, "512 bytes", [1801, 1], 2);
}

#[test]
fn primes_match_rustfft_along_both_axes() {
    compare("baseline", [37, 41], 2);
    // The longest that is one kernel, which uses the middle of its padded length; and one that is several.
    compare("baseline", [1537, 1], 3);
    compare("baseline", [2, 1543], 1);
}

#[test]
fn any_size_matches_rustfft() {
    check(cases(1, 4), ([1..200u32, 1..200], 1..3u32), |(size, batch)| compare("fastest", size, batch));
}

#[test]
fn long_signals_match_rustfft() {
    for len in [100_003, 8192, 1 << 20, 7 * 729 * 125, 19 * 23 * 29 * 32, 1_000_003]
        .into_iter()
        .take(cases(1, 6) as usize)
    {
        compare("fastest", [len, 1], 1);
    }
}

#[test]
fn an_impulse_in_a_field_that_is_not_square_gives_a_wave_and_comes_back() {
    let wave = [[1.0, 0.0], [0.0, -1.0], [-1.0, 0.0], [0.0, 1.0]].repeat(8);
    for (size, place, want) in [([4, 8], 1, wave.clone()), ([8, 4], 8, reference::transpose(&wave, [4, 8]))] {
        let mut impulse = vec![[0.0; 2]; 32];
        impulse[place][0] = 1.0;
        let mut test = Harness::new(device("fastest"));
        let input = test.input(&impulse, &Shape::packed());
        let spectrum = test.add(Fft2d::new(input, size)).unwrap();
        let restored = test.add(Fft2d::new(spectrum, size).inverse()).unwrap();
        let outputs = [spectrum, restored].map(|rows| test.export(rows).unwrap());
        let run = test.run();
        for (output, want) in outputs.into_iter().zip([want, impulse]) {
            let want: Vec<_> = want.into_iter().map(reference::widen).collect();
            assert!(reference::rms_error(&run.read(output), &want) < TOLERANCE, "{size:?}");
        }
    }
}

#[test]
fn an_output_transform_sees_only_the_finished_spectrum() {
    let values = random::<Complex>(3, 32);
    let mut test = Harness::new(device("fastest"));
    let (input, power) = (test.input(&values, &Shape::packed()), test.output(32, &Shape::packed()));
    let output = test.map::<f32>("fn map(z: vec2f) -> f32 { return dot(z, z); }").before(power).unwrap();
    test.add(Fft2d::new(input, [4, 8]).output(output)).unwrap();
    let want: Vec<_> = reference::fft(&values, [4, 8], false).iter().map(|z| z.norm_sqr()).collect();
    assert_close(&test.run().read(power), &want, |_| 1e-4, "power spectrum");
}

#[test]
fn a_nan_spoils_only_its_own_signal() {
    for len in [4, 37] {
        let mut values = random::<Complex>(2, 3 * len);
        values[len as usize][0] = f32::NAN;
        let mut test = Harness::new(device("baseline"));
        let (input, output) = (test.input(&values, &Shape::packed()), test.output(3 * len, &Shape::packed()));
        test.add(Fft1d::new(input, len).batch(3).output(output)).unwrap();
        let got = test.run().read(output);
        let spoiled = got.chunks(len as usize).map(|signal| signal.as_flattened().iter().any(|x| x.is_nan()));
        assert_eq!(spoiled.collect::<Vec<_>>(), [false, true, false]);
    }
}

#[test]
fn every_slice_of_the_work_takes_its_own_lines() {
    for len in [4, 37] {
        let values = random::<Complex>(4, 1200 * len);
        let mut test = Harness::new(device("baseline"));
        let (input, output) =
            (test.input(&values, &Shape::packed()), test.output(1200 * len, &Shape::packed()));
        test.sliced(512, |graph| graph.add(Fft1d::new(input, len).batch(1200).output(output))).unwrap();
        assert!(
            reference::rms_error(&test.run().read(output), &reference::fft(&values, [len, 1], false))
                < TOLERANCE
        );
    }
}

#[test]
fn a_length_of_one_copies() {
    let values = [[f32::INFINITY, -0.0], [f32::from_bits(0x7FC0_1234), 1.0]];
    let mut test = Harness::new(device("fastest"));
    let (input, output) = (test.input(&values, &Shape::packed()), test.output(2, &Shape::packed()));
    test.add(Fft1d::new(input, 1).batch(2).inverse().output(output)).unwrap();
    assert_same(&test.run().read(output), &values, "length 1");
}

#[test]
fn a_field_of_ordinary_size_takes_two_passes() {
    let mut graph = dry_graph();
    let input = graph.input("field", 1280 * 720).unwrap();
    let (_, nodes) = graph.track(|graph| graph.add(Fft2d::new(input, [1280, 720]))).unwrap();
    assert_eq!(nodes.ids().len(), 2);
}

#[test]
fn mistakes_are_refused() {
    let refuse = |words, rows, len| {
        assert_refused(words, |graph| {
            let input = graph.input("signal", rows)?;
            graph.add(Fft1d::new(input, len))
        });
    };
    refuse("each side must be at least 1", 0, 0);
    refuse("has 16 rows, but a size of 8 x 1 needs 8", 16, 8);
    refuse("complex values in one binding", 1 << 25, 1 << 25);
    refuse("`padded input` needs", 16_777_213, 16_777_213);
    assert_refused("has a count", |graph| {
        let (input, count) = (graph.input("signal", 8)?, graph.literal(4));
        graph.add(Fft1d::new(input.with_count(count), 8))
    });
    assert_refused("overlap", |graph| {
        let input = graph.input("field", 64)?;
        graph.add(Fft2d::new(input, [8, 8]).output(input))
    });
}
