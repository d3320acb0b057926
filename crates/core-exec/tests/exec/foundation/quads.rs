//! Four rows at once are the same rows as one at a time, however they lie.

use gpu_core_exec::{Builder, Context, Layout, Plan, Row, Rows, bytemuck};
use gpu_testkit::{Harness, POISON, Shape, assert_same, check, fastest, proptest::prelude::*, random_u32};

use super::{dry_graph, each_row, linking_devices, plus};

fn copy_quads<T>(graph: &mut Builder, from: Rows<T>, to: Rows<T>) {
    let shader = each_row(
        r#"{{ rows("from", WORDS) }} {{ rows("to", WORDS) }}"#,
        "if (row - first_row()) % 4u != 0u { return; }
         let last = end_row() - 1u;
         if row + 3u <= last { store4_to(row, load4_from(row)); return; }
         store4_to(row, array(load_from(row), load_from(min(row + 1u, last)), load_from(last), load_from(last)));",
    );
    let kernel = graph.kernel("quads", shader).define("WORDS", from.format().words());
    kernel.bind("from", from).bind("to", to).in_place().dispatch().unwrap();
}

/// How many of the first pipeline's bindings hold `vec4`s.
fn wide_bindings<P>(plan: &Plan<P>) -> usize {
    plan.shaders()[0].1.matches(": array<vec4u>;").count()
}

fn copies_between_any_shapes<T: Row + std::fmt::Debug>(cases: u32) {
    let shape = |len| prop_oneof![Just(Shape::packed()), Shape::any(len)];
    let case = (0..20_000u32).prop_flat_map(move |len| (Just(len), 0..=len + 2, shape(len), shape(len)));
    check(cases, case, |(len, count, from, to)| {
        let words = random_u32(len.into(), len * T::format().words());
        let mut want = words.clone();
        want[(count.min(len) * T::format().words()) as usize..].fill(POISON);
        for device in linking_devices() {
            let (mut test, rows) = (Harness::new(device), bytemuck::cast_slice::<_, T>(&words));
            let (input, output, count) =
                (test.input(rows, &from), test.output(len, &to), test.resident(count));
            copy_quads(&mut test, input.with_count(count), output);
            assert_same(&test.run().read(output), bytemuck::cast_slice(&want), device);
        }
    });
}

#[test]
fn quads_keep_every_bit_in_any_layout_and_stop_at_the_count() {
    copies_between_any_shapes::<u32>(8);
    copies_between_any_shapes::<[u32; 3]>(2);
}

#[test]
fn quads_pass_through_maps_zips_slices_and_transforms() {
    let values = random_u32(1, 1003);
    let mut test = Harness::new(fastest());
    // The slice moves the misaligned input onto a boundary.
    let x = test.input(&values, &Shape::offset());
    let (numbers, seven) = (test.row_numbers(1003).unwrap(), test.literal(7u32));
    let sum = plus(&mut test, x, numbers);
    let pair = test.map::<[u32; 2]>("fn map(x: u32, k: u32) -> vec2u { return vec2u(k, x); }");
    let pair = pair.bind("x", x).bind("k", seven).lazy().unwrap();
    let from = test.zip(&[sum.erase(), pair.erase()]).and_then(|zip| test.slice(zip, 1..)).unwrap();

    let (sums, pairs) =
        (test.output::<f32>(1002, &Shape::packed()), test.output::<[u32; 2]>(1002, &Shape::packed()));
    let low = test
        .map("fn map(v: u32, row: u32) -> f32 { return f32(v % 100u + row); }")
        .before::<u32>(sums)
        .unwrap();
    let to = test.zip(&[low.erase(), pairs.erase()]).unwrap();
    copy_quads(&mut test, from, to);

    let run = test.run();
    assert_eq!(wide_bindings(&run.plan), 3);
    let want = (0..1002).map(|row| (values[row as usize + 1].wrapping_add(row + 1) % 100 + row) as f32);
    assert_same(&run.read(sums), &want.collect::<Vec<_>>(), "sums");
    assert_same(&run.read(pairs), &values[1..].iter().map(|&x| [7, x]).collect::<Vec<_>>(), "pairs");
}

