//! Order, queues, and several streams.

use super::*;

fn total(name: &str) -> Stage {
    let run = |sum: &mut u32, call: &mut Call| {
        *sum += call.value::<u32>("in")?;
        Ok(call.emit("out", *sum)?)
    };
    Stage::stateful(name, || 0, run).input("in", number()).output("out", number())
}

/// Sends each frame, receiving where the pipeline is full, and then drains it.
fn pour<'a>(pipeline: &mut Pipeline, frames: impl IntoIterator<Item = Frame<'a>>) -> Vec<Output> {
    let mut outputs = Vec::new();
    let keep = |output: Output| output.ok().map(|output| outputs.push(output));
    pipeline.run(frames, keep).unwrap();
    outputs.into_iter().chain(pipeline.finish()).collect()
}

#[test]
fn ordered_stages_take_one_frame_and_async_safe_ones_overlap() {
    for (concurrency, at_once) in [(Concurrency::Ordered, 1), (Concurrency::AsyncSafe, 3)] {
        let (held, settings) = held();
        let mut pipeline = open_with(line(number(), [host("a", Some).concurrency(concurrency)]), settings);
        (0..3).for_each(|x| assert!(pipeline.send(&value(x)).is_ok()));
        let mut results = Vec::new();
        while results.len() < 3 {
            let jobs = held.take();
            assert_eq!(jobs.len(), at_once);
            for job in jobs.into_iter().rev() {
                job.run();
                results.extend(std::iter::from_fn(|| pipeline.try_receive()).map(|output| y(&output)));
            }
        }
        assert_eq!(results, [0, 1, 2]);
    }
}

#[test]
fn a_gpu_branch_does_not_wait_for_a_cpu_branch() {
    let (held, settings) = held();
    let mut blueprint = line(Port::tensor(), [gate("slow", |_| Ok(true)), add("after", 1)]);
    blueprint.chain("x", [add("beside", 1), gate("seen", |_| Ok(true))]).unwrap();
    let mut pipeline = open_with(blueprint, settings);
    pipeline.send(&words(&[0; 4])).unwrap();
    fastest().device().poll(wgpu::PollType::wait_indefinitely()).unwrap();
    while pipeline.state("beside").unwrap() == StageState::Running {
        assert!(pipeline.try_receive().is_none());
    }
    assert_eq!((held.take().len(), pipeline.state("after").unwrap()), (2, StageState::Pending));
}

#[test]
fn a_branch_that_emits_nothing_never_stalls_a_join() {
    let join = |name, port: Port| {
        let run = |call: &mut Call| {
            let even = if call.has("even") { *call.value::<u32>("even")? } else { 0 };
            Ok(call.emit("out", 100 * call.value::<u32>("all")? + even)?)
        };
        Stage::cpu(name, run).input("all", number()).input("even", port).output("out", number())
    };
    let mut blueprint = line(number(), [host("even", |x| x.is_multiple_of(2).then_some(x))]);
    for (name, port) in [("strict", number()), ("lenient", number().optional())] {
        let join = blueprint.add(join(name, port)).unwrap();
        blueprint.connect("x", join.port("all")).unwrap();
        blueprint.connect("even", join.port("even")).unwrap();
        blueprint.output(name, join).unwrap();
    }
    let outputs = pour(&mut open(blueprint), (0..10).map(value));
    let all = |name| {
        outputs.iter().filter_map(|output| output.value::<u32>(name).ok().copied()).collect::<Vec<_>>()
    };
    assert_eq!(all("strict"), [0, 202, 404, 606, 808]);
    assert_eq!(all("lenient"), [0, 100, 202, 300, 404, 500, 606, 700, 808, 900]);
    assert_eq!(outputs[1].state("strict"), Some(StageState::Skipped));
}

#[test]
fn a_paused_sink_bounds_the_queue_and_every_drop_is_reported() {
    for (overflow, refused, kept) in
        [(Overflow::BackPressure, 997, [0, 1, 2]), (Overflow::KeepLatest, 0, [0, 998, 999])]
    {
        let settings = Settings { overflow, frames_in_flight: 1, queue: 2, ..Settings::default() };
        let mut pipeline = open_with(line(number(), [host("a", Some)]), settings);
        let (observer, slow) = (pipeline.observe(2000), pipeline.observe(1));
        assert_eq!(
            (0..1000).filter(|&x| matches!(pipeline.send(&value(x)), Err(Error::Full { stream: 0 }))).count(),
            refused
        );
        assert_eq!((pipeline.statistics().queued, pipeline.statistics().dropped), (2, 997 - refused as u64));
        assert_eq!(pipeline.finish().iter().map(y).collect::<Vec<_>>(), kept);
        assert_eq!(
            drops(&observer),
            (1..998 - refused as u64).map(|number| (0, number, DropReason::Replaced)).collect::<Vec<_>>()
        );
        assert!(slow.missed() > 0 && observer.missed() == 0);
        assert_refused(pipeline.send(&value(0)), &["stream 0 has ended"]);
    }
}

