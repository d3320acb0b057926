use gpu_primitives_scene::*;
use gpu_testkit::{Harness, Shape, assert_same, fastest, random_word, rules::Rules};

use crate::{assert_refused, reference, streaming_rules, table_rules};

const HEIGHTS: RowHeights = RowHeights { expanded_child: 7, collapsed_child: 2, collapsed_parent: 3 };

#[test]
fn layout_follows_the_rules() {
    streaming_rules().check(|trial| {
        let (children, host) = trial.column(|random| random & 8);
        let host_parents: Vec<_> = trial.random(40).iter().map(|random| random & 3).collect();
        let mut families: Vec<_> =
            trial.random(41).iter().map(|random| random % (trial.capacity() + 2)).collect();
        families.sort_unstable();
        let layout =
            HierarchyLayout::with_offsets(trial.table(&host_parents), children, trial.table(&families));
        let [heights, offsets] = [0; 2].map(|_| trial.output(trial.capacity()));
        let laid_out = trial.add(layout.heights(HEIGHTS).output(heights, offsets))?;
        let want = reference::heights(&host_parents, &host, &families, HEIGHTS);
        let mut tops = reference::offsets(want.clone());
        trial.expect_value(laid_out.total, tops.pop().unwrap());
        trial.expect_in(heights, want);
        trial.expect_in(offsets, tops);
        Ok(())
    });
}

#[test]
fn equal_families_need_no_offsets() {
    let mut test = Harness::new(fastest());
    let (parents, children) =
        (test.input(&[0, 9], &Shape::offset()), test.input(&[1, 0, 1, 1, 0, 1], &Shape::offset()));
    let heights = [parents, parents.with_count(test.resident(1))].map(|parents| {
        let heights = test.add(HierarchyLayout::new(parents, children, 3).heights(HEIGHTS)).unwrap().heights;
        test.export(heights).unwrap()
    });
    let run = test.run();
    assert_eq!(heights.map(|rows| run.read(rows)), [[3, 0, 0, 7, 2, 7], [3, 0, 0, 0, 0, 0]]);
}

#[test]
fn children_find_their_parents_in_families_of_any_size() {
    // One run of parents is nearly all childless. Some children come before the first parent or after the last.
    let size = |parent: u32| match parent {
        500 => 70_000,
        600..150_000 => u32::from(parent.is_multiple_of(90)) * (parent % 7),
        _ => [0, 0, 0, 0, 0, 1, 2, 31, 33, 1500][random_word(1, parent) as usize % 10],
    };
    let families: Vec<_> =
        reference::offsets((0..150_100).map(size)).iter().map(|offset| offset + 40).collect();
    let coins = |seed, len| (0..len).map(|row| random_word(seed, row) & 1).collect::<Vec<_>>();
    let host = [coins(2, 150_100), coins(3, families[150_100] + 70), families];
    let want = reference::heights(&host[0], &host[1], &host[2], HEIGHTS);
    for few_children in [0, u32::MAX] {
        let mut test = Harness::new(&fastest().with_tuning("layout.few_children", few_children));
        let [parents, children, offsets] = host.each_ref().map(|rows| test.input(rows, &Shape::offset()));
        let layout = HierarchyLayout::with_offsets(parents, children, offsets).heights(HEIGHTS);
        let heights = test.add(layout).and_then(|laid_out| test.export(laid_out.heights)).unwrap();
        assert_same(&test.run().read(heights), &want, few_children);
    }
}

#[test]
fn ancestor_projection_follows_the_rules() {
    table_rules().check(|trial| {
        // Long chains, broken by jumps that make cycles or leave the table.
        let n = trial.capacity();
        let link = |(row, random): (u32, u32)| {
            if random % 150 == 0 { random % (n + n / 4 + 1) } else { row.wrapping_sub(1) }
        };
        let links = (0..).zip(trial.random(n)).map(link).collect();
        let (parents, host) = trial.column_of(links);
        let (tags, host_tags) = trial.column(|random| random % 200);
        let (tag, output) = (trial.resident(5), trial.output(n));
        trial
            .add(AncestorProjection::new(parents, tags).tag(tag).max_depth(290).sentinel(n).output(output))?;
        let project = |node| reference::project(node, &host, |row| host_tags[row] == 5, 290).unwrap_or(n);
        trial.expect_in(output, (0..host.len() as u32).map(project).collect());
        Ok(())
    });
}

#[test]
fn ancestors_are_found_at_exactly_the_depth_allowed() {
    let n = 5000u32;
    for depth in [0, 1, 32, 33, 256, 257, 4097, u32::MAX] {
        let mut test = Harness::new(fastest());
        let parents =
            test.input(&(0..n).map(|row| row.wrapping_sub(1)).collect::<Vec<_>>(), &Shape::offset());
        let visibility =
            test.input(&(0..n).map(|row| 4 * u32::from(row == 0)).collect::<Vec<_>>(), &Shape::offset());
        let found = test.add(AncestorProjection::new(parents, visibility).max_depth(depth)).unwrap();
        let found = test.export(found).unwrap();
        let want: Vec<_> = (0..n).map(|row| if row <= depth { 0 } else { INVALID }).collect();
        assert_same(&test.run().read(found), &want, depth);
    }
}

