//! Each declaration gives the functions that `kernels.md` promises.

use gpu_core_exec::{Binding, Param, Shader, Window};
use gpu_testkit::{Harness, POISON, Shape, assert_same, fastest, random_u32};

use super::{each_row, linking_devices, plus, result};

const LOOK_UP: &str =
    r#"{{ table("t", "u32") }} fn map(i: u32) -> vec2u { return vec2u(load_t(i), len_t()); }"#;

#[test]
fn a_table_clamps_loads_to_its_capacity_and_reports_its_count() {
    for shape in [Shape::strided(), Shape::chunks(&[1, 1])] {
        let mut test = Harness::new(fastest());
        let (table, count) = (test.input(&[10u32, 20, 30], &shape), test.resident(2u32));
        let indices = test.input(&[0, 2, 3, u32::MAX], &Shape::packed());
        let found = test.map::<[u32; 2]>(LOOK_UP).bind("t", table.with_count(count)).bind("i", indices);
        let found = found.lazy().unwrap();
        assert_eq!(result(test, found), [[10, 2], [30, 2], [30, 2], [30, 2]], "{shape:?}");
    }
}

#[test]
fn an_empty_or_absent_table_loads_zeros() {
    let mut test = Harness::new(fastest());
    let (empty, indices) = (test.input::<u32>(&[], &Shape::offset()), test.input(&[0u32], &Shape::packed()));
    let found = [Some(empty), None]
        .map(|table| test.map::<[u32; 2]>(LOOK_UP).bind("t", table).bind("i", indices).lazy().unwrap());
    let found = test.concat(&found).unwrap();
    assert_eq!(result(test, found), [[0, 0], [0, 0]]);
}

