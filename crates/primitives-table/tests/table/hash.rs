use gpu_primitives_table::*;
use gpu_testkit::{
    Harness, Shape, assert_same, check, fastest,
    proptest::{collection::vec, prelude::*},
    random_u32,
    rules::{self, Rules, Trial},
};

use crate::{
    dry_graph,
    reference::{first_rows, rows_by_key},
    refusal,
};

/// One of `kinds` keys over the whole range, with 0 and `u32::MAX` among them.
fn key(random: u32, kinds: u32) -> u32 {
    (random % kinds.max(1)).wrapping_neg().rotate_left(13)
}

fn nullable<K: Copy>(keys: &[K], validity: &[u32]) -> Vec<Option<K>> {
    keys.iter().zip(validity).map(|(&key, &valid)| (valid != 0).then_some(key)).collect()
}

fn some<K: Copy>(keys: &[K]) -> Vec<Option<K>> {
    keys.iter().copied().map(Some).collect()
}

#[track_caller]
fn expect_pairs(trial: &mut Trial, joined: Joined, due: Vec<(u32, u32)>) {
    let (left, mut right): (Vec<_>, Vec<_>) = due.into_iter().unzip();
    right.truncate(joined.right.capacity() as usize);
    trial.expect_list(joined.left, [joined.count, joined.required, joined.overflow], left);
    trial.expect(joined.right, right);
}

#[test]
fn an_index_and_its_query_follow_the_rules() {
    Rules::new().random_access().check(|trial| {
        let kinds = trial.capacity();
        // Keys that differ in only one of their words.
        let wide = |random| u64::from(key(random, kinds)) << (random >> 31 << 5);
        let ((right, host_right), (left, host_left)) = (trial.column(wide), trial.column(wide));
        let (values, host_values) = trial.column(|random| if random % 5 == 0 { INVALID } else { random });
        let (validity, host_validity) = trial.column(|random| random & 0x300);
        let table = trial.add(HashIndex::new(right).values(values).validity(validity))?;
        let (values, found) = (trial.output(kinds), trial.output(kinds));
        trial.add(HashIndexQuery::new(table, left).output(values, found))?;

        let rows = first_rows(&nullable(&host_right, &host_validity), &some(&host_left));
        trial.expect_in(
            values,
            rows.iter().map(|row| row.map_or(INVALID, |row| host_values[row as usize])).collect(),
        );
        trial.expect_in(found, rows.iter().map(|row| row.is_some().into()).collect());
        Ok(())
    });
}

/// The right side is small, and the left passes one binding.
#[test]
fn a_join_streams_and_follows_the_rules() {
    rules::check(|trial| {
        let host_right: Vec<_> = trial.random(300).into_iter().map(|random| key(random, 400)).collect();
        let (right, (left, host_left)) = (trial.table(&host_right), trial.column(|random| key(random, 400)));
        let (ids, host_ids) = trial.column(|random| random);
        let (validity, host_validity) = trial.column(|random| random % 7);
        let table = trial.add(HashIndex::new(right).first_value(10))?;
        let capacity = trial.list_capacity(trial.capacity());
        let output = (trial.output(capacity), trial.output(capacity));
        let join = HashJoin::inner(table, left).left_ids(ids).validity(validity);
        let joined = trial.add(join.output(output.0, output.1))?;

        let rows = first_rows(&some(&host_right), &nullable(&host_left, &host_validity));
        let due = host_ids.into_iter().zip(rows).filter_map(|(id, row)| Some((id, row? + 10)));
        expect_pairs(trial, joined, due.collect());
        Ok(())
    });
}

