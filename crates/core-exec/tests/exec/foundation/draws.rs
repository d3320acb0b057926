//! Draws, and the command buffers that drive them.

use gpu_core_exec::{
    Depth, Draw, DrawCommandBuffer, DrawIndexed, Len, Render, Target, Texture, TextureInfo, wgpu,
};
use gpu_testkit::{Harness, Run, Shape, fastest};

use super::{linking_devices, plus};

/// Puts a point of shade `shades[instance]` on texel `vertex` of a row of four.
const POINTS: &str = r#"
    {{ table("shades", "u32") }} {{ param("depth", "f32") }}
    struct Point { @builtin(position) clip: vec4f, @location(0) @interpolate(flat) shade: u32 }
    @vertex fn place(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> Point {
        return Point(vec4f((f32(vertex) + 0.5) / 2.0 - 1.0, 0.0, depth(), 1.0), load_shades(instance));
    }
    @fragment fn shade(point: Point) -> @location(0) vec4f { return vec4f(f32(point.shade) / 255.0); }"#;

const ADDING: wgpu::BlendComponent = wgpu::BlendComponent {
    src_factor: wgpu::BlendFactor::One,
    dst_factor: wgpu::BlendFactor::One,
    operation: wgpu::BlendOperation::Add,
};

const ROW: TextureInfo = TextureInfo {
    size: wgpu::Extent3d { width: 4, height: 1, depth_or_array_layers: 1 },
    format: wgpu::TextureFormat::R8Unorm,
    dimension: wgpu::TextureDimension::D2,
    mips: 1,
    samples: 1,
};

fn canvas<P>(test: &mut Harness<P>) -> Texture {
    test.transient_texture("canvas", ROW).and_then(|canvas| test.export_texture(canvas)).unwrap()
}

fn cleared(canvas: Texture) -> Target {
    Target::new(canvas).clear(wgpu::Color::BLACK).blend(wgpu::BlendState { color: ADDING, alpha: ADDING })
}

/// Instances have the lazy shades 1, 10 and 100.
fn points<P>(test: &mut Harness<P>, target: Target, depth: f32) -> Render<'_> {
    let shades = test.input(&[0u32, 9, 99], &Shape::chunks(&[1]));
    let shades = plus(test, shades, 1u32);
    let primitive =
        wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::PointList, ..Default::default() };
    test.render(POINTS).primitive(primitive).target(target).bind("shades", shades).bind("depth", depth)
}

fn texels<P>(run: &Run<P>, canvas: Texture) -> Vec<u8> {
    run.plan.context().read_texture(&run.plan.texture(canvas).unwrap()).unwrap()
}

#[test]
fn a_draw_follows_the_counts_of_its_vertices_and_instances() {
    for device in linking_devices() {
        let mut test = Harness::<u32>::with_parameters(device);
        let (canvas, instances) = (canvas(&mut test), test.uniform("instances", |count| *count));
        let vertices = Len::counted(test.resident(99), 3);
        points(&mut test, cleared(canvas), 0.5).draw(vertices, Len::counted(instances, 3)).unwrap();
        let mut run = test.compile();
        for (instances, sum) in [(3, 111), (0, 0), (2, 11)] {
            assert_eq!(texels(run.again(&instances), canvas), [sum, sum, sum, 0], "{device:?}");
        }
    }
}

#[test]
fn indices_may_be_strided_counted_or_empty() {
    for (indices, count, want) in
        [(&[3u32, 1, 3][..], None, [0, 1, 0, 2]), (&[3, 1, 0], Some(2u32), [0, 1, 0, 1]), (&[], None, [0; 4])]
    {
        let mut test = Harness::new(fastest());
        let (canvas, mut indices) = (canvas(&mut test), test.input(indices, &Shape::strided()));
        if let Some(count) = count {
            indices = indices.with_count(test.resident(count));
        }
        points(&mut test, cleared(canvas), 0.5).draw_indexed(indices, 1).unwrap();
        assert_eq!(texels(&test.run(), canvas), want);
    }
}

#[test]
fn a_count_written_into_a_command_buffer_drives_its_draw() {
    let mut test = Harness::new(fastest());
    let buffer = DrawCommandBuffer::new(fastest(), "draws", 3, &[Draw::new(4), Draw::new(2)]).unwrap();
    let indexed = DrawIndexed { first_index: 1, base_vertex: 1, ..DrawIndexed::new(1) };
    let indexed = DrawCommandBuffer::new(fastest(), "indexed", 1, &[indexed]).unwrap();
    let (draws, indexed) = (buffer.import(&mut test, "draws").unwrap(), indexed.import(&mut test, "indexed"));
    let (canvas, instances) = (canvas(&mut test), draws.instance_count(&mut test, 1).unwrap());
    test.fill(instances, 2).unwrap();
    let command = draws.record(&mut test, 1).unwrap();
    points(&mut test, cleared(canvas), 0.5).draw_indirect(command).unwrap();
    let (indices, command) =
        (test.input(&[0u32, 2], &Shape::packed()), indexed.unwrap().record(&mut test, 0));
    points(&mut test, canvas.into(), 0.5).draw_indexed_indirect(indices, command.unwrap()).unwrap();

    let counts = draws.instance_counts(&mut test).unwrap();
    let run = test.run();
    assert_eq!((texels(&run, canvas), run.read(counts)), (vec![11, 11, 0, 1], vec![1, 2, 0]));
    assert_eq!(buffer.offset_bytes(2), Ok(32));
}

#[test]
fn depth_hides_the_farther_draw() {
    let mut test = Harness::new(fastest());
    let (canvas, format) = (canvas(&mut test), wgpu::TextureFormat::Depth32Float);
    let depth = test.transient_texture("depth", TextureInfo { format, ..ROW }).unwrap();
    points(&mut test, cleared(canvas), 0.25).depth(Depth::new(depth).clear(1.0)).draw(2, 1).unwrap();
    points(&mut test, canvas.into(), 0.5).depth(Depth::new(depth).test_only()).draw(3, 2).unwrap();
    assert_eq!(texels(&test.run(), canvas), [1, 1, 10, 0]);
}

#[test]
fn samples_resolve_into_their_target() {
    let mut test = Harness::new(fastest());
    let (canvas, samples) = (canvas(&mut test), TextureInfo { samples: 4, ..ROW });
    let samples = test.transient_texture("samples", samples).unwrap();
    points(&mut test, cleared(samples).resolve(canvas), 0.5).draw(1, 3).unwrap();
    assert_eq!(texels(&test.run(), canvas), [111, 0, 0, 0]);
}
