use glam::{Mat4, Vec3};
use gpu_primitives_scene::*;
use gpu_testkit::{Harness, Shape, assert_same, fastest, random_f32, random_u32, rules};

use crate::{assert_refused, expect_list, reference, streaming_rules, table_rules};

/// The cube from −4 to 4, open on one side.
const CUBE: Frustum = Frustum {
    planes: [
        [1.0, 0.0, 0.0, 4.0],
        [-1.0, 0.0, 0.0, 4.0],
        [0.0, 1.0, 0.0, 4.0],
        [0.0, -1.0, 0.0, 4.0],
        [0.0, 0.0, 1.0, 4.0],
        [0.0, 0.0, 0.0, f32::NEG_INFINITY],
    ],
};

/// Whole numbers, so that the tests are exact. A few are invalid.
fn sphere(random: u32) -> [f32; 4] {
    let [x, y, z] = [0, 4, 8].map(|bits| (random >> bits & 15) as f32 - 8.0);
    [x, y, z, [0.0, 1.0, 2.0, 3.0, 3.0, 3.0, -1.0, f32::NAN][(random >> 12) as usize % 8]]
}

fn lengths(lists: &[Vec<u32>]) -> Vec<u32> {
    lists.iter().map(|list| list.len() as u32).collect()
}

#[test]
fn visibility_follows_the_rules() {
    streaming_rules().check(|trial| {
        let (spheres, host) = trial.column(sphere);
        let (chosen, host_chosen) = trial.column(|random| random & 0x30);
        let (list, mask) =
            (trial.output(trial.list_capacity(trial.capacity())), trial.output(trial.capacity()));
        let test = FrustumTest::spheres(spheres, trial.resident(CUBE));
        let workflow = VisibilityWorkflow::new(trial.add(test)?, &[MaskRole::Bounds])
            .and(chosen, &[MaskRole::Selection]);
        let visible = trial.add(workflow.ids(9).output(list).output_mask(mask))?;
        let is_visible = |row: usize| host_chosen[row] != 0 && reference::sphere_in_frustum(host[row], &CUBE);
        trial.expect_in(mask, (0..host.len()).map(|row| is_visible(row).into()).collect());
        expect_list(
            trial,
            visible.ids,
            reference::rows_where(host.len(), is_visible).iter().map(|row| row + 9).collect(),
        );
        Ok(())
    });
}

#[test]
fn boxes_are_culled_as_their_corners_say_and_planes_come_from_a_matrix() {
    let camera =
        Mat4::perspective_infinite_reverse_rh(1.0, 1.5, 0.1) * Mat4::look_at_rh(Vec3::Z, Vec3::X, Vec3::Y);
    let frustum = Frustum::from_view_projection(camera.to_cols_array_2d());
    let record = |values: &[f32]| {
        let (low, turn) = (4.0 * Vec3::from_slice(values), Mat4::from_rotation_y(3.0 * values[3]));
        let transform = (Mat4::from_translation(Vec3::Y * values[4]) * turn).to_cols_array_2d();
        SceneRecord { transform, ..SceneRecord::new(0, low.into(), (low + values[5].abs()).into()) }
    };
    let host: Vec<_> = random_f32(1, 3000).chunks(6).map(record).collect();
    let mut test = Harness::new(fastest());
    let (records, state) = (test.input(&host, &Shape::packed()), test.literal(SceneState::default()));
    let (rows, planes) = (SceneRows::new(&mut test, records, state).unwrap(), test.literal(frustum));
    let corner = test.field::<[f32; 3], _>(rows.box_min, 0).unwrap();
    let tests = [
        FrustumTest::placed_boxes(rows.box_min, rows.box_max, rows.transforms, planes),
        FrustumTest::boxes(corner, corner, planes),
    ];
    let [placed, corners] = tests.map(|own| test.add(own).and_then(|mask| test.export(mask)).unwrap());
    let run = test.run();
    let want: Vec<_> =
        host.iter().map(|record| u32::from(reference::box_in_frustum(record, &frustum))).collect();
    assert_same(&run.read(placed), &want, "placed");
    let is_in_clip = |record: &SceneRecord| {
        let clip = camera * Vec3::from_slice(&record.box_min).extend(1.0);
        u32::from(clip.x.abs().max(clip.y.abs()).max(clip.z) <= clip.w)
    };
    assert_same(&run.read(corners), &host.iter().map(is_in_clip).collect::<Vec<_>>(), "corners");
    assert!(want.contains(&0) && want.contains(&1));
}

