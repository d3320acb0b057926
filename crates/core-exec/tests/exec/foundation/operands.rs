//! Every kind of operand gives the rows that it stands for.

use std::mem::offset_of;

use gpu_core_exec::{
    Layout, Row,
    bytemuck::{self, Pod, Zeroable},
};
use gpu_testkit::{Harness, POISON, Shape, assert_same, check, fastest, proptest::prelude::*, random_u32};

use super::{linking_devices, plus, result};

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Body {
    position: [f32; 3],
    id: u32,
    charge: i32,
}

fn bodies(len: u32) -> Vec<Body> {
    (0..len).map(|id| Body { position: [id as f32, 0.5, -2.0], id, charge: -(id as i32) }).collect()
}

fn copies_between_any_shapes<T: Row + std::fmt::Debug>(cases: u32) {
    let case = (0..6000u32).prop_flat_map(|len| (Just(len), Shape::any(len), Shape::any(len)));
    check(cases, case, |(len, from, to)| {
        let words = random_u32(len.into(), len * T::format().words());
        let rows: &[T] = bytemuck::cast_slice(&words);
        for device in linking_devices() {
            let mut test = Harness::new(device);
            let (input, output) = (test.input(rows, &from), test.output::<T>(len, &to));
            test.copy(input, output).unwrap();
            assert_same(&test.run().read(output), rows, device);
        }
    });
}

#[test]
fn a_copy_keeps_every_bit_in_any_layout() {
    copies_between_any_shapes::<f32>(16);
    copies_between_any_shapes::<[u32; 3]>(4);
    copies_between_any_shapes::<[u32; 8]>(4);
}

#[test]
fn constants_row_numbers_and_parameters_need_no_buffer() {
    let mut test = Harness::<[u32; 2]>::with_parameters(fastest());
    let (literal, pair) = (test.literal(7u32), test.uniform("pair", |pair| *pair));
    let (resident, second) = (test.resident(100u32), test.field::<u32, _>(pair.row(), 4).unwrap().first());
    let mut sum = test.row_numbers(3).unwrap();
    for value in [literal, resident, second] {
        let column = test.constant(value, 3).unwrap();
        sum = plus(&mut test, sum, column);
    }
    let sum = test.export(sum).unwrap();
    let mut run = test.compile();
    assert_eq!(run.again(&[1, 2000]).read(sum), [2107, 2108, 2109]);
    assert_eq!(run.again(&[1, 0]).read(sum), [107, 108, 109]);
}

#[test]
fn slices_fields_and_casts_work_on_stored_and_on_lazy_rows() {
    for is_lazy in [false, true] {
        let mut test = Harness::new(fastest());
        let mut rows = test.input(&bodies(9), &Shape::chunks(&[4, 4, 6]));
        if is_lazy {
            let same = test.map("fn map(x: array<u32, 5>) -> array<u32, 5> { return x; }");
            rows = same.bind("x", rows).lazy().unwrap();
        }
        let middle = test.slice(rows, 1..).and_then(|rest| test.slice(rest, 2..=5)).unwrap();
        let charges = test.field::<i32, _>(middle, offset_of!(Body, charge)).unwrap();
        let bits = test.cast::<u32, _>(charges).unwrap();
        assert_eq!(result(test, bits), [-3, -4, -5, -6].map(|charge: i32| charge as u32), "lazy: {is_lazy}");
    }
}

#[test]
fn storing_one_field_from_another_leaves_the_rest() {
    for device in linking_devices() {
        let mut test = Harness::new(device);
        let rows = test.in_out(&bodies(5000), &Shape::chunks(&[1]));
        let ids = test.field::<u32, _>(rows, offset_of!(Body, id)).unwrap();
        let charges = test.field::<i32, _>(rows, offset_of!(Body, charge)).unwrap();
        test.map("fn map(id: u32) -> i32 { return 2 * i32(id); }").bind("id", ids).store_in(charges).unwrap();
        let want: Vec<_> =
            bodies(5000).into_iter().map(|body| Body { charge: 2 * body.id as i32, ..body }).collect();
        assert_same(&test.run().read(rows), &want, device);
    }
}

#[test]
fn a_field_can_be_computed_from_its_whole_record() {
    const HEIGHT: &str = "struct Body { position: vec3f, id: u32, charge: i32 }
        fn map(body: Body) -> i32 { return i32(body.position.x) + 10 * body.charge; }";
    let mut test = Harness::new(fastest());
    let rows = test.in_out(&bodies(3), &Shape::offset());
    let charges = test.field::<i32, _>(rows, offset_of!(Body, charge)).unwrap();
    test.map(HEIGHT).bind("body", rows).store_in(charges).unwrap();
    assert_eq!(test.run().read(charges), [0, -9, -18]);
}

