use std::f64::consts::TAU;

use gpu_primitives_field::{Edges, FiniteDifference, FiniteDifference2d, FiniteDifference3d, Row, Rows};
use gpu_testkit::{Harness, Shape, assert_close, check, proptest::prelude::*, random_f32, rules};

use crate::{
    assert_refused, cases, device, dry_graph,
    reference::{Operator, Sampled},
};

const SPACING: [f32; 3] = [0.5, 2.0, 0.7];

type Make<const AXES: usize, I, O> = fn(Rows<I>, [u32; AXES]) -> FiniteDifference<AXES, O>;

fn run<const AXES: usize, I: Row, O: Row>(
    make: Make<AXES, I, O>,
    field: &Sampled,
    cuts: [&[u32]; 2],
) -> Vec<f32> {
    let mut test = Harness::new(device("baseline"));
    let input = test.input(bytemuck::cast_slice(field.values), &Shape::chunks(cuts[0]));
    let output = test.output(input.capacity(), &Shape::chunks(cuts[1]));
    let difference = make(input, field.size.try_into().unwrap()).spacing(field.spacing.try_into().unwrap());
    test.add(difference.edges(field.edges).output(output)).unwrap();
    bytemuck::pod_collect_to_vec(&test.run().read(output))
}

fn expected(field: &Sampled, operator: Operator, words: usize) -> Vec<f64> {
    let len = field.size.iter().product::<u32>() as usize;
    (0..len * words).map(|word| field.apply(operator, word / words, word % words)).collect()
}

/// Random fields with a NaN in them, into chunks. Cutting the input takes several more pipelines, so a
/// software adapter does it for one operator.
fn compare<const AXES: usize, I: Row, O: Row>(operator: Operator, make: Make<AXES, I, O>) {
    let side = || prop_oneof![4..6u32, 4..if AXES == 2 { 90u32 } else { 17 }];
    let cuts = |most| prop::collection::vec(0..1500u32, 0..=most);
    let is_cut = AXES == 2 && matches!(operator, Operator::Gradient) || cases(0, 1) == 1;
    let sizes = prop::array::uniform::<_, AXES>(side());
    check(16, (sizes, any::<bool>(), cuts(2 * usize::from(is_cut)), cuts(2), any::<usize>()), |case| {
        let (size, is_periodic, input_cuts, output_cuts, spoiled) = &case;
        let mut values = random_f32(1, size.iter().product::<u32>() * I::format().words());
        let spoiled = spoiled % values.len();
        values[spoiled] = f32::NAN;
        let edges = if *is_periodic { Edges::Periodic } else { Edges::OneSided };
        let field = Sampled { values: &values, size, spacing: &SPACING[..AXES], edges };
        let want = expected(&field, operator, O::format().words() as usize);
        assert_close(&run(make, &field, [input_cuts, output_cuts]), &want, |_| 2e-5, (operator, &case));
    });
}

#[test]
fn every_operator_matches_the_reference_in_2d() {
    compare(Operator::Gradient, FiniteDifference2d::gradient);
    compare(Operator::Divergence, FiniteDifference2d::divergence);
    compare(Operator::Curl, FiniteDifference2d::curl);
    compare(Operator::Laplacian, FiniteDifference2d::laplacian);
}

#[test]
fn every_operator_matches_the_reference_in_3d() {
    compare(Operator::Gradient, FiniteDifference3d::gradient);
    compare(Operator::Gradient, FiniteDifference3d::packed_gradient);
    compare(Operator::Divergence, FiniteDifference3d::divergence::<[f32; 4]>);
    compare(Operator::Curl, FiniteDifference3d::<[f32; 3]>::curl);
    compare(Operator::Curl, FiniteDifference3d::<[f32; 4]>::curl);
    compare(Operator::Laplacian, FiniteDifference3d::laplacian);
}

#[test]
fn follows_the_rules() {
    rules::check(|trial| {
        let size = [9, 7, trial.capacity() / 63 + 4];
        let values = random_f32(trial.random(1)[0].into(), 63 * size[2]);
        let (input, output) = (trial.table(&values), trial.output(63 * size[2]));
        trial.add(FiniteDifference3d::laplacian(input, size).spacing(SPACING).output(output))?;
        let field = Sampled { values: &values, size: &size, spacing: &SPACING, edges: Edges::OneSided };
        trial.expect_close(output, expected(&field, Operator::Laplacian, 1), |_| 2e-5);
        Ok(())
    });
}

