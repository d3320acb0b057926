//! Grids, selection, hierarchies and draws, on the CPU.
#![allow(dead_code, reason = "the tests, the benchmarks and the examples each use some")]

use std::collections::VecDeque;

use gpu_primitives_scene::{
    DetailNode, DetailView, Frustum, INVALID, Pick, ResourceGroup, RowHeights, SceneRecord,
};

/// The exclusive scan of `counts`, and then their total.
pub fn offsets(counts: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let mut total = 0;
    let ends = counts.into_iter().map(|count| {
        total += count;
        total
    });
    [0].into_iter().chain(ends).collect()
}

/// The numbers of the rows that pass.
pub fn rows_where(len: usize, passes: impl Fn(usize) -> bool) -> Vec<u32> {
    (0..len as u32).filter(|&row| passes(row as usize)).collect()
}

/// Each bucket's values, from (bucket, value).
pub fn buckets(len: u32, pairs: impl IntoIterator<Item = (Option<u32>, u32)>) -> Vec<Vec<u32>> {
    let mut all = vec![Vec::new(); len as usize];
    pairs
        .into_iter()
        .for_each(|(bucket, value)| bucket.into_iter().for_each(|at| all[at as usize].push(value)));
    all
}

/// The cell of a point, in a grid of unit cells from the origin.
pub fn cell_of<const D: usize>(point: [f32; D], size: [u32; D]) -> Option<u32> {
    (0..D).rev().try_fold(0, |cell, k| {
        (0.0..=size[k] as f32)
            .contains(&point[k])
            .then(|| cell * size[k] + (point[k] as u32).min(size[k] - 1))
    })
}

/// Whether a cell of such a grid is within `radius` of a box.
pub fn touches<const D: usize>(
    mut cell: u32,
    size: [u32; D],
    [low, high]: [[f32; D]; 2],
    radius: f32,
) -> bool {
    let square = |k: usize| {
        let edge = (cell % size[k]) as f32;
        cell /= size[k];
        (edge - high[k]).max(low[k] - edge - 1.0).max(0.0).powi(2)
    };
    radius >= 0.0 && in_box(low, [low, high]) && (0..D).map(square).sum::<f32>() <= radius * radius
}

/// Whether a point is in a closed, finite box.
pub fn in_box<const D: usize>(point: [f32; D], [low, high]: [[f32; D]; 2]) -> bool {
    (0..D).all(|k| low[k].is_finite() && high[k].is_finite() && (low[k]..=high[k]).contains(&point[k]))
}

/// Whether a point is in a closed, finite ball.
pub fn in_ball<const D: usize>(point: [f32; D], centre: [f32; D], radius: f32) -> bool {
    let square: f64 = (0..D).map(|k| (f64::from(point[k]) - f64::from(centre[k])).powi(2)).sum();
    (0.0..=f32::MAX).contains(&radius) && square <= f64::from(radius).powi(2)
}

/// How far inside the frustum a shape reaches: negative if it is culled. `reach` gives its extent along a normal.
pub fn margin(frustum: &Frustum, centre: [f32; 3], reach: impl Fn([f32; 3]) -> f32) -> f32 {
    let planes = frustum.planes.iter().filter(|plane| plane.iter().all(|value| value.is_finite()));
    let depth =
        |&[a, b, c, d]: &[f32; 4]| a * centre[0] + b * centre[1] + c * centre[2] + d + reach([a, b, c]);
    planes.map(depth).fold(f32::INFINITY, f32::min)
}

fn is_sphere(sphere: [f32; 4]) -> bool {
    sphere.iter().all(|value| value.is_finite()) && sphere[3] >= 0.0
}

/// Whether a sphere survives.
pub fn sphere_in_frustum(sphere @ [x, y, z, radius]: [f32; 4], frustum: &Frustum) -> bool {
    !is_sphere(sphere) || margin(frustum, [x, y, z], |_| radius) >= 0.0
}

