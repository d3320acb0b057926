use bytemuck::{cast_slice, pod_collect_to_vec};
use gpu_primitives_table::*;
use gpu_testkit::{
    Harness, POISON, Shape, assert_same, check, devices, fastest,
    proptest::{self, collection::vec, prelude::*, sample::Index},
    random_u32,
    rules::Rules,
};

use crate::{
    dry_graph,
    reference::{decompress, text},
    refusal,
};

/// Noise, runs, short periods and text, one after another.
fn contents() -> impl Strategy<Value = Vec<u8>> {
    let part = prop_oneof![
        vec(any::<u8>(), 0..400),
        (vec(any::<u8>(), 1..9), 0..2500usize).prop_map(|(period, times)| period.repeat(times)),
        (any::<u64>(), 0..6000u32).prop_map(|(seed, len)| text(seed, len)),
    ];
    vec(part, 0..4).prop_map(|parts| parts.concat())
}

fn snappy(bytes: &[u8]) -> Vec<u8> {
    snap::raw::Encoder::new().compress_vec(bytes).unwrap()
}

/// Jobs of a few tiles are then cut into segments and windows, as large ones are.
fn cutting(gpu: &Context) -> Context {
    gpu.with_tuning("lz.whole_bytes", 5000).with_tuning("lz.window_bytes", 8000).with_tuning("lz.segments", 2)
}

#[test]
fn batches_decode_what_lz4_flex_and_snap_encode() {
    check(12, vec((contents(), any::<bool>()), 0..7), |blocks| {
        let mut batch = LzBatch::new();
        let push = |(bytes, is_lz4): &(Vec<u8>, bool)| {
            let block = if *is_lz4 { lz4_flex::block::compress(bytes) } else { snappy(bytes) };
            let plan =
                if *is_lz4 { LzPlan::lz4(&block, bytes.len()) } else { LzPlan::snappy(&block, 1 << 20) };
            batch.push(&block, &plan.unwrap()).unwrap()
        };
        let ranges: Vec<_> = blocks.iter().map(push).collect();
        let mut test = Harness::new(&cutting(fastest()));
        let decompress = batch.upload(&mut test, "batch").unwrap();
        let Decompressed { bytes, error } = test.add(decompress).unwrap();
        let (words, error) = (test.export(bytes.words).unwrap(), test.export_value(error));
        let run = test.run();
        let words = run.read(words);
        for ((want, _), range) in blocks.iter().zip(ranges) {
            assert_same(&bytes.trim(&words)[range.clone()], want, range);
        }
        assert_eq!(run.value(error), 0);
    });
}

/// Changes to bytes of a block, and where to cut it.
type Damage = (Vec<(Index, u8)>, Option<Index>);

fn damage() -> impl Strategy<Value = Damage> {
    (vec((any::<Index>(), any::<u8>()), 0..3), any::<Option<Index>>())
}

fn damaged(mut block: Vec<u8>, (changes, cut): &Damage) -> Vec<u8> {
    changes.iter().for_each(|(place, byte)| *place.get_mut(&mut block) = *byte);
    block.truncate(cut.map_or(block.len(), |cut| cut.index(block.len())));
    block
}

/// Each block is LZ4 if it comes with a size. The planners, which are checked against the libraries below, say what is due.
fn check_blocks(gpu: &Context, blocks: &[(Vec<u8>, Option<usize>)]) {
    let (mut test, mut batch, mut due) = (Harness::new(gpu), LzBlocks::new(), Vec::new());
    for (block, size) in blocks {
        let (pushed, plan) = match *size {
            Some(size) => (batch.push_lz4(block, size), LzPlan::lz4(block, size)),
            None => (batch.push_snappy(block), LzPlan::snappy(block, LzBlocks::MAX_BLOCK_BYTES)),
        };
        let bytes = plan.map(|plan| decompress(block, plan.descriptors(), plan.output_bytes()).0);
        match pushed {
            Ok(range) => due.push((range, bytes.ok())),
            Err(error) => assert_eq!(bytes, Err(error)),
        }
    }
    let output = test.output(batch.output_bytes().div_ceil(4), &Shape::offset());
    let Decompressed { bytes, error } = test.add(batch.output(output)).unwrap();
    let error = test.export_value(error);
    let run = test.run();
    let words = run.read(output);
    assert_eq!(run.value(error), u32::from(due.iter().any(|(_, want)| want.is_none())));
    for (range, want) in due {
        want.inspect(|want| assert_same(&bytes.trim(&words)[range.clone()], want, range));
    }
}

