use bytemuck::Zeroable;
use gpu_primitives_scene::*;
use gpu_testkit::{assert_same, check, fastest, proptest::prelude::*, rules::Trial};

use crate::{assert_refused, reference, table_rules};

fn record(id: u32) -> SceneRecord {
    SceneRecord::new(id, [0.0; 3], [id as f32; 3])
}

fn inserting(ids: &[u32]) -> SceneMutation {
    SceneMutation { insert: ids.iter().copied().map(record).collect(), ..Default::default() }
}

fn on_device(scene: &Scene) -> (Vec<SceneRecord>, Vec<SceneState>) {
    (fastest().read(scene.record_buffer().0).unwrap(), fastest().read(scene.state_buffer()).unwrap())
}

#[test]
fn mutations_leave_the_device_as_a_plain_model_says() {
    let step = (prop::collection::btree_set(0..16u32, 0..12), any::<u32>());
    check(30, prop::collection::vec(step, 1..10), |steps| {
        let (mut scene, mut slots) = (Scene::new(fastest(), 9).unwrap(), [None::<SceneRecord>; 9]);
        for (ids, choices) in steps {
            let mut mutation = SceneMutation { compact: choices >> 30 == 0, ..Default::default() };
            for id in ids {
                match slots.iter_mut().find(|slot| slot.is_some_and(|own| own.id == id)) {
                    Some(slot) if choices >> id & 1 == 0 => mutation.remove.push(slot.take().unwrap().id),
                    Some(slot) => {
                        slot.as_mut().unwrap().group = choices;
                        mutation.patch.push(ScenePatch {
                            id,
                            group: Some(choices),
                            flags: Some(0),
                            ..Default::default()
                        });
                    }
                    None => mutation.insert.push(record(id)),
                }
            }
            let fitting = slots.iter_mut().filter(|slot| slot.is_none()).zip(&mutation.insert);
            let inserted = fitting.map(|(slot, &record)| *slot = Some(record)).count();
            let before = slots;
            slots.sort_by_key(|slot| mutation.compact && slot.is_none());
            let moved = |(to, slot): (u32, &Option<SceneRecord>)| {
                let from = before.iter().position(|own| own == slot)? as u32;
                Some(SceneMove { id: (*slot)?.id, from, to }).filter(|_| from != to)
            };
            let report = scene.mutate(&mutation).unwrap();
            assert_eq!(report.moves, (0..).zip(&slots).filter_map(moved).collect::<Vec<_>>());
            assert_eq!((report.inserted, report.overflowed), (inserted, mutation.insert.len() - inserted));
            let state = SceneState {
                count: slots.iter().rposition(Option::is_some).map_or(0, |last| last as u32 + 1),
                active_count: slots.iter().flatten().count() as u32,
                overflow: u32::from(report.overflowed > 0),
                reserved: 0,
            };
            assert_eq!(
                on_device(&scene),
                (slots.map(|slot| slot.unwrap_or(Zeroable::zeroed())).to_vec(), vec![state])
            );
            assert!(
                (0..).zip(slots).all(|(slot, own)| own.is_none_or(|own| scene.slot_of(own.id) == Some(slot)))
            );
        }
    });
}

#[test]
fn a_bad_mutation_changes_nothing_and_a_good_one_uploads_only_its_slots() {
    let dirty = fastest().upload("dirty", &[record(99); 5]).unwrap();
    let mut scene =
        Scene::with_buffers(fastest(), 4, SceneBuffers { records: Some(dirty), state: None }).unwrap();
    let report = scene.mutate(&inserting(&[1, 2, 3])).unwrap();
    assert_eq!((report.writes, report.uploaded_bytes), (2, 3 * 128 + 16));
    let before = on_device(&scene);
    assert_same(&before.0[3..], &[Zeroable::zeroed(), record(99)], "a free slot, and a neighbour");
    let patching = |patch| SceneMutation { patch: vec![patch], ..Default::default() };
    let bad = [
        (inserting(&[7, 7]), "id 7 occurs twice"),
        (inserting(&[1]), "id 1 occurs twice"),
        (inserting(&[2]), "id 2 already"),
        (inserting(&[INVALID]), "means none"),
        (patching(ScenePatch { id: 8, ..Default::default() }), "no record with id 8"),
        (patching(ScenePatch { id: 2, box_min: Some([0.0, 2.5, 0.0]), ..Default::default() }), "reversed"),
        (
            patching(ScenePatch { id: 2, transform: Some([[f32::NAN; 4]; 4]), ..Default::default() }),
            "transform",
        ),
    ];
    for (mutation, part) in bad {
        let error = scene.mutate(&SceneMutation { remove: vec![1], ..mutation }).unwrap_err().to_string();
        assert!(error.contains(part), "{error}");
    }
    assert_eq!(on_device(&scene), before);
    let report =
        scene.mutate(&patching(ScenePatch { id: 2, geometry: Some(4), ..Default::default() })).unwrap();
    assert_eq!((report.writes, report.uploaded_bytes), (1, 128));
    assert!(Scene::new(fastest(), u32::MAX).is_err());
}

