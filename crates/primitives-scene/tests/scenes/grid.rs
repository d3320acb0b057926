use gpu_primitives_scene::*;
use gpu_testkit::{Harness, Shape, assert_same, fastest, random_f32, random_u32};

use crate::{assert_refused, expect_list, reference, streaming_rules, table_rules};

const SIZE: [u32; 3] = [5, 4, 6];

/// Odd sixteenths from −1 to 7, so that no point is on an edge and no ball of whole eighths is tangent to a cell.
fn point<const D: usize>(random: u32) -> [f32; D] {
    let mut point = std::array::from_fn(|k| (random >> (6 * k) & 63) as f32 / 8.0 - 0.9375);
    if random >> 26 == 0 {
        point[1] = f32::NAN;
    }
    point
}

fn unit_grid<const D: usize>(size: [u32; D]) -> SpatialGrid<D> {
    SpatialGrid::new(size, [0.0; D], size.map(|side| side as f32))
}

fn cells_of<const D: usize>(points: &[[f32; D]], size: [u32; D], first_id: u32) -> Vec<Vec<u32>> {
    reference::buckets(
        size.iter().product(),
        points.iter().map(|&point| reference::cell_of(point, size)).zip(first_id..),
    )
}

fn lengths(lists: &[Vec<u32>]) -> impl Iterator<Item = u32> {
    lists.iter().map(|list| list.len() as u32)
}

#[test]
fn binning_and_aggregation_follow_the_rules() {
    streaming_rules().check(|trial| {
        let (points, host) = trial.column(point::<3>);
        let (mask, host_mask) = trial.column(|random| random & 5);
        let (weights, host_weights) =
            trial.column(|random| if random % 9 == 0 { f32::NAN } else { random as f32 });
        let grid = SpatialGrid::with_bounds(SIZE, trial.resident([[0.0; 3], SIZE.map(|side| side as f32)]));
        let output = trial.output(121);
        trial.add(GridBinning::new(points, grid).mask(mask).output(output))?;
        let most = trial.add(GridAggregation::new(points, grid, Statistic::max(weights)).mask(mask))?;
        let mut cells = cells_of(&host, SIZE, 0);
        cells.iter_mut().for_each(|rows| rows.retain(|&row| host_mask[row as usize] != 0));
        trial.expect_in(output, lengths(&cells).collect());
        let heaviest = |rows: &Vec<u32>| {
            rows.iter().map(|&row| host_weights[row as usize]).fold(f32::NAN, f32::max).into()
        };
        trial.expect_close(most, cells.iter().map(heaviest).collect(), |_| 0.0);
        Ok(())
    });
}

#[test]
fn grid_index_follows_the_rules() {
    table_rules().check(|trial| {
        let (points, host) = trial.column(point::<2>);
        let (list, offsets) = (trial.output(trial.list_capacity(trial.capacity() + 3)), trial.output(22));
        let index = trial
            .add(GridIndex::new(points, unit_grid([5, 4])).ids(70).output(list).output_offsets(offsets))?;
        let cells = cells_of(&host, [5, 4], 70);
        trial.expect_in(offsets, reference::offsets(lengths(&cells)));
        expect_list(trial, index.ids, cells.concat());
        Ok(())
    });
}

#[test]
fn grid_queries_follow_the_rules() {
    table_rules().most_rows(400).check(|trial| {
        let points: Vec<_> = trial.random(200).into_iter().map(point).collect();
        let cells = cells_of(&points, SIZE, 0);
        let mut ids = cells.concat();
        ids.resize(200, 0);
        let (offsets, ids) = (trial.table(&reference::offsets(lengths(&cells))), trial.table(&ids));
        let index = GridCells::new(trial, unit_grid(SIZE), offsets, ids)?;
        let (centres, host_centres) = trial.column(point::<3>);
        let (radii, host_radii) = trial.column(|random| (random % 16) as f32 / 8.0 - 0.125);
        let (list, mask) = (trial.output(trial.list_capacity(20 * trial.capacity())), trial.output(150));
        // Few queries take another way.
        let few = trial.capacity().min(100);
        let of_few = GridIndexQuery::balls(index, trial.slice(centres, ..few)?, trial.slice(radii, ..few)?);
        let of_few = trial.add(of_few.capacity(200 * few))?;
        let found = trial.add(GridIndexQuery::balls(index, centres, radii).output(list).mask(mask))?;

        let of_ball = |(&centre, &radius)| {
            let touched =
                (0..).zip(&cells).filter(|&(cell, _)| reference::touches(cell, SIZE, [centre; 2], radius));
            touched.flat_map(|(_, ids)| ids).copied().collect::<Vec<_>>()
        };
        let mut due: Vec<_> = host_centres.iter().zip(&host_radii).map(of_ball).collect();
        due.resize(trial.capacity() as usize, Vec::new());
        let all = due.concat();
        trial.expect(found.offsets, reference::offsets(lengths(&due)));
        trial.expect(of_few.offsets, reference::offsets(lengths(&due[..few as usize])));
        trial.expect(of_few.ids.rows, due[..few as usize].concat());
        trial.expect_in(mask, (0..150).map(|id| u32::from(all.contains(&id))).collect());
        expect_list(trial, found.ids, all);
        Ok(())
    });
}

