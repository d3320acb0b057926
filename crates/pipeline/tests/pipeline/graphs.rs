//! GPU stages: kinds, fusion, caching, and the ways in and out.

use super::*;

fn kernels(pipeline: &Pipeline) -> Vec<usize> {
    pipeline.graphs().map(|graph| graph.plan.schedule().order().len()).collect()
}

#[test]
fn pointwise_stages_fuse_unless_told_not_to() {
    let stages = |scratch| [add("a", 1), add("b", 10).scratch(scratch), add("c", 100)];
    for (fusion, scratch, expected) in
        [(true, Scratch::Shared, &[1][..]), (false, Scratch::Shared, &[3]), (true, Scratch::Own, &[1; 3])]
    {
        let mut pipeline =
            open_with(line(Port::tensor(), stages(scratch)), Settings { fusion, ..Settings::default() });
        assert_eq!(read(&pipeline.process(&words(&[1, 2, 3, 4])).unwrap(), "y"), [112, 113, 114, 115]);
        assert_eq!(kernels(&pipeline), expected);
    }
}

#[test]
fn a_diamond_of_every_kind_of_stage_is_right_on_every_device() {
    const PLAIN: &str = "
        @group(0) @binding(0) var<storage> a: array<u32>;
        @group(0) @binding(1) var<storage, read_write> out: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            if id.x < arrayLength(&a) { out[id.x] = a[arrayLength(&a) - 1 - id.x]; }
        }";
    const SUM: &str = r#"{{ rows("a", "u32") }} {{ rows("b", "u32") }} {{ rows("out", "u32") }}
        fn each_row(row: u32) { store_out(row, load_a(row) + load_b(row)); } {% include "lib/each_row.wgsl" %}"#;
    let any = Port::tensor();
    let reverse = Stage::wgsl_with_workgroups("reverse", PLAIN, |shape| [shape.width.div_ceil(64), 1, 1]);
    let double = Stage::cpu("double", |call| {
        Ok(call.emit_tensor("out", call.tensor("in")?.ty.shape, |call, out: &mut [u32]| {
            out.iter_mut().zip(call.tensor("in")?.elements::<u32>()?).for_each(|(out, x)| *out = 2 * x);
            Ok(())
        })?)
    });
    let sum = Stage::wgsl("sum", SUM).input("a", any).input("b", any).output("out", any);
    let mut blueprint = line(any, [add("first", 1), reverse.input("a", any).output("out", any)]);
    blueprint.chain("first", [double.input("in", any).output("out", any)]).unwrap();
    let sum = blueprint.add(sum).unwrap();
    blueprint.connect("reverse", sum.port("a")).unwrap();
    blueprint.connect("double.out", "sum.b").unwrap();
    blueprint.output("total", sum).unwrap();
    for device in devices() {
        let mut pipeline = Pipeline::new(device, blueprint.clone(), Settings::default()).unwrap();
        for len in [101, 1, 0] {
            let output = pipeline.process(&words(&(0..len).collect::<Vec<_>>())).unwrap();
            assert_eq!(read(&output, "y"), (1..=len).rev().collect::<Vec<_>>(), "{device:?}");
            assert_eq!(
                read(&output, "total"),
                (0..len).map(|x| len - x + 2 * (x + 1)).collect::<Vec<_>>(),
                "{device:?}"
            );
        }
    }
}

