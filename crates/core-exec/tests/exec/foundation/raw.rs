//! Nodes that the caller records.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU32, Ordering},
};

use gpu_core_exec::{Builder, Error, Nodes, Target, TextureInfo, Usage, Values, wgpu};
use gpu_testkit::{Harness, Shape, fastest};

use super::{dry_graph, plus};

#[test]
fn a_prebuilt_pipeline_runs_between_kernels_and_is_prepared_once() {
    let device = fastest().device();
    let source = "@group(0) @binding(0) var<storage, read_write> x: array<u32>;
        @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) { x[id.x] *= 2u; }";
    let source = wgpu::ShaderSource::Wgsl(source.into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let preparations = Arc::new(AtomicU32::new(0));

    let mut test = Harness::<u32>::with_parameters(fastest());
    let (x, rows) = (test.transient::<u32>("x", 3).unwrap(), test.uniform("rows", |rows| *rows));
    test.fill(x, 5).unwrap();
    let before = plus(&mut test, x, 100u32);
    let counter = preparations.clone();
    let raw = test.raw("double").uses(x, Usage::StorageReadWrite).compute(move |resources| {
        counter.fetch_add(1, Ordering::Relaxed);
        let (range, pipeline) = (resources.buffer(x)?, pipeline.clone());
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: range.binding() }],
        });
        Ok(move |pass: &mut wgpu::ComputePass, values: &Values| {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(values.get(rows).unwrap(), 1, 1);
        })
    });
    raw.unwrap();
    let sum = plus(&mut test, before, x);
    let sum = test.export(sum).unwrap();
    let mut run = test.compile();
    assert_eq!(run.again(&2).read(sum), [115, 115, 110]);
    assert_eq!(run.again(&0).read(sum), [110, 110, 110]);
    assert_eq!(preparations.load(Ordering::Relaxed), 1);
}

#[test]
fn a_copy_node_gets_lazy_rows_stored() {
    let mut test = Harness::new(fastest());
    let (x, out) = (test.input(&[1u32, 2], &Shape::strided()), test.output::<u32>(2, &Shape::offset()));
    let lazy = plus(&mut test, x, 1u32);
    let raw = test.raw("copy").uses(lazy, Usage::CopySource).uses(out, Usage::CopyDestination);
    let raw = raw.copy(move |resources| {
        let (from, to) = (resources.buffer(lazy)?, resources.buffer(out)?);
        Ok(move |encoder: &mut wgpu::CommandEncoder, _: &Values| {
            encoder.copy_buffer_to_buffer(&from.buffer, from.offset_bytes, &to.buffer, to.offset_bytes, 8);
        })
    });
    raw.unwrap();
    assert_eq!(test.run().read(out), [2, 3]);
}

#[test]
fn a_render_node_gets_a_pass_on_its_attachments() {
    let mut test = Harness::new(fastest());
    let info = TextureInfo::new_2d(1, 1, wgpu::TextureFormat::Rgba8Unorm);
    let canvas = test.transient_texture("canvas", info).and_then(|own| test.export_texture(own)).unwrap();
    let raw = test.raw("clear").target(Target::new(canvas).clear(wgpu::Color::GREEN));
    raw.render(|_| Ok(|_: &mut wgpu::RenderPass, _: &Values| {})).unwrap();
    let texture = test.run().plan.texture(canvas).unwrap();
    assert_eq!(fastest().read_texture(&texture).unwrap(), [0, 255, 0, 255]);
}

#[test]
fn resolving_an_undeclared_resource_fails_the_compile() {
    let mut graph = dry_graph::<()>();
    let [x, y] = ["x", "y"].map(|label| graph.upload(label, &[0u32]).unwrap());
    let raw = graph.raw("peek").uses(x, Usage::CopyDestination);
    raw.copy(move |resources| resources.buffer(y).map(|_| |_: &mut wgpu::CommandEncoder, _: &Values| {}))
        .unwrap();
    assert!(matches!(graph.compile(), Err(Error::Invalid { operand, .. }) if &*operand == "y"));
}

#[test]
fn side_effects_keep_a_node_and_order_moves_it() {
    let log = Arc::new(Mutex::new(Vec::new()));
    let logging = |graph: &mut Builder, name: &'static str, is_kept: bool| -> Nodes {
        let (raw, log) = (graph.raw(name), log.clone());
        let record = move |_: &mut wgpu::CommandEncoder, _: &Values| log.lock().unwrap().push(name);
        (if is_kept { raw.side_effects() } else { raw }).copy(move |_| Ok(record.clone())).unwrap()
    };
    let mut graph = dry_graph::<()>();
    let [second, _, first] = [("second", true), ("dropped", false), ("first", true)]
        .map(|(name, is_kept)| logging(&mut graph, name, is_kept));
    graph.order(&first, &second).unwrap();
    graph.compile().unwrap().submit(&()).unwrap();
    assert_eq!(*log.lock().unwrap(), ["first", "second"]);
}
