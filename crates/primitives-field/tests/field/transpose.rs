use std::fmt::Debug;

use gpu_primitives_field::{Row, Transpose};
use gpu_testkit::{Harness, Shape, assert_same, check, proptest::prelude::*, random_u32, rules};

use crate::{assert_refused, cases, device, reference};

fn compare<T: Row + Debug>(name: &str, size: [u32; 2], batch: u32, shapes: &[Shape; 2]) {
    let len = size[0] * size[1] * batch;
    let values: Vec<T> = bytemuck::pod_collect_to_vec(&random_u32(1, len * T::format().words()));
    let mut test = Harness::new(device(name));
    let (input, output) = (test.input(&values, &shapes[0]), test.output(len, &shapes[1]));
    test.add(Transpose::new(input, size).batch(batch).output(output)).unwrap();
    assert_same(&test.run().read(output), &reference::transpose(&values, size), (name, size, batch, shapes));
}

#[test]
fn follows_the_rules_with_spare_rows_in_both_operands() {
    rules::check(|trial| {
        let size = [trial.capacity().min(97), trial.capacity() / 97];
        let values = trial.random(trial.capacity());
        let (input, output) = (trial.table(&values), trial.output(values.len() as u32));
        trial.add(Transpose::new(input, size).output(output))?;
        trial.expect_in(output, reference::transpose(&values[..(size[0] * size[1]) as usize], size));
        Ok(())
    });
}

#[test]
fn any_batch_matches_the_reference_wherever_chunks_cut_it() {
    let shape = || Shape::any(3000).prop_map(|shape| Shape { gap_words: 0, ..shape });
    let side = || prop_oneof![1 => 0..5u32, 4 => 17..140u32];
    check(cases(24, 100), ([side(), side()], 0..4u32, [shape(), shape()]), |(size, batch, shapes)| {
        compare::<u32>("cramped", size, batch, &shapes);
    });
}

#[test]
fn wide_values_and_thin_matrices_keep_their_bits() {
    let packed = [Shape::packed(), Shape::packed()];
    compare::<[f32; 2]>("baseline", [65, 33], 2, &packed);
    compare::<[u32; 3]>("baseline", [2, 1001], 2, &packed);
    compare::<[u32; 4]>("baseline", [1001, 2], 1, &packed);
    compare::<[u32; 7]>("baseline", [31, 40], 2, &packed);
}

#[test]
fn mistakes_are_refused() {
    assert_refused("has 5 rows, but a size of 3 x 2 x 1 needs 6", |graph| {
        let input = graph.input::<u32>("matrix", 5)?;
        graph.add(Transpose::new(input, [3, 2]))
    });
    assert_refused("the limit is", |graph| {
        let input = graph.input::<u32>("matrix", 5)?;
        graph.add(Transpose::new(input, [u32::MAX; 2]).batch(u32::MAX))
    });
    assert_refused("overlap", |graph| {
        let input = graph.input::<u32>("matrix", 6)?;
        graph.add(Transpose::new(input, [6, 1]).output(input))
    });
}
