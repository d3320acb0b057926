use gpu_primitives::{Found, GallopingSearch, INVALID, SearchSegment};
use gpu_testkit::{Harness, POISON, Shape, assert_same, fastest, random_u32, rules::Rules};

use super::reference;

#[test]
fn search_follows_the_rules() {
    Rules::new().random_access().check(|trial| {
        let (capacity, spread) = (trial.capacity(), |random: u32| random as i32 >> 18);
        let mut host_values: Vec<_> = trial.random(capacity / 2).into_iter().map(spread).collect();
        host_values.sort_unstable();
        let mut all: Vec<_> = trial.random(capacity).into_iter().map(spread).collect();
        all[..capacity as usize * 3 / 4].sort_unstable();
        let (values, (queries, host)) = (trial.table(&host_values), trial.column_of(all));
        let output = trial.output(capacity);
        let found = trial.add(GallopingSearch::new(values, queries).upper_bound().output(output))?;
        trial.expect_in(
            output,
            host.iter().map(|&query| reference::search(&host_values, query, true)).collect(),
        );
        trial.expect_value(found.errors, if host.is_sorted() { 0 } else { Found::DESCENDING_QUERY });
        Ok(())
    });
}

#[test]
fn ascending_queries_are_found_among_few_values_or_many() {
    let ascending = |seed, len| {
        let mut keys = random_u32(seed, len);
        keys.extend([0, 0, u32::MAX, u32::MAX]);
        keys.sort_unstable();
        keys
    };
    let host_queries = ascending(1, 5001);
    for (len, is_upper) in [0, 40, 5000, 9003, 50_000].into_iter().flat_map(|len| [(len, false), (len, true)])
    {
        let (mut test, host) = (Harness::new(fastest()), ascending(2, len));
        let [values, queries] = [&host, &host_queries].map(|rows| test.input(rows, &Shape::packed()));
        let search = GallopingSearch::new(values, queries);
        let found = test.add(if is_upper { search.upper_bound() } else { search }).unwrap();
        let (positions, errors) = (test.export(found.positions).unwrap(), test.export_value(found.errors));
        let want: Vec<_> =
            host_queries.iter().map(|&query| reference::search(&host, query, is_upper)).collect();
        let run = test.run();
        assert_same(&run.read(positions), &want, (len, is_upper));
        assert_eq!(run.value(errors), 0);
    }
}

#[test]
fn the_order_of_queries_is_judged_across_those_that_are_not_finite() {
    let runs = [1, 17, 253, 254, 1100].into_iter();
    for (run, last) in runs.flat_map(|run| [(run, 2.0), (run, 0.5)]) {
        let host = [vec![-0.0, 1.0], vec![f32::NAN; run], vec![last]].concat();
        let want = [vec![1, 3], vec![INVALID; run], vec![if last > 1.0 { 4 } else { 2 }]].concat();
        let len = host.len() as u32;
        // A segment that starts within the run does not look back past its start.
        for cut in [None, Some(1), Some(2)] {
            let mut test = Harness::new(fastest());
            let values = test.input(&[-1.0, 0.0, 0.5, 1.5], &Shape::offset());
            let mut search = GallopingSearch::new(values, test.input(&host, &Shape::offset()));
            if let Some(cut) = cut {
                let segments =
                    [[0, 4, 0, cut], [0, 4, cut, len - cut]].map(bytemuck::cast::<_, SearchSegment>);
                search = search.segments(test.input(&segments, &Shape::packed()), len);
            }
            let found = test.add(search).unwrap();
            let (positions, errors) =
                (test.export(found.positions).unwrap(), test.export_value(found.errors));
            let (ran, case) = (test.run(), (run, last, cut));
            assert_same(&ran.read(positions), &want, case);
            let descends = if last < 1.0 && cut != Some(2) { Found::DESCENDING_QUERY } else { 0 };
            assert_eq!(ran.value(errors), descends | Found::NON_FINITE_QUERY, "{case:?}");
        }
    }
}

#[test]
fn segmented_search_through_an_order_follows_the_rules() {
    Rules::new().random_access().check(|trial| {
        let n = trial.capacity();
        let (host_values, host_queries) = (trial.random(n), trial.random(n));
        let mut cuts: Vec<_> = trial.random(n / 50 + 2).iter().map(|random| random % (n + 1)).collect();
        cuts.sort_unstable();
        let (mut order, mut want): (Vec<_>, _) = ((0..n).collect(), vec![INVALID; n as usize]);
        let mut errors = 0;
        let segment = |ends: &[u32]| {
            let rows = ends[0] as usize..ends[1] as usize;
            order[rows.clone()].sort_by_key(|&row| host_values[row as usize]);
            let sorted: Vec<_> = order[rows.clone()].iter().map(|&row| host_values[row as usize]).collect();
            errors |= if host_queries[rows.clone()].is_sorted() { 0 } else { Found::DESCENDING_QUERY };
            rows.for_each(|row| want[row] = ends[0] + reference::search(&sorted, host_queries[row], false));
            let (first, count) = (ends[0], ends[1] - ends[0]);
            SearchSegment { value_offset: first, value_count: count, query_offset: first, query_count: count }
        };
        let segments: Vec<_> = cuts.windows(2).map(segment).collect();
        let (values, queries) = (trial.table(&host_values), trial.table(&host_queries));
        let (segments, order) = (trial.table(&segments), trial.table(&order));
        let found = trial.add(GallopingSearch::new(values, queries).segments(segments, n).order(order))?;
        trial.expect(found.positions, want);
        trial.expect_value(found.errors, errors);
        Ok(())
    });
}

#[test]
fn each_fault_sets_its_bit_and_harms_no_neighbour() {
    let values = [f32::NEG_INFINITY, -1.0, 0.0, 2.0];
    let queries = [[-0.0, 2.0].as_slice(), &[f32::NAN; 15], &[1.0, f32::INFINITY, 3.0]].concat();
    let answers = [[2, 3].as_slice(), &[INVALID; 15], &[3, INVALID, 4]].concat();
    let cases = [
        ([0, 4, 0, 2], 0),
        ([0, 4, 2, 18], Found::NON_FINITE_QUERY),
        ([0, 4, 0, 18], Found::NON_FINITE_QUERY | Found::DESCENDING_QUERY),
        ([1, u32::MAX, 19, 2], Found::BAD_VALUE_RANGE),
        ([0, 4, 19, 2], Found::BAD_QUERY_RANGE),
        ([0, 4, 0, 19], Found::BAD_QUERY_RANGE),
    ];
    for (segment, bits) in cases {
        let mut test = Harness::new(fastest());
        let (values, queries) =
            (test.input(&values, &Shape::offset()), test.input(&queries, &Shape::offset()));
        let segments = test.input(&[bytemuck::cast::<[u32; 4], SearchSegment>(segment)], &Shape::packed());
        let (output, errors) = (test.output(20, &Shape::offset()), test.in_out(&[16u32], &Shape::offset()));
        let search = GallopingSearch::new(values, queries).segments(segments, 18);
        test.add(search.output(output).accumulate_errors(errors)).unwrap();
        let run = test.run();
        let is_answered = |row: u32| bits & 3 == 0 && (segment[2]..segment[2] + segment[3]).contains(&row);
        let want: Vec<_> =
            (0..20).map(|row| if is_answered(row) { answers[row as usize] } else { POISON }).collect();
        assert_eq!((run.read(output), run.read(errors)), (want, vec![16 | bits]), "{segment:?}");
    }
}