/// Whether each plane has a corner of the placed box in front of it.
pub fn box_in_frustum(record: &SceneRecord, frustum: &Frustum) -> bool {
    let corner = |bits: usize| {
        let local = [0, 1, 2].map(|k| if bits >> k & 1 == 0 { record.box_min[k] } else { record.box_max[k] });
        [0, 1, 2].map(|row| {
            (0..3).map(|k| record.transform[k][row] * local[k]).sum::<f32>() + record.transform[3][row]
        })
    };
    let corners: [_; 8] = std::array::from_fn(corner);
    let reach = |[a, b, c]: [f32; 3]| {
        corners.map(|[x, y, z]| a * x + b * y + c * z).into_iter().fold(f32::MIN, f32::max)
    };
    margin(frustum, [0.0; 3], reach) >= 0.0
}

/// The selected rows of each `[first, length]`. `flags` are those of the rows from `base` on.
pub fn compact_ranges(
    flags: &[u32],
    base: u32,
    ranges: &[[u32; 2]],
    is_active: impl Fn(u32) -> bool,
) -> Vec<Vec<u32>> {
    let of_range = |(id, &[first, length]): (u32, &[u32; 2])| {
        let own =
            first.checked_sub(base).and_then(|start| flags.get(start as usize..)?.get(..length as usize));
        let own = own.filter(|_| is_active(id)).unwrap_or_default();
        rows_where(own.len(), |row| own[row] != 0).into_iter().map(|row| first + row).collect()
    };
    (0..).zip(ranges).map(of_range).collect()
}

/// Each chunk's jobs, from each source's routes.
pub fn route<const K: usize>(sources: &[u32], routes: &[[u32; K]], ends: &[u32]) -> Vec<Vec<u32>> {
    let chunk = |value| (0..).zip(ends).find(|&(_, &end)| value < end).map(|(chunk, _)| chunk);
    let known = sources.iter().filter_map(|&source| Some((source, routes.get(source as usize)?)));
    let jobs =
        known.flat_map(|(source, values)| values.iter().map(|&value| chunk(value)).zip(source * K as u32..));
    buckets(ends.len() as u32, jobs)
}

/// The clusters of a level-of-detail cut.
pub fn select_detail(nodes: &[DetailNode], levels: &[u32], view: &DetailView) -> Vec<u32> {
    let (mut is_active, mut is_blocked) = (vec![false; nodes.len()], vec![false; nodes.len()]);
    let mut cut = Vec::new();
    for (level, ends) in levels.windows(2).enumerate() {
        for row in ends[0] as usize..ends[1] as usize {
            let node = nodes[row];
            if (level > 0 && !is_active[row])
                || is_blocked[row]
                || !sphere_in_frustum(node.sphere, &view.frustum)
            {
                continue;
            }
            let gap = (0..3).map(|k| (view.camera[k] - node.sphere[k]).powi(2)).sum::<f32>().sqrt()
                - node.sphere[3];
            let are_sizes = [node.error, view.pixel_scale, view.pixel_threshold]
                .iter()
                .all(|v| (0.0..=f32::MAX).contains(v));
            let is_fine = is_sphere(node.sphere)
                && are_sizes
                && gap.is_finite()
                && gap > 1e-6
                && node.error * view.pixel_scale / gap <= view.pixel_threshold;
            let children = node.first_child as usize..node.first_child as usize + node.child_count as usize;
            let next_end = levels.get(level + 2).copied().unwrap_or(0) as usize;
            let has_children =
                !children.is_empty() && node.first_child >= ends[1] && children.end <= next_end;
            if has_children {
                (if is_fine { &mut is_blocked } else { &mut is_active })[children].fill(true);
            }
            cut.extend((is_fine || !has_children).then_some(node.cluster));
        }
    }
    cut
}

/// Each child's height.
pub fn heights(parents: &[u32], children: &[u32], offsets: &[u32], choices: RowHeights) -> Vec<u32> {
    let mut heights = vec![0; children.len()];
    for (&parent, ends) in parents.iter().zip(offsets.windows(2)) {
        for child in ends[0] as usize..children.len().min(ends[1] as usize) {
            heights[child] = match (parent, children[child]) {
                (0, _) => u32::from(child == ends[0] as usize) * choices.collapsed_parent,
                (_, 0) => choices.collapsed_child,
                _ => choices.expanded_child,
            };
        }
    }
    heights
}