#[test]
fn boxes_touch_closed_cells_and_points_choose_one_and_gaps_in_the_result_are_reported() {
    let centres: Vec<_> = (0..9).map(|cell| [(cell % 3) as f32 + 0.5, (cell / 3) as f32 + 0.5]).collect();
    let mut test = Harness::new(fastest());
    let points = test.input(&centres, &Shape::offset());
    let index = test.add(GridIndex::new(points, unit_grid([3, 3]))).unwrap();
    let cut = test.add(GridIndex::new(points, unit_grid([3, 3])).capacity(8)).unwrap();
    let low = test.input(&[[1.0, 1.5], [3.0, 3.0], [2.0, 0.0], [-9.0, 0.5], [3.5, 0.0]], &Shape::offset());
    let high =
        test.input(&[[1.0, 2.0], [9.0, 9.0], [1.0, 9.0], [f32::INFINITY, 0.5], [4.0, 9.0]], &Shape::offset());
    let queries = [
        (GridIndexQuery::boxes(index, low, high), vec![3, 4, 6, 7, 8], 0),
        (GridIndexQuery::points(index, low), vec![4, 8, 2], 0),
        (GridIndexQuery::points(cut, low), vec![4, 2], 1),
        (GridIndexQuery::boxes(index, low, high).max_strips(2), vec![3, 4, 6, 7], 1),
    ];
    let results = queries.map(|(query, ids, overflow)| {
        let list = test.add(query).unwrap().ids;
        (test.export(list.rows).unwrap(), test.export_value(list.overflow), (ids, overflow))
    });
    let run = test.run();
    for (ids, overflow, want) in results {
        assert_eq!((run.read(ids), run.value(overflow)), want);
    }
}

#[test]
fn the_index_and_the_neighbour_loop_never_lose_a_point_that_the_filter_accepts() {
    const NEIGHBOURS: &str = r#"
        {% from "lib/grid.wgsl" import spatial_grid, each_neighbour %}
        {{ spatial_grid(3) }} {{ param("grid", "SpatialGrid") }}
        {{ table("offsets", "u32") }} {{ table("ids", "u32") }} {{ table("mask", "u32") }}
        fn map(centre: vec3f, radius: f32) -> u32 {
            var count = 0u;
            {% call(id) each_neighbour("grid()", "offsets", "ids", "centre", "radius") %}
                count += load_mask({{ id }});
            {% endcall %}
            return count;
        }"#;
    for (scale, shift) in [(1.0, 0.0), (0.1, 1000.0), (1e-30, 0.0), (3e38, 0.0)] {
        // Many points lie on edges and on the sphere.
        let place = |random: u32| {
            [0, 8, 16].map(|bits| ((random >> bits) % 21) as f32 / 10.0 - 1.0).map(|v| v * scale + shift)
        };
        let host: Vec<_> = random_u32(1, 3000).into_iter().map(place).collect();
        let mut test = Harness::new(fastest());
        let points = test.input(&host, &Shape::offset());
        let grid = SpatialGrid::new([10, 20, 5], [shift - scale; 3], [shift + scale; 3]);
        let index = test.add(GridIndex::new(points, grid)).unwrap();
        let (centre, radius) = (test.resident([0.2 * scale + shift; 3]), test.resident(0.7 * scale));
        let near = test.add(GridIndexQuery::balls(index, centre.row(), radius.row())).unwrap().ids;
        let filter = PointSpatialFilter::in_ball(points, centre, radius);
        let [all, some] =
            [filter.clone(), filter.candidates(near)].map(|filter| test.add(filter).unwrap().mask);
        let [all, some, near] = [all, some, near.rows].map(|rows| test.export(rows).unwrap());
        let map = test.map::<u32>(NEIGHBOURS).bind("centre", centre).bind("radius", radius).bind("mask", all);
        let map = map.bind("grid", index.grid).bind("offsets", index.offsets).bind("ids", index.ids.rows);
        let visited = map.over(1).store().unwrap();
        let visited = test.export(visited).unwrap();
        let run = test.run();
        assert_same(&run.read(some), &run.read(all), scale);
        let inside = run.read(all).iter().sum::<u32>();
        assert_eq!(run.read(visited), [inside]);
        assert!(inside > 300 && run.read(near).len() < 1500, "{inside} at {scale}");
    }
}