#[test]
fn an_outer_join_of_all_matches_follows_the_rules() {
    Rules::new().most_rows(1500).random_access().composed().check(|trial| {
        let kinds = trial.capacity() / 3;
        let (right, host_right) = trial.column(|random| key(random, kinds));
        let (left, host_left) = trial.column(|random| key(random, 2 * kinds));
        let (validity, host_validity) = trial.column(|random| random % 7);
        let table = trial.add(HashIndex::new(right).validity(validity))?;
        let capacity = trial.list_capacity(4 * trial.capacity());
        let (ids, host_ids) = trial.column(|random| random);
        let joined =
            trial.add(HashJoin::left_outer(table, left).left_ids(ids).all_matches().capacity(capacity))?;

        let (rows, miss) = (rows_by_key(&nullable(&host_right, &host_validity)), vec![INVALID]);
        let pairs = |(row, key)| rows.get(key).unwrap_or(&miss).iter().map(move |&right| (row, right));
        expect_pairs(trial, joined, host_ids.into_iter().zip(&host_left).flat_map(pairs).collect());
        Ok(())
    });
}

#[test]
fn every_kind_of_join_matches_nested_loops() {
    let keys = || vec(prop_oneof![0..12u32, Just(u32::MAX), any::<u32>()], 1..90);
    check(12, (keys(), keys(), any::<bool>()), |(mut right, left, is_distinct)| {
        let mut seen = std::collections::HashSet::new();
        right.retain(|&key| seen.insert(key) || !is_distinct);
        let mut test = Harness::new(fastest());
        let (right_keys, keys) = (test.input(&right, &Shape::offset()), test.input(&left, &Shape::offset()));
        let table = test.add(HashIndex::new(right_keys)).unwrap();
        // Each join, the most matches it lists for a left row, and whether it lists a row with none.
        let joins = [
            (HashJoin::inner(table, keys), 1, false),
            (HashJoin::semi(table, keys), 1, false),
            (HashJoin::anti(table, keys), 0, true),
            (HashJoin::left_outer(table, keys), 1, true),
            (HashJoin::inner(table, keys).all_matches().capacity(8100), usize::MAX, false),
            (HashJoin::left_outer(table, keys).all_matches().capacity(8100), usize::MAX, true),
        ];
        let joins = joins.map(|(join, most, keeps_misses)| {
            let joined = test.add(join.first_left(5)).unwrap();
            ([joined.left, joined.right].map(|rows| test.export(rows).unwrap()), most, keeps_misses)
        });
        let run = test.run();
        for (columns, most, keeps_misses) in joins {
            let mut due = Vec::new();
            for (id, key) in (5..).zip(&left) {
                due.extend(
                    (0..).zip(&right).filter(|(_, other)| *other == key).take(most).map(|(row, _)| (id, row)),
                );
                due.extend((keeps_misses && !right.contains(key)).then_some((id, INVALID)));
            }
            let [ids, rows] = columns.map(|rows| run.read(rows));
            assert_eq!(ids.into_iter().zip(rows).collect::<Vec<_>>(), due, "{most} {keeps_misses}");
        }
    });
}

#[test]
fn required_saturates_when_the_pairs_pass_u32() {
    let mut test = Harness::new(fastest());
    let keys = test.input(&vec![7u32; 70_000], &Shape::offset());
    let table = test.add(HashIndex::new(keys)).unwrap();
    let joined = test.add(HashJoin::inner(table, keys).all_matches().capacity(3)).unwrap();
    let [required, overflow] = [joined.required, joined.overflow].map(|value| test.export_value(value));
    let right = test.export(joined.right).unwrap();
    let run = test.run();
    assert_eq!((run.read(right), run.value(required), run.value(overflow)), (vec![0, 1, 2], u32::MAX, 1));
}

struct SelfJoin {
    index: IndexStatistics,
    query: QueryStatistics,
    overflow: u32,
}

