use gpu_primitives::{Context, Error, Graph, Overrides, SegmentedSort, Segments, Sort, SortKey, SortPath};
use gpu_testkit::{Harness, Shape, assert_same, check, devices, fastest, noop, random_u32, rules::Rules};

use super::{KINDS, order_of, partitioning, picked, skewed};

/// Sorts each of `inputs` with one plan of this capacity, following a per-encode count.
fn assert_sorts<K: SortKey + std::fmt::Debug>(
    gpu: &Context,
    capacity: u32,
    configure: impl FnOnce(Sort<K>) -> Sort<K>,
    with_values: bool,
    inputs: impl IntoIterator<Item = Vec<K>>,
    reference: impl Fn(&[K]) -> Vec<u32>,
) -> SortPath {
    let mut test = Harness::<u32>::with_parameters(gpu);
    let buffer = gpu.zeroed::<K>("keys", capacity).unwrap();
    let count = test.uniform("count", |count| *count);
    let keys = test.import::<K>("keys", &buffer).unwrap().with_count(count);
    let sorted =
        test.add(configure(if with_values { Sort::indices(keys) } else { Sort::keys(keys) })).unwrap();
    let (sorted_keys, values) = (test.export(sorted.keys).unwrap(), test.export(sorted.values).unwrap());
    let mut run = test.compile();
    for (case, input) in inputs.into_iter().enumerate() {
        gpu.queue().write_buffer(&buffer, 0, bytemuck::cast_slice(&input));
        let (order, case) = (reference(&input), (sorted.path, capacity, case, input.len()));
        run.again(&(input.len() as u32));
        assert_same(&run.read(sorted_keys), &picked(&input, &order), case);
        assert_same(&run.read(values), if with_values { &order } else { &[] }, case);
    }
    sorted.path
}

fn ascending(keys: &[u32]) -> Vec<u32> {
    order_of(keys, false, i128::from)
}

fn every_kind(len: u32) -> impl Iterator<Item = Vec<u32>> {
    (0..KINDS).map(move |kind| skewed(kind, 1, len))
}

#[test]
fn every_path_sorts_every_kind_of_key() {
    for device in devices().into_iter().filter(|device| ["fastest", "baseline"].contains(&device.name)) {
        let edges = |capacity: u32| {
            [0, 1, 2, 255, 1025, 2047, 2048, 2049, 3073, 8192, 8193]
                .into_iter()
                .filter(move |&len| len <= capacity)
        };
        let inputs = |capacity| edges(capacity).map(|len| random_u32(2, len)).chain(every_kind(capacity));
        let paths = [2000, 20_000, 140_000]
            .map(|capacity| assert_sorts(device, capacity, |sort| sort, true, inputs(capacity), ascending));
        let is_each =
            matches!(paths, [SortPath::OneWorkgroup, SortPath::Merged, SortPath::Partitioned { .. }]);
        assert!(is_each, "{paths:?} on {device:?}");
    }
}

/// Only a large capacity takes the largest tiles and the kernel for well-spread keys. Most of it can stay empty.
#[test]
fn the_kernels_for_millions_of_rows_sort_keys_and_pairs() {
    let len = if fastest().capabilities().is_software { 70_001 } else { 300_001 };
    for with_values in [false, true] {
        let words = || random_u32(3, len).into_iter();
        // Bins of one row, of enough for several rounds of merging, and too crowded for that.
        let spread = [0, 0x3C, 0x7C, 0x1FC].map(|gap| words().map(|key| key >> 15 & !gap).collect());
        // Buckets that join into jobs of a few hundred keys, each many times.
        let repeated =
            words().zip(0..).map(|(key, row)| if row == 0 { 1 << 15 } else { key % (len / 30) }).collect();
        // No sample finds the one key with a top bit.
        let outlier = words().zip(0..).map(|(key, row)| key >> 12 | u32::from(row == 1) << 31).collect();
        assert_sorts(
            fastest(),
            4_500_001,
            |sort| sort,
            with_values,
            every_kind(len).chain(spread).chain([repeated, outlier]),
            ascending,
        );
    }
    // Equal keys that differ in their other bits show whether the order is kept.
    let low_bits = |keys: &[u32]| order_of(keys, true, |key| i128::from(key % (1 << 15)));
    assert_sorts(
        fastest(),
        600_000,
        |sort| sort.key_bits(15).descending(),
        false,
        [random_u32(4, len)],
        low_bits,
    );
}