#[test]
fn late_frames_are_dropped_from_the_queue() {
    let (now, settings) = clock();
    let settings =
        Settings { overflow: Overflow::DropLate(Duration::from_millis(10)), frames_in_flight: 1, ..settings };
    let mut pipeline = open_with(line(number(), [host("a", Some)]), settings);
    let observer = pipeline.observe(100);
    for (x, at) in [(0, 0), (1, 0), (2, 8)] {
        now.store(at, SeqCst);
        pipeline.send(&value(x)).unwrap();
    }
    now.store(15, SeqCst);
    assert_eq!(pipeline.finish().iter().map(y).collect::<Vec<_>>(), [0, 2]);
    assert_eq!(drops(&observer), [(0, 1, DropReason::Late)]);
}

#[test]
fn each_stream_has_its_own_state_until_a_reset() {
    let mut blueprint = line(number(), [total("total")]);
    let picky = blueprint.chain("x", [host("picky", Some).streams(Streams::Only(vec![7]))]).unwrap();
    blueprint.output("picked", picky).unwrap();
    let mut pipeline = open(blueprint);
    let frames = [(0, 1), (7, 10), (0, 2), (7, 20)].map(|(stream, x)| value(x).stream(stream));
    for _ in 0..2 {
        let outputs = pipeline.process_batch(&frames).unwrap();
        let seen: Vec<_> =
            outputs.iter().map(|output| (output.frame().number, y(output), output.has("picked"))).collect();
        assert_eq!(seen, [(0, 1, false), (0, 10, true), (1, 3, false), (1, 30, true)]);
        pipeline.send(&value(99)).unwrap();
        pipeline.reset();
        assert!(pipeline.receive().is_none());
    }
    assert_eq!(pipeline.statistics().dropped, 2);
}

fn pair(by: Merge) -> Stage {
    let run = |call: &mut Call| {
        Ok(call.emit("out", 100 * call.value_from::<u32>("in", 0)? + call.value_from::<u32>("in", 1)?)?)
    };
    Stage::cpu("pair", run).input("in", number()).output("out", number()).streams(Streams::Merged {
        from: vec![0, 1],
        by,
        into: 9,
    })
}

fn merged(outputs: &[Output]) -> Vec<(u64, u32)> {
    outputs
        .iter()
        .filter(|output| output.frame().stream == 9)
        .map(|output| (output.frame().number, y(output)))
        .collect()
}

#[test]
fn streams_merge_by_number_and_report_what_has_no_match() {
    let blueprint = line(number(), [host("not 12", |x| (x != 12).then_some(x)), pair(Merge::Matched)]);
    let mut pipeline = open_with(blueprint, Settings { match_window: 5, ..Settings::default() });
    let observer = pipeline.observe(200);
    (0..5).for_each(|x| drop(pipeline.process(&value(x)).unwrap()));
    assert_refused(pipeline.send(&value(5)), &["5 frames ahead of stream 1", "`pair`"]);
    assert_refused(pipeline.send(&value(5).stream(9)), &["`pair` merges into stream 9"]);
    let outputs = pour(&mut pipeline, (10..14).map(|x| value(x).stream(1)));
    assert_eq!(merged(&outputs), [(0, 10), (1, 111), (3, 313)]);
    assert_eq!(drops(&observer), [(0, 2, DropReason::Unmatched), (0, 4, DropReason::Unmatched)]);
}

#[test]
fn streams_merge_by_the_latest_of_each() {
    let frames = [(0, 1), (0, 2), (1, 3), (1, 4), (0, 5)].map(|(stream, x)| value(x).stream(stream));
    let mut pipeline = open(line(number(), [pair(Merge::Latest), total("total")]));
    let observer = pipeline.observe(200);
    assert_eq!(merged(&pour(&mut pipeline, frames)), [(0, 203), (1, 407), (2, 911)]);
    assert_eq!(observer.pending().filter(|event| matches!(event, Event::StreamEnded { .. })).count(), 3);
}

#[test]
fn a_gpu_stage_merges_streams() {
    let difference = Stage::gpu("difference", |call| {
        let (left, right) = (call.tensor_from("in", 0)?, call.tensor_from("in", 1)?);
        let (a, b) = (left.words::<u32>(call)?, right.words::<u32>(call)?);
        let rows = call
            .map::<u32>("fn map(a: u32, b: u32) -> u32 { return a - b; }")
            .bind("a", a)
            .bind("b", b)
            .lazy()?;
        Ok(call.emit_rows("out", rows, left.ty())?)
    });
    let streams = Streams::Merged { from: vec![0, 1], by: Merge::Matched, into: 9 };
    let difference = difference.input("in", Port::tensor()).output("out", Port::tensor()).streams(streams);
    let data = [(0, [10; 4]), (0, [20; 4]), (1, [1; 4]), (1, [2; 4])];
    let outputs = pour(
        &mut open(line(Port::tensor(), [add("a", 5), difference])),
        data.iter().map(|(stream, x)| words(x).stream(*stream)),
    );
    let results: Vec<_> =
        outputs.iter().filter(|output| output.has("y")).map(|output| read(output, "y")).collect();
    assert_eq!(results, [[9; 4], [18; 4]]);
}
