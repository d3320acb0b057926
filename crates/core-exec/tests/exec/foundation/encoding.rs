//! Parameters, overrides, and what encodings and graphs share.

use gpu_core_exec::{Context, Error, Graph, Layout, Overrides, Plan, Rows, wgpu};
use gpu_testkit::fastest;

use super::{dry_graph, linking_devices, plus};

/// `to = from + k`, with `from` supplied by each encoding.
fn add_k(gpu: &Context, to: &wgpu::Buffer) -> (Plan<u32>, Rows<u32>, Rows<u32>) {
    let mut graph = Graph::<u32>::new(gpu, "add k");
    let (from, to) = (graph.input("from", 2).unwrap(), graph.import("to", to).unwrap());
    let k = graph.uniform("k", |k| *k);
    let sum = plus(&mut graph, from, k);
    graph.copy(sum, to).unwrap();
    (graph.compile().unwrap(), from, to)
}

#[test]
fn each_encoding_of_a_submission_has_its_own_parameters_and_bindings() {
    for device in linking_devices() {
        let buffers: Vec<_> = (0..12).map(|_| device.zeroed::<u32>("ring", 2).unwrap()).collect();
        let default = device.zeroed::<u32>("default", 2).unwrap();
        let (mut plan, from, to) = add_k(device, &default);
        let mut encoder = device.device().create_command_encoder(&Default::default());
        for (k, pair) in (1..).zip(buffers.windows(2)) {
            let overrides = Overrides::new().buffer(from, &pair[0]).buffer(to, &pair[1]);
            plan.encode_with(&mut encoder, &k, &overrides).unwrap();
        }
        plan.encode_with(&mut encoder, &1000, &Overrides::new().buffer(from, &buffers[11])).unwrap();
        device.queue().submit([encoder.finish()]);
        assert_eq!(device.read::<u32>(&buffers[2]).unwrap(), [3, 3], "{device:?}");
        assert_eq!(device.read::<u32>(&default).unwrap(), [1066, 1066], "{device:?}");
    }
}

#[test]
fn an_encoder_dropped_unsubmitted_disturbs_nothing() {
    for device in linking_devices() {
        let [source, target] = ["from", "to"].map(|label| device.zeroed::<u32>(label, 2).unwrap());
        let (mut plan, from, to) = add_k(device, &target);
        let overrides = Overrides::new().buffer(from, &source);
        let mut dropped = device.device().create_command_encoder(&Default::default());
        plan.encode_with(&mut dropped, &1, &overrides).unwrap();
        drop(dropped);
        plan.submit_with(&2, &overrides).unwrap();
        assert_eq!(plan.read(to).unwrap(), [2, 2], "{device:?}");
    }
}

#[test]
fn a_refused_encoding_records_nothing_and_a_retry_works() {
    let gpu = fastest();
    let [target, larger] = [&[5u32, 5][..], &[1, 2, 3]].map(|rows| gpu.upload("buffer", rows).unwrap());
    let short = gpu.zeroed::<u32>("short", 1).unwrap();
    let descriptor = wgpu::BufferDescriptor {
        label: None,
        size: 8,
        usage: wgpu::BufferUsages::VERTEX,
        mapped_at_creation: false,
    };
    let vertices = gpu.device().create_buffer(&descriptor);
    let (mut plan, from, to) = add_k(gpu, &target);
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let mut encode = |buffer| plan.encode_with(&mut encoder, &10, &Overrides::new().buffer(from, buffer));
    assert!(matches!(encode(&short), Err(Error::IncompatibleImport { .. })));
    assert!(matches!(encode(&vertices), Err(Error::IncompatibleImport { .. })));
    assert!(matches!(encode(&target), Err(Error::AliasedImports { .. })));
    assert_eq!(encode(&larger), Ok(()));
    assert!(matches!(plan.encode(&mut encoder, &1), Err(Error::UnboundImport { .. })));
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(plan.read(to).unwrap(), [11, 12]);
}

#[test]
fn one_buffer_imported_twice_is_refused_only_if_it_is_written() {
    for is_written in [false, true] {
        let mut graph = dry_graph::<()>();
        let buffer = graph.context().zeroed::<u32>("shared", 2).unwrap();
        let [a, b] = ["a", "b"].map(|label| graph.import::<u32>(label, &buffer).unwrap());
        let sum = plus(&mut graph, a, b);
        graph.export(sum).unwrap();
        if is_written {
            graph.fill(a, 0).unwrap();
        }
        let outcome = graph.compile().and_then(|mut plan| plan.submit(&()));
        let refusal = Error::AliasedImports { written: "a".into(), other: "b".into() };
        assert_eq!(outcome.err(), is_written.then_some(refusal));
    }
}

#[test]
fn sizes_offsets_literals_and_chunks_share_one_pipeline() {
    let gpu = dry_graph::<()>().context().clone();
    for (len, offset, k) in [(1, 0, 1u32), (1000, 4, 2), (100_000, 260, 3)] {
        let mut graph = Graph::<()>::new(&gpu, "shared");
        let whole = graph.upload("whole", &vec![0u32; 200_000]).unwrap();
        let view = graph.view::<u32, _>(whole, Layout::new(len).offset(offset)).unwrap();
        let chunks = graph.concat(&[view, whole]).unwrap();
        let sum = plus(&mut graph, chunks, k);
        graph.export(sum).unwrap();
        assert_eq!(graph.compile().unwrap().shaders().len(), 1);
    }
    assert_eq!(gpu.cached_programs(), 1);
}
