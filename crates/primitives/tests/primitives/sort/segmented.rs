use gpu_primitives::{BatchSort, Error, Segment, SegmentedSort, Segments, Sort, SortPath};
use gpu_testkit::{
    Harness, POISON, Shape, assert_same, check, devices, fastest, proptest::collection::vec, random_u32,
};

use super::{KINDS, order_of, picked, skewed};

/// For each output row, the row that goes there.
fn reference(keys: &[u32], segments: &[Segment], len: usize) -> Vec<u32> {
    let mut rows = vec![POISON; len];
    for segment in segments {
        let order = order_of(&keys[segment.keys as usize..][..segment.len as usize], true, i128::from);
        for (to, row) in rows[segment.output_values as usize..].iter_mut().zip(order) {
            *to = segment.values + row;
        }
    }
    rows
}

#[test]
fn segments_of_every_size_are_sorted_and_other_rows_are_untouched() {
    let sizes = [0, 1, 2, 16, 17, 300, 512, 513, 1025, 2048, 2049, 8193, 20_000];
    for device in devices().into_iter().filter(|device| ["fastest", "baseline"].contains(&device.name)) {
        check(4, (0..KINDS, vec(0..sizes.len(), 0..14)), |(kind, picks)| {
            let mut offsets = vec![3u32];
            picks
                .iter()
                .chain(&[4, 12])
                .for_each(|&pick| offsets.push(offsets[offsets.len() - 1] + sizes[pick]));
            let keys = skewed(kind, 1, offsets[offsets.len() - 1] + 5);
            let segments: Vec<_> =
                offsets.windows(2).map(|pair| Segment::new(pair[0], pair[1] - pair[0])).collect();

            let mut test = Harness::new(device);
            let (input, output) =
                (test.input(&keys, &Shape::offset()), test.output(keys.len() as u32, &Shape::offset()));
            let count = test.resident(offsets.len() as u32);
            let column =
                test.input(&[&offsets[..], &[POISON, 0]].concat(), &Shape::offset()).with_count(count);
            test.add(SegmentedSort::new(
                Sort::indices(input).descending().output_values(output),
                Segments::Offsets(column),
            ))
            .unwrap();
            assert_same(&test.run().read(output), &reference(&keys, &segments, keys.len()), device);
        });
    }
}

#[test]
fn listed_segments_may_overlap_in_the_input_and_move_in_the_output() {
    let keys = skewed(6, 2, 500);
    let moved = |len, keys, output| Segment {
        len,
        keys,
        values: keys + 1,
        output_keys: output + 2,
        output_values: output,
    };
    for list in [
        vec![],
        vec![Segment::new(100, 300), Segment::new(7, 9)],
        vec![moved(300, 0, 20), moved(0, 9, 30), moved(10, 295, 1)],
    ] {
        let mut test = Harness::new(fastest());
        let input = test.input(&keys, &Shape::offset());
        let (sorted_keys, rows) =
            (test.output::<u32>(450, &Shape::offset()), test.output(450, &Shape::offset()));
        let sort = Sort::indices(input).descending().output_keys(sorted_keys).output_values(rows);
        test.add(SegmentedSort::new(sort, Segments::Listed(list.clone()))).unwrap();
        let run = test.run();
        assert_same(&run.read(rows), &reference(&keys, &list, 450), &list);
        let as_keys: Vec<_> = list
            .iter()
            .map(|segment| Segment { values: segment.keys, output_values: segment.output_keys, ..*segment })
            .collect();
        let expected: Vec<_> = reference(&keys, &as_keys, 450)
            .into_iter()
            .map(|row| *keys.get(row as usize).unwrap_or(&POISON))
            .collect();
        assert_same(&run.read(sorted_keys), &expected, &list);
    }
}

#[test]
fn garbage_offsets_stay_within_the_outputs() {
    for limit in [u32::MAX, 21_000] {
        let mut test = Harness::new(fastest());
        let offsets: Vec<_> = random_u32(7, 60).into_iter().map(|offset| offset % limit).collect();
        let (keys, offsets) =
            (test.input(&random_u32(1, 20_000), &Shape::offset()), test.input(&offsets, &Shape::offset()));
        let (sorted_keys, rows) =
            (test.output(20_000, &Shape::offset()), test.output(20_000, &Shape::offset()));
        test.add(SegmentedSort::new(
            Sort::indices(keys).output_keys(sorted_keys).output_values(rows),
            Segments::Offsets(offsets),
        ))
        .unwrap();
        // The run checks the guards.
        assert_eq!(test.run().read(rows).len(), 20_000);
    }
}

#[test]
fn listed_segments_must_fit_and_not_share_outputs() {
    let mut test = Harness::new(fastest());
    let keys = test.input(&[0u32; 10], &Shape::packed());
    let mut add = |list| test.add(SegmentedSort::new(Sort::keys(keys), Segments::Listed(list))).map(drop);
    assert!(matches!(add(vec![Segment::new(5, 6)]), Err(Error::Limit { .. })));
    assert!(matches!(add(vec![Segment::new(u32::MAX, 2)]), Err(Error::Limit { .. })));
    assert!(matches!(add(vec![Segment::new(4, 3), Segment::new(0, 5)]), Err(Error::Invalid { .. })));
}

#[test]
fn each_batch_keeps_its_rows_and_reports_its_path() {
    let (keys, lens) = (skewed(6, 3, 12_400), [400, 0, 12_000]);
    let mut test = Harness::new(fastest());
    let (input, output) =
        (test.input(&keys, &Shape::chunks(&[400, 400])), test.output(12_400, &Shape::chunks(&[400, 400])));
    let sort = Sort::indices(input).descending().output_values(output);
    assert!(matches!(test.add(BatchSort::new(sort.clone(), [400, 1])), Err(Error::Invalid { .. })));
    let batches = test.add(BatchSort::new(sort, lens)).unwrap();
    assert_eq!(
        batches.iter().map(|batch| batch.path).collect::<Vec<_>>(),
        [SortPath::OneWorkgroup, SortPath::OneWorkgroup, SortPath::Merged]
    );
    let last = test.export(batches[2].keys).unwrap();
    let (run, rows) =
        (test.run(), reference(&keys, &[Segment::new(0, 400), Segment::new(400, 12_000)], 12_400));
    assert_same(&run.read(output), &rows, "batches");
    assert_same(&run.read(last), &picked(&keys, &rows[400..]), "the last batch's keys");
}