#[test]
fn scattered_changes_take_two_writes_and_keep_their_order_with_the_others() {
    let mut scene = Scene::new(fastest(), 1000).unwrap();
    scene.mutate(&inserting(&Vec::from_iter(0..1000))).unwrap();
    let removal = SceneMutation { remove: (0..1000).step_by(3).collect(), ..Default::default() };
    let report = scene.mutate(&removal).unwrap();
    assert_eq!((report.writes, report.uploaded_bytes), (3, 334 * 132 + 16));
    scene.mutate(&inserting(&[5000])).unwrap();
    assert_eq!(scene.slot_of(5000), Some(0));
    assert_same(&on_device(&scene).0, &[scene.records(), &[Zeroable::zeroed()]].concat(), "records");
}

#[test]
fn a_hierarchy_is_walked_in_preorder_once_for_each_node_at_any_depth() {
    let links = [vec![1, 4], vec![2, 3], vec![0, 4], vec![], vec![]];
    let mut visits = Vec::new();
    let hierarchy = SceneHierarchy {
        roots: vec![0u32, 3],
        children: |&node: &u32| links[node as usize].clone(),
        record: |&node: &u32, visit: Visit<u32>| {
            visits.push((node, visit.parent.copied(), visit.depth, visit.number, visit.next_record));
            (node != 1).then(|| record(node))
        },
    };
    let mut scene = Scene::from_hierarchy(fastest(), hierarchy, 1).unwrap();
    let want = [
        (0, None, 0, 0, 0),
        (1, Some(0), 1, 1, 1),
        (2, Some(1), 2, 2, 1),
        (4, Some(2), 3, 3, 2),
        (3, Some(1), 2, 4, 3),
    ];
    assert_eq!(visits, want);
    assert_eq!(scene.mutate(&inserting(&[8, 9])).unwrap().overflowed, 1);
    assert_eq!(on_device(&scene).0, [0, 2, 4, 3, 8].map(record));

    let chain = SceneHierarchy {
        roots: vec![100_000u32],
        children: |node: &u32| node.checked_sub(1),
        record: |&node: &u32, visit: Visit<u32>| (node == 0).then(|| record(visit.depth)),
    };
    assert_eq!(Scene::from_hierarchy(fastest(), chain, 0).unwrap().records(), [record(100_000)]);
}

#[test]
fn a_hierarchy_with_bad_records_or_no_end_is_refused() {
    let mut capabilities = Capabilities::baseline();
    capabilities.limits.max_buffer_size = 1 << 20;
    capabilities.limits.max_storage_buffer_binding_size = 1 << 20;
    let context = gpu_testkit::noop(&capabilities);
    let chain = |last: u32, id: fn(u32) -> u32| {
        let children = |&node: &u32| (node < last).then(|| node + 1);
        let record = |&node: &u32, _: Visit<u32>| Some(SceneRecord::new(id(node), [0.0; 3], [1.0; 3]));
        Scene::from_hierarchy(&context, SceneHierarchy { roots: vec![0], children, record }, 0).unwrap_err()
    };
    assert_eq!(chain(5, |node| node % 4), SceneError::RepeatedId { id: 0 });
    assert!(matches!(chain(5, |node| !node), SceneError::BadRecord { id: INVALID, .. }));
    assert!(matches!(chain(u32::MAX, |node| node), SceneError::Device(Error::Limit { .. })));
}

#[test]
fn batches_are_borrowed_and_keep_their_places() {
    let buffer = fastest().upload("records", &[5, 6, 7].map(record)).unwrap();
    let batch = |first: u64, count| SceneBatch {
        buffer: &buffer,
        offset_bytes: 128 * first,
        layout: RecordLayout::SCENE,
        count,
        active_count: count,
    };
    let mut parts = Scene::from_batches(fastest(), &[batch(0, 1), batch(1, 0), batch(1, 2)]).unwrap();
    let places: Vec<_> =
        parts.iter().map(|part| (part.batch, part.first_record, part.count, part.scene.is_some())).collect();
    assert_eq!(places, [(0, 0, 1, true), (1, 1, 0, false), (2, 1, 2, true)]);
    let scene = parts[2].scene.as_mut().unwrap();
    assert_eq!(
        (scene.record_buffer().0 == &buffer, scene.mutate(&inserting(&[1]))),
        (true, Err(SceneError::Immutable))
    );
    let mut graph = Graph::<()>::new(fastest(), "import");
    let rows = scene.import(&mut graph, "scene").unwrap();
    assert_eq!(graph.compile().unwrap().read(rows.ids.with_count(rows.active_count)).unwrap(), [6, 7]);

    let narrow = SceneBatch { layout: RecordLayout { stride: 64, ..RecordLayout::SCENE }, ..batch(0, 1) };
    for bad in [narrow, batch(2, 2), SceneBatch { active_count: 2, ..batch(0, 1) }] {
        assert!(matches!(
            Scene::from_batches(fastest(), &[batch(0, 1), bad]),
            Err(SceneError::Batch { batch: 1, .. })
        ));
    }
}