#[test]
fn quads_of_a_table_stay_within_it() {
    let shader = each_row(
        r#"{{ table("x", "i32") }} {{ table("y", "i32") }}"#,
        "let v = load4_x(4u * row); store4_y(4u * row, array(v[3], v[2], v[1], v[0]));",
    );
    for shape in [Shape::packed(), Shape::strided()] {
        let mut test = Harness::new(fastest());
        let x = test.input(&[1, 2, 3, 4, 5, 6, 7, 8, 9], &shape);
        let y = test.output::<i32>(10, &shape);
        test.kernel("reverse", &*shader).bind("x", x).bind("y", y).over(99).dispatch().unwrap();
        assert_eq!(test.run().read(y), [4, 3, 2, 1, 8, 7, 6, 5, 8, 7]);
    }
}

#[test]
fn quads_work_in_place_and_beside_other_rows_of_their_buffer() {
    let mut test = Harness::new(fastest());
    let all = test.in_out(&(0..20u32).collect::<Vec<_>>(), &Shape::packed());
    let (own, next) =
        (test.slice(all, ..7).unwrap(), test.view::<u32, _>(all, Layout::new(7).offset(28)).unwrap());
    let sum = test
        .map("fn map(a: u32, b: u32) -> u32 { return a + b; }")
        .bind("a", own)
        .bind("b", next)
        .store()
        .unwrap();
    copy_quads(&mut test, next, own);
    copy_quads(&mut test, own, own);
    copy_quads(&mut test, sum, next);
    assert_eq!(test.run().read(all)[..15], [7, 8, 9, 10, 11, 12, 13, 7, 9, 11, 13, 15, 17, 19, 14]);
}

#[test]
fn a_buffer_that_ends_within_a_vector_is_still_moved_in_vectors() {
    let context = Context::new(fastest().device(), fastest().queue());
    for len in [129, 1022, 1027, 1 << 12, 1 << 13] {
        let (mut test, values) = (Harness::new(&context), random_u32(2, len));
        let (x, y) = (test.upload("x", &values).unwrap(), test.transient("y", len).unwrap());
        copy_quads(&mut test, x, y);
        copy_quads(&mut test, y, y);
        let y = test.export(y).unwrap();
        let run = test.run();
        assert_eq!(wide_bindings(&run.plan), 2, "{len} rows");
        assert_same(&run.read(y), &values, len);
    }
    assert_eq!(
        context.cached_programs(),
        2 * 2,
        "each kernel has one for whole vectors, and one for the rest"
    );
}

#[test]
fn a_narrow_field_leaves_the_wide_ones_of_its_record_wide() {
    let mut test = Harness::new(fastest());
    let records =
        test.input(&[[1u32, 2, 3, 4, 5, 6, 7, 8], [10, 20, 30, 40, 50, 60, 70, 80]], &Shape::packed());
    let (narrow, wide) =
        (test.field::<u32, _>(records, 4).unwrap(), test.field::<[u32; 4], _>(records, 16).unwrap());
    let product = test.map::<u32>("fn map(a: u32, b: vec4u) -> u32 { return a * b.z; }");
    let product = product.bind("a", narrow).bind("b", wide).store().unwrap();
    let product = test.export(product).unwrap();
    let run = test.run();
    assert_eq!((wide_bindings(&run.plan), run.read(product)), (1, vec![14, 1400]));
}

#[test]
fn a_buffer_that_takes_single_stores_is_bound_as_scalars() {
    let shader =
        each_row(r#"{{ rows("y", "u32") }}"#, "store4_y(row, array(1u, 2u, 3u, 4u)); store_y(row, 0u);");
    let mut graph = dry_graph::<()>();
    let y = graph.input::<u32>("y", 64).unwrap();
    graph.kernel("mixed", shader).bind("y", y).dispatch().unwrap();
    assert_eq!(wide_bindings(&graph.compile().unwrap()), 0);
}
