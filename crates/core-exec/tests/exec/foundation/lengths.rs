//! Fixed, per-encode and GPU-resident lengths.

use gpu_core_exec::{Error, Len};
use gpu_testkit::{Harness, POISON, Shape, assert_same, fastest};

use super::{dry_graph, linking_devices, plus, result};

#[test]
fn work_stops_at_the_count_of_each_encoding() {
    const CAPACITY: u32 = 20_000;
    for device in linking_devices() {
        for is_resident in [false, true] {
            let mut test = Harness::<u32>::with_parameters(device);
            let mut count = test.uniform("count", |count| *count);
            if is_resident {
                count = test.store(count.row()).unwrap().first();
            }
            let out = test.output::<u32>(CAPACITY, &Shape::chunks(&[300]));
            let numbers = test.row_numbers(Len::counted(count, CAPACITY)).unwrap();
            let written = test.copy(numbers, out).and_then(|rows| test.export(rows)).unwrap();
            let mut run = test.compile();
            for count in [0, 1, 300, 301, 17_000, CAPACITY] {
                let want: Vec<_> = (0..CAPACITY).map(|row| if row < count { row } else { POISON }).collect();
                assert_same(&run.again(&count).read(out), &want, (device, is_resident, count));
                assert_eq!(run.read(written).len(), count as usize);
            }
        }
    }
}

#[test]
fn a_resident_count_past_the_capacity_is_clamped() {
    let mut test = Harness::new(fastest());
    let (x, count) = (test.input(&[1u32, 2, 3], &Shape::packed()), test.resident(u32::MAX));
    let (rows, clamped) = (plus(&mut test, x.with_count(count), 1u32), test.count_of(x.with_count(count)));
    let (rows, clamped) = (test.export(rows).unwrap(), test.export_value(clamped.unwrap()));
    let run = test.run();
    assert_eq!((run.read(rows), run.value(clamped)), (vec![2, 3, 4], 3));
}

#[test]
fn a_count_that_the_cpu_sees_is_refused_past_the_capacity() {
    let mut graph = dry_graph::<[u32; 2]>();
    let (x, too_many) = (graph.upload("x", &[0u32; 3]).unwrap(), graph.literal(4u32));
    assert!(matches!(graph.fill(x.with_count(too_many), 1), Err(Error::Limit { needed: 4, limit: 3, .. })));

    let frame = graph.uniform("frame", |frame| *frame);
    let count = graph.field::<u32, _>(frame.row(), 4).unwrap().first();
    graph.fill(x.with_count(count), 1).unwrap();
    let mut plan = graph.compile().unwrap();
    assert!(matches!(plan.submit(&[0, 4]), Err(Error::Limit { needed: 4, limit: 3, .. })));
    assert_eq!(plan.submit(&[9, 3]), Ok(()));
}

#[test]
fn a_result_keeps_the_count_that_it_was_made_with() {
    let mut test = Harness::new(fastest());
    let (x, count) = (test.input(&[1u32, 2, 3], &Shape::packed()), test.in_out(&[2u32], &Shape::packed()));
    let lazy = plus(&mut test, x.with_count(count.first()), 10u32);
    test.fill(count, 1).unwrap();
    assert_eq!(result(test, lazy), [11, 12]);
}

#[test]
fn exported_rows_still_share_their_count_with_their_sources() {
    let mut test = Harness::new(fastest());
    let (x, count) = (test.input(&[1u32, 2, 3], &Shape::packed()), test.resident(2u32));
    let lazy = plus(&mut test, x.with_count(count), 10u32);
    let exported = test.export(lazy).unwrap();
    let sum = plus(&mut test, exported, x.with_count(count));
    let sum = plus(&mut test, sum, lazy);
    assert_eq!(result(test, sum), [23, 26]);
}

#[test]
fn rows_with_different_counts_are_refused() {
    let mut graph = dry_graph::<()>();
    let (x, count) = (graph.upload("x", &[0u32; 3]).unwrap(), graph.upload("count", &[1u32]).unwrap());
    let counted = x.with_count(count.first());
    let earlier = plus(&mut graph, counted, 1u32);
    assert!(graph.zip(&[earlier.erase(), counted.erase(), x.erase()]).is_ok());
    graph.fill(count, 2).unwrap();
    assert!(matches!(graph.zip(&[earlier.erase(), counted.erase()]), Err(Error::Invalid { .. })));
}

#[test]
fn a_slice_keeps_the_first_rows_of_a_per_encode_count() {
    let mut graph = gpu_core_exec::Graph::<u32>::new(gpu_testkit::fastest(), "top two");
    let count = graph.uniform("count", |count| *count);
    let rows = graph.upload("rows", &[1u32, 2, 3]).unwrap().with_count(count);
    let [a, b] = [(); 2].map(|()| graph.slice(rows, ..2).unwrap());
    let sums = plus(&mut graph, a, b);
    let sums = graph.export(sums).unwrap();
    let mut plan = graph.compile().unwrap();
    for (count, want) in [(3, &[2, 4][..]), (1, &[2])] {
        assert_eq!(plan.submit(&count).and_then(|()| plan.read(sums)).unwrap(), want);
    }
    assert!(plan.submit(&4).unwrap_err().to_string().contains("the limit is 3"));
}
