use gpu_primitives_field::{Boundary, Convolution, Strategy};
use gpu_testkit::{Harness, Shape, assert_close, check, random_f32, rules};

use crate::{assert_refused, cases, device, dry_graph, reference};

const BOUNDARIES: [Boundary; 3] = [Boundary::Zero, Boundary::Wrap, Boundary::Clamp];

fn expected(field: (&[f32], [u32; 2]), kernel: (&[f32], [u32; 2]), boundary: Boundary) -> Vec<f64> {
    (0..field.0.len()).map(|row| reference::convolve_at(field, kernel, boundary, row)).collect()
}

fn compare(name: &str, (field, size): (&[f32], [u32; 2]), kernel_size: [u32; 2], how: (Boundary, Strategy)) {
    let kernel = random_f32(2, kernel_size[0] * kernel_size[1]);
    let mut test = Harness::new(device(name));
    let (input, weights) = (test.input(field, &Shape::offset()), test.input(&kernel, &Shape::offset()));
    let output = test.output(field.len() as u32, &Shape::offset());
    let convolution = Convolution::new(input, size, weights, kernel_size);
    test.add(convolution.boundary(how.0).strategy(how.1).output(output)).unwrap();
    let want = expected((field, size), (&kernel, kernel_size), how.0);
    let tolerance = 1e-6 * kernel.len() as f64;
    assert_close(&test.run().read(output), &want, |_| tolerance, (name, size, kernel_size, how));
}

fn compare_random(name: &str, size: [u32; 2], kernel_size: [u32; 2], how: (Boundary, Strategy)) {
    compare(name, (&random_f32(1, size[0] * size[1]), size), kernel_size, how);
}

#[test]
fn follows_the_rules_and_wraps_across_chunks() {
    rules::check(|trial| {
        let size = [trial.capacity() / 120 + 1, 120];
        let seed = trial.random(1)[0].into();
        let (field, kernel) = (random_f32(seed, size[0] * size[1]), random_f32(seed + 1, 6));
        let (input, weights) = (trial.table(&field), trial.table(&kernel));
        let output = trial.output(field.len() as u32);
        trial.add(Convolution::new(input, size, weights, [2, 3]).boundary(Boundary::Wrap).output(output))?;
        trial.expect_close(output, expected((&field, size), (&kernel, [2, 3]), Boundary::Wrap), |_| 1e-5);
        Ok(())
    });
}

#[test]
fn direct_sums_match_the_reference_on_any_field() {
    check(cases(16, 60), ([1..200u32, 8..130], 0..3usize), |(size, boundary)| {
        compare_random("cramped", size, [4, 3], (BOUNDARIES[boundary], Strategy::Direct));
    });
}

#[test]
fn a_kernel_of_several_parts_may_exceed_the_field() {
    for boundary in BOUNDARIES {
        compare_random("baseline", [5, 3], [19, 9], (boundary, Strategy::Direct));
    }
}

#[test]
fn non_finite_samples_spoil_only_what_a_direct_kernel_covers() {
    let mut field = random_f32(1, 150 * 80);
    (field[40 * 150 + 70], field[0]) = (f32::NAN, f32::INFINITY);
    compare("baseline", (&field, [150, 80]), [3, 17], (Boundary::Zero, Strategy::Direct));
}

#[test]
fn spectra_match_the_reference_at_every_boundary() {
    for boundary in BOUNDARIES {
        compare_random("baseline", [5, 3], [4, 6], (boundary, Strategy::Fft));
    }
    compare_random("fastest", [1, 1], [1, 1], (Boundary::Zero, Strategy::Fft));
}

#[test]
fn spectra_of_many_blocks_match_the_reference() {
    compare_random("baseline", [170, 150], [6, 7], (Boundary::Wrap, Strategy::Fft));
    // A block of this kernel takes several passes.
    compare_random("baseline", [40, 9], [61, 60], (Boundary::Clamp, Strategy::Fft));
    check(
        cases(0, 6),
        ([1..300u32, 1..300], [1..70u32, 1..70], 0..3usize),
        |(size, kernel_size, boundary)| {
            compare_random("fastest", size, kernel_size, (BOUNDARIES[boundary], Strategy::Fft));
        },
    );
}

