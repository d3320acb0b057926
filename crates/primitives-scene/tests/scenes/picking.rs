use gpu_primitives_scene::*;
use gpu_testkit::{Harness, Shape, assert_same, fastest};

use crate::{assert_refused, reference, table_rules};

const SIZE: [u32; 2] = [45, 30];

/// Covers the target, and leaves holes.
const PATTERN: &str = "
    struct Out { @location(0) color: vec4f, @location(1) pick: vec2i }
    @vertex fn place(@builtin(vertex_index) k: u32) -> @builtin(position) vec4f {
        return vec4f(f32(k & 1u) * 4.0 - 1.0, f32(k >> 1u) * 4.0 - 1.0, 0.5, 1.0);
    }
    @fragment fn shade(@builtin(position) at: vec4f) -> Out {
        let pixel = vec2i(at.xy);
        if (pixel.x + 2 * pixel.y) % 7 == 0 { discard; }
        return Out(vec4f(1.0), vec2i(pixel.x / 3 % 5, pixel.y / 4 - 1));
    }";

fn pattern() -> Vec<Pick> {
    let pixel = |x, y| {
        if (x + 2 * y) % 7 == 0 { Pick::BACKGROUND } else { Pick { object: x / 3 % 5, batch: y / 4 - 1 } }
    };
    (0..SIZE[1] as i32).flat_map(|y| (0..SIZE[0] as i32).map(move |x| pixel(x, y))).collect()
}

fn drawn(graph: &mut Builder) -> Result<PickingTarget> {
    let target = graph.add(IndexPickingTarget::new(SIZE[0], SIZE[1]))?;
    target.attach(graph.render(PATTERN), wgpu::Color::BLACK).draw(3, 1).map(|_| target)
}

#[test]
fn a_region_pick_follows_the_rules() {
    table_rules().check(|trial| {
        let (target, random) = (drawn(trial)?, trial.random(4));
        let rectangle = [
            random[0] % 50,
            random[1] % 20,
            if random[2] % 3 == 0 { u32::MAX } else { random[2] % 30 },
            random[3] % 30,
        ];
        let (area, room) = (trial.table(&[rectangle]).first(), trial.list_capacity(1350));
        let result = trial.output(2 * room + 3);
        trial.add(RegionPick::packed(target, area, result))?;
        let due = reference::pick_region(&pattern(), SIZE[0], rectangle);
        let pairs = bytemuck::cast_slice(&due[..due.len().min(room as usize)]);
        let want = [&[due.len() as u32, u32::from(due.len() > room as usize)], pairs].concat();
        let (got, spare) = (trial.watch(result), 2 * room as usize + 2);
        trial.verify(move |seen| {
            assert_same(&seen.rows(got)[..want.len()], &want, rectangle);
            assert_eq!(seen.rows(got)[spare], gpu_testkit::POISON);
        });
        Ok(())
    });
}

#[test]
fn distinct_pairs_come_in_order_of_first_occurrence() {
    let mut test = Harness::with_parameters(fastest());
    let (target, area) = (drawn(&mut test).unwrap(), test.uniform("area", |area: &[u32; 4]| *area));
    let list = test.add(RegionPick::new(target, area, 100).distinct()).unwrap();
    let picks = test.export(list.rows).unwrap();
    let mut run = test.compile();
    for area in [[0, 0, 99, 99], [4, 3, 17, 6], [4, 3, 0, 6], [45, 0, 5, 5]] {
        let want = reference::distinct(reference::pick_region(&pattern(), SIZE[0], area));
        assert_same(&run.again(&area).read(picks), &want, area);
    }
}

#[test]
fn a_pixel_pick_reaches_mappable_staging_and_refuses_a_position_outside() {
    let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
    let descriptor = wgpu::BufferDescriptor { label: None, size: 256, usage, mapped_at_creation: false };
    let buffer = fastest().device().create_buffer(&descriptor);
    let mut test = Harness::with_parameters(fastest());
    let (target, staging) = (drawn(&mut test).unwrap(), test.import("staging", &buffer).unwrap());
    let (x, y) = (test.uniform("x", |at: &[u32; 2]| at[0]), test.uniform("y", |at| at[1]));
    test.add(PixelPick::new(target, x, y).staging(staging)).unwrap();
    let beyond = test.input(&[45u32], &Shape::offset()).first();
    let outside = test.add(PixelPick::new(target, beyond, y)).unwrap();
    let outside = test.export_value(outside);
    let mut run = test.compile();
    for [x, y] in [[0, 0], [44, 29], [10, 1]] {
        assert_eq!(run.again(&[x, y]).value(outside), Pick::BACKGROUND);
        buffer.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        fastest().device().poll(wgpu::PollType::wait_indefinitely()).unwrap();
        let pick: Pick = bytemuck::pod_read_unaligned(&buffer.get_mapped_range(..8).unwrap());
        buffer.unmap();
        assert_eq!(pick, pattern()[(y * SIZE[0] + x) as usize]);
    }
    let error = run.plan.submit(&[3, 30]).unwrap_err().to_string();
    assert!(error.contains("`y`") && error.contains("29"), "{error}");
    let decoded = [Pick::BACKGROUND, Pick { object: 3, batch: -1 }].map(|pick| (pick.object(), pick.batch()));
    assert_eq!(decoded, [(None, None), (Some(3), None)]);
}

#[test]
fn bad_targets_and_results_are_refused_by_name() {
    assert_refused("side of 0", |graph| graph.add(IndexPickingTarget::new(0, 5)));
    assert_refused("`result` needs", |graph| {
        let pick = RegionPick::packed(drawn(graph)?, graph.literal([0; 4]), graph.transient("result", 1)?);
        graph.add(pick)
    });
}