#[test]
fn the_gpu_parses_whole_and_damaged_blocks_as_the_planners_do() {
    let block = (contents(), any::<bool>(), proptest::option::weighted(0.2, damage()));
    check(24, vec(block, 0..5), |blocks| {
        let encode = |(bytes, is_lz4, damage): &(Vec<u8>, bool, Option<Damage>)| {
            let block = if *is_lz4 { lz4_flex::block::compress(bytes) } else { snappy(bytes) };
            (damage.iter().fold(block, damaged), is_lz4.then_some(bytes.len()))
        };
        check_blocks(fastest(), &blocks.iter().map(encode).collect::<Vec<_>>());
    });
}

#[test]
fn the_densest_and_the_rarest_elements_parse_at_any_subgroup_width() {
    let noise: Vec<u8> = pod_collect_to_vec(&random_u32(1, 300));
    let long = [&noise[..], &[255; 900], &text(1, 700)].concat();
    let blocks = [
        ([&b"\x10a\x01\x00"[..], &b"\x00\x02\x00".repeat(300), b"\x00"].concat(), Some(1205)),
        ([&b"\xbc\x05"[..], &b"\x00z".repeat(700)].concat(), None),
        (b"\x05\xfc\x01\x00\x00\x00ab\x0b\x02\x00\x00\x00".to_vec(), None),
        (vec![0], None),
        (vec![0], Some(0)),
        (lz4_flex::block::compress(&long), Some(long.len())),
    ];
    devices().into_iter().for_each(|device| check_blocks(device, &blocks));
}

/// A parse that starts in the middle of these stays wrong, or meets no element at all.
#[test]
fn long_blocks_parse_wherever_their_tiles_start() {
    let noise: Vec<u8> = pod_collect_to_vec(&random_u32(1, 5000));
    let mixed = [&text(1, 40_000)[..], &noise, &[7; 9000], &text(2, 30_000)].concat();
    let length = [&[0xF0][..], &[255; 78], &[95]].concat();
    let blocks = [
        (lz4_flex::block::compress(&mixed), Some(mixed.len())),
        (snappy(&mixed), None),
        ([&b"\x10a\x01\x00"[..], &b"\x00\x01\x00".repeat(9000), b"\x00"].concat(), Some(36_005)),
        ([&length[..], &[255; 20_000]].concat(), Some(20_000)),
    ];
    check_blocks(fastest(), &blocks);
    check_blocks(fastest(), &[(blocks[0].0.clone(), Some(50_000)), blocks[1].clone()]);
}

#[test]
fn each_fault_of_a_block_sets_the_flag_and_spares_its_neighbours() {
    let garbage: Vec<u8> = pod_collect_to_vec(&random_u32(2, 500));
    for (block, size) in [
        (&b""[..], Some(0)),
        (b"\x10a", Some(0)),
        (b"\x10a", Some(2)),
        (b"\x10a\x01\x00", Some(5)),
        (b"\x10a\x00\x00\x00", Some(5)),
        (b"\x10a\x02\x00\x00", Some(5)),
        (b"\x1fa\x01\x00\xff\x00\x00", Some(9)),
        (&[255; 3000], Some(5000)),
        (&garbage, Some(5000)),
        (b"\x05\xfc\xff\xff\xff\xff", None),
        (b"\x02\x00a\x03\xff\xff\xff\xff", None),
        (b"\x05\x00a\x01", None),
    ] {
        let good = || (b"\x12a\x01\x00\x10b".to_vec(), Some(8));
        check_blocks(fastest(), &[good(), (block.to_vec(), size), good()]);
    }
}

