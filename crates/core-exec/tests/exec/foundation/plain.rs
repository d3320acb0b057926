//! WGSL with its own `@group @binding` variables.

use gpu_core_exec::{Aspect, Dispatch, DispatchCommandBuffer, TextureInfo, wgpu};
use gpu_testkit::{Harness, POISON, Shape, fastest};

use super::{linking_devices, nodes, plus};

const SCALE: &str = "
    struct Scale { by: f32, shift: vec3f }
    @group(0) @binding(3) var<storage> points: array<vec3f>;
    @group(2) @binding(0) var<uniform> scale: Scale;
    @group(0) @binding(1) var<storage, read_write> sums: array<f32>;
    @group(1) @binding(0) var<storage> unused: array<u32>;
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
        sums[id.x] = dot(points[id.x] * scale.by + scale.shift, vec3f(1)) + f32(arrayLength(&points));
    }";

#[test]
fn variables_take_rows_in_any_layout_and_keep_what_they_do_not_write() {
    for device in linking_devices() {
        for shape in [Shape::packed(), Shape::strided(), Shape::chunks(&[1])] {
            let mut test = Harness::<[f32; 4]>::with_parameters(device);
            let points = test.input(&[[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0]], &shape);
            let (sums, scale) = (test.output::<f32>(3, &shape), test.uniform("scale", |scale| *scale));
            let kernel = test.kernel("scale", SCALE).bind("points", points).bind("scale", scale);
            kernel.bind("sums", sums).workgroups(2, 1, 1).dispatch().unwrap();
            let got = test.compile().again(&[10.0, 100.0, 0.0, 200.0]).read(sums);
            assert_eq!((&got[..2], got[2].to_bits()), (&[362.0, 452.0][..], POISON), "{device:?}, {shape:?}");
        }
    }
}

const ADD: &str = "
    @group(0) @binding(0) var<storage> x: array<u32>;
    @group(0) @binding(1) var<uniform> k: u32;
    @group(0) @binding(2) var<storage, read_write> total: atomic<u32>;
    @compute @workgroup_size(1) fn add(@builtin(workgroup_id) id: vec3u) { atomicAdd(&total, x[id.x] * k); }
    @compute @workgroup_size(1) fn clear() { atomicStore(&total, 0u); }";

#[test]
fn aligned_rows_are_bound_where_they_lie() {
    let mut test = Harness::new(fastest());
    let [x, k] = [&[1u32, 2][..], &[10]].map(|rows| test.input(rows, &Shape::packed()));
    let total = test.output::<u32>(1, &Shape::packed());
    test.kernel("clear", ADD).entry("clear").bind("total", total).workgroups(1, 1, 1).dispatch().unwrap();
    let kernel = test.kernel("add", ADD).entry("add").bind("x", x).bind("k", k.first());
    kernel.bind("total", total.first()).workgroups(2, 1, 1).dispatch().unwrap();
    let run = test.run();
    assert_eq!((run.read(total), nodes(&run.plan)), (vec![30], 2));
}

#[test]
fn inputs_may_be_lazy_or_share_a_buffer_with_an_output() {
    for is_lazy in [false, true] {
        let mut test = Harness::new(fastest());
        let all = test.in_out(&[7u32; 130], &Shape::packed());
        let [total, k, mut x] = [0..1, 64..65, 128..130].map(|range| test.slice(all, range).unwrap());
        if is_lazy {
            x = plus(&mut test, x, 0u32);
        }
        let kernel = test.kernel("add", ADD).entry("add").bind("x", x).bind("k", k.first());
        kernel.bind("total", total).workgroups(2, 1, 1).dispatch().unwrap();
        assert_eq!(test.run().read(total), [105], "lazy: {is_lazy}");
    }
}

#[test]
fn an_indirect_dispatch_reads_its_command_when_it_runs() {
    let mut test = Harness::<u32>::with_parameters(fastest());
    let buffer = DispatchCommandBuffer::new(fastest(), "commands", 2, &[Dispatch::new(9); 2]).unwrap();
    let commands = buffer.import(&mut test, "commands").unwrap();
    let (groups, second_x) = (test.uniform("groups", |groups| *groups), test.slice(commands.words, 3..4));
    test.copy(groups.row(), second_x.unwrap()).unwrap();
    let (x, total) = (test.input(&[1u32, 10, 100], &Shape::packed()), test.in_out(&[0u32], &Shape::packed()));
    let command = commands.record(&mut test, 1).unwrap();
    let kernel = test.kernel("add", ADD).entry("add").bind("x", x).bind("k", 1u32).bind("total", total);
    kernel.indirect(command).dispatch().unwrap();
    let mut run = test.compile();
    assert_eq!([2, 0, 3].map(|groups| run.again(&groups).read(total)[0]), [11, 11, 122]);
}

const PAINT: &str = "
    @group(0) @binding(0) var canvas: texture_storage_2d<rgba8unorm, write>;
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
        textureStore(canvas, id.xy, vec4f(vec4u(id.xy, 7u, 255u)) / 255.0);
    }";

#[test]
fn textures_read_back_with_no_row_padding() {
    for width in [1, 64, 65] {
        let mut test = Harness::new(fastest());
        let info = TextureInfo::new_2d(width, 3, wgpu::TextureFormat::Rgba8Unorm);
        let canvas = test.transient_texture("canvas", info).and_then(|own| test.export_texture(own)).unwrap();
        test.kernel("paint", PAINT).bind("canvas", canvas).workgroups(width, 3, 1).dispatch().unwrap();
        let texture = test.run().plan.texture(canvas).unwrap();
        let want: Vec<_> = (0..3).flat_map(|y| (0..width as u8).flat_map(move |x| [x, y, 7, 255])).collect();
        assert_eq!(fastest().read_texture(&texture).unwrap(), want);
    }
}

#[test]
fn one_mip_is_sampled_while_another_is_written() {
    const SHRINK: &str = r#"
        @group(0) @binding(0) var large: texture_2d<f32>;
        @group(0) @binding(1) var linear: sampler;
        @group(0) @binding(2) var small: texture_storage_2d<rgba8unorm, write>;
        {{ table("out", "vec4f") }}
        @compute @workgroup_size(1) fn main() {
            let mean = textureSampleLevel(large, linear, vec2f(0.5), 0.0);
            textureStore(small, vec2u(), mean);
            store_out(0u, mean * 255.0);
        }"#;
    let mut test = Harness::new(fastest());
    let info = TextureInfo { mips: 2, ..TextureInfo::new_2d(2, 2, wgpu::TextureFormat::Rgba8Unorm) };
    let whole = test.transient_texture("pyramid", info).unwrap();
    let [large, small] = [0, 1].map(|mip| test.subresources(whole, Aspect::All, mip..mip + 1, 0..1).unwrap());
    let linear = wgpu::FilterMode::Linear;
    let descriptor = wgpu::SamplerDescriptor { mag_filter: linear, min_filter: linear, ..Default::default() };
    let (sampler, out) =
        (fastest().device().create_sampler(&descriptor), test.output::<[f32; 4]>(1, &Shape::packed()));
    test.kernel("paint", PAINT).bind("canvas", large).workgroups(2, 2, 1).dispatch().unwrap();
    let kernel = test.kernel("shrink", SHRINK).bind("large", large).bind("small", small);
    kernel.bind("linear", &sampler).bind("out", out).workgroups(1, 1, 1).dispatch().unwrap();
    gpu_testkit::assert_close(&test.run().read(out)[0], &[0.5, 0.5, 7.0, 255.0], |_| 0.51, "the mean texel");
}