#[test]
fn text_selection_follows_the_rules() {
    streaming_rules().check(|trial| {
        let (rows, host) = trial.column(|random| random % 60);
        let (records, host_records) = trial.column(|random| [random, !random]);
        let host_flags: Vec<_> = trial.random(50).iter().map(|random| random & 2).collect();
        let room = trial.list_capacity(trial.capacity());
        let selection = TextSelection::new(rows, trial.table(&host_flags))
            .capacity(room)
            .records(records, trial.output(room + 1));
        let selected = trial.add(selection)?;
        let due = reference::rows_where(host.len(), |glyph| {
            host_flags.get(host[glyph] as usize).is_some_and(|&flag| flag != 0)
        });
        let packed = due.iter().take(room as usize).map(|&glyph| host_records[glyph as usize]).collect();
        trial.expect(selected.records.unwrap(), packed);
        expect_list(trial, selected.glyphs, due);
        Ok(())
    });
}

/// Disjoint ranges in falling order, and one that wraps; and some active ids.
fn ranges(trial: &mut rules::Trial, rows: u32) -> Result<(Ranges, Vec<[u32; 2]>, Vec<u32>)> {
    let mut cuts: Vec<_> = trial.random(20).iter().map(|random| random % (rows + rows / 9 + 1)).collect();
    cuts.sort_unstable();
    let host: Vec<_> =
        cuts.windows(2).map(|ends| [ends[0], ends[1] - ends[0]]).chain([[1, u32::MAX]]).rev().collect();
    let mut active: Vec<_> = trial.random(30).iter().map(|random| random % 23).collect();
    let (table, listed, count) = (trial.table(&host), trial.table(&active), trial.resident(25));
    active.truncate(25);
    let ranges = Ranges {
        firsts: trial.field(table, 0)?,
        lengths: trial.field(table, 4)?,
        active: listed.with_count(count),
    };
    Ok((ranges, host, active))
}

#[test]
fn range_compaction_follows_the_rules() {
    table_rules().check(|trial| {
        let (flags, host) = trial.column(|random| random & 6);
        let (ranges, table, active) = ranges(trial, trial.capacity())?;
        let list = trial.output(trial.list_capacity(trial.capacity()));
        let kept = trial.add(IndexedRangeCompaction::new(flags, ranges).output(list))?;
        let due = reference::compact_ranges(&host, 0, &table, |id| active.contains(&id));
        trial.expect(kept.offsets, reference::offsets(lengths(&due))[..20].to_vec());
        trial.expect(kept.counts, lengths(&due));
        trial.expect(
            kept.ranks,
            lengths(&due).into_iter().flat_map(|len| 0..len).take(list.capacity() as usize).collect(),
        );
        expect_list(trial, kept.rows, due.concat());
        Ok(())
    });
}

#[test]
fn ranges_of_any_length_span_tiles_and_overlaps_are_reported() {
    // In falling order, with gaps. The first ends in the flags' last, partial quad.
    let (n, mut end, mut table) = (150_003u32, 150_003, Vec::new());
    for (id, random) in (0..).zip(random_u32(1, 5000)) {
        let length = if id % 2000 == 1 { 30_000 } else { [1, 0, 1, 2, 3, 4, 5, 40][random as usize % 8] };
        table.push([end - length, length]);
        end -= length + random / 8 % 3;
    }
    let host: Vec<_> = (0..n)
        .zip(random_u32(2, n))
        .map(|(row, random)| random % (1 + (n - row) / 9000) == 0)
        .map(u32::from)
        .collect();
    let active: Vec<_> = (0..5000).rev().filter(|id| id % 9 != 5 && !(1024..2000).contains(id)).collect();
    let due = reference::compact_ranges(&host, 0, &table, |id| active.contains(&id));
    for few in [0, u32::MAX] {
        let context = fastest().with_tuning("ranges.few_ids", few).with_tuning("look_back.few_rows", few);
        let mut test = Harness::new(&context);
        let [flags, active] = [&host, &active].map(|rows| test.input(rows, &Shape::packed()));
        let [(rows, counts, overflow), (.., overlaps)] = [&table, &vec![[0, n]; 5000]].map(|table| {
            let table = test.input(table, &Shape::packed());
            let [firsts, lengths] = [0, 4].map(|at| test.field(table, at).unwrap());
            let compaction = IndexedRangeCompaction::new(flags, Ranges { firsts, lengths, active });
            let kept = test.add(compaction.capacity(2 * n)).unwrap();
            let [rows, counts] = [kept.rows.rows, kept.counts].map(|rows| test.export(rows).unwrap());
            (rows, counts, test.export_value(kept.rows.overflow))
        });
        let run = test.run();
        assert_same(&run.read(rows), &due.concat(), few);
        assert_same(&run.read(counts), &lengths(&due), few);
        assert_eq!([run.value(overflow), run.value(overlaps)], [0, 1]);
    }
}

