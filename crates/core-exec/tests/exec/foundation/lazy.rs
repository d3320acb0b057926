//! A lazy operand is fused where it can be, and always means its sources as they were.

use gpu_core_exec::{Rows, Window};
use gpu_testkit::{Harness, Shape, assert_same, check, fastest, proptest::prelude::*, random_u32};

use super::{dry_graph, linking_devices, nodes, plus, result};

#[test]
fn a_chain_of_maps_is_one_dispatch_and_no_memory() {
    let mut test = Harness::new(fastest());
    let (x, out) = (test.input(&[1u32, 2], &Shape::packed()), test.output::<u32>(2, &Shape::packed()));
    let sum = (0..5).fold(x, |sum, _| plus(&mut test, sum, x));
    test.copy(sum, out).unwrap();
    let run = test.run();
    assert_eq!(run.read(out), [6, 12]);
    assert_eq!((nodes(&run.plan), run.plan.schedule().buffer_statistics().logical), (1, 0));
}

#[test]
fn overwriting_a_source_does_not_change_a_lazy_operand() {
    let mut test = Harness::new(fastest());
    let [x, k] = [&[1u32, 2][..], &[10]].map(|rows| test.in_out(rows, &Shape::offset()));
    let inner = plus(&mut test, x, k.first());
    let (outer, repeated) = (plus(&mut test, inner, 100u32), test.constant(k.first(), 1).unwrap());
    let part = test.slice(inner, 1..).unwrap();
    test.fill(x, 0).unwrap();
    test.fill(k, 0).unwrap();
    let all = test.concat(&[inner, outer, repeated, part, x]).unwrap();
    assert_eq!(result(test, all), [11, 12, 111, 112, 10, 12, 0, 0]);
}

#[test]
fn a_consumer_may_overwrite_the_source_of_its_input() {
    const SHIFT: &str =
        r#"{{ window("w", "u32") }} fn map(row: u32) -> u32 { return load_w(max(row, 1u) - 1u); }"#;
    let values = random_u32(6, 30_000);
    for device in linking_devices() {
        let mut test = Harness::new(device);
        let x = test.in_out(&values, &Shape::chunks(&[7]));
        let shifted = test.map(SHIFT).bind("w", Window::new(x, 1, 0)).over(x).lazy().unwrap();
        test.copy(shifted, x).unwrap();
        assert_same(&test.run().read(x)[1..], &values[..29_999], device);
    }
}

#[test]
fn a_write_beside_the_sources_or_after_the_last_reader_stores_nothing() {
    let mut test = Harness::new(fastest());
    let (all, out) = (test.in_out(&[1u32, 2, 3, 4], &Shape::packed()), test.output(2, &Shape::packed()));
    let (front, back) = (test.slice(all, ..2).unwrap(), test.slice(all, 2..).unwrap());
    let lazy = plus(&mut test, front, 10u32);
    test.fill(back, 0).unwrap();
    test.copy(lazy, out).unwrap();
    test.fill(front, 0).unwrap();
    let run = test.run();
    assert_eq!((run.read(out), nodes(&run.plan)), (vec![11, 12], 3));
}

#[test]
fn parts_of_lazy_rows_do_not_alias_their_sources() {
    let mut graph = dry_graph::<()>();
    let x = graph.upload("x", &[1u32, 2]).unwrap();
    let lazy = plus(&mut graph, x, 1u32);
    let (part, mixed) = (graph.slice(lazy, 1..).unwrap(), graph.concat(&[x, lazy]).unwrap());
    assert_eq!(graph.check_disjoint(&[part.erase()], &[x.erase()]), Ok(()));
    assert!(graph.check_disjoint(&[mixed.erase()], &[x.erase()]).is_err(), "its first chunk is `x` itself");
}

#[test]
fn more_sources_than_bindings_are_stored_in_steps() {
    for device in linking_devices() {
        let mut test = Harness::new(device);
        let columns: Vec<_> = (0..20u32).map(|k| test.input(&[k, 1], &Shape::packed())).collect();
        let sum = columns.into_iter().reduce(|sum, next| plus(&mut test, sum, next)).unwrap();
        assert_eq!(result(test, sum), [190, 20], "{device:?}");
    }
}

#[test]
fn a_wide_operand_with_a_wide_count_is_stored_without_looping() {
    let mut graph = dry_graph::<()>();
    let [values, count] = [6, 3].map(|width| {
        let columns: Vec<_> = (0..width).map(|_| graph.upload("column", &[1u32]).unwrap()).collect();
        columns.into_iter().reduce(|sum, next| plus(&mut graph, sum, next)).unwrap()
    });
    let counted = plus(&mut graph, values.with_count(count.first()), 1u32);
    graph.export(counted).unwrap();
    assert!((2..=5).contains(&nodes(&graph.compile().unwrap())));
}

#[test]
fn deep_and_doubling_chains_stay_small() {
    let mut test = Harness::new(fastest());
    let x = test.input(&[1u32, 3], &Shape::packed());
    let deep = (0..2000).fold(x, |sum, _| plus(&mut test, sum, 1u32));
    let doubled = (0..30).fold(x, |sum, _| plus(&mut test, sum, sum));
    let both = test.concat(&[deep, doubled]).and_then(|both| test.export(both)).unwrap();
    let run = test.run();
    assert_eq!(run.read(both), [2001, 2003, 1 << 30, 3 << 30]);
    assert!(run.plan.shaders().iter().all(|(_, wgsl)| wgsl.len() < 50_000));
}

#[test]
fn a_lazy_table_with_sources_past_one_binding_is_stored() {
    const LAST: &str = r#"{{ table("t", "u32") }} fn map() -> u32 { return load_t(len_t() - 1u); }"#;
    for device in linking_devices() {
        let mut test = Harness::new(device);
        let wide = test.input(&(0..10_000u32).map(|k| [0, 0, 0, k]).collect::<Vec<_>>(), &Shape::packed());
        let lazy = test.map::<[u32; 2]>("fn map(x: vec4u) -> vec2u { return x.zw; }").bind("x", wide).lazy();
        let narrow = test.field::<u32, _>(lazy.unwrap().erase(), 4).unwrap();
        let narrow = test.slice(narrow, 1..).unwrap();
        let narrow = plus(&mut test, narrow, 0u32);
        let last = test.map::<u32>(LAST).bind("t", narrow).over(1).lazy().unwrap();
        assert_eq!(result(test, last), [9999], "{device:?}");
    }
}

/// Each step adds two earlier values lazily, and may then store one over a column.
#[test]
fn any_mix_of_maps_and_writes_means_what_it_would_eagerly() {
    let step = (any::<usize>(), any::<usize>(), prop::option::of((any::<usize>(), 0..2usize)));
    check(10, prop::collection::vec(step, 1..7), |steps| {
        let mut test = Harness::new(fastest());
        let mut want: Vec<Vec<u32>> = (0..2).map(|seed| random_u32(seed, 3)).collect();
        let mut rows: Vec<Rows<u32>> = want.iter().map(|own| test.in_out(own, &Shape::packed())).collect();
        for (a, b, write) in steps {
            let (a, b) = (a % rows.len(), b % rows.len());
            rows.push(plus(&mut test, rows[a], rows[b]));
            want.push(want[a].iter().zip(&want[b]).map(|(a, b)| a.wrapping_add(*b)).collect());
            if let Some((from, to)) = write.map(|(from, to)| (from % rows.len(), to)) {
                test.copy(rows[from], rows[to]).unwrap();
                want[to] = want[from].clone();
            }
        }
        let all = test.concat(&rows).unwrap();
        assert_eq!(result(test, all), want.concat());
    });
}