/// Indexes `host_keys` but every tenth row, and checks that each key that survives has its lowest row.
fn self_join(host_keys: &[u32], limit: impl Fn(HashIndex<u32>) -> HashIndex<u32>) -> SelfJoin {
    let host_validity: Vec<_> = (1..=host_keys.len() as u32).map(|row| row % 10).collect();
    let mut test = Harness::new(fastest());
    let (keys, validity) =
        (test.input(host_keys, &Shape::offset()), test.input(&host_validity, &Shape::offset()));
    let table = test.add(limit(HashIndex::new(keys).validity(validity))).unwrap();
    let joined =
        test.add(HashJoin::inner(table, keys).statistics().capacity(host_keys.len() as u32)).unwrap();
    let index = table.statistics(&mut test).unwrap();
    let (index, query) = (test.export_value(index), test.export_value(joined.lookup.statistics.unwrap()));
    let [values, probes] =
        [joined.lookup.values, joined.lookup.probes.unwrap()].map(|rows| test.export(rows).unwrap());
    let overflow = test.export_value(joined.overflow);
    let run = test.run();

    let (values, probes, index, query) =
        (run.read(values), run.read(probes), run.value(index), run.value(query));
    let rows = first_rows(&nullable(host_keys, &host_validity), &some(host_keys));
    assert!(values.iter().zip(rows).all(|(&value, row)| value == INVALID || Some(value) == row));
    let found = values.iter().filter(|&&value| value != INVALID).count() as u32;
    let (total_probes, longest_probe) = (probes.iter().sum(), probes.into_iter().max().unwrap());
    let len = host_keys.len() as u32;
    assert_eq!(query, QueryStatistics { found, missing: len - found, total_probes, longest_probe });
    assert_eq!(
        (index.distinct + index.duplicates + index.dropped, index.excluded),
        (len - len / 10, len / 10)
    );
    SelfJoin { index, query, overflow: run.value(overflow) }
}

#[test]
fn a_table_holds_exactly_its_capacity_and_fails_fast_beyond() {
    for (kinds, is_complete) in [(1024, true), (1025, false), (40_000, false)] {
        let keys: Vec<_> = (0..80_000).map(|row| key(row / 2, kinds)).collect();
        let SelfJoin { index, query, overflow } = self_join(&keys, |index| index.capacity(1024));
        assert_eq!((index.dropped == 0, overflow == 0), (is_complete, is_complete), "{kinds}: {index:?}");
        assert!(
            if is_complete { index.distinct == 1024 } else { (900..=1024).contains(&index.distinct) },
            "{index:?}"
        );
        assert!(query.longest_probe <= 16, "{query:?}");
    }
}

#[test]
fn a_probe_limit_drops_rows_and_says_so() {
    let keys = random_u32(1, 32_000).repeat(2);
    let SelfJoin { index, query, overflow } = self_join(&keys, |index| index.capacity(32_768).max_probes(1));
    assert!(index.dropped > 0 && overflow == 1 && query.longest_probe == 1, "{index:?}");
}

#[test]
fn patterned_keys_probe_no_further_than_random_ones() {
    for stride in [1, 256, 1 << 16, 0x9E37_79B9] {
        let keys: Vec<_> = (0..32_768u32).map(|row| row.wrapping_mul(stride)).collect();
        let SelfJoin { index, overflow, .. } = self_join(&keys, |index| index.capacity(65_536));
        assert!(overflow == 0 && index.total_probes < index.distinct * 11 / 10, "{stride}: {index:?}");
    }
}