/// `count` spans of every kind that tile at least `count` bytes. With `has_faults`, some are malformed.
fn spans(random: Vec<u32>, has_faults: bool) -> Vec<LzDescriptor> {
    let mut end = 0;
    let span = |random: u32| {
        let (output_offset, length) =
            (end, [0, 1, 1, 2, 3, 4, 7, 19][random as usize % 8] + u32::from(end == 0));
        end += length;
        let span = LzDescriptor { output_offset, length, literal_offset: random >> 26, ..Default::default() };
        match (random >> 3) % if has_faults { 40 } else { 36 } {
            0..6 => span,
            6..9 => LzDescriptor { period: (random >> 12) % 5, ..span },
            9..24 => LzDescriptor { distance: output_offset.min(1 + (random >> 12) % 6), ..span },
            24..36 => LzDescriptor { distance: output_offset.min(random >> 18), ..span },
            36 => LzDescriptor { distance: output_offset + 1, ..span },
            37 => LzDescriptor { literal_offset: u32::MAX - 2, ..span },
            38 => LzDescriptor { literal_offset: 95, ..span },
            _ => LzDescriptor { length: length / 2, ..span },
        }
    };
    random.into_iter().map(span).collect()
}

/// With fewer descriptors than the capacity, the output's end is uncovered.
#[test]
fn one_stream_follows_the_rules() {
    Rules::new().most_rows(3001).random_access().check(|trial| {
        let (words, len) = (trial.random(25), trial.capacity());
        let has_faults = words[0] % 2 == 0;
        let spans = spans(trial.random(len), has_faults);
        let (descriptors, host_descriptors) = trial.column_of(spans);
        let (input, output_bytes) = (Bytes::new(trial.table(&words), 99), len * 3);
        let output = trial.output(len + 1);
        let decoded = trial.add(LzDecompress::new(input, descriptors, output_bytes).output(output))?;
        let (bytes, is_malformed) = decompress(input.trim(&words), &host_descriptors, output_bytes);
        trial.expect_in(output, pod_collect_to_vec(&bytes));
        trial.expect_value(decoded.error, is_malformed.into());
        Ok(())
    });
}

/// Each job decodes a prefix of one stream, to its own place in reverse order. Some do not fit.
#[test]
fn a_batch_follows_the_rules() {
    const PITCH: u32 = 24;
    Rules::new().most_rows(2003).random_access().composed().check(|trial| {
        let (input, len) = (trial.random(25), trial.capacity());
        let (descriptors, has_faults) = (spans(trial.random(20), false), input[0] % 2 == 0);
        let upload = [&input[..], cast_slice(&descriptors)].concat();
        let mut place = len;
        let (jobs, host_jobs) = trial.column(|random| {
            place -= 1;
            let job = LzJob {
                input_offset_bytes: random % 7,
                descriptor_offset_words: 25,
                output_offset_bytes: place * PITCH,
                output_bytes: (random >> 8) % 14,
                descriptors: 20,
            };
            match if has_faults { random >> 26 } else { 9 } {
                0 => LzJob { output_bytes: 14, ..job },
                1 => LzJob { descriptors: 21, ..job },
                2 => LzJob { descriptors: 0x3333_3334, ..job },
                3 => LzJob { output_offset_bytes: u32::MAX - 3, ..job },
                4 => LzJob { output_offset_bytes: place * PITCH + 1, ..job },
                5 => LzJob { input_offset_bytes: u32::MAX, ..job },
                _ => job,
            }
        });
        let (rows, output) = (trial.table(&upload), trial.output(len * PITCH / 4));
        let decoded = trial.add(LzBatchDecompress::new(rows, jobs, 13, len * PITCH).output(output))?;

        let (mut want, mut error) = (vec![POISON; output.capacity() as usize], false);
        for job in host_jobs.iter().filter(|job| job.output_bytes > 0) {
            let is_placed = job.output_offset_bytes % PITCH == 0 && job.output_offset_bytes < len * PITCH;
            if !is_placed || job.output_bytes > 13 || job.descriptors > 20 || job.input_offset_bytes > 7 {
                error = true;
                continue;
            }
            let input = &cast_slice(&upload)[job.input_offset_bytes as usize..];
            let (bytes, is_malformed) = decompress(input, &descriptors, job.output_bytes);
            let words = pod_collect_to_vec::<u8, u32>(&bytes);
            want[job.output_offset_bytes as usize / 4..][..words.len()].copy_from_slice(&words);
            error |= is_malformed;
        }
        trial.expect_in(output, want);
        trial.expect_value(decoded.error, error.into());
        Ok(())
    });
}