#[test]
fn partitioned_range_compaction_follows_the_rules() {
    table_rules().check(|trial| {
        let (n, split) = (trial.capacity(), trial.capacity() / 2);
        let (words, bits) = (trial.random(split), trial.random((n - split).div_ceil(32)));
        let flags: Vec<_> = (0..n - split).map(|row| bits[row as usize / 32] >> (row % 32) & 1).collect();
        let (_, mut table, active) = ranges(trial, n)?;
        table.reverse();
        let (both, listed) = (trial.table(&table), trial.table(&active));
        let ranges = Ranges { firsts: trial.field(both, 0)?, lengths: trial.field(both, 4)?, active: listed };
        let partitions = [
            Partition::new(trial.table(&words), trial.output(split), 9),
            Partition::with_bits(trial.table(&bits), trial.output(n - split), 20),
        ];
        let kept = trial.add(PartitionedIndexedRangeCompaction::new(partitions, ranges))?;
        let due = [
            reference::compact_ranges(&words, 0, &table[..9], |id| active.contains(&id)),
            reference::compact_ranges(&flags, split, &table[9..], |id| active.contains(&(id + 9))),
        ];
        let lists = due.each_ref().map(|ranges| ranges.concat());
        trial.expect(kept.counts, lengths(&due.concat()));
        trial.expect(
            kept.offsets,
            due.map(|own| reference::offsets(lengths(&own))[..own.len()].to_vec()).concat(),
        );
        trial.expect(kept.partition_counts, lengths(&lists));
        trial.expect_value(kept.total, lengths(&lists).iter().sum());
        kept.lists.iter().zip(lists).for_each(|(list, due)| trial.expect(list.rows, due));
        Ok(())
    });
}

#[test]
fn chunked_scatter_follows_the_rules() {
    table_rules().most_rows(2100).check(|trial| {
        let (sources, host) = trial.column(|random| if random % 50 == 0 { random } else { random % 105 });
        // The last record lacks its final word, which is no route.
        let words: Vec<_> = trial.random(399).iter().map(|random| random % 1000).collect();
        let (routes, ends) = (
            Routes { words: trial.table(&words), stride_words: 4, first_word: 1, count: 2 },
            [0, 10, 700, 900],
        );
        let output = trial.output(2 * trial.capacity());
        let grouped = trial
            .add(ChunkedIndexedScatter::new(sources, routes, &ends).workgroup_size(64).output(output))?;
        let due = reference::route(
            &host,
            &words.chunks(4).map(|record| [record[1], record[2]]).collect::<Vec<_>>(),
            &ends,
        );
        let most = trial.capabilities().limits.max_compute_workgroups_per_dimension;
        let dispatch = |count: u32| {
            let y = count.div_ceil(64).div_ceil(most).max(1);
            Dispatch { x: count.div_ceil(64).div_ceil(y), y, z: 1 }
        };
        trial.expect(grouped.dispatches, lengths(&due).into_iter().map(dispatch).collect());
        trial.expect(grouped.offsets, reference::offsets(lengths(&due))[..4].to_vec());
        trial.expect(grouped.counts, lengths(&due));
        trial.expect(grouped.jobs, due.concat());
        Ok(())
    });
}

#[test]
fn jobs_keep_their_order_among_few_chunks_and_many() {
    let host_sources: Vec<_> = random_u32(1, 7000).iter().map(|random| random % 5100).collect();
    let host_words: Vec<_> = random_u32(2, 15_000).iter().map(|random| random % 1300).collect();
    // One workgroup takes the shortest list.
    for (chunks, len) in [(31, 7000), (32, 1300), (127, 7000), (128, 7000)] {
        let (mut test, host_sources) = (Harness::new(fastest()), &host_sources[..len]);
        let [sources, words] = [host_sources, &host_words].map(|rows| test.input(rows, &Shape::offset()));
        let ends: Vec<_> = (1..=chunks).map(|chunk| 10 * chunk).collect();
        let routes = Routes { words, stride_words: 3, first_word: 0, count: 3 };
        let grouped = test.add(ChunkedIndexedScatter::new(sources, routes, &ends)).unwrap();
        let [jobs, counts] = [grouped.jobs, grouped.counts].map(|rows| test.export(rows).unwrap());
        let (run, due) = (test.run(), reference::route::<3>(host_sources, host_words.as_chunks().0, &ends));
        assert_same(&run.read(counts), &lengths(&due), chunks);
        assert_same(&run.read(jobs), &due.concat(), chunks);
    }
}