#[test]
fn the_point_filter_follows_the_rules() {
    table_rules().check(|trial| {
        let (points, host) = trial.column(point::<2>);
        let corners = [[0.0625, 1.0625], [4.0625, 5.0625]];
        let filter =
            PointSpatialFilter::in_box(points, trial.resident(corners[0]), trial.resident(corners[1]));
        let rows: Vec<_> = trial.random(99).iter().map(|random| random % (trial.capacity() + 9)).collect();
        let (listed, count) = (trial.table(&rows), trial.random(1)[0] % 200);
        let (required, output) = (trial.resident(count), trial.output(trial.capacity()));
        let candidates = List::new(trial, listed, required, None)?;
        let all = trial.add(filter.clone())?;
        let some = trial.add(filter.candidates(candidates).output(output))?;
        let want: Vec<_> = host.iter().map(|&point| u32::from(reference::in_box(point, corners))).collect();
        let tested = &rows[..count.min(99) as usize];
        trial.expect_in(
            output,
            (0..).zip(&want).map(|(row, flag)| flag & u32::from(tested.contains(&row))).collect(),
        );
        trial.expect(all.mask, want);
        trial.expect_value(some.overflow, u32::from(count > 99));
        Ok(())
    });
}

#[test]
fn balls_are_exact_where_squares_overflow_or_vanish() {
    let scales = [1.0, 2f32.powi(125), 2f32.powi(-100), 0.0, -1.0, f32::INFINITY];
    let mut host: Vec<_> =
        scales.iter().flat_map(|&scale| [[3.0 * scale, 4.0 * scale], [4.0 * scale; 2]]).collect();
    host.extend(random_f32(1, 50).into_iter().map(|v| [f32::MAX * v, 0.0]).chain([[f32::NAN, 0.0]]));
    for radius in scales.map(|scale| 5.0 * scale) {
        let mut test = Harness::new(fastest());
        let points = test.input(&host, &Shape::offset());
        let filter = PointSpatialFilter::in_ball(points, test.literal([0.0; 2]), test.literal(radius));
        let mask = test.add(filter).unwrap().mask;
        let mask = test.export(mask).unwrap();
        let want: Vec<_> =
            host.iter().map(|&point| u32::from(reference::in_ball(point, [0.0; 2], radius))).collect();
        assert_same(&test.run().read(mask), &want, radius);
    }
}

#[test]
fn bad_grids_are_refused_by_name() {
    fn index<const D: usize>(graph: &mut Graph, grid: SpatialGrid<D>, first_id: u32) -> Result<GridCells<D>> {
        let points = graph.upload("points", &[[0.0; D]; 2])?;
        graph.add(GridIndex::new(points, grid).ids(first_id))
    }
    assert_refused("every axis needs a cell", |graph| index(graph, unit_grid([3, 0]), 0));
    assert_refused("`size` needs", |graph| index(graph, unit_grid([u32::MAX; 3]), 0));
    assert_refused("limit", |graph| index(graph, unit_grid([1000; 3]), 0));
    assert_refused("4 dimensions", |graph| index(graph, unit_grid([1; 4]), 0));
    assert_refused("`bounds`", |graph| index(graph, SpatialGrid::new([1, 1], [0.0, 1.0], [1.0, 0.0]), 0));
    assert_refused("`ids` needs", |graph| index(graph, unit_grid([1, 1]), u32::MAX));
}