type SinCos<'a> = dyn Fn(f64) -> (f64, f64) + 'a;

/// Component `k` of the field is `sin(1 + x + y + z + k)` on a cube of side 2π; the 1 keeps the leading
/// error from vanishing at the corners. `exact` gets a component of the result, and that sine and cosine.
fn assert_second_order<const AXES: usize, I: Row, O: Row>(
    make: Make<AXES, I, O>,
    exact: fn(usize, &SinCos) -> f64,
) {
    let [inputs, outputs] = [I::format(), O::format()].map(|format| format.words() as usize);
    for edges in [Edges::OneSided, Edges::Periodic] {
        let [coarse, fine] = (if AXES == 2 { [32usize, 64] } else { [15, 30] }).map(|side| {
            let (len, h) = (side.pow(AXES as u32), TAU / side as f64);
            let phase = |row: usize| 1.0 + h * (row % side + row / side % side + row / side / side) as f64;
            let sample = |word: usize| (phase(word / inputs) + (word % inputs) as f64).sin() as f32;
            let values: Vec<_> = (0..len * inputs).map(sample).collect();
            let field =
                Sampled { values: &values, size: &[side as u32; AXES], spacing: &[h as f32; AXES], edges };
            let errors = run(make, &field, [&[], &[]]).into_iter().enumerate().map(|(word, got)| {
                (f64::from(got) - exact(word % outputs, &|k| (phase(word / outputs) + k).sin_cos())).abs()
            });
            errors.max_by(f64::total_cmp).unwrap()
        });
        let order = (coarse / fine).log2();
        assert!(
            (1.8..2.3).contains(&order),
            "errors of {coarse} and {fine} are of order {order} with {edges:?}"
        );
    }
}

#[test]
fn halving_the_spacing_quarters_the_largest_error() {
    assert_second_order(FiniteDifference2d::gradient, |_, f| f(0.0).1);
    assert_second_order(FiniteDifference2d::divergence, |_, f| f(0.0).1 + f(1.0).1);
    assert_second_order(FiniteDifference2d::curl, |_, f| f(1.0).1 - f(0.0).1);
    assert_second_order(FiniteDifference2d::laplacian, |_, f| -2.0 * f(0.0).0);
    assert_second_order(FiniteDifference3d::packed_gradient, |_, f| f(0.0).1);
    assert_second_order(FiniteDifference3d::divergence::<[f32; 4]>, |_, f| f(0.0).1 + f(1.0).1 + f(2.0).1);
    assert_second_order(FiniteDifference3d::<[f32; 3]>::curl, |k, f| {
        f(((k + 2) % 3) as f64).1 - f(((k + 1) % 3) as f64).1
    });
    assert_second_order(FiniteDifference3d::laplacian, |_, f| -3.0 * f(0.0).0);
}

#[test]
fn an_analytic_field_takes_no_storage() {
    let mut graph = dry_graph();
    let field = graph.map("fn map(row: u32) -> f32 { return sin(f32(row)); }").over(512).lazy().unwrap();
    let output = graph.input("output", 512).unwrap();
    graph.add(FiniteDifference3d::laplacian(field, [8; 3]).output(output)).unwrap();
    let plan = graph.compile().unwrap();
    assert_eq!((plan.shaders().len(), plan.scratch_buffers().len()), (1, 0));
}

#[test]
fn mistakes_are_refused() {
    let refuse = |words, size, spacing| {
        assert_refused(words, |graph| {
            let field = graph.input("field", 24)?;
            graph.add(FiniteDifference2d::gradient(field, size).spacing([1.0, spacing]))
        });
    };
    refuse("each side must be at least 4", [8, 3], 1.0);
    refuse("has 24 rows, but a size of 5 x 5 needs 25", [5, 5], 1.0);
    for spacing in [0.0, -1.0, f32::NAN, f32::INFINITY, 1e-44] {
        refuse("`spacing` is", [6, 4], spacing);
    }
    assert_refused("overlap", |graph| {
        let field = graph.input("field", 16)?;
        graph.add(FiniteDifference2d::laplacian(field, [4, 4]).output(field))
    });
}
