//! Compaction.

use gpu_primitives::{BitMask, Compaction, Context, Error, INVALID, List, Param};
use gpu_testkit::{Harness, POISON, Shape, assert_same, devices, fastest, random_u32, rules};

use super::{dry_test, flag, plainest, reference, stalling, tile_edges};

fn counters<T>(list: List<T>) -> [Param<u32>; 3] {
    [list.count, list.required, list.overflow]
}

#[test]
fn wide_rows_follow_the_rules() {
    rules::check(|trial| {
        let (values, host) = trial.column(|random| [random, !random, random >> 3]);
        let (flags, host_flags) = trial.column(|random| flag(random, 60));
        let output = trial.output(trial.list_capacity(trial.capacity()));
        let list = trial.add(Compaction::new(values, flags).output(output))?;
        trial.expect_list(list.rows, counters(list), reference::compact(&host, &host_flags));
        Ok(())
    });
}

#[test]
fn rows_are_kept_in_order_around_tile_edges_at_any_subgroup_width() {
    for (device, values) in tile_edges() {
        let (len, percent) = (values.len() as u32, [100, 97, 50, 1, 0][values.len() % 5]);
        let flags: Vec<_> = values.iter().map(|&value| flag(value.rotate_left(9), percent)).collect();
        let mut test = Harness::new(device);
        let [input, mask] = [&values, &flags].map(|rows| test.input(rows, &Shape::offset()));
        let output = test.output(len, &Shape::offset());
        let kept = test.add(Compaction::new(input, mask).output(output)).unwrap().rows;
        let kept = test.export(kept).unwrap();
        assert_same(&test.run().read(kept), &reference::compact(&values, &flags), (device, len, percent));
    }
}

/// On a GPU, large inputs take this path by themselves. Each chunk of the output is a part, whose run stops early.
#[test]
fn loading_ahead_follows_counts_and_chunks_and_overflows_at_any_subgroup_width() {
    const LEN: u32 = 150_000;
    let values = random_u32(2, LEN);
    // Full tiles end exactly where the first part does. Then come sparse rounds, which are moved together.
    let percent = |row: u32| [100, 60, 9, 35, 60, 0, 60][row as usize / 24_576];
    let flags: Vec<_> =
        (0..).zip(random_u32(3, LEN)).map(|(row, random)| flag(random, percent(row))).collect();
    let ones: Vec<_> = flags.iter().map(|&flag| u32::from(flag != 0)).collect();
    let (last_kept, _) = reference::scan(&ones, &[], true, INVALID, u32::wrapping_add);
    for device in devices().into_iter().filter(|device| ["fastest", "cramped"].contains(&device.name)) {
        let mut test = Harness::<u32>::with_parameters(&device.with_tuning("look_back.few_rows", 0));
        let (input, count) =
            (test.input(&values, &Shape::chunks(&[5, 4100])), test.uniform("rows", |rows| *rows));
        let mask = test.input(&flags, &Shape::chunks(&[4096, 4096])).with_count(count);
        let (output, indices) =
            (test.output(60_000, &Shape::chunks(&[16_384, 35_000])), test.output(LEN, &Shape::offset()));
        let list = test.add(Compaction::new(input, mask).output(output).segment_indices(indices)).unwrap();
        let (rows, required) = (test.export(list.rows).unwrap(), test.export_value(list.required));
        let mut run = test.compile();
        for count in [LEN, 0, 1, 4096, 4101, 16_384, 16_385, 90_002] {
            let due = reference::compact(&values[..count as usize], &flags);
            assert_same(&run.again(&count).read(rows), &due[..due.len().min(60_000)], (device, count));
            assert_same(&run.read(indices)[..count as usize], &last_kept[..count as usize], (device, count));
            assert_eq!(run.value(required), due.len() as u32, "{device:?}, {count} rows");
        }
    }
}