/// Each node's hops from the nearest start, along the edges of all the (offsets, neighbours).
pub fn hops(ways: &[(&[u32], &[u32])], starts: &[u32], depth: u32) -> Vec<u32> {
    let mut hops = vec![INVALID; ways[0].0.len() - 1];
    let mut queue: VecDeque<_> = starts.iter().map(|&node| (node as usize, 0)).collect();
    while let Some((node, hop)) = queue.pop_front() {
        if hop <= depth && hops.get(node) == Some(&INVALID) {
            hops[node] = hop;
            for (offsets, neighbours) in ways {
                let edges =
                    neighbours.get(offsets[node] as usize..neighbours.len().min(offsets[node + 1] as usize));
                queue.extend(edges.unwrap_or_default().iter().map(|&next| (next as usize, hop + 1)));
            }
        }
    }
    hops
}

/// The offsets and the neighbours of `[from, to]` edges.
pub fn adjacency(nodes: u32, edges: impl IntoIterator<Item = [u32; 2]>) -> (Vec<u32>, Vec<u32>) {
    let lists = buckets(nodes, edges.into_iter().map(|[from, to]| (Some(from), to)));
    (offsets(lists.iter().map(|list| list.len() as u32)), lists.concat())
}

/// The nearest visible node on the way up.
pub fn project(
    node: u32,
    parents: &[u32],
    is_visible: impl Fn(usize) -> bool,
    max_depth: u32,
) -> Option<u32> {
    let way = std::iter::successors(Some(node), |&node| {
        Some(parents[node as usize]).filter(|&up| (up as usize) < parents.len())
    });
    way.take(max_depth as usize + 1).find(|&node| is_visible(node as usize))
}

/// The record that wins each slot, and the number of requests.
pub fn draws(
    records: &[SceneRecord],
    is_visible: impl Fn(usize) -> bool,
    slots: u32,
) -> (Vec<Option<u32>>, u32) {
    let asks =
        |row: usize| records[row].flags & 1 == 1 && records[row].command_slot != INVALID && is_visible(row);
    let (asking, mut winners) = (rows_where(records.len(), asks), vec![None; slots as usize]);
    for &row in &asking {
        if let Some(winner) = winners.get_mut(records[row as usize].command_slot as usize) {
            winner.get_or_insert(row);
        }
    }
    (winners, asking.len() as u32)
}

/// Each group's count and overflow, and the global overflow, from the record that each command draws.
pub fn check_groups(
    records: &[SceneRecord],
    drawn: &[Option<u32>],
    groups: &[ResourceGroup],
) -> (Vec<u32>, Vec<u32>, u32) {
    let (mut counts, mut overflows, mut overflow) = (vec![0; groups.len()], vec![0; groups.len()], 0);
    for (slot, row) in (0..).zip(drawn).filter_map(|(slot, row)| Some((slot, (*row)?))) {
        let found = records
            .get(row as usize)
            .and_then(|own| Some((own, groups.iter().position(|group| group.id == own.group)?)));
        let Some((record, at)) = found else {
            overflow = 1;
            continue;
        };
        let ResourceGroup { first_command, command_count, geometry, .. } = groups[at];
        if (first_command..first_command + command_count).contains(&slot)
            && geometry.is_none_or(|own| own == record.geometry)
        {
            counts[at] += 1;
        } else {
            (overflows[at], overflow) = (1, 1);
        }
    }
    (counts, overflows, overflow)
}

/// The pixels of a rectangle that are not background, row by row.
pub fn pick_region(pixels: &[Pick], width: u32, [x, y, w, h]: [u32; 4]) -> Vec<Pick> {
    let rows = pixels.chunks(width as usize).skip(y as usize).take(h as usize);
    rows.flat_map(|row| row.iter().skip(x as usize).take(w as usize))
        .copied()
        .filter(|pick| pick.object != -1)
        .collect()
}

/// The first occurrence of each pick.
pub fn distinct(mut picks: Vec<Pick>) -> Vec<Pick> {
    let mut seen = std::collections::HashSet::new();
    picks.retain(|&pick| seen.insert(pick));
    picks
}
