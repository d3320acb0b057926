//! The `scene`, `particles` and `trace_viewer` examples, against the CPU.

use glam::{Vec2, Vec3, Vec3Swizzles};
use gpu_primitives_scene::{Frustum, INVALID, Scan, SceneRecord, wgpu};
use gpu_testkit::{Harness, Shape, assert_same, fastest};

#[path = "../../../crates/primitives-scene/tests/scenes/reference.rs"]
mod reference;
#[path = "../../examples/particles/simulation.rs"]
mod simulation;
#[path = "../../examples/trace_viewer/trace.rs"]
mod trace;
#[path = "../../examples/trace_viewer/viewer.rs"]
mod viewer;
#[path = "../../examples/scene/world.rs"]
mod world;

fn texels<P>(plan: &gpu_primitives_scene::Plan<P>, texture: gpu_primitives_scene::Texture) -> Vec<[u8; 4]> {
    bytemuck::pod_collect_to_vec(&fastest().read_texture(&plan.texture(texture).unwrap()).unwrap())
}

#[test]
fn the_scene_draws_and_picks_what_the_cpu_finds_as_objects_come_and_go() {
    let (mut world, mut test) =
        (world::World::new(fastest(), 1500).unwrap(), Harness::with_parameters(fastest()));
    let declared = world::declare(&mut test, &world.scene);
    if !fastest().capabilities().features.contains(wgpu::Features::INDIRECT_FIRST_INSTANCE) {
        return assert!(declared.is_err());
    }
    let (frame, mut run) = (declared.unwrap(), test.compile());
    let ball = |record: &SceneRecord| {
        let [low, high] = [record.box_min, record.box_max].map(|corner| Vec3::from_slice(&corner));
        (low.midpoint(high), (high.x - low.x) / 2.0)
    };
    for number in 0..3 {
        assert!(world.churn().unwrap().inserted > 0);
        let (records, mut view) = (world.scene.records(), world::View::of_frame(number));
        let frustum = Frustum::from_view_projection(view.view_projection.to_cols_array_2d());
        let winners =
            reference::draws(records, |row| reference::box_in_frustum(&records[row], &frustum), 1500).0;
        let drawn: Vec<_> = winners.iter().flatten().map(|&row| records[row as usize]).collect();
        let on_screen = |record: &SceneRecord| {
            (view.view_projection.project_point3(ball(record).0).xy() * Vec2::new(0.5, -0.5) + 0.5)
                * Vec2::new(960.0, 540.0)
        };
        let is_central = |record: &&SceneRecord| {
            (on_screen(record) - Vec2::new(480.0, 270.0)).abs().cmplt(Vec2::new(400.0, 240.0)).all()
        };
        let distance = |record: &SceneRecord| ball(record).0.distance(view.eye) - ball(record).1;
        let nearest =
            drawn.iter().filter(is_central).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap();
        view.cursor = on_screen(nearest).as_uvec2().into();
        view.rectangle = [view.cursor[0] - 40, view.cursor[1] - 20, 80, 40];

        for (draw, winner) in run.again(&view).read(frame.commands).into_iter().zip(&winners) {
            assert_eq!((draw.instance_count == 1).then_some(draw.first_instance), *winner);
            if let Some((centre, radius)) = winner.map(|row| ball(&records[row as usize])) {
                let level = [100.0, 30.0]
                    .iter()
                    .filter(|&&limit| centre.distance(view.eye) < limit * 2.0 * radius)
                    .count();
                assert_eq!((draw.first_vertex >> 16, draw.vertex_count), (level as u32, 108 << (2 * level)));
            }
        }
        assert!(drawn.len() > 300 && drawn.len() < 1200);
        assert_eq!(run.read(frame.under_cursor)[0].object(), Some(nearest.id));
        let picked: Vec<_> = run.read(frame.in_rectangle).iter().filter_map(|pick| pick.object()).collect();
        let is_near = |id: &u32| {
            drawn
                .iter()
                .any(|record| record.id == *id && on_screen(record).distance(on_screen(nearest)) < 90.0)
        };
        assert!(picked.contains(&nearest.id) && picked.iter().all(is_near), "{picked:?}");
        let [red, _, blue, _] =
            texels(&run.plan, frame.picture)[(view.cursor[1] * world::SIZE[0] + view.cursor[0]) as usize];
        assert!(red > blue, "the nearest ball has the finest level's colour");
    }
}