/// Records that ask for any of `slots` slots, for one past them, or for none.
fn random_scene(trial: &mut Trial, slots: u32) -> Result<(SceneRows, Vec<SceneRecord>)> {
    let (records, host) = trial.column(|random| SceneRecord {
        flags: 2 | u32::from(random % 5 > 0),
        group: random % 1001 % 3 + u32::from(random % 1001 == 0) * 9,
        geometry: u32::from(random % 503 == 0),
        command_slot: ((random >> 8) % (slots + 2)).wrapping_sub(1),
        ..record(0)
    });
    let state = trial.literal(SceneState::default());
    Ok((SceneRows::new(trial, records, state)?, host))
}

fn commands<C: Row>(trial: &mut Trial, records: Rows<C>) -> Result<Commands<C>> {
    Ok(Commands { words: trial.field(records, 0)?, records })
}

#[test]
fn draw_generation_follows_the_rules_or_names_the_missing_feature() {
    table_rules().check(|trial| {
        let slots = trial.capacity() / 2 + 1;
        let (scene, host) = random_scene(trial, slots)?;
        let (mask, host_mask) = trial.column(|random| random & 3);
        let stale = DrawIndexed { first_instance: 9, base_vertex: -2, ..DrawIndexed::new(36) };
        let records = trial.in_out(&vec![stale; slots as usize]);
        let generation = SceneDrawGeneration::new(scene, commands(trial, records)?).visibility(mask);
        let generated = trial.add(generation);
        if !trial.capabilities().features.contains(wgpu::Features::INDIRECT_FIRST_INSTANCE) {
            assert!(generated.unwrap_err().to_string().contains("INDIRECT_FIRST_INSTANCE"));
            trial.expect(records, vec![stale; slots as usize]);
            return Ok(());
        }
        let (generated, (winners, required)) =
            (generated?, reference::draws(&host, |row| host_mask[row] != 0, slots));
        let published = winners.iter().flatten().count() as u32;
        let command = |winner: &Option<u32>| DrawIndexed {
            instance_count: winner.is_some().into(),
            first_instance: winner.unwrap_or(0),
            ..stale
        };
        trial.expect(records, winners.iter().map(command).collect());
        trial.expect_value(generated.required, required);
        trial.expect_value(generated.published, published);
        trial.expect_value(generated.overflow, u32::from(required > published));
        Ok(())
    });
}

#[test]
fn resource_groups_follow_the_rules() {
    table_rules().check(|trial| {
        let (scene, host) = random_scene(trial, 1)?;
        let group = |id, first_command, command_count, geometry| ResourceGroup {
            id,
            first_command,
            command_count,
            geometry,
        };
        let groups = [
            group(2, 40, 20, Some(0)),
            group(7, 5, 0, None),
            group(0, 0, 20, None),
            group(1, 20, 20, Some(1)),
        ];
        // Most commands draw a record of their window's group, so that some runs have no fault.
        let draw = |(slot, random): (u32, u32)| match random % 90 {
            0 => Some(random >> 20),
            _ => (random >> 22..host.len() as u32)
                .find(|&row| host[row as usize].group == slot / 20)
                .filter(|_| slot / 20 != 1 || random % 30 == 1),
        };
        let drawn: Vec<_> = (0..).zip(trial.random(60)).map(draw).collect();
        let command = |row: &Option<u32>| Draw {
            instance_count: 3 * u32::from(row.is_some()),
            first_instance: row.unwrap_or(0),
            ..Draw::new(3)
        };
        let records = trial.table(&drawn.iter().map(command).collect::<Vec<_>>());
        let check = SceneResourceGroups::new(scene, commands(trial, records)?, &groups);
        let checked = trial.add(check)?;
        let (counts, overflows, overflow) = reference::check_groups(&host, &drawn, &groups);
        trial.expect(checked.counts, counts);
        trial.expect(checked.overflows, overflows);
        trial.expect_value(checked.overflow, overflow);
        Ok(())
    });
}

#[test]
fn bad_groups_are_refused_by_name() {
    for (part, id, first_command) in
        [("id 1 twice", 1, 2), ("overlapping", 2, 1), ("limit is 4", 2, u32::MAX)]
    {
        assert_refused(part, |graph| {
            let scene = Scene::new(graph.context(), 1).unwrap().import(graph, "scene")?;
            let commands =
                DrawCommandBuffer::<Draw>::new(graph.context(), "draws", 4, &[])?.import(graph, "draws")?;
            let first = ResourceGroup { id: 1, first_command: 0, command_count: 2, geometry: None };
            graph.add(SceneResourceGroups::new(
                scene,
                commands,
                &[first, ResourceGroup { id, first_command, ..first }],
            ))
        });
    }
}