#[test]
fn a_look_back_that_fills_a_list_in_parts_does_not_repeat_its_tiles_for_each() {
    // Each row is a tile, and lists its own number.
    const NUMBER: &str = r#"{% import "lib/thread.wgsl" as threads %}
        {% from "lib/workgroup_scan.wgsl" import workgroup_scan %}
        {% set THREADS = 128 %} {% set FILLS_LIST = true %} {% set LOADS_AHEAD = true %}
        {{ list("output", "u32") }} {{ atomics("stored") }} {{ tile(1) }} {{ threads.declare() }}
        {% include "lib/forget.wgsl" %} {{ workgroup_scan("scan_threads", THREADS) }}
        fn load_tile(tile: u32) -> u32 { workgroupBarrier(); return 1u; }
        fn prepare_tile() {}
        fn store_tile(tile: u32, before: u32) {
            if thread == 0u { store_output(before, first_row() + tile); atomic_add_stored(0u, 1u); }
        }
        fn store_grand_total(total: u32) {}
        fn start_value() -> u32 { return 0u; }
        fn no_value() -> u32 { return 0u; }
        fn join(a: u32, b: u32) -> u32 { return a + b; }
        {% include "lib/look_back.wgsl" %}"#;
    let mut test = Harness::new(fastest());
    let pieces = test.input(&[0u32; 300], &Shape::chunks(&[130, 250]));
    let output = test.output::<u32>(300, &Shape::chunks(&[100, 200]));
    let stored = test.in_out(&[0u32], &Shape::packed());
    let grid = test.grid(300, 1, 1, &[pieces.erase()]).unwrap();
    let kernel = gpu_primitives::look_back_kernel(&mut test, "number", NUMBER, &grid).unwrap();
    kernel.bind("output", output).bind("stored", stored).dispatch().unwrap();
    let run = test.run();
    assert_eq!(run.read(output), (0..300).collect::<Vec<_>>());
    // At each of the two seams, the tile that crosses it and the one already loaded are stored twice.
    assert_eq!(run.read(stored), [304]);
}

/// Each encoding's parameter holds the flags, as bits.
#[test]
fn overflow_is_reported_and_then_cleared() {
    let mut test = Harness::<u32>::with_parameters(fastest());
    let (values, bits) =
        (test.input(&[10u32, 11, 12, 13, 14], &Shape::packed()), test.uniform("bits", |bits| *bits));
    let flags = test.add(BitMask::new(bits.row(), 5)).unwrap();
    let list = test.add(Compaction::new(values, flags).capacity(3)).unwrap();
    let (rows, counters) =
        (test.export(list.rows).unwrap(), counters(list).map(|own| test.export_value(own)));
    let mut run = test.compile();
    for (bits, kept, want) in [
        (0b11111, &[10, 11, 12][..], [3, 5, 1]),
        (0b00001, &[10], [1, 1, 0]),
        (0b00000, &[], [0, 0, 0]),
        (0b10110, &[11, 12, 14], [3, 3, 0]),
    ] {
        assert_eq!(run.again(&bits).read(rows), kept);
        assert_eq!(counters.map(|counter| run.value(counter)), want);
    }
}

#[test]
fn frames_in_flight_together_each_have_their_own_count() {
    let mut test = Harness::<u32>::with_parameters(fastest());
    let (bits, result) =
        (test.uniform("bits", |bits| *bits), gpu_primitives::Builder::input(&mut test, "result", 4));
    let (flags, result) = (test.add(BitMask::new(bits.row(), 4)).unwrap(), result.unwrap());
    let kept = test.add(Compaction::indices(flags)).unwrap().rows;
    test.copy(kept, result).unwrap();
    let mut plan = test.compile().plan;
    let mut encoder = fastest().device().create_command_encoder(&Default::default());
    let frames = [0b0001, 0b1111, 0b0000, 0b0110].map(|bits| {
        let buffer = fastest().upload("frame", &[9u32; 4]).unwrap();
        plan.encode_with(&mut encoder, &bits, &gpu_primitives::Overrides::new().buffer(result, &buffer))
            .unwrap();
        buffer
    });
    fastest().queue().submit([encoder.finish()]);
    let want = [[0, 9, 9, 9], [0, 1, 2, 3], [9; 4], [1, 2, 9, 9]];
    assert_eq!(frames.map(|buffer| fastest().read::<u32>(&buffer).unwrap()), want);
}