#[test]
fn batches_have_their_own_values_and_counters() {
    let mut test = Harness::new(fastest());
    let mut batches =
        |keys: &[&[u32]]| keys.iter().map(|keys| test.input(keys, &Shape::offset())).collect::<Vec<_>>();
    let (right, left) =
        (batches(&[&[0, u32::MAX], &[], &[5, 0, 9]]), batches(&[&[9, 6, 0, 5], &[], &[u32::MAX, 5]]));
    let validity = test.input(&[0, 1, 1, 1, 1], &Shape::chunks(&[1]));
    let table = test.add(BatchHashIndex::new(right).bases([100, 200, 300]).validity(validity)).unwrap();
    let joins = left.into_iter().map(|keys| HashJoin::inner(table, keys).capacity(2).statistics());
    let joined = test.add(BatchHashJoin::new(joins).first_left(10)).unwrap();
    let results = joined.into_iter().map(|joined| {
        let statistics = joined.lookup.statistics.unwrap().row();
        let missing = test.field(statistics, std::mem::offset_of!(QueryStatistics, missing)).unwrap();
        [joined.left, joined.right, joined.required.row(), joined.overflow.row(), missing]
            .map(|rows| test.export(rows).unwrap())
    });
    let results: Vec<_> = results.collect();
    let run = test.run();
    let results: Vec<_> = results.iter().map(|columns| columns.map(|rows| run.read(rows)).concat()).collect();
    assert_eq!(results, [&[10, 12, 302, 301, 3, 1, 1][..], &[0, 0, 0], &[14, 15, 101, 300, 2, 0, 0]]);
}

#[test]
fn a_table_outlives_its_keys_and_serves_another_graph() -> Result<()> {
    let mut builder = Graph::<u32>::new(fastest(), "build");
    let (keys, values) =
        (builder.upload("keys", &[4u32, 8, 4, 15])?, builder.upload("values", &[1, 2, 3, 4])?);
    let count = builder.uniform("count", |count| *count);
    let table = builder.add(HashIndex::new(keys.with_count(count)).values(values))?;
    builder.fill(keys, 0)?;
    let table = table.export(&mut builder)?;
    let mut built = builder.compile()?;
    built.submit(&3)?;

    let mut graph = Graph::<()>::new(fastest(), "probe");
    let (table, keys) = (table.import(&built, &mut graph)?, graph.upload("keys", &[15u32, 8, 4, 0])?);
    let joined = graph.add(HashJoin::inner(table, keys).all_matches())?;
    let values = graph.export(joined.right)?;
    let mut plan = graph.compile()?;
    plan.submit(&())?;
    assert_same(&plan.read(values)?, &[2, 1, 3], "values");
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let mut graph = dry_graph();
    let (keys, short) = (graph.upload("keys", &[0u32; 4])?, graph.upload("short", &[0u32; 3])?);
    let (huge, wide) = (graph.row_numbers(MAX_ROWS)?, graph.upload("wide", &[[0u32; 17]])?);
    let (table, other) = (graph.add(HashIndex::new(keys))?, graph.transient("other", 4)?);
    let (index, batches, join) =
        (HashIndex::new(keys), BatchHashIndex::new([keys]), HashJoin::inner(table, keys));
    let graph = &mut graph;
    for (message, part) in [
        (refusal(graph, index.clone().capacity(6)), "`capacity` is 6, which is not a power of two"),
        (refusal(graph, index.clone().capacity(1 << 31)), "bytes of slots"),
        (refusal(graph, index.clone().max_probes(0)), "`max_probes` is 0"),
        (refusal(graph, index.values(short)), "`values` has 3"),
        (refusal(graph, HashIndex::new(huge)), "bytes in one binding"),
        (refusal(graph, HashIndex::new(wide)), "68 bytes in a row"),
        (refusal(graph, batches.clone().bases([1, 2])), "2 entries for 1 batches"),
        (refusal(graph, batches.bases([1]).values(keys)), "together with `values`"),
        (refusal(graph, HashIndexQuery::new(table, keys).output(other, other)), "overlaps"),
        (refusal(graph, HashJoin::semi(table, keys).all_matches()), "`all_matches` is set"),
        (refusal(graph, join.clone().left_ids(short)), "`left_ids` has 3"),
        (refusal(graph, join.clone().output(other, short)), "`short` has 3"),
        (refusal(graph, join.output(keys, other)), "overlaps"),
    ] {
        assert!(message.contains(part), "{message}");
    }
    Ok(())
}
