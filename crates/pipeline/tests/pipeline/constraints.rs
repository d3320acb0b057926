//! Assets, budgets, and real-time constraints.

use super::*;

#[test]
fn assets_load_once_and_are_shared() {
    let loads = Arc::new(Mutex::new(Vec::new()));
    let log = loads.clone();
    let loader = move |key: &str| {
        log.lock().unwrap().push(key.to_owned());
        (key == "squares")
            .then(|| bytemuck::cast_slice(&[0u32, 1, 4, 9]).to_vec())
            .ok_or(std::io::ErrorKind::NotFound.into())
    };
    let settings = Settings { assets: Some(Arc::new(loader)), ..Settings::default() };
    let look_up =
        Pointwise::elements(r#"{{ table("lut", "u32") }} fn map(x: u32) -> u32 { return load_lut(x); }"#);
    let check = gate("check", |call| {
        Ok(call.asset("lut")?.map(<[u8]>::len) == Some(16) && call.asset("extra")?.is_none())
    });
    let stages = [
        Stage::pointwise("square", look_up).asset("lut", "squares"),
        check.asset("lut", "squares").optional_asset("extra", "extra"),
    ];
    let mut pipeline = open_with(line(Port::tensor(), stages), settings.clone());
    pipeline.start().unwrap();
    assert_eq!(*loads.lock().unwrap(), ["squares", "extra"]);
    pipeline.edit(|blueprint| blueprint.output("z", "square")).unwrap();
    assert_eq!(read(&pipeline.process(&words(&[3, 2, 1, 0])).unwrap(), "y"), [9, 4, 1, 0]);
    assert_eq!(loads.lock().unwrap().len(), 2);

    let mut lacking = open_with(line(number(), [host("model", Some).asset("w", "weights.bin")]), settings);
    assert_refused(lacking.start(), &["`model`", "`weights.bin`", "not found"]);
}

#[test]
fn a_directory_serves_only_its_own_files() {
    let loader = Directory(env!("CARGO_MANIFEST_DIR").into());
    assert!(loader.load("Cargo.toml").unwrap().starts_with(b"[package]"));
    assert_eq!(loader.load("../pipeline/Cargo.toml").unwrap_err().kind(), std::io::ErrorKind::InvalidInput);
}

#[test]
fn a_pipeline_over_budget_is_refused_with_the_figures() {
    let hungry = || {
        let stage = Stage::gpu("hungry", |call| {
            let (x, ty) = (call.rows::<u32>("in")?, call.ty("in")?);
            let scratch = call.transient("scratch", x.len())?;
            let output = call.output_rows("out", ty)?;
            call.copy(x, scratch)?;
            Ok(call.copy(scratch, output).map(drop)?)
        });
        stage.input("in", Port::tensor()).output("out", Port::tensor())
    };
    let ty = Shape::vector(1000).of(Element::U32);
    let start = |stage, budget_bytes| {
        open_with(line(ty, [stage]), Settings { budget_bytes, ..Settings::default() }).start()
    };
    // Scratch, the output and its readback for 3 frames, and the input and its upload for 5.
    start(hungry().budget_bytes(28_000), Some(68_000)).unwrap();
    assert_refused(start(hungry().budget_bytes(27_999), None), &["stage `hungry`", "28000 bytes", "27999"]);
    assert_refused(start(hungry().needs_bytes(1), Some(68_000)), &["the pipeline", "68001 bytes", "68000"]);
    assert_refused(
        start(hungry().needs_features(wgpu::Features::SHADER_F16), None),
        &["`hungry` needs", "SHADER_F16"],
    );

    let mut pipeline = open_with(
        line(Port::tensor(), [hungry()]),
        Settings { budget_bytes: Some(68_000), ..Settings::default() },
    );
    assert_eq!(read(&pipeline.process(&words(&[1; 4])).unwrap(), "y"), [1; 4]);
    assert_refused(pipeline.process(&words(&[1; 1004])).and_then(Output::ok), &["its budget is 68000"]);
}

#[test]
fn a_missed_deadline_raises_an_event() {
    let (now, settings) = clock();
    let slow = host("slow", move |x| Some(now.fetch_add(x.into(), SeqCst) as u32));
    let mut pipeline = open_with(line(number(), [slow.deadline(Duration::from_millis(10))]), settings);
    let observer = pipeline.observe(100);
    [10, 11, 3].into_iter().for_each(|x| drop(pipeline.process(&value(x)).unwrap()));
    let missed = |event| {
        if let Event::DeadlineMissed { frame, latency, .. } = event {
            Some((frame.number, latency.as_millis()))
        } else {
            None
        }
    };
    assert_eq!(observer.pending().filter_map(missed).collect::<Vec<_>>(), [(1, 11)]);
}

#[test]
fn a_frame_rate_paces_a_stage() {
    let (now, settings) = clock();
    let mut pipeline = open_with(line(number(), [host("paced", Some).frame_rate(10.0)]), settings);
    (0..3).for_each(|x| assert!(pipeline.send(&value(x)).is_ok()));
    let seen = [0, 99, 101, 199, 200].map(|at| {
        now.store(at, SeqCst);
        pipeline.try_receive().map(|output| y(&output))
    });
    assert_eq!(seen, [Some(0), None, Some(1), None, Some(2)]);

    let mut pipeline = open(line(number(), [host("paced", Some).frame_rate(1000.0)]));
    assert_eq!(pipeline.process_batch(&vec![value(0); 4]).unwrap().len(), 4);
}

#[test]
fn the_higher_priority_goes_first_with_what_feeds_it() {
    let order = Arc::new(Mutex::new(Vec::new()));
    let stage = |name: &'static str, priority| {
        let order = order.clone();
        host(name, move |x| Some(x).inspect(|_| order.lock().unwrap().push(name))).priority(priority)
    };
    let mut blueprint = line(number(), [stage("low", -1)]);
    blueprint.chain("x", [stage("normal", 0)]).unwrap();
    blueprint.chain("x", [stage("feeder", -5), stage("high", 3)]).unwrap();
    open(blueprint).process(&value(0)).unwrap();
    assert_eq!(*order.lock().unwrap(), ["feeder", "high", "normal", "low"]);
}

#[test]
fn workers_take_the_higher_priority_first() {
    let (order, turn) = (Arc::new(Mutex::new(Vec::new())), Arc::new(std::sync::Barrier::new(2)));
    let only = |stream| Streams::Only(vec![stream]);
    let waiting = turn.clone();
    let blocker = host("blocker", move |x| {
        waiting.wait();
        waiting.wait();
        Some(x)
    });
    let mut blueprint = line(number(), [blocker.streams(only(0))]);
    for (name, stream) in [("low", 1), ("high", 2)] {
        let order = order.clone();
        let stage = host(name, move |x| Some(x).inspect(|_| order.lock().unwrap().push(name)));
        blueprint.chain("x", [stage.streams(only(stream)).priority(stream as i32)]).unwrap();
    }
    let mut pipeline = open_with(
        blueprint,
        Settings { executor: Arc::new(Workers::new(1).unwrap()), ..Settings::default() },
    );
    pipeline.send(&value(0)).unwrap();
    turn.wait();
    [1, 2].into_iter().for_each(|stream| assert!(pipeline.send(&value(0).stream(stream)).is_ok()));
    turn.wait();
    assert_eq!(pipeline.finish().len(), 3);
    assert_eq!(*order.lock().unwrap(), ["high", "low"]);
}