#[test]
fn traversal_follows_the_rules() {
    Rules::new().most_rows(3001).random_access().check(|trial| {
        let n = trial.capacity();
        let (starts, host_starts) =
            trial.column(|random| if random % 100 == 0 { random % n } else { random });
        // One node is heavy, some neighbours are unknown, and the last range overhangs.
        let ends = trial.random(2 * n);
        let edges: Vec<_> = ends
            .chunks(2)
            .map(|ends| [if ends[0] >> 28 == 0 { 0 } else { ends[0] % n }, ends[1] % n])
            .collect();
        let (mut offsets, mut neighbours) = reference::adjacency(n, edges.iter().copied());
        neighbours.iter_mut().step_by(31).for_each(|node| *node += n);
        offsets[n as usize] += 5;
        let reverse = reference::adjacency(n, edges.iter().map(|&[from, to]| [to, from]));
        let along = Adjacency::new(trial.table(&offsets), trial.table(&neighbours));
        let against = Adjacency::new(trial.table(&reverse.0), trial.table(&reverse.1));
        let (depth, mask) = (trial.random(1)[0] % 7, trial.output(n));
        let traversal = GraphTraversal::new(along, starts).direction(Direction::Both(against));
        let traversal = traversal.max_depth(4).depth(trial.resident(depth)).output(mask);
        let reached = trial.add(traversal)?;
        let want =
            reference::hops(&[(&offsets, &neighbours), (&reverse.0, &reverse.1)], &host_starts, depth.min(4));
        trial.expect_in(mask, want.iter().map(|&hops| u32::from(hops != INVALID)).collect());
        trial.expect(reached.hops, want);
        Ok(())
    });
}

#[test]
fn traversal_follows_thousands_of_hops_and_hubs_through_chunks_and_backwards() {
    // A path with a hub near each end, and then the leaves.
    let (path, n) = (2500, 30_000);
    let hubs = [3, 2400]
        .into_iter()
        .flat_map(|hub| (0..10_000).map(move |k| [hub, path + random_word(hub.into(), k) % (n - path)]));
    let edges: Vec<_> = (1..path).map(|node| [node - 1, node]).chain(hubs).collect();
    let (offsets, neighbours) = reference::adjacency(n, edges.iter().copied());
    let mut test = Harness::new(fastest());
    let chunks = [0..2, 2..2, 2..1000, 1000..n as usize].map(|nodes| {
        let (first, end) = (offsets[nodes.start], offsets[nodes.end]);
        let local: Vec<_> = offsets[nodes.start..=nodes.end].iter().map(|offset| offset - first).collect();
        (
            test.input(&local, &Shape::offset()),
            test.input(&neighbours[first as usize..end as usize], &Shape::offset()),
        )
    });
    let no_edges = Adjacency::new(
        test.input(&vec![0; n as usize + 1], &Shape::offset()),
        test.input(&[], &Shape::offset()),
    );
    let starts = test.input(&[0u32], &Shape::offset());
    let traversal =
        GraphTraversal::new(no_edges, starts).direction(Direction::Incoming(Adjacency::chunks(chunks)));
    let results = [0, 2450, u32::MAX].map(|depth| {
        let hops = test.add(traversal.clone().max_depth(depth)).unwrap().hops;
        (depth, test.export(hops).unwrap())
    });
    let run = test.run();
    for (depth, hops) in results {
        assert_same(&run.read(hops), &reference::hops(&[(&offsets, &neighbours)], &[0], depth), depth);
    }
}

#[test]
fn many_hubs_are_followed_but_not_ranges_that_overlap_them_all() {
    follow_hubs(300, 4200);
    // These fit one workgroup.
    follow_hubs(20, 700);
}

/// Every other node is a hub, whose last edge alone leads to the node after it.
fn follow_hubs(hubs: u32, edges: u32) {
    let apart: Vec<_> = (0..=2 * hubs).map(|node: u32| node.div_ceil(2) * edges).collect();
    let overlapping: Vec<_> = (0..).zip(&apart).map(|(node, &offset)| node % 2 * offset).collect();
    let neighbour = |edge: u32| if edge % edges == edges - 1 { edge / edges * 2 + 1 } else { INVALID };
    let mut test = Harness::new(fastest());
    let neighbours = test.input(&(0..hubs * edges).map(neighbour).collect::<Vec<_>>(), &Shape::offset());
    let starts = test.input(&(0..hubs).map(|hub| 2 * hub).collect::<Vec<_>>(), &Shape::offset());
    let results = [apart, overlapping].map(|offsets| {
        let edges = Adjacency::new(test.input(&offsets, &Shape::offset()), neighbours);
        let hops = test.add(GraphTraversal::new(edges, starts)).unwrap().hops;
        test.export(hops).unwrap()
    });
    let run = test.run();
    assert_eq!(
        results.map(|hops| run.read(hops)),
        [[0, 1], [0, INVALID]].map(|pair| pair.repeat(hubs as usize))
    );
}

#[test]
fn bad_hierarchies_are_refused_by_name() {
    let columns = |graph: &mut Graph| [0, 2, 5].map(|len| graph.upload("column", &vec![0u32; len]).unwrap());
    for (part, each) in [("`children_each`", 0), ("`child_states` has 5", 2)] {
        assert_refused(part, |graph| {
            let [_, two, five] = columns(graph);
            graph.add(HierarchyLayout::new(two, five, each))
        });
    }
    assert_refused("`offsets` is empty", |graph| {
        let [none, two, _] = columns(graph);
        graph.add(GraphTraversal::new(Adjacency::new(none, two), two))
    });
    assert_refused("`reverse offsets`", |graph| {
        let [_, two, five] = columns(graph);
        graph.add(
            GraphTraversal::new(Adjacency::new(two, two), two)
                .direction(Direction::Both(Adjacency::new(five, two))),
        )
    });
}