#[test]
fn a_level_of_many_tiles_sees_long_ranges_activated_and_blocked() {
    let leaf = |cluster| DetailNode { sphere: [0.0, 0.0, 0.0, 1.0], cluster, ..Default::default() };
    let mut host: Vec<_> = (0..70_000).map(leaf).collect();
    for (root, (first_child, child_count, error)) in
        host.iter_mut().zip([(9, 69_000, 9e9), (1000, 3000, 0.0), (69_990, 10, 9e9)])
    {
        *root = DetailNode { first_child, child_count, error, ..*root };
    }
    let view = DetailView { frustum: CUBE, camera: [3.0; 3], pixel_scale: 1.0, pixel_threshold: 1.0 };
    let mut test = Harness::new(&fastest().with_tuning("look_back.few_rows", 1000));
    let (nodes, levels) = (test.input(&host, &Shape::packed()), [0, 3, 70_000]);
    let selection = VirtualGeometrySelection::new(nodes, &levels, test.literal(view));
    let cut = test.add(selection).unwrap().rows;
    let cut = test.export(cut).unwrap();
    assert_same(&test.run().read(cut), &reference::select_detail(&host, &levels, &view), "cut");
}

#[test]
fn virtual_geometry_follows_the_rules() {
    streaming_rules().check(|trial| {
        let n = trial.capacity();
        let mut levels = [0, 6, 40, 300, n / 3 + 300, n].map(|first| first.min(n)).to_vec();
        levels.dedup();
        let node = |(row, random): (u32, &[u32])| {
            let next = levels.partition_point(|&first| first <= row);
            let (first, len) = (levels[next], levels.get(next + 1).map_or(1, |end| end - levels[next]));
            // Ranges overlap, and some leave the next level.
            let first_child = (first + random[1] % (len + 1)).saturating_sub(1);
            let child_count = random[2] % if row < 6 || random[2] >> 26 == 0 { len / 2 + 1 } else { 5 };
            let error = [0.0, 3.3, 9e9, 9e9, 9e9, -1.0, f32::NAN, f32::MAX][random[3] as usize % 8];
            DetailNode {
                sphere: sphere(random[0] & !0x888 | 0x444),
                error,
                first_child,
                child_count,
                cluster: !row,
            }
        };
        let mut host: Vec<_> = (0..).zip(trial.random(4 * n).chunks(4)).map(node).collect();
        host.iter_mut().skip(9).step_by(7).for_each(|node| node.sphere[0] = 50.0);
        let view =
            DetailView { frustum: CUBE, camera: [-2.1, -2.0, -2.0], pixel_scale: 2.0, pixel_threshold: 3.0 };
        let selection = VirtualGeometrySelection::new(trial.table(&host), &levels, trial.resident(view));
        let list = trial.output(trial.list_capacity(n / 2));
        let cut = trial.add(selection.output(list))?;
        expect_list(trial, cut, reference::select_detail(&host, &levels, &view));
        Ok(())
    });
}

#[test]
fn bad_selections_are_refused_by_name() {
    let column = |graph: &mut Graph, len| graph.upload("column", &vec![0u32; len]).unwrap();
    assert_refused("`mask 1 [Lod]` has 3", |graph| {
        let workflow = VisibilityWorkflow::new(column(graph, 2), &[]).and(column(graph, 3), &[MaskRole::Lod]);
        graph.add(workflow)
    });
    assert_refused("`range_end` must ascend to 2", |graph| {
        let [flags, output] = [2, 2].map(|len| column(graph, len));
        let ranges = Ranges { firsts: flags, lengths: flags, active: flags };
        graph.add(PartitionedIndexedRangeCompaction::new([Partition::new(flags, output, 3)], ranges))
    });
    for (part, count, ends) in [("`routes`", 0, [1, 2]), ("`routes`", 3, [1, 2]), ("`chunk_ends`", 2, [1, 1])]
    {
        assert_refused(part, |graph| {
            let words = column(graph, 4);
            graph.add(ChunkedIndexedScatter::new(
                words,
                Routes { words, stride_words: 2, first_word: 0, count },
                &ends,
            ))
        });
    }
    for levels in [&[][..], &[1, 2], &[0, 1], &[0, 2, 2]] {
        assert_refused("`level_offsets`", |graph| {
            let (nodes, view) = (
                graph.upload("nodes", &[DetailNode::default(); 2])?,
                graph.literal(bytemuck::Zeroable::zeroed()),
            );
            graph.add(VirtualGeometrySelection::new(nodes, levels, view))
        });
    }
}