#[test]
fn random_lengths_and_kinds_match_the_reference() {
    check(6, (0..KINDS, 0..1000u64, 0..140_000u32), |(kind, seed, len)| {
        let descending = |keys: &[u32]| order_of(keys, true, i128::from);
        assert_sorts(fastest(), 140_000, Sort::descending, true, [skewed(kind, seed, len)], descending);
    });
}

#[test]
fn signed_and_wide_keys_order_by_value() {
    let gpu = fastest();
    let signed = every_kind(20_000)
        .map(|keys| keys.into_iter().map(|key| key as i32 - 1000 * i32::from(key < 1 << 30)).collect());
    assert_sorts::<i32>(gpu, 20_000, |sort| sort, true, signed, |keys| order_of(keys, false, i128::from));

    let wide = |len| {
        let halves = [(0, 0), (1, 0), (0, 2), (2, 5), (7, 7), (6, 0), (2, 8)];
        halves.map(|(high, low)| {
            skewed(high, 1, len)
                .into_iter()
                .zip(skewed(low, 2, len))
                .map(|(high, low)| u64::from(high) << 32 | u64::from(low))
                .collect::<Vec<_>>()
        })
    };
    for gpu in [(**gpu).clone(), partitioning(gpu)] {
        assert_sorts(&gpu, 20_000, Sort::descending, true, wide(20_000), |keys| {
            order_of(keys, true, i128::from)
        });
    }
    let around_zero = random_u32(3, 20_000).into_iter().map(|word| i64::from(word as i32 >> 3) + 12_345);
    let signed = wide(20_000).map(bytemuck::cast_vec::<u64, i64>).into_iter().chain([around_zero.collect()]);
    for gpu in [(**gpu).clone(), partitioning(gpu)] {
        assert_sorts(
            &gpu,
            20_000,
            |sort| sort,
            true,
            signed.clone(),
            |keys| order_of(keys, false, i128::from),
        );
    }
}

#[test]
fn key_bits_compares_the_low_bits_and_keeps_the_rest() {
    for (bits, capacity) in [(0, 400), (5, 20_000), (0, 140_000), (5, 140_000), (13, 140_000), (19, 140_000)]
    {
        let low_bits = |keys: &[u32]| order_of(keys, false, |key| i128::from(key) % (1 << bits));
        assert_sorts(
            fastest(),
            capacity,
            |sort| sort.key_bits(bits),
            true,
            [random_u32(4, capacity.min(30_000))],
            low_bits,
        );
    }
    // With no values, the order of equal keys still shows in their other bits.
    let low_bits = |keys: &[u32]| order_of(keys, false, |key| i128::from(key % 32));
    assert_sorts(fastest(), 140_000, |sort| sort.key_bits(5), false, [random_u32(4, 30_000)], low_bits);
}

#[test]
fn a_sort_keeps_the_rules() {
    Rules::new().most_rows(400).random_access().check(|t| {
        let ((keys, host_keys), (values, host_values)) = (t.column(|word| word % 50), t.column(|word| word));
        let (sorted_keys, sorted_values) = (t.output::<u32>(t.capacity()), t.output::<u32>(t.capacity()));
        t.add(Sort::pairs(keys, values).output_keys(sorted_keys).output_values(sorted_values))?;
        let order = ascending(&host_keys);
        t.expect_in(sorted_keys, picked(&host_keys, &order));
        t.expect_in(sorted_values, picked(&host_values, &order));
        Ok(())
    });
}

#[test]
fn partitions_take_lazy_keys_wide_values_and_chunked_outputs_on_every_device() {
    for device in devices() {
        let (words, len) = (random_u32(5, 12_001), 12_001);
        let values: Vec<_> = words.iter().map(|&word| u64::from(word) * 3).collect();
        let mut test = Harness::new(&partitioning(device));
        let input = test.input(&words, &Shape::chunks(&[7, 5000]));
        let keys =
            test.map::<u32>("fn map(x: u32) -> u32 { return x / 1000000; }").bind("x", input).lazy().unwrap();
        let output = test.output::<u32>(len, &Shape::chunks(&[4000, 4000]));
        let order = ascending(&words.iter().map(|word| word / 1_000_000).collect::<Vec<_>>());
        if device.name == "cramped" {
            let sorted = test.add(Sort::indices(keys).output_values(output)).unwrap();
            assert_same(&test.run().read(sorted.values), &order, device);
        } else {
            let payload = test.input(&values, &Shape::offset());
            let sorted = test.add(Sort::pairs(keys, payload).output_keys(output)).unwrap();
            let moved = test.export(sorted.values).unwrap();
            let run = test.run();
            assert_same(&run.read(moved), &picked(&values, &order), device);
            assert!(run.read(output).is_sorted(), "{device:?}");
        }
    }
}

