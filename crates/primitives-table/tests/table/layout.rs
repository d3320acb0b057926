use bytemuck::pod_collect_to_vec;
use gpu_primitives_table::*;
use gpu_testkit::rules::Rules;

use crate::{dry_graph, reference::gather_bytes, refusal};

/// The number of true flags before each row, and then of all.
fn offsets(flags: &[u32]) -> (Vec<u32>, u32) {
    let mut count = 0;
    let before = |&flag: &u32| {
        count += u32::from(flag != 0);
        count - u32::from(flag != 0)
    };
    (flags.iter().map(before).collect(), count)
}

fn segment_offsets(elements: &[u32], starts: &[u32]) -> Vec<u32> {
    let (offsets, count) = offsets(elements);
    offsets
        .into_iter()
        .zip(starts)
        .filter(|(_, start)| **start != 0)
        .map(|(offset, _)| offset)
        .chain([count])
        .collect()
}

#[test]
fn segment_offsets_follow_the_rules() {
    Rules::new().composed().check(|trial| {
        let (elements, host_elements) = trial.column(|random| random & 0x11);
        let (starts, host_starts) = trial.column(|random| random & (random >> 1) & 0x100);
        let element_offsets = trial.add(FlagOffsets::new(elements))?.offsets;
        let len = trial.capacity();
        let output = (trial.output(len), trial.output(len + 1));
        let segments =
            trial.add(SegmentOffsets::new(elements, element_offsets, starts).output(output.0, output.1))?;
        let (indices, count) = offsets(&host_starts);
        trial.expect_in(output.0, indices);
        trial.expect(segments.offsets, segment_offsets(&host_elements, &host_starts));
        trial.expect_value(segments.count, count);
        Ok(())
    });
}

#[test]
fn the_last_slot_closes_the_offsets_from_any_chunk() {
    use gpu_testkit::{Harness, Shape};
    let (elements, starts) = ([0, 9, 1, 0, 1, 1], [0, 1, 1, 0, 5, 1]);
    let mut test = Harness::<u32>::with_parameters(gpu_testkit::fastest());
    let count = test.uniform("slots", |slots| *slots);
    let [flags, before, opens] = [(&elements[..], 2), (&offsets(&elements).0, 4), (&starts, 4)]
        .map(|(rows, cut)| test.input(rows, &Shape::chunks(&[cut])).with_count(count));
    let (indices, output) = (test.output(6, &Shape::offset()), test.output(7, &Shape::chunks(&[3])));
    let found = test.add(SegmentOffsets::new(flags, before, opens).output(indices, output)).unwrap().offsets;
    let found = test.export(found).unwrap();
    let mut run = test.compile();
    for slots in (0..=6).rev() {
        let want = segment_offsets(&elements[..slots], &starts[..slots]);
        assert_eq!(run.again(&(slots as u32)).read(found), want, "{slots} slots");
    }
}

#[test]
fn a_segmented_layout_follows_the_rules() {
    Rules::new().composed().check(|trial| {
        let [(values, host_values), (elements, host_elements), (starts, mut host_starts)] =
            [0x10, 0x101, 0x8000_0000].map(|bits| trial.column(|random| random & bits));
        let layout = trial.add(SegmentedLayout::new(values, elements, starts))?;
        for (got, flags) in [(layout.values, &host_values), (layout.elements, &host_elements)] {
            let (offsets, count) = offsets(flags);
            trial.expect(got.offsets, offsets);
            trial.expect_value(got.count, count);
        }
        host_starts.iter_mut().take(1).for_each(|start| *start = 1);
        let (before, count) = offsets(&host_starts);
        let indices = before.iter().zip(&host_starts).map(|(before, &start)| before - u32::from(start == 0));
        trial.expect(layout.segments.indices, indices.collect());
        trial.expect(layout.segments.offsets, segment_offsets(&host_elements, &host_starts));
        trial.expect_value(layout.segments.count, count);
        Ok(())
    });
}

/// Ranges are empty, short or long, leave gaps, and start before, across and far past the source's end.
#[test]
fn a_byte_range_gather_follows_the_rules() {
    Rules::new().random_access().check(|trial| {
        const SOURCE_BYTES: u32 = 1001;
        let source = trial.random(SOURCE_BYTES.div_ceil(4));
        let mut end = 0;
        let range = |random: u32| {
            let length = [0, 0, 1, 2, 3, 5, 11, 40][random as usize % 8];
            let from = if random.is_multiple_of(61) { u32::MAX - random % 5 } else { (random >> 8) % 1040 };
            end += (random >> 30) / 2 * (random % 7) + length;
            [from, length, end - length]
        };
        let (ranges, host_ranges) = trial.column(range);
        let [from, length, to] = [0, 4, 8].map(|offset| trial.field(ranges, offset));
        let capacity = trial.list_capacity(10 * trial.capacity() + 7);
        let (bytes, output) =
            (Bytes::new(trial.table(&source), SOURCE_BYTES), trial.output(capacity / 4 + 2));
        let gathered =
            trial.add(ByteRangeGather::new(bytes, from?, length?, to?, capacity).output(output))?;

        trial.expect_in(
            output,
            pod_collect_to_vec(&gather_bytes(bytes.trim(&source), &host_ranges, capacity)),
        );
        let required = host_ranges.iter().rfind(|range| range[1] > 0).map_or(0, |range| range[1] + range[2]);
        trial.expect_value(gathered.required, required);
        trial.expect_value(gathered.overflow, (required > capacity).into());
        Ok(())
    });
}

#[test]
fn byte_ranges_in_disorder_stay_within_the_output() {
    let mut test = gpu_testkit::Harness::new(gpu_testkit::fastest());
    let shape = gpu_testkit::Shape::offset();
    let [source, from, length, to] = [0, 22, 0, 20].map(|shift| {
        let words: Vec<_> = gpu_testkit::random_u32(shift, 500).iter().map(|word| word >> shift).collect();
        test.input(&words, &shape)
    });
    let output = test.output(1024, &shape);
    let gathered =
        test.add(ByteRangeGather::new(Bytes::new(source, 2000), from, length, to, 4096).output(output));
    let overflow = test.export_value(gathered.unwrap().overflow);
    assert_eq!(test.run().value(overflow), 1);
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let mut graph = dry_graph();
    let [a, b] = ["a", "b"].map(|label| graph.upload(label, &[0u32; 4]).unwrap());
    let (short, other) = (graph.upload("short", &[0u32; 3])?, graph.upload("other", &[0u32; 4])?);
    let gather = |bytes, lengths| ByteRangeGather::new(Bytes::new(a, bytes), a, lengths, a, 16);
    assert!(refusal(&mut graph, gather(17, a)).contains("`source` needs 17 bytes"));
    assert!(refusal(&mut graph, gather(16, short)).contains("`lengths` has 3"));
    assert!(refusal(&mut graph, gather(16, b).output(b)).contains("overlaps"));
    assert!(refusal(&mut graph, SegmentedLayout::new(a, a, short)).contains("`starts` has 3"));
    assert!(refusal(&mut graph, SegmentOffsets::new(a, a, a).output(b, other)).contains("works on 5 rows"));
    Ok(())
}
