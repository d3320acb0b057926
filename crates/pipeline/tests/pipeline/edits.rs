//! Changing a running pipeline.

use super::*;

/// A GPU stage that gives the sum of all the frames so far.
fn accumulate() -> Stage {
    let stage = Stage::gpu("accumulate", |call| {
        let x = call.rows::<u32>("in")?;
        let sums = call.persistent::<u32>("sums", x.capacity())?;
        call.map("fn map(a: u32, b: u32) -> u32 { return a + b; }")
            .bind("a", sums)
            .bind("b", x)
            .store_in(sums)?;
        let ty = call.ty("in")?;
        Ok(call.emit_rows("out", sums, ty)?)
    });
    stage.input("in", Port::tensor()).output("out", Port::tensor())
}

#[test]
fn frames_in_flight_finish_on_the_old_shape() {
    let (held, settings) = held();
    let mut pipeline = open_with(line(number(), [host("a", Some), host("b", |x| Some(x + 10))]), settings);
    pipeline.send(&value(1)).unwrap();
    pipeline.edit(|blueprint| blueprint.replace(host("b", |x| Some(x + 20)))).unwrap();
    pipeline.send(&value(2)).unwrap();
    pipeline.edit(|blueprint| blueprint.remove("a").and_then(|()| blueprint.connect("x", "b"))).unwrap();
    pipeline.send(&value(3)).unwrap();
    let mut results = Vec::new();
    while results.len() < 3 {
        held.take().into_iter().for_each(Job::run);
        results.extend(pipeline.try_receive().map(|output| (y(&output), output.state("a").is_some())));
    }
    assert_eq!(results, [(11, true), (22, true), (23, false)]);
}

#[test]
fn a_frame_that_cannot_be_encoded_loses_no_state() {
    let (gpu, mut blueprint) = (fastest(), line(Port::tensor(), [accumulate()]));
    blueprint.gpu_output("y", "accumulate").unwrap();
    let [ones, sums, small] = [&[1u32; 8][..], &[0; 8], &[0]].map(|rows| gpu.upload("rows", rows).unwrap());
    let frame = |len| Frame::new().with("x", Input::buffer(&ones, Shape::vector(len).of(Element::U32)));
    let mut pipeline = open(blueprint);
    let mut submit = |frame| {
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        pipeline.encode(&mut encoder, &frame).map(|()| gpu.queue().submit([encoder.finish()]))
    };
    submit(frame(4).writing("y", &sums)).unwrap();
    assert_refused(submit(frame(8).writing("y", &small)), &["needs 32 bytes"]);
    assert_refused(submit(frame(8).writing("y", &sums).writing("y", &small)), &["two destinations"]);
    submit(frame(8).writing("y", &sums)).unwrap();
    assert_eq!(gpu.read::<u32>(&sums).unwrap(), [2, 2, 2, 2, 1, 1, 1, 1]);
}

#[test]
fn a_bad_edit_changes_nothing() {
    let mut pipeline = open(line(Port::tensor(), [add("a", 1), add("b", 10)]));
    pipeline.process(&words(&[0; 4])).unwrap();
    let typo = Stage::pointwise("b", Pointwise::elements("fn map(x: f32) -> f32 { return x; }"));
    assert_refused(pipeline.edit(|blueprint| blueprint.remove("a")), &["`a.out`", "`b.in`"]);
    assert_refused(pipeline.edit(|blueprint| blueprint.connect("b", "a")), &["cycle"]);
    assert_refused(
        pipeline.edit(|blueprint| blueprint.replace(typo)),
        &["stage `b` failed", "`fn map(x: u32) -> u32`"],
    );
    assert_refused(pipeline.edit(|blueprint| blueprint.replace(add("b", 0).asset("t", "gone"))), &["`gone`"]);
    assert_refused(
        pipeline.edit(|blueprint| blueprint.replace(add("a", 5)).and(blueprint.remove("c"))),
        &["no stage `c`"],
    );
    assert_eq!(read(&pipeline.process(&words(&[0; 4])).unwrap(), "y"), [11; 4]);
    assert_eq!(pipeline.statistics().compiles, 1);
}

#[test]
fn a_dynamic_stage_edits_the_pipeline() {
    let director = Stage::cpu("director", |call| {
        match call.value::<u32>("in")? {
            1 => call.edit(|blueprint| blueprint.replace(host("b", |x| Some(x + 20))).map(drop)),
            2 => call.edit(|blueprint| blueprint.remove("b")),
            _ => {}
        }
        Ok(())
    });
    let mut blueprint = line(number(), [host("b", |x| Some(x + 10))]);
    blueprint.chain("x", [director.input("in", number())]).unwrap();
    let mut pipeline = open(blueprint);
    let observer = pipeline.observe(100);
    assert_eq!([0, 1, 2, 3].map(|x| y(&pipeline.process(&value(x)).unwrap())), [10, 11, 22, 23]);
    assert_eq!(
        observer
            .pending()
            .filter(|event| matches!(event, Event::EditRefused { stage, .. } if &**stage == "director"))
            .count(),
        1
    );
}

#[test]
fn gpu_state_follows_its_stream_through_edits_and_sizes() {
    let mut pipeline = open(line(Port::tensor(), [accumulate()]));
    let step = |pipeline: &mut Pipeline, stream, x: &[u32]| {
        read(&pipeline.process(&words(x).stream(stream)).unwrap(), "y")
    };
    assert_eq!(step(&mut pipeline, 0, &[1; 4]), [1; 4]);
    assert_eq!(step(&mut pipeline, 1, &[50; 4]), [50; 4]);
    assert_eq!(step(&mut pipeline, 0, &[1; 4]), [2; 4]);
    pipeline
        .edit(|blueprint| {
            blueprint.chain("x", [add("before", 10)]).and_then(|last| blueprint.connect(last, "accumulate"))
        })
        .unwrap();
    assert_eq!(step(&mut pipeline, 0, &[1; 4]), [13; 4]);
    assert_eq!(step(&mut pipeline, 1, &[0; 8]), [60, 60, 60, 60, 10, 10, 10, 10]);
    assert_eq!(step(&mut pipeline, 1, &[0; 4]), [70; 4]);
    pipeline.edit(|blueprint| blueprint.replace(accumulate())).unwrap();
    assert_eq!([0, 0].map(|stream| step(&mut pipeline, stream, &[0; 4])[0]), [10, 20]);
    pipeline.reset();
    assert_eq!(step(&mut pipeline, 0, &[0; 4]), [10; 4]);
}