#[test]
fn slices_give_the_same_result() {
    let keys = skewed(5, 6, 40_000);
    for gpu in [(**fastest()).clone(), partitioning(fastest())] {
        let mut test = Harness::new(&gpu);
        let input = test.input(&keys, &Shape::packed());
        let sorted = test.sliced(9000, |graph| graph.add(Sort::indices(input))).unwrap();
        let order = test.export(sorted.values).unwrap();
        assert_same(&test.run().read(order), &ascending(&keys), sorted.path);
    }
}

#[test]
fn scratch_is_at_most_a_tenth_more_than_the_data() {
    let mut roomy = gpu_primitives::Capabilities::baseline();
    (roomy.limits.max_compute_invocations_per_workgroup, roomy.limits.max_compute_workgroup_size_x) =
        (1024, 1024);
    roomy.limits.max_compute_workgroup_storage_size = 48 << 10;
    (roomy.features, roomy.subgroup_sizes) = (gpu_primitives::wgpu::Features::SUBGROUP, Some(4..=128));
    for capabilities in [gpu_primitives::Capabilities::baseline(), roomy] {
        let gpu = noop(&capabilities);
        for len in [200_000, 3_000_000, (1 << 24) + 1] {
            let mut graph = Graph::<()>::new(&gpu, "scratch");
            let (keys, output) =
                (graph.input::<u32>("keys", len).unwrap(), graph.input("output", len).unwrap());
            graph.add(Sort::keys(keys).output_keys(output)).unwrap();
            let scratch = graph.compile().unwrap().schedule().buffer_statistics().physical_bytes;
            assert!(scratch <= u64::from(len) * 44 / 10 + (1 << 20), "{scratch} bytes for {len} keys");
        }
    }
}

#[test]
fn counted_pairs_in_buffers_of_their_own_fit_eight_bindings_at_every_size() {
    let gpu = noop(&gpu_primitives::Capabilities::baseline());
    for capacity in [2000, 20_000, 140_000, 5_000_000] {
        let mut graph = Graph::<()>::new(&gpu, "bindings");
        let mut column = |len| graph.input::<u32>("column", len).unwrap();
        let (count, offsets) = (column(1).first(), column(9));
        let [keys, values, sorted_keys, sorted_values] = [capacity; 4].map(&mut column);
        let sort = Sort::pairs(keys.with_count(count), values.with_count(count));
        let sort = sort.output_keys(sorted_keys).output_values(sorted_values);
        graph.add(sort.clone()).unwrap();
        graph.add(SegmentedSort::new(sort, Segments::Offsets(offsets))).unwrap();
        assert!(!graph.compile().unwrap().shaders().is_empty());
    }
}

#[test]
fn mistakes_are_named_and_add_nothing() {
    let mut graph = Graph::<()>::new(fastest(), "mistakes");
    let (keys, floats) =
        (graph.upload("keys", &[1u32; 9]).unwrap(), graph.upload("floats", &[1f32; 8]).unwrap());
    let huge = graph.input::<u64>("huge", 1 << 29).unwrap();
    assert!(matches!(graph.add(Sort::keys(keys).key_bits(33)), Err(Error::Limit { .. })));
    assert!(matches!(graph.add(Sort::keys(floats).key_bits(8)), Err(Error::Invalid { .. })));
    assert!(matches!(graph.add(Sort::pairs(keys, floats)), Err(Error::LengthMismatch { .. })));
    assert!(matches!(graph.add(Sort::keys(keys).output_keys(keys)), Err(Error::Graph(_))));
    assert!(matches!(graph.add(Sort::keys(keys).output_values(keys)), Err(Error::Invalid { .. })));
    assert!(matches!(graph.add(Sort::keys(huge)), Err(Error::Limit { .. })));
    let mut plan = graph.compile().unwrap();
    assert!(plan.schedule().graph().nodes().is_empty());
    plan.submit_with(&(), &Overrides::new()).unwrap();
}
