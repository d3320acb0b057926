//! Mistakes in blueprints and frames, and failures in stages.

use super::*;

fn build(blueprint: Blueprint) -> Result<Pipeline> {
    Pipeline::new(fastest(), blueprint, Settings::default())
}

#[test]
fn bad_connections_name_both_ends() {
    let mut blueprint =
        line(Port::of(Element::U32), [add("a", 1).output("out", Shape::vector(4).of(Element::U32))]);
    let counter = blueprint.add(host("counter", Some)).unwrap();
    blueprint.add(add("b", 1).input("in", Shape::vector(5).of(Element::U32))).unwrap();
    assert_refused(blueprint.connect("a.result", "b.in"), &["`a.result`", "`b.in`", "choose from `out`"]);
    assert_refused(blueprint.connect("nobody", counter.port("in")), &["`nobody`", "`counter.in`"]);
    assert_refused(
        blueprint.connect("a", &counter),
        &["`a.out` gives u32[1, 4, 1]", "`counter.in` takes a host `u32`"],
    );
    assert_refused(blueprint.connect("a", "b"), &["`a.out` gives u32[1, 4, 1]", "`b.in` takes u32[1, 5, 1]"]);
    assert_refused(build(blueprint.clone()), &["nothing is connected to `counter.in`"]);
    assert_refused(blueprint.add(add("a", 2)), &["`a` is taken"]);
    assert_refused(blueprint.add(add("a.b", 2)), &["not a name"]);
    assert_refused(blueprint.add(add("c", 2).input("in", number())), &["must carry tensors"]);
    assert_refused(blueprint.add(add("c", 2).frame_rate(0.0)), &["positive frame rate"]);
    assert_refused(blueprint.chain("x", [add("c", 1), host("d", Some)]), &["`c.out`", "`d.in`"]);
    assert_eq!(blueprint.stages().collect::<Vec<_>>(), ["a", "counter", "b"]);
}

#[test]
fn a_cycle_names_its_links() {
    let mut blueprint = line(number(), ["a", "b", "c"].map(|name| host(name, Some)));
    blueprint.connect("b", "a").unwrap();
    assert_refused(build(blueprint), &["`a.out` -> `b.in`", "`b.out` -> `a.in`"]);
}

#[test]
fn types_that_only_a_frame_settles_are_checked_then() {
    let narrow = gate("narrow", |_| Ok(true)).input("in", Shape::vector(4).of(Element::U32));
    let mut pipeline = open(line(Port::tensor(), [add("a", 1), narrow]));
    assert_refused(
        pipeline.process(&words(&[1; 8])),
        &["`a.out` gives u32[1, 8, 1]", "`narrow.in` takes u32[1, 4, 1]"],
    );
    assert_eq!(read(&pipeline.process(&words(&[1; 4])).unwrap(), "y"), [2; 4]);
    assert_refused(pipeline.process(&words(&[1; 8])).unwrap().ok(), &["`a.out`", "`narrow.in`"]);
}

#[test]
fn bad_frames_are_refused_and_take_no_number() {
    let mut pipeline = open(line(Port::of(Element::U32), [add("a", 1)]));
    let with = |input| Frame::new().with("x", input);
    let small = fastest().zeroed::<u32>("small", 2).unwrap();
    assert_refused(pipeline.send(&Frame::new()), &["`x` is missing"]);
    assert_refused(pipeline.send(&words(&[1]).with("z", Input::value(1))), &["no input `z`"]);
    assert_refused(pipeline.send(&value(1)), &["gives a host `u32`", "`x` takes a tensor of u32"]);
    assert_refused(
        pipeline.send(&with(Input::elements(&[1u32; 3], Shape::vector(4)))),
        &["has 12 bytes", "takes 16"],
    );
    assert_refused(
        pipeline.send(&with(Input::elements(&[1u32; 4], Shape::image(2, 2, 1)).pitch(4))),
        &["at least 8"],
    );
    assert_refused(
        pipeline.send(&with(Input::elements(&[1u32], Shape::image(u32::MAX, u32::MAX, 9)))),
        &["the limit is"],
    );
    assert_refused(
        pipeline.send(&with(Input::buffer(&small, Shape::vector(4).of(Element::U32)))),
        &["8 bytes, but needs 16"],
    );
    assert_refused(pipeline.send(&words(&[1]).writing("y", &small)), &["`gpu_output`"]);
    assert_refused(pipeline.set("a.k", 1.5f32), &["`a.k` takes a host `u32`"]);
    assert_refused(pipeline.process_batch(&[words(&[1; 4]), Frame::new()]), &["`x` is missing"]);
    assert_refused(pipeline.process_batch(&vec![words(&[1; 4]); 65]), &["65 frames", "is 64"]);
    assert_eq!(pipeline.send(&words(&[1; 4])).unwrap().number, 0);
    assert_refused(pipeline.process(&words(&[1; 4])), &["were not received"]);
    let settings = Settings { frames_in_flight: 0, ..Settings::default() };
    assert_refused(Pipeline::new(fastest(), Blueprint::new(), settings), &["`frames_in_flight` is 0"]);
}

#[test]
fn bad_wgsl_is_blamed_on_its_own_stage_of_a_fused_run() {
    let typo = Stage::pointwise("typo", Pointwise::elements("fn map(x: u32) -> u32 { return z; }"));
    let mut pipeline = open(line(Shape::vector(4).of(Element::U32), [add("a", 1), typo, add("b", 1)]));
    assert_refused(pipeline.start(), &["stage `typo` failed", "return z"]);
}

#[test]
fn a_failure_stops_only_its_branch_and_its_frame() {
    let fragile = gate("fragile", |call| match call.frame().number {
        1 => Err("no good".into()),
        2 => panic!("boom"),
        _ => Ok(true),
    });
    let mut blueprint = line(Port::tensor(), [fragile, add("after", 1)]);
    let other = blueprint.chain("x", [add("other", 10)]).unwrap();
    blueprint.output("z", other).unwrap();
    let mut pipeline = open(blueprint);
    let observer = pipeline.observe(100);
    assert_eq!(pipeline.state("after").unwrap(), StageState::Pending);
    let outputs = pipeline.process_batch(&vec![words(&[5; 4]); 4]).unwrap();

    assert!(outputs.iter().all(|output| read(output, "z") == [15; 4]));
    assert_refused(outputs[1].tensor("y"), &["stage `fragile` failed: no good"]);
    assert_refused(outputs[2].tensor("y"), &["stage `fragile` panicked: boom"]);
    assert_eq!(
        ["fragile", "after", "other"].map(|stage| outputs[2].state(stage).unwrap()),
        [StageState::Failed, StageState::Failed, StageState::Done]
    );
    assert_eq!(read(&outputs[3], "y"), [6; 4]);
    assert_eq!((pipeline.state("after").unwrap(), pipeline.statistics().failed), (StageState::Done, 2));
    assert_eq!(observer.pending().filter(|event| matches!(event, Event::Failed { .. })).count(), 2);
}

#[test]
fn a_job_that_the_executor_drops_fails_its_stage() {
    let (held, settings) = held();
    let mut pipeline = open_with(line(number(), [host("a", Some), host("b", Some)]), settings);
    pipeline.send(&value(1)).unwrap();
    assert_eq!(
        ["a", "b"].map(|stage| pipeline.state(stage).unwrap()),
        [StageState::Running, StageState::Pending]
    );
    drop(held.take());
    assert_refused(pipeline.receive().unwrap().ok(), &["`a`", "dropped its job"]);
}