#[test]
fn a_separable_kernel_is_the_product_of_its_factors() {
    let (size, along_x, along_y) = ([5, 3], random_f32(2, 4), random_f32(3, 6));
    let (field, kernel) = (random_f32(1, 15), reference::outer_product(&along_x, &along_y));
    for strategy in [Strategy::Direct, Strategy::Separable, Strategy::Fft] {
        let mut test = Harness::new(device("baseline"));
        let [input, x, y] = [&field, &along_x, &along_y].map(|rows| test.input(rows, &Shape::offset()));
        let output = test.output(15, &Shape::offset());
        let convolution = Convolution::separable(input, size, x, y).boundary(Boundary::Clamp);
        test.add(convolution.strategy(strategy).output(output)).unwrap();
        let want = expected((&field, size), (&kernel, [4, 6]), Boundary::Clamp);
        assert_close(&test.run().read(output), &want, |_| 1e-5, strategy);
    }
}

/// Checks a separable convolution, and returns how many dispatches it took.
fn compare_separable(
    name: &str,
    (field, size): (&[f32], [u32; 2]),
    taps: [u32; 2],
    boundary: Boundary,
) -> usize {
    let (along_x, along_y) = (random_f32(2, taps[0]), random_f32(3, taps[1]));
    let mut test = Harness::new(device(name));
    let [input, x, y] = [field, &along_x, &along_y].map(|rows| test.input(rows, &Shape::offset()));
    let output = test.output(field.len() as u32, &Shape::offset());
    let convolution =
        Convolution::separable(input, size, x, y).boundary(boundary).strategy(Strategy::Separable);
    let (_, nodes) = test.track(|graph| graph.add(convolution.output(output))).unwrap();
    let want = expected((field, size), (&reference::outer_product(&along_x, &along_y), taps), boundary);
    let tolerance = 1e-6 * f64::from(taps[0] * taps[1]);
    assert_close(&test.run().read(output), &want, |_| tolerance, (name, size, taps, boundary));
    nodes.ids().len()
}

#[test]
fn both_factors_in_one_kernel_match_the_reference() {
    // On the cramped device this takes several bindings.
    compare_separable("cramped", (&random_f32(1, 230 * 90), [230, 90]), [4, 19], Boundary::Wrap);
    let mut field = random_f32(1, 60 * 40);
    (field[20 * 60 + 30], field[0]) = (f32::NAN, f32::INFINITY);
    assert_eq!(compare_separable("baseline", (&field, [60, 40]), [18, 3], Boundary::Zero), 1);
    check(cases(0, 12), ([1..500u32, 1..70], [1..40u32, 1..40], 0..3usize), |(size, taps, boundary)| {
        compare_separable("fastest", (&random_f32(1, size[0] * size[1]), size), taps, BOUNDARIES[boundary]);
    });
}

#[test]
fn a_factor_too_long_for_a_workgroup_takes_a_pass_of_its_own() {
    assert_eq!(
        compare_separable("baseline", (&random_f32(1, 9 * 40), [9, 40]), [240, 20], Boundary::Clamp),
        2
    );
}

#[test]
fn auto_follows_the_cost_and_avoids_what_does_not_fit() {
    let last_step = |side: u32, taps: u32, is_separable: bool| {
        let mut graph = dry_graph();
        let [field, factor, kernel] =
            [side * side, taps, taps * taps].map(|len| graph.input("in", len).unwrap());
        let output = graph.add(match is_separable {
            true => Convolution::separable(field, [side; 2], factor, factor),
            false => Convolution::new(field, [side; 2], kernel, [taps; 2]),
        });
        graph.export(output.unwrap()).unwrap();
        graph.compile().unwrap().shaders().pop().unwrap().0.to_string()
    };
    assert_eq!(last_step(2048, 3, false), "convolution/direct");
    assert_eq!(last_step(2048, 31, true), "convolution/separable");
    assert!(last_step(2048, 63, false).starts_with("convolution/blocks"));
    assert!(last_step(6000, 63, false).starts_with("convolution/direct"));
}

#[test]
fn mistakes_are_refused() {
    let refuse = |words, size: [u32; 2], kernel_size, strategy| {
        assert_refused(words, |graph| {
            let (field, kernel) = (graph.input("field", size[0] * size[1])?, graph.input("kernel", 9)?);
            graph.add(Convolution::new(field, size, kernel, kernel_size).strategy(strategy))
        });
    };
    refuse("`field` has the size [0, 4]", [0, 4], [3, 3], Strategy::Auto);
    refuse("`kernel` has 9 rows", [4, 4], [3, 2], Strategy::Auto);
    refuse("`strategy` is `Separable`", [4, 4], [3, 3], Strategy::Separable);
    refuse("`field` needs", [8000, 8000], [3, 3], Strategy::Fft);
    assert_refused("overlap", |graph| {
        let (field, factor) = (graph.input("field", 16)?, graph.input("factor", 3)?);
        let convolution = Convolution::separable(field, [4, 4], factor, factor);
        graph.add(convolution.strategy(Strategy::Separable).output(field))
    });
}