#[test]
fn stores_outside_a_table_or_a_list_do_nothing() {
    for kind in ["table", "list"] {
        let scatter = each_row(
            &format!(r#"{{{{ rows("at", "u32") }}}} {{{{ {kind}("out", "u32") }}}}"#),
            "store_out(load_at(row), row);",
        );
        for shape in [Shape::strided(), Shape::chunks(&[1, 3])] {
            let mut test = Harness::new(fastest());
            let at = test.input(&[3, 4, u32::MAX, 0, 1 << 30], &Shape::chunks(&[2]));
            let out = test.output::<u32>(4, &shape);
            test.kernel("scatter", &*scatter).bind("at", at).bind("out", out).dispatch().unwrap();
            assert_eq!(test.run().read(out), [3, POISON, POISON, 0], "{kind}, {shape:?}");
        }
    }
}

#[test]
fn a_list_may_be_larger_than_a_binding() {
    const LEN: u32 = 70_001;
    let reverse = each_row(
        r#"{{ rows("x", "u32") }} {{ list("out", "u32") }}"#,
        "let at = len_out() - 1u - row; if reaches_out(at, 1u) { store_out(at, load_x(row)); }",
    );
    let values = random_u32(1, LEN);
    let want: Vec<_> = values.iter().rev().copied().collect();
    for device in linking_devices() {
        for shape in [Shape::offset(), Shape::chunks(&[5, 6, 40_000, 40_001])] {
            let mut test = Harness::new(device);
            let (x, out) = (test.input(&values, &Shape::chunks(&[9])), test.output::<u32>(LEN, &shape));
            test.kernel("reverse", &*reverse).bind("x", x).bind("out", out).dispatch().unwrap();
            assert_same(&test.run().read(out), &want, (device, shape));
        }
    }
}

#[test]
fn each_run_knows_its_piece_and_its_part() {
    let note = each_row(
        r#"{{ rows("x", "u32") }} {{ list("out", "u32") }} {{ table("runs", "vec3u") }}"#,
        "store_out(row, load_x(row));
         if row == first_row() { store_runs(run_number(), vec3u(piece_number(), part_start(), part_end())); }",
    );
    for (cuts, parts) in [(&[][..], &[[0, u32::MAX]][..]), (&[6], &[[0, 6], [6, u32::MAX]])] {
        let want: Vec<_> =
            (0..2).flat_map(|piece| parts.iter().map(move |&[start, end]| [piece, start, end])).collect();
        let mut test = Harness::new(fastest());
        let (x, out) =
            (test.input(&[7u32; 10], &Shape::chunks(&[3])), test.output::<u32>(10, &Shape::chunks(cuts)));
        let runs = test.output::<[u32; 3]>(want.len() as u32, &Shape::packed());
        test.kernel("note", &*note).bind("x", x).bind("out", out).bind("runs", runs).dispatch().unwrap();
        assert_eq!(test.run().read(runs), want);
    }
}

#[test]
fn every_atomic_applies_within_its_table_only() {
    let kernel = each_row(
        r#"{{ atomics("a") }}"#,
        "atomic_add_a(0u, row); atomic_sub_a(1u, 1u); atomic_min_a(2u, row + 5u); atomic_max_a(3u, row);
         atomic_and_a(4u, ~(1u << row % 4u)); atomic_or_a(5u, 1u << row % 8u); atomic_xor_a(6u, 1u << row % 7u);
         atomic_exchange_a(7u, 9u); atomic_add_a(10u + row, 1u);
         if atomic_compare_exchange_a(8u, 255u, 1u) == 255u { atomic_add_a(9u, 1u); }",
    );
    let xor = (0..600).fold(255, |all, row| all ^ 1 << (row % 7));
    for shape in [Shape::strided(), Shape::chunks(&[4])] {
        let mut test = Harness::new(fastest());
        let a = test.in_out(&[255u32; 10], &shape);
        test.kernel("all", &*kernel).bind("a", a).over(600).dispatch().unwrap();
        let want = [255 + 599 * 300, 255u32.wrapping_sub(600), 5, 599, 240, 255, xor, 9, 1, 256];
        assert_eq!(test.run().read(a), want, "{shape:?}");
    }
}

#[test]
fn a_window_reads_across_chunks_and_bindings() {
    const BLUR: &str = r#"{{ window("w", "u32") }}
        fn map(row: u32) -> u32 { return load_w(max(row, 2u) - 2u) + 3u * load_w(min(row + 5u, len_w() - 1u)); }"#;
    const LEN: usize = 40_000;
    let x = random_u32(2, LEN as u32);
    let want: Vec<_> = (0..LEN)
        .map(|row| x[row.saturating_sub(2)].wrapping_add(x[(row + 5).min(LEN - 1)].wrapping_mul(3)))
        .collect();
    for device in linking_devices() {
        for shape in [Shape::offset(), Shape::chunks(&[1, 3, 3, 4, 20_000, 39_999])] {
            let mut test = Harness::new(device);
            let rows = test.input(&x, &shape);
            let blurred = test.map(BLUR).bind("w", Window::new(rows, 2, 5)).over(rows).lazy().unwrap();
            assert_same(&result(test, blurred), &want, (device, shape));
        }
    }
}

#[test]
fn a_window_may_have_more_or_fewer_rows_than_the_work() {
    const RESAMPLE: &str = r#"{{ window("w", "u32") }}
        fn map(row: u32, up: u32, down: u32) -> u32 { return load_w(row * up / down); }"#;
    let x = random_u32(3, 36_000);
    for device in linking_devices() {
        for (up, down) in [(3u32, 1u32), (2, 3)] {
            let mut test = Harness::new(device);
            let (rows, len) = (test.input(&x, &Shape::chunks(&[1, 1000])), 36_000 * down / up);
            let picked = test.map(RESAMPLE).bind("w", Window::new(rows, 0, 0).ratio(up, down));
            let picked = picked.bind("up", up).bind("down", down).over(len).lazy().unwrap();
            let want: Vec<_> = (0..len).map(|row| x[(row * up / down) as usize]).collect();
            assert_same(&result(test, picked), &want, (device, up, down));
        }
    }
}

#[test]
fn a_param_may_be_literal_per_encode_resident_lazy_or_absent() {
    let kernel = each_row(r#"{{ param("k", "u32") }} {{ rows("out", "u32") }}"#, "store_out(row, k() + 1u);");
    for device in linking_devices() {
        let mut test = Harness::<u32>::with_parameters(device);
        let (uniform, resident) = (test.uniform("k", |k| *k), test.resident(30u32));
        let lazy = plus(&mut test, resident.row(), uniform).first();
        let out = test.output::<u32>(5, &Shape::packed());
        let values: [Binding; 5] =
            [10u32.into(), uniform.into(), resident.into(), lazy.into(), None::<Param<u32>>.into()];
        for (row, k) in (0..).zip(values) {
            let out = test.slice(out, row..=row).unwrap();
            test.kernel("k", &*kernel).bind("k", k).bind("out", out).dispatch().unwrap();
        }
        assert_eq!(test.compile().again(&20).read(out), [11, 21, 31, 51, 1], "{device:?}");
    }
}

#[test]
fn a_param_keeps_its_value_while_the_kernel_overwrites_it() {
    for device in linking_devices() {
        let mut test = Harness::new(device);
        let rows = test.in_out(&[5u32; 20_000], &Shape::chunks(&[1]));
        let centred = test.map("fn map(x: u32, first: u32) -> u32 { return x + first; }");
        centred.bind("x", rows).bind("first", rows.first()).store_in(rows).unwrap();
        assert_same(&test.run().read(rows), &[10; 20_000], device);
    }
}

#[test]
fn a_parameter_too_large_for_immediates_arrives_whole() {
    let mut test = Harness::<[u32; 200]>::with_parameters(fastest());
    let large = test.uniform("large", |large| *large);
    let ends = test.map::<u32>("fn map(all: array<u32, 200>) -> u32 { return all[0] + all[199]; }");
    let ends = ends.bind("all", large).over(1).store().unwrap();
    let ends = test.export(ends).unwrap();
    assert_eq!(test.compile().again(&std::array::from_fn(|k| k as u32 + 1)).read(ends), [201]);
}

#[test]
fn kernels_and_maps_call_a_function_with_its_own_bindings() {
    const WEIGH: &str = r#"{{ table("weights", "f32") }}
        fn map(i: u32, bias: f32, x: f32) -> f32 { return load_weights(i) * x + bias; }"#;
    const DECLARED: &str = r#"{{ function("f", ["u32", "f32"], "f32") }}"#;
    let mut test = Harness::new(fastest());
    let weights = test.input(&[2.0f32, 3.0], &Shape::chunks(&[1]));
    let f = test.map::<f32>(WEIGH).bind("weights", weights).bind("bias", 0.5f32).function().unwrap();
    let out = test.output::<f32>(2, &Shape::packed());
    let kernel =
        each_row(&[DECLARED, r#"{{ rows("out", "f32") }}"#].concat(), "store_out(row, f(row, 10.0));");
    test.kernel("weigh", kernel).bind("f", f).bind("out", out).dispatch().unwrap();
    let again = test.map::<f32>([DECLARED, "fn map(x: f32) -> f32 { return f(0u, x); }"].concat());
    let again = again.bind("f", f).bind("x", out).lazy().unwrap();
    assert_eq!(result(test, again), [41.5, 61.5]);
}

#[test]
fn linked_shaders_keep_their_names_to_themselves() {
    const OWN_NAMES: &str = "const K = 100u; struct S { K: u32 } fn helper(s: S) -> u32 { return s.K + K; }
        fn map(x: u32) -> u32 { return helper(S(x)) + u32(step(0.0, 1.0) + length(vec2f(3, 4))); }";
    const SAME_NAMES: &str = r#"const K = 1000u; struct S { other: f32 }
        {{ param("min", "u32") }} {{ table("t", "u32") }}
        fn map(x: u32) -> u32 { return x + K + min() + load_t(9u); }"#;
    const BUILT_IN_NAMES: &str = r#"{{ rows("x", "u32") }} {{ table("out", "u32") }} {{ tile(1) }}
        {{ param("length", "u32") }} const K = 2u; const clamp = 0u;
        @compute @workgroup_size(1) fn step() { store_out(clamp, K * load_x(end_row() - 1u) + length()); }"#;
    let mut test = Harness::new(fastest());
    let (x, out) = (test.input(&[1u32], &Shape::packed()), test.output::<u32>(1, &Shape::packed()));
    let (inner, count) = (test.map::<u32>(OWN_NAMES).bind("x", x).lazy().unwrap(), test.resident(1u32));
    let outer = test.map::<u32>(SAME_NAMES).bind("x", inner).bind("min", 20u32).bind("t", x).lazy().unwrap();
    let kernel = test.kernel("clash", BUILT_IN_NAMES).bind("x", outer.with_count(count));
    kernel.bind("length", 3u32).bind("out", out).dispatch().unwrap();
    assert_eq!(test.run().read(out), [2 * (107 + 1000 + 20 + 1) + 3]);
}

#[test]
fn defines_entries_and_own_includes_choose_the_code() {
    let shader = Shader::new(
        "main.wgsl",
        "\u{feff}{% include \"base.wgsl\" %}\r\nfn up() -> u32 { return BASE + {{ option(\"STEP\", [1, 2]) }}u; }\r\n\
         fn down() -> u32 { return BASE - {{ option(\"STEP\", [1, 2]) }}u; } // no final newline",
    )
    .with(Shader::new("base.wgsl", "const BASE = 10u;"));
    let mut test = Harness::new(fastest());
    let up = test.map::<u32>(&shader).entry("up").over(1).lazy().unwrap();
    let down = test.map::<u32>(&shader).entry("down").define("STEP", 7).over(1).lazy().unwrap();
    let both = test.concat(&[up, down]).unwrap();
    assert_eq!(result(test, both), [11, 3]);
}

#[test]
fn scratch_needs_no_earlier_writer() {
    let kernel = each_row(
        r#"{{ table("notes", "u32", scratch=true) }} {{ rows("out", "u32") }}"#,
        "store_notes(row, row + 1u); store_out(row, load_notes(row));",
    );
    let mut test = Harness::new(fastest());
    let (notes, out) = (test.transient::<u32>("notes", 2).unwrap(), test.output::<u32>(2, &Shape::packed()));
    test.kernel("note", kernel).bind("notes", notes).bind("out", out).dispatch().unwrap();
    assert_eq!(test.run().read(out), [1, 2]);
}