#[test]
fn particles_are_born_move_and_die_as_on_the_cpu() {
    let settings =
        simulation::Settings { capacity: 250, rate: 50, lifetime: 8, substeps: 2, radius: 0.02, push: 40.0 };
    let mut test = Harness::with_parameters(fastest());
    let particles = simulation::declare(&mut test, settings).unwrap();
    let picture = simulation::draw(&mut test, particles, settings.radius).unwrap();
    let (mut run, mut want, step) =
        (test.compile(), Vec::<(Vec2, Vec2, u32, u32)>::new(), settings.time_step());
    for frame in 0..10 {
        want.retain(|own| frame <= own.3);
        want.extend((frame * 50..frame * 50 + 50).map(|id: u32| {
            let spread = Vec2::from(
                [0xC13F_A9A9, 0x91E1_0DA5].map(|factor| (id.wrapping_mul(factor) >> 16) as f32 / 65536.0),
            );
            let side = (id % 2) as f32;
            (
                Vec2::new(0.05 + 0.8 * side, 0.6) + 0.1 * spread,
                Vec2::new(0.7 - 1.4 * side, 0.5),
                id,
                frame + 4 + id % 5,
            )
        }));
        want.truncate(250);
        for _ in 0..settings.substeps {
            let others = want.clone();
            for (position, velocity, ..) in &mut want {
                let aways = others.iter().map(|other| (*position - other.0) / settings.radius);
                let push: Vec2 =
                    aways.map(|away| settings.push * away * (1.0 - away.length()).max(0.0)).sum();
                *velocity += step * (Vec2::new(0.0, -2.0) - 0.5 * *velocity + push);
                *position += step * *velocity;
            }
        }
        let got = run.again(&frame).read(particles);
        assert_eq!(got.len(), want.len());
        for (got, want) in got.iter().zip(&want) {
            assert!(
                got.id == want.2 && want.0.distance(got.position.into()) < 1e-4,
                "{got:?} is not {want:?} in frame {frame}"
            );
        }
    }
    let pixel = (Vec2::new(want[0].0.x, 1.0 - want[0].0.y) * 720.0).as_uvec2();
    let texels = texels(&run.plan, picture);
    assert!(texels[(pixel.y * 720 + pixel.x) as usize] != texels[0]);
}

#[test]
fn the_trace_viewer_keeps_span_ids_through_layout_highlighting_and_picking() {
    let trace = trace::Trace::new(&trace::generate(6000)).unwrap();
    let (spans, processes) = (&trace.spans, [1, 0, 1, 1, 1, 1]);
    let threads: Vec<_> = (0..24).map(|thread| u32::from(thread % 3 != 1)).collect();
    let mut test = Harness::with_parameters(fastest());
    let states = [&processes[..], &threads].map(|flags| test.input(flags, &Shape::offset()));
    let frame = viewer::declare(&mut test, &trace, states[0], states[1]).unwrap();
    let mut run = test.compile();

    let choices = gpu_primitives_scene::RowHeights { expanded_child: 4, ..Default::default() };
    let heights = reference::heights(&processes, &threads, &trace.thread_offsets, choices);
    let (tops, parents): (_, Vec<_>) =
        (reference::offsets(heights.clone()), spans.iter().map(|span| span.parent).collect());
    let ways = [0, 1].map(|end| {
        reference::adjacency(6000, trace.dependencies.iter().map(|edge| [edge[end], edge[1 - end]]))
    });
    let ids = |rows: Vec<u32>| rows.iter().map(|&row| spans[row as usize].id).collect::<Vec<_>>();
    for (window, hops) in [([900.0, 3100.0], 6), ([0.0, 7000.0], 1)] {
        let is_visible = |row: usize| {
            spans[row].start <= window[1]
                && spans[row].end >= window[0]
                && spans[row].depth < heights[spans[row].thread as usize]
        };
        let selected = trace
            .dependencies
            .iter()
            .map(|edge| edge[0])
            .filter(|&row| is_visible(row as usize))
            .nth(20)
            .unwrap();
        let reached =
            reference::hops(&ways.each_ref().map(|way| (&way.0[..], &way.1[..])), &[selected], hops);
        let related = reference::rows_where(6000, |row| reached[row] != INVALID);
        let lit: Vec<_> =
            related.into_iter().filter_map(|row| reference::project(row, &parents, is_visible, 3)).collect();
        let span = spans[selected as usize];
        let x =
            (span.start.midpoint(span.end) - window[0]) / (window[1] - window[0]) * viewer::SIZE[0] as f32;
        let y = ((tops[span.thread as usize] + span.depth) as f32 + 0.45) / tops[24] as f32
            * viewer::SIZE[1] as f32;
        run.again(&viewer::View { window, selected: span.id, hops, cursor: [x as u32, y as u32] });

        assert_same(&run.read(frame.visible), &ids(reference::rows_where(6000, is_visible)), window);
        assert_same(
            &run.read(frame.highlighted),
            &ids(reference::rows_where(6000, |row| lit.contains(&(row as u32)))),
            window,
        );
        assert!(lit.len() > 1);
        let pick = run.read(frame.under_cursor)[0];
        assert_eq!((pick.object(), pick.batch()), (Some(span.id), Some(span.thread)));
        assert_eq!(
            texels(&run.plan, frame.picture)[y as usize * viewer::SIZE[0] as usize + x as usize][0],
            255
        );
    }
}