#[test]
fn a_chain_as_long_as_the_output_resolves_among_empty_spans() {
    for device in devices().into_iter().filter(|device| device.name != "unknown width") {
        let (len, empty) = if device.name == "cramped" { (3000, 0) } else { (100_000, 20_000) };
        let copies = |length, count| std::iter::repeat_n(LzSpan::Match { distance: 1, length }, count);
        let spans = [LzSpan::Literal { offset: 2, length: 1 }].into_iter().chain(copies(0, empty));
        let plan = LzPlan::from_spans(spans.chain(copies(1, len - 1)), 4, len);
        let mut test = Harness::new(&device.with_tuning("lz.whole_bytes", 1000));
        let (input, descriptors) = (
            test.input(&[0x0007_0000], &Shape::offset()),
            test.input(plan.unwrap().descriptors(), &Shape::offset()),
        );
        let decoded = test.add(LzDecompress::new(Bytes::new(input, 4), descriptors, len as u32)).unwrap();
        let words = test.export(decoded.bytes.words).unwrap();
        assert_same(&test.run().read(words), &vec![0x0707_0707; len / 4], device);
    }
}

#[test]
fn garbage_and_overlapping_jobs_are_flagged_and_stay_within_the_output() {
    let mut test = Harness::new(fastest());
    let garbage: Vec<_> = random_u32(1, 5000).into_iter().map(|word| word >> (word % 32)).collect();
    let job =
        |k| LzJob { descriptor_offset_words: k, output_bytes: 999, descriptors: 900, ..Default::default() };
    let jobs: Vec<_> = (0..70_000).map(|k| job(k % 100)).collect();
    let (upload, jobs) = (test.input(&garbage, &Shape::offset()), test.input(&jobs, &Shape::offset()));
    let output = test.output(2000, &Shape::offset());
    let decoded = test.add(LzBatchDecompress::new(upload, jobs, 999, 8000).output(output)).unwrap();
    let error = test.export_value(decoded.error);
    assert_eq!(test.run().value(error), 1);
}

/// Whatever a planner accepts must decode cleanly to what the library gives, and the reverse.
#[test]
fn planners_agree_with_the_libraries_on_damaged_blocks() {
    check(500, (contents(), damage()), |(bytes, damage)| {
        let decode = |block: &[u8], plan: LzPlan| {
            let (bytes, is_malformed) = decompress(block, plan.descriptors(), plan.output_bytes());
            assert!(!is_malformed);
            bytes
        };

        let block = damaged(snappy(&bytes), &damage);
        let is_small = snap::raw::decompress_len(&block).is_ok_and(|len| len <= 1 << 20);
        let theirs = is_small.then(|| snap::raw::Decoder::new().decompress_vec(&block).ok()).flatten();
        assert_eq!(LzPlan::snappy(&block, 1 << 20).ok().map(|plan| decode(&block, plan)), theirs);

        let block = damaged(lz4_flex::block::compress(&bytes), &damage);
        let theirs =
            lz4_flex::block::decompress(&block, bytes.len()).ok().filter(|out| out.len() == bytes.len());
        assert_eq!(LzPlan::lz4(&block, bytes.len()).ok().map(|plan| decode(&block, plan)), theirs);
    });
}