#[test]
fn a_struct_matches_with_wgsl_padding_or_with_none() {
    const SUM: &str = "struct S { a: f32, b: vec3f } fn map(s: S) -> f32 { return s.a + s.b.x + s.b.z; }";
    let mut test = Harness::new(fastest());
    let packed = test.input(&[[1.0f32, 20.0, 0.0, 300.0]], &Shape::packed());
    let padded = test.input(&[[1.0f32, 9.0, 9.0, 9.0, 20.0, 0.0, 300.0, 9.0]], &Shape::packed());
    let sums = [packed.erase(), padded.erase()].map(|s| test.map::<f32>(SUM).bind("s", s).lazy().unwrap());
    let sums = test.concat(&sums).unwrap();
    assert_eq!(result(test, sums), [321.0, 321.0]);
}

#[test]
fn bools_load_from_any_nonzero_word_and_store_as_one() {
    let mut test = Harness::new(fastest());
    let flags = test.input(&[0u32, 1, 1 << 31, 6], &Shape::packed());
    let same = test.map::<u32>("fn map(x: bool) -> bool { return x; }").bind("x", flags).lazy().unwrap();
    assert_eq!(result(test, same), [0, 1, 1, 1]);
}

#[test]
fn a_map_stores_several_outputs_through_a_zip() {
    const SPLIT: &str = "struct Parts { half: f32, pair: vec2u }
        fn map(x: u32) -> Parts { return Parts(f32(x) / 2, vec2u(x, x + 1)); }";
    for device in linking_devices() {
        let mut test = Harness::new(device);
        let x = test.input(&[1u32, 4, 7], &Shape::chunks(&[1]));
        let halves = test.output::<f32>(3, &Shape::strided());
        let pairs = test.output::<[u32; 2]>(3, &Shape::chunks(&[2]));
        let both = test.zip(&[halves.erase(), pairs.erase()]).unwrap();
        test.map_any(SPLIT).bind("x", x).store_in(both).unwrap();
        let run = test.run();
        assert_eq!(run.read(halves), [0.5, 2.0, 3.5]);
        assert_eq!(run.read(pairs), [[1, 2], [4, 5], [7, 8]]);
    }
}

#[test]
fn an_output_transform_runs_inside_the_kernel_that_stores() {
    let mut test = Harness::new(fastest());
    let (x, scales) =
        (test.input(&[1u32, 2, 3], &Shape::packed()), test.input(&[10.0f32; 4], &Shape::offset()));
    let target = test.output::<f32>(4, &Shape::chunks(&[2]));
    let scaled =
        test.map("fn map(v: u32, scale: f32, row: u32) -> f32 { return f32(v) * scale + f32(row); }");
    let scaled = scaled.bind("scale", scales).before::<u32>(target).unwrap();
    test.copy(x, scaled).unwrap();
    assert_same(&test.run().read(target), &[10.0, 21.0, 32.0, f32::from_bits(POISON)], "");
}

#[test]
fn disjoint_parts_of_one_buffer_can_be_read_and_written_together() {
    for device in linking_devices() {
        let mut test = Harness::new(device);
        // On the cramped device the two parts are too far apart to share a binding.
        let all = test.in_out(&(0..40_000u32).collect::<Vec<_>>(), &Shape::packed());
        let evens = test.view::<u32, _>(all, Layout::new(3).stride(8)).unwrap();
        let tail = test.view::<u32, _>(all, Layout::new(3).offset(4 * 39_997)).unwrap();
        let factor = test.slice(all, 5..6).unwrap().first();
        let product = test.map("fn map(x: u32, k: u32) -> u32 { return x * k; }");
        product.bind("x", evens).bind("k", factor).store_in(tail).unwrap();
        assert_eq!(test.run().read(all)[39_996..], [39_996, 0, 10, 20], "{device:?}");
    }
}

#[test]
fn empty_operands_are_legal_everywhere() {
    let mut test = Harness::new(fastest());
    let some = test.input(&[1u32, 2], &Shape::packed());
    let at_the_end = test.view::<u32, _>(some, Layout::new(0).offset(8)).unwrap();
    let empties = [at_the_end, test.upload("none", &[]).unwrap(), test.concat(&[]).unwrap()];
    let mut parts = empties.map(|rows| plus(&mut test, rows, 1u32)).to_vec();
    parts.insert(1, some);
    let joined = test.concat(&parts).unwrap();
    let nothing = test.export(parts[0]).unwrap();
    let run = test.run();
    assert_eq!((run.read(joined), run.read(nothing)), (vec![1, 2], vec![]));
}