#[test]
fn chrome_traces_open_with_their_nesting_and_flows_or_say_what_is_wrong() {
    let open = |json: &str| trace::parse(json).and_then(|events| trace::Trace::new(&events));
    let trace = open(
        r#"[{"ph":"M","name":"thread_name"}, {"ph":"B","ts":10,"tid":"a"}, {"ph":"X","ts":12,"dur":3,"tid":"a"},
            {"ph":"E","ts":20,"tid":"a"}, {"ph":"s","ts":16,"id":7,"tid":"a"}, {"ph":"f","ts":17,"id":7,"pid":1},
            {"ph":"X","ts":18,"dur":1,"pid":1}]"#,
    );
    let trace = trace.unwrap();
    let shapes: Vec<_> =
        trace.spans.iter().map(|span| (span.id, span.start, span.end, span.parent)).collect();
    assert_eq!(shapes, [(1, 0.0, 10.0, INVALID), (2, 2.0, 5.0, 0), (6, 8.0, 9.0, INVALID)]);
    assert_eq!((trace.thread_offsets, trace.dependencies), (vec![0, 1, 2], vec![[0, 2]]));
    for end in ["", ",\n", ",]"] {
        let events = r#"[{"ph":"X","ts":"1.5","dur":"4","pid":7.0}, {"ph":"X","ts":2,"dur":1,"pid":"7"}"#;
        let spans = open(&format!("{events}{end}")).unwrap().spans;
        assert_eq!([spans[0].end, spans[1].start, spans[1].depth as f32], [4.0, 0.5, 1.0]);
    }

    let mut test = Harness::new(fastest());
    let values = test.input(&[1u32; 9], &Shape::packed());
    let sums = test.add(Scan::sum(values)).unwrap().rows;
    test.export(sums).unwrap();
    let events = trace::parse(&test.compile().plan.report().chrome_trace()).unwrap();
    assert!(
        trace::Trace::new(&events)
            .unwrap()
            .spans
            .iter()
            .any(|span| events[span.id as usize].name.contains("scan"))
    );

    for (json, part) in [
        ("{}", "traceEvents"),
        ("[]", "no spans"),
        (" ", "empty"),
        ("ph,ts", "not a Chrome trace"),
        (r#"[{"ph":"E","ts":0}]"#, "never began"),
        (r#"[{"ph":"X","ts":0,"dur":-1}]"#, "negative"),
        (r#"[{"ph":"X","dur":1}]"#, "event 0 needs a number"),
        (r#"[{"ph":"M","ts":""}, {"ph":"X","ts":"n/a"}]"#, "event 1 needs a number"),
    ] {
        assert!(open(json).is_err_and(|error| format!("{error:#}").contains(part)), "{json}");
    }
}