#[test]
fn each_shape_compiles_once_into_a_bounded_cache_and_may_choose_its_kernel() {
    let by_size = Stage::filter_with("by size", |call| {
        let k = if call.ty("in")?.shape.width > 4 { 100u32 } else { 1 };
        Ok(Pointwise::elements(r#"{{ param("k", "u32") }} fn map(x: u32) -> u32 { return x + k(); }"#)
            .bind("k", k))
    });
    let mut pipeline =
        open_with(line(Port::tensor(), [by_size]), Settings { cached_shapes: 2, ..Settings::default() });
    for (len, compiles) in [(4, 1), (8, 2), (4, 2), (8, 2), (12, 3), (8, 3), (4, 4)] {
        let output = pipeline.process(&words(&vec![0; len])).unwrap();
        assert_eq!(read(&output, "y"), vec![if len > 4 { 100 } else { 1 }; len]);
        assert_eq!(pipeline.statistics().compiles, compiles);
        assert!(pipeline.graphs().count() <= 2);
    }
}

#[test]
fn frames_in_flight_keep_their_own_parameters() {
    let mut pipeline = open(line(Port::tensor(), [add("a", 0)]));
    for k in 1..=5u32 {
        pipeline.set("a.k", k).unwrap();
        pipeline.send(&words(&[0; 4])).unwrap();
    }
    assert_eq!(
        pipeline.finish().iter().map(|output| read(output, "y")[0]).collect::<Vec<_>>(),
        [1, 2, 3, 4, 5]
    );
    assert_eq!(pipeline.statistics().compiles, 1);
}

#[test]
fn a_steady_stream_allocates_nothing_unless_the_pool_is_too_small() {
    // Large enough for several copying threads, and not a multiple of their shares.
    let data = gpu_testkit::random_u32(1, 400_004);
    for (staging_bytes, is_steady) in [(1 << 30, true), (0, false)] {
        let settings =
            Settings { staging_bytes, copy_threads: 3, frames_in_flight: 1, ..Settings::default() };
        let mut pipeline = open_with(
            line(Port::tensor(), [add("a", 1), gate("host", |_| Ok(true)), add("b", u32::MAX)]),
            settings,
        );
        let mut run = |frames| {
            let check = |output: Output| output.ok().map(|output| assert!(read(&output, "y") == data));
            pipeline.run(vec![words(&data); frames], check).unwrap();
            pipeline.statistics().allocations
        };
        assert_eq!(run(2) == run(3), is_steady);
    }
}

#[test]
fn bytes_pass_between_slices_buffers_and_textures_at_any_width() {
    let gpu = fastest();
    let invert = Stage::pointwise("invert", Pointwise::elements("fn map(x: u32) -> u32 { return 255 - x; }"));
    let mut blueprint = line(Port::of(Element::U8), [invert]);
    blueprint.gpu_output("resident", "invert").unwrap();
    blueprint.output("echo", "x").unwrap();
    let mut pipeline = open(blueprint);
    for width in [1, 64, 65] {
        let shape = Shape::image(width, 3, 4);
        let (ty, line_bytes) = (shape.of(Element::U8), 4 * width as usize);
        let pixels: Vec<u8> =
            (0..3 * width).flat_map(|k| [(k % width) as u8, (k / width) as u8, 7, 255]).collect();
        let inverted: Vec<u8> = pixels.iter().map(|byte| !byte).collect();
        let usage = wgpu::TextureUsages::COPY_SRC | wgpu::TextureUsages::COPY_DST;
        let texture = gpu.device().create_texture(
            &TextureInfo::new_2d(width, 3, wgpu::TextureFormat::Rgba8Unorm).descriptor("t", usage),
        );
        let buffer = gpu.zeroed::<u32>("buffer", 3 * width).unwrap();
        let mut step = |input, destination: Option<Destination>, given: &[u8], wanted: &[u8]| {
            let frame = destination
                .into_iter()
                .fold(Frame::new().with("x", input), |frame, to| frame.writing("resident", to));
            let output = pipeline.process(&frame).unwrap().ok().unwrap();
            let mut copy = vec![0u8; wanted.len()];
            output.tensor("y").unwrap().copy_to(&mut copy).unwrap();
            assert_eq!((output.tensor("echo").unwrap().bytes, &copy[..]), (given, wanted));
            output
        };
        let padded = pixels.chunks(line_bytes).collect::<Vec<_>>().join(&[9u8; 3][..]);
        step(
            Input::elements(&padded, shape).pitch(4 * width + 3),
            Some((&texture).into()),
            &pixels,
            &inverted,
        );
        assert_eq!(gpu.read_texture(&texture).unwrap(), inverted);
        step(Input::texture(&texture), Some((&buffer).into()), &inverted, &pixels);
        step(Input::buffer(&buffer, ty), None, &pixels, &inverted);
        let fill = |mut to: wgpu::WriteOnly<[u8]>| to.copy_from_slice(&pixels);
        let output = step(Input::fill(ty, &fill), None, &pixels, &inverted);
        let kept = gpu.read::<u32>(output.buffer("resident").unwrap().0).unwrap();
        assert_eq!(bytemuck::cast_slice::<_, u8>(&kept), inverted);
    }
}

#[test]
fn resident_frames_encode_into_the_callers_encoder() {
    let (gpu, mut blueprint) =
        (fastest(), line(Port::tensor(), [add("a", 1), add("b", 0).scratch(Scratch::Own)]));
    blueprint.gpu_output("y", "b").unwrap();
    let mut pipeline = open(blueprint);
    let buffers = [[1u32, 2, 3, 4], [0; 4], [0; 4]].map(|rows| gpu.upload("rows", &rows).unwrap());
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    assert_refused(
        pipeline.encode(&mut encoder, &words(&[1; 4]).writing("y", &buffers[1])),
        &["`x` is on the host"],
    );
    for (pair, k) in buffers.windows(2).zip([10u32, 100]) {
        pipeline.set("b.k", k).unwrap();
        let input = Input::buffer(&pair[0], Shape::vector(4).of(Element::U32));
        pipeline.encode(&mut encoder, &Frame::new().with("x", input).writing("y", &pair[1])).unwrap();
    }
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(gpu.read::<u32>(&buffers[2]).unwrap(), [113, 114, 115, 116]);
}

#[test]
fn a_stage_writes_a_gpu_output_with_no_copy() {
    let stage = Stage::gpu("double", |call| {
        let (x, ty) = (call.rows::<[u32; 2]>("in")?, call.ty("in")?);
        let doubled =
            call.map::<[u32; 2]>("fn map(x: vec2u) -> vec2u { return 2 * x; }").bind("x", x).store()?;
        Ok(call.emit_rows("out", doubled, ty)?)
    });
    let stage = stage.input("in", Port::tensor()).output("out", Port::tensor());
    let (gpu, mut blueprint) = (fastest(), line(Port::tensor(), [stage, add("a", 1)]));
    blueprint.gpu_output("first", "double").unwrap();
    blueprint.gpu_output("second", "double").unwrap();
    let (mut pipeline, buffer) = (open(blueprint), gpu.zeroed::<u32>("buffer", 4).unwrap());
    let output = pipeline.process(&words(&[1, 2, 3, 4]).writing("first", &buffer)).unwrap();
    assert_eq!(read(&output, "y"), [3, 5, 7, 9]);
    for buffer in [&buffer, output.buffer("second").unwrap().0] {
        assert_eq!(gpu.read::<u32>(buffer).unwrap(), [2, 4, 6, 8]);
    }
    // The two stages, and a copy for the second output only.
    assert_eq!(kernels(&pipeline), [3]);
}

fn unary(declare: fn(&mut GpuCall, TensorType) -> Result<()>) -> Stage {
    let stage = Stage::gpu("own", move |call| Ok(call.ty("in").and_then(|ty| declare(call, ty))?));
    stage.input("in", Port::tensor()).output("out", Port::tensor())
}

#[test]
fn wide_rows_may_come_from_a_filter_and_leave_as_a_field() {
    let middles = unary(|call, _| {
        let rows = call.rows::<[u32; 4]>("in")?;
        let middles = call.field::<[u32; 2], _>(rows, 4)?;
        call.emit_rows("out", middles, Shape::vector(2 * rows.capacity()).of(Element::U32))
    });
    let mut pipeline = open(line(Port::tensor(), [add("a", 10), middles]));
    assert_eq!(read(&pipeline.process(&words(&[0, 1, 2, 3, 4, 5, 6, 7])).unwrap(), "y"), [11, 12, 15, 16]);
    assert_refused(pipeline.process(&words(&[0; 6])).and_then(Output::ok), &["u32[1, 6, 1], not rows of"]);
}

#[test]
fn a_stage_that_would_give_wrong_results_is_refused() {
    let refused = |declare, part| {
        let mut pipeline = open(line(Port::tensor(), [unary(declare)]));
        assert_refused(pipeline.prepare(&[("x", Shape::vector(4).of(Element::U32))]), &["own", part]);
    };
    refused(
        |call, ty| call.output_rows::<u32>("out", ty).map(drop),
        "no node is sure to write its bytes 0..16",
    );
    let in_place = |call: &mut GpuCall, ty| {
        let rows = call.rows::<u32>("in")?;
        call.fill(rows, 0)?;
        call.emit_rows("out", rows, ty)
    };
    refused(in_place, "it writes `x`");
    let floats = |call: &mut GpuCall, ty| {
        let rows = call.upload("floats", &[1.0f32; 4])?;
        call.emit_rows("out", rows, ty)
    };
    refused(floats, "not rows of f32");
    let longer = |call: &mut GpuCall, ty| {
        let rows = call.row_numbers(5)?;
        call.emit_rows("out", rows, ty)
    };
    refused(longer, "is given 20 bytes");
}

#[test]
fn a_run_that_stops_while_a_frame_is_being_copied_loses_only_that_frame() {
    let frames: Vec<_> = (0..6).map(|seed| gpu_testkit::random_u32(seed, 400_001)).collect();
    let settings = Settings { copy_threads: 3, ..Settings::default() };
    let (mut pipeline, mut seen) = (open_with(line(Port::tensor(), [add("a", 0)]), settings), 0);
    let mut check = |output: Output| {
        assert!(read(&output, "y") == frames[seen], "frame {seen}");
        seen += 1;
    };
    // Each frame waits for the one before, so that its result is handed out during this one's copy.
    let wait = |_: &&Vec<u32>| drop(fastest().device().poll(wgpu::PollType::wait_indefinitely()));
    let stopped = pipeline.run(frames.iter().inspect(wait).map(|frame| words(frame)), |output| {
        check(output);
        Err(Error::Busy { stream: 9 })
    });
    assert!(matches!(stopped, Err(Error::Busy { stream: 9 })));
    let sent = pipeline.statistics().sent as usize;
    let rest = frames[sent..].iter().map(|frame| words(frame));
    pipeline
        .run(rest, |output| {
            check(output);
            Ok::<_, Error>(())
        })
        .unwrap();
    assert_eq!(seen, frames.len());
}

#[test]
fn futures_finish_on_a_plain_executor_with_mapped_input() {
    let settings = Settings { executor: Arc::new(Workers::new(1).unwrap()), ..Settings::default() };
    let mut pipeline =
        open_with(line(Port::tensor(), [add("a", 1), gate("host", |_| Ok(true)), add("b", 1)]), settings);
    let fill = |mut to: wgpu::WriteOnly<[u8]>| to.copy_from_slice(bytemuck::cast_slice(&[7u32; 4]));
    let frame = Frame::new().with("x", Input::fill(Shape::vector(4).of(Element::U32), &fill));
    assert_eq!(read(&pollster::block_on(pipeline.process_async(&frame)).unwrap(), "y"), [9; 4]);
    assert!(pollster::block_on(pipeline.receive_async()).is_none());
}

#[test]
fn profiling_is_a_switch() {
    let mut pipeline = open(line(Port::tensor(), [add("a", 1), add("b", 1), gate("host", |_| Ok(true))]));
    let (observer, has_stamps) =
        (pipeline.observe(100), fastest().capabilities().features.contains(wgpu::Features::TIMESTAMP_QUERY));
    for is_on in [false, true, false] {
        pipeline.set_profiling(is_on);
        pipeline.process(&words(&[0; 4])).unwrap();
        let timed = |event| {
            if let Event::Timing { stages, nodes, .. } = event {
                Some((stages.join("+"), nodes.len()))
            } else {
                None
            }
        };
        let expected = [("a+b".to_owned(), usize::from(has_stamps)), ("host".to_owned(), 0)];
        assert_eq!(
            observer.pending().filter_map(timed).collect::<Vec<_>>(),
            expected[..2 * usize::from(is_on)]
        );
    }
}