#[test]
fn planners_name_what_is_wrong() {
    let limit = |needed, limit| LzError::Limit { what: "the output", needed, limit };
    for (got, want) in [
        (LzPlan::snappy(b"\xff\xff\xff\xff\x0f", u32::MAX), limit(u32::MAX.into(), LzPlan::MAX_BYTES)),
        (LzPlan::snappy(b"\x0b", 10), limit(11, 10)),
        (LzPlan::lz4(b"\x00", usize::MAX), limit(usize::MAX as u64, LzPlan::MAX_BYTES)),
        (LzPlan::snappy(&[0x80; 9], 10), LzError::Header),
        (LzPlan::snappy(b"\x05\xfc\xff\xff\xff\xff", 10), LzError::Truncated { input_bytes: 6 }),
        (LzPlan::lz4(b"", 0), LzError::Truncated { input_bytes: 0 }),
        (LzPlan::lz4(b"\x10a\x00\x00\x00", 5), LzError::Distance { output_offset: 1, distance: 0 }),
        (LzPlan::lz4(b"\x10a\x02\x00\x00", 5), LzError::Distance { output_offset: 1, distance: 2 }),
        (LzPlan::lz4(b"\x1fa\x01\x00\xff\x00\x00", 9), LzError::TooLong { expected: 9, found: 275 }),
        (LzPlan::lz4(b"\x10a", 1 << 30), LzError::TooShort { expected: 1 << 30, found: 1 }),
    ] {
        assert_eq!(got, Err(want));
    }
    // The rarest elements: a literal with a four-byte length, and a copy with a four-byte distance.
    let block = b"\x05\xfc\x01\x00\x00\x00ab\x0b\x02\x00\x00\x00";
    assert_eq!(decompress(block, LzPlan::snappy(block, 5).unwrap().descriptors(), 5).0, b"ababa");
}

#[test]
fn mistakes_are_named() -> Result<(), Box<dyn std::error::Error>> {
    let mut graph = dry_graph();
    let input = Bytes::upload(&mut graph, "input", b"abcde")?;
    let (none, one) = (graph.upload("none", &[])?, graph.upload("one", &[LzDescriptor::default()])?);
    assert!(refusal(&mut graph, LzDecompress::new(input, none, 1)).contains("`descriptors` is empty"));
    assert!(refusal(&mut graph, LzDecompress::new(input, one, u32::MAX)).contains("`output` needs"));
    assert!(refusal(&mut graph, LzDecompress::new(input, one, 8).output(input.words)).contains("overlaps"));

    let spans =
        [LzSpan::Literal { offset: 0, length: 1 }, LzSpan::Match { distance: 1, length: (1 << 30) - 1 }];
    let (bomb, mut batch) = (LzPlan::from_spans(spans, 1, 1 << 30)?, LzBatch::new());
    batch.push(b"a", &bomb)?;
    assert!(matches!(batch.push(b"a", &bomb), Err(LzError::Limit { what: "the batch's output", .. })));
    assert!(matches!(LzBatch::new().push(b"", &bomb), Err(LzError::OtherBlock { .. })));

    let (mut blocks, most) = (LzBlocks::new(), LzBlocks::MAX_BLOCK_BYTES as usize);
    assert!(matches!(blocks.push_lz4(b"", most + 1), Err(LzError::Limit { what: "the output", .. })));
    (0..64).try_for_each(|_| blocks.push_lz4(b"", most).map(drop))?;
    assert!(matches!(blocks.push_lz4(b"", 1), Err(LzError::Limit { what: "the batch's output", .. })));
    assert!(refusal(&mut graph, blocks).contains("`output` needs"));
    Ok(())
}