#[test]
fn rows_that_choose_themselves_are_kept_while_the_next_tile_loads() {
    let values = random_u32(4, 200_003);
    let want: Vec<_> = values.iter().copied().filter(|value| value % 8 != 0).collect();
    for device in [stalling(), Context::clone(plainest())] {
        let mut test = Harness::new(&device.with_tuning("look_back.few_rows", 0));
        let input = test.input(&values, &Shape::packed());
        let flags = test.map("fn map(x: u32) -> u32 { return x % 8u; }").bind("x", input).lazy().unwrap();
        let kept = test.add(Compaction::new(input, flags)).unwrap().rows;
        let kept = test.export(kept).unwrap();
        let mut run = test.compile();
        (0..3).for_each(|turn| assert_same(&run.again(&()).read(kept), &want, turn));
    }
}

#[test]
fn appending_continues_a_list_across_its_chunks_until_it_is_full() {
    let flags: Vec<_> = random_u32(1, 20_000).into_iter().map(|random| flag(random, 50)).collect();
    let batch = reference::compact(&(0..20_000).collect::<Vec<u32>>(), &flags);
    for device in devices().into_iter().filter(|device| ["fastest", "cramped"].contains(&device.name)) {
        let mut test = Harness::new(device);
        let (mask, count) =
            (test.input(&flags, &Shape::chunks(&[500])), test.in_out(&[2u32], &Shape::offset()));
        let rows = test.output::<u32>(25_000, &Shape::chunks(&[1, 19_000])).with_count(count.first());
        let offsets = test.output(20_000, &Shape::packed());
        let list = test.add(Compaction::indices(mask).append_to(rows).offsets(offsets)).unwrap();
        let counters = counters(list).map(|own| test.export_value(own));
        let (mut run, mut want) = (test.compile(), vec![POISON; 2]);
        for _ in 0..4 {
            let place = |row| (want.len() + batch.partition_point(|&kept| kept < row)) as u32;
            let places: Vec<_> = (0..20_000).map(place).collect();
            want.extend(&batch);
            let required = want.len() as u32;
            want.truncate(25_000);
            assert_same(&run.again(&()).read(rows), &want, device);
            assert_same(&run.read(offsets), &places, device);
            let overflow = u32::from(required > 25_000);
            assert_eq!(
                counters.map(|own| run.value(own)),
                [want.len() as u32, required, overflow],
                "{device:?}"
            );
        }
    }
}

#[test]
fn a_list_carries_its_count_into_the_next_compaction() {
    const DIVIDES: &str = "fn map(x: u32, by: u32) -> bool { return x % by == 0u; }";
    let mut test = Harness::new(fastest());
    let mut rows = test.input(&(0..10_000u32).collect::<Vec<_>>(), &Shape::packed());
    for by in [2u32, 3, 7] {
        let flags = test.map(DIVIDES).bind("x", rows).bind("by", by).lazy().unwrap();
        rows = test.add(Compaction::new(rows, flags)).unwrap().rows;
    }
    let rows = test.export(rows).unwrap();
    assert_eq!(test.run().read(rows), (0..10_000).step_by(42).collect::<Vec<_>>());
}

#[test]
fn mistakes_are_refused() {
    let mut test = dry_test();
    let [values, flags, short] = [3, 3, 2].map(|len| test.in_out(&vec![0u32; len], &Shape::packed()));
    let constant = test.literal(1u32);
    assert!(matches!(test.add(Compaction::new(short, flags)), Err(Error::LengthMismatch { .. })));
    assert!(matches!(test.add(Compaction::new(values, flags).output(values)), Err(Error::Graph(_))));
    assert!(matches!(test.add(Compaction::indices(flags).offsets(flags)), Err(Error::Graph(_))));
    assert!(matches!(test.add(Compaction::indices(flags).offsets(short)), Err(Error::LengthMismatch { .. })));
    assert!(matches!(test.add(Compaction::indices(flags).append_to(values)), Err(Error::Invalid { .. })));
    let fixed_count = values.with_count(constant);
    assert!(matches!(
        test.add(Compaction::indices(flags).append_to(fixed_count)),
        Err(Error::Invalid { .. })
    ));
}
