//! Faults that other libraries' sorts have shipped.

use gpu_primitives::{Compaction, Graph, Sort};
use gpu_testkit::{Harness, Shape, assert_same, devices, fastest};

use super::{order_of, partitioning, picked};

fn permutation(len: u32) -> Vec<u32> {
    (0..len).map(|row| (7919 * u64::from(row) % u64::from(len)) as u32).collect()
}

#[test]
fn pairs_stay_together_at_every_subgroup_width() {
    let keys = permutation(10_007);
    // The other devices differ only in the workgroup scan, and a sort's pipelines are slow to compile.
    for device in devices().into_iter().filter(|device| ["fastest", "baseline"].contains(&device.name)) {
        let mut test = Harness::new(&partitioning(device));
        let input = test.input(&keys, &Shape::packed());
        let sorted = test.add(Sort::indices(input)).unwrap().values;
        let sorted = test.export(sorted).unwrap();
        assert_same(&picked(&keys, &test.run().read(sorted)), &(0..10_007).collect::<Vec<_>>(), device);
    }
}

#[test]
fn three_keys_replace_a_prefilled_output() {
    let mut test = Harness::new(fastest());
    let (keys, output) =
        (test.input(&[3u32, 1, 2], &Shape::packed()), test.in_out(&[0xDEAD_BEEF; 3], &Shape::packed()));
    test.add(Sort::keys(keys).output_keys(output)).unwrap();
    assert_eq!(test.run().read(output), [1, 2, 3]);
}

#[test]
fn nans_and_zeros_follow_the_total_order_on_every_path() {
    let pattern =
        [0.0, f32::from_bits(0xFFC0_0000), -0.0, f32::NEG_INFINITY, f32::from_bits(0x7FC0_0000), 1.0];
    let rank = |key: f32| pattern.iter().filter(|other| other.total_cmp(&key).is_lt()).count() as i128;
    assert_eq!(order_of(&pattern, false, rank), [1, 3, 2, 0, 5, 4]);
    for (len, gpu) in
        [(6, (**fastest()).clone()), (12_000, (**fastest()).clone()), (60_000, partitioning(fastest()))]
    {
        let keys: Vec<_> = pattern.into_iter().cycle().take(len).collect();
        let mut test = Harness::new(&gpu);
        let input = test.input(&keys, &Shape::packed());
        let sorted = test.add(Sort::indices(input)).unwrap();
        let (sorted_keys, rows) = (test.export(sorted.keys).unwrap(), test.export(sorted.values).unwrap());
        let (run, order) = (test.run(), order_of(&keys, false, rank));
        assert_same(&run.read(rows), &order, sorted.path);
        assert_same(&run.read(sorted_keys), &picked(&keys, &order), sorted.path);
    }
}

#[test]
fn frames_in_flight_together_each_sort_their_own_count() {
    let gpu = fastest();
    let mut graph = Graph::<u32>::new(gpu, "frames");
    let (keys, mask) = (graph.upload("keys", &[9u32, 7, 5, 3]).unwrap(), graph.uniform("mask", |mask| *mask));
    let flags = graph.map::<u32>("fn map(mask: u32, row: u32) -> u32 { return mask & (8u >> row); }");
    let flags = flags.bind("mask", mask).over(4).lazy().unwrap();
    let kept = graph.add(Compaction::new(keys, flags)).unwrap();
    let result = graph.input::<u32>("result", 5).unwrap();
    let (count, rows) = (graph.slice(result, ..1).unwrap(), graph.slice(result, 1..).unwrap());
    graph.add(Sort::keys(kept.rows).output_keys(rows)).unwrap();
    graph.copy(kept.count.row(), count).unwrap();

    let (mut plan, mut encoder) =
        (graph.compile().unwrap(), gpu.device().create_command_encoder(&Default::default()));
    let frames = [0b1000, 0b1111, 0b0000, 0b0110].map(|mask| {
        let buffer = gpu.zeroed::<u32>("frame", 5).unwrap();
        plan.encode_with(&mut encoder, &mask, &gpu_primitives::Overrides::new().buffer(result, &buffer))
            .unwrap();
        buffer
    });
    gpu.queue().submit([encoder.finish()]);
    let frames = frames.map(|buffer| gpu.read::<u32>(&buffer).unwrap());
    assert_eq!(frames, [[1, 9, 0, 0, 0], [4, 3, 5, 7, 9], [0; 5], [2, 5, 7, 0, 0]]);
}
