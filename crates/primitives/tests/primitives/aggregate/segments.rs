use gpu_primitives::{Expand, Operator, RunLengthEncode, SegmentedReduction};
use gpu_testkit::{
    Harness, Shape, assert_same, devices, fastest, random_f32, random_u32, random_word,
    rules::{self, Rules},
};

use super::{reference, refusal};

#[test]
fn expand_follows_the_rules() {
    Rules::new().random_access().check(|trial| {
        let (counts, host) = trial.column(|random| if random % 1000 == 0 { 900 } else { (random >> 30) & 2 });
        let output = trial.output(trial.list_capacity(3 * trial.capacity()));
        let list = trial.add(Expand::new(counts, 0).output(output))?.entries;
        trial.expect_list(
            list.rows,
            [list.count, list.required, list.overflow],
            reference::expand(&host).collect(),
        );
        Ok(())
    });
}

#[test]
fn expand_steps_over_any_number_of_empty_rows() {
    let gap = |random: u32| {
        std::iter::repeat_n(0, if random.is_multiple_of(8) { random >> 28 } else { 0 } as usize)
    };
    let counts: Vec<_> =
        random_u32(1, 9000).into_iter().flat_map(|random| gap(random).chain([random % 5])).collect();
    let mut test = Harness::new(fastest());
    let input = test.input(&counts, &Shape::packed());
    let expand = Expand::new(input, 40_000);
    let both = [expand.clone(), expand.lazy()].map(|expand| {
        let entries = test.add(expand).unwrap().entries.rows;
        test.export(entries).unwrap()
    });
    let (run, want) = (test.run(), reference::expand(&counts).collect::<Vec<_>>());
    for (entries, kind) in both.into_iter().zip(["stored", "lazy"]) {
        assert_same(&run.read(entries), &want, kind);
    }
}

#[test]
fn expand_saturates_instead_of_wrapping() {
    let mut test = Harness::new(fastest());
    let counts = test.input(&[1, 0, 1 << 31, 1 << 31, 5], &Shape::offset());
    let expanded = test.add(Expand::new(counts, 3).lazy()).unwrap();
    let [rows, ranks] = [expanded.rows, expanded.ranks].map(|column| test.export(column).unwrap());
    let required = test.export_value(expanded.entries.required);
    let run = test.run();
    assert_eq!(
        (run.read(rows), run.read(ranks), run.value(required)),
        (vec![0, 2, 2], vec![0, 0, 1], u32::MAX)
    );
}

#[test]
fn run_length_encode_follows_the_rules() {
    rules::check(|trial| {
        let (keys, host) = trial.column(|random| [7, u32::from(random % 5 == 0) << 31]);
        let room = trial.list_capacity(trial.capacity());
        let encode =
            RunLengthEncode::new(keys).output(trial.output(room), trial.output(room), trial.output(room));
        let runs = trial.add(encode)?;
        let (keys, mut starts, mut lengths) = reference::runs(&host);
        let stored = keys.len().min(room as usize);
        trial.expect_list(runs.keys.rows, [runs.keys.count, runs.keys.required, runs.keys.overflow], keys);
        starts.push(host.len() as u32);
        lengths.truncate(stored);
        trial.expect(runs.starts, starts[..stored].to_vec());
        trial.expect(runs.offsets, starts[..=stored].to_vec());
        trial.expect(runs.lengths, lengths);
        Ok(())
    });
}

/// On a GPU, large inputs take this path by themselves.
#[test]
fn tiles_of_few_runs_and_of_many_follow_each_other_while_the_next_loads() {
    // The first two tiles have 1024 runs and 1025: the most whose keys wait in workgroup memory, and one more.
    let run = |row: u32| if row == 8207 { 1 << 31 } else { row / [8, 8, 1, 500, 3][row as usize / 8192] };
    let host: Vec<_> = (0..36_001).map(|row| random_word(1, run(row))).collect();
    let mut test = Harness::new(&fastest().with_tuning("look_back.few_rows", 0));
    let keys = test.input(&host, &Shape::packed());
    let runs = test.add(RunLengthEncode::new(keys)).unwrap();
    let [keys, starts] = [runs.keys.rows, runs.starts].map(|rows| test.export(rows).unwrap());
    let (run, want) = (test.run(), reference::runs(&host));
    assert_same(&run.read(keys), &want.0, "keys");
    assert_same(&run.read(starts), &want.1, "starts");
}

#[test]
fn segmented_reduction_keeps_order_for_any_offsets() {
    const COMPOSE: &str =
        "fn combine(a: vec2u, b: vec2u) -> vec2u { return vec2u(a.x * b.x, a.y * b.x + b.y); }";
    let compose =
        |a: [u32; 2], b: [u32; 2]| [a[0].wrapping_mul(b[0]), a[1].wrapping_mul(b[0]).wrapping_add(b[1])];
    rules::check(|trial| {
        let (values, host) = trial.column(|random| [random | 1, random.rotate_left(9)]);
        let n = trial.capacity();
        // Short segments, then long, reversed and overhanging ones.
        let mut host_offsets: Vec<_> =
            trial.random(n / 20 + 30).iter().map(|random| random % (n + 9)).collect();
        host_offsets[..n as usize / 20].sort_unstable();
        host_offsets.extend([0, u32::MAX]);
        let (offsets, output) = (trial.table(&host_offsets), trial.output(n / 20 + 40));
        trial
            .add(SegmentedReduction::new(values, offsets, Operator::wgsl(COMPOSE, [1, 0])).output(output))?;
        trial.expect_in(output, reference::segment_totals(&host, &host_offsets, [1, 0], compose));
        Ok(())
    });
}

/// Millions of rows take this path by themselves. On the cramped device they are in many parts.
#[test]
fn a_long_segment_among_short_ones_gets_its_tree_when_it_appears() {
    const LEN: u32 = 300_007;
    const OFFSET: &str =
        "fn map(row: u32, long: u32) -> u32 { return 5u * row + select(0u, long, row > 7u); }";
    for device in devices().into_iter().filter(|device| ["fastest", "cramped"].contains(&device.name)) {
        let mut test =
            Harness::<u32>::with_parameters(&device.with_tuning("segmented_reduction.few_rows", 0));
        let (host, long) = (random_u32(2, LEN), test.uniform("long", |long| *long));
        let values = test.input(&host, &Shape::packed());
        let offsets = test.map::<u32>(OFFSET).bind("long", long).over(LEN / 5).lazy().unwrap();
        let totals = test.add(SegmentedReduction::sum(values, offsets)).unwrap();
        let totals = test.export(totals).unwrap();
        let mut run = test.compile();
        for long in [0, 59, 60, 0, LEN - 100] {
            let offsets: Vec<_> = (0..LEN / 5).map(|row| 5 * row + if row > 7 { long } else { 0 }).collect();
            let want = reference::segment_totals(&host, &offsets, 0, u32::wrapping_add);
            assert_same(&run.again(&long).read(totals), &want, (device, long));
        }
    }
}

#[test]
fn runs_and_segments_reduce_by_key() {
    let host_keys: Vec<_> = (0..3000u32).map(|row| row.isqrt()).collect();
    let mut host = random_f32(1, 3000);
    host[0] = f32::NAN;
    let mut test = Harness::new(fastest());
    let (keys, values) = (test.input(&host_keys, &Shape::offset()), test.input(&host, &Shape::offset()));
    let runs = test.add(RunLengthEncode::new(keys)).unwrap();
    let minima = test.add(SegmentedReduction::min(values, runs.offsets)).unwrap();
    let minima = test.export(minima).unwrap();
    let offsets = [reference::runs(&host_keys).1, vec![3000]].concat();
    assert_same(
        &test.run().read(minima),
        &reference::segment_totals(&host, &offsets, f32::INFINITY, f32::min),
        (),
    );
}

#[test]
fn missing_offsets_and_unequal_columns_are_refused() {
    let no_offsets = refusal(|graph| {
        let none = graph.upload::<u32>("none", &[])?;
        graph.add(SegmentedReduction::sum(none, none))
    });
    assert!(no_offsets.contains("`offsets` is empty"), "{no_offsets}");
    let unequal = refusal(|graph| {
        let keys = graph.upload("keys", &[1u32])?;
        let [a, b, c] = [2, 2, 3].map(|len| graph.transient("column", len).unwrap());
        graph.add(RunLengthEncode::new(keys).output(a, b, c))
    });
    assert!(unequal.contains("`lengths` has 3"), "{unequal}");
}
